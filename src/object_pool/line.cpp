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

/// In a long line, those who arrive this close together fall due together, on one timer. In a short
/// line most are served before then, and passing the timer on would cost more than it saves.
constexpr duration cohort_span = overtaking_time / 8;

/// So many borrows during one wake-up mean that objects come and go faster than a waiter can rise.
/// Alerts then only slow the returners down, so it takes a nap and looks again by itself.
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
    self.due = newcomers_due();
    self.in_line = true;
    waiters_.push_back(self);

    bool naps = false;
    for (settle(lock, &self); self.in_line; settle(lock, &self)) {
        if (closed() || wanted.stopped() || deadline <= waiters_clock_) {
            step_out(lock, self);
            end_wait(wanted, waiters_clock_);
            // The next search names the other two causes.
            return {.refusal = deadline <= waiters_clock_ ? errc::timed_out : errc{}};
        }
        time_point until = keeps_time(self) ? std::min(deadline, self.due) : deadline;
        if (naps) {
            until = std::min(until, waiters_clock_ + nap_time);
            self.alerted = true;
            if (calm()) shelf_.open_inbox();
        }
        self.sleep(lock, until, wanted.stop != nullptr ? *wanted.stop : none);
        waiters_clock_ = platform::now();
        const bool was_called = std::exchange(self.alerted, false) && !naps;
        naps = was_called && !overdue(self) && borrows_since_alert_ >= brisk_turnover;
    }
    end_wait(wanted, waiters_clock_);
    if (self.promised) return leave_line(lock, self);
    return {.object = self.handed};
}

time_point core::newcomers_due() const noexcept {
    const time_point own = waiters_clock_ + overtaking_time;
    if (waiters_.size() < platform::long_line) return own;
    const time_point last = waiters_.back()->due;
    return last > own - cohort_span ? last : own;
}

/// Takes a thread out of the line, and upholds invariant 8.
void core::step_out(guard& lock, borrower& self) noexcept {
    borrower* const behind = self.line.next;
    if (keeps_time(self) && behind != nullptr && behind->due == self.due) lock.wake(*behind);
    waiters_.erase(self);
    self.in_line = false;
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
            step_out(lock, *next);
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
