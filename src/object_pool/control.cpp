// The calls on an object pool as a whole: warming, invalidating, resizing, closing and counting.

#include <algorithm>
#include <exception>

#include "object_pool/core.hpp"
#include "object_pool/settings.hpp"

namespace weir::detail::pooling {

void core::warm_up(count idle) {
    refuse_if_inherited();
    const std::size_t target = std::min<std::size_t>(
        checked(idle, options_.name, "idle", {.fallback = options_.min_idle}), options_.max_idle);
    time_limit time(options_.max_wait);
    section lock(*this);
    const pin pinned(*this, sole_);
    for (std::size_t made = 0; made != target;) {
        if (closed()) refuse(errc::closed, sole_);
        gather();
        if (shelf_.size() + checking_ >= target || (!has_room() && refilling_ == 0)) return;
        if (idle_soon() < target && has_room() && may_add_to(sole_)) {
            if (sole_.pacing.pausing()) std::rethrow_exception(sole_.pacing.error());
            if (const std::exception_ptr failure = make_idle(lock)) std::rethrow_exception(failure);
            if (++made == target && refilling_ != 0) --made;
        } else {
            if (has_passed(time.deadline())) refuse(errc::timed_out, sole_);
            waiter self;
            settle(lock);
            warmers_.push(self);
            self.sleep(lock, time.deadline());
            warmers_.erase(self);
        }
    }
}

void core::invalidate_all() {
    refuse_if_inherited();
    section lock(*this);
    ++epoch_;
    stale_ = roster_.size();
    seating_.recall(shelf_, light_);
    shelf_.shut_inbox();
    chain<slot, &slot::on_shelf> stale;
    while (!shelf_.empty())
        stale.push_back(evict(shelf_.pop_oldest(), destroy_reason::invalidated));
    for (slot* const doomed : stale) finish_eviction(lock, *doomed);
}

void core::resize(count max_size) {
    refuse_if_inherited();
    const std::size_t limit = checked_max_size(max_size, options_);
    section lock(*this);
    if (!closed()) set_limit(lock, limit);
}

void core::close() noexcept {
    if (inherited()) return;
    closing_.store(true);
    section lock(*this);
    ready_errands(never);
    for (borrower* const waiting : waiters_) lock.wake(*waiting);
    warmers_.wake_all(lock);
    resting_helpers_.wake_all(lock);
    lock.wake(keeper_bed_);
    while (!dormant_.empty()) forget(*dormant_.front());
    set_limit(lock, 0);
    while (slot* const doomed = doomed_.pop_front()) finish_eviction(lock, *doomed);
}

void core::abandon() noexcept {
    if (inherited()) return;
    close();
    section lock(*this);
    if (on_own_thread()) {
        keeper_.detach();
    } else if (keeper_.joinable()) {
        lock.outside([&] { keeper_.join(); });
    }
    abandoned_ = true;
}

object_pool_stats core::stats() {
    refuse_if_inherited();
    const section lock(*this);
    shelf_.collect();
    const std::size_t idle = shelf_.size() + seating_.count_idle() + evicted_ + checking_;
    return {.idle = idle,
            .leased = static_cast<std::size_t>(alive() - idle),
            .waiting = waiters_.size(),
            .created = created_,
            .destroyed = destroyed_,
            .max_size = limit_,
            .waits = waits_,
            .wait_time = wait_time_,
            .rejected = rejected_,
            .timed_out = timed_out_};
}

}  // namespace weir::detail::pooling
