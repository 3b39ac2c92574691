#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <source_location>
#include <string>
#include <vector>

#include <weir/detail/export.hpp>
#include <weir/task.hpp>
#include <weir/thread_pool.hpp>

namespace weir::detail {

/// Brings tasks into a pool for callers that must not wait. What finds the pool full joins a line,
/// and a thread of the usher's own waits for room on its behalf.
///
/// Invariants:
///  1. While the line has tasks, newcomers join it. So one caller's tasks enter in order.
///  2. No task runs, and barring a failed allocation none is dropped, within the call that brings
///     it.
///  3. `outstanding_` counts the tasks and receipts that have been brought and are still alive.
///     `close` waits for zero. From then on they are only kept, for `discard_latecomers`.
class WEIR_EXPORT usher {
public:
    explicit usher(thread_pool& pool);

    /// For a task that nobody could be told the loss of. If the pool displaces it or lets it
    /// expire, it joins the line again. Only a shutdown destroys it unrun.
    void insist(task job, std::source_location where);

    /// Once the pool has accepted `job`, runs `receipt` if there is one. If the pool refuses, drops
    /// both with the reason.
    void offer(task job, task receipt, std::source_location where);

    /// Throws `std::invalid_argument` for a null callable or an empty task.
    void check(const auto& callable) const { check_task(*identity_of(pool_), callable); }

    void close() noexcept;
    void discard_latecomers() noexcept;

    [[nodiscard]] const std::string& name() const noexcept { return pool_.name(); }

private:
    class charge;

    void bring(task job, task receipt, bool insists, std::source_location where);
    void line_up(charge job, charge receipt);

    thread_pool& pool_;

    std::mutex mutex_;
    std::condition_variable drained_;
    std::size_t outstanding_ = 0;
    std::size_t in_line_ = 0;
    bool closed_ = false;
    std::vector<task> latecomers_;

    thread_pool line_;  // last, so that its thread ends first
};

}  // namespace weir::detail
