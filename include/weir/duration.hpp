#pragma once

#include <chrono>
#include <ratio>
#include <type_traits>

namespace weir {

/// Steady-clock nanoseconds that convert from any `std::chrono` duration without overflow: a huge
/// one becomes `forever`. As a time limit, zero or less means "do not wait".
class duration : public std::chrono::nanoseconds {
    using base = std::chrono::nanoseconds;

public:
    constexpr duration() noexcept : base(0) {}

    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> value) noexcept : base(saturate(value)) {}

    template <class Number>
        requires std::is_arithmetic_v<Number>
    duration(Number) = delete;  // A duration needs a unit, as in std::chrono::milliseconds(50).

    template <class Clock, class Span>
    duration(std::chrono::time_point<Clock, Span>) = delete;  // Pass the time left until then.

private:
    template <class Rep, class Period>
    static constexpr base saturate(std::chrono::duration<Rep, Period> value) noexcept {
        constexpr double edge = 9.2e18;  // just inside 2^63, whatever the rounding
        const std::chrono::duration<double, std::nano> rough = value;
        if (rough.count() >= edge) return base::max();
        if (!(rough.count() > -edge)) return -base::max();  // NaN too
        if constexpr (std::is_integral_v<Rep> && std::ratio_divide<Period, std::nano>::den == 1) {
            return std::chrono::duration_cast<base>(value);
        } else {
            return std::chrono::ceil<base>(rough);
        }
    }
};

/// No time limit.
inline constexpr duration forever = std::chrono::nanoseconds::max();

}  // namespace weir
