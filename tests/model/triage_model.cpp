// Priorities, pausing and expiry, against workers and futures.

#include "pools.hpp"

namespace model {
namespace {

using weir::errc;

SCENARIO(triage, the_first_priority_post_against_a_plain_take, 2, 2) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    int order = 0;
    const auto digit = [&](int value) { return [&order, value] { order = 10 * order + value; }; };
    pool.post(digit(1));
    explore();
    go.count_down();
    pool.post({.priority = weir::priority::high}, digit(2));
    pool.post(digit(3));
    pool.wait_idle();
    CHECK(SOMETIMES(order == 123) || SOMETIMES(order == 213));
    wind_down();
    pool.check_books(4);
}

SCENARIO(triage, a_task_that_is_set_aside_still_gets_a_worker, 1, 2) {
    latch both(2);
    parked_pool pool(2);
    explore();
    pool.post([&] { both.arrive_and_wait(); });
    pool.post({.priority = weir::priority::high}, [&] { both.arrive_and_wait(); });
    both.wait();
    wind_down();
    pool.check_books(2);
}

SCENARIO(triage, nothing_posted_after_a_pause_starts, 2, 2) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    pool.post([] {});
    bool resumed = false;
    explore();
    go.count_down();
    pool.pause();
    pool.post([&] { CHECK(resumed); });
    resumed = true;
    pool.resume();
    pool.check_books(3);
    wind_down();
}

SCENARIO(triage, resume_against_a_post, 1, 2) {
    parked_pool pool(1);
    pool.pause();
    explore();
    together([&] { pool.post([] {}); }, [&] { pool.resume(); });
    pool.check_books(1);
    wind_down();
}

SCENARIO(triage, resume_against_the_last_worker_retiring, 1, 2) {
    parked_pool pool({.max_threads = 1, .keep_alive = 5ms});
    pool.submit([] {}).get();
    pool.pause();
    sleep_for(4ms);
    explore();
    sleep_for(1ms);
    pool.post([] {});
    pool.resume();
    pool.check_books(2);
    CHECK(pool.stats().threads == 0);
    wind_down();
}

SCENARIO(triage, pause_against_shutdown, 1, 1) {
    parked_pool pool(1);
    bool ran = false;
    pool.post([&] { ran = true; });
    explore();
    together([&] { pool.pause(); }, [&] { pool.shutdown(); });
    CHECK(pool.await_termination() && ran);
    wind_down();
}

SCENARIO(triage, expiry_against_a_worker, 2, 2) {
    parked_pool pool(1);
    pool.post([] { sleep_for(3ms); });
    bool ran = false;
    weir::future<void> outcome = pool.submit({.max_queue_time = 4ms}, [&] { ran = true; });
    sleep_for(2ms);
    explore();
    const errc refusal = refusal_of([&] { outcome.get(); });
    CHECK(refusal == (SOMETIMES(ran) ? errc{} : errc::expired));
    SOMETIMES(!ran);
    pool.wait_idle();
    wind_down();
    pool.check_books(ran ? 2 : 1, ran ? 0 : 1);
}

SCENARIO(triage, expiry_against_cancel, 2, 3) {
    latch go;
    tally told;
    parked_pool pool({.core_threads = 1,
                      .max_threads = 1,
                      .on_dropped = [&](weir::task& /*stale*/, errc /*why*/) { ++told; }});
    pool.occupy(go);
    weir::future<void> outcome = pool.submit({.max_queue_time = 2ms}, [] { CHECK(false); });
    sleep_for(1ms);
    explore();
    sleep_for(1ms);
    const bool cancelled = SOMETIMES(outcome.cancel());
    CHECK(refusal_of([&] { outcome.get(); }) == (cancelled ? errc::cancelled : errc::expired));
    CHECK(told == (SOMETIMES(!cancelled) ? 1 : 0));
    wind_down();
    go.count_down();
    pool.check_books(1, 1);
}

// However long ago the worker began its look, it judges the task by the time of its choice.
SCENARIO(triage, shedding_against_a_worker_that_is_held_up, 1, 2) {
    parked_pool pool({.core_threads = 1, .max_threads = 1, .shedding = weir::codel{1us, 1us}});
    explore();
    pool.submit([] {}).wait();
    pool.pause();
    weir::future<void> outcome = pool.submit([] {});
    sleep_for(1ms);
    pool.resume();
    CHECK(refusal_of([&] { outcome.get(); }) == errc::expired);
    pool.wait_idle();
    wind_down();
}

// With the only worker blocked, nobody but the keeper can drop the second task.
SCENARIO(triage, a_sweep_against_a_post_that_will_expire, 2, 2) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    pool.post({.max_queue_time = 2ms}, [] {});
    sleep_for(1ms);
    explore();
    sleep_for(1ms);
    weir::future<void> outcome = pool.submit({.max_queue_time = 2ms}, [] {});
    CHECK(refusal_of([&] { outcome.get(); }) == errc::expired);
    wind_down();
    go.count_down();
    pool.check_books(1, 2);
}

// The worker's late word on how far the tail has got must not cut the sweep short.
SCENARIO(triage, a_sweep_against_a_worker_that_looks_for_work, 2, 2) {
    latch go;
    latch done;
    parked_pool pool(1);
    pool.occupy(go);
    pool.post([&] { done.wait(); });
    explore();
    go.count_down();
    weir::future<void> outcome = pool.submit({.max_queue_time = 0ms}, [] {});
    CHECK(refusal_of([&] { outcome.get(); }) == errc::expired);
    wind_down();
    done.count_down();
    pool.check_books(2, 1);
}

SCENARIO(triage, shutdown_now_against_a_worker_that_looks_for_work, 2, 2) {
    latch go;
    latch done;
    parked_pool pool(1);
    pool.occupy(go);
    pool.post({.priority = weir::priority::high}, [&] { done.wait(); });
    explore();
    go.count_down();
    pool.post([] { CHECK(false); });
    const std::size_t unstarted = pool.shutdown_now().size();
    CHECK(SOMETIMES(unstarted == 1) || unstarted == 2);
    wind_down();
    done.count_down();
}

// While it has normal tasks at hand, only the submitter's word gives the worker a reason to pull.
SCENARIO(triage, a_high_post_against_a_pull, 2, 2) {
    latch go;
    latch posted;
    parked_pool pool(1);
    pool.occupy(go);
    bool has_overtaken = false;
    pool.post({.priority = weir::priority::high}, [] {});
    pool.post([&] { posted.wait(); });
    pool.post([&] { CHECK(has_overtaken); });
    explore();
    go.count_down();
    pool.post({.priority = weir::priority::high}, [&] { has_overtaken = true; });
    posted.count_down();
    pool.wait_idle();
    wind_down();
}

SCENARIO(triage, a_waiting_worker_against_an_expired_task_that_is_posted_again, 2, 2) {
    weir::thread_pool* own = nullptr;
    parked_pool pool(
        {.core_threads = 1, .max_threads = 1, .on_dropped = [&](weir::task stale, errc /*why*/) {
             own->post(std::move(stale));
         }});
    own = &pool;
    weir::future<int> outer = pool.submit([&] {
        explore();
        return pool.submit({.max_queue_time = 0ms}, [] { return 7; }).get();
    });
    CHECK(outer.get() == 7);
    wind_down();
    pool.check_books(2, 1);
}

}  // namespace
}  // namespace model
