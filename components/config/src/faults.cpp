#include "faults.hpp"

#include <algorithm>

#include <weir/config.hpp>

#include "phrases.hpp"

namespace weir::detail::configuring {
namespace {

constexpr std::size_t most_shown = 10;

}  // namespace

void faults::add(std::size_t line, std::string_view key, std::string_view cause) {
    std::string text = file_;
    if (line != 0) text.append(":").append(std::to_string(line));
    text += ": ";
    if (!key.empty()) text += printable(key) + ": ";
    found_.emplace_back(line, text.append(cause));
}

void faults::raise_any() const {
    if (!found_.empty()) raise();
}

void faults::raise(std::size_t line, std::string_view key, std::string_view cause) {
    add(line, key, cause);
    raise();
}

void faults::raise() const {
    auto sorted = found_;
    std::ranges::sort(sorted);
    sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
    std::string message = sorted.front().second;
    for (std::size_t i = 1; i < std::min(sorted.size(), most_shown); ++i) {
        message += '\n' + sorted[i].second;
    }
    if (sorted.size() > most_shown) {
        message += '\n' + file_ + ": and " + std::to_string(sorted.size() - most_shown) + " more";
    }
    throw config::error(message, sorted.front().first);
}

}  // namespace weir::detail::configuring
