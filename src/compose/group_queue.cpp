// A group queue's life, and the way into it. The protocol is set out in group_queue.hpp.

#include "compose/group_queue.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <utility>

#include <weir/detail/spin.hpp>

#include "parts/ticket.hpp"

namespace weir::detail {

/// A thread's queues: for the pool that it works for, and for the other pool that it used last.
struct group_queue::thread_cache {
    struct closer {
        ~closer() {
            thread_cache& own = current();
            own.is_closed = true;
            for (group_queue*& queue : own.queues) {
                if (queue != nullptr) std::exchange(queue, nullptr)->abandon();
            }
        }
    };

    /// In the child of a fork(), the parent's queues may be locked for good.
    static thread_cache& current() noexcept {
        auto& own = platform::per_thread<thread_cache>();
        if (own.generation != platform::fork_generation) {
            own.generation = platform::fork_generation;
            own.queues = {};
        }
        return own;
    }

    std::array<group_queue*, 2> queues;
    std::uint32_t generation;
    bool is_closed;
};

group_queue& group_queue::open(const std::shared_ptr<pool_core>& pool) {
    thread_cache& cache = thread_cache::current();
    const bool is_worker = pool->employs_this_thread();
    group_queue*& kept = cache.queues[is_worker ? 0 : 1];
    if (kept != nullptr && kept->try_join(pool, is_worker)) return *kept;

    auto* const fresh = new group_queue;
    fresh->try_join(pool, is_worker);
    if (cache.is_closed) {
        fresh->is_abandoned_ = true;
    } else {
        platform::per_thread<thread_cache::closer>();
        if (group_queue* const old = std::exchange(kept, fresh)) old->abandon();
    }
    return *fresh;
}

bool group_queue::try_join(const std::shared_ptr<pool_core>& pool, bool is_worker) noexcept {
    const std::uint64_t hooked_task = thread_role::current().hooked_tasks;
    const std::lock_guard lock(lock_);
    if (pool_ == nullptr) {
        pool_ = pool;
    } else {
        if (pool_ != pool) return false;
        // The spares carry the context of whoever was here before.
        const bool is_same_task = is_worker && hooked_task == hooked_task_;
        if (groups_ == 0 && pool->annotates_all() && !is_same_task) return false;
    }
    hooked_task_ = hooked_task;
    ++groups_;
    return true;
}

void group_queue::abandon() noexcept {
    lock_type lock(lock_);
    is_abandoned_ = true;
    leave(lock);
}

/// Follows the loss of a user, and lets go of the lock. May destroy the queue, and the pool's core.
void group_queue::leave(lock_type& lock) noexcept {
    if (groups_ != 0 || tickets_ != 0) return lock.unlock();
    const std::shared_ptr<pool_core> last_share = std::move(pool_);
    const bool is_abandoned = is_abandoned_;
    lock.unlock();
    if (is_abandoned) delete this;
}

// Posting.

/// A post that has found the pool full, and its ticket. The pool may run the ticket, drop it, or
/// hand it to user code that keeps it or throws. Until that call is over the task stays here, where
/// only its own ticket can reach it, so a post that throws has had no effect on any other.
///
/// The post and the ticket are each a user of the queue, and the later to end deletes this.
class group_queue::overflowing : public recycler::recycled {
public:
    overflowing(group_queue& queue, std::unique_ptr<group_task> added) noexcept
        : queue_(queue), added_(added.release()) {
        const lock_type lock(queue_.lock_);
        queue_.tickets_ += 2;
    }

    void redeem(errc dropped) noexcept {
        group_queue& queue = queue_;
        lock_type lock(queue.lock_);
        if (is_posted_) {
            lock.unlock();
            delete this;
            // If it has been kept outside the pool, its own task is most likely the newest.
            const bool was_queued = queue.pool_->blocks() || queue.pool_->displaces();
            return queue.redeem(dropped, was_queued ? end::oldest : end::newest);
        }
        fate_ = dropped;
        if (dropped == errc{}) queue.serve_unqueued(lock, added_, {});
    }

    /// A dropped task is no failure of the group if the submitter gets an exception for it.
    void end_post(bool throws) noexcept {
        group_queue& queue = queue_;
        lock_type lock(queue.lock_);
        --queue.tickets_;
        is_posted_ = true;
        if (!fate_) return queue.push(lock, added_);
        if (*fate_ == errc{}) {
            queue.leave(lock);
        } else {
            added_->is_optional = throws;
            queue.serve_unqueued(lock, added_, *fate_);
        }
        delete this;
    }

private:
    group_queue& queue_;
    group_task* const added_;

    // Under the queue's lock.
    bool is_posted_ = false;
    std::optional<errc> fate_;  // of the ticket, if it ended first
};

void group_queue::post(std::unique_ptr<group_task> added, thread_pool& handle) {
    if (added->group->is_stopped.load()) return task_access::drop(added->job, errc::cancelled);
    if (post_on_spare(added)) return;

    pool_core& pool = *pool_;
    slot place = pool.claim_quickly();
    if (!place) place = pool.claim_by_policy({}, {}, {});
    if (place) return post_on(place, added.release());

    auto* const call = new overflowing(*this, std::move(added));
    try {
        task job = ticket(*call);
        pool.overflow(job, {}, handle);
    } catch (...) {
        call->end_post(true);
        throw;
    }
    call->end_post(false);
}

bool group_queue::offer(task_group& group, task job, bool takes_token) noexcept try {
    group_queue& queue = group.queue_;
    auto added = std::make_unique<group_task>(std::move(job), group.state_, takes_token);
    added->is_optional = true;
    if (queue.post_on_spare(added)) return true;
    const slot place = queue.pool_->claim_slowly({});
    if (place) queue.post_on(place, added.release());
    return static_cast<bool>(place);
} catch (...) {
    return false;
}

bool group_queue::post_on_spare(std::unique_ptr<group_task>& added) noexcept {
    // Relaxed: only a hint, until the lock is held.
    if (spares_.load(std::memory_order_relaxed) == 0) return false;
    if (pool_->is_shut_down() || pool_->identity()->inherited()) return false;
    lock_type lock(lock_);
    if (spares_.load(std::memory_order_relaxed) == 0) return false;
    count_spares(-1);
    added->has_used_ticket = true;
    push(lock, added.release());
    return true;
}

void group_queue::post_on(slot place, group_task* added) noexcept {
    pool_core& pool = *pool_;
    ::new (place.payload) task(ticket(*this));
    lock_type lock(lock_);
    ++tickets_;
    push(lock, added);
    pool.commit(place, true);
}

// Tickets.

void group_queue::redeem(errc dropped, end which) noexcept {
    lock_.lock_politely();  // the queue's own thread runs tiny tasks faster than it can share them
    lock_type lock(lock_, std::adopt_lock);
    if (dropped == errc{}) stand_by(lock);
    // A spare is older than the task that it was used for: it may have expired, or have been
    // started before a pause, where that task's own ticket would not.
    const auto is_early = [&] {
        if (dropped == errc{}) return pool_->threads().is_paused() && pool_->employs_this_thread();
        return dropped == errc::expired && spares_.load() == 0 &&
               std::exchange(at(which)->has_used_ticket, false);
    };
    if (!queued_.empty() && is_early()) {
        lock.unlock();
        if (reissue_ticket()) return;
        lock.lock();
    }
    if (!queued_.empty() && (dropped == errc{} || spares_.load() == 0)) {
        const unsigned pause = dropped == errc{} ? pause_for_owner() : 0;
        serve_for_ticket(lock, take(at(which)), dropped);
        return platform::relax(pause);
    }
    count_spares(-1);
    --tickets_;
    leave(lock);
}

/// Waits, with the lock let go, while the oldest task is kept for its waiter. The ticket may serve
/// a row of brief groups meanwhile, as their spare, and they then share no cache line with the
/// pool.
void group_queue::stand_by(lock_type& lock) noexcept {
    constexpr unsigned longest_row = 16;
    constexpr unsigned pause = 16;
    const auto is_needed = [this] { return pool_->has_queued_work(); };
    for (unsigned row = 0; row != longest_row && !queued_.empty(); ++row) {
        const time_point until = at(end::oldest)->group->kept_until;
        if (has_passed(until)) return;
        lock.unlock();
        const bool must_go = spinner().spin(is_needed, pause, until);
        lock.lock();
        if (must_go) return;
    }
}

/// How long a worker stays away after the task that it is about to take. Each visit takes cache
/// lines from the thread that posts and waits, which gets through tiny tasks faster alone. The
/// pause grows with the steps since the last visit, so only very quick steps keep it going.
unsigned group_queue::pause_for_owner() noexcept {
    constexpr std::uint64_t few_steps = 4;
    constexpr std::uint64_t pause_per_step = 8;
    constexpr std::uint64_t longest_pause = 128;
    constexpr std::uint64_t longest_backlog = 16'384;
    const std::uint64_t steps = std::exchange(steps_since_visit_, 0);
    // Not where a backlog could get a task refused or dropped.
    if (steps <= few_steps || !pool_->blocks() || pool_->annotates_all()) return 0;

    // Nor if the pool has other work, or is half full. The tickets include this one.
    const std::uint64_t tickets = queued_.size() + static_cast<std::size_t>(spares_.load());
    const std::uint64_t room = pool_->free_places();
    if (pool_->queued_work() >= tickets || tickets > std::min(room, longest_backlog)) return 0;

    // A post takes about a round, so the poster would otherwise fill the pool, and wait.
    return static_cast<unsigned>(
        std::min({pause_per_step * (steps - few_steps), room, longest_pause}));
}

bool group_queue::reissue_ticket() noexcept try {
    pool_core& pool = *pool_;
    const slot place = pool.claim_slowly({.past_limit = true});
    if (!place) return false;
    ::new (place.payload) task(ticket(*this));
    pool.commit(place, true);
    return true;
} catch (...) {
    return false;
}

/// Lets go of the lock.
void group_queue::push(lock_type& lock, group_task* added) noexcept {
    group_state& group = *added->group;
    queued_.push_back(*added);
    group.queued.push_back(*added);
    ++group.unfinished;
    ++steps_since_visit_;
    tell_and_unlock(lock, group);
}

/// Lets go of the lock.
void group_queue::serve_unqueued(lock_type& lock, group_task* added, errc dropped) noexcept {
    ++added->group->unfinished;
    serve_for_ticket(lock, added, dropped);
}

}  // namespace weir::detail
