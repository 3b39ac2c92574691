// What follows a future (a continuation, a coroutine, a join) against that future's end.

#include <coroutine>
#include <exception>
#include <memory>
#include <stop_token>

#include <weir/coroutine.hpp>
#include <weir/then.hpp>
#include <weir/when.hpp>

#include "pools.hpp"
#include "support/routine.hpp"

namespace model {
namespace {

using weir::errc;
using weir::future;

int increment(int value) {
    return value + 1;
}

SCENARIO(compose, then_against_completion, 2, 2) {
    parked_pool pool(1);
    int data = 0;
    future<void> first = pool.submit([&] { data = 1; });
    explore();
    yield();
    CHECK(first.then([&] { return data; }).then(increment).get() == 2);
    wind_down();
    pool.check_books(3);
}

SCENARIO(compose, then_against_cancel, 2, 2) {
    parked_pool pool(1);
    bool ran = false;
    const auto capture = std::make_shared<int>();
    future<void> chain = pool.submit([] {}).then([&ran, capture] { ran = true; });
    explore();
    yield();
    const bool cancelled = SOMETIMES(chain.cancel());
    CHECK(refusal_of([&] { chain.get(); }) == (cancelled ? errc::cancelled : errc{}));
    CHECK(SOMETIMES(ran) != cancelled && capture.use_count() == 1);
    pool.wait_idle();
    wind_down();
}

SCENARIO(compose, then_against_the_end_of_its_future, 2, 2) {
    int reports = 0;
    parked_pool pool({.core_threads = 1,
                      .max_threads = 1,
                      .on_error = [&](const std::exception_ptr& /*unread*/) { ++reports; }});
    future<int> first = pool.submit([]() -> int { throw std::exception(); });
    explore();
    yield();
    first.then(increment);
    pool.wait_idle();
    CHECK(reports == 1);
    wind_down();
}

SCENARIO(compose, then_against_the_expiry_of_its_input, 2, 2) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    future<int> first = pool.submit({.max_queue_time = 2ms}, [] { return 1; });
    sleep_for(1ms);
    explore();
    sleep_for(1ms);
    CHECK(refusal_of([&] { first.then(increment).get(); }) == errc::expired);
    wind_down();
    go.count_down();
    pool.check_books(1, 1);
}

// The inner task never starts, so only the cancel can end the wait.
SCENARIO(compose, cancel_against_the_arrival_of_an_inner_future, 2, 2) {
    latch go;
    parked_pool pool(1);
    parked_pool other(1);
    other.occupy(go);
    future<int> inner = other.submit([] { return 1; });
    future<int> chain = pool.submit([] {}).then([&] { return std::move(inner); });
    explore();
    yield();
    chain.cancel();
    CHECK(refusal_of([&] { chain.get(); }) == errc::cancelled);
    wind_down();
    go.count_down();
}

using support::routine;

routine add_result(future<int> awaited, int& sum) {
    sum += co_await awaited;
}

routine hop_and_count(weir::thread_pool& pool, int& count) {
    co_await pool.schedule();
    ++count;
}

routine count_resumption(int& count) {
    co_await std::suspend_always();
    ++count;
}

SCENARIO(compose, co_await_against_completion, 2, 3) {
    parked_pool pool(1);
    int sum = 0;
    explore();
    add_result(pool.submit([] { return 7; }), sum);
    pool.wait_idle();
    CHECK(sum == 7);
    wind_down();
}

SCENARIO(compose, schedule_against_the_worker_that_ends_the_coroutine, 2, 3) {
    parked_pool pool(1);
    int count = 0;
    explore();
    hop_and_count(pool, count);
    pool.wait_idle();
    CHECK(count == 1);
    wind_down();
}

SCENARIO(compose, an_awaiters_destruction_against_completion, 2, 2) {
    parked_pool pool(1);
    int count = 0;
    const std::coroutine_handle<> coroutine = count_resumption(count).start();
    auto awaiter = std::make_unique<weir::detail::future_awaiter<void>>(pool.submit([] {}));
    CHECK(awaiter->await_suspend(coroutine));
    explore();
    yield();
    awaiter.reset();
    pool.wait_idle();
    wind_down();
    SOMETIMES(count == 1);
    if (SOMETIMES(count == 0)) coroutine.destroy();
}

SCENARIO(compose, when_all_against_two_completions, 2, 2) {
    latch both(3);
    parked_pool pool(2);
    int left = 0;
    int right = 0;
    future<void> one = pool.submit([&] { both.arrive_and_wait(), left = 1; });
    future<void> other = pool.submit([&] { both.arrive_and_wait(), right = 2; });
    settle();
    explore();
    both.count_down();
    weir::when_all(one, other).get();
    CHECK(left + right == 3);
    wind_down();
}

SCENARIO(compose, when_any_against_two_successes, 2, 2) {
    latch both(3);
    parked_pool pool(2);
    future<int> one = pool.submit([&] { return both.arrive_and_wait(), 1; });
    future<int> other = pool.submit([&] { return both.arrive_and_wait(), 2; });
    settle();
    explore();
    both.count_down();
    const int first = weir::when_any(one, other).get();
    CHECK(SOMETIMES(first == 1) || SOMETIMES(first == 2));
    wind_down();
    pool.check_books(2);
}

SCENARIO(compose, when_any_against_cancel, 2, 2) {
    parked_pool pool(1);
    future<int> race = weir::when_any(pool.submit([] { return 1; }), pool.submit([] { return 2; }));
    explore();
    yield();
    const bool cancelled = race.cancel();
    const errc refusal = refusal_of([&] { CHECK(race.get() != 0); });
    CHECK(SOMETIMES(refusal == errc::cancelled) || (SOMETIMES(refusal == errc{}) && !cancelled));
    pool.wait_idle();
    wind_down();
}

}  // namespace
}  // namespace model
