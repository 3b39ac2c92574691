#include "phrases.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>

namespace weir::detail::configuring {
namespace {

constexpr std::size_t longest_quote = 80;

/// The fewest letters to insert, delete or replace.
std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const bool same = letter == to[i - 1];
            const std::size_t replaced = std::exchange(diagonal, row[i]) + (same ? 0 : 1);
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string printable(std::string_view text) {
    std::size_t end = std::min(text.size(), longest_quote);
    while (end < text.size() && end != 0 && (text[end] & 0xC0) == 0x80) --end;  // whole characters
    std::string shown(text.substr(0, end));
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    return end < text.size() ? shown + "..." : shown;
}

std::string in_quotes(std::string_view text) {
    return '"' + printable(text) + '"';
}

std::string lower(std::string_view text) {
    std::string lowered(text);
    for (char& c : lowered) c = 'A' <= c && c <= 'Z' ? static_cast<char>(c | ' ') : c;
    return lowered;
}

std::string unknown(std::string_view what, std::string_view name,
                    const std::vector<std::string_view>& known) {
    const std::string cause = "unknown " + std::string(what) + " " + in_quotes(name);
    if (known.empty()) return cause + "; there are none";

    const std::string given = lower(name.substr(0, longest_quote));
    const auto nearest = std::ranges::min_element(known, {}, [&](std::string_view candidate) {
        // A name that was cut short, such as "queue", is nearer than its distance says.
        const bool has_it = given.size() > 2 && candidate.find(given) != std::string_view::npos;
        return std::pair(!has_it, edit_distance(given, lower(candidate.substr(0, longest_quote))));
    });
    return cause + "; the nearest is " + in_quotes(*nearest);
}

}  // namespace weir::detail::configuring
