// Threads, pools and leases that end in any order; fork(); memory.

#include <cstdio>
#include <cstdlib>
#include <latch>
#include <list>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "fixture.hpp"
#include "support/system.hpp"

namespace object_pool_test {
namespace {

using weir::errc;

TEST(ObjectPool, TheDestructorEndsWaitsAndReachesOtherThreadsObjects) {
    workshop shop;
    std::optional<pool> widgets(std::in_place, shop.factory(), options{.max_size = 1});
    const lease held = widgets->acquire();
    const std::jthread waiter(
        [&, &doomed = *widgets] { EXPECT_ERROR(errc::closed, (void)doomed.acquire()); });
    await_waiters(*widgets, 1);
    widgets.emplace(shop.factory());
    const resident other(*widgets);
    widgets.reset();
    EXPECT_EQ(shop.alive, 1);
}

TEST(ObjectPool, TheFactoryEndsWithThePoolOrItsLastLease) {
    const auto token = std::make_shared<int>();
    weir::lease<int> held;
    {
        weir::object_pool<int> numbers([token] { return 0; });
        held = numbers.acquire();
    }
    held.reset();
    EXPECT_EQ(token.use_count(), 1);
}

TEST(ObjectPool, ALeaseMayOutliveTheThreadThatBorrowedIt) {
    workshop shop;
    pool widgets(shop.factory());
    lease held;
    elsewhere([&] { held = widgets.acquire(); });
    elsewhere([&] { held.reset(); });  // most likely on the same stack
    EXPECT_EQ(books(widgets), "idle 1, leased 0, created 1, destroyed 0");
}

TEST(ObjectPool, WorksInThreadLocalsThatEndAfterThePoolsOwn) {
    struct late_user {
        ~late_user() {
            held.reset();
            settle_in(*own);
            EXPECT_EQ(books(*own), "idle 1, leased 1, created 2, destroyed 0");
        }
        lease outlives_pool;
        std::optional<pool> own;
        lease held;
    };
    workshop shop;
    elsewhere([&] {
        thread_local late_user user;
        user.own.emplace(shop.factory());
        settle_in(*user.own);
        user.outlives_pool = user.own->acquire();
        user.held = user.own->acquire();
    });
    EXPECT_EQ(shop.made, 2);
}

[[noreturn]] void exit_with_statics() {
    static const struct reporter {
        ~reporter() {
            std::fprintf(stderr, "made %d, alive %d", shop.made.load(), shop.alive.load());
        }
        mutable workshop shop;
    } last;
    static lease outlives_pool;
    static pool widgets(last.shop.factory(), {.idle_timeout = 1h});
    static const struct late_user {
        ~late_user() { settle_in(widgets); }
    } user;
    outlives_pool = widgets.acquire();
    settle_in(widgets);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): the point of the test
}

TEST(ObjectPool, WorksInStaticsWhileTheProgramExits) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(exit_with_statics(), testing::ExitedWithCode(0), "made 2, alive 0");
}

TEST(ObjectPool, AnObjectMayHoldALeaseOfItsOwnPool) {
    struct node {
        weir::lease<node> next;
    };
    weir::object_pool<node> nodes([] { return node(); });
    weir::lease<node> head = nodes.acquire();
    head->next = nodes.acquire();
    head->next->next = nodes.acquire();
    head.discard();
    EXPECT_EQ(nodes.stats().leased, 1U);
    nodes.close();
    EXPECT_EQ(nodes.stats().destroyed, 3U);
}

TEST(ObjectPool, MayBeDestroyedFromItsOwnBackgroundThread) {
    workshop shop;
    std::latch built(1);
    std::latch factory_gone(1);
    std::unique_ptr<pool> widgets;
    std::shared_ptr<std::latch> on_end(&factory_gone, [](std::latch* done) { done->count_down(); });
    widgets = std::make_unique<pool>(
        [&, on_end = std::move(on_end)] {
            built.wait();
            widgets.reset();
            return widget(shop);
        },
        options{.min_idle = 1});
    built.count_down();
    factory_gone.wait();
    EXPECT_EQ(shop.made, 1);
}

TEST(ObjectPool, AForkedChildIsRefusedAndLeavesTheParentsObjectsAlone) {
    SKIP_WITHOUT_FORK();
    for (const bool with_hooks : {false, true}) {
        workshop shop;
        const pid_t parent = getpid();
        const auto only_in_parent = [parent] {
            if (getpid() != parent) _exit(2);
        };
        shop.before_destroy = only_in_parent;
        options chosen{.name = "db", .idle_timeout = 1h};
        if (with_hooks) chosen.reset = [&](widget&) { only_in_parent(); };
        std::optional<pool> widgets(std::in_place, shop.factory(), chosen);
        std::vector<lease> held(3);
        for (lease& one : held) one = widgets->acquire();
        settle_in(*widgets);

        EXPECT_TRUE(support::holds_in_child([&] {
            held[0].discard();
            held.clear();
            const bool refused =
                message_of([&] { (void)widgets->acquire(); }) ==
                    "db: the pool was inherited through fork(): closed" &&
                support::code_of([&] { (void)widgets->try_acquire(); }) == errc::closed &&
                support::code_of([&] { (void)widgets->stats(); }) == errc::closed &&
                support::code_of([&] { widgets->resize(1); }) == errc::closed;
            widgets->close();
            widgets.emplace(shop.factory());
            return refused && widgets->acquire()->id == 5;
        }));
        EXPECT_EQ(books(*widgets), "idle 1, leased 3, created 4, destroyed 0");
    }
}

class ObjectPoolMemoryTest : public testing::Test {
    void SetUp() override {
        if (!sees_allocations()) GTEST_SKIP() << "operator new is not the fixture's here";
    }
};

TEST_F(ObjectPoolMemoryTest, TheBooksBalanceWhicheverAllocationFails) {
    int failures = 0;
    for (int nth = 1; nth <= 4; ++nth) {
        workshop shop;
        elsewhere([&] {
            fail_aligned_allocation(nth);
            std::optional<pool> widgets;
            std::vector<lease> held;
            while (held.size() != 2) {
                try {
                    if (!widgets) widgets.emplace(shop.factory(), options{.max_size = 2});
                    held.push_back(widgets->acquire());
                } catch (const std::bad_alloc&) {
                    ++failures;
                }
            }
            held.clear();
            EXPECT_EQ(books(*widgets), "idle 2, leased 0, created 2, destroyed 0");
        });
    }
    EXPECT_EQ(failures, 3);  // the pool and two objects; a thread can do without its seats
}

TEST_F(ObjectPoolMemoryTest, ASteadyBorrowAllocatesNothing) {
    workshop shop;
    pool widgets(shop.factory());
    widgets.acquire().reset();
    const long before = aligned_blocks();
    fail_aligned_allocation(1);
    settle_in(widgets);
    fail_aligned_allocation(0);
    EXPECT_EQ(aligned_blocks(), before);
}

TEST_F(ObjectPoolMemoryTest, ChurnOfThreadsLeavesMemoryFlat) {
    workshop shop;
    pool widgets(shop.factory());
    elsewhere([&] { widgets.acquire().reset(); });
    const long before = aligned_blocks();
    for (int i = 0; i != 100; ++i) elsewhere([&] { widgets.acquire().reset(); });
    EXPECT_EQ(aligned_blocks(), before);
}

TEST_F(ObjectPoolMemoryTest, ChurnOfPoolsLeavesMemoryFlat) {
    workshop shop;
    const long before = aligned_blocks();
    elsewhere([&] {
        for (int i = 0; i != 1000; ++i) pool(shop.factory()).acquire().reset();
        const auto seats = std::tuple_size_v<weir::detail::pooling::seat_table>;
        EXPECT_LE(aligned_blocks() - before, static_cast<long>(seats) + 1);
    });
    EXPECT_EQ(aligned_blocks(), before);
}

TEST(ObjectPool, OneThreadMayUseManyPoolsInTurn) {
    workshop shop;
    std::list<pool> pools;
    for (int i = 0; i != 100; ++i) pools.emplace_back(shop.factory());
    for (int round = 0; round != 3; ++round) {
        int id = 0;
        for (pool& widgets : pools) EXPECT_EQ(widgets.acquire()->id, ++id);
    }
}

}  // namespace
}  // namespace object_pool_test
