#include "durations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/config.hpp>

#include "phrases.hpp"

namespace weir::detail::configuring {
namespace {

using namespace std::chrono_literals;

struct unit {
    std::chrono::nanoseconds span;
    std::array<std::string_view, 8> names;
};

// From long to short. The second and third names of a microsecond have a micro sign and a mu.
constexpr std::array<unit, 8> units{{
    {7 * 24h, {"w", "wk", "wks", "week", "weeks"}},
    {24h, {"d", "day", "days"}},
    {1h, {"h", "hr", "hrs", "hour", "hours"}},
    {1min, {"m", "min", "mins", "minute", "minutes"}},
    {1s, {"s", "sec", "secs", "second", "seconds"}},
    {1ms, {"ms", "msec", "msecs", "millis", "millisecond", "milliseconds"}},
    {1us, {"us", "\xC2\xB5s", "\xCE\xBCs", "usec", "usecs", "microsecond", "microseconds"}},
    {1ns, {"ns", "nsec", "nsecs", "nanosecond", "nanoseconds"}},
}};

constexpr std::string_view digits = "0123456789";

/// Walks through a duration: amounts with units, each shorter than the last.
class duration_reader {
public:
    explicit duration_reader(std::string_view text) : text_(text), plain_(text) {
        // Word processors put a no-break or a narrow space before a unit.
        for (const std::string_view space : {"\t", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89"}) {
            for (std::size_t at = 0; (at = plain_.find(space, at)) != std::string::npos;) {
                plain_.replace(at, space.size(), space.size(), ' ');
            }
        }
        plain_.erase(plain_.find_last_not_of(' ') + 1);
        rest_ = plain_;
        take(rest_.find_first_not_of(' '));
    }

    duration read() {
        const std::string whole = lower(rest_);
        if (whole == "forever" || whole == "never") return forever;
        if (whole == "0") return {};
        if (rest_.starts_with('-')) refuse("it is negative");

        long double nanoseconds = 0;
        auto previous = std::chrono::nanoseconds::max();
        do {
            const long double amount = take_amount();
            const std::chrono::nanoseconds span = take_unit();
            if (span >= std::exchange(previous, span))
                refuse("its units must go from long to short");
            nanoseconds += amount * static_cast<long double>(span.count());
        } while (!rest_.empty());
        if (nanoseconds >= static_cast<long double>(forever.count())) return forever;
        return std::chrono::nanoseconds(std::llround(nanoseconds));
    }

private:
    std::string_view take(std::size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    long double take_amount() {
        const std::string_view whole = take(rest_.find_first_not_of(digits));
        if (!whole.empty() && rest_.starts_with(',')) {
            refuse("a comma can be read two ways, so write 1.5 or 1500");
        }
        if (rest_.starts_with('.')) take(1);
        const std::string_view fraction = take(rest_.find_first_not_of(digits));
        if (whole.empty() && fraction.empty()) refuse(R"(write it like "250ms", "1.5 s" or "2m")");

        long double amount = 0;
        for (const char digit : whole) amount = amount * 10 + (digit - '0');
        long double place = 1;
        for (const char digit : fraction) amount += (place /= 10) * (digit - '0');
        take(rest_.find_first_not_of(' '));
        return amount;
    }

    std::chrono::nanoseconds take_unit() {
        const std::string_view name = take(rest_.find_first_of("0123456789., "));
        take(rest_.find_first_not_of(", "));
        if (name.empty()) refuse("it needs a unit, such as ms, s, m or h");
        if (name == "M") refuse(R"(M could be minutes or months, so write "m" or "d")");

        const std::string lowered = lower(name);
        std::vector<std::string_view> known;
        for (const unit& candidate : units) {
            for (const std::string_view spelling : candidate.names) {
                if (spelling == lowered) return candidate.span;
                if (!spelling.empty()) known.push_back(spelling);
            }
        }
        refuse(unknown("unit", name, known));
    }

    [[noreturn]] void refuse(const std::string& cause) const {
        throw std::invalid_argument(in_quotes(text_) + " is not a duration: " + cause);
    }

    std::string_view text_;
    std::string plain_;
    std::string_view rest_;
};

}  // namespace

std::string spell_duration(duration span) {
    if (span == forever) return "forever";
    if (span.count() == 0) return "0s";
    const unit& whole = *std::ranges::find_if(
        units, [&](const unit& candidate) { return span.count() % candidate.span.count() == 0; });
    return std::to_string(span.count() / whole.span.count()).append(whole.names[0]);
}

}  // namespace weir::detail::configuring

weir::duration weir::config::parse_duration(std::string_view text) {
    return detail::configuring::duration_reader(text).read();
}
