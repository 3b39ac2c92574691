#include <algorithm>
#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <ranges>
#include <vector>

#include <weir/bulk.hpp>
#include <weir/for_each.hpp>

#include "compose/fixture.hpp"

namespace compose {
namespace {

void for_each_index(thread_pool& pool, int count, const std::function<void(int)>& body) {
    weir::for_each(pool, std::views::iota(0, count), body);
}

TEST(ForEach, VisitsEachElementOnce) {
    thread_pool pool;
    const auto visit = [](int& visits) { ++visits; };
    for (const std::size_t size : {0U, 1U, 2U, 129U, 4096U, 4097U, 100'003U}) {
        std::vector<int> array(size);
        std::list<int> list(size);
        weir::for_each(pool, array, visit);
        weir::for_each(pool, list, visit);
        EXPECT_EQ(std::ranges::count(array, 1), std::ssize(array));
        EXPECT_EQ(std::ranges::count(list, 1), std::ssize(list));
    }
}

TEST(ForEach, BlockingBodiesGetMaxThreadsAndNoMore) {
    thread_pool pool({.max_threads = 12});
    gate held;
    const support::background loop([&] { for_each_index(pool, 50, [&](int) { held.wait(); }); });
    EXPECT_TRUE(held.reached_by(12));
    EXPECT_TRUE(support::others_go_quiet());
    EXPECT_EQ(held.arrivals(), 12U);
    held.open();
}

TEST(ForEach, ABodyThatHasBeenBriefMayStillBlock) {
    thread_pool pool({.max_threads = 6});
    for (int round = 0; round < 20; ++round) {
        for (int brief = 0; brief < 100; ++brief) for_each_index(pool, 6, [](int) {});
        std::atomic<int> arrivals = 0;
        for_each_index(pool, 6, [&](int) {
            ++arrivals;
            EXPECT_TRUE(eventually([&] { return arrivals == 6; }));
        });
    }
}

TEST(ForEach, ASlowElementHoldsUpLittleElse) {
    thread_pool pool;
    std::atomic<int> done = 0;
    for_each_index(pool, 10'000, [&](int index) {
        if (index == 0) {
            EXPECT_TRUE(eventually([&] { return done >= 9'900; }));
        }
        ++done;
    });
    EXPECT_EQ(done, 10'000);
}

TEST(ForEach, AnExceptionStopsTheLoop) {
    thread_pool pool({.max_threads = 4});
    std::atomic<int> calls = 0;
    const auto body = [&](int index, const std::stop_token& stop) {
        ++calls;
        index == 0 ? support::thrower{"boom"}() : await_stop(stop);
    };
    EXPECT_EQ(message_of([&] { weir::for_each(pool, std::views::iota(0, 100), body); }), "boom");
    EXPECT_LE(calls, 4);
}

TEST(ForEach, NestsOnAnyPool) {
    for (const int threads : {1, 3}) {
        thread_pool pool({.max_threads = threads, .queue_capacity = 0});
        std::atomic<int> calls = 0;
        const auto nested = [&] {
            for_each_index(pool, 30, [&](int) { for_each_index(pool, 30, [&](int) { ++calls; }); });
        };
        nested();
        on_worker(pool, nested);
        EXPECT_EQ(calls, 1800);
    }
}

TEST(ForEach, NeedsOnlyOnePlaceUnderAnyPolicy) {
    for (const when_full policy : {when_full::reject, when_full::discard, when_full::caller_runs,
                                   when_full::discard_oldest}) {
        thread_pool pool({.max_threads = 2, .queue_capacity = 0, .when_full = policy});
        const gate held;
        pool.post(held.task());
        std::atomic<int> calls = 0;
        for_each_index(pool, 1000, [&](int) { ++calls; });
        EXPECT_EQ(calls, 1000);
    }
}

TEST(ForEach, SaysWhyItDidNotRun) {
    held_pool pool({.queue_capacity = 0, .when_full = when_full::discard});
    const auto never = [](int) { ADD_FAILURE(); };
    EXPECT_ERROR(errc::full, for_each_index(pool, 10, never));
    EXPECT_INVALID("body", for_each_index(pool, 10, nullptr));
    pool.shutdown();
    EXPECT_ERROR(errc::closed, for_each_index(pool, 10, never));
}

TEST(ForEach, ShutdownLetsItFinishAndShutdownNowDoesNot) {
    thread_pool pool({.max_threads = 1});
    int calls = 0;
    for_each_index(pool, 100, [&](int) { pool.shutdown(), ++calls; });
    EXPECT_EQ(calls, 100);

    thread_pool stopped({.max_threads = 1});
    EXPECT_ERROR(errc::cancelled,
                 for_each_index(stopped, 100, [&](int) { stopped.shutdown_now(); }));
}

TEST(Bulk, PostsInOrderAndCopiesFromAnLvalue) {
    journal log;
    thread_pool pool({.max_threads = 1});
    std::vector callables{log.task("a"), log.task("b")};
    weir::post_bulk(pool, callables);
    weir::post_bulk(pool, std::views::reverse(callables));
    weir::post_bulk(pool, std::move(callables));
    pool.wait_idle();
    EXPECT_EQ(log.text(), "a b b a a b");
}

TEST(Bulk, LeavesWhatWasRefusedUntouched) {
    journal log;
    held_pool pool({.queue_capacity = 2, .when_full = when_full::reject});
    std::vector<weir::task> jobs;
    for (const char* name : {"a", "b", "c", "d"}) jobs.emplace_back(log.task(name));

    const weir::bulk_status posted = weir::try_post_bulk(pool, jobs);
    EXPECT_EQ(posted.accepted, 2U);
    EXPECT_EQ(posted.outcome.error(), errc::full);
    EXPECT_ERROR(errc::full, weir::post_bulk(pool, std::views::drop(jobs, 2)));
    pool.release();
    pool.wait_idle();
    EXPECT_TRUE(weir::try_post_bulk(pool, std::views::drop(jobs, 2)));
    pool.wait_idle();
    EXPECT_EQ(log.text(), "a b c d");
}

}  // namespace
}  // namespace compose
