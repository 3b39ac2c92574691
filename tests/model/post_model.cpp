// A post against a worker that parks or retires, and against the end of the pool.

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "pools.hpp"

namespace model {
namespace {

using weir::errc;

SCENARIO(post, against_a_worker_that_parks, 2, 3) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    int data = 0;
    explore();
    go.count_down();
    data = 1;
    pool.post([&] { ++data; });
    pool.wait_idle();
    CHECK(data == 2 && idle_time() == 0s);
    wind_down();
    pool.check_books(2);
}

// With the only worker busy, a post takes the alert down, and the next one tells nobody.
SCENARIO(post, unannounced_against_a_worker_that_parks, 2, 3) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    pool.post([] {});
    explore();
    go.count_down();
    pool.post([] {});
    pool.check_books(3);
    wind_down();
}

// After a single task a worker watches the next slot, which the other worker may take first.
SCENARIO(post, to_a_worker_that_watches_the_next_slot, 2, 2) {
    parked_pool pool(2);
    int data = 0;
    explore();
    pool.submit([] {}).get();
    data = 1;
    CHECK(pool.submit([&] { return data; }).get() == 1);
    wind_down();
    pool.check_books(2);
}

SCENARIO(post, from_two_threads_to_two_workers, 1, 2) {
    parked_pool pool(2);
    const auto post = [&] { pool.post([] {}); };
    explore();
    together(post, post);
    pool.check_books(2);
    wind_down();
}

SCENARIO(post, against_the_last_worker_retiring, 2, 2) {
    latch go;
    parked_pool pool({.max_threads = 1, .keep_alive = 0s});
    pool.occupy(go);
    explore();
    go.count_down();
    pool.post([] {});
    pool.check_books(2);
    CHECK(pool.stats().threads == 0);
    wind_down();
}

SCENARIO(post, against_the_end_of_keep_alive, 1, 1) {
    parked_pool pool({.core_threads = 1, .max_threads = 2, .keep_alive = 5ms});
    latch meeting(2);
    latch next_meeting(2);
    for (int i = 0; i != 2; ++i) pool.post([&] { meeting.arrive_and_wait(); });
    pool.wait_idle();
    sleep_for(4ms);
    explore();
    sleep_for(1ms);
    for (int i = 0; i != 2; ++i) pool.post([&] { next_meeting.arrive_and_wait(); });
    next_meeting.wait();
    wind_down();
    pool.check_books(4);
    CHECK(pool.stats().threads == 1);
}

SCENARIO(post, against_shutdown, 1, 2) {
    parked_pool pool(1);
    int ran = 0;
    int ran_by_the_end = 0;
    errc refusal{};
    explore();
    together([&] { refusal = pool.try_post([&] { ++ran; }).reason(); },
             [&] {
                 pool.shutdown();
                 CHECK(pool.try_post([] {}).reason() == errc::closed);
                 CHECK(pool.await_termination());
                 ran_by_the_end = ran;
             });
    CHECK(ran_by_the_end == (SOMETIMES(refusal == errc::closed) ? 0 : 1));
    wind_down();
    pool.check_books(ran);
}

SCENARIO(post, against_shutdown_with_no_worker_yet, 1, 1) {
    parked_pool pool({.max_threads = 1});
    int ran = 0;
    errc refusal{};
    explore();
    together([&] { refusal = pool.try_post([&] { ++ran; }).reason(); }, [&] { pool.shutdown(); });
    CHECK(pool.await_termination());
    CHECK(ran == (SOMETIMES(refusal == errc::closed) ? 0 : 1));
    wind_down();
}

SCENARIO(post, against_shutdown_now, 1, 1) {
    parked_pool pool(1);
    int ran = 0;
    int accepted = 0;
    std::vector<weir::task> unstarted;
    explore();
    together(
        [&] {
            for (int i = 0; i != 2; ++i) accepted += pool.try_post([&] { ++ran; }) ? 1 : 0;
        },
        [&] { unstarted = pool.shutdown_now(); });
    CHECK(pool.await_termination());
    wind_down();
    CHECK(std::cmp_equal(accepted - ran, unstarted.size()));
    SOMETIMES(ran == 1 && accepted == 2);
    pool.check_books(ran, accepted - ran);
}

SCENARIO(post, of_follow_ups_against_wait_idle, 2, 2) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    bool done = false;
    pool.post([] {});  // after a run of two, the worker goes straight on to seek
    pool.post([&] { sleep_for(2ms), pool.post([&] { done = true; }); });
    go.count_down();
    sleep_for(1ms);
    explore();
    sleep_for(1ms);
    pool.wait_idle();
    CHECK(done);
    wind_down();
}

SCENARIO(post, of_a_follow_up_against_the_destructor, 2, 3) {
    bool done = false;
    {
        parked_pool pool(1);
        explore();
        pool.post([&] { pool.post([&] { done = true; }); });
    }
    CHECK(done);
}

SCENARIO(post, of_the_task_whose_end_lets_the_pool_be_destroyed, 2, 2) {
    auto pool = std::make_unique<parked_pool>(1);
    latch go;
    latch done;
    pool->occupy(go);
    explore();
    together([&] { go.count_down(), done.wait(), pool.reset(); },
             [&done, &target = *pool] { target.post([&done] { done.count_down(); }); });
}

SCENARIO(post, of_a_task_that_destroys_the_pool, 1, 2) {
    auto* const pool = new parked_pool(2);
    auto go = std::make_shared<latch>();
    tally ran;
    pool->post([pool, go] { go->wait(), delete pool; });
    explore();
    pool->post([&ran] { ++ran; });
    go->count_down();
    settle();
    CHECK(ran == 1);
}

// A worker leads from its second task in a row, and goes from that to the next in one step.

SCENARIO(post, a_run_of_tasks_against_a_second_worker, 1, 2) {
    latch go;
    auto pool = with_long_segments<parked_pool>(2);
    pool.occupy(go);
    pool.occupy(go);
    std::array<int, 5> runs{};
    for (int& own : runs) pool.post([&own] { ++own; });
    explore();
    go.count_down();
    pool.check_books(7);
    wind_down();
    CHECK(runs == std::array{1, 1, 1, 1, 1});
}

/// Its copy lets other threads in between the claim of a slot and its publication.
struct large_task {
    explicit large_task(tally& count) noexcept : runs(&count) {}
    large_task(const large_task& other) noexcept : runs(other.runs) { dawdle(); }
    large_task& operator=(const large_task&) = delete;
    void operator()() const { ++*runs; }

    tally* runs;
    std::array<char, weir::task::inline_size> ballast{};
};

SCENARIO(post, a_run_of_large_tasks_against_a_post_and_shutdown_now, 1, 2) {
    latch go;
    auto pool = with_long_segments<parked_pool>(1);
    pool.occupy(go);
    tally runs;
    pool.post(large_task(runs));
    pool.post(large_task(runs));
    explore();
    go.count_down();
    pool.post(large_task(runs));
    const auto unrun = pool.shutdown_now();
    wind_down();
    pool.wait_idle();
    CHECK(std::cmp_equal(3 - runs, unrun.size()));
    SOMETIMES(runs == 2);
}

SCENARIO(post, a_run_of_tasks_ends_at_a_future, 2, 3) {
    latch go;
    auto pool = with_long_segments<parked_pool>(1);
    pool.occupy(go);
    pool.post([] {});
    const weir::future<void> second = pool.submit([] {});
    pool.post([] {});
    explore();
    go.count_down();
    if (SOMETIMES(second.ready())) CHECK(pool.stats().completed >= 3);
    wind_down();
    pool.check_books(4);
}

SCENARIO(post, a_run_of_tasks_makes_room_for_a_waiter, 1, 2) {
    latch begin;
    latch go;
    latch has_posted;
    auto pool = with_long_segments<parked_pool>(
        weir::thread_pool_options{.core_threads = 1, .max_threads = 1, .queue_capacity = 3});
    pool.occupy(begin);
    pool.post([&] { go.wait(); });
    pool.post([&] { has_posted.wait(); });
    pool.post([] {});
    begin.count_down();
    settle();
    pool.post([] {});
    explore();
    go.count_down();
    pool.post([] {});
    has_posted.count_down();
    wind_down();
    pool.check_books(6);
}

}  // namespace
}  // namespace model
