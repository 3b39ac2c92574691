// What Linux says of this process.

#include <weir/detail/platform.hpp>

#include <unistd.h>

#include <algorithm>
#include <new>
#include <thread>

#include <weir/count.hpp>

#include "platform/linux/cgroup.hpp"
#include "platform/linux/cpu_set.hpp"

namespace weir::detail::platform {

namespace {

// Reading the quota takes longer than making a pool, and it seldom changes.
constinit atomic<std::size_t> last_quota{unbounded};
constinit atomic<time_point> quota_stale_at{at_once};

std::size_t recent_cpu_quota() noexcept {
    if (has_passed(quota_stale_at.load())) {
        try {
            last_quota.store(cpu_quota());
            quota_stale_at.store(deadline_after(std::chrono::seconds(1)));
        } catch (const std::bad_alloc&) {
            // The last answer stands.
        }
    }
    return last_quota.load();
}

/// Set once a thread is found pinned somewhere else than the main thread.
constinit atomic<bool> threads_are_spread{false};

/// A thread's last answer to `is_multiprocessor`. It looks again now and then, since its CPUs can
/// be changed from outside.
struct company {
    unsigned uses_left;
    bool has_several_cpus;
};

/// Out of line, or a second set would cost every thread another page of stack.
[[gnu::noinline]] bool is_main_threads(const cpu_set& cpus) noexcept {
    return cpus == cpu_set::of_thread(getpid());
}

[[gnu::noinline]] company look_for_company() noexcept {
    constexpr unsigned uses = 1024;
    const std::optional<cpu_set> own = cpu_set::of_thread();
    const bool several = !own || own->size() > 1;
    if (!several && !is_main_threads(*own)) threads_are_spread.store(true);
    return {.uses_left = uses, .has_several_cpus = several};
}

void start_as_child() noexcept {
    // A server may give each of its children CPUs or a group of its own.
    quota_stale_at.store(at_once);
    threads_are_spread.store(false);
    per_thread<company>() = {};
}

[[gnu::constructor(101)]] void watch_forks() noexcept {
    on_fork_in_child(start_as_child);
}

}  // namespace

std::size_t usable_cpus() noexcept {
    const std::optional<cpu_set> allowed = cpu_set::of_thread();
    const std::size_t cpus = allowed ? allowed->size() : std::thread::hardware_concurrency();
    return std::clamp<std::size_t>(cpus, 1, recent_cpu_quota());
}

bool is_multiprocessor() noexcept {
    auto& known = per_thread<company>();
    if (known.uses_left == 0) known = look_for_company();
    --known.uses_left;
    return known.has_several_cpus || threads_are_spread.load(std::memory_order_relaxed);  // a hint
}

}  // namespace weir::detail::platform
