// Retries, the time limit, the rate limit, order per key and concurrent callbacks.

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <random>
#include <thread>

#include "dispatcher/pace_rule.hpp"
#include "fixture.hpp"
#include "support/allocations.hpp"

namespace dispatcher_test {
namespace {

using steady = std::chrono::steady_clock;
using stoppable_step = std::function<void(int, const std::stop_token&)>;

const auto parity = [](int item) { return item % 2; };
const auto one_key = [](int /*item*/) { return 0; };

weir::retry_options retrying(std::size_t attempts, weir::duration backoff) {
    return {.attempts = attempts, .backoff = backoff, .max_backoff = weir::forever};
}

/// The first `failures` calls throw their number.
step flaky(std::atomic<int>& tries, int failures) {
    return [&tries, failures](int /*item*/) {
        if (const int number = ++tries; number <= failures) {
            throw std::runtime_error("try" + std::to_string(number));
        }
    };
}

void await_stop(const std::stop_token& stop) {
    EXPECT_TRUE(support::eventually([&] { return stop.stop_requested(); }));
}

TEST(Pipeline, OptionsThatCannotHoldAreRefusedByName) {
    weir::thread_pool pool;
    const auto make = [&](const options& chosen) { const dispatcher jobs(pool, doing(), chosen); };
    EXPECT_INVALID("retry.attempts", make({.retry = {.attempts = 0}}));
    EXPECT_INVALID("retry.attempts", make({.retry = {.attempts = -1}}));
    EXPECT_INVALID("retry.backoff", make({.retry = {.backoff = -1ms}}));
    EXPECT_INVALID("retry.backoff", make({.retry = retrying(2, weir::forever)}));
    EXPECT_INVALID("retry.max_backoff", make({.retry = {.backoff = 2s, .max_backoff = 1s}}));
    EXPECT_INVALID("retry.when",
                   make({.retry = {.when = std::function<bool(std::exception_ptr)>()}}));
    EXPECT_INVALID("time_limit", make({.time_limit = 0s}));
    EXPECT_INVALID("rate_limit", make({.rate_limit = -1}));
    EXPECT_INVALID("rate_limit", make({.rate_limit = std::numeric_limits<double>::quiet_NaN()}));
    EXPECT_INVALID("order_key", make({.order_key = std::function<int(int)>()}));
    EXPECT_INVALID("concurrent_callbacks", make({.ordered = true, .concurrent_callbacks = true}));
}

// Retries.

TEST(Retry, ReportsOnceWithTheResultOrTheLastFailure) {
    weir::thread_pool pool;
    for (const weir::duration backoff : {0us, 100us}) {
        for (const int failures : {2, 3}) {
            std::atomic<int> tries = 0;
            support::journal log;
            dispatcher jobs(pool, doing(flaky(tries, failures)),
                            noting(log, {.retry = retrying(3, backoff)}));
            EXPECT_TRUE(jobs.run(up_to(1)));
            EXPECT_EQ(tries, 3);
            EXPECT_EQ(log.text(), failures == 2 ? "0" : "0:try3");
            EXPECT_EQ(reported(jobs), 1);
            expect_whole_limit(jobs);
        }
    }
}

TEST(Retry, EachPauseIsAtLeastHalfOfTwiceTheLastAndEachTryHasAFreshObject) {
    weir::thread_pool pool;
    std::vector<steady::time_point> starts;
    int made = 0;
    const factory make = [&]() -> step {
        ++made;
        return [&](int /*item*/) {
            starts.push_back(steady::now());
            throw std::runtime_error("down");
        };
    };
    dispatcher jobs(pool, make, {.retry = retrying(5, 4ms)});
    EXPECT_THROW(jobs.run(up_to(1)), std::runtime_error);
    ASSERT_EQ(starts.size(), 5U);
    for (unsigned i = 0; i != 4; ++i) EXPECT_GE(starts[i + 1] - starts[i], 2ms * (1 << i));
    EXPECT_EQ(made, 5);
}

TEST(Retry, PausesStopGrowingAtMaxBackoff) {
    weir::thread_pool pool;
    std::atomic<int> tries = 0;
    dispatcher jobs(pool, doing(flaky(tries, 100)),
                    {.retry = {.attempts = weir::unbounded, .backoff = 1us, .max_backoff = 8us}});
    EXPECT_TRUE(jobs.run(up_to(1)));
    EXPECT_EQ(tries, 101);
}

TEST(Retry, ThePredicateChoosesAndItsOwnExceptionGoesToThePool) {
    support::journal log;
    weir::thread_pool pool({.on_error = log.on_error()});
    std::atomic<int> tries = 0;
    options chosen = noting(log, {.task_limit = 1, .retry = retrying(9, 0ms)});
    chosen.retry.when = [](const std::exception_ptr& error) {
        if (reason_of(error) == "try3") throw std::logic_error("undecided");
        return reason_of(error) == "try1";
    };
    dispatcher(pool, doing(flaky(tries, 9)), chosen).run(up_to(2));
    EXPECT_EQ(log.text(), "0:try2 undecided 1:try3");
}

TEST(Retry, AnItemThatBacksOffKeepsItsPlaceAndNoThread) {
    weir::thread_pool pool({.max_threads = 1});
    std::atomic<int> tries = 0;
    support::journal log;
    dispatcher jobs(pool, doing(flaky(tries, 2)),
                    noting(log, {.task_limit = 2, .retry = retrying(2, 1h)}));
    for (const int item : up_to(2)) jobs.push(item);
    pool.wait_idle();
    jobs.close();
    EXPECT_EQ(tries, 2);
    EXPECT_EQ(jobs.stats().in_flight, 2U);
    EXPECT_TRUE(support::others_go_quiet());
    EXPECT_EQ(log.text(), "");

    jobs.cancel();
    EXPECT_EQ(log.text(), "0:cancelled 1:cancelled");
}

TEST(Retry, ThePoolsEndCutsAPauseShortAndNamesTheLastFailure) {
    for (const int manner : up_to(3)) {
        std::optional<weir::thread_pool> pool(std::in_place);
        std::atomic<int> tries = 0;
        dispatcher jobs(*pool, doing(flaky(tries, 1)), {.retry = retrying(2, 1h)});
        jobs.push(0);
        pool->wait_idle();
        if (manner == 0) pool->shutdown();
        if (manner == 1) pool->shutdown_now();
        if (manner == 2) pool.reset();
        try {
            jobs.wait();
            ADD_FAILURE() << "the item was lost";
        } catch (const weir::error& failure) {
            EXPECT_EQ(failure.code(), manner == 1 ? errc::cancelled : errc::closed);
            EXPECT_TRUE(support::contains(failure.what(), "not tried again: try1"));
        }
    }
}

TEST(Retry, KeepsItsTurnInAnOrderedDispatcher) {
    weir::thread_pool pool({.max_threads = 1});
    std::atomic<int> tries = 0;
    support::journal log;
    dispatcher(pool, doing(flaky(tries, 1)),
               noting(log, {.ordered = true, .retry = retrying(2, 2ms)}))
        .run(up_to(4));
    EXPECT_EQ(log.text(), "0 1 2 3");
}

// The time limit.

TEST(TimeLimit, StopsEachTryThatOverrunsThoughThePoolIsFull) {
    weir::thread_pool pool({.max_threads = 1, .queue_capacity = 0});
    support::journal log;
    int tries = 0;
    stoppable_step overrun = [&](int /*item*/, const std::stop_token& stop) {
        await_stop(stop);
        if (++tries < 3) throw std::runtime_error("late");
    };
    const steady::time_point began = steady::now();
    dispatcher(
        pool, [&] { return overrun; }, noting(log, {.retry = retrying(3, 0ms), .time_limit = 5ms}))
        .run(up_to(1));
    EXPECT_GE(steady::now() - began, 15ms);
    EXPECT_EQ(log.text(), "0");
}

TEST(TimeLimit, LeavesOtherTriesAloneAndCancelStillStopsThem) {
    weir::thread_pool pool;
    gate started(2);
    stoppable_step body = [&](int item, const std::stop_token& stop) {
        EXPECT_FALSE(stop.stop_requested());
        if (item != -1) return;
        started.wait();
        await_stop(stop);
    };
    dispatcher jobs(pool, [&] { return body; }, {.time_limit = 1h});
    EXPECT_TRUE(jobs.run(up_to(100)));
    jobs.push(-1);
    started.wait();
    jobs.cancel();
    jobs.wait();
    EXPECT_EQ(jobs.stats().succeeded, 101U);
}

// The rate limit.

TEST(RateLimit, NoSecondHasMoreStartsAndLateWakeUpsCostNone) {
    using weir::detail::time_point;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed, cert-*): repeatable
    for (const std::size_t rate : {1U, 7U, 1000U, 50'000U}) {
        for (const unsigned most_late_us : {1'500U, 300'000U}) {
            weir::detail::pace_rule rule(static_cast<double>(rate));
            std::vector<time_point> starts(1);
            ASSERT_TRUE(rule.try_start(starts[0]));
            const auto late = [&] { return 1us * (random() % most_late_us); };
            while (starts.size() <= 4 * rate) {
                const time_point woken = std::max(starts.back(), rule.next()) + late();
                const time_point began = woken + late();
                for (std::size_t due = rule.due(woken); due != 0; --due) {
                    rule.start_due(began);
                    starts.push_back(began);
                }
            }
            for (std::size_t i = rate; i != starts.size(); ++i) {
                ASSERT_GE(starts[i] - starts[i - rate], 1s) << rate << " a second, start " << i;
            }
            if (most_late_us == 1'500) {
                EXPECT_LE(starts[4 * rate] - starts[0], 4030ms);
            }
        }
    }
}

TEST(RateLimit, CountsRetriesAndAllowsNoBurstAfterAStall) {
    weir::thread_pool pool;
    std::atomic<int> tries = 0;
    dispatcher jobs(pool, doing(flaky(tries, 10)), {.retry = retrying(11, 0ms), .rate_limit = 500});
    pool.pause();
    for (const int item : up_to(11)) jobs.push(item);
    EXPECT_FALSE(jobs.wait_for(20ms));
    const steady::time_point began = steady::now();
    pool.resume();
    jobs.wait();
    EXPECT_EQ(tries, 21);
    EXPECT_GE(steady::now() - began, 40ms);
}

TEST(RateLimit, ItemsWaitWithoutAThreadUntilCancelOrShutdown) {
    for (const bool cancels : {true, false}) {
        weir::thread_pool pool({.max_threads = 1});
        support::journal log;
        dispatcher jobs(pool, doing(), noting(log, {.rate_limit = cancels ? 1e-4 : 1e-300}));
        for (const int item : up_to(3)) jobs.push(item);
        pool.wait_idle();
        EXPECT_EQ(log.text(), "0");
        cancels ? jobs.cancel() : pool.shutdown();
        jobs.wait();
        EXPECT_EQ(log.text(), cancels ? "0 1:cancelled 2:cancelled" : "0 1:closed 2:closed");
    }
}

// Order per key.

TEST(OrderKey, OtherKeysGoOnWhileOneIsHeldUpAndFollowersTakeNoThread) {
    weir::thread_pool pool({.max_threads = 2});
    support::journal log;
    gate held;
    dispatcher jobs(pool, doing([&](int item) { item == 0 ? held.wait() : void(); }),
                    noting(log, {.order_key = parity}));
    for (const int item : up_to(6)) jobs.push(item);
    ASSERT_TRUE(support::eventually([&] { return reported(jobs) == 3; }));
    EXPECT_EQ(log.text(), "1 3 5");
    held.open();
    jobs.wait();
    EXPECT_EQ(log.text(), "1 3 5 0 2 4");
}

TEST(OrderKey, FollowersOutlastAShutdownAndKeepTheirOrderOnCancel) {
    for (const bool cancels : {true, false}) {
        weir::thread_pool pool({.max_threads = 2});
        support::journal log;
        gate held;
        dispatcher jobs(pool, doing([&](int /*item*/) { held.wait(); }),
                        noting(log, {.order_key = one_key}));
        for (const int item : up_to(3)) jobs.push(item);
        ASSERT_TRUE(held.reached_by(1));
        cancels ? jobs.cancel() : pool.shutdown();
        held.open();
        jobs.wait();
        EXPECT_EQ(log.text(), cancels ? "0 1:cancelled 2:cancelled" : "0 1 2");
    }
}

TEST(OrderKey, AKeyFunctionThatThrowsFailsItsItemOnly) {
    weir::thread_pool pool;
    support::journal log;
    const auto key = [](int item) { return item == 1 ? throw std::runtime_error("keyless") : "k"; };
    dispatcher(pool, doing(), noting(log, {.ordered = true, .order_key = key})).run(up_to(3));
    EXPECT_EQ(log.text(), "0 1:keyless 2");
}

// Concurrent callbacks.

TEST(ConcurrentCallbacks, RunAtOnceAndKeepTheirPlacesUntilTheyReturn) {
    weir::thread_pool pool({.max_threads = 3});
    gate held;
    dispatcher jobs(pool, doing(),
                    {.task_limit = 3,
                     .on_result = [&](int /*item*/) { held.wait(); },
                     .concurrent_callbacks = true});
    for (const int item : up_to(3)) jobs.push(item);
    ASSERT_TRUE(held.reached_by(3));
    EXPECT_EQ(jobs.try_push(3).error(), errc::full);
    held.open();
    jobs.wait();
    expect_whole_limit(jobs);
}

// All of them together.

options everything(options chosen, bool concurrent) {
    chosen.retry = retrying(3, 20us);
    chosen.time_limit = 1h;
    chosen.rate_limit = 1e6;
    chosen.order_key = [](int item) { return item % 5; };
    chosen.concurrent_callbacks = concurrent;
    return chosen;
}

TEST(Pipeline, EachKeysItemsRunAndAreReportedInOrderWhateverCutsTheRunShort) {
    constexpr int items = 300;
    for (const int round : up_to(60)) {
        struct lane {  // plain, since a key has one thread at a time
            int last_run = -1, tries = 0, last_reported = -1;
        };
        std::array<lane, 5> lanes;
        const auto lane_of = [&](int item) -> lane& {
            return lanes.at(static_cast<unsigned>(item) % 5);
        };
        std::atomic<int> reports = 0;
        const auto report = [&](int item, const auto&... /*error*/) {
            const int before = std::exchange(lane_of(item).last_reported, item);
            EXPECT_EQ(before, item < 5 ? -1 : item - 5);
            ++reports;
        };
        const step body = [&](int item) {
            lane& own = lane_of(item);
            EXPECT_GE(item, std::exchange(own.last_run, item));
            if (++own.tries % 7 < 3) throw std::runtime_error("flaky");
        };

        weir::thread_pool pool({.max_threads = 4, .queue_capacity = round % 7});
        const options chosen{.task_limit = 16,
                             .ordered = round % 3 == 0,
                             .on_result = report,
                             .on_error = report,
                             .adaptive = round % 5 == 0};
        dispatcher jobs(pool, doing(body), everything(chosen, round % 3 == 1));
        gate halfway;
        const std::jthread spoiler([&] {
            halfway.wait();
            if (round % 4 == 1) jobs.cancel();
            if (round % 4 == 2) pool.shutdown();
            if (round % 4 == 3) pool.shutdown_now();
        });
        int pulled = 0;
        jobs.run(batches([&](std::size_t /*most*/, std::vector<int>& out, const std::stop_token&) {
            EXPECT_LE(jobs.stats().in_flight, 16U);
            if (pulled == items / 2) halfway.open();
            out.push_back(pulled++);
            return pulled != items;
        }));
        EXPECT_EQ(reports, pulled);
        EXPECT_EQ(reported(jobs), pulled);
    }
}

TEST(Pipeline, NoItemIsLostWhenMemoryRunsOut) {
    for (std::int64_t nth = 1;; ++nth) {
        weir::thread_pool pool({.core_threads = 1, .max_threads = 1, .on_error = [](auto&&) {}});
        pool.prestart();
        std::atomic<int> tries = 0;
        dispatcher jobs(pool, doing(flaky(tries, 1)),
                        everything({.on_error = [](int, const std::exception_ptr&) {}}, false));
        pool.pause();
        for (const int item : {0, 5, 1}) jobs.push(item);
        const support::failing_allocation scarce(nth);
        pool.resume();
        jobs.wait();
        const bool was_short = scarce.happened();
        ASSERT_EQ(reported(jobs), 3);
        if (!was_short) break;
    }
}

TEST(Pipeline, ACallbackMayDestroyTheDispatcherWhileItemsWait) {
    for (const bool concurrent : {false, true}) {
        weir::thread_pool pool;
        std::optional<dispatcher> jobs;
        std::atomic<int> tries = 0;
        support::journal log;
        gate pushed;
        auto alive = std::make_shared<int>();
        const std::weak_ptr<int> callback = alive;
        const auto report = [&, alive = std::move(alive)](int item) {
            pushed.wait();
            if (item == 0) jobs.reset();
            log.note(std::to_string(item));
        };
        jobs.emplace(pool, doing(flaky(tries, 2)), everything({.on_result = report}, concurrent));
        for (const int item : {0, 5, 10}) jobs->push(item);
        pushed.open();
        EXPECT_TRUE(support::eventually([&] { return callback.use_count() == 1; }));
        EXPECT_EQ(log.text(), "0 5 10");
    }
}

TEST(Pipeline, D6AnotherTaskOfAOneThreadPoolMayRunItAndWaitForResultsInItsSource) {
    for (const bool concurrent : {false, true}) {
        weir::thread_pool pool({.max_threads = 1, .queue_capacity = 0});
        support::journal log;
        std::atomic<int> tries = 0;
        on_worker(pool, [&] {
            dispatcher jobs(pool, doing(flaky(tries, 2)),
                            everything(noting(log, {.task_limit = 2}), concurrent));
            EXPECT_TRUE(jobs.run(std::vector{0, 5, 10}));
            tries = 0;
            stream echo([&](int item) { EXPECT_EQ(reported(jobs), 3 + item); });
            EXPECT_TRUE(jobs.run(echo | std::views::take(2)));
        });
        EXPECT_EQ(log.text(), "0 5 10 0 1");
    }
}

TEST(Pipeline, D6OwnConcurrentCallbacksMayNotWait) {
    weir::thread_pool pool;
    std::optional<dispatcher> jobs;
    const step misuse = [&](int /*item*/) { EXPECT_ERROR(errc::would_deadlock, jobs->wait()); };
    jobs.emplace(pool, doing(misuse), options{.on_result = misuse, .concurrent_callbacks = true});
    EXPECT_TRUE(jobs->run(up_to(2)));
}

/// A task of `keyed` waits for `other`, whose task waits for what follows the first by its key.
TEST(Pipeline, D6ADeadlockThroughAKeyIsFound) {
    for (const bool by_run : {false, true}) {
        weir::thread_pool pool({.max_threads = 4});
        std::optional<dispatcher> keyed;
        std::atomic<int> victims = 0;
        const auto attempt = [&](const std::function<void()>& call) {
            if (support::code_of(call) == errc::would_deadlock) ++victims;
        };
        dispatcher other(pool, doing([&](int /*item*/) {
                             attempt([&] {
                                 if (by_run) return static_cast<void>(keyed->run(std::vector{1}));
                                 for (const int item : {1, 2}) keyed->push(item);
                             });
                         }));
        keyed.emplace(pool, doing([&](int item) {
                          if (item == 0) attempt([&] { other.run(up_to(1)); });
                      }),
                      options{.task_limit = 2, .order_key = one_key});
        keyed->push(0);
        keyed->wait();
        other.wait();
        keyed->wait();
        EXPECT_EQ(victims, 1);
    }
}

}  // namespace
}  // namespace dispatcher_test
