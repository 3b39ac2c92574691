// The seam's threads on the simulated machine.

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

bool thread::try_join() noexcept {
    if (!joinable() || !model::has_ended(static_cast<unsigned>(handle_))) return false;
    join();
    return true;
}

void thread::detach() noexcept {
    handle_ = 0;
}

thread_label label_of_this_thread() noexcept {
    return {.id = 1};
}

bool is_runnable(thread_number /*number*/) noexcept {
    return model::seems_runnable();
}

}  // namespace weir::detail::platform
