#pragma once

#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>

#include "fixture.hpp"
#include "support/routine.hpp"

namespace object_pool_test {

/// What one `co_await` came to.
struct outcome {
    void wait() const {
        await([this] { return done.load(); });
    }

    lease held;
    std::string failure;
    std::thread::id thread;
    std::atomic<bool> done = false;
};

inline support::routine borrow_into(outcome& result, weir::lease_awaiter<widget> request) {
    try {
        result.held = co_await std::move(request);
    } catch (const std::exception& failure) {
        result.failure = failure.what();
    }
    result.thread = std::this_thread::get_id();
    result.done = true;
}

}  // namespace object_pool_test
