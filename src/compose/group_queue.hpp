#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <weir/detail/group_state.hpp>
#include <weir/detail/recycler.hpp>
#include <weir/task.hpp>
#include <weir/task_group.hpp>

#include "parts/spin_lock.hpp"
#include "thread_pool/pool_core.hpp"

namespace weir::detail {

struct group_task : group_node, recycler::recycled {
    group_task(task&& callable, group_state& owner, bool wants_token) noexcept
        : job(std::move(callable)), group(&owner), takes_token(wants_token) {}

    static group_task* of(group_node* node) noexcept { return static_cast<group_task*>(node); }

    task job;
    group_state* group;
    bool takes_token;
    bool is_optional = false;  ///< To drop it is no failure.
    bool has_used_ticket = false;
};

/// The waiting tasks of all the groups that one thread has made for one pool.
///
/// For each task the pool gets a *ticket*, which says "run the oldest task here". So the pool
/// grows, throttles and drops as for any other work, and yet a waiter can take its own group's
/// tasks. Each such take leaves a *spare* ticket in the pool, and a post uses up a spare before it
/// asks for a new one. That is why groups share a queue: a recursion of a billion groups then needs
/// no more tickets than it has tasks waiting at one time, and seldom touches the pool or another
/// thread's cache lines. An idle worker gets the oldest task, which is the largest part of the
/// work.
///
/// Invariants, under the lock:
///  1. Tickets that have yet to be redeemed = queued tasks + spares, but for that of a post that is
///     still `overflowing`.
///  2. A queued task is on the queue's list and on its group's.
///  3. The queue holds its pool exactly while it has users: groups, and tickets until their task
///     has ended. It is deleted once it has none and its thread has abandoned it.
///  4. No user code runs under the lock.
class alignas(apart) group_queue {
public:
    /// The calling thread's queue for this pool, with one more group. Throws `std::bad_alloc`.
    static group_queue& open(const std::shared_ptr<pool_core>& pool);

    /// Waits for the group, and takes it off.
    void close(group_state& group) noexcept;

    /// Follows `when_full`, and throws a refusal.
    void post(std::unique_ptr<group_task> added, thread_pool& handle);

    /// Posts a task that the group can do without, if there is room for it.
    static bool offer(task_group& group, task job, bool takes_token) noexcept;
    static bool is_stopped(const task_group& group) noexcept {
        return group.state_.is_stopped.load();
    }

    /// Until then, a worker with nothing else to do leaves the group's tasks to its waiter. Call it
    /// before the first post.
    static void keep_for_waiter(task_group& group, time_point until) noexcept {
        group.state_.kept_until = until;
    }

    bool wait(group_state& group);
    void cancel(group_state& group) noexcept;

    /// A ticket's one act, whether it is run or dropped.
    void redeem(errc dropped) noexcept { redeem(dropped, end::oldest); }

private:
    using lock_type = std::unique_lock<spin_lock>;
    enum class end : bool { oldest, newest };
    class activity;
    class overflowing;
    struct thread_cache;

    // group_queue.cpp
    bool try_join(const std::shared_ptr<pool_core>& pool, bool is_worker) noexcept;
    void abandon() noexcept;
    void leave(lock_type& lock) noexcept;
    bool post_on_spare(std::unique_ptr<group_task>& added) noexcept;
    void post_on(slot place, group_task* added) noexcept;
    void redeem(errc dropped, end which) noexcept;
    void stand_by(lock_type& lock) noexcept;
    unsigned pause_for_owner() noexcept;
    bool reissue_ticket() noexcept;
    void push(lock_type& lock, group_task* added) noexcept;
    void serve_unqueued(lock_type& lock, group_task* added, errc dropped) noexcept;

    // group_tasks.cpp
    void serve_for_ticket(lock_type& lock, group_task* taken, errc dropped) noexcept;
    bool serve(lock_type& lock, group_task* taken, errc dropped) noexcept;
    void run_with_token(group_task& taken);
    void fail(group_state* group, std::exception_ptr error, errc dropped) noexcept;
    static void stop(lock_type& lock, group_state& group) noexcept;
    bool work_off(lock_type& lock, group_state& group) noexcept;
    void sleep(lock_type& lock, group_state& group) noexcept;

    // Under the lock, which orders the relaxed accesses.

    [[nodiscard]] group_task* at(end which) const noexcept {
        return group_task::of(which == end::oldest ? queued_.front() : queued_.back());
    }

    group_task* take(group_task* taken) noexcept {
        queued_.erase(*taken);
        taken->group->queued.erase(*taken);
        return taken;
    }

    void count_spares(std::ptrdiff_t change) noexcept {
        spares_.store(spares_.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
    }

    /// Has the group's waiters look again. True if that takes a system call.
    static bool tell(group_state& group) noexcept {
        // If this overwrites a `resume_watch`'s change, the word still differs from any waiter's.
        group.news.store(group.news.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return std::exchange(group.has_sleepers, false);
    }

    static void tell_and_unlock(lock_type& lock, group_state& group) noexcept {
        const auto* const news = &group.news;
        const bool must_wake = tell(group);
        lock.unlock();
        if (must_wake) platform::wake(news);
    }

    spin_lock lock_;
    bool is_abandoned_ = false;
    std::uint32_t steps_since_visit_ = 0;  // posts and waiters' takes, since a ticket's last take
    chain<group_node, &group_node::in_queue> queued_;
    platform::atomic<std::ptrdiff_t> spares_{0};  // changes under the lock
    std::size_t groups_ = 0;
    std::size_t tickets_ = 0;
    std::uint64_t hooked_task_ = 0;  // the one that made the last group

    alignas(cache_line) std::shared_ptr<pool_core> pool_;
};

}  // namespace weir::detail
