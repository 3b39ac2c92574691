#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <weir/detail/platform.hpp>

#include "parts/spin_lock.hpp"

namespace weir::detail {

/// A spin lock that costs no locked instruction while one thread has it to itself.
///
///     open   -> biased   a thread has taken it many times in a row
///     biased -> open     another thread takes it, and pays with a heavy fence
///
/// A thread that has ever been favoured has a *berth*, for all such locks. It names the lock there
/// and then checks that the bias is its own. The other thread ends the bias and then waits for the
/// name to go. With a fence between, one of them sees the other.
///
/// Invariants:
///  1. Only a berth's own thread writes it, so a thread whose bias has ended misleads nobody.
///  2. A lock owns a share of the berth that it favours, whose thread may have ended.
///  3. A thread holds one such lock at a time, since its berth can name no more.
///  4. All else changes under the spin lock.
///
/// It may be destroyed as soon as it can be locked.
class biased_lock {
    struct alignas(cache_line) berth {
        platform::atomic<const biased_lock*> inside{nullptr};
    };

    struct thread_state {
        berth* own;
        enum class phase : std::uint8_t { unknown, enrolled, ended } now;
    };

public:
    /// Like `std::unique_lock`.
    class guard {
    public:
        explicit guard(biased_lock& target) noexcept : target_(target) { lock(); }
        guard(const guard&) = delete;
        guard& operator=(const guard&) = delete;
        ~guard() { unlock(); }

        /// Runs `step`, which must not throw, outside the lock.
        template <class Step>
        void outside(Step step) noexcept {
            unlock();
            step();
            lock();
        }

    private:
        void lock() noexcept {
            own_ = target_.enter_by_bias();
            if (own_ == nullptr) target_.enter_by_lock();
        }

        void unlock() noexcept {
            if (own_ == nullptr) return target_.lock_.unlock();
            own_->inside.store(nullptr, std::memory_order_release);  // pairs with end_bias()
        }

        biased_lock& target_;
        berth* own_ = nullptr;
    };

    /// Lets the calling thread be favoured. Call it under no lock: the first call may wait for the
    /// dynamic loader, and so for a static's constructor.
    static void enrol() noexcept {
        if (platform::per_thread<thread_state>().now == thread_state::phase::unknown) [[unlikely]] {
            enrol_slowly();
        }
    }

    /// Every section either happens before the return from this, or after the call.
    void pass_through() noexcept { const guard lock(*this); }

private:
    class berth_holder;

    berth* enter_by_bias() noexcept {
        berth* const own = platform::per_thread<thread_state>().own;
        if (own == nullptr) return nullptr;
        // Release, both stores: pairs with end_bias(), which may see either after a section.
        own->inside.store(this, std::memory_order_release);
        platform::light_fence();  // pairs with end_bias()
        // Relaxed: a thread finds its own berth only where it wrote it.
        if (favoured_.load(std::memory_order_relaxed) == own) [[likely]] {
            return own;
        }
        own->inside.store(nullptr, std::memory_order_release);
        return nullptr;
    }

    static void enrol_slowly() noexcept;
    void enter_by_lock() noexcept;
    void begin_bias() noexcept;
    void end_bias() noexcept;

    platform::atomic<const berth*> favoured_{nullptr};
    spin_lock lock_;
    const thread_state* last_thread_ = nullptr;
    std::size_t streak_ = 0;
    std::size_t streak_needed_ = platform::bias_embargo;
    platform::time_point biased_since_;
    std::shared_ptr<const berth> favoured_share_;
};

}  // namespace weir::detail
