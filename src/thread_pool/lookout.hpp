#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <weir/detail/chain.hpp>
#include <weir/detail/platform.hpp>
#include <weir/observer.hpp>

#include "parts/task_entry.hpp"

namespace weir::detail {

/// Knows which tracked tasks are running, and tells a pool's observers of each as it ends.
///
/// Invariants:
///  1. A `run` is listed from its construction until `finish`, and its record is constant
///     meanwhile.
///  2. Observers are in the order of their tickets. A run goes from one to the next by ticket, so
///     it calls none twice and misses none that stays, whoever comes or goes.
///  3. No observer is called or destroyed under the lock.
class lookout {
public:
    /// Lives on the stack of the thread that runs the task.
    class run {
    public:
        run(lookout& owner, const task_entry& entry, time_point began) noexcept;
        run(const run&) = delete;
        run& operator=(const run&) = delete;
        ~run() = default;

        void finish(time_point began, duration run_time, bool failed) noexcept;

    private:
        friend lookout;

        lookout& owner_;
        task_record record_;
        links<run> listing_;
    };

    explicit lookout(bool always_tracks) noexcept : trackers_(always_tracks ? 1 : 0) {}

    /// Relaxed: a task that races with `add` or `remove` may be tracked or not.
    [[nodiscard]] bool tracks() const noexcept {
        return trackers_.load(std::memory_order_relaxed) != 0;
    }

    /// Returns the ticket for `remove`.
    std::uint64_t add(std::shared_ptr<task_observer> observer);
    void remove(std::uint64_t ticket) noexcept;

    std::vector<task_record> running();

private:
    struct member {
        std::uint64_t ticket = 0;
        std::shared_ptr<task_observer> observer = {};
    };

    platform::atomic<std::size_t> trackers_;

    alignas(apart) platform::mutex mutex_;
    chain<run, &run::listing_> running_;
    std::vector<member> members_;
    std::uint64_t tickets_ = 0;
};

}  // namespace weir::detail
