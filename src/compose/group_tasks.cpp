// How a group's tasks are run, fail and are waited for. The protocol is set out in group_queue.hpp.

#include <new>
#include <stop_token>
#include <utility>

#include <weir/detail/spin.hpp>

#include "compose/group_queue.hpp"

namespace weir::detail {
namespace {

struct spin_state {
    spinner before_sleeping;
};

}  // namespace

/// Marks the calling thread as being inside one of a group's tasks.
class group_queue::activity {
public:
    explicit activity(group_state& owner) noexcept
        : group(&owner), outer_(std::exchange(innermost(), this)) {}
    activity(const activity&) = delete;
    activity& operator=(const activity&) = delete;
    ~activity() { innermost() = outer_; }

    static activity* of(const group_state& owner) noexcept {
        activity* frame = innermost();
        while (frame != nullptr && frame->group != &owner) frame = frame->outer_;
        return frame;
    }

    /// Null if the group has been destroyed in here.
    group_state* group;

private:
    static activity*& innermost() noexcept { return platform::per_thread<activity*>(); }

    activity* outer_;
};

// Running.

/// Lets go of the lock.
void group_queue::serve_for_ticket(lock_type& lock, group_task* taken, errc dropped) noexcept {
    group_state& group = *taken->group;
    const auto* const news = &group.news;
    const bool must_wake = serve(lock, taken, dropped) && tell(group);
    --tickets_;
    leave(lock);
    if (must_wake) platform::wake(news);
}

/// Ends the task, with the lock let go meanwhile. True if it was its group's last.
bool group_queue::serve(lock_type& lock, group_task* taken, errc dropped) noexcept {
    activity inside(*taken->group);
    const bool is_skipped = inside.group->is_stopped.load();
    lock.unlock();

    if (is_skipped) {
        task_access::drop(taken->job, errc::cancelled);
    } else if (dropped != errc{}) {
        if (!taken->is_optional) fail(inside.group, nullptr, dropped);
        task_access::drop(taken->job, dropped);
    } else {
        std::exception_ptr error;
        try {
            taken->takes_token ? run_with_token(*taken) : taken->job();
        } catch (...) {
            error = std::current_exception();
        }
        if (error) fail(inside.group, std::move(error), {});
    }
    delete taken;

    lock.lock();
    return inside.group != nullptr && --inside.group->unfinished == 0;
}

void group_queue::run_with_token(group_task& taken) {
    group_state& group = *taken.group;
    lock_type lock(lock_);
    if (!group.stopping.stop_possible()) {
        lock.unlock();
        std::stop_source fresh;
        lock.lock();
        if (!group.stopping.stop_possible()) group.stopping = std::move(fresh);
    }
    std::stop_source source = group.stopping;
    lock.unlock();

    if (group.is_stopped.load()) source.request_stop();
    const std::stop_callback pass_on(pool_->stop_token(), [&] { source.request_stop(); });
    taken.job(source.get_token());
}

// Failing.

/// The first failure is kept for `wait`. Nobody will read the later ones, so they go to the pool,
/// except for drops, which come in floods and would tell it nothing.
void group_queue::fail(group_state* group, std::exception_ptr error, errc dropped) noexcept {
    const pool_identity& pool = *pool_->identity();
    try {
        if (!error) throw weir::error(dropped, pool.name(), "a task of the group did not run");
    } catch (...) {
        error = std::current_exception();
    }
    if (group != nullptr) {
        lock_type lock(lock_);
        if (!group->failure) group->failure = std::exchange(error, nullptr);
        stop(lock, *group);
    }
    if (error && dropped == errc{}) pool.report(error);
}

void group_queue::cancel(group_state& group) noexcept {
    if (pool_->identity()->inherited()) return;
    lock_type lock(lock_);
    stop(lock, group);
}

/// Lets go of the lock. The queued tasks are skipped by whoever comes to them.
void group_queue::stop(lock_type& lock, group_state& group) noexcept {
    group.is_stopped.store(true);
    std::stop_source running = group.stopping;
    tell_and_unlock(lock, group);
    running.request_stop();
}

// Waiting.

bool group_queue::wait(group_state& group) {
    if (pool_->identity()->inherited()) pool_->identity()->check_process();
    lock_type lock(lock_);
    if (!work_off(lock, group)) {
        lock.unlock();
        throw error(errc::would_deadlock, pool_->identity()->name(),
                    "wait() in one of the group's own tasks");
    }
    if (!group.is_stopped.load()) {
        lock.unlock();
        return true;
    }
    group.is_stopped.store(false);
    group.stopping = std::stop_source(std::nostopstate);
    const std::exception_ptr failure = std::exchange(group.failure, nullptr);
    lock.unlock();
    if (failure) std::rethrow_exception(failure);
    return false;
}

void group_queue::close(group_state& group) noexcept {
    if (pool_->identity()->inherited()) return;  // the tasks are the parent's
    lock_type lock(lock_);
    while (group.unfinished != 0 && !work_off(lock, group)) {
        // One of its own tasks held the group's last owner.
        activity::of(group)->group = nullptr;
        --group.unfinished;
    }
    if (group.failure) {
        lock.unlock();
        pool_->identity()->report(group.failure);
        lock.lock();
    }
    --groups_;
    leave(lock);
}

/// Runs the group's tasks and waits for the rest. False if it would wait for this very thread.
bool group_queue::work_off(lock_type& lock, group_state& group) noexcept {
    pool_core& pool = *pool_;
    while (group.unfinished != 0) {
        // A pause holds back new work, and not a task that is under way.
        if (!group.queued.empty() && (pool.employs_this_thread() || !pool.threads().is_paused() ||
                                      group.is_stopped.load())) {
            count_spares(+1);
            ++steps_since_visit_;
            const errc dropped = pool.stop_token().stop_requested() ? errc::cancelled : errc{};
            group_task* const oldest = take(group_task::of(group.queued.front()));
            if (serve(lock, oldest, dropped) && tell(group)) platform::wake(&group.news);
        } else if (activity::of(group) != nullptr) {
            return false;
        } else {
            sleep(lock, group);
        }
    }
    return true;
}

/// Until there is news, with the lock let go meanwhile.
void group_queue::sleep(lock_type& lock, group_state& group) noexcept {
    const std::uint32_t known = group.news.load();
    const auto has_news = [&] { return group.news.load() != known; };
    lock.unlock();
    constexpr unsigned pause = 4;
    platform::per_thread<spin_state>().before_sleeping.spin(has_news, pause);
    lock.lock();
    if (has_news()) return;
    group.has_sleepers = true;
    // Only a pause keeps a waiter from a queued task.
    const bool is_held_back = !group.queued.empty();
    lock.unlock();
    if (is_held_back) {
        const annexes::resume_watch watch(pool_->annexed(), group.news);
        if (pool_->threads().is_paused()) platform::wait(group.news, known, never);
    } else {
        platform::wait(group.news, known, never);
    }
    lock.lock();
}

}  // namespace weir::detail
