#include <array>
#include <filesystem>
#include <limits>
#include <memory>
#include <stop_token>

#include <weir/keyed_pool.hpp>

#include "coroutine.hpp"
#include "support/system.hpp"

namespace object_pool_test {
namespace {

using support::gate;

std::ptrdiff_t thread_count() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

support::routine run_with(pool& widgets, std::function<void(widget&)> body) {
    const lease held = co_await widgets.async_acquire();
    body(*held);
}

TEST(AsyncAcquire, GoesOnAtOnceIfItNeedNotWait) {
    workshop shop;
    pool plain(shop.factory());
    pool checked(shop.factory(), {.validate = [](widget&) { return true; }});
    for (pool* widgets : {&plain, &plain, &checked, &checked}) {
        outcome result;
        borrow_into(result, widgets->async_acquire());
        EXPECT_TRUE(result.held);
        EXPECT_EQ(result.thread, std::this_thread::get_id());
    }
    EXPECT_EQ(shop.made, 2);
}

TEST(AsyncAcquire, AHelpersSlowThreadLocalHoldsUpNoDeadline) {
    struct slow_to_end {
        ~slow_to_end() { hold->wait(); }
        const gate* hold;
    };
    workshop shop;
    gate ending;
    pool widgets(shop.factory(), {.max_size = 1});
    lease held = widgets.acquire();
    run_with(widgets, [&](widget&) { static thread_local const slow_to_end own{&ending}; });
    held.reset();
    EXPECT_TRUE(ending.reached_by(1));

    held = widgets.acquire();
    outcome late;
    borrow_into(late, widgets.async_acquire(1ms));
    late.wait();
    EXPECT_FALSE(late.held);
    ending.open();
}

TEST(AsyncAcquire, AHelpersThreadLocalMayOwnThePool) {
    workshop shop;
    auto widgets = std::make_shared<pool>(shop.factory(), options{.max_size = 1});
    lease held = widgets->acquire();
    run_with(*widgets, [widgets](widget&) { static thread_local const auto own = widgets; });
    widgets.reset();
    held.reset();
    await([&] { return shop.alive == 0; });
}

TEST(AsyncAcquire, AKeyThatDoesNotEqualItselfIsServed) {
    workshop shop;
    weir::keyed_pool<double, widget> widgets([&](double /*key*/) { return widget(shop); },
                                             {.max_size = 1});
    lease held = widgets.acquire(1.0);
    outcome result;
    borrow_into(result, widgets.async_acquire(std::numeric_limits<double>::quiet_NaN()));
    held.reset();
    result.wait();
    EXPECT_TRUE(result.held);
}

TEST(AsyncAcquire, AThousandWaitOnNoThreadAndAreServedInOrder) {
    SKIP_WITHOUT_PROC();
    workshop shop;
    pool widgets(shop.factory(), {.max_size = 1});
    lease held = widgets.acquire();
    const auto threads = thread_count();
    for (int turn = 0; turn != 1000; ++turn) {
        run_with(widgets, [turn](widget& mine) { EXPECT_EQ(mine.uses++, turn); });
    }
    EXPECT_EQ(widgets.stats().waiting, 1000U);
    EXPECT_LE(thread_count(), threads + 2);  // the keeper, and a sanitizer's own
    held.reset();
    EXPECT_EQ(widgets.acquire()->uses, 1000);
}

TEST(AsyncAcquire, IsNeverResumedInsideAReturnAndMakesUseOfAFreedPlace) {
    workshop shop;
    pool widgets(shop.factory(), {.max_size = 1});
    lease held = widgets.acquire();
    outcome result;
    borrow_into(result, widgets.async_acquire());
    held.discard();
    result.wait();
    EXPECT_EQ(result.held->id, 2);
    EXPECT_NE(result.thread, std::this_thread::get_id());
}

TEST(AsyncAcquire, EndsOnItsDeadlineOnAStopRequestAndOnClose) {
    workshop shop;
    pool widgets(shop.factory(), {.max_size = 1, .max_wait = weir::forever});
    const lease held = widgets.acquire();
    std::stop_source stop;
    std::array<outcome, 4> results;
    borrow_into(results[0], widgets.async_acquire());
    borrow_into(results[1], widgets.async_acquire(1h, stop.get_token()));
    borrow_into(results[2], widgets.async_acquire(2ms));
    results[2].wait();
    EXPECT_TRUE(contains(results[2].failure, "timed out"));
    stop.request_stop();
    results[1].wait();
    EXPECT_EQ(results[1].failure, "weir: cancelled");
    borrow_into(results[3], widgets.async_acquire(stop.get_token()));
    EXPECT_EQ(results[3].failure, "weir: cancelled");
    EXPECT_FALSE(results[0].done);
    widgets.close();
    results[0].wait();
    EXPECT_EQ(results[0].failure, "weir: closed");
}

TEST(AsyncAcquire, PassesOnTheFactorysErrorAndRefusals) {
    workshop shop;
    pool widgets(shop.factory(), {.max_size = 1, .max_waiters = 1});
    lease held = widgets.acquire();
    std::array<outcome, 2> results;
    for (outcome& result : results) borrow_into(result, widgets.async_acquire());
    EXPECT_TRUE(contains(results[1].failure, "full"));
    shop.before_make = support::thrower{"refused"};
    held.discard();
    results[0].wait();
    EXPECT_EQ(results[0].failure, "refused");
}

TEST(AsyncAcquire, ADestroyedCoroutineLeavesTheLine) {
    workshop shop;
    pool widgets(shop.factory(), {.max_size = 1});
    lease held = widgets.acquire();
    outcome result;
    borrow_into(result, widgets.async_acquire()).start().destroy();
    EXPECT_EQ(widgets.stats().waiting, 0U);
    held.reset();
    EXPECT_TRUE(widgets.try_acquire());
}

TEST(AsyncAcquire, ACoroutineThatBlocksHoldsUpNoOther) {
    workshop shop;
    gate both(2);
    pool widgets(shop.factory(), {.max_size = 2});
    auto held = take(widgets, 2);
    for (int i = 0; i != 2; ++i) run_with(widgets, [&](widget&) { both.wait(); });
    held.clear();
    EXPECT_TRUE(both.reached_by(2));
}

TEST(AsyncAcquire, TheResumedCoroutineMayDestroyThePool) {
    workshop shop;
    auto widgets = std::make_unique<pool>(shop.factory(), options{.max_size = 1});
    lease held = widgets->acquire();
    run_with(*widgets, [&](widget&) { widgets.reset(); });
    held.reset();
    await([&] { return shop.alive == 0; });
}

}  // namespace
}  // namespace object_pool_test
