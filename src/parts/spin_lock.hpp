#pragma once

#include <weir/detail/platform.hpp>

namespace weir::detail {

/// For sections of a few instructions that one thread enters far more often than any other. It
/// takes one locked instruction where a mutex takes two. It may be destroyed as soon as it can be
/// locked.
class spin_lock {
public:
    void lock() noexcept {
        if (!try_lock()) lock_slowly();
    }

    /// For a thread that can better afford to wait than the one that it would interrupt.
    void lock_politely() noexcept {
        constexpr unsigned pause = 64;
        if (try_lock()) return;
        platform::relax(pause);
        lock();
    }

    void unlock() noexcept {
        is_locked_.store(false, std::memory_order_release);  // pairs with try_lock()
    }

private:
    bool try_lock() noexcept {
        return !is_locked_.exchange(true, std::memory_order_acquire);  // pairs with unlock()
    }

    /// The loser stands well aside, so that the winner does a run of steps on a warm line.
    [[gnu::noinline]] void lock_slowly() noexcept {
        constexpr unsigned pause = 16;
        for (unsigned round = 0; is_locked_.load() || !try_lock(); ++round) {
            platform::relax(pause);
            platform::await_step(pause * round);
        }
    }

    platform::atomic<bool> is_locked_{false};
};

}  // namespace weir::detail
