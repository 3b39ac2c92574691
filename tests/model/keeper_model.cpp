// The keeper's hand-over. Tasks that wait for each other hang unless each of them gets a worker.

#include "pools.hpp"

namespace model {
namespace {

/// Tasks of which none ends before all have started.
struct meeting : latch {
    using latch::latch;
    void post_to(weir::thread_pool& pool) {
        pool.post([this] { arrive_and_wait(); });
    }
};

SCENARIO(keeper, starts_a_worker_for_each_task, 1, 1) {
    meeting both(2);
    parked_pool pool({.max_threads = 2});
    explore();
    both.post_to(pool);
    both.post_to(pool);
    both.wait();
    wind_down();
    pool.check_books(2);
}

SCENARIO(keeper, and_its_deputy_keep_to_the_maximum, 1, 2) {
    latch release;
    parked_pool pool({.core_threads = 1, .max_threads = 3});
    pool.occupy(release);
    for (int i = 0; i != 3; ++i) pool.post([&] { release.wait(); });
    explore();
    settle();
    wind_down();
    CHECK(pool.stats().peak_threads == 3);
    release.count_down();
    pool.check_books(4);
}

SCENARIO(keeper, wakes_a_worker_for_each_task, 1, 2) {
    meeting both(2);
    parked_pool pool(2);
    explore();
    both.post_to(pool);
    both.post_to(pool);
    both.wait();
    wind_down();
    pool.check_books(2);
}

// With one CPU, each worker but the first waits for a census.
SCENARIO(keeper, takes_a_census_while_workers_come_and_go, 1, 1) {
    meeting both(2);
    parked_pool pool(
        {.core_threads = 2, .max_threads = 2, .growth = weir::growth::adaptive, .cpus = {0}});
    latch release;
    pool.occupy(release);
    pool.post([] {});
    explore();
    sleep_for(40us);
    release.count_down();
    settle();
    both.post_to(pool);
    both.post_to(pool);
    both.wait();
    wind_down();
    pool.check_books(4);
}

// It is watching, so the post tells nobody, just as it finds nothing more to do.
SCENARIO(keeper, falls_asleep_against_a_post, 1, 1) {
    meeting all(3);
    parked_pool pool({.core_threads = 2, .max_threads = 3});
    all.post_to(pool);
    all.post_to(pool);
    explore();
    sleep_for(80us);
    all.post_to(pool);
    all.wait();
    wind_down();
    pool.check_books(3);
}

SCENARIO(keeper, watches_a_stream_that_then_blocks, 1, 1) {
    constexpr int stream = 6;
    meeting both(2);
    parked_pool pool(2);
    for (int i = 0; i != stream; ++i) pool.post([] {});
    sleep_for(40us);
    explore();
    both.post_to(pool);
    sleep_for(40us);
    both.post_to(pool);
    both.wait();
    wind_down();
    pool.check_books(stream + 2);
}

SCENARIO(keeper, starts_no_worker_while_one_is_idle, 2, 2) {
    parked_pool pool({.core_threads = 1, .max_threads = 2});
    explore();
    for (int i = 0; i != 2; ++i) pool.submit([] {}).get();
    wind_down();
    pool.check_books(2);
    CHECK(pool.stats().peak_threads == 1);
}

// While it watches, posts take no lock, so tasks come and go in the middle of its look.
SCENARIO(keeper, starts_no_worker_for_a_serial_stream, 1, 2) {
    constexpr int stream = 6;
    parked_pool pool({.core_threads = 1, .max_threads = 2});
    pool.resize({});
    for (int i = 0; i != stream; ++i) pool.submit([] {}).get();
    sleep_for(60us);
    explore();
    sleep_for(20us);
    for (int i = 0; i != 3; ++i) pool.submit([] {}).get();
    wind_down();
    pool.check_books(stream + 3);
    CHECK(pool.stats().peak_threads == 1);
}

SCENARIO(keeper, tries_again_after_a_thread_is_refused, 1, 2) {
    tally reports;
    meeting both(2);
    parked_pool pool({.core_threads = 1,
                      .max_threads = 2,
                      .on_error = [&](const std::exception_ptr& /*refusal*/) { ++reports; }});
    refuse_threads(2);
    explore();
    both.post_to(pool);
    both.post_to(pool);
    both.wait();
    wind_down();
    pool.check_books(2);
    CHECK(reports == 1);
}

SCENARIO(keeper, a_late_arrival_does_not_end_a_series_of_failures, 1, 2) {
    meeting both(2);
    latch refused;
    tally reports;
    weir::thread_pool pool({.max_threads = 3,
                            .on_error =
                                [&](const std::exception_ptr& /*refusal*/) {
                                    if (++reports == 1) refused.count_down();
                                },
                            .on_thread_start = [&] { refused.wait(); }});
    both.post_to(pool);
    refuse_threads(2);
    explore();
    both.post_to(pool);
    both.wait();
    wind_down();
    CHECK(reports == 1);
}

SCENARIO(keeper, grows_after_a_resize, 1, 2) {
    meeting both(2);
    parked_pool pool(1);
    both.post_to(pool);
    settle();
    explore();
    together([&] { both.post_to(pool); }, [&] { pool.resize({.max_threads = 2}); });
    both.wait();
    wind_down();
    pool.check_books(2);
}

SCENARIO(keeper, covers_for_a_worker_that_a_resize_sends_away, 1, 1) {
    parked_pool pool(2);
    explore();
    together([&] { pool.post([] {}); },
             [&] { pool.resize({.core_threads = 1, .max_threads = 1}); });
    pool.check_books(1);
    CHECK(pool.stats().threads == 1);
    wind_down();
}

}  // namespace
}  // namespace model
