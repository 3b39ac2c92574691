#include <atomic>
#include <chrono>
#include <coroutine>
#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include <weir/coroutine.hpp>

#include "compose/fixture.hpp"
#include "support/routine.hpp"

namespace compose {
namespace {

using namespace std::chrono_literals;
using support::routine;

/// How some coroutines ended. Each frame holds a share.
struct endings {
    std::atomic<int> sum = 0;
    std::error_code error;
    std::thread::id thread;
};
using shared_endings = std::shared_ptr<endings>;

// NOLINTBEGIN(performance-unnecessary-value-param): a coroutine's frame must own them

routine hop(thread_pool& pool, shared_endings end, int times = 1, weir::task_options options = {}) {
    for (int i = 0; i < times; ++i) {
        try {
            co_await pool.schedule(options);
            ++end->sum;
        } catch (const weir::error& dropped) {
            end->error = dropped.code();
        }
    }
    end->thread = std::this_thread::get_id();
}

routine await_one(future<int> awaited, shared_endings end) {
    try {
        end->sum += co_await awaited;
    } catch (const weir::error& dropped) {
        end->error = dropped.code();
    } catch (const std::runtime_error&) {
        end->sum = -1;
    }
}

routine count_resumption(shared_endings end) {
    co_await std::suspend_always();
    ++end->sum;
}

routine await_many(thread_pool& pool, shared_endings end, int times) {
    for (int i = 0; i < times; ++i) end->sum += co_await submit_value(pool, 1);
}

routine insist(thread_pool& pool, shared_endings end, int attempts) {
    while (attempts-- != 0) {
        try {
            co_await pool.schedule();
            co_return;
        } catch (const weir::error&) {
            ++end->sum;
        }
    }
}

// NOLINTEND(performance-unnecessary-value-param)

class CoroutineTest : public testing::Test {
protected:
    void TearDown() override { EXPECT_EQ(end.use_count(), 1) << "a frame was leaked"; }

    const shared_endings end = std::make_shared<endings>();
};

TEST_F(CoroutineTest, ScheduleMovesItOntoThePool) {
    thread_pool pool;
    hop(pool, end);
    pool.wait_idle();
    EXPECT_EQ(end->sum, 1);
    EXPECT_NE(end->thread, std::this_thread::get_id());
}

TEST_F(CoroutineTest, TheDestructorCoversALongLoop) {
    {
        thread_pool pool;
        hop(pool, end, long_chain);
        await_many(pool, end, long_chain / 5);
    }
    EXPECT_EQ(end->sum, long_chain + long_chain / 5);
}

TEST_F(CoroutineTest, AFullPoolNestsNoFrames) {
    const auto hop_under = [&](weir::thread_pool_options options, int times) {
        options.queue_capacity = 0;
        held_pool pool(std::move(options));
        hop(pool, end, times);
        return std::exchange(end->error, {});
    };
    EXPECT_FALSE(hop_under({.when_full = when_full::caller_runs}, long_chain));
    EXPECT_FALSE(hop_under({.on_rejected = [](weir::task job) { job(); }}, long_chain));
    EXPECT_EQ(end->sum, 2 * long_chain);
    EXPECT_EQ(hop_under({.when_full = when_full::discard}, long_chain / 20), errc::full);
    EXPECT_EQ(hop_under({.when_full = when_full::reject}, 1), errc::full);
    EXPECT_EQ(hop_under({.on_rejected = [](weir::task) {}}, 1), errc::cancelled);
}

TEST_F(CoroutineTest, AHandlerThatKeepsItAndThrowsDoesNotResumeItTwice) {
    journal log;
    weir::task kept;
    held_pool pool({.queue_capacity = 0,
                    .on_rejected =
                        [&](weir::task job) {
                            kept = std::move(job);
                            throw std::runtime_error("kept");
                        },
                    .on_error = log.on_error()});
    hop(pool, end);
    EXPECT_EQ(log.text(), "kept");
    kept();
    EXPECT_EQ(end->sum, 1);
}

TEST_F(CoroutineTest, ResumesWithTheReasonWhenDisplaced) {
    held_pool pool({.queue_capacity = 1, .when_full = when_full::discard_oldest});
    hop(pool, end);
    pool.post([] {});
    EXPECT_EQ(end->error, errc::displaced);
}

TEST_F(CoroutineTest, ResumesWithTheReasonWhenExpired) {
    {
        held_pool pool;
        hop(pool, end, 1, {.max_queue_time = 1ms});
        EXPECT_TRUE(eventually([&] { return end.use_count() == 1; }));
    }
    EXPECT_EQ(end->error, errc::expired);
}

TEST_F(CoroutineTest, ResumesWithTheReasonAfterItsPoolIsGone) {
    std::vector<weir::task> unstarted;
    {
        held_pool pool;
        hop(pool, end);
        unstarted = pool.shutdown_now();
        hop(pool, end);
        EXPECT_EQ(end->error, errc::closed);
    }
    unstarted.clear();
    EXPECT_EQ(end->error, errc::cancelled);
}

TEST_F(CoroutineTest, AwaitsAValueOrAnException) {
    held_pool pool;
    await_one(submit_value(pool, 2), end);
    EXPECT_EQ(end->sum, 0);
    pool.release();
    await_one(ready_value(pool, 3), end);
    EXPECT_EQ(end->sum, 5);
    await_one(submit_failure(pool, "boom"), end);
    pool.wait_idle();
    EXPECT_EQ(end->sum, -1);
}

TEST_F(CoroutineTest, AwaitsATaskThatIsDropped) {
    held_pool pool;
    await_one(submit_value(pool, 2), end);
    pool.shutdown_now();
    EXPECT_EQ(end->error, errc::cancelled);
}

TEST_F(CoroutineTest, MayBeDestroyedWhileItAwaitsAnUnstartedTask) {
    {
        held_pool pool;
        await_one(submit_value(pool, 2), end).start().destroy();
    }
    EXPECT_EQ(end->sum, 0);
}

// As in a library whose own handle stands between the awaiter and a frame that it may destroy.
TEST_F(CoroutineTest, AnAwaiterMayBeDestroyedAsItsFutureCompletes) {
    thread_pool pool({.max_threads = 1});
    for (int round = 0; round != 500; ++round) {
        std::atomic<bool> is_ending = false;
        end->sum = 0;
        const std::coroutine_handle<> stand_in = count_resumption(end).start();
        auto awaiter = std::make_unique<weir::detail::future_awaiter<void>>(
            pool.submit([&] { is_ending = true; }));
        const bool is_suspended = awaiter->await_suspend(stand_in);
        while (!is_ending) std::this_thread::yield();
        awaiter.reset();
        pool.wait_idle();
        ASSERT_LE(end->sum, is_suspended ? 1 : 0);
        if (end->sum == 0) stand_in.destroy();
    }
}

TEST_F(CoroutineTest, ThoseThatDisplaceEachOtherNestNoFrames) {
    constexpr int attempts = 20'000;
    held_pool pool({.queue_capacity = 1, .when_full = when_full::discard_oldest});
    insist(pool, end, attempts);
    insist(pool, end, attempts);
    EXPECT_EQ(end->sum, 2 * attempts - 1);
}

}  // namespace
}  // namespace compose
