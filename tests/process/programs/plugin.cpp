// A shared library with Weir inside it. Its statics use pools while it is loaded and unloaded, when
// the thread that runs them holds the dynamic loader's lock.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include <weir/weir.hpp>

namespace {

/// Enough to reach everything that keeps state for each thread.
int work(const weir::thread_pool_options& options = {}) {
    weir::object_pool<int> objects([] { return 1; }, {.min_idle = 1});
    weir::thread_pool pool(options);
    std::atomic<int> sum = 0;
    pool.post([&, bulk = std::array<int, 50>{}] { sum += *objects.acquire() + bulk[0]; });
    sum += pool.submit([&] { return *objects.acquire(); }).get();
    sum += *objects.acquire();
    pool.wait_idle();
    return sum;
}

/// On a thread of the program's own, which could not clean up after itself without that lock.
void wait_for_places() {
    weir::thread_pool pool({.max_threads = 1, .queue_capacity = 0});
    std::thread([&] {
        const auto nap = [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); };
        for (int i = 0; i != 3; ++i) pool.post(nap);
    }).join();
}

void work_or_abort() {
    wait_for_places();
    const auto factory = [](weir::task body) { return std::thread(std::move(body)); };
    if (work() != 3 || work({.thread_factory = factory}) != 3) std::abort();
}

weir::thread_pool resident({.core_threads = 1});

struct bookends {
    bookends() {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): nobody changes it meanwhile
        if (std::getenv("WORK_WHILE_LOADING") != nullptr) work_or_abort();
    }

    ~bookends() {
        if (works_while_unloading) work_or_abort();
    }

    bool works_while_unloading = false;
} lifetime;

}  // namespace

extern "C" void plugin_work() {
    resident.submit(work_or_abort).get();
    work_or_abort();
}

extern "C" void plugin_work_while_unloading() {
    lifetime.works_while_unloading = true;
}
