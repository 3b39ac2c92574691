#pragma once

#include <algorithm>

#include <weir/detail/platform.hpp>
#include <weir/thread_pool_options.hpp>

namespace weir::detail {

/// Tells overload from a burst, after Nichols and Jacobson's CoDel: a burst drains, whereas under
/// overload even the smallest delay stays high. It is told the time, and reads no clock.
///
/// The delay is that of the oldest task, because while the newest are served first, theirs says
/// nothing. Shedding keeps that delay low too, so overload ends only after an interval without any.
class codel_rule {
public:
    explicit codel_rule(const codel& settings) noexcept : settings_(settings) {}

    /// Call before each task is taken. True if the oldest, accepted at `oldest`, is to be shed.
    bool sheds(time_point now, time_point oldest) noexcept {
        const time_point late_from = later(oldest, settings_.target);
        standing_since_ = now > late_from ? std::min(standing_since_, late_from) : never;
        if (now >= later(standing_since_, settings_.interval)) {
            overloaded_until_ = later(now, settings_.interval);
        }
        is_overloaded_ = now < overloaded_until_;
        if (!is_overloaded_ || now <= later(late_from, settings_.target)) return false;
        overloaded_until_ = later(now, settings_.interval);
        return true;
    }

    /// An empty queue has no delay.
    void saw_empty() noexcept { standing_since_ = never; }

    /// As of the last call of `sheds`.
    [[nodiscard]] bool is_overloaded() const noexcept { return is_overloaded_; }

private:
    codel settings_;
    time_point standing_since_ = never;
    time_point overloaded_until_ = at_once;
    bool is_overloaded_ = false;
};

}  // namespace weir::detail
