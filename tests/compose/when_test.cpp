#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <weir/then.hpp>
#include <weir/timers.hpp>
#include <weir/when.hpp>

#include "compose/fixture.hpp"

namespace compose {
namespace {

using weir::when_all;
using weir::when_any;

std::vector<future<int>> submit_values(thread_pool& pool, int count) {
    std::vector<future<int>> futures(static_cast<std::size_t>(count));
    for (int value = 0; future<int>& each : futures) each = submit_value(pool, value++);
    return futures;
}

TEST(WhenAll, GivesResultsInOrder) {
    thread_pool pool;
    EXPECT_EQ(when_all(submit_values(pool, 4)).get(), (std::vector{0, 1, 2, 3}));
    const auto submit = [&](int value) { return submit_value(pool, value); };
    EXPECT_EQ(when_all(std::views::iota(5, 7) | std::views::transform(submit)).get(),
              (std::vector{5, 6}));
}

TEST(WhenAll, GivesATupleOfMixedResults) {
    thread_pool pool;
    int target = 0;
    future<int> named = submit_value(pool, 1);
    auto [number, nothing, owner, same] =
        when_all(named, pool.submit([] {}), pool.submit([] { return std::make_unique<int>(2); }),
                 pool.submit([&]() -> int& { return target; }))
            .get();
    EXPECT_EQ(number, 1);
    EXPECT_EQ(*owner, 2);
    EXPECT_EQ(&same, &target);
}

TEST(WhenAll, OfNothingIsReady) {
    auto none = when_all(std::vector<future<int>>());
    ASSERT_TRUE(none.ready());
    EXPECT_TRUE(none.then([](const std::vector<int>& results) { return results.empty(); }).get());
}

TEST(WhenAll, WaitsForAllThenFailsAsTheFirstDoes) {
    journal log;
    thread_pool pool({.on_error = log.on_error()});
    gate slow;
    future<int> first = submit_failure(pool, "first");
    future<int> second = submit_failure(pool, "second");
    first.wait();
    second.wait();
    auto all = when_all(pool.submit(slow.task()), first, second);
    EXPECT_FALSE(all.ready());
    slow.open();
    EXPECT_EQ(message_of([&] { all.get(); }), "first");
    EXPECT_EQ(log.text(), "second");
}

TEST(WhenAll, GivesTheReasonForADrop) {
    held_pool pool({.queue_capacity = 2, .when_full = when_full::discard});
    auto all = when_all(submit_values(pool, 3));
    pool.release();
    EXPECT_ERROR(errc::full, all.get());
}

TEST(WhenAll, AnInvalidFutureLeavesTheOthersAlone) {
    thread_pool pool;
    std::vector<future<int>> futures = submit_values(pool, 2);
    futures.emplace_back();
    EXPECT_THROW(static_cast<void>(when_all(futures)), std::future_error);
    EXPECT_THROW(static_cast<void>(when_any(futures[0], futures[2])), std::future_error);
    EXPECT_EQ(futures[0].get() + futures[1].get(), 1);
}

TEST(WhenAll, CancelCancelsEveryInput) {
    held_pool pool;
    auto all = when_all(submit_values(pool, 3));
    EXPECT_TRUE(all.cancel());
    EXPECT_ERROR(errc::cancelled, all.get());
    pool.release();
    pool.wait_idle();
    EXPECT_EQ(pool.stats().dropped, 3U);
}

TEST(WhenAll, OutlivesItsPools) {
    future<std::tuple<int, int>> both;
    {
        thread_pool one;
        thread_pool other;
        both = when_all(submit_value(one, 1), submit_value(other, 2));
    }
    ASSERT_TRUE(both.ready());
    EXPECT_EQ(both.get(), std::tuple(1, 2));
}

TEST(WhenAll, TheOnlyWorkerMayWait) {
    thread_pool pool({.max_threads = 1});
    on_worker(pool, [&] { EXPECT_EQ(when_all(submit_values(pool, 100)).get().size(), 100U); });
}

TEST(WhenAll, TheOnlyWorkerRunsAContinuationThatAnotherPoolSetsOff) {
    thread_pool pool({.max_threads = 1});
    held_pool other;
    gate waiting;
    waiting.open();
    future<int> outer = pool.submit([&] {
        return when_all(pool.submit(waiting.task()), other.submit([] {}))
            .then([] { return 1; })
            .get();
    });
    ASSERT_TRUE(waiting.reached_by(1));
    other.release();
    EXPECT_EQ(outer.get(), 1);
}

TEST(WhenAny, TakesTheFirstSuccessAndCancelsTheRest) {
    thread_pool pool({.max_threads = 2, .on_error = [](const std::exception_ptr&) {}});
    gate started;
    gate winner;
    future<int> failed = submit_failure(pool, "early");
    failed.wait();
    future<int> running = submit_until_stopped(pool, started);
    future<int> winning = pool.submit([&] { return winner.wait(), 7; });
    ASSERT_TRUE(started.reached_by(1) && winner.reached_by(1));
    future<int> queued = pool.submit([] { return 8; }).then([](int) { return ADD_FAILURE(), 9; });
    future<int> any = when_any(failed, queued, running, winning);
    winner.open();
    EXPECT_EQ(any.get(), 7);
    pool.wait_idle();
    EXPECT_EQ(pool.stats().dropped, 1U);
}

TEST(WhenAny, DoesNotWaitForALoser) {
    thread_pool pool;
    const gate slow;
    future<void> loser = pool.submit(slow.task());
    ASSERT_TRUE(slow.reached_by(1));
    when_any(loser, pool.submit([] {})).get();
}

TEST(WhenAny, FailsIfAllDo) {
    journal log;
    thread_pool pool({.on_error = log.on_error()});
    EXPECT_EQ(
        message_of([&] { when_any(submit_failure(pool, "a"), submit_failure(pool, "b")).get(); }),
        "a");
    EXPECT_EQ(log.text(), "b");
    EXPECT_INVALID("when_any", static_cast<void>(when_any(std::vector<future<int>>())));
}

TEST(WhenAny, ShutdownNowCancelsIt) {
    held_pool pool;
    future<int> any = when_any(submit_values(pool, 3));
    pool.shutdown_now();
    EXPECT_ERROR(errc::cancelled, any.get());
}

TEST(WhenAny, TheOnlyWorkerMayWaitAndStopsAtTheFirstSuccess) {
    thread_pool pool({.max_threads = 1});
    on_worker(pool, [&] { EXPECT_EQ(when_any(submit_values(pool, 10)).get(), 0); });
    pool.wait_idle();
    EXPECT_EQ(pool.stats().dropped, 9U);
}

TEST(WhenAny, AWaitingWorkerIsNotCaughtInALoser) {
    thread_pool pool({.max_threads = 3});
    gate answered;
    on_worker(pool, [&] {
        future<int> slow = pool.submit([wait = answered.task()] { return wait(), 1; });
        EXPECT_EQ(when_any(slow, submit_value(pool, 2)).get(), 2);
    });
}

TEST(WhenAny, RacesLeaveNothingBehind) {
    auto capture = std::make_shared<int>();
    thread_pool pool;
    const auto entrant = [&] { return pool.submit([capture] { return capture; }); };
    for (int round = 0; round < 2000; ++round) {
        ASSERT_EQ(when_any(entrant(), entrant(), when_any(entrant(), entrant())).get(), capture);
    }
    pool.wait_idle();
    EXPECT_EQ(capture.use_count(), 1);
}

TEST(LongChain, OfJoinsEndsInEitherWay) {
    for (const bool cancels : {false, true}) {
        held_pool pool;
        future<void> chain = pool.submit([] {});
        for (int i = 0; i < long_chain / 5; ++i) chain = when_any(when_all(chain));
        if (cancels) chain.cancel();
        pool.release();
        EXPECT_EQ(support::code_of([&] { chain.get(); }) == errc::cancelled, cancels);
    }
}

TEST(WhenAny, AWorkerBringsOnTimersThatFindNoRoom) {
    thread_pool pool({.max_threads = 1, .queue_capacity = 0});
    const auto soon = [&] {
        return weir::submit_after(pool, std::chrono::milliseconds(1), [] { return 1; });
    };
    on_worker(pool, [&] { EXPECT_EQ(when_any(soon(), soon()).get(), 1); });
}

}  // namespace
}  // namespace compose
