// A group's waiter against the workers, a cancel, a pause and a full pool.

#include <array>
#include <exception>
#include <memory>
#include <stop_token>
#include <utility>

#include <weir/for_each.hpp>
#include <weir/task_group.hpp>

#include "pools.hpp"

namespace model {
namespace {

SCENARIO(group, the_waiter_against_a_worker, 2, 2) {
    parked_pool pool(1);
    int left = 0;
    int right = 0;
    auto group = std::make_unique<weir::task_group>(pool);
    explore();
    group->post([&] { ++left; });
    group->post([&] { ++right; });
    CHECK(group->wait() && left == 1 && right == 1);
    group.reset();
    wind_down();
    pool.check_books(static_cast<int>(pool.stats().accepted));
}

// Nobody waits for the second task, so it runs only if its ticket is still in the pool.
SCENARIO(group, a_post_against_the_end_of_a_spare_ticket, 2, 3) {
    latch ran;
    parked_pool pool(1);
    weir::task_group group(pool);
    group.post([] {});
    group.wait();
    explore();
    group.post([&] { ran.count_down(); });
    ran.wait();
    wind_down();
}

// The spare ticket may have left the pool's queue before the pause.
SCENARIO(group, a_post_after_a_pause_against_a_spare_ticket, 1, 2) {
    latch ran;
    bool resumed = false;
    parked_pool pool(1);
    weir::task_group group(pool);
    group.post([] {});
    group.wait();
    explore();
    yield();
    pool.pause();
    group.post([&] {
        CHECK(resumed);
        ran.count_down();
    });
    dawdle();
    resumed = true;
    pool.resume();
    ran.wait();
    wind_down();
}

// The worker stands by for the first loop, and may serve the second with the same ticket.
SCENARIO(group, a_brief_loop_and_then_one_that_blocks, 1, 2) {
    latch both(2);
    parked_pool pool(2);
    std::array<int, 2> visits{};
    const auto loop = [&](bool blocks) {
        weir::for_each(pool, visits, [&](int& count) {
            if (blocks) both.arrive_and_wait();
            ++count;
        });
    };
    constexpr int warm_up = 16;
    for (int round = 0; round != warm_up; ++round) loop(false);
    pool.wait_idle();
    explore();
    loop(false);
    loop(true);
    CHECK(visits[0] == warm_up + 2 && visits[1] == warm_up + 2);
    wind_down();
}

SCENARIO(group, cancel_against_the_start_of_a_task, 2, 2) {
    parked_pool pool(1);
    bool ran = false;
    weir::task_group group(pool);
    group.post([&](const std::stop_token& stop) {
        latch stopped;
        const std::stop_callback on_stop(stop, [&] { stopped.count_down(); });
        stopped.wait();
        ran = true;
    });
    explore();
    yield();
    group.cancel();
    CHECK(!group.wait());
    SOMETIMES(ran);
    SOMETIMES(!ran);
    wind_down();
}

// The worker is busy, so only the waiter can run the task.
SCENARIO(group, a_waiter_against_the_end_of_a_pause, 2, 2) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    pool.pause();
    bool resumed = false;
    weir::task_group group(pool);
    group.post([&] { CHECK(resumed); });
    explore();
    together([&] { group.wait(); }, [&] { resumed = true, pool.resume(); });
    CHECK(idle_time() == 0ns);
    wind_down();
    go.count_down();
}

SCENARIO(group, a_post_that_is_refused_against_a_worker, 1, 2) {
    parked_pool pool({.core_threads = 1,
                      .max_threads = 1,
                      .queue_capacity = 0,
                      .on_rejected = [](weir::task /*refused*/) {
                          dawdle();
                          throw weir::error(weir::errc::full, "weir", "");
                      }});
    int first = 0;
    int second = 0;
    weir::task_group group(pool);
    group.post([&] { ++first; });
    explore();
    bool is_refused = false;
    together(
        [&] { is_refused = refusal_of([&] { group.post([&] { ++second; }); }) != weir::errc{}; },
        [&] { CHECK(group.wait()); });
    CHECK(group.wait() && first == 1 && second == (SOMETIMES(is_refused) ? 0 : 1));
    wind_down();
}

}  // namespace
}  // namespace model
