#include "values.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weir/config.hpp>

#include "durations.hpp"
#include "phrases.hpp"

namespace weir::detail::configuring {
namespace {

using names = std::vector<std::string_view>;

// In the order of the enumerators.

names names_of(growth) {
    return {"eager", "queue_first", "adaptive"};
}

names names_of(when_full) {
    return {"block", "reject", "caller_runs", "discard", "discard_oldest"};
}

names names_of(when_exhausted) {
    return {"block", "reject", "grow"};
}

names names_of(reuse) {
    return {"newest_first", "oldest_first"};
}

template <class T>
concept enumeration = std::is_enum_v<T>;

[[noreturn]] void refuse(std::string_view wanted, const toml::node& node) {
    throw std::invalid_argument(wrong_type(wanted, node));
}

template <class T>
T exactly(const toml::node& node, std::string_view wanted) {
    const std::optional<T> found = node.value_exact<T>();
    if (!found) refuse(wanted, node);
    return *found;
}

void read(const toml::node& node, count& out) {
    const std::string_view wanted = R"(a whole number or "unbounded")";
    out = node.value_exact<std::string_view>() == "unbounded"
              ? count(unbounded)
              : count(exactly<std::int64_t>(node, wanted));
}

void read(const toml::node& node, duration& out) {
    const std::string_view wanted = R"(a duration with a unit, in quotes, such as "30s")";
    out = node.value_exact<std::int64_t>() == 0
              ? duration()
              : config::parse_duration(exactly<std::string_view>(node, wanted));
}

void read(const toml::node& node, bool& out) {
    out = exactly<bool>(node, "true or false");
}

void read(const toml::node& node, double& out) {
    out = node.is_integer() ? static_cast<double>(node.as_integer()->get())
                            : exactly<double>(node, "a number");
    if (!std::isfinite(out)) refuse("a finite number", node);
}

void read(const toml::node& node, std::string& out) {
    out = exactly<std::string>(node, "a name in quotes");
}

void read(const toml::node& node, std::optional<int>& out) {
    const auto number = exactly<std::int64_t>(node, "a whole number");
    if (!std::in_range<int>(number)) refuse("a small whole number", node);
    out = static_cast<int>(number);
}

void read(const toml::node& node, std::vector<int>& out) {
    if (!node.is_array()) refuse("a list such as [0, 1]", node);
    for (const toml::node& element : *node.as_array()) {
        std::optional<int> number;
        read(element, number);
        out.push_back(*number);
    }
}

template <enumeration Choice>
void read(const toml::node& node, Choice& out) {
    const names known = names_of(out);
    const auto name = exactly<std::string_view>(node, "a name such as " + in_quotes(known.front()));
    const auto found = std::ranges::find(known, lower(name));
    if (found == known.end()) throw std::invalid_argument(unknown("choice", name, known));
    out = static_cast<Choice>(found - known.begin());
}

/// Its keys are read as those of any table are, and `true` stands for the defaults.
void read(const toml::node& node, std::optional<codel>& out) {
    if (exactly<bool>(node, "true, false or a table")) out.emplace();
}

std::string words(count number) {
    if (!number.has_value()) return "the default";
    return number == unbounded ? in_quotes("unbounded") : std::to_string(std::size_t{number});
}

std::string words(duration span) {
    return in_quotes(spell_duration(span));
}

std::string words(bool flag) {
    return flag ? "true" : "false";
}

std::string words(double number) {
    std::ostringstream text;
    text << toml::value(number);
    return text.str();
}

std::string words(const std::string& name) {
    return in_quotes(name);
}

std::string words(std::optional<int> number) {
    return number ? std::to_string(*number) : "the default";
}

std::string words(const std::vector<int>& numbers) {
    std::string text;
    for (const int number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
    return "[" + text + "]";
}

std::string words(enumeration auto choice) {
    return in_quotes(names_of(choice).at(static_cast<std::size_t>(choice)));
}

std::string words(const std::optional<codel>& rule) {
    if (!rule) return "false";
    return "{ target = " + words(rule->target) + ", interval = " + words(rule->interval) + " }";
}

}  // namespace

value decode(const toml::node& node, const field& wanted) {
    return std::visit(
        [&]<class T>(T* /*target*/) {
            T decoded{};
            read(node, decoded);
            return value(std::in_place_type<T>, std::move(decoded));
        },
        wanted.target);
}

std::string wrong_type(std::string_view wanted, const toml::node& node) {
    std::ostringstream text;
    text << "must be " << wanted << ", not ";
    if (node.is_string()) {
        text << "the text " << in_quotes(node.as_string()->get());
    } else if (node.is_table()) {
        text << "a table";
    } else if (node.is_array()) {
        text << (node.is_array_of_tables() ? "a list of tables" : "a list");
    } else {
        text << toml::toml_formatter(node);
    }
    return text.str();
}

std::string spell(const value& setting) {
    return std::visit([](const auto& held) { return words(held); }, setting);
}

values values_in(const fields& options) {
    values found;
    for (const field& option : options) {
        std::visit(
            [&]<class T>(T* source) {
                found.emplace(option.key, value(std::in_place_type<T>, *source));
            },
            option.target);
    }
    return found;
}

void assign(const fields& options, const values& settings) {
    for (const field& option : options) {
        const auto found = settings.find(option.key);
        if (found == settings.end()) continue;
        std::visit([&]<class T>(T* target) { *target = std::get<T>(found->second); },
                   option.target);
    }
}

}  // namespace weir::detail::configuring
