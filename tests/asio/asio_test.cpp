#include <weir/asio.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <asio/any_io_executor.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <atomic>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include "support/errors.hpp"
#include "support/gate.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using namespace support;
using asio::use_awaitable;
using weir::asio_context;
using weir::errc;
using weir::thread_pool;
using weir::when_full;

using job = std::function<void()>;
using routine = asio::awaitable<void>;

static_assert(asio::execution::is_executor<asio_context::executor_type>::value);

void spawn(const asio::any_io_executor& where, routine work) {
    asio::co_spawn(where, std::move(work),
                   [](const std::exception_ptr& error) { EXPECT_EQ(message_of(error), ""); });
}

std::vector<int> count_to(std::size_t size) {
    std::vector<int> all(size);
    std::iota(all.begin(), all.end(), 0);
    return all;
}

TEST(asio, a_full_pool_neither_loses_nor_reorders_handlers_nor_holds_up_their_poster) {
    for (const when_full policy : {when_full::block, when_full::reject, when_full::caller_runs,
                                   when_full::discard, when_full::discard_oldest}) {
        thread_pool pool({.max_threads = 1, .queue_capacity = 2, .when_full = policy});
        std::vector<int> order;
        {
            asio_context context(pool);
            const gate hold;
            asio::post(context, job(hold.task()));
            for (int i = 0; i != 50; ++i) asio::post(context, job([&, i] { order.push_back(i); }));
            EXPECT_TRUE(order.empty());
        }
        EXPECT_EQ(order, count_to(50));
    }
}

TEST(asio, a_handler_that_is_displaced_or_expires_still_runs) {
    thread_pool pool({.max_threads = 1,
                      .queue_capacity = 0,
                      .when_full = when_full::discard_oldest,
                      .max_queue_time = 50ms});
    std::atomic<int> runs = 0;
    {
        asio_context context(pool);
        pool.pause();
        asio::post(context, job([&] { ++runs; }));
        EXPECT_TRUE(eventually([&] { return pool.stats().dropped_as[errc::expired] != 0; }));
        EXPECT_TRUE(eventually([&] {
            if (pool.stats().queued != 0) pool.post(job([] {}));
            return pool.stats().dropped_as[errc::displaced] != 0;
        }));
        pool.resume();
    }
    EXPECT_EQ(runs, 1);
}

TEST(asio, a_strand_runs_its_handlers_in_order) {
    thread_pool pool({.max_threads = 4, .queue_capacity = 0});
    std::vector<int> order;
    {
        asio_context context(pool);
        const auto strand = asio::make_strand(context);
        for (int i = 0; i != 500; ++i) asio::post(strand, job([&, i] { order.push_back(i); }));
    }
    EXPECT_EQ(order, count_to(500));
}

TEST(asio, a_handlers_exception_goes_to_on_error) {
    std::string message;
    thread_pool pool({.on_error = [&](std::exception_ptr error) { message = message_of(error); }});
    asio_context context(pool);
    asio::post(context, job(thrower{"lost"}));
    pool.wait_idle();
    EXPECT_EQ(message, "lost");
}

routine sleep_then(std::chrono::milliseconds span, job before, job after) {
    asio::steady_timer timer(co_await asio::this_coro::executor, span);
    before();
    co_await timer.async_wait(use_awaitable);
    after();
}

TEST(asio, a_coroutine_runs_on_the_pool_before_and_after_a_timer) {
    thread_pool pool;
    asio_context context(pool);
    const gate done(2);
    const job is_on_pool = [&] { EXPECT_ERROR(errc::would_deadlock, pool.wait_idle()); };
    spawn(context.get_executor(), sleep_then(1ms, is_on_pool, [&] {
              is_on_pool();
              done.wait();
          }));
    done.wait();
}

TEST(asio, the_context_destroys_a_coroutine_that_still_waits) {
    thread_pool pool;
    const auto held = std::make_shared<int>();
    {
        asio_context context(pool);
        spawn(context.get_executor(), sleep_then(1h, [held] { ++*held; }, [] { ADD_FAILURE(); }));
    }
    EXPECT_EQ(*held, 1);
    EXPECT_EQ(held.use_count(), 1);
}

TEST(asio, a_pool_that_is_shut_down_destroys_handlers_unrun) {
    thread_pool pool;
    const auto held = std::make_shared<int>();
    pool.shutdown();
    {
        asio_context context(pool);
        asio::post(context, job([held] { ++*held; }));
        spawn(context.get_executor(), sleep_then(1ms, [held] { ++*held; }, [] {}));
    }
    EXPECT_EQ(*held, 0);
    EXPECT_EQ(held.use_count(), 1);
}

routine ask(asio_context& context, std::thread::id loop, int& answers) {
    auto where = [] { return std::make_unique<std::thread::id>(std::this_thread::get_id()); };
    const auto worker = co_await context.async_submit(where, use_awaitable);
    EXPECT_NE(*worker, loop);
    EXPECT_EQ(std::this_thread::get_id(), loop);
    ++answers;

    const job failing = thrower{"no"};
    try {
        co_await context.async_submit(failing, use_awaitable);
    } catch (const std::runtime_error& error) {
        EXPECT_STREQ(error.what(), "no");
        ++answers;
    }
}

TEST(asio, an_event_loop_awaits_results_and_exceptions_on_its_own_thread) {
    thread_pool pool({.max_threads = 2, .queue_capacity = 0, .when_full = when_full::reject});
    asio::io_context loop;
    asio_context context(pool);
    int answers = 0;
    for (int i = 0; i != 20; ++i) {
        spawn(loop.get_executor(), ask(context, std::this_thread::get_id(), answers));
    }
    loop.run();
    EXPECT_EQ(answers, 40);
}

routine produce(asio_context& context, job work, int& accepted) {
    for (; accepted != 10; ++accepted) co_await context.async_post(work, use_awaitable);
}

TEST(asio, a_full_pool_holds_back_a_producer_but_not_its_event_loop) {
    thread_pool pool({.max_threads = 1, .queue_capacity = 2});
    asio::io_context loop;
    asio_context context(pool);
    gate hold;
    int accepted = 0;
    spawn(loop.get_executor(), produce(context, hold.task(), accepted));
    loop.poll();
    EXPECT_EQ(accepted, 3);

    asio::post(loop, job([&] { hold.open(); }));
    loop.run();
    pool.wait_idle();
    EXPECT_EQ(hold.arrivals(), 10U);
}

TEST(asio, an_operation_learns_why_it_was_dropped_or_refused) {
    thread_pool pool(
        {.max_threads = 1, .queue_capacity = 0, .when_full = when_full::discard_oldest});
    asio::io_context loop;
    asio_context context(pool);
    const auto held = std::make_shared<int>();
    const auto work = [held] { ADD_FAILURE(); };
    std::vector<std::error_code> outcomes;
    const auto note = asio::bind_executor(loop, [&](const std::exception_ptr& error) {
        outcomes.push_back(code_of([&] { std::rethrow_exception(error); }));
    });

    pool.pause();
    context.async_submit(job(work), note);
    const job nothing = [] {};
    pool.post(nothing);
    context.async_submit(job(work), note);
    context.async_post(job(work), note);
    pool.shutdown();
    loop.run();
    EXPECT_EQ(outcomes,
              (std::vector<std::error_code>{errc::displaced, errc::closed, errc::closed}));
    EXPECT_EQ(held.use_count(), 2);

    EXPECT_INVALID("task", context.async_submit(job(), note));
    EXPECT_INVALID("task", context.async_post(job(), note));
    EXPECT_INVALID("task", context.async_post(weir::task(), note));
    EXPECT_INVALID("task", context.get_executor().execute(weir::task()));
}

TEST(asio, an_operation_that_shutdown_now_takes_out_is_cancelled) {
    thread_pool pool;
    asio::io_context loop;
    asio_context context(pool);
    std::string message;
    pool.pause();
    context.async_submit([] { return 7; },
                         asio::bind_executor(loop, [&](const std::exception_ptr& error, int) {
                             message = message_of(error);
                         }));
    EXPECT_EQ(pool.shutdown_now().size(), 1U);
    loop.run();
    EXPECT_TRUE(contains(message, "cancelled"));
}

}  // namespace
