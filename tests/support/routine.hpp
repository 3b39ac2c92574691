#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace support {

/// A coroutine that frees its frame at its end. Weir knows nothing of it.
///
/// It starts at `start`, or else when this object ends, and so never inside its own call: see
/// docs/composing.md for what GCC 16 makes of that.
class routine {
public:
    struct promise_type {
        routine get_return_object() {
            return routine(std::coroutine_handle<promise_type>::from_promise(*this));
        }
        // NOLINTBEGIN(readability-convert-member-functions-to-static): the compiler calls them
        std::suspend_always initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() noexcept {}
        void unhandled_exception() noexcept { std::terminate(); }
        // NOLINTEND(readability-convert-member-functions-to-static)
    };

    routine(routine&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
    routine& operator=(routine&&) = delete;
    ~routine() {
        if (frame_) frame_.resume();
    }

    std::coroutine_handle<> start() {
        const std::coroutine_handle<> frame = std::exchange(frame_, nullptr);
        frame.resume();
        return frame;
    }

private:
    explicit routine(std::coroutine_handle<> frame) noexcept : frame_(frame) {}

    std::coroutine_handle<> frame_;
};

}  // namespace support
