#pragma once

// How many threads a pool should have, and how fast it should bring them in. Pure functions.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <weir/duration.hpp>
#include <weir/thread_pool_options.hpp>

namespace weir::detail {

struct pool_limits {
    weir::growth growth = weir::growth::eager;
    std::size_t core_threads = 0;
    std::size_t max_threads = 0;
    std::size_t queue_capacity = 0;
    duration keep_alive;

    /// The most tasks that may be running or queued.
    [[nodiscard]] constexpr std::size_t places() const noexcept {
        return max_threads + std::min(queue_capacity, unbounded - max_threads);
    }
};

/// The threads that a pool may grow to while `in_flight` tasks are running or queued.
constexpr std::size_t wanted_threads(const pool_limits& limits, std::size_t in_flight) noexcept {
    if (limits.growth != growth::queue_first) return std::min(in_flight, limits.max_threads);
    const std::size_t core = std::min(in_flight, std::max<std::size_t>(limits.core_threads, 1));
    const std::size_t overflow = in_flight - std::min(in_flight, limits.queue_capacity);
    return std::min(std::max(core, overflow), limits.max_threads);
}

/// Tasks shorter than this cost more to share between workers than to run.
inline constexpr std::chrono::nanoseconds tiny_task{150};

/// What waking a worker costs the waker.
inline constexpr std::chrono::microseconds wake_cost{2};

/// Tasks longer than this may be blocking, so more threads than CPUs can help.
inline constexpr std::chrono::microseconds long_task{20};

/// How many workers submitters may have on their way to the queue at one time: another wake-up
/// pays only if a task outlasts it. Beyond a few, those who are woken wake the rest sooner.
constexpr std::size_t wake_allowance(std::chrono::nanoseconds task_time) noexcept {
    return 1 + std::min<std::size_t>(static_cast<std::size_t>(task_time / wake_cost), 3);
}

/// Whether workers that take `tasks` in `elapsed` leave nothing to gain for another: the queue's
/// head cannot change hands any faster.
constexpr bool is_full_speed(std::uint64_t tasks, std::chrono::nanoseconds elapsed) noexcept {
    return std::cmp_greater(tasks, elapsed / tiny_task);
}

/// How many workers should be awake when tasks are kept waiting although `busy` workers are.
constexpr std::size_t wanted_awake(std::chrono::nanoseconds task_time, std::size_t busy,
                                   std::size_t cpus) noexcept {
    const std::size_t fanned_out = std::max<std::size_t>(4 * busy, 1);
    if (task_time >= long_task || busy == 0) return fanned_out;
    return is_full_speed(busy, task_time) ? busy : std::min(fanned_out, cpus);
}

/// Under `growth::adaptive`, the most workers that should compute at one time.
constexpr std::size_t most_computing(std::size_t cpus) noexcept {
    return 2 * cpus;
}

/// Under `growth::adaptive`, how many workers should be computing. A computing worker too is
/// blocked now and then, so it takes more than the CPUs to show that the next ones will be.
constexpr std::size_t wanted_computing(std::size_t blocked, std::size_t cpus) noexcept {
    return blocked > cpus ? most_computing(cpus) : cpus;
}

/// Whether tasks come so thick and fast that a timer tick costs less than attending to each.
constexpr bool is_stream(std::uint64_t tasks, std::chrono::nanoseconds elapsed,
                         std::chrono::nanoseconds task_time) noexcept {
    constexpr std::chrono::microseconds widest_gap{10};
    return task_time < long_task && std::cmp_greater(tasks, elapsed / widest_gap);
}

}  // namespace weir::detail
