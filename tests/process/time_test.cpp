#include <gtest/gtest.h>

#include <chrono>
#include <limits>
#include <list>
#include <stdexcept>
#include <thread>

#include <weir/weir.hpp>

#include "process/child.hpp"
#include "process/jam.hpp"
#include "process/pretence.hpp"
#include "support/system.hpp"
#include "support/waiting.hpp"

namespace process {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using real_seconds = std::chrono::duration<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();

const weir::duration no_time[] = {0ns,
                                  -1ns,
                                  -1h,
                                  std::chrono::nanoseconds::min(),
                                  std::chrono::hours::min(),
                                  real_seconds(-infinity),
                                  real_seconds(std::numeric_limits<double>::quiet_NaN())};

/// The last two do not saturate, but are within reach of overflow once the clock is added.
const weir::duration ages[] = {weir::forever,
                               std::chrono::hours::max(),
                               std::chrono::duration<unsigned long long>::max(),
                               real_seconds(infinity),
                               std::chrono::years(291),
                               9'199'999'999'999'000'000ns};

TEST(Time, ZeroAndNegativeLimitsDoNotWait) {
    jam blocked;
    for (const jam::wait& timed : blocked.waits()) {
        for (const weir::duration limit : no_time) EXPECT_FALSE(timed.call(limit)) << timed.name;
        EXPECT_FALSE(timed.call(1ns)) << timed.name;
    }
}

TEST(Time, TheLargestLimitsWaitForAsLongAsItTakes) {
    for (const weir::duration limit : ages) {
        jam blocked;
        std::list<support::background> waiters;
        for (const jam::wait& timed : blocked.waits()) {
            waiters.emplace_back([=] { EXPECT_TRUE(timed.call(limit)) << timed.name; });
            EXPECT_TRUE(waiters.back().blocks()) << timed.name;
        }
        blocked.clear();
    }
}

TEST(Time, KeepAliveMayBeAnyDuration) {
    for (const weir::duration limit : no_time) {
        weir::thread_pool pool({.keep_alive = limit});
        pool.submit([] {}).get();
        EXPECT_TRUE(support::eventually([&] { return pool.stats().threads == 0; }));
    }
    for (const weir::duration limit : ages) {
        weir::thread_pool pool({.keep_alive = limit});
        pool.submit([] {}).get();
        EXPECT_TRUE(support::others_go_quiet());
        EXPECT_EQ(pool.stats().threads, 1U);
        pool.resize({.keep_alive = std::chrono::hours::min()});
        EXPECT_TRUE(support::eventually([&] { return pool.stats().threads == 0; }));
    }
}

TEST(Time, AnObjectPoolsTimesMayBeTheLargest) {
    for (const weir::duration limit : ages) {
        weir::object_pool<int> pool([] { return 0; }, {.max_size = 1,
                                                       .max_wait = limit,
                                                       .idle_timeout = limit,
                                                       .max_lifetime = limit,
                                                       .max_backoff = limit});
        weir::lease<int> held = pool.acquire();
        std::jthread waiter([&] { EXPECT_TRUE(pool.acquire()); });
        EXPECT_TRUE(support::eventually([&] { return pool.stats().waiting == 1; }));
        held.reset();
        waiter.join();
        EXPECT_EQ(pool.stats().destroyed, 0U);
    }
}

TEST(Time, AnObjectPoolRefusesLifetimesOfZeroOrLessAndDoesNotWaitThatLong) {
    using pool_type = weir::object_pool<int>;
    const auto make = [] { return 0; };
    for (const weir::duration limit : no_time) {
        EXPECT_THROW(pool_type(make, {.idle_timeout = limit}), std::invalid_argument);
        EXPECT_THROW(pool_type(make, {.max_lifetime = limit}), std::invalid_argument);
        pool_type pool(make, {.max_size = 1, .max_wait = limit});
        const weir::lease<int> held = pool.acquire();
        EXPECT_THROW(static_cast<void>(pool.acquire()), weir::error);
    }
}

TEST(Time, StepsOfTheWallClockChangeNothing) {
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT)
    SKIP_IF_PORTABLE("steady time limits with this build of libstdc++");
#endif
    constexpr long year = 365L * 24 * 3600;
    EXPECT_TRUE(in_child([] {
        weir::thread_pool pool({.keep_alive = 1h});
        pool.submit([] {}).get();
        weir::object_pool<int> objects([] { return 0; }, {.idle_timeout = 1h, .max_lifetime = 1h});
        jam blocked;

        for (const long step : {year, -year}) {
            wall_clock_step = 0;
            const auto before = std::chrono::system_clock::now();
            for (const jam::wait& timed : blocked.waits()) {
                wall_clock_step = -step;
                const std::jthread mid_wait([&] {
                    std::this_thread::sleep_for(2ms);
                    wall_clock_step = step;
                });
                const auto began = steady_clock::now();
                EXPECT_FALSE(timed.call(10ms)) << timed.name;
                EXPECT_GE(steady_clock::now() - began, 10ms) << timed.name;
                objects.acquire().reset();
            }
            EXPECT_GT(abs(std::chrono::system_clock::now() - before), 24h);
        }
        EXPECT_EQ(pool.stats().threads, 1U);
        EXPECT_EQ(objects.stats().created, 1U);
    }));
}

}  // namespace
}  // namespace process
