#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "parts/bounded_queue.hpp"

namespace weir::detail {

/// A pool's queue as its threads see it. Tasks that triage has taken out and set aside still count
/// as queued, and a paused queue has no work.
class task_queue : public bounded_queue {
public:
    using bounded_queue::bounded_queue;

    /// No less than the true number at some instant of the call: a task is counted as set aside
    /// before it is taken, and this reads the two the other way round.
    [[nodiscard]] std::size_t queued() const noexcept {
        const std::size_t in_slots = size();
        return in_slots + set_aside_.load();
    }

    [[nodiscard]] std::size_t runnable() const noexcept { return has(paused) ? 0 : queued(); }

    /// The tasks that have left the queue for good, or for a moment one fewer.
    [[nodiscard]] std::uint64_t started() const noexcept {
        const std::uint64_t out_of_slots = taken();
        return out_of_slots - std::min<std::uint64_t>(out_of_slots, set_aside_.load());
    }

    /// Like `refresh`.
    bool find_work() noexcept { return (refresh() || set_aside_.load() != 0) && !has(paused); }

    /// Under triage's lock.
    void count_set_aside(std::ptrdiff_t change) noexcept {
        // Relaxed, both: the lock orders the writers, and the take that follows a rise publishes
        // it.
        const std::size_t before = set_aside_.load(std::memory_order_relaxed);
        set_aside_.store(before + static_cast<std::size_t>(change), std::memory_order_relaxed);
    }

private:
    alignas(apart) platform::atomic<std::size_t> set_aside_{0};
};

}  // namespace weir::detail
