// Short races between many threads, after which the books must balance.

#include <array>
#include <latch>
#include <memory>
#include <random>
#include <stdexcept>
#include <stop_token>
#include <vector>

#include "fixture.hpp"

namespace thread_pool_test {
namespace {

/// Runs `body` on `count` threads that set off together, and gives each its number.
void race(unsigned count, const std::function<void(unsigned)>& body) {
    std::latch start(count);
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (unsigned number = 0; number != count; ++number) {
        threads.emplace_back([&, number] {
            start.arrive_and_wait();
            body(number);
        });
    }
}

/// Uses every way in at random, and keeps its own books to hold against the pool's.
class customers {
public:
    explicit customers(thread_pool& pool) : pool_(pool) {}

    /// False once the pool is closed.
    bool call(std::minstd_rand& random) {
        const std::error_code refusal = offer(random() % 7);
        ++(refusal ? refused_ : accepted_);
        return refusal != errc::closed;
    }

    void audit() {
        expect_balanced(pool_);
        const weir::thread_pool_stats now = pool_.stats();
        EXPECT_EQ(now.accepted, accepted_);
        EXPECT_EQ(now.rejected, refused_);
        EXPECT_EQ(now.completed, static_cast<std::uint64_t>(log_.calls));
        EXPECT_EQ(log_.objects, 0);
    }

private:
    std::error_code offer(std::uint_fast32_t way) {
        if (way == 0) return pool_.try_post(probe(log_)).error();
        if (way == 1) return pool_.try_post_for(20us, large_probe(log_)).error();
        if (way == 2) return code_of([&] { pool_.post(probe(log_)); });
        if (way == 3) return code_of([&] { pool_.post(large_probe(log_)); });
        return code_of([&] {
            future<void> outcome = pool_.submit(probe(log_));
            if (way == 4) outcome.wait();
            if (way == 5 && outcome.cancel()) {
                EXPECT_ERROR(errc::cancelled, outcome.get());
            }
        });
    }

    thread_pool& pool_;
    probe_log log_;
    std::atomic<std::uint64_t> accepted_ = 0;
    std::atomic<std::uint64_t> refused_ = 0;
};

TEST(ThreadPoolStress, EveryPolicyKeepsItsBooksWhileBeingResized) {
    for (const when_full policy : {when_full::block, when_full::reject, when_full::caller_runs,
                                   when_full::discard, when_full::discard_oldest}) {
        for (const growth order : {growth::eager, growth::queue_first}) {
            thread_pool pool(
                {.max_threads = 2, .queue_capacity = 4, .growth = order, .when_full = policy});
            customers crowd(pool);
            race(4, [&](unsigned number) {
                std::minstd_rand random(number + 1);
                for (int i = 0; i != 1000; ++i) {
                    crowd.call(random);
                    if (i % 100 != 0) continue;
                    pool.resize({.core_threads = random() % 2,
                                 .max_threads = 1 + random() % 4,
                                 .queue_capacity = random() % 8,
                                 .keep_alive = random() % 3 * 50us});
                }
            });
            crowd.audit();
            expect_sound(pool);
        }
    }
}

TEST(ThreadPoolStress, ShutdownAmongSubmittersLosesNothing) {
    for (unsigned round = 0; round != 100 && !HasFailure(); ++round) {
        thread_pool pool({.max_threads = 2, .queue_capacity = round % 4, .keep_alive = 0s});
        customers crowd(pool);
        race(3, [&](unsigned number) {
            std::minstd_rand random(3 * round + number + 1);
            for (unsigned i = 0; crowd.call(random); ++i) {
                if (i == round / 4) round % 3 == 0 ? pool.shutdown() : void(pool.shutdown_now());
            }
        });
        ASSERT_TRUE(pool.await_termination(patience));
        crowd.audit();
    }
}

TEST(ThreadPoolStress, NobodyIsRefusedWhileThereIsAPlaceForEach) {
    thread_pool pool({.max_threads = 2, .queue_capacity = 2, .when_full = when_full::reject});
    race(4, [&](unsigned) {
        for (int i = 0; i != 1000; ++i) ASSERT_NO_THROW(pool.submit(nothing).get());
    });
}

TEST(ThreadPoolStress, TheLimitsHoldAtEveryInstant) {
    std::atomic<int> running = 0;
    thread_pool pool({.max_threads = 3, .queue_capacity = 5});
    const job counted = [&] {
        EXPECT_LE(++running, 3);
        const weir::thread_pool_stats now = pool.stats();
        EXPECT_LE(now.threads, 3U);
        EXPECT_LE(now.running, 3U);
        EXPECT_LE(now.in_flight, 8U);
        --running;
    };
    race(4, [&](unsigned) {
        for (int i = 0; i != 2000; ++i) pool.post(counted);
    });
    EXPECT_EQ(books(pool), "accepted 8000, completed 8000, failed 0, rejected 0, dropped 0");
}

TEST(ThreadPoolStress, ABacklogOfEveryKindOfTaskRunsInOrder) {
    constexpr int count = 6000;
    thread_pool pool({.max_threads = 1, .queue_capacity = count, .on_error = [](const auto&) {}});
    const auto next = std::make_shared<int>(0);
    std::minstd_rand random;
    pool.pause();
    for (int number = 0; number != count; ++number) {
        const auto check = [next, number] { EXPECT_EQ((*next)++, number); };
        if (number % 500 == 0) {
            pool.post([check] { check(), throw std::runtime_error("on purpose"); });
        } else if (const auto kind = random() % 20; kind == 0) {
            static_cast<void>(pool.submit(check));
        } else if (kind < 10) {
            pool.post([check, ballast = std::array<char, 300>{}] { check(), void(ballast); });
        } else {
            pool.post(check);
        }
    }
    pool.resume();
    pool.wait_idle();
    EXPECT_EQ(*next, count);
    EXPECT_EQ(next.use_count(), 1);
    EXPECT_EQ(books(pool), "accepted 6000, completed 6000, failed 12, rejected 0, dropped 0");
}

TEST(ThreadPoolStress, TheLastThreadsRetirementStrandsNoTask) {
    thread_pool pool({.max_threads = 1, .keep_alive = 0s});
    race(2, [&](unsigned) {
        for (int i = 0; i != 300; ++i) {
            ASSERT_TRUE(pool.submit(nothing).wait_for(patience));
            std::this_thread::sleep_for(i % 4 * 20us);  // to vary where the next one lands
        }
    });
    expect_balanced(pool);
}

TEST(ThreadPoolStress, WaitIdleNeverReturnsInTheMiddleOfAChain) {
    int links = 0;
    job link;
    thread_pool pool(one_thread(8));
    link = [&] {
        if (--links == 0) return;
        pool.post(nothing);
        pool.post(link);
    };
    for (int round = 0; round != 500; ++round) {
        links = 1 + round % 40;
        pool.post(link);
        pool.wait_idle();
        ASSERT_EQ(links, 0);
    }
}

TEST(ThreadPoolStress, AFutureMayGoTheInstantItsTaskEnds) {
    probe_log log;
    std::atomic<int> reports = 0;
    thread_pool pool({.max_threads = 2, .on_error = [&](const std::exception_ptr&) { ++reports; }});
    for (int round = 0; round != 1000; ++round) {
        std::atomic<int> ending = 0;
        const future<void> failed = pool.submit(job([&] {
            ++ending;
            thrower{"unread"}();
        }));
        const future<probe> made = pool.submit([&] {
            probe result(log);
            ++ending;
            return result;
        });
        while (ending != 2) std::this_thread::yield();
    }
    expect_balanced(pool);
    EXPECT_EQ(reports, 1000);
    EXPECT_EQ(log.objects, 0);
}

TEST(ThreadPoolStress, APoolMayGoTheInstantItsLastTaskEnds) {
    for (int round = 0; round != 100; ++round) {
        auto owner = std::make_unique<thread_pool>();
        thread_pool& pool = *owner;
        if (round % 2 == 0) pool.submit(nothing).get();
        std::atomic<bool> ran = false;
        // The submitter may still be inside post() when the pool goes.
        const std::jthread submitter([&] { pool.post(job([&] { ran = true; })); });
        while (!ran) std::this_thread::yield();
        EXPECT_GE(pool.stats().accepted, 1U);
        owner.reset();
    }
}

}  // namespace
}  // namespace thread_pool_test
