// Each allocation fails in turn, and there are none in steady state.

#include <array>
#include <memory>
#include <new>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <weir/detail/platform.hpp>
#include <weir/observer.hpp>

#include "fixture.hpp"
#include "support/allocations.hpp"

namespace thread_pool_test {
namespace {

/// False if the call failed in one of the two ways that want of memory may cause.
template <class Call>
bool survives(Call call) {
    try {
        call();
        return true;
    } catch (const std::bad_alloc&) {
        return false;
    } catch (const weir::error& failure) {
        EXPECT_EQ(failure.code(), errc::no_thread);
        return false;
    }
}

/// One use of a pool, from its making on, which itself allocates nothing once constructed.
class trial {
public:
    explicit trial(when_full policy) {
        settings_.when_full = policy;
        outcomes_.reserve(8);
    }

    /// False if there were fewer than `nth` allocations.
    bool run(std::int64_t nth, bool ends_abruptly) {
        bool happened = false;
        {
            const failing_allocation failure(nth);
            if (!survives([&] { pool_.emplace(settings_); })) return true;
            load();
            if (ends_abruptly) survives([&] { pool_->shutdown_now(); });
            hold_.open();
            pool_->wait_idle();
            happened = failure.happened();
        }
        audit();
        if (!ends_abruptly) expect_sound(*pool_);
        return happened;
    }

private:
    template <class Call>
    void offer(Call call) {
        if (survives(call)) ++accepted_;
    }

    /// Grows the pool to its maximum, takes the queue through a second segment, and overflows it.
    void load() {
        survives([&] { pool_->prestart(); });
        offer([&] { pool_->post(hold_.task()); });
        offer([&] { pool_->post(hold_.task()); });
        held_ = accepted_;
        EXPECT_TRUE(hold_.reached_by(held_));

        const auto stoppable = [inner = probe(log_)](const std::stop_token&) { inner(); };
        for (int half = 0; half != 2; ++half) {
            for (int i = 0; i != 150; ++i) offer([&] { pool_->post(probe(log_)); });
            offer([&] { pool_->post(large_probe(log_)); });
            offer([&] { pool_->post(aligned_probe(log_)); });
            offer([&] { outcomes_.push_back(pool_->submit(probe(log_))); });
            offer([&] { outcomes_.push_back(pool_->submit(stoppable)); });
        }
    }

    void audit() {
        expect_balanced(*pool_);
        EXPECT_EQ(pool_->stats().accepted, accepted_);
        EXPECT_EQ(pool_->stats().completed, held_ + static_cast<std::size_t>(log_.calls));
        EXPECT_EQ(log_.objects, 0);
        for (const future<void>& outcome : outcomes_) EXPECT_TRUE(outcome.ready());
    }

    options settings_{.name = "a name too long to be stored inline",
                      .core_threads = 1,
                      .max_threads = 2,
                      .queue_capacity = 280,
                      .on_error = [](const std::exception_ptr&) {}};
    probe_log log_;
    std::optional<thread_pool> pool_;
    gate hold_;
    std::vector<future<void>> outcomes_;
    std::size_t accepted_ = 0;
    std::size_t held_ = 0;
};

void fail_each_allocation(when_full policy, bool ends_abruptly) {
    std::int64_t nth = 1;
    while (trial(policy).run(nth, ends_abruptly)) {
        ASSERT_FALSE(testing::Test::HasFailure()) << "when allocation " << nth << " fails";
        ++nth;
    }
    EXPECT_GT(nth, 10) << "the pool's allocations are not being seen";
}

TEST(Allocation, EachMayFailUnderCallerRuns) {
    fail_each_allocation(when_full::caller_runs, false);
}

TEST(Allocation, EachMayFailUnderDiscardOldest) {
    fail_each_allocation(when_full::discard_oldest, false);
}

TEST(Allocation, EachMayFailUpToShutdownNow) {
    fail_each_allocation(when_full::discard, true);
}

TEST(Allocation, ABlockedSubmitterThatFindsNoMemoryPassesItsPlaceOn) {
    // The first slot that the waiters need is the first of a new segment.
    constexpr std::size_t places = weir::detail::platform::segment_slots;
    thread_pool pool(one_thread(places - 1));
    const gate hold;
    occupy(pool, hold);
    while (pool.try_post(nothing)) {
    }
    const background first([&] { EXPECT_THROW(pool.post(nothing), std::bad_alloc); });
    ASSERT_TRUE(first.blocks());
    const background second([&] { pool.post(nothing); });
    ASSERT_TRUE(second.blocks());
    ASSERT_TRUE(others_go_quiet());

    const failing_allocation failure(1);
    pool.resize({.queue_capacity = places});
    while (!failure.happened()) std::this_thread::yield();
    EXPECT_TRUE(first.returns() && second.returns());
}

/// Whether, once warm, a whole round goes by without an allocation on any thread.
bool comes_to_allocate_nothing(const job& round) {
    return eventually([&] {
        const std::int64_t before = allocations();
        round();
        return allocations() == before;
    });
}

TEST(Allocation, NoneInSteadyStateForASmallPost) {
    probe_log log;
    thread_pool pool({.max_threads = 2, .queue_capacity = 1000});
    EXPECT_TRUE(comes_to_allocate_nothing([&] {
        for (int i = 0; i != 10'000; ++i) pool.post(basic_probe<task::inline_size>(log));
        pool.wait_idle();
    }));
}

TEST(Allocation, NoneInSteadyStateForAFutureOrALargePost) {
    if (!weir::detail::platform::recycles_memory) GTEST_SKIP() << "memory is not recycled here";
    probe_log log;
    thread_pool pool({.max_threads = 2, .queue_capacity = 1000});
    std::array<future<int>, 1000> outcomes;
    EXPECT_TRUE(comes_to_allocate_nothing([&] {
        for (future<int>& outcome : outcomes) outcome = pool.submit(answer);
        for (future<int>& outcome : outcomes) outcome.get();
        for (int i = 0; i != 5000; ++i) pool.post(large_probe(log));
        pool.wait_idle();
    }));
}

TEST(Allocation, T10AnObserverThatFindsNoRoomIsDestroyedUnderNoLock) {
    struct caller final : weir::task_observer {
        explicit caller(const thread_pool& observed) : pool(observed) {}
        ~caller() override { EXPECT_TRUE(weir::running_tasks(pool).empty()); }
        void on_finished(const weir::task_record& /*run*/) noexcept override {}

        const thread_pool& pool;
    };
    thread_pool pool;
    pool.shutdown();
    ASSERT_TRUE(pool.await_termination(weir::forever));  // so no other thread takes the failure
    std::shared_ptr<weir::task_observer> sole = std::make_shared<caller>(pool);
    const failing_allocation failure(1);
    EXPECT_THROW(weir::observation(pool, std::move(sole)), std::bad_alloc);
    EXPECT_FALSE(weir::tracks_tasks(pool));
}

}  // namespace
}  // namespace thread_pool_test
