#pragma once

// The part of the platform seam that only compiled code needs: starting threads and setting them
// up. A new thread inherits the name, signal mask, CPU set and nice value of the one that starts
// it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <thread>
#include <utility>

#include <weir/detail/platform.hpp>
#include <weir/task.hpp>
#include <weir/thread_label.hpp>

namespace weir::detail::platform {

/// Whether threads have names, stack sizes, CPU sets, nice values and signal masks. Where they have
/// not, the functions that set them do nothing.
#ifdef WEIR_PORTABLE
inline constexpr bool has_thread_settings = false;
#else
inline constexpr bool has_thread_settings = true;
#endif

/// The standard library cannot tell whether a join would wait.
inline constexpr bool has_try_join = has_thread_settings;

/// Like `std::thread`, it must be joined or detached.
class thread {
public:
    thread() noexcept = default;

    /// Throws `std::system_error` or `std::bad_alloc`. A stack size of zero is the system's
    /// default.
    explicit thread(task body, std::size_t stack_size = 0);

    explicit thread(std::thread adopted) noexcept : adopted_(std::move(adopted)) {}

    thread(thread&& other) noexcept
        : handle_(std::exchange(other.handle_, 0)), adopted_(std::move(other.adopted_)) {}

    thread& operator=(thread&& other) noexcept {
        std::swap(handle_, other.handle_);
        adopted_.swap(other.adopted_);
        return *this;
    }

    ~thread() = default;

    [[nodiscard]] bool joinable() const noexcept { return handle_ != 0 || adopted_.joinable(); }

    /// Both do nothing unless `joinable()`.
    void join() noexcept;
    void detach() noexcept;

    /// Joins it if that takes no waiting. Always false without `has_try_join`.
    bool try_join() noexcept;

private:
    std::uintptr_t handle_ = 0;
    std::thread adopted_;
};

/// What `take_cleanup` has taken on a thread that does its own cleaning up.
///
/// The C library would do it, but takes the dynamic loader's lock to note each request, and then
/// keeps the shared library that made it loaded. A worker would deadlock with a static's
/// constructor or destructor that waits for it, and a static pool would keep itself from ever being
/// unloaded.
struct cleanups {
    struct request {
        void (*cleanup)(void*);
        void* object;
    };

    static cleanups& of_this_thread() noexcept { return per_thread<cleanups>(); }

    void run() noexcept {
        while (count != 0) {
            const request last = requests[--count];
            last.cleanup(last.object);
        }
        collecting = false;
    }

    bool collecting;
    std::size_t count;
    std::array<request, 8> requests;
};

/// The whole life of a thread that the library starts, or has started for it.
inline void run_thread(std::unique_ptr<task> body) noexcept {
    cleanups::of_this_thread().collecting = true;
    (*body)();
    body.reset();
    cleanups::of_this_thread().run();
}

/// The signals that a thread blocks: bit n - 1 stands for signal n.
using signal_mask = std::uint64_t;
inline constexpr int last_signal = 64;

signal_mask blocked_signals() noexcept;

/// Gives the calling thread another mask for a while. By default it blocks all but the signals
/// that report the thread's own faults, which is how the library starts threads of its own: no
/// signal meant for the program ever lands on one.
class scoped_signal_mask {
public:
    scoped_signal_mask() noexcept;
    explicit scoped_signal_mask(signal_mask blocked) noexcept;
    scoped_signal_mask(const scoped_signal_mask&) = delete;
    scoped_signal_mask& operator=(const scoped_signal_mask&) = delete;
    ~scoped_signal_mask();

private:
    [[maybe_unused]] signal_mask previous_;
};

/// Names the calling thread `name` + `suffix`. If that is too long, `name` is what gets cut.
void name_thread(std::string_view name, std::string_view suffix) noexcept;

/// Its id is never zero. Its name is empty where threads have none.
thread_label label_of_this_thread() noexcept;

/// Both set up the calling thread, and throw `std::system_error` if the system refuses.
void pin_thread(std::span<const int> cpus);
void set_thread_nice(int nice);

/// What the system calls a thread.
using thread_number = int;
thread_number this_thread_number() noexcept;

/// Whether a thread of this process is on a CPU or waiting for one. False if there is no telling.
bool is_runnable(thread_number number) noexcept;

}  // namespace weir::detail::platform
