#include <weir/detail/future_state.hpp>

#include <chrono>
#include <future>
#include <utility>

#include <weir/detail/spin.hpp>

#include "parts/pool_identity.hpp"
#include "parts/task_entry.hpp"
#include "parts/yield.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// What a thread has learnt from its last waits.
struct habits {
    spinner before_sleeping;

    /// A sleep that is over at once was ended from the same CPU. Each wake-up would take that from
    /// the worker after a single task, so the next wait yields instead, while that stays brief.
    bool shares_cpu = false;
};

constexpr auto briefest_sleep = 10us;

}  // namespace

void throw_no_state() {
    throw std::future_error(std::future_errc::no_state);
}

future_state::~future_state() {
    if (error_) pool_->report(error_);
    delete entry_;
}

bool future_state::wait(time_point deadline) {
    if (is_ready()) return true;
    pool_->check_process();
    if (deadline == at_once) return false;

    while (deadline == never && anteroom_ != nullptr && may_run_here()) {
        const time_point again = anteroom_->help(*this);
        if (again == never) break;
        if (wait(again)) return true;
    }
    if (deadline == never && run_if_unstarted()) return true;

    // Each look takes the state's cache line from the worker, which writes it three times.
    constexpr unsigned pause = 4;
    const auto done = [this] { return is_ready(); };
    auto& own = platform::per_thread<habits>();
    if (own.before_sleeping.spin(done, pause, deadline)) return true;

    const auto paid = [this](auto away) { return is_ready() && away < long_yield; };
    own.shares_cpu = own.shares_cpu && deadline == never && try_yield(paid);
    if (own.shares_cpu) return true;

    for (;;) {
        const std::uint32_t word = word_.fetch_or(sleeping) | sleeping;
        if ((word & (sealed | ready)) != 0) break;
        if (has_passed(deadline)) return false;
        if (deadline == never && run_if_unstarted()) return true;  // after an `unstart`
        const time_point since = platform::now();
        platform::wait(word_, word, deadline);
        own.shares_cpu = platform::now() - since < briefest_sleep;
    }
    await_ready();
    return true;
}

/// One step at a time: a task that this brings into the queue is run by the next call.
void future_state::help() {
    if (!run_if_unstarted() && anteroom_ != nullptr && may_run_here()) anteroom_->help(*this);
}

bool future_state::run_if_unstarted() noexcept {
    if (!may_run_here() || !start_from_future(at_home, 0)) return false;
    thread_role::current().as_worker->run_awaited(*this);
    complete_from_future();
    return true;
}

bool future_state::cancel() noexcept {
    if (!start_from_future(0, cancelled)) {
        request_stop();
        return false;
    }
    if (anteroom_ != nullptr) anteroom_->withdraw();
    set_dropped(errc::cancelled);
    complete_from_future();
    return true;
}

void future_state::release_future() noexcept {
    for (std::uint16_t others = sharers_.load(); others != 0;) {
        if (sharers_.compare_exchange_strong(others, static_cast<std::uint16_t>(others - 1)))
            return;
    }
    // Acquire: pairs with the promise's last change of the word.
    std::uint32_t word = word_.load(std::memory_order_acquire);
    if ((word & promise_gone) == 0) word = word_.fetch_or(future_gone);
    if ((word & (promise_gone | sealed)) == 0) return;
    if (pool_->inherited()) return;  // the result and any report are the parent's affair
    if ((word & promise_gone) == 0) await_ready();
    delete this;
}

bool future_state::follow(follower& next) noexcept {
    follower_ = &next;
    for (std::uint32_t word = word_.load(); (word & (sealed | ready)) == 0;) {
        if (word_.compare_exchange_strong(word, word | followed)) return true;
    }
    await_ready();
    return false;
}

bool future_state::unfollow() noexcept {
    for (std::uint32_t word = word_.load(); (word & (sealed | ready)) == 0;) {
        if (word_.compare_exchange_strong(word, word & ~followed)) return true;
    }
    return false;
}

void future_state::release_promise() noexcept {
    if ((word_.fetch_or(promise_gone) & future_gone) != 0) delete this;
}

void future_state::set_queued(const pool_identity& pool, task_entry* entry) noexcept {
    if (&pool != pool_.get()) return;
    if (entry != entry_) {
        expires_.store((entry != nullptr ? entry->expires : never).time_since_epoch().count());
        // A continuation has had its context since the call of `then`.
        if (entry != nullptr && entry_ != nullptr && !entry->context.has_value()) {
            entry->context.swap(entry_->context);
        }
        delete std::exchange(entry_, entry);
    }
    word_.fetch_or(at_home);
}

void future_state::unstart() noexcept {
    if ((word_.fetch_add(unstarted_once - started) & sleeping) != 0) platform::wake(&word_);
}

/// Does all the completing that may run user code. Returns the state that remains to be made ready,
/// if there is one.
future_state::sealing future_state::relay(sealing link) noexcept {
    while ((link.word & (followed | future_gone)) != 0) {
        future_state* const state = link.state;
        follower* const next = (link.word & followed) != 0 ? state->follower_ : nullptr;
        const bool failed = state->has_failed();
        const bool is_last_owner = (link.word & future_gone) != 0;
        if (is_last_owner) {
            delete state;
        } else {
            state->announce(promise_gone);
        }
        future_state* const decided =
            next != nullptr ? next->on_ready(is_last_owner ? nullptr : state, failed) : nullptr;
        link = decided != nullptr ? decided->seal() : sealing{};
    }
    return link;
}

/// For a holder of the future that has started the task. The promise goes its own way.
void future_state::complete_from_future() noexcept {
    destroy_callable();
    const bool failed = has_failed();
    if ((announce(0) & followed) == 0) return;
    if (future_state* const decided = follower_->on_ready(this, failed)) decided->complete([] {});
}

/// Once sealed, the state is a few steps from ready, and nobody will be woken for it.
void future_state::await_ready() const noexcept {
    for (unsigned round = 0; !is_ready(); ++round) platform::await_step(round);
}

/// A task that has expired is left for the pool to drop.
bool future_state::may_run_here() const noexcept {
    const thread_role& role = thread_role::current();
    return role.pool == pool_.get() && role.as_worker != nullptr &&
           !has_passed(time_point(time_point::duration(expires_.load())));
}

bool future_state::start_from_future(std::uint32_t needed, std::uint32_t added) noexcept {
    std::uint32_t word = word_.load();
    while ((word & (started | needed)) == needed) {
        if (word_.compare_exchange_strong(word, word | started | added)) return true;
    }
    return false;
}

/// Sets `ready` and returns the word as it was. By then the state may have been deleted.
std::uint32_t future_state::announce(std::uint32_t added) noexcept {
    auto* const word = &word_;
    const std::uint32_t before = word->fetch_add(ready | added);
    if ((before & sleeping) != 0) platform::wake(word);
    return before;
}

void future_state::throw_failure() {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    throw error(dropped(), pool_->name(), "the task did not run");
}

}  // namespace weir::detail
