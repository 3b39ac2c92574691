// How an item gets into the queue, and a thread to take it out. The protocol is set out in
// dispatcher_core.hpp.

#include <new>
#include <utility>

#include "dispatcher/conductor.hpp"
#include "dispatcher/dispatcher_core.hpp"

namespace weir::detail {

// Claiming.

slot dispatcher_core::claim_ticket(claimant who, time_point deadline, pool_core::aftermath& after) {
    if (const slot claimed = try_claim_ticket()) return claimed;

    // The pool's room may be taken up by tasks that wait for this very thread.
    const bool must_not_wait =
        pool_->owns_this_thread() || activity::any([this](const activity& own) {
            return own.holds_items() && own.owner->pool_ == pool_;
        });
    if (must_not_wait) return pool_->claim_slowly({.past_limit = true}, after);
    if (deadline == at_once) return pool_->claim_slowly({}, after);

    guard lock(mutex_);
    if (!pool_wait_) pool_wait_.emplace();
    std::stop_token released = pool_wait_->get_token();
    lock.unlock();

    const auto is_refused = [&] {
        return who == claimant::push ? places_.is_closed() : is_cancelled();
    };
    if (is_refused()) return errc::closed;
    const slot claimed =
        pool_->claim_slowly({.deadline = deadline, .stop = std::move(released)}, after);
    if (claimed || claimed.reason() != errc::cancelled) return claimed;
    return is_refused() ? errc::closed : pool_->claim_slowly({.past_limit = true}, after);
}

/// Those who wait for room in the pool hold places. A thread that waits for those may be taking up
/// that very room, so they go past the pool's limit, unless they are now refused.
void dispatcher_core::release_pool_waiters() noexcept {
    guard lock(mutex_);
    std::optional<std::stop_source> waits = std::exchange(pool_wait_, std::nullopt);
    lock.unlock();
    if (waits) waits->request_stop();
}

void dispatcher_core::withdraw(slot claimed) noexcept {
    return_ticket(claimed);
    give_back(1);
}

void dispatcher_core::return_ticket(slot claimed) noexcept {
    if (claimed.payload != this) return pool_->commit(claimed, false);
    const guard lock(mutex_);
    add_spare();
}

void dispatcher_core::give_back(std::size_t places) noexcept {
    const auto self = weak_from_this().lock();  // the handle may be waiting for just these
    places_.give_back(places);
    notify_watchers();
}

// Entering.

/// Under the way in.
std::uint64_t dispatcher_core::number(dispatch_item& item) noexcept {
    const std::uint64_t position = places_.spend();
    item.position = position & dispatch_item::last_position;
    return position;
}

/// Follows the queueing of an item.
inline void dispatcher_core::issue(slot claimed) noexcept {
    if (claimed.payload != this) {
        ::new (claimed.payload) task(ticket<ticket_office>(*this));
        pool_->commit(claimed, true);
    } else if (is_cancelled()) {
        drop_queued();
    }
}

std::uint64_t dispatcher_core::enter(slot claimed, dispatch_item* item, activity* source) noexcept {
    // The spare ticket may be among those that shutdown_now() has handed out.
    const bool is_spare = claimed.payload == this;
    const auto self = is_spare ? weak_from_this().lock() : nullptr;
    std::uint64_t position = 0;
    try {
        const biased_lock::guard lock(places_.way_in());
        items_.make_room();
        position = number(*item);
        items_.push(item);
        if (source != nullptr && !is_spare) source->places += places_.reserve_another();
    } catch (const std::bad_alloc&) {
        item->error = std::current_exception();
        return_ticket(claimed);
        return enter_failed(item);
    }

    issue(claimed);
    return position;
}

/// For an item that has been out of the queue. It never waits for room: those who take up the pool
/// may be waiting for this item, and the task limit bounds the excess. The caller owns the core.
status dispatcher_core::requeue(dispatch_item* item) noexcept {
    slot claimed = errc::no_thread;
    try {
        claimed = try_claim_ticket();
        if (!claimed) claimed = pool_->claim_slowly({.past_limit = true});
        if (!claimed) return claimed.reason();
        const biased_lock::guard lock(places_.way_in());
        items_.make_room();
        items_.push(item);
    } catch (...) {
        if (claimed) return_ticket(claimed);
        pool().report(std::current_exception());
        return errc::no_thread;
    }
    issue(claimed);
    return {};
}

std::uint64_t dispatcher_core::enter_failed(dispatch_item* item) noexcept {
    const std::uint64_t position = [&] {
        const biased_lock::guard lock(places_.way_in());
        return number(*item);
    }();
    item->was_dropped = true;
    if (conductor_ != nullptr) {
        conductor_->serve(item, errc::cancelled);
    } else if (hand_in(item)) {
        activity inside(*this);
        report_from(item, inside);
    }
    return position;
}

// Taking out.

/// Under the mutex.
void dispatcher_core::add_spare() noexcept {
    if (spares_.fetch_add(1) == 0) held_for_spares_ = shared_from_this();
}

/// May destroy the core.
bool dispatcher_core::take_spare() noexcept {
    std::shared_ptr<dispatcher_core> last_owner;
    const guard lock(mutex_);
    if (spares_.load() == 0) return false;
    if (spares_.fetch_sub(1) == 1) last_owner = std::move(held_for_spares_);
    return true;
}

dispatch_item* dispatcher_core::steal() noexcept {
    const guard lock(mutex_);
    dispatch_item* const item = pop();
    if (item != nullptr) add_spare();
    return item;
}

void dispatcher_core::drop_queued() noexcept {
    while (dispatch_item* const item = steal()) serve(item, errc::cancelled);
}

}  // namespace weir::detail
