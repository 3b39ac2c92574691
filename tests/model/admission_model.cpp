// The thread pool at its limit.

#include "pools.hpp"

namespace model {
namespace {

using weir::errc;

weir::thread_pool_options one_worker(int queue, weir::when_full policy = weir::when_full::block) {
    return {.core_threads = 1, .max_threads = 1, .queue_capacity = queue, .when_full = policy};
}

SCENARIO(admission, the_last_place_goes_to_one_submitter, 2, 3) {
    latch go;
    parked_pool pool(one_worker(1));
    pool.occupy(go);
    tally accepted;
    const auto post = [&] {
        if (pool.try_post([] {})) ++accepted;
    };
    explore();
    together(post, post);
    CHECK(accepted == 1);
    wind_down();
    go.count_down();
    pool.check_books(2);
}

SCENARIO(admission, a_place_is_free_before_its_future_is_ready, 2, 3) {
    parked_pool pool(one_worker(0, weir::when_full::reject));
    explore();
    pool.submit([] {}).get();
    CHECK(pool.try_post([] {}));
    pool.check_books(2);
    wind_down();
}

SCENARIO(admission, each_waiting_submitter_gets_a_place, 1, 2) {
    latch go;
    parked_pool pool(one_worker(0));
    pool.occupy(go);
    const auto post = [&] { pool.post([] {}); };
    explore();
    go.count_down();
    together(post, post);
    CHECK(idle_time() == 0s);
    wind_down();
    pool.check_books(3);
}

SCENARIO(admission, a_submitter_that_times_out_passes_the_place_on, 1, 2) {
    parked_pool pool(one_worker(0));
    pool.post([] { sleep_for(3ms); });
    errc refusal{};
    together([&] { sleep_for(2ms), explore(); },
             [&] { refusal = pool.try_post_for(3ms, [] {}).reason(); },
             [&] { sleep_for(1ms), pool.post([] {}); });
    wind_down();
    SOMETIMES(refusal == errc{});
    pool.check_books(SOMETIMES(refusal == errc::timed_out) ? 2 : 3);
}

SCENARIO(admission, ushering_against_shutdown, 1, 2) {
    latch go;
    parked_pool pool(one_worker(0));
    pool.occupy(go);
    tally accepted;
    const auto post = [&] {
        if (refusal_of([&] { pool.submit([] {}).get(); }) == errc{}) ++accepted;
    };
    together(post, post, [&] { settle(), explore(), go.count_down(), yield(), pool.shutdown(); });
    wind_down();
    SOMETIMES(accepted == 1);
    pool.check_books(1 + accepted);
}

// One worker may be asleep by the time that the other has ushered both in.
SCENARIO(admission, an_ushered_task_gets_a_worker, 1, 1) {
    latch go;
    latch second_ran;
    parked_pool pool({.core_threads = 2, .max_threads = 2, .queue_capacity = 0});
    pool.occupy(go);
    pool.occupy(go);
    together([&] { pool.post([&] { second_ran.wait(); }); },
             [&] { sleep_for(1ms), pool.post([&] { second_ran.count_down(); }); },
             [&] { sleep_for(2ms), explore(), go.count_down(); });
    second_ran.wait();
    wind_down();
    pool.check_books(4);
}

SCENARIO(admission, those_ushered_together_wake_each_other, 1, 2) {
    latch go;
    parked_pool pool(one_worker(0));
    pool.occupy(go);
    const auto post = [&] { pool.post([] {}); };
    together(post, post, post, [&] { settle(), explore(), pool.resize({.queue_capacity = 3}); });
    wind_down();
    go.count_down();
    pool.check_books(4);
}

SCENARIO(admission, a_resize_lets_a_waiting_submitter_in, 2, 2) {
    latch go;
    parked_pool pool(one_worker(0));
    pool.occupy(go);
    explore();
    together([&] { pool.post([] {}); }, [&] { pool.resize({.queue_capacity = 1}); });
    wind_down();
    go.count_down();
    pool.check_books(2);
}

SCENARIO(admission, shutdown_turns_a_waiting_submitter_away, 2, 3) {
    latch go;
    parked_pool pool(one_worker(0));
    pool.occupy(go);
    explore();
    together([&] { CHECK(refusal_of([&] { pool.post([] {}); }) == errc::closed); },
             [&] { pool.shutdown(); });
    wind_down();
    go.count_down();
    pool.check_books(1);
}

SCENARIO(admission, a_task_is_displaced_or_runs, 2, 2) {
    latch go;
    parked_pool pool(one_worker(1, weir::when_full::discard_oldest));
    pool.occupy(go);
    tally ran;
    weir::future<void> oldest = pool.submit([&] { ++ran; });
    explore();
    go.count_down();
    weir::future<void> newest = pool.submit([&] { ++ran; });
    oldest.wait();
    newest.wait();
    wind_down();
    int displaced = 0;
    for (weir::future<void>* outcome : {&oldest, &newest}) {
        displaced += refusal_of([&] { outcome->get(); }) == errc::displaced ? 1 : 0;
    }
    SOMETIMES(displaced == 1);
    CHECK(ran + displaced == 2 && displaced <= 1);
    pool.check_books(1 + ran, displaced);
}

}  // namespace
}  // namespace model
