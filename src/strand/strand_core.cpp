// The ways out of a strand. The protocol is set out in strand_core.hpp.

#include "strand/strand_core.hpp"

#include <bit>
#include <chrono>
#include <mutex>
#include <utility>

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// Says when a turn is to end: soon after other work begins to wait, or at once on a pause.
class time_slice {
public:
    explicit time_slice(pool_core& pool) noexcept : pool_(pool) {}

    /// Asked between tasks. A clock read costs as much as a short task, so they thin out.
    bool operator()() noexcept {
        if (pool_.threads().is_paused()) return true;
        if (end_ == never) {
            if (pool_.has_queued_work() || pool_.has_waiters() || pool_.threads().has_surplus()) {
                end_ = deadline_after(length);
            }
            return false;
        }
        ++tasks_;
        return (std::has_single_bit(tasks_) || tasks_ % longest_stride == 0) && has_passed(end_);
    }

private:
    static constexpr auto length = 20us;
    static constexpr unsigned longest_stride = 16;

    pool_core& pool_;
    time_point end_ = never;
    unsigned tasks_ = 0;
};

}  // namespace

outcome lane::run() noexcept {
    return owner.take_turn(*this);
}

std::optional<task> lane::give_way() noexcept {
    return owner.give_way(*this);
}

std::shared_ptr<strand_core> strand_core::make(thread_pool& pool, count task_limit) {
    pool_core& shared = *pool_core::of(pool);
    shared.identity()->check_process();
    const count_range range{.fallback = shared.threads().limits().places(), .least = 1};
    auto core =
        std::make_shared<strand_core>(pool, checked(task_limit, pool.name(), "task_limit", range));
    core->membership_ = shared.annexed().enrol(core);
    return core;
}

strand_core::strand_core(thread_pool& pool, std::size_t task_limit)
    : pool_(pool_core::of(pool)), handle_(pool), places_(left_, task_limit) {}

strand_core::~strand_core() {
    if (membership_) pool_->annexed().strike(*membership_);
}

void strand_core::abandon(std::shared_ptr<strand_core> core) noexcept {
    strand_core& self = *core;
    if (self.identity()->inherited()) {
        // Its locks may be held by threads that the child lacks, so it is kept for good.
        std::construct_at(&self.self_, std::move(core));
        return;
    }
    const std::lock_guard lock(self.mutex_);
    self.abandoned_ = true;
    if (self.active_ != 0) self.self_ = core;
}

outcome strand_core::take_turn(lane& queued) noexcept {
    outcome first = outcome::unfilled;
    remains spent;
    guard lock(mutex_);
    queued.has_turn = false;
    if (queued.holder == nullptr) spent = hold(lock, queued, time_slice(*pool_), &first);
    return first;
}

/// Runs a lane's tasks, one at least, until none is left or `is_over()`. A lane that can get no
/// further turn, as after a shutdown, is served to its end.
template <class IsOver>
strand_core::remains strand_core::hold(guard& lock, lane& held, IsOver is_over,
                                       outcome* first) noexcept {
    held.holder = &thread_role::current();
    gather(lock, held);
    while (std::unique_ptr<lane_item> item = held.batch.pop()) {
        bool has_more = !held.batch.empty();
        bool ends = false;
        lock.unlock();
        while (item != nullptr) {
            serve(std::move(item), first);
            ends = has_more && is_over();
            if (ends || !has_more) break;
            const std::lock_guard batch_lock(held.batch_mutex);
            item = held.batch.pop();
            has_more = !held.batch.empty();
        }
        lock.lock();
        gather(lock, held);
        if (!held.batch.empty() && (ends || is_over()) && renew_turn(held)) break;
    }
    if (!held.batch.empty() && !held.is_lodger && pool_->has_waiters()) {
        held.is_lodger = true;
        pool_->add_lodger();
    }
    held.holder = nullptr;
    return let_go(held);
}

/// Afterwards the batch is empty only if the lane has no task.
void strand_core::gather(guard& lock, lane& held) noexcept {
    for (unsigned round = 0;; ++round) {
        held.batch.splice(held.arrivals);
        if (!held.batch.empty() || held.awaited.load() == 0) return;
        lock.unlock();
        platform::await_step(round);
        lock.lock();
    }
}

/// A turn's own place in the pool's books stands for its `first` task.
void strand_core::serve(std::unique_ptr<lane_item> item, outcome* first) noexcept {
    const auto settle = [&](outcome how) {
        if (first != nullptr && *first == outcome::unfilled) {
            *first = how;
        } else {
            pool_->count_outsider(how);
        }
        places_.leave();
    };
    task_entry* const entry = item->entry();
    if (entry != nullptr && has_passed(entry->expires)) {
        pool_->runner().drop(item->job(), entry, errc::expired, settle);
    } else {
        pool_->runner().run(item->job(), entry, settle);
    }
    lane_item::free_spent(std::move(item));
}

/// Leaves the task's place to the caller.
void strand_core::drop(std::unique_ptr<lane_item> item, errc reason) noexcept {
    pool_->runner().drop(item->job(), item->entry(), reason,
                         [this](outcome how) { pool_->count_outsider(how); });
    lane_item::free_spent(std::move(item));
}

/// Its tasks have been accepted, so the turn goes past the pool's limit.
bool strand_core::renew_turn(lane& active) noexcept try {
    if (active.has_turn) return true;
    const slot place = pool_->claim_errand_past_limit();
    if (place) commit_turn(place, active);
    active.has_turn = static_cast<bool>(place);
    return active.has_turn;
} catch (const std::bad_alloc&) {
    return false;
}

void strand_core::commit_turn(slot place, lane& queued) noexcept {
    ::new (place.payload) task(errand::reference{&queued});
    pool_->commit(place, true);
}

strand_core::remains strand_core::let_go(lane& served) noexcept {
    if (served.is_active()) return {};
    if (std::exchange(served.is_lodger, false)) pool_->remove_lodger();
    return {.core = --active_ == 0 ? std::move(self_) : nullptr,
            .keyed = served.key != nullptr ? keyed_.extract(served) : nullptr};
}

void strand_core::take_all(lane& from, item_list& into) noexcept {
    const std::lock_guard lock(from.batch_mutex);
    into.splice(from.batch);
    into.splice(from.arrivals);
}

bool strand_core::help(const lane::address& joined, future_state& awaited) {
    const auto is_joined = [&](const lane& each) { return each.serial == joined.serial; };
    const auto has_started = [&] { return awaited.is_started(); };
    remains spent;
    guard lock(mutex_);
    lane* const target = is_joined(sole_) ? &sole_ : keyed_.find(joined.hash, is_joined);
    if (target == nullptr || !target->is_active()) return true;
    if (target->holder == &thread_role::current()) {
        if (awaited.is_ready() || awaited.was_cancelled()) return true;
        throw error(errc::would_deadlock, identity()->name(),
                    "a strand's task waits for a task of the same strand");
    }
    if (has_started()) return true;
    if (target->holder != nullptr) return false;
    spent = hold(lock, *target, has_started, nullptr);
    return true;
}

/// To make room for one task, a turn is worth taking only if it stands for one. Otherwise it goes
/// to the back of the queue, or stays if there is no memory for that.
std::optional<task> strand_core::give_way(lane& queued) noexcept {
    const std::lock_guard lock(mutex_);
    queued.has_turn = false;
    if (queued.holder != nullptr) return task();
    queued.batch.splice(queued.arrivals);
    if (queued.batch.size() > 1 || queued.awaited.load() != 0) {
        if (renew_turn(queued)) return task();
        queued.has_turn = true;
        return std::nullopt;
    }

    displaced_.splice(queued.batch);
    std::shared_ptr<strand_core> self = weak_from_this().lock();
    return [self = std::move(self), spent = let_go(queued).keyed] { self->drop_displaced(); };
}

void strand_core::drop_displaced() noexcept {
    item_list lost;
    std::unique_lock lock(mutex_);
    lost.splice(displaced_);
    lock.unlock();
    while (std::unique_ptr<lane_item> item = lost.pop()) {
        drop(std::move(item), errc::displaced);
        places_.leave();
    }
}

void strand_core::surrender(std::vector<task>& unstarted) {
    std::unique_lock lock(mutex_);
    closed_ = true;
    const std::size_t most = unstarted.size() + in_flight();
    lock.unlock();
    if (most > unstarted.capacity()) unstarted.reserve(2 * most);

    item_list taken;
    for (unsigned round = 0;; ++round) {
        bool has_all = true;
        const auto empty = [&](lane& each) {
            take_all(each, taken);
            has_all = has_all && each.awaited.load() == 0;
        };
        lock.lock();
        empty(sole_);
        keyed_.for_each(empty);
        lock.unlock();
        if (has_all) break;
        platform::await_step(round);
    }

    while (std::unique_ptr<lane_item> item = taken.pop()) {
        task victim;
        pool_->count_outsider(
            task_runner::hand_out(item->job(), item->entry(), errc::cancelled, victim));
        lane_item::free_spent(std::move(item));
        places_.leave();
        if (victim) unstarted.push_back(std::move(victim));
    }
}

std::size_t strand_core::in_flight() const noexcept {
    const std::uint64_t left = left_.load();
    return entered_.load() - left;
}

std::size_t strand_core::keys() noexcept {
    if (identity()->inherited()) return 0;
    const std::lock_guard lock(mutex_);
    return keyed_.size();
}

}  // namespace weir::detail
