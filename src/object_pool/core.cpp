// An object pool's objects and places: making, keeping, destroying and handing over.

#include "object_pool/core.hpp"

#include <utility>

#include "object_pool/seat_table.hpp"
#include "object_pool/settings.hpp"

namespace weir::detail::pooling {

core::core(settings options, std::unique_ptr<recipe> user_code)
    : options_(checked_settings(std::move(options))),
      recipe_(std::move(user_code)),
      first_seat_(choose_first_seat()),
      limit_(options_.max_size),
      sole_(options_.max_backoff),
      shelf_(options_.keyed, options_.reuse, options_.max_size) {}

core::section::~section() {
    pool_.settle(*this);
    const bool over = !pool_.in_use();
    if (!over && pool_.forgotten_.empty()) return;

    // Keys, errors and the recipe are the user's, and are destroyed after the lock is let go.
    const auto forgotten = std::exchange(pool_.forgotten_, {});
    const std::unique_ptr<recipe> user_code = over ? std::move(pool_.recipe_) : nullptr;
    const std::exception_ptr last_error = over ? pool_.sole_.pacing.end_call(nullptr) : nullptr;
    const bool unnamed = pool_.naming_seats_ == 0;
    unlock();
    if (over && unnamed) delete &pool_;
    for (const group* kin : forgotten) delete kin;
}

// Ending a lease.

void core::discard(slot& borrowed, destroy_reason reason) noexcept {
    if (inherited()) return;
    borrowed.fate = reason;
    section lock(*this);
    destroy(lock, borrowed);
}

bool core::detach(slot& borrowed) noexcept {
    if (inherited()) return false;
    const section lock(*this);
    begin_leaving(borrowed);
    ++destroyed_;
    free_place(*borrowed.kin);
    return true;
}

void core::withdraw(seat& place) noexcept {
    if (inherited()) return;
    section lock(*this);
    seating_.vacate(place, shelf_);
    if (place.left_to_borrower) put_back(lock, *place.occupant);
}

void core::release_seat(seat& place, bool crowded_out) noexcept {
    const section lock(*this);
    seating_.vacate(place, shelf_);
    if (crowded_out) seating_.start_embargo();
    place.pool = nullptr;
    --naming_seats_;
}

void core::put_back(section& lock, slot& borrowed) noexcept {
    if (!has_use_for(borrowed)) return destroy(lock, borrowed);
    shelf_.push(borrowed);
}

/// If not, sets the object's fate. Wherever `max_idle` matters the pool is not calm, so that the
/// shelf has all that is idle.
bool core::has_use_for(slot& borrowed) const noexcept {
    if (stale_ != 0 && borrowed.epoch != epoch_) {
        borrowed.fate = destroy_reason::invalidated;
        return false;
    }
    const bool crowded =
        shelf_.size() >= options_.max_idle &&
        shelf_.size() - options_.max_idle >= (options_.keyed ? 0 : waiters_.size());
    if (!has_surplus() && !crowded) return true;
    borrowed.fate = closed() ? destroy_reason::closed : destroy_reason::surplus;
    return false;
}

// Finding idle objects.

slot* core::take_idle(const group& kin) noexcept {
    // The inbox is left to fill while the stack lasts, unless strict newest-first order is needed
    // so that spare objects can idle out.
    if (!shelf_.has(kin) || idles_out()) shelf_.collect();
    if (!shelf_.has(kin)) gather();
    return shelf_.pop(kin);
}

/// Brings every idle object onto the shelf's stack. The inbox comes last: by then it is the only
/// way to end a lease without the lock, so the look at it is the instant of invariant 5.
void core::gather() noexcept {
    seating_.recall(shelf_, light_);
    shelf_.collect();
}

// Making.

/// Takes a place and fills it, or else sets `failure` and frees the place again.
slot* core::make(section& lock, group& kin, bool to_lend, std::exception_ptr& failure) noexcept {
    const std::uint64_t epoch = epoch_;
    ++places_;
    ++kin.places;
    ++making_;
    kin.pacing.begin_call();
    slot* const made = lock.outside([&]() -> slot* {
        try {
            return build(kin, to_lend);
        } catch (...) {
            failure = std::current_exception();
            return nullptr;
        }
    });
    if (std::exception_ptr old = kin.pacing.end_call(failure)) lock.outside([&] { old = nullptr; });
    --making_;
    warmers_.wake_all(lock);

    if (made == nullptr) {
        free_place(kin);
        return nullptr;
    }
    made->kin = &kin;
    made->epoch = epoch;
    if (epoch != epoch_) ++stale_;
    roster_.push_back(*made);
    shelf_.enrol(*made);
    ++created_;
    if (roster_.size() == 1 && keeper_runs_) lock.wake(keeper_bed_);  // it sweeps no empty pool
    return made;
}

slot* core::build(const group& kin, bool to_lend) {
    std::unique_ptr<slot> fresh = recipe_->make(kin.key.get());
    if (fresh->object == nullptr)
        throw_invalid(options_.name, "factory", "returned a null pointer");
    fresh->pool = this;
    fresh->expiry = jittered_deadline(options_.max_lifetime, options_.lifetime_jitter);
    fresh->trusted_until = deadline_after(options_.validate_after_idle);
    try {
        if (to_lend && options_.activates) recipe_->on_borrow(fresh->object);
    } catch (...) {
        fresh->fate = destroy_reason::unfit;
        dispose_of(*fresh.release());
        throw;
    }
    return fresh.release();
}

/// Makes an object for the shelf, and returns the failure if there is one.
std::exception_ptr core::make_idle(section& lock) noexcept {
    std::exception_ptr failure;
    ++refilling_;
    slot* const made = make(lock, sole_, false, failure);
    --refilling_;
    if (made == nullptr) return failure;
    if (!calm()) gather();
    put_back(lock, *made);
    return nullptr;
}

// Destroying.

/// For an object that the caller has borrowed, and whose fate is set.
void core::destroy(section& lock, slot& borrowed) noexcept {
    begin_leaving(borrowed);
    finish_leaving(lock, borrowed);
}

void core::begin_leaving(slot& doomed) noexcept {
    seating_.unseat(doomed);
    roster_.erase(doomed);
    shelf_.strike_off(doomed);
    if (doomed.epoch != epoch_) --stale_;
}

/// For an object that came off the shelf. Somebody must then call `finish_eviction`.
slot& core::evict(slot& idle, destroy_reason reason) noexcept {
    idle.fate = reason;
    begin_leaving(idle);
    ++evicted_;
    return idle;
}

void core::finish_eviction(section& lock, slot& doomed) noexcept {
    finish_leaving(lock, doomed);
    --evicted_;
}

void core::finish_leaving(section& lock, slot& doomed) noexcept {
    group& kin = *doomed.kin;
    lock.outside([&] { dispose_of(doomed); });
    ++destroyed_;
    free_place(kin);
}

void core::dispose_of(slot& doomed) noexcept {
    try {
        if (options_.announces_destruction) recipe_->on_destroy(doomed.object, doomed.fate);
    } catch (...) {
        report(std::current_exception());
    }
    delete &doomed;
}

void core::free_place(group& kin) noexcept {
    --places_;
    --kin.places;
    review(kin);
}

void core::set_limit(section& lock, std::size_t limit) noexcept {
    limit_ = limit;
    settle(lock);  // or a return could slip into the inbox after the last look at it
    shed_surplus(lock);
}

/// One at a time, so that the rest can still be lent while a destructor runs.
void core::shed_surplus(section& lock) noexcept {
    while (has_surplus()) {
        gather();
        if (shelf_.empty()) return;
        const auto reason = closed() ? destroy_reason::closed : destroy_reason::surplus;
        finish_eviction(lock, evict(shelf_.pop_oldest(), reason));
    }
}

// Handing over.

/// Restores invariants 1 to 4. `awake` is the caller's entry, if the caller is a waiter.
void core::settle(guard& lock, const borrower* awake) noexcept {
    hand_over(lock, awake);
    if (keeper_runs_ && has_chores()) call_for_help(lock);
}

void core::hand_over(guard& lock, const borrower* awake) noexcept {
    if (!calm()) {
        seating_.recall(shelf_, light_);
        shelf_.shut_inbox();
        if (!closed()) serve_waiters(lock, awake);
    }
    if (calm()) shelf_.open_inbox();
}

}  // namespace weir::detail::pooling
