// Observers that come and go, and reports on what is running, against tasks that start and end.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <weir/observer.hpp>
#include <weir/stall_report.hpp>

#include "pools.hpp"

namespace model {
namespace {

/// Counts its calls. Its destructor calls into the pool, which under the lock is a deadlock.
class listener final : public weir::task_observer {
public:
    listener(const weir::thread_pool* pool, tally& calls, std::function<void()> then)
        : pool_(pool), calls_(calls), then_(std::move(then)) {}

    ~listener() override {
        if (pool_ != nullptr) static_cast<void>(weir::running_tasks(*pool_));
    }

    void on_finished(const weir::task_record& /*run*/) noexcept override {
        dawdle();
        ++calls_;
        if (then_) then_();
    }

private:
    const weir::thread_pool* pool_;
    tally& calls_;
    std::function<void()> then_;
};

struct watcher {
    void join(weir::thread_pool& pool, std::function<void()> then = {}) {
        stay.emplace(pool, std::make_shared<listener>(&pool, calls, std::move(then)));
    }

    tally calls;
    std::optional<weir::observation> stay;
};

SCENARIO(lookout, observers_come_and_go_against_the_end_of_a_task, 2, 2) {
    parked_pool pool(1);
    watcher leaver, stayer, newcomer;
    leaver.join(pool);
    stayer.join(pool);
    latch go;
    pool.occupy(go);
    explore();
    go.count_down();
    yield();
    leaver.stay.reset();
    newcomer.join(pool);
    pool.wait_idle();
    wind_down();
    CHECK(stayer.calls == 1 && leaver.calls <= 1 && newcomer.calls <= 1);
    SOMETIMES(leaver.calls == 1 && newcomer.calls == 1);
    SOMETIMES(leaver.calls == 0);
}

SCENARIO(lookout, an_observer_leaves_from_its_call_against_another_call, 2, 2) {
    parked_pool pool(2);
    watcher leaver, stayer;
    tally turns;
    leaver.join(pool, [&] {
        if (++turns == 1) leaver.stay.reset();
    });
    stayer.join(pool);
    latch go;
    pool.occupy(go);
    pool.occupy(go);
    explore();
    go.count_down();
    pool.wait_idle();
    wind_down();
    CHECK(stayer.calls == 2);
    CHECK(SOMETIMES(leaver.calls == 1) || SOMETIMES(leaver.calls == 2));
}

SCENARIO(lookout, the_first_observer_comes_against_a_post, 1, 2) {
    parked_pool pool(1);
    watcher first;
    explore();
    together([&] { first.join(pool); }, [&] { pool.post([] {}); });
    pool.submit([] {}).get();
    CHECK(SOMETIMES(first.calls == 1) || SOMETIMES(first.calls == 2));
    wind_down();
    pool.check_books(2);
}

SCENARIO(lookout, an_observer_leaves_against_the_pools_destruction, 1, 2) {
    auto pool = std::make_unique<parked_pool>(1);
    watcher last;
    last.stay.emplace(*pool, std::make_shared<listener>(nullptr, last.calls, nullptr));
    pool->post([] {});
    explore();
    together([&] { pool.reset(); }, [&] { last.stay.reset(); });
    CHECK(SOMETIMES(last.calls == 0) || SOMETIMES(last.calls == 1));
}

// The first task goes on while those that started after it end, in either order.
SCENARIO(lookout, a_stall_report_against_tasks_that_start_and_end, 1, 2) {
    parked_pool pool({.core_threads = 3, .max_threads = 3, .track_tasks = true});
    latch stuck, go;
    pool.occupy(stuck);
    pool.occupy(go);
    pool.occupy(go);
    pool.post([] { dawdle(); });
    explore();
    go.count_down();
    yield();
    const std::string report = weir::stall_report<weir::thread_pool>(pool);
    wind_down();
    const auto lists = [&](const char* task) { return report.find(task) != std::string::npos; };
    CHECK(lists("task 1,"));
    SOMETIMES(lists("task 4,"));
    SOMETIMES(lists("task 3,") && !lists("task 2,"));
    settle();
    CHECK(weir::running_tasks(pool).size() == 1);
    stuck.count_down();
    pool.check_books(4);
    CHECK(weir::running_tasks(pool).empty());
}

}  // namespace
}  // namespace model
