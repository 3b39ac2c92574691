// The line of waiters: joining it, sleeping in it, being served and leaving it.

#include <algorithm>
#include <chrono>
#include <utility>

#include "object_pool/core.hpp"

namespace weir::detail::pooling {
namespace {

using namespace std::chrono_literals;

/// How long newcomers may overtake a waiter.
constexpr duration overtaking_time = 1ms;

/// Returns read no clock, so a waiter wakes when it is due, to tell them the time. One that has
/// others ahead of it wakes this much later, since it has often been served by then.
constexpr duration timer_grace = overtaking_time / 4;

/// So many borrows during one wake-up mean that alerts only slow the returners down. The waiter
/// then takes a nap, and looks again unasked. Linux adds 50 µs of timer slack.
constexpr std::size_t brisk_turnover = 3;
constexpr duration nap_time = 50us;

}  // namespace

core::finding core::wait(section& lock, request& wanted, group& kin) noexcept {
    const time_point deadline = wanted.time.deadline();
    const std::stop_token none;
    borrower self;
    waiters_clock_ = platform::now();
    begin_wait(wanted, waiters_clock_);
    self.kin = &kin;
    self.due = waiters_clock_ + overtaking_time;
    self.in_line = true;
    waiters_.push_back(self);

    bool naps = false;
    for (settle(lock, &self); self.in_line; settle(lock, &self)) {
        if (closed() || wanted.stopped() || deadline <= waiters_clock_) {
            waiters_.erase(self);
            end_wait(wanted, waiters_clock_);
            if (closed() || wanted.stopped()) return {};  // the next search names the cause
            // One may be idle while the waiter ahead wakes or naps. It is too late to make one.
            slot* const idle = take_idle(kin);
            return {.object = idle, .refusal = idle != nullptr ? errc{} : errc::timed_out};
        }
        if (naps && !overdue(self)) {
            self.alerted = true;
            if (calm()) shelf_.open_inbox();
        }
        self.sleep(lock, std::min(deadline, next_look(self)),
                   wanted.stop != nullptr ? *wanted.stop : none);
        waiters_clock_ = platform::now();
        const bool was_called = std::exchange(self.alerted, false) && !naps;
        naps = was_called && !options_.keyed && borrows_since_alert_ >= brisk_turnover;
    }
    end_wait(wanted, waiters_clock_);
    if (self.promised) return leave_line(lock, self);
    return {.object = self.handed};
}

/// When a waiter that is going to sleep must wake by itself.
time_point core::next_look(const borrower& self) const noexcept {
    if (overdue(self)) return never;
    if (self.alerted) return std::min(self.due, waiters_clock_ + nap_time);
    return waiters_.front() == &self ? self.due : self.due + timer_grace;
}

void core::begin_wait(request& wanted, time_point now) noexcept {
    if (!std::exchange(wanted.has_waited, true)) ++waits_;
    wanted.waits_since = now;
}

void core::end_wait(request& wanted, time_point now) noexcept {
    wait_time_ += now - std::exchange(wanted.waits_since, never);
}

/// Takes what the borrower was given. A promised place is free again, for it to find.
core::finding core::leave_line(section& lock, borrower& self) noexcept {
    if (std::exchange(self.promised, false)) {
        if (slot* const victim = std::exchange(self.victim, nullptr)) {
            finish_eviction(lock, *victim);
        } else {
            --places_;
        }
        --self.kin->places;
        --making_;
        warmers_.wake_all(lock);
    }
    return {.object = std::exchange(self.handed, nullptr)};
}

void core::serve_waiters(guard& lock, const borrower* awake) noexcept {
    for (borrower* const next : waiters_) {
        if (!shelf_.has(*next->kin) && !can_make_for(*next->kin)) {
            if (options_.keyed && (has_room() || !shelf_.empty())) continue;
            return;
        }
        if (next != awake && next->async == nullptr) lock.wake(*next);
        if (next != awake && !overdue(*next)) {
            if (!std::exchange(next->alerted, true)) borrows_since_alert_ = 0;
            return;
        }
        next->handed = shelf_.pop(*next->kin);
        if (next->handed == nullptr) promise(*next);
        if (next->async != nullptr) {
            make_ready(*next->async);
        } else {
            waiters_.erase(*next);
            next->in_line = false;
        }
    }
}

/// Sets aside a turn at the factory and a place, which may be that of another key's idle object.
void core::promise(borrower& next) noexcept {
    if (has_place()) {
        ++places_;
    } else {
        next.victim = &evict(shelf_.pop_oldest(), destroy_reason::surplus);
    }
    ++next.kin->places;
    ++making_;
    next.promised = true;
}

}  // namespace weir::detail::pooling
