// The seam's threads on the simulated machine. They have no names, signals or CPU sets.

#include "platform/thread.hpp"

#include <memory>
#include <utility>

#include "checker/controls.hpp"
#include "checker/machine.hpp"

namespace weir::detail::platform {

// The handle is the thread's number, which is zero only for the scenario's own.
thread::thread(task body, std::size_t /*stack_size*/) {
    auto owned = std::make_unique<task>(std::move(body));
    const auto run = [](void* argument) {
        (*std::unique_ptr<task>(static_cast<task*>(argument)))();
    };
    handle_ = model::start_thread(run, owned.get());
    static_cast<void>(owned.release());  // NOLINT(bugprone-unused-return-value): the thread has it
}

void thread::join() noexcept {
    if (joinable()) model::join_thread(static_cast<unsigned>(std::exchange(handle_, 0)));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): others need the thread
bool thread::try_join() noexcept {
    return false;
}

void thread::detach() noexcept {
    handle_ = 0;
}

signal_mask blocked_signals() noexcept {
    return 0;
}

scoped_signal_mask::scoped_signal_mask() noexcept : previous_(0) {}
scoped_signal_mask::scoped_signal_mask(signal_mask /*blocked*/) noexcept : previous_(0) {}
scoped_signal_mask::~scoped_signal_mask() = default;

void name_thread(std::string_view /*name*/, std::string_view /*suffix*/) noexcept {}
thread_label label_of_this_thread() noexcept {
    return {.id = 1};
}
void pin_thread(std::span<const int> /*cpus*/) {}
void set_thread_nice(int /*nice*/) {}

thread_number this_thread_number() noexcept {
    return 0;
}

bool is_runnable(thread_number /*number*/) noexcept {
    return model::seems_runnable();
}

}  // namespace weir::detail::platform
