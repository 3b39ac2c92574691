// Short runs under contention. `widget::uses` is a plain int, so a double loan shows as a lost
// count, or to ThreadSanitizer as a race.

#include <latch>
#include <mutex>
#include <optional>
#include <random>
#include <stdexcept>
#include <vector>

#include "fixture.hpp"

namespace object_pool_test {
namespace {

using weir::when_exhausted;

void together(int count, const std::function<void(int)>& body) {
    std::latch start(count);
    std::vector<std::jthread> threads(static_cast<std::size_t>(count));
    for (int index = 0; std::jthread& thread : threads) {
        thread = std::jthread([&, own = index++] {
            start.arrive_and_wait();
            body(own);
        });
    }
}

int total_uses(pool& widgets) {
    std::vector<lease> all(widgets.stats().idle);
    int total = 0;
    for (lease& one : all) total += (one = widgets.acquire())->uses;
    return total;
}

TEST(ObjectPool, LendsEachObjectToOneBorrowerAtATime) {
    constexpr int rounds = 20'000;
    for (const int size : {1, 3}) {
        workshop shop;
        pool widgets(shop.factory(), {.max_size = size});
        together(6, [&](int) {
            for (int i = 0; i != rounds; ++i) ++widgets.acquire()->uses;
        });
        EXPECT_EQ(total_uses(widgets), 6 * rounds);
        EXPECT_LE(shop.made, size);
    }
}

TEST(ObjectPool, TakesAnObjectSafelyFromAThreadThatIsUsingItAtFullSpeed) {
    workshop shop;
    pool widgets(shop.factory(), {.max_size = 1});
    std::atomic<int> owners_uses = 0;
    std::jthread owner([&](const std::stop_token& stop) {
        for (int uses = 1; !stop.stop_requested(); ++uses) {
            ++widgets.acquire()->uses;
            owners_uses.store(uses, std::memory_order_relaxed);
        }
    });
    constexpr int thefts = 200;
    constexpr int time_to_regain_bias = 2 * weir::detail::platform::bias_embargo;
    for (int i = 0; i != thefts; ++i) {
        await([&, from = owners_uses.load()] { return owners_uses > from + time_to_regain_bias; });
        ++widgets.acquire()->uses;
    }
    owner = {};
    EXPECT_EQ(total_uses(widgets), owners_uses + thefts);
}

TEST(ObjectPool, NeverHasMoreObjectsThanSimultaneousBorrowers) {
    for (const int size : {1, 2, 64}) {
        workshop shop;
        pool widgets(shop.factory(), {.max_size = size, .when_exhausted = when_exhausted::grow});
        together(3, [&](int) {
            for (int i = 1; i != 20'000; ++i) {
                lease one = widgets.acquire();
                if (i % 1500 == 0) one.discard();
            }
        });
        EXPECT_LE(shop.peak, 3);
        EXPECT_LE(shop.alive, size);
    }
}

TEST(ObjectPool, TakesReturnsFromOtherThreadsWithoutMakingMore) {
    workshop shop;
    pool widgets(shop.factory(), {.max_size = 64});
    std::mutex mutex;
    lease passed;
    constexpr int rounds = 10'000;
    together(3, [&](int) {
        for (int i = 0; i != rounds; ++i) {
            lease one = widgets.acquire();
            ++one->uses;
            const std::lock_guard lock(mutex);
            swap(one, passed);
        }
    });
    passed.reset();
    EXPECT_EQ(total_uses(widgets), 3 * rounds);
    EXPECT_LE(shop.made, 3 + 1);
}

void borrow_at_random(pool& widgets, unsigned choice, const std::function<void(lease&)>& pass_on) {
    lease one = choice % 3 == 0   ? widgets.acquire()
                : choice % 3 == 1 ? widgets.try_acquire()
                                  : widgets.try_acquire_for(50us);
    if (!one) return;
    ++one->uses;
    one->broken = choice % 41 == 0;
    if (choice % 43 == 0) one.discard();
    if (choice % 7 == 0) pass_on(one);
}

TEST(ObjectPool, TheBooksBalanceWhileEverythingFailsAtOnce) {
    workshop shop;
    shop.before_make = [&] {
        if (shop.calls % 5 == 0) throw std::runtime_error("refused");
    };
    pool widgets(shop.factory(), {.max_size = 4,
                                  .min_idle = 1,
                                  .validate = [](widget& idle) { return !idle.broken; },
                                  .reset =
                                      [](widget& used) {
                                          if (used.uses == 30) throw std::runtime_error("worn");
                                      },
                                  .idle_timeout = 1ms,
                                  .max_lifetime = 3ms,
                                  .max_backoff = 0s});
    std::mutex mutex;
    lease passed;
    const auto pass_on = [&](lease& one) {
        const std::lock_guard lock(mutex);
        swap(one, passed);
    };
    together(6, [&](int index) {
        std::minstd_rand random(static_cast<unsigned>(index + 1));
        for (int i = 0; i != 3000; ++i) {
            const auto choice = static_cast<unsigned>(random());
            const std::string failure =
                message_of([&] { borrow_at_random(widgets, choice, pass_on); });
            EXPECT_TRUE(failure.empty() || failure == "refused") << failure;
            if (choice % 97 == 0) widgets.resize(2 + choice % 3);
            const weir::object_pool_stats now = widgets.stats();
            EXPECT_TRUE(now.idle <= 4 && now.leased <= 4 - now.idle);
        }
    });
    passed.reset();
    widgets.close();
    await([&] { return widgets.stats().destroyed == static_cast<unsigned>(shop.made); });
    EXPECT_LE(shop.peak, 4);
}

TEST(ObjectPool, ReturnsAndThreadExitsMayRaceWithThePoolsEnd) {
    for (int round = 0; round != 200; ++round) {
        workshop shop;
        std::optional<pool> widgets(std::in_place, shop.factory());
        lease foreign = widgets->acquire();
        std::latch borrowed(3);
        together(3, [&](int index) {
            const lease own = index == 0 ? widgets->acquire() : nullptr;
            borrowed.arrive_and_wait();
            if (index == 1) foreign.reset();
            if (index == 2) widgets.reset();
        });
        EXPECT_EQ(shop.alive, 0);
    }
}

TEST(ObjectPool, HoldsAHundredThousandObjects) {
    workshop shop;
    pool widgets(shop.factory(), {.max_size = weir::unbounded});
    for (int round = 0; round != 2; ++round) {
        std::vector<lease> all(100'000);
        for (lease& one : all) one = widgets.acquire();
    }
    EXPECT_EQ(books(widgets), "idle 100000, leased 0, created 100000, destroyed 0");
}

}  // namespace
}  // namespace object_pool_test
