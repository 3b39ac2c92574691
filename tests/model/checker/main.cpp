// weir_model [--deep] [--depth N] [--seed N] [SUITE[.NAME]...]
// Checks the named scenarios, by default all, and stops at the first failure.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "checker/controls.hpp"
#include "checker/scheduler.hpp"
#include "checker/search.hpp"
#include "checker/trace.hpp"

namespace model {
namespace {

struct scenario {
    const char* name;
    depths depth;
    void (*body)();
};

struct sought_case {
    const char* claim;
    bool seen;
};

struct request {
    bool deep = false;
    std::optional<unsigned> depth;
    unsigned seed = 1;
    std::vector<std::string_view> selections;
};

std::vector<scenario>& scenarios() {
    static std::vector<scenario> all;
    return all;
}

std::array<sought_case, 16> cases;
std::size_t case_count = 0;

/// In the deep form, chance makes up for an exhaustive search that stops short of depth 2.
std::size_t random_runs(bool deep, unsigned depth) {
    if (!deep) return 3'000;
    return depth < 2 ? 20'000 : 10'000;
}

void check_scenario(const scenario& subject, const request& wanted) {
    const std::clock_t began = std::clock();
    const unsigned depth =
        wanted.depth.value_or(wanted.deep ? subject.depth.deep : subject.depth.quick);
    case_count = 0;

    // First, since it meets most faults sooner.
    trace::begin_search(subject.name, "random");
    random_search sample(random_runs(wanted.deep, depth), wanted.seed);
    const std::size_t sampled = scheduler::run(subject.body, sample);

    trace::begin_search(subject.name, "exhaustive");
    exhaustive_search all(depth);
    const std::size_t enumerated = scheduler::run(subject.body, all);

    for (const sought_case& sought : std::span(cases).first(case_count)) {
        if (sought.seen) continue;
        trace::begin_run();
        std::printf("no schedule met the case: %s\n", sought.claim);
        trace::fail("the scenario misses its race");
    }
    std::printf("%-68s depth %u: %9zu  random: %6zu  %6.1f s\n", subject.name, depth, enumerated,
                sampled, static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
    std::fflush(stdout);
}

[[noreturn]] void refuse(const char* problem, std::string_view argument) {
    std::fprintf(
        stderr,
        "weir: %s '%.*s'\nusage: weir_model [--deep] [--depth N] [--seed N] [SUITE[.NAME]...]\n",
        problem, static_cast<int>(argument.size()), argument.data());
    std::_Exit(2);
}

bool matches(const scenario& subject, std::string_view selection) {
    const std::string_view name = subject.name;
    return selection == name || selection == name.substr(0, name.find('.'));
}

unsigned number(std::string_view text) {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end()) refuse("expected a number, not", text);
    return value;
}

request parse(std::span<char*> arguments) {
    request wanted;
    for (auto next = arguments.begin(); next != arguments.end(); ++next) {
        const std::string_view argument = *next;
        const auto is_meant = [&](const scenario& one) { return matches(one, argument); };
        if (argument == "--deep") {
            wanted.deep = true;
        } else if (argument == "--depth" && next + 1 != arguments.end()) {
            wanted.depth = number(*++next);
        } else if (argument == "--seed" && next + 1 != arguments.end()) {
            wanted.seed = number(*++next);
        } else if (std::ranges::any_of(scenarios(), is_meant)) {
            wanted.selections.push_back(argument);
        } else {
            refuse("there is no suite or scenario", argument);
        }
    }
    return wanted;
}

}  // namespace

bool add_scenario(const char* name, depths depth, void (*body)()) {
    scenarios().push_back({name, depth, body});
    return true;
}

void check(bool holds, const char* claim, site where) noexcept {
    if (holds) return;
    trace::add("fails a check", where);
    trace::fail(claim);
}

bool note_case(bool holds, const char* claim) {
    const std::span known = std::span(cases).first(case_count);
    if (const auto found = std::ranges::find(known, claim, &sought_case::claim);
        found != known.end()) {
        found->seen = found->seen || holds;
    } else {
        cases.at(case_count++) = {claim, holds};
    }
    return holds;
}

int tally::operator++() noexcept {
    return ++count_;
}

int tally::operator--() noexcept {
    return --count_;
}

tally::operator int() const noexcept {
    return count_;
}

}  // namespace model

int main(int count, char** arguments) {
    const model::request wanted = model::parse(std::span(arguments + 1, arguments + count));

    // Until a process has had a second thread, std::shared_ptr counts with plain accesses.
    std::thread([] {}).join();

    for (const model::scenario& subject : model::scenarios()) {
        const auto selects = [&](std::string_view text) { return matches(subject, text); };
        if (wanted.selections.empty() || std::ranges::any_of(wanted.selections, selects)) {
            model::check_scenario(subject, wanted);
        }
    }
}
