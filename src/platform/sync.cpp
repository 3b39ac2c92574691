// The waiting that every back end builds alike from its `wait` and `wake`.

#include <weir/detail/platform.hpp>

#include <algorithm>
#include <thread>

namespace weir::detail::platform {

void yield() noexcept {
    std::this_thread::yield();
}

void await_step(unsigned round) noexcept {
    constexpr unsigned polls = 64;
    constexpr unsigned yields = 16;
    if (round < polls && is_multiprocessor()) {
        relax();
    } else if (round < polls + yields) {
        yield();
    } else {
        // Yielding never reaches a thread of lower priority.
        std::this_thread::sleep_for(std::chrono::microseconds(std::min(round, 1000U)));
    }
}

void mutex::lock_slowly() noexcept {
    constexpr unsigned longest_pause = 64;
    for (unsigned pause = 1; pause <= longest_pause && is_multiprocessor(); pause *= 2) {
        relax(pause);
        std::uint32_t seen = state_.load(std::memory_order_relaxed);  // only a hint
        if (seen == unlocked && state_.compare_exchange_strong(seen, locked)) return;
    }
    while (state_.exchange(contended) != unlocked) wait(state_, contended, never);
}

}  // namespace weir::detail::platform
