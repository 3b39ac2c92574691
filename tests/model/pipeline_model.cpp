// The conductor: retries, the time limit, the rate limit and keys, against all that ends a wait.

#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

#include <weir/dispatcher.hpp>

#include "parts/pool_identity.hpp"
#include "pools.hpp"

namespace model {
namespace {

using weir::errc;
using weir::detail::platform::now;

using options = weir::dispatcher_options<int>;
using work = std::function<void(int item, const std::stop_token& stop)>;

/// Beyond the checker's horizon, so a wait that nobody ends is a deadlock.
constexpr auto never_ends = 30s;

/// Plain memory. Items are the digits 1 to 9, and the first three fields spell them in order.
struct books {
    int tries = 0;
    int reports = 0;
    int errors = 0;
    errc reason{};  // of the last error; none if that is the task's own
};

void spell(int& digits, int item) {
    digits = 10 * digits + item;
}

/// Unless it is given other work, its first try fails and the others succeed.
struct pipeline : weir::dispatcher<int> {
    pipeline(weir::thread_pool& pool, books& seen, options chosen, const work& task = {})
        : dispatcher(
              pool,
              [&seen, task] {
                  return [&seen, task](int& item, const std::stop_token& stop) {
                      CHECK(weir::detail::thread_role::current().as_worker != nullptr);
                      spell(seen.tries, item);
                      if (task) return task(item, stop);
                      if (seen.tries == item) throw std::exception();
                  };
              },
              reporting_to(seen, std::move(chosen))) {}

    static options reporting_to(books& seen, options chosen) {
        if (!chosen.on_result) chosen.on_result = [&seen](int& item) { spell(seen.reports, item); };
        chosen.on_error = [&seen](int& item, const std::exception_ptr& error) {
            spell(seen.reports, item);
            spell(seen.errors, item);
            try {
                seen.reason = refusal_of([&] { std::rethrow_exception(error); });
            } catch (const std::exception&) {
                seen.reason = {};
            }
        };
        return chosen;
    }
};

void succeed(int /*item*/, const std::stop_token& /*stop*/) {}

void await_stop(int /*item*/, const std::stop_token& stop) {
    latch stopped;
    const std::stop_callback on_stop(stop, [&] { stopped.count_down(); });
    stopped.wait();
}

int same_key(int /*item*/) {
    return 0;
}

// Retries.

/// Pushes item 1, and begins the search just as its pause ends or its time is up.
void reach_the_first_time_out(pipeline& jobs) {
    jobs.push(1);
    sleep_for(100us);
    sleep_until_a_time_out();
    explore();
    yield();
}

constexpr auto pause = 1ms;

SCENARIO(pipeline, destruction_against_the_end_of_a_pause, 1, 2) {
    parked_pool pool(1);
    books seen;
    {
        pipeline jobs(pool, seen, {.retry = {.attempts = 2, .backoff = pause}});
        reach_the_first_time_out(jobs);
    }
    CHECK(seen.tries == 11 && seen.reports == 1 && seen.errors == 0);
    wind_down();
    pool.check_books(2);
}

/// The item gets its second try, or else fails for that reason.
void against_the_end_of_a_pause(errc reason, auto stop) {
    parked_pool pool(1);
    books seen;
    pipeline jobs(pool, seen, {.retry = {.attempts = 2, .backoff = pause}});
    reach_the_first_time_out(jobs);
    stop(pool, jobs);
    jobs.wait();
    wind_down();
    CHECK(seen.reports == 1);
    CHECK(SOMETIMES(seen.tries == 11) ? seen.errors == 0 : seen.reason == reason);
    SOMETIMES(seen.tries == 1);
    settle();
}

SCENARIO(pipeline, cancel_against_the_end_of_a_pause, 1, 2) {
    against_the_end_of_a_pause(errc::cancelled, [](auto& /*pool*/, auto& jobs) { jobs.cancel(); });
}

SCENARIO(pipeline, shutdown_against_the_end_of_a_pause, 1, 2) {
    against_the_end_of_a_pause(errc::closed, [](auto& pool, auto& /*jobs*/) { pool.shutdown(); });
}

SCENARIO(pipeline, cancel_against_the_start_of_a_pause, 1, 2) {
    parked_pool pool(1);
    books seen;
    pipeline jobs(pool, seen, {.retry = {.attempts = 2, .backoff = never_ends}});
    jobs.push(1);
    explore();
    yield();
    jobs.cancel();
    jobs.wait();
    wind_down();
    CHECK(seen.tries <= 1 && seen.errors == 1);
    SOMETIMES(seen.reason == errc{});
    SOMETIMES(seen.tries == 1 && seen.reason == errc::cancelled);
}

SCENARIO(pipeline, close_and_wait_against_a_retry_with_no_pause, 1, 1) {
    parked_pool pool(2);
    books seen;
    pipeline jobs(pool, seen, {.retry = {.attempts = 2, .backoff = 0s}});
    jobs.push(1);
    explore();
    yield();
    jobs.close();
    jobs.wait();
    CHECK(seen.tries == 11 && seen.reports == 1 && seen.errors == 0);
    wind_down();
}

// The timers' thread may be left as the last owner.
SCENARIO(pipeline, a_callback_destroys_it_against_the_end_of_a_pause, 1, 2) {
    parked_pool pool(1);
    books seen;
    std::unique_ptr<pipeline> jobs;
    jobs = std::make_unique<pipeline>(
        pool, seen,
        options{.on_result = [&](int& item) { jobs.reset(), spell(seen.reports, item); },
                .retry = {.attempts = 2, .backoff = pause}});
    reach_the_first_time_out(*jobs);
    settle();
    wind_down();
    pool.wait_idle();
    CHECK(seen.reports == 1);
}

// The time limit.

SCENARIO(pipeline, the_time_limit_against_the_end_of_its_try, 1, 1) {
    parked_pool pool(1);
    books seen;
    time_point first_began;
    const auto overrun_once = [&](int /*item*/, const std::stop_token& stop) {
        if (seen.tries == 11) {
            dawdle();
            return CHECK(!stop.stop_requested() || now() >= first_began + 2 * pause);
        }
        first_began = now();
        sleep_for(pause);
        SOMETIMES(stop.stop_requested());
        throw std::exception();
    };
    pipeline jobs(pool, seen, {.retry = {.attempts = 2, .backoff = 0s}, .time_limit = pause},
                  overrun_once);
    reach_the_first_time_out(jobs);
    jobs.wait();
    CHECK(seen.tries == 11 && seen.reports == 1 && seen.errors == 0);
    wind_down();
    settle();
}

SCENARIO(pipeline, the_time_limit_against_destruction, 1, 2) {
    parked_pool pool(1);
    books seen;
    {
        pipeline jobs(pool, seen, {.time_limit = pause}, await_stop);
        reach_the_first_time_out(jobs);
    }
    CHECK(seen.reports == 1 && seen.errors == 0);
    wind_down();
}

SCENARIO(pipeline, cancel_against_the_start_of_a_timed_try, 1, 2) {
    parked_pool pool(1);
    books seen;
    pipeline jobs(pool, seen, {.time_limit = never_ends}, await_stop);
    jobs.push(1);
    explore();
    yield();
    jobs.cancel();
    jobs.wait();
    wind_down();
    CHECK(seen.reports == 1 && seen.tries + seen.errors == 1);
    SOMETIMES(seen.tries == 1);
}

// The rate limit.

SCENARIO(pipeline, a_push_against_the_turn_of_a_paced_item, 1, 1) {
    parked_pool pool(1);
    books seen;
    const time_point began = now();
    const auto keep_the_rate = [&](int item, const std::stop_token& /*stop*/) {
        CHECK(now() >= began + (item - 1) * 10ms);
    };
    pipeline jobs(pool, seen, {.rate_limit = 100}, keep_the_rate);
    jobs.push(1);
    jobs.push(2);
    sleep_for(1ms);
    sleep_until_a_time_out();
    explore();
    yield();
    jobs.push(3);
    jobs.wait();
    CHECK(seen.tries == 123 && seen.reports == 123);
    wind_down();
}

/// Item 2 is on its way to a wait for the rate that only `end` can cut short.
void end_a_wait_for_the_rate(errc reason, void (*end)(weir::thread_pool&, pipeline&)) {
    parked_pool pool(1);
    books seen;
    pipeline jobs(pool, seen, {.rate_limit = 0.01}, succeed);
    jobs.push(1);
    settle();
    jobs.push(2);
    explore();
    yield();
    end(pool, jobs);
    jobs.wait();
    wind_down();
    CHECK(seen.tries == 1 && seen.reports == 12 && seen.reason == reason);
}

SCENARIO(pipeline, cancel_against_an_item_that_must_wait_for_the_rate, 1, 2) {
    end_a_wait_for_the_rate(errc::cancelled, [](auto& /*pool*/, auto& jobs) { jobs.cancel(); });
}

SCENARIO(pipeline, shutdown_against_an_item_that_must_wait_for_the_rate, 1, 1) {
    end_a_wait_for_the_rate(errc::closed, [](auto& pool, auto& /*jobs*/) { pool.shutdown(); });
}

// The timers' thread is refused once. The item that needed it fails, and the next gets one.

SCENARIO(pipeline, a_pause_or_a_time_limit_with_no_thread_for_timers, 1, 2) {
    tally refusals;
    parked_pool pool({.core_threads = 1,
                      .max_threads = 1,
                      .on_error = [&](const std::exception_ptr& /*refusal*/) { ++refusals; }});
    books seen;
    pipeline jobs(pool, seen, {.retry = {.attempts = 2, .backoff = pause}, .time_limit = pause},
                  succeed);
    refuse_threads(2);  // for the limit of the first try, and for the pause after it
    jobs.push(1);
    explore();
    jobs.wait();
    wind_down();
    CHECK(seen.errors == 1 && seen.reason == errc::no_thread && refusals == 1);
    jobs.push(2);
    jobs.wait();
    CHECK(seen.tries == 2 && seen.reports == 12);
}

SCENARIO(pipeline, a_wait_for_the_rate_with_no_thread_for_timers, 1, 1) {
    parked_pool pool(1);
    books seen;
    pipeline jobs(pool, seen, {.rate_limit = 100}, succeed);
    jobs.push(1);
    settle();
    refuse_threads(1);
    jobs.push(2);
    sleep_for(1us);
    explore();
    jobs.push(3);
    jobs.wait();
    wind_down();
    CHECK(seen.tries == 13 && seen.errors == 2 && seen.reason == errc::no_thread);
}

// Keys. One key's items share `books::tries`, so two at once are a data race.

/// Two workers have an item each, and leave the key function at once.
void sort_two_at_once(bool concurrent_callbacks) {
    parked_pool pool(2);
    books seen;
    latch go;
    {
        pipeline jobs(pool, seen,
                      {.order_key = [&](int item) { return go.wait(), same_key(item); },
                       .concurrent_callbacks = concurrent_callbacks},
                      succeed);
        jobs.push(1);
        jobs.push(2);
        settle();
        explore();
        go.count_down();
    }
    CHECK(seen.tries == 12 && seen.reports == 12);
    wind_down();
}

SCENARIO(pipeline, two_items_of_one_key_against_destruction, 1, 2) {
    sort_two_at_once(false);
}

SCENARIO(pipeline, concurrent_callbacks_of_one_key_against_destruction, 1, 1) {
    sort_two_at_once(true);
}

SCENARIO(pipeline, a_push_against_the_end_of_its_keys_last_item, 1, 2) {
    parked_pool pool(2);
    books seen;
    latch go;
    pipeline jobs(pool, seen, {.order_key = same_key},
                  [&](int /*item*/, const std::stop_token& /*stop*/) { go.wait(); });
    jobs.push(1);
    settle();
    jobs.push(2);
    explore();
    go.count_down();
    jobs.wait();
    CHECK(seen.tries == 12 && seen.reports == 12);
    wind_down();
}

/// Item 1 ends, with 2 and 3 behind it, against `end`.
void end_a_lane(void (*end)(weir::thread_pool&, pipeline&)) {
    parked_pool pool(2);
    books seen;
    latch go;
    pipeline jobs(pool, seen, {.order_key = same_key},
                  [&](int /*item*/, const std::stop_token& /*stop*/) { go.wait(); });
    for (const int item : {1, 2, 3}) jobs.push(item);
    settle();
    explore();
    go.count_down();
    yield();
    end(pool, jobs);
    wind_down();
    jobs.wait();
    const int outcome = 100 * seen.tries + seen.errors;
    CHECK(seen.reports == 123);
    CHECK(SOMETIMES(outcome == 123) || SOMETIMES(outcome == 1203) || outcome == 12300);
}

SCENARIO(pipeline, cancel_against_a_keys_followers, 1, 1) {
    end_a_lane([](auto& /*pool*/, auto& jobs) { jobs.cancel(); });
}

SCENARIO(pipeline, shutdown_now_against_a_keys_followers, 1, 1) {
    end_a_lane([](auto& pool, auto& /*jobs*/) { static_cast<void>(pool.shutdown_now()); });
}

// The adaptive limit.

SCENARIO(pipeline, a_lower_ceiling_against_a_measurement, 1, 2) {
    parked_pool pool(1);
    books seen;
    pipeline jobs(pool, seen, {.task_limit = 8, .adaptive = true}, succeed);
    jobs.push(1);
    explore();
    yield();
    jobs.set_task_limit(1);
    jobs.wait();
    CHECK(jobs.stats().task_limit == 1 && seen.reports == 1);
    wind_down();
}

}  // namespace
}  // namespace model
