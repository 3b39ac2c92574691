#include <algorithm>
#include <any>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <weir/task_group.hpp>

#include "compose/fixture.hpp"

namespace compose {
namespace {

using namespace std::chrono_literals;
using support::thrower;
using weir::task_group;

int fibonacci(thread_pool& pool, int n) {
    if (n < 2) return n;
    int left = 0;
    int right = 0;
    task_group group(pool);
    group.post([&] { left = fibonacci(pool, n - 1); });
    group.post([&] { right = fibonacci(pool, n - 2); });
    group.wait();
    return left + right;
}

int nest(thread_pool& pool, int depth) {
    int reached = 0;
    task_group group(pool);
    if (depth != 0) group.post([&] { reached = nest(pool, depth - 1) + 1; });
    group.wait();
    return reached;
}

TEST(TaskGroup, WaitCoversTasksTheirFollowUpsAndTheirCaptures) {
    thread_pool pool;
    task_group group(pool);
    const auto count = std::make_shared<std::atomic<int>>();
    for (int round = 1; round <= 20; ++round) {
        for (int i = 0; i < 100; ++i)
            group.post([&group, count] { group.post([count] { ++*count; }); });
        EXPECT_TRUE(group.wait());
        ASSERT_EQ(*count, 100 * round);
        ASSERT_EQ(count.use_count(), 1);
    }
}

TEST(TaskGroup, TasksThatWaitForEachOtherAllStart) {
    thread_pool pool({.max_threads = 6});
    task_group group(pool);
    for (int round = 0; round < 20; ++round) {
        const gate all_here(6);
        for (int i = 0; i < 6; ++i) group.post(all_here.task());
        if (round % 2 == 0) {
            EXPECT_TRUE(all_here.reached_by(6));
        }
        group.wait();
    }
}

TEST(TaskGroup, TheFirstFailureStopsTheRestAndIsRethrown) {
    journal log;
    thread_pool pool({.max_threads = 2, .on_error = log.on_error()});
    task_group group(pool);
    gate both(3);
    group.post([&](const std::stop_token& stop) {
        both.wait();
        await_stop(stop);
        thrower{"second"}();
    });
    group.post([&] { both.wait(), thrower{"first"}(); });
    ASSERT_TRUE(both.reached_by(2));
    group.post(log.task("unstarted"));
    both.open();
    pool.wait_idle();
    EXPECT_EQ(message_of([&] { group.wait(); }), "first");
    EXPECT_EQ(log.text(), "second");

    group.post([](const std::stop_token& stop) { EXPECT_FALSE(stop.stop_requested()); });
    EXPECT_TRUE(group.wait());
}

TEST(TaskGroup, CancelSkipsTheUnstartedAndStopsTheRunning) {
    journal log;
    thread_pool pool({.max_threads = 1});
    task_group group(pool);
    gate started(1);
    group.post([&](const std::stop_token& stop) { started.wait(), await_stop(stop); });
    ASSERT_TRUE(started.reached_by(1));
    group.post(log.task("before"));
    group.cancel();
    group.post(log.task("after"));
    EXPECT_FALSE(group.wait());
    group.post(log.task("again"));
    EXPECT_TRUE(group.wait());
    EXPECT_EQ(log.text(), "again");
}

TEST(TaskGroup, TheDestructorWaitsAndReportsAnUnreadFailure) {
    journal log;
    thread_pool pool({.on_error = log.on_error()});
    task_group(pool).post(thrower{"unread"});
    EXPECT_EQ(log.text(), "unread");
}

TEST(TaskGroup, AWaiterRunsOnlyItsOwnGroupsTasksInOrder) {
    journal log;
    held_pool pool;
    task_group other(pool);
    task_group own(pool);
    pool.post(log.task("plain"));
    other.post(log.task("other"));
    own.post(log.task("a"));
    own.post(log.task("b"));
    own.wait();
    EXPECT_EQ(log.text(), "a b");
    pool.release();
    pool.wait_idle();
    EXPECT_EQ(log.text(), "a b plain other");
}

TEST(TaskGroup, NestsOnAnyPool) {
    for (const int threads : {1, 2, 8}) {
        for (const int capacity : {0, 1000}) {
            thread_pool pool({.max_threads = threads, .queue_capacity = capacity});
            EXPECT_EQ(fibonacci(pool, 16), 987);
            on_worker(pool, [&] { EXPECT_EQ(fibonacci(pool, 16), 987); });
            EXPECT_EQ(nest(pool, 1000), 1000);
        }
    }
}

TEST(TaskGroup, RecursionAndLoopsLeaveFewTicketsInThePool) {
    for (const bool has_hooks : {false, true}) {
        weir::thread_pool_options options{.max_threads = 1};
        if (has_hooks) options.before_task = [](const weir::task_info&) {};
        thread_pool pool(options);
        on_worker(pool, [&] {
            for (int i = 0; i < 100; ++i) EXPECT_EQ(fibonacci(pool, 12), 144);
            EXPECT_LE(pool.stats().queued, 12U);
        });
    }
}

TEST(TaskGroup, ATaskGetsTheContextOfItsOwnGroup) {
    journal log;
    std::string trace;
    std::string current;
    held_pool pool({.before_task =
                        [&](const weir::task_info& info) {
                            current = std::any_cast<std::string>(info.context);
                        },
                    .capture_context = [&] { return std::any(trace); }});
    trace = "earlier";
    task_group(pool).post([] {});
    trace = "later";
    task_group group(pool);
    group.post([&] { log.note(current); });
    pool.release();
    pool.wait_idle();
    EXPECT_EQ(log.text(), "later");
}

TEST(TaskGroup, ADropIsAFailureWithItsReason) {
    const auto failure_under = [](weir::thread_pool_options options) {
        options.queue_capacity = 1;
        held_pool pool(std::move(options));
        task_group group(pool);
        group.post([] {});
        group.post([] {});
        return support::code_of([&] { group.wait(); });
    };
    EXPECT_EQ(failure_under({.when_full = when_full::discard}), errc::full);
    EXPECT_EQ(failure_under({.when_full = when_full::discard_oldest}), errc::displaced);
    EXPECT_EQ(failure_under({.on_rejected = [](weir::task) {}}), errc::cancelled);
    EXPECT_FALSE(failure_under({.when_full = when_full::caller_runs}));
}

TEST(TaskGroup, AFullPoolsPolicyAppliesToTheNewTask) {
    journal log;
    held_pool pool({.queue_capacity = 1, .when_full = when_full::discard});
    task_group accepted(pool);
    task_group discarded(pool);
    accepted.post(log.task("accepted"));
    discarded.post(log.task("discarded"));
    EXPECT_ERROR(errc::full, discarded.wait());
    EXPECT_TRUE(accepted.wait());
    EXPECT_EQ(log.text(), "accepted");
}

TEST(TaskGroup, AStaleTaskExpires) {
    thread_pool pool({.max_queue_time = 1ms});
    pool.pause();
    task_group group(pool);
    group.post([] { ADD_FAILURE(); });
    EXPECT_ERROR(errc::expired, group.wait());
}

TEST(TaskGroup, ARefusalIsThrownAndIsNoFailure) {
    journal log;
    held_pool pool({.queue_capacity = 1, .when_full = when_full::reject});
    task_group group(pool);
    group.post(log.task("accepted"));
    EXPECT_ERROR(errc::full, group.post(log.task("refused")));
    EXPECT_INVALID("task", group.post(weir::task()));
    EXPECT_TRUE(group.wait());
    pool.shutdown();
    EXPECT_ERROR(errc::closed, group.post(log.task("late")));
    EXPECT_TRUE(group.wait());
    EXPECT_EQ(log.text(), "accepted");
}

TEST(TaskGroup, ShutdownNowStopsItThoughTheTasksAreKept) {
    thread_pool pool({.max_threads = 1});
    task_group group(pool);
    gate started(1);
    group.post([&](const std::stop_token& stop) { started.wait(), await_stop(stop); });
    ASSERT_TRUE(started.reached_by(1));
    group.post([] { ADD_FAILURE(); });
    const std::vector<weir::task> kept = pool.shutdown_now();
    EXPECT_ERROR(errc::cancelled, group.wait());
}

TEST(TaskGroup, AWaiterRespectsAPause) {
    journal log;
    thread_pool pool;
    pool.pause();
    task_group group(pool);
    group.post(log.task("ran"));
    const support::background waiter([&] { group.wait(); });
    EXPECT_TRUE(waiter.blocks());
    EXPECT_EQ(log.text(), "");
    pool.resume();
    EXPECT_TRUE(waiter.returns());
    EXPECT_EQ(log.text(), "ran");
}

TEST(TaskGroup, APauseHoldsANewTaskThoughWorkersWereOnTheirWayForOldOnes) {
    journal log;
    gate on_their_way;
    const auto hold_workers = [&, own = std::this_thread::get_id()](const weir::task_info&) {
        if (std::this_thread::get_id() != own) on_their_way.wait();
    };
    thread_pool pool({.core_threads = 2, .max_threads = 2, .before_task = hold_workers});
    task_group group(pool);
    group.post([] {});
    group.post([] {});
    EXPECT_TRUE(on_their_way.reached_by(2));
    group.wait();
    pool.pause();
    group.post(log.task("ran"));
    on_their_way.open();
    EXPECT_TRUE(support::eventually([&] { return pool.stats().running == 0; }));
    EXPECT_EQ(log.text(), "");
    pool.resume();
    group.wait();
    EXPECT_EQ(log.text(), "ran");
}

TEST(TaskGroup, AWaiterHearsOfThePausesEndWithNoWorkersHelp) {
    for (const auto end_pause : {&thread_pool::resume, &thread_pool::shutdown}) {
        held_pool pool;
        pool.pause();
        task_group group(pool);
        group.post([] {});
        const support::background waiter([&] { group.wait(); });
        EXPECT_TRUE(waiter.blocks());
        (pool.*end_pause)();
        EXPECT_TRUE(waiter.returns());
    }
}

TEST(TaskGroup, WaitInItsOwnTaskThrows) {
    thread_pool pool;
    task_group group(pool);
    group.post([&] { group.wait(); });
    EXPECT_ERROR(errc::would_deadlock, group.wait());
}

TEST(TaskGroup, ItsOwnTaskMayHoldItsLastOwner) {
    journal log;
    held_pool pool;
    auto group = std::make_shared<task_group>(pool);
    group->post([group, &log] { log.note("owner"); });
    group->post(log.task("other"));
    group.reset();
    pool.release();
    pool.wait_idle();
    EXPECT_EQ(log.text(), "owner other");
}

TEST(TaskGroup, OutlivesItsThreadAndItsPoolAndThenHoldsNothing) {
    const auto hook_capture = std::make_shared<int>();
    std::optional<thread_pool> pool(weir::thread_pool_options{.on_error = [hook_capture](auto) {}});
    std::optional<task_group> group;
    std::thread([&] { group.emplace(*pool); }).join();
    group->post(thrower{"kept"});
    task_group(*pool).post([] {});
    pool.reset();
    EXPECT_EQ(message_of([&] { group->wait(); }), "kept");
    EXPECT_ERROR(errc::closed, group->post([] {}));
    group.reset();
    EXPECT_EQ(hook_capture.use_count(), 1);
}

TEST(TaskGroup, ShutdownNowEndsAWaitThatAPauseHeldBack) {
    thread_pool pool;
    pool.pause();
    task_group group(pool);
    group.post([] { ADD_FAILURE(); });
    const support::background waiter([&] { EXPECT_ERROR(errc::cancelled, group.wait()); });
    EXPECT_TRUE(waiter.blocks());
    const std::vector<weir::task> kept = pool.shutdown_now();
    EXPECT_TRUE(waiter.returns());
}

TEST(TaskGroup, AHandlerThatThrowsRefusesOnlyTheNewTask) {
    journal log;
    held_pool pool({.queue_capacity = 1, .on_rejected = [](weir::task) { thrower{"no"}(); }});
    task_group group(pool);
    group.post(log.task("accepted"));
    EXPECT_EQ(message_of([&] { group.post(log.task("refused")); }), "no");
    EXPECT_TRUE(group.wait());
    EXPECT_EQ(log.text(), "accepted");
}

TEST(TaskGroup, AWaiterCannotRunATaskThatIsBeingRefused) {
    journal log;
    gate in_handler;
    held_pool pool({.queue_capacity = 1, .on_rejected = [&](weir::task) {
                        in_handler.wait();
                        thrower{"no"}();
                    }});
    task_group group(pool);
    group.post(log.task("accepted"));
    const support::background poster(
        [&] { EXPECT_EQ(message_of([&] { group.post(log.task("refused")); }), "no"); });
    EXPECT_TRUE(in_handler.reached_by(1));
    EXPECT_TRUE(group.wait());
    group.post(log.task("later"));
    in_handler.open();
    EXPECT_TRUE(poster.returns());
    EXPECT_TRUE(group.wait());
    EXPECT_EQ(log.text(), "accepted later");
}

TEST(TaskGroup, ATaskThatAHandlerKeepsRunsOnce) {
    journal log;
    std::vector<weir::task> kept;
    held_pool pool({.queue_capacity = 0,
                    .on_rejected = [&](weir::task job) { kept.push_back(std::move(job)); }});
    task_group group(pool);
    group.post(log.task("by-handler"));
    kept.back()();
    group.post(log.task("by-waiter"));
    EXPECT_TRUE(group.wait());
    kept.back()();
    EXPECT_EQ(log.text(), "by-handler by-waiter");
}

TEST(TaskGroup, APauseDoesNotHoldATaskThatAHandlerKeeps) {
    journal log;
    weir::task kept;
    held_pool pool(
        {.queue_capacity = 0, .on_rejected = [&](weir::task job) { kept = std::move(job); }});
    pool.pause();
    task_group group(pool);
    group.post(log.task("ran"));
    kept();
    EXPECT_EQ(log.text(), "ran");
    pool.resume();
}

TEST(TaskGroup, ADiscardedTaskThatIsKeptFailsOnlyItsOwnGroup) {
    journal log;
    weir::task kept;
    held_pool pool({.queue_capacity = 1,
                    .when_full = when_full::discard,
                    .on_dropped = [&](weir::task& job, errc) { kept = std::move(job); }});
    task_group first(pool);
    task_group second(pool);
    first.post(log.task("accepted"));
    second.post(log.task("discarded"));
    kept = {};
    EXPECT_TRUE(first.wait());
    EXPECT_ERROR(errc::cancelled, second.wait());
    EXPECT_EQ(log.text(), "accepted");
}

TEST(TaskGroup, APostWaitsForAPlace) {
    journal log;
    held_pool pool({.queue_capacity = 0});
    const support::background poster([&] {
        task_group group(pool);
        for (const char* const name : {"a", "b", "c"}) group.post(log.task(name));
        EXPECT_TRUE(support::eventually([&] { return log.text() == "a b c"; }));
        EXPECT_TRUE(group.wait());
    });
    EXPECT_TRUE(poster.blocks());
    pool.release();
    EXPECT_TRUE(poster.returns());
}

}  // namespace
}  // namespace compose
