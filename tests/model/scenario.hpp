#pragma once

// What scenarios are written with. See docs/model-checking.md.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <weir/detail/platform.hpp>
#include <weir/error.hpp>

#include "checker/controls.hpp"
#include "platform/thread.hpp"

/// Defines SUITE.NAME, which is searched exhaustively to depth QUICK, or with --deep to DEEP.
#define SCENARIO(SUITE, NAME, QUICK, DEEP)                                                \
    void NAME();                                                                          \
    const bool NAME##_added = model::add_scenario(#SUITE "." #NAME, {QUICK, DEEP}, NAME); \
    void NAME()

/// Must hold under every schedule.
#define CHECK(...) \
    model::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, model::site::current())

/// Must hold under some schedule, or the scenario has lost the race that it is about.
#define SOMETIMES(...) model::note_case(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

namespace model {

using namespace std::chrono_literals;

/// Runs the first function on the calling thread and each other one on a new thread, and waits for
/// them all. Any may start first.
template <class Own, class... Others>
void together(Own own, Others... others) {
    std::array threads{weir::detail::platform::thread(std::move(others))...};
    yield();
    own();
    for (auto& thread : threads) thread.join();
}

/// Makes a queue or a pool whose segments are long enough for a leader to go on from slot to slot
/// without a look at the segment.
template <class Owner, class... Args>
Owner with_long_segments(const Args&... args) {
    struct lengthening {
        std::size_t& slots = weir::detail::platform::segment_slots;
        std::size_t usual = std::exchange(slots, 8);
        ~lengthening() { slots = usual; }
    } const meanwhile;
    return Owner(args...);
}

/// Like `std::latch`.
class latch {
public:
    explicit latch(std::uint32_t count = 1) noexcept : count_(count) {}

    void count_down(site where = site::current()) noexcept {
        const auto* const address = &count_;
        if (count_.fetch_sub(1, std::memory_order_seq_cst, where) == 1) {
            weir::detail::platform::wake(address, where);
        }
    }

    void wait(site where = site::current()) const noexcept {
        while (const std::uint32_t left = count_.load(std::memory_order_seq_cst, where)) {
            weir::detail::platform::wait(count_, left, time_point::max(), where);
        }
    }

    void arrive_and_wait(site where = site::current()) noexcept {
        count_down(where);
        wait(where);
    }

private:
    weir::detail::platform::atomic<std::uint32_t> count_;
};

/// Lets other threads in, as user code that takes a while would.
inline void dawdle(site where = site::current()) noexcept {
    weir::detail::platform::atomic<int>().load(std::memory_order_relaxed, where);
}

/// The reason of the `weir::error` that the call throws, if it throws one.
template <class Call>
weir::errc refusal_of(Call call) {
    try {
        call();
        return {};
    } catch (const weir::error& refusal) {
        return static_cast<weir::errc>(refusal.code().value());
    }
}

}  // namespace model
