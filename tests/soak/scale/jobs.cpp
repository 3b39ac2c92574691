#include "soak/scale/jobs.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <latch>
#include <thread>
#include <utility>
#include <vector>

#include <weir/weir.hpp>

namespace scale {
namespace {

using namespace std::chrono_literals;

/// Threads that have each made `call` by the time the constructor returns, or are about to.
class crowd {
public:
    crowd(std::size_t size, const std::function<void()>& call) {
        for (std::size_t started = 0; started != size; ++started) {
            threads_.emplace_back([this, call] {
                ++arrived_;
                call();
            });
        }
        while (arrived_ != size) std::this_thread::sleep_for(1ms);
    }

    void join() { threads_.clear(); }

private:
    std::atomic<std::size_t> arrived_ = 0;
    std::vector<std::jthread> threads_;
};

bool queued_tasks(std::size_t size) {
    std::latch all_queued(1);
    std::size_t ran = 0;
    weir::thread_pool pool({.max_threads = 1, .queue_capacity = weir::unbounded});
    pool.post([&] { all_queued.wait(); });
    for (std::size_t task = 0; task != size; ++task) pool.post([&] { ++ran; });
    const bool held = pool.stats().in_flight == size + 1;
    all_queued.count_down();
    pool.wait_idle();
    return held && ran == size;
}

bool threads(std::size_t size) {
    std::latch together(static_cast<std::ptrdiff_t>(size));
    weir::thread_pool pool({.max_threads = size});
    for (std::size_t task = 0; task != size; ++task) pool.post([&] { together.arrive_and_wait(); });
    pool.wait_idle();
    return pool.stats().threads == size;
}

bool waiting_submitters(std::size_t size) {
    std::latch all_waiting(1);
    weir::thread_pool pool({.max_threads = 1, .queue_capacity = 0});
    pool.post([&] { all_waiting.wait(); });
    crowd submitters(size, [&] { pool.post([] {}); });
    all_waiting.count_down();
    submitters.join();
    pool.wait_idle();
    return pool.stats().completed == size + 1;
}

bool waiting_borrowers(std::size_t size) {
    weir::object_pool<std::size_t> pool([] { return std::size_t{0}; },
                                        {.max_size = 1, .max_wait = weir::forever});
    weir::lease<std::size_t> only = pool.acquire();
    crowd borrowers(size, [&] { ++*pool.acquire(); });
    only.reset();
    borrowers.join();
    return *pool.acquire() == size;
}

bool waiting_pushers(std::size_t size) {
    std::latch all_waiting(1);
    weir::thread_pool pool;
    weir::dispatcher<int> items(pool, [&] { return [&](int) { all_waiting.wait(); }; },
                                {.task_limit = 1});
    items.push(0);
    crowd pushers(size, [&] { items.push(0); });
    all_waiting.count_down();
    pushers.join();
    items.wait();
    return items.stats().succeeded == size + 1;
}

bool waiting_poppers(std::size_t size) {
    weir::channel<std::size_t> line(1);
    std::atomic<std::size_t> popped = 0;
    crowd poppers(size, [&] { popped += line.pop().value_or(0); });
    for (std::size_t value = 0; value != size; ++value) line.push(1U);
    poppers.join();
    return popped == size;
}

/// Made, returned, taken over by another thread, and then evicted.
bool objects(std::size_t size) {
    weir::object_pool<int> pool([] { return 0; }, {.max_size = size, .idle_timeout = 1h});
    const auto borrow_all = [&] {
        std::vector<weir::lease<int>> all(size);
        for (weir::lease<int>& each : all) each = pool.acquire();
    };
    borrow_all();
    crowd(1, borrow_all).join();
    pool.resize(1);
    return pool.stats().created == size && pool.stats().destroyed == size - 1;
}

/// Each is reported as a leak, and then checked while it idles.
bool maintained_objects(std::size_t size) {
    std::latch reported(static_cast<std::ptrdiff_t>(size));
    std::latch checked(static_cast<std::ptrdiff_t>(size));
    const auto check = [&](bool& was_checked) {
        if (!std::exchange(was_checked, true)) checked.count_down();
        return true;
    };
    weir::object_pool<bool> pool([] { return false; }, {.max_size = size,
                                                        .validate = check,
                                                        .keep_alive_interval = 1s,
                                                        .leak_threshold = 1s,
                                                        .on_leak = [&](const weir::leak_report&) {
                                                            reported.count_down();
                                                        }});
    std::vector<weir::lease<bool>> all(size);
    for (weir::lease<bool>& each : all) each = pool.acquire();
    reported.wait();
    all.clear();
    checked.wait();
    return pool.stats().created == size;
}

}  // namespace

std::span<const job> jobs() {
    static constexpr std::array all{
        job{"queued tasks", 10'000'000, queued_tasks},
        job{"threads", 5'000, threads},
        job{"waiting submitters", 10'000, waiting_submitters},
        job{"waiting borrowers", 10'000, waiting_borrowers},
        job{"waiting pushers", 10'000, waiting_pushers},
        job{"waiting poppers", 10'000, waiting_poppers},
        job{"objects", 100'000, objects},
        job{"maintained objects", 100'000, maintained_objects},
    };
    return all;
}

}  // namespace scale
