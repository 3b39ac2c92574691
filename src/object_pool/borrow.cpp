// A lease from start to end: look, make or wait, check, and give back.

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "object_pool/core.hpp"
#include "object_pool/seat_table.hpp"
#include "platform/coarse_clock.hpp"

namespace weir::detail::pooling {
namespace {

/// Like `has_passed`, but reads the exact clock only when the deadline is near.
bool has_come(time_point deadline) noexcept {
    if (deadline == never || deadline == at_once) return deadline == at_once;
    return platform::coarse_now() + platform::coarse_lag >= deadline && has_passed(deadline);
}

/// A long span may end a tick early.
time_point roughly_after(duration span) noexcept {
    return later(span > platform::coarse_lag ? platform::coarse_now() : platform::now(), span);
}

bool condemn(slot& doomed, destroy_reason reason) noexcept {
    doomed.fate = reason;
    return false;
}

}  // namespace

// Checks, which run under no lock. Each sets the `fate` of an object that fails.

[[gnu::always_inline]] inline bool core::fit_to_lend(slot& idle) noexcept try {
    if (ages() && has_come(idle.expiry)) return condemn(idle, destroy_reason::too_old);
    if (options_.validates && (!trusts() || has_come(idle.trusted_until)) &&
        !recipe_->validate(idle.object)) {
        return condemn(idle, destroy_reason::unfit);
    }
    if (options_.activates) recipe_->on_borrow(idle.object);
    return true;
} catch (...) {
    report(std::current_exception());
    return condemn(idle, destroy_reason::unfit);
}

[[gnu::always_inline]] inline bool core::fit_to_keep(slot& borrowed) noexcept try {
    if (closing_.load()) return condemn(borrowed, destroy_reason::closed);
    if (tracks_) {
        borrowed.lent_at.store(0, std::memory_order_relaxed);
        if (has_come(borrowed.expiry)) return condemn(borrowed, destroy_reason::too_old);
        if (++borrowed.uses == options_.max_uses) return condemn(borrowed, destroy_reason::used_up);
        if (options_.validates_on_return && !recipe_->validate_on_return(borrowed.object)) {
            return condemn(borrowed, destroy_reason::unfit);
        }
        if (trusts()) borrowed.trusted_until = roughly_after(options_.validate_after_idle);
    }
    if (options_.resets) recipe_->reset(borrowed.object);
    return true;
} catch (...) {
    report(std::current_exception());
    return condemn(borrowed, destroy_reason::unfit);
}

// Borrowing.

[[gnu::always_inline]] inline slot* core::lend(slot& borrowed, call_site site) const noexcept {
    // An unchanged line stays shared with a thread that returns what this one borrows. Release,
    // both: they pair with report_one_leak().
    if (borrowed.lent_to.load(std::memory_order_relaxed) != site) {
        borrowed.lent_to.store(site, std::memory_order_release);
    }
    if (watches_leases()) {
        const std::int64_t ticks = platform::now().time_since_epoch().count();
        borrowed.lent_at.store(std::max<std::int64_t>(ticks, 1), std::memory_order_release);
    }
    return &borrowed;
}

/// Finds nothing in the child of a fork(), whose threads have no seat that names this pool.
[[gnu::always_inline]] inline slot* core::borrow_seated(const terms& asked) {
    seat_table* const table = this_thread().seats;
    if (table == nullptr) return nullptr;
    seat* const first = table->data() + first_seat_;
    seat* const own =
        borrow_from(first, first + platform::seats_per_pool, this, light_, asked.key_hash);
    if (own == nullptr) return nullptr;
    slot* const candidate = own->occupant;
    if (asked.key == nullptr) return candidate;

    const auto put_down = [this](slot* unused) { give_back_locking(*unused); };
    std::unique_ptr<slot, decltype(put_down)> held(candidate, put_down);
    return recipe_->same_key(asked.key, candidate->kin->key.get()) ? held.release() : nullptr;
}

slot* core::acquire(const terms& asked) {
    slot* const candidate = borrow_seated(asked);
    if (candidate != nullptr && fit_to_lend(*candidate)) return lend(*candidate, asked.site);
    return acquire_slowly(asked, candidate);
}

slot* handle::acquire(const terms& wanted) {
    return core_->acquire(wanted);
}

[[gnu::noinline]] slot* core::acquire_slowly(const terms& asked, slot* unfit) {
    refuse_if_inherited();
    request wanted(asked, options_.max_wait);
    return acquire_locking(wanted, unfit);
}

/// `candidate`, unless null, has just failed its check. Null for an errand means that it waits.
slot* core::acquire_locking(request& wanted, slot* candidate) {
    for (;;) {
        finding found;
        bool seatable = false;
        {
            section lock(*this);
            found = find(lock, wanted, candidate);
            if (found.object == nullptr) return nullptr;
            seating_.count_borrow();
            ++borrows_since_alert_;
            seatable = may_seat() && wanted.async == nullptr;
        }
        candidate = found.object;
        if (found.fresh || fit_to_lend(*candidate)) {
            if (candidate->borrower != &this_thread()) candidate->borrower = &this_thread();
            if (seatable) offer_seat(*candidate);
            return lend(*candidate, wanted.site);
        }
    }
}

/// The lock is kept from the freeing of a place to the search, so nobody else gets that place.
core::finding core::find(section& lock, request& wanted, slot* unfit) {
    group& kin = group_for(lock, wanted, unfit);
    const pin pinned(*this, kin);
    finding found;
    if (unfit != nullptr) {
        destroy(lock, *unfit);
        if (wanted.time.used_up()) found.refusal = errc::timed_out;
    } else if (wanted.async != nullptr) {
        if (wanted.waits_since != never) end_wait(wanted, platform::now());
        found = leave_line(lock, wanted.async->entry);
    }
    while (found.object == nullptr && !found.suspended && found.refusal == errc{}) {
        found = search(lock, wanted, kin);
    }
    const bool went_without = found.refusal == errc::timed_out || found.refusal == errc::full;
    if (went_without && (wanted.has_waited || !wanted.optional)) {
        ++(found.refusal == errc::full ? rejected_ : timed_out_);
    }
    if (found.refusal != errc{} && !(wanted.optional && went_without)) refuse(found.refusal, kin);
    return found;
}

/// An errand keeps the group that it waited in. A key such as NaN would not find it again.
group& core::group_for(section& lock, const request& wanted, const slot* unfit) {
    if (unfit != nullptr) return *unfit->kin;
    if (wanted.async != nullptr && wanted.async->entry.kin != nullptr) {
        return *wanted.async->entry.kin;
    }
    return options_.keyed ? find_group(lock, wanted) : sole_;
}

core::finding core::search(section& lock, request& wanted, group& kin) {
    if (closed()) return {.refusal = errc::closed};
    if (wanted.stopped()) return {.refusal = errc::cancelled};
    if (slot* const idle = take_idle(kin)) return {.object = idle};
    if (kin.pacing.pausing()) std::rethrow_exception(kin.pacing.error());

    if (may_add_to(kin) && has_place()) {
        std::exception_ptr failure;
        slot* const made = make(lock, kin, true, failure);
        if (made == nullptr) std::rethrow_exception(failure);
        // A resize meanwhile did not count this one. Under `grow`, a surplus is for returns to
        // shed.
        if (options_.when_exhausted != when_exhausted::grow) shed_surplus(lock);
        return {.object = made, .fresh = true};
    }
    if (can_make_for(kin)) {
        borrower self;
        self.kin = &kin;
        promise(self);
        return leave_line(lock, self);
    }
    // One that lacks only a turn at the factory does not find the pool exhausted.
    const bool exhausted = kin.places >= options_.max_per_key || !(has_place() || has_victim());
    if (exhausted && !wanted.optional && options_.when_exhausted == when_exhausted::reject) {
        return {.refusal = errc::full};
    }
    if (has_passed(wanted.time.deadline())) return {.refusal = errc::timed_out};
    if (waiters_.size() >= options_.max_waiters) return {.refusal = errc::full};
    return wanted.async != nullptr ? suspend(lock, wanted, kin) : wait(lock, wanted, kin);
}

void core::offer_seat(slot& borrowed) noexcept {
    seat* const place = find_free_seat(*this, first_seat_);
    if (place == nullptr) return;
    const section lock(*this);
    if (!may_seat()) return;
    if (std::exchange(place->pool, this) == nullptr) ++naming_seats_;
    seating_.grant(*place, borrowed, light_ && !checks_on_return());
}

// Returning.

void core::give_back(slot& borrowed) noexcept {
    if (inherited()) return;
    if (checks_on_return() && !fit_to_keep(borrowed)) return discard(borrowed, borrowed.fate);

    const bool seated = borrowed.seated.load(std::memory_order_relaxed);  // see `seat`, rule 3
    if (borrowed.borrower == &this_thread()) {
        if (seated) return borrowed.place->give_back(light_);
    } else if (!seated && shelf_.try_drop_off(borrowed)) {
        return;
    }
    give_back_locking(borrowed);
}

void handle::give_back_slowly(slot& borrowed) noexcept {
    borrowed.pool->give_back(borrowed);
}

[[gnu::noinline]] void core::give_back_locking(slot& borrowed) noexcept {
    section lock(*this);
    seating_.unseat(borrowed);
    put_back(lock, borrowed);
}

}  // namespace weir::detail::pooling
