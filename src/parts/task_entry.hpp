#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <source_location>

#include <weir/detail/platform.hpp>
#include <weir/detail/recycler.hpp>
#include <weir/task.hpp>

namespace weir::detail {

struct task_storage {
    alignas(task) std::byte bytes[sizeof(task)];
};

/// A queued task with what hooks, deadlines and priorities need to know of it. A plain task has
/// none, and lives in its queue slot.
///
/// The submitter makes the entry, which holds the task itself; such a task is *annotated*. If it
/// has a future, that adopts the entry, for a worker that runs the task while waiting for it.
struct task_entry : task_storage, recycler::recycled {
    /// The entry may be gone.
    static void prefetch(const task_entry* coming) noexcept {
        platform::prefetch_for_write(coming);
        platform::prefetch_for_write(reinterpret_cast<const std::byte*>(coming) + cache_line);
    }

    [[nodiscard]] bool is_timed() const noexcept { return accepted != at_once; }

    task* job = nullptr;
    std::source_location posted_from;

    std::uint64_t id = 0;
    time_point accepted = at_once;
    time_point expires = never;
    std::any context;

    task_entry* next = nullptr;  ///< Among those that have expired.
};

}  // namespace weir::detail
