#pragma once

// How a scenario steers the simulated machine and reports to the checker. None of these calls
// orders one thread's accesses before another's.

#include <chrono>

#include "checker/machine.hpp"

namespace model {

/// The depths of the exhaustive search, in the quick form and in the deep one.
struct depths {
    unsigned quick;
    unsigned deep;
};

bool add_scenario(const char* name, depths depth, void (*body)());

/// Up to here a scenario sets the stage, under one fixed schedule.
void explore() noexcept;

/// From here on it clears up, and only the random search varies the schedule.
void wind_down() noexcept;

/// Any thread may go next, and that is not a preemption.
void yield() noexcept;

void sleep_for(std::chrono::nanoseconds span, site where = site::current()) noexcept;

/// Wakes at the same instant as the next thread whose sleep times out.
void sleep_until_a_time_out(site where = site::current()) noexcept;

/// Waits until no other thread can run, now or after a time-out.
void settle(site where = site::current()) noexcept;

/// For how long, since `explore`, all threads have slept at once. Where it should be zero and is
/// not, a time-out has made up for a lost wake-up.
std::chrono::nanoseconds idle_time() noexcept;

/// The next `count` attempts to start a thread fail.
void refuse_threads(unsigned count) noexcept;
void refuse_heavy_fence() noexcept;

/// What a census learns of every thread from now on. At first, that it is blocked.
void seem_runnable(bool runnable) noexcept;
[[nodiscard]] bool seems_runnable() noexcept;

void check(bool holds, const char* claim, site where) noexcept;
bool note_case(bool holds, const char* claim);

/// A count for the scenario's own books, which any thread may touch at any time.
class tally {
public:
    int operator++() noexcept;
    int operator--() noexcept;
    operator int() const noexcept;

private:
    int count_ = 0;
};

}  // namespace model
