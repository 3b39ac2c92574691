#pragma once

#include <chrono>

#include <weir/detail/platform.hpp>

namespace weir::detail {

/// A partner on the same CPU has its turn within this, unless it has much to do.
inline constexpr std::chrono::microseconds long_yield{500};

struct yield_record {
    time_point next_allowed;
};

/// Yields to a partner that seems to share the calling thread's CPU. Returns `paid(time away)`.
///
/// A busy stranger may get the CPU instead, and keep it for a whole time slice. So after a long
/// yield that did not pay, the thread goes without for many times as long, and this returns false.
template <class Predicate>
bool try_yield(Predicate paid) noexcept {
    constexpr int abstinence = 100;

    time_point& next_yield = platform::per_thread<yield_record>().next_allowed;
    const time_point since = platform::now();
    if (since < next_yield) return false;
    platform::yield();
    const std::chrono::nanoseconds away = platform::now() - since;
    if (paid(away)) return true;
    if (away >= long_yield) next_yield = since + abstinence * away;
    return false;
}

}  // namespace weir::detail
