// How many threads a pool has: the growth table, the rule behind it, and the faults of the classic
// eager executor.

#include <sstream>
#include <vector>

#include "fixture.hpp"
#include "thread_pool/growth_rule.hpp"

namespace thread_pool_test {
namespace {

/// Threads/queued after each of eight tasks that block, or R for a refusal.
void expect_row(growth order, int core, int max, std::size_t capacity, const std::string& row) {
    thread_pool pool(
        {.core_threads = core, .max_threads = max, .queue_capacity = capacity, .growth = order});
    const gate hold;
    const auto shape = [&] {
        const weir::thread_pool_stats now = pool.stats();
        return std::to_string(now.threads) + '/' + std::to_string(now.queued);
    };
    std::istringstream cells(row);
    for (std::string cell; cells >> cell;) {
        const weir::status posted = pool.try_post(hold.task());
        if (cell == "R") {
            ASSERT_EQ(posted.error(), errc::full);
            continue;
        }
        ASSERT_TRUE(posted);
        // And not merely on the way to something else.
        ASSERT_TRUE(eventually([&] { return shape() == cell; })) << shape() << ", not " << cell;
        ASSERT_TRUE(others_go_quiet(1ms));
        ASSERT_EQ(shape(), cell);
    }
}

TEST(GrowthTable, QueueFirstFillsCoreThenQueueThenMax) {
    expect_row(growth::queue_first, 2, 4, 2, "1/0 2/0 2/1 2/2 3/2 4/2 R R");
}

TEST(GrowthTable, QueueFirstWithNoCoreStillStartsOneThread) {
    expect_row(growth::queue_first, 0, 1, 3, "1/0 1/1 1/2 1/3 R R R R");
}

TEST(GrowthTable, QueueFirstWithNoQueueHandsOffDirectly) {
    expect_row(growth::queue_first, 1, 3, 0, "1/0 2/0 3/0 R R R R R");
}

TEST(GrowthTable, QueueFirstWithAnUnboundedQueueStaysAtCore) {
    expect_row(growth::queue_first, 2, 2, weir::unbounded, "1/0 2/0 2/1 2/2 2/3 2/4 2/5 2/6");
}

TEST(GrowthTable, EagerFillsMaxThenQueue) {
    expect_row(growth::eager, 2, 4, 2, "1/0 2/0 3/0 4/0 4/1 4/2 R R");
}

TEST(GrowthTable, EagerReachesMaxWithAnUnboundedQueue) {
    expect_row(growth::eager, 1, 4, weir::unbounded, "1/0 2/0 3/0 4/0 4/1 4/2 4/3 4/4");
}

/// The same rule told the other way: place tasks one at a time.
std::size_t threads_by_placing(const weir::detail::pool_limits& limits, std::size_t tasks) {
    const std::size_t before_queueing =
        limits.growth == growth::eager ? limits.max_threads : limits.core_threads;
    std::size_t threads = 0;
    for (std::size_t queued = 0; tasks != 0; --tasks) {
        const bool starts = threads == 0 || threads < before_queueing ||
                            (queued == limits.queue_capacity && threads < limits.max_threads);
        if (starts) {
            ++threads;
        } else if (queued < limits.queue_capacity) {
            ++queued;
        }
    }
    return threads;
}

void expect_rule_holds(const weir::detail::pool_limits& limits) {
    for (std::size_t tasks = 0; tasks != 12; ++tasks) {
        ASSERT_EQ(wanted_threads(limits, tasks), threads_by_placing(limits, tasks))
            << tasks << " tasks on " << limits.core_threads << ", " << limits.max_threads << ", "
            << limits.queue_capacity;
    }
}

TEST(GrowthRule, AgreesWithPlacingTasksOneAtATime) {
    for (std::size_t max = 1; max != 6; ++max) {
        for (std::size_t core = 0; core <= max; ++core) {
            for (const std::size_t capacity : std::vector<std::size_t>{0, 1, 3, weir::unbounded}) {
                expect_rule_holds({growth::eager, core, max, capacity, {}});
                expect_rule_holds({growth::queue_first, core, max, capacity, {}});
            }
        }
    }
}

TEST(GrowthRule, PlacesSaturate) {
    const auto places = [](std::size_t max, std::size_t capacity) {
        return weir::detail::pool_limits{growth::eager, 0, max, capacity, {}}.places();
    };
    EXPECT_EQ(places(4, 2), 6U);
    EXPECT_EQ(places(4, weir::unbounded - 1), weir::unbounded);
    EXPECT_EQ(places(weir::unbounded, 2), weir::unbounded);
}

TEST(GrowthRule, OnlyTasksThatMayBeBlockingGetMoreThreadsThanCpus) {
    using weir::detail::wanted_awake;
    EXPECT_GE(wanted_awake(0ns, 0, 2), 1U) << "somebody must be awake";
    EXPECT_EQ(wanted_awake(10ns, 1, 2), 1U) << "sharing would cost more than it gains";
    EXPECT_EQ(wanted_awake(5us, 1, 2), 2U);
    EXPECT_EQ(wanted_awake(5us, 2, 2), 2U);
    EXPECT_GT(wanted_awake(1ms, 8, 2), 8U);
}

TEST(GrowthRule, SubmittersMayAlwaysWakeOneWorkerAndAllForLongTasks) {
    EXPECT_EQ(weir::detail::wake_allowance(0ns), 1U);
    EXPECT_EQ(weir::detail::wake_allowance(1ms), 4U);
}

TEST(GrowthRule, OnlyShortTasksInQuickSuccessionAreAStream) {
    using weir::detail::is_stream;
    EXPECT_TRUE(is_stream(1000, 100us, 50ns));
    EXPECT_FALSE(is_stream(1000, 100us, 1ms));
    EXPECT_FALSE(is_stream(1000, 1s, 50ns));
    EXPECT_FALSE(is_stream(0, 0ns, 0ns));
}

TEST(ClassicFault, OverflowsLeaveNoPhantomTasksBehind) {
    for (const when_full policy : {when_full::caller_runs, when_full::discard}) {
        thread_pool pool({.max_threads = 2, .queue_capacity = 0, .when_full = policy});
        gate hold;
        occupy(pool, hold, 2);
        for (int i = 0; i != 100; ++i) pool.post(nothing);
        hold.open();
        expect_balanced(pool);

        pool.resize({.max_threads = 8});
        for (int i = 0; i != 100; ++i) pool.submit(nothing).get();
        EXPECT_EQ(pool.stats().peak_threads, 2U);
    }
}

TEST(ClassicFault, NotOneThreadTooMany) {
    for (const std::size_t tasks : {1U, 2U, 4U, 8U}) {
        thread_pool pool({.max_threads = 16});
        for (int round = 0; round != 20; ++round) meet(pool, tasks);
        ASSERT_TRUE(others_go_quiet());
        EXPECT_EQ(pool.stats().peak_threads, tasks);
    }
}

TEST(ClassicFault, NoTaskIsStrandedByARetiringThread) {
    thread_pool pool({.max_threads = 4});
    for (int round = 0; round != 300 && !HasFailure(); ++round) {
        pool.resize({.keep_alive = round % 10 * 20us});
        meet(pool, 4);
    }
    expect_balanced(pool);
}

TEST(ClassicFault, NoRefusalWhileThreadsIdle) {
    thread_pool pool({.core_threads = 8, .max_threads = 8, .queue_capacity = 0});
    pool.prestart();
    for (int burst = 0; burst != 200; ++burst) {
        for (int i = 0; i != 8; ++i) ASSERT_TRUE(pool.try_post(nothing));
        pool.wait_idle();
    }
}

TEST(ClassicFault, ATrickleDoesNotKeepEveryThreadAlive) {
    thread_pool pool({.max_threads = 16, .keep_alive = 50ms});
    meet(pool, 16);
    EXPECT_TRUE(shrinks_under_a_trickle(pool));
}

}  // namespace
}  // namespace thread_pool_test
