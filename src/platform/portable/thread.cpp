// Every thread is a std::thread.

#include "platform/thread.hpp"

#include <cstdint>
#include <memory>
#include <utility>

namespace weir::detail::platform {

thread::thread(task body, std::size_t /*stack_size*/)
    : adopted_(run_thread, std::make_unique<task>(std::move(body))) {}

void thread::join() noexcept {
    if (joinable()) adopted_.join();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): others need the thread
bool thread::try_join() noexcept {
    return false;
}

void thread::detach() noexcept {
    if (joinable()) adopted_.detach();
}

/// The standard library has no number for a thread, so they are counted as they ask.
thread_label label_of_this_thread() noexcept {
    static atomic<std::uint64_t> last_id{0};
    thread_local const std::uint64_t id = last_id.fetch_add(1) + 1;
    return {.id = id};
}

bool is_runnable(thread_number /*number*/) noexcept {
    return false;
}

}  // namespace weir::detail::platform
