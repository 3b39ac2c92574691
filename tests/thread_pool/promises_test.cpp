// The ten promises of thread_pool.

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "fixture.hpp"

namespace thread_pool_test {
namespace {

TEST(ThreadPool, T1RunsEachAcceptedTaskOnce) {
    std::vector<int> runs(5000);
    thread_pool pool({.max_threads = 4, .queue_capacity = 100});
    for (int& count : runs) pool.post([&count] { ++count; });
    EXPECT_EQ(books(pool), "accepted 5000, completed 5000, failed 0, rejected 0, dropped 0");
    EXPECT_EQ(std::ranges::count(runs, 1), 5000);
}

TEST(ThreadPool, T1ADroppedTaskNeverRunsAndItsFutureSaysWhy) {
    for (const auto& [policy, reason] : {std::pair(when_full::discard, errc::full),
                                         std::pair(when_full::discard_oldest, errc::displaced)}) {
        probe_log log;
        thread_pool pool(one_thread(0, policy));
        gate hold;
        occupy(pool, hold);
        future<void> dropped = pool.submit(probe(log));
        EXPECT_ERROR(reason, dropped.get());
        hold.open();
        EXPECT_EQ(books(pool), "accepted 2, completed 1, failed 0, rejected 0, dropped 1");
        EXPECT_EQ(log.calls, 0);
    }
}

TEST(ThreadPool, T1AHandedOutTaskCompletesItsFutureWhenRunOrDestroyed) {
    thread_pool pool(one_thread(2));
    gate hold;
    occupy(pool, hold);
    future<int> run = pool.submit(answer);
    future<int> destroyed = pool.submit(answer);

    std::vector<task> unstarted = pool.shutdown_now();
    ASSERT_EQ(unstarted.size(), 2U);
    EXPECT_FALSE(run.ready() || destroyed.ready());
    unstarted[0]();
    unstarted.clear();
    EXPECT_EQ(run.get(), 42);
    EXPECT_ERROR(errc::cancelled, destroyed.get());
    hold.open();
    EXPECT_EQ(books(pool), "accepted 3, completed 1, failed 0, rejected 0, dropped 2");
}

TEST(ThreadPool, T1EveryWayInReportsClosedAfterShutdown) {
    for (const when_full policy : {when_full::block, when_full::reject, when_full::caller_runs,
                                   when_full::discard, when_full::discard_oldest}) {
        thread_pool pool(one_thread(1, policy));
        gate hold;
        occupy(pool, hold);
        pool.post(nothing);
        pool.shutdown();

        EXPECT_ERROR(errc::closed, pool.post(nothing));
        EXPECT_ERROR(errc::closed, pool.submit(nothing));
        EXPECT_EQ(pool.try_post(nothing).error(), errc::closed);
        EXPECT_EQ(pool.try_post_for(weir::forever, nothing).error(), errc::closed);
        hold.open();
        EXPECT_EQ(books(pool), "accepted 2, completed 2, failed 0, rejected 4, dropped 0");
    }
}

TEST(ThreadPool, T2RefusesOnlyWhenFull) {
    for (const growth order : {growth::eager, growth::queue_first}) {
        for (const int capacity : {0, 1, 255, 256, 1000}) {
            thread_pool pool({.max_threads = 3, .queue_capacity = capacity, .growth = order});
            expect_sound(pool);  // with no thread yet
            expect_sound(pool);
        }
    }
}

TEST(ThreadPool, T2APlaceIsFreeBeforeItsFutureIsReady) {
    thread_pool pool(one_thread(0, when_full::reject));
    for (int round = 0; round != 1000; ++round) {
        ASSERT_NO_THROW(pool.submit(answer).get());
        ASSERT_THROW(pool.submit(thrower{"boom"}).get(), std::runtime_error);
    }
    EXPECT_EQ(pool.stats().rejected, 0U);
}

TEST(ThreadPool, T3TasksThatWaitForEachOtherAllStart) {
    for (const std::size_t count : {2U, 7U, 64U}) {
        thread_pool pool({.max_threads = count});
        meet(pool, count);
        meet(pool, count);  // now by waking
        EXPECT_EQ(pool.stats().peak_threads, count);
    }
}

TEST(ThreadPool, T3TasksThatWaitForEachOtherAllStartInAStreamOfShortOnes) {
    thread_pool pool({.max_threads = 4});
    for (int round = 0; round != 5; ++round) {
        const gate meeting(4);
        for (int member = 0; member != 4; ++member) {
            for (int i = 0; i != 2000; ++i) pool.post(nothing);
            pool.post(meeting.task());
        }
        ASSERT_TRUE(meeting.reached_by(4));
    }
}

TEST(ThreadPool, T3WorkDoesNotWaitBehindATaskThatComputes) {
    std::atomic<bool> done = false;
    thread_pool pool({.max_threads = 2});
    pool.post(job([&] {
        while (!done) std::this_thread::yield();
    }));
    EXPECT_TRUE(pool.submit(nothing).wait_for(patience));
    done = true;
}

TEST(ThreadPool, T4UsesAnIdleThreadBeforeMakingOne) {
    thread_pool pool({.max_threads = 16});
    for (int i = 0; i != 2000; ++i) pool.submit(nothing).get();
    EXPECT_EQ(pool.stats().peak_threads, 1U);
}

TEST(ThreadPool, T4FallsToCoreAfterABurstWithNoFurtherCall) {
    for (const std::size_t core : {0U, 2U}) {
        const gate retired(1);
        thread_pool pool({.core_threads = core,
                          .max_threads = 8,
                          .keep_alive = 2ms,
                          .on_thread_stop = retired.task()});
        meet(pool, 8);
        EXPECT_TRUE(retired.reached_by(8 - core));
        ASSERT_TRUE(others_go_quiet(10ms));
        EXPECT_EQ(pool.stats().threads, core);
        expect_balanced(pool);
        meet(pool, 8);
    }
}

TEST(ThreadPool, T4ShrinksThoughAWorkerFellAsleepWhileAnotherWasBeingMade) {
    gate making;
    thread_pool pool({.core_threads = 1,
                      .max_threads = 2,
                      .keep_alive = 30ms,
                      .thread_factory = factory([&](int attempt) {
                          if (attempt == 2) making.wait();
                      })});
    gate hold;
    occupy(pool, hold);
    pool.post(nothing);
    ASSERT_TRUE(making.reached_by(1));
    hold.open();
    ASSERT_TRUE(others_go_quiet());
    making.open();
    ASSERT_TRUE(eventually([&] { return pool.stats().peak_threads == 2; }));
    ASSERT_TRUE(others_go_quiet());
    EXPECT_TRUE(shrinks_under_a_trickle(pool));
}

TEST(ThreadPool, T5EachSubmittersTasksLeaveTheQueueInOrder) {
    std::vector<int> expected(2000);
    std::iota(expected.begin(), expected.end(), 0);
    for (const std::size_t capacity : {std::size_t{16}, weir::unbounded}) {
        std::vector<std::vector<int>> seen(3);
        thread_pool pool(one_thread(capacity));
        std::vector<std::jthread> submitters;
        submitters.reserve(seen.size());
        for (std::vector<int>& own : seen) {
            submitters.emplace_back([&] {
                for (const int i : expected) pool.post([&own, i] { own.push_back(i); });
            });
        }
        submitters.clear();
        pool.wait_idle();
        for (const std::vector<int>& own : seen) EXPECT_EQ(own, expected);
    }
}

TEST(ThreadPool, T5AFloodStarvesNoOtherSubmitter) {
    thread_pool pool(one_thread(8));
    const std::jthread flood([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) static_cast<void>(pool.try_post(nothing));
    });
    for (int i = 0; i != 20; ++i) on_worker(pool, nothing);
}

TEST(ThreadPool, T5ATaskThatPostsItselfStarvesNobody) {
    std::atomic<bool> done = false;
    job again;
    thread_pool pool(one_thread(8));
    again = [&] {
        if (!done) pool.post(again);
    };
    pool.post(again);
    on_worker(pool, nothing);
    done = true;
}

TEST(ThreadPool, T6CapturesAreDestroyedBeforeTheFutureIsReady) {
    for (const bool throws : {false, true}) {
        probe_log log;
        journal errors;
        gate dying;
        log.on_destroy = dying.task();
        if (throws) log.on_call = thrower{"boom"};
        thread_pool pool({.on_error = errors.on_error()});

        const future<void> outcome = pool.submit(probe(log));
        ASSERT_TRUE(dying.reached_by(1));
        EXPECT_FALSE(outcome.ready());
        dying.open();
        outcome.wait();
        EXPECT_EQ(log.alive, 0);
    }
}

TEST(ThreadPool, T6CapturesAreDestroyedBeforeWaitIdleReturns) {
    probe_log log;
    gate dying;
    log.on_destroy = dying.task();
    thread_pool pool;
    pool.post(probe(log));
    pool.post(large_probe(log));
    ASSERT_TRUE(dying.reached_by(2));

    const background waiter([&] {
        pool.wait_idle();
        EXPECT_EQ(log.alive, 0);
    });
    EXPECT_TRUE(waiter.blocks());
    dying.open();
}

TEST(ThreadPool, T7AWorkerIsAdmittedPastTheBound) {
    thread_pool pool(one_thread(0));
    on_worker(pool, [&] {
        for (int i = 0; i != 600; ++i) pool.post(nothing);
        EXPECT_EQ(pool.stats().queued, 600U);
        EXPECT_EQ(pool.try_post(nothing).error(), errc::full);
    });
    expect_sound(pool);
}

TEST(ThreadPool, T7AnotherPoolsWorkerWaitsLikeAnybodyElse) {
    thread_pool full(one_thread(0));
    thread_pool other;
    gate hold;
    occupy(full, hold);
    on_worker(other, [&] { EXPECT_EQ(full.try_post_for(1ms, nothing).error(), errc::timed_out); });

    future<void> done = other.submit(job([&] {
        EXPECT_NE(full.submit(whereabouts).get(), whereabouts());
        full.wait_idle();
    }));
    ASSERT_TRUE(others_go_quiet());
    EXPECT_EQ(full.stats().accepted, 1U);
    hold.open();
    done.get();
}

TEST(ThreadPool, T7AWaitingWorkerRunsThatTaskAndNoOther) {
    journal events;
    thread_pool pool(one_thread(8));
    on_worker(pool, [&] {
        pool.post(events.task("earlier"));
        const future<void> waited = pool.submit(events.task("waited"));
        future<void> got = pool.submit(events.task("got"));
        EXPECT_FALSE(got.wait_for(1ms));
        got.get();
        waited.wait();
        events.note("end");
    });
    EXPECT_EQ(books(pool), "accepted 4, completed 4, failed 0, rejected 0, dropped 0");
    EXPECT_EQ(events.text(), "got waited end earlier");
}

int fibonacci(thread_pool& pool, int n) {
    if (n < 2) return n;
    future<int> first = pool.submit([&pool, n] { return fibonacci(pool, n - 1); });
    return fibonacci(pool, n - 2) + first.get();
}

TEST(ThreadPool, T7RecursiveForkAndJoinFinishesOnAnyPool) {
    for (const int threads : {1, 3}) {
        thread_pool pool({.max_threads = threads, .queue_capacity = 0});
        on_worker(pool, [&] { EXPECT_EQ(fibonacci(pool, 15), 610); });
        expect_sound(pool);
    }
}

TEST(ThreadPool, T7WaitingForThePoolFromItsOwnWorkerThrows) {
    thread_pool pool;
    on_worker(pool, [&] {
        EXPECT_ERROR(errc::would_deadlock, pool.wait_idle());
        pool.shutdown();
        EXPECT_ERROR(errc::would_deadlock, pool.await_termination(1s));
    });
}

TEST(ThreadPool, T8TheDestructorWaitsAndAcceptsFollowUps) {
    journal events;
    auto owner = std::make_unique<thread_pool>(options{.on_error = events.on_error()});
    thread_pool& pool = *owner;
    gate hold;
    pool.post(job([&] {
        hold.wait();
        pool.post(job([&] { pool.post(events.task("third")); }));
    }));

    const background destroyer([&] { owner.reset(); });
    EXPECT_TRUE(destroyer.blocks());
    hold.open();
    ASSERT_TRUE(destroyer.returns());
    EXPECT_EQ(events.text(), "third");
}

TEST(ThreadPool, T8TheDestructorJoinsEveryThreadRetiredOnesToo) {
    for (const weir::duration keep_alive : {weir::duration(0s), weir::forever}) {
        gate exiting;
        std::atomic<int> running = 0;
        auto pool = std::make_unique<thread_pool>(
            options{.max_threads = 3, .keep_alive = keep_alive, .on_thread_start = [&] {
                        ++running;
                        at_thread_exit([&] {
                            exiting.wait();
                            --running;
                        });
                    }});
        meet(*pool, 3);
        ASSERT_TRUE(settles_at(*pool, keep_alive == 0s ? 0 : 3));

        const background destroyer([&] {
            pool.reset();
            EXPECT_EQ(running, 0);
        });
        EXPECT_TRUE(destroyer.blocks());
        exiting.open();
    }
}

TEST(ThreadPool, T8DestroyedByItsOwnWorkerItFinishesInTheBackground) {
    journal events;
    probe_log hooks;
    auto pool =
        std::make_unique<thread_pool>(options{.max_threads = 1, .on_thread_stop = probe(hooks)});
    gate hold;
    pool->post(job([&] {
        hold.wait();
        pool.reset();
        events.note("destroyed");
    }));
    future<void> queued = pool->submit(events.task("queued"));
    hold.open();
    queued.get();
    EXPECT_EQ(events.text(), "destroyed queued");
    EXPECT_TRUE(eventually([&] { return hooks.objects == 0; })) << "the pool was never freed";
}

TEST(ThreadPool, T9ReportsNoThreadWhenNoneIsAliveAndRecovers) {
    std::atomic<bool> broken = true;
    probe_log log;
    thread_pool pool({.max_threads = 2, .queue_capacity = 2, .thread_factory = factory([&](int) {
                                                                 if (broken)
                                                                     thrower{"out of threads"}();
                                                             })});
    EXPECT_ERROR(errc::no_thread, pool.post(probe(log)));
    EXPECT_ERROR(errc::no_thread, pool.submit(probe(log)));
    EXPECT_EQ(pool.try_post(probe(log)).error(), errc::no_thread);
    EXPECT_EQ(pool.try_post_for(weir::forever, probe(log)).error(), errc::no_thread);
    EXPECT_TRUE(contains(message_of([&] { pool.post(nothing); }), "out of threads"));
    EXPECT_EQ(books(pool), "accepted 0, completed 0, failed 0, rejected 5, dropped 0");

    broken = false;
    expect_sound(pool);
    EXPECT_EQ(log.calls, 0);
}

TEST(ThreadPool, T9RetriesGrowthWithNoFurtherCall) {
    journal errors;
    thread_pool pool({.max_threads = 2,
                      .queue_capacity = 2,
                      .on_error = errors.on_error(),
                      .thread_factory = factory([](int attempt) {
                          if (attempt >= 2 && attempt <= 5) thrower{"not now"}();
                      })});
    meet(pool, 2);
    EXPECT_EQ(errors.text(), "not now") << "a series of failures is reported once";
    expect_sound(pool);
}

/// While some of the pool's user code is stuck at `stuck`, expects all else to go on. The books
/// are checked after `finish`, which must see to it that no post is under way.
void expect_unhindered(thread_pool& pool, gate& stuck, const job& finish = nothing) {
    ASSERT_TRUE(stuck.reached_by(1));
    on_worker(pool, [&] { pool.resize({.queue_capacity = pool.limits().queue_capacity + 1}); });
    EXPECT_GE(pool.stats().accepted, 1U);
    stuck.open();
    finish();
    expect_balanced(pool);
}

/// A hook or action that waits at the gate the first time only.
struct stuck_once {
    template <class... Ignored>
    void operator()(const Ignored&...) const {
        if (stuck.arrivals() == 0) stuck.wait();
    }
    const gate& stuck;
};

TEST(ThreadPool, T10ASlowHookHoldsUpNoOtherWork) {
    for (int which = 0; which != 4; ++which) {
        SCOPED_TRACE(which);
        gate stuck;
        options settings{.on_error = [](const std::exception_ptr&) {}};
        if (which == 0) settings.before_task = stuck_once{stuck};
        if (which == 1) settings.after_task = stuck_once{stuck};
        if (which == 2) settings.on_error = stuck_once{stuck};
        if (which == 3) settings.on_thread_start = stuck_once{stuck};
        thread_pool pool(settings);
        pool.post(thrower{"boom"});
        expect_unhindered(pool, stuck);
    }
}

TEST(ThreadPool, T10ASlowDestructorHoldsUpNoOtherWork) {
    probe_log log;
    gate stuck;
    log.on_destroy = stuck.task();
    thread_pool pool;
    pool.post(probe(log));
    expect_unhindered(pool, stuck);
}

TEST(ThreadPool, T10ASlowRetirementHoldsUpNoOtherWork) {
    for (const bool in_hook : {true, false}) {
        gate stuck;
        thread_pool pool({.max_threads = 1, .keep_alive = 0s, .on_thread_stop = [&] {
                              in_hook ? stuck.wait() : at_thread_exit(stuck.task());
                          }});
        pool.post(nothing);
        expect_unhindered(pool, stuck);
    }
}

TEST(ThreadPool, T10ASlowFactoryHoldsUpNoOtherWork) {
    gate stuck;
    thread_pool pool({.thread_factory = factory([&](int attempt) {
                          if (attempt == 2) stuck.wait();
                      })});
    gate hold;
    occupy(pool, hold);
    pool.post(nothing);
    ASSERT_TRUE(stuck.reached_by(1));
    hold.open();
    pool.wait_idle();
    expect_unhindered(pool, stuck);
}

TEST(ThreadPool, T10ASlowCopyHoldsUpNoOtherSubmitter) {
    for (const bool is_rvalue : {false, true}) {
        probe_log log;
        gate stuck;
        (is_rvalue ? log.on_move : log.on_copy) = stuck.task();
        fragile_probe callable(log);
        thread_pool pool(one_thread(8));
        const background slow(
            [&] { is_rvalue ? pool.post(std::move(callable)) : pool.post(callable); });
        expect_unhindered(pool, stuck, [&] { EXPECT_TRUE(slow.returns()); });
    }
}

TEST(ThreadPool, T10ASlowStartHookDoesNotKeepTasksFromIdleWorkers) {
    gate stuck;
    std::atomic<int> started = 0;
    thread_pool pool({.core_threads = 3, .max_threads = 3, .on_thread_start = [&] {
                          if (++started == 3) stuck.wait();
                      }});
    pool.prestart();
    ASSERT_TRUE(stuck.reached_by(1));
    ASSERT_TRUE(others_go_quiet());
    const gate meeting(2);
    occupy(pool, meeting, 2);
    stuck.open();
}

TEST(ThreadPool, T10UsesNoCpuWithNothingQueued) {
    thread_pool pool({.core_threads = 2, .max_threads = 8});
    pool.prestart();
    EXPECT_TRUE(others_go_quiet(20ms));

    for (int i = 0; i != 10'000; ++i) pool.post(nothing);
    EXPECT_TRUE(others_go_quiet(20ms)) << "after a stream";

    const gate hold;
    occupy(pool, hold, 3);
    EXPECT_TRUE(others_go_quiet(20ms)) << "while tasks sleep";
}

TEST(ThreadPool, T10WaitingForAFullPoolUsesNoCpu) {
    thread_pool pool(one_thread(8));
    gate hold;
    occupy(pool, hold);
    const future<void> queued = pool.submit(nothing);
    const background for_room([&] {
        for (int i = 0; i != 8; ++i) pool.post(nothing);
    });
    const background for_future([&] { queued.wait(); });
    const background for_idleness([&] { pool.wait_idle(); });
    EXPECT_TRUE(others_go_quiet(20ms));
    hold.open();
}

}  // namespace
}  // namespace thread_pool_test
