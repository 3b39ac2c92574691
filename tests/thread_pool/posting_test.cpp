// The ways in, and what each does when the pool is full.

#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "fixture.hpp"

namespace thread_pool_test {
namespace {

template <class Probe>
void post_in_every_way(thread_pool& pool, probe_log& log) {
    const Probe lvalue(log);
    pool.post(lvalue);
    pool.post(Probe(log));
    pool.post(task(Probe(log)));
    pool.submit(Probe(log)).get();
    EXPECT_TRUE(pool.try_post(Probe(log)));
    EXPECT_TRUE(pool.try_post_for(1s, Probe(log)));
}

TEST(Posting, TakesCallablesOfAnySizeAndCopiesOnlyAnLvalue) {
    probe_log log;
    thread_pool pool;
    post_in_every_way<probe>(pool, log);
    post_in_every_way<large_probe>(pool, log);
    post_in_every_way<aligned_probe>(pool, log);
    post_in_every_way<fragile_probe>(pool, log);
    pool.wait_idle();
    EXPECT_EQ(log.calls, 24);
    EXPECT_EQ(log.copies, 4);
    EXPECT_EQ(log.objects, 0);
}

TEST(Posting, TakesAMoveOnlyCallable) {
    int sum = 0;
    thread_pool pool;
    pool.post([&sum, term = std::make_unique<int>(7)] { return sum += *term; });
    pool.wait_idle();
    EXPECT_EQ(sum, 7);
}

TEST(Posting, RefusesANullCallable) {
    thread_pool pool(one_thread(1));
    void (*const null)() = nullptr;
    EXPECT_INVALID("task", pool.post(null));
    EXPECT_INVALID("task", pool.post(task()));
    EXPECT_INVALID("task", pool.submit(job()));
    EXPECT_INVALID("task", static_cast<void>(pool.try_post(job())));
    EXPECT_INVALID("task", static_cast<void>(pool.try_post_for(1s, task())));
    EXPECT_EQ(pool.stats().accepted, 0U);
    expect_sound(pool);
}

TEST(Posting, AFailedTryLeavesItsArgumentAlone) {
    probe_log log;
    probe small(log);
    large_probe large(log);
    task wrapped = probe(log);
    const auto expect_refusals = [&](thread_pool& pool, errc at_once, errc in_time) {
        // NOLINTBEGIN(bugprone-use-after-move)
        EXPECT_EQ(pool.try_post(std::move(small)).error(), at_once);
        EXPECT_EQ(pool.try_post(std::move(large)).error(), at_once);
        EXPECT_EQ(pool.try_post(std::move(wrapped)).error(), at_once);
        EXPECT_EQ(pool.try_post_for(1ms, std::move(small)).error(), in_time);
        EXPECT_EQ(pool.try_post_for(1ms, std::move(large)).error(), in_time);
        EXPECT_TRUE(small.intact() && large.intact() && wrapped);
        // NOLINTEND(bugprone-use-after-move)
    };
    thread_pool pool(one_thread(0));
    const gate hold;
    occupy(pool, hold);
    expect_refusals(pool, errc::full, errc::timed_out);
    pool.shutdown();
    expect_refusals(pool, errc::closed, errc::closed);
}

TEST(Posting, TryPostIgnoresWhenFullAndOnRejected) {
    journal events;
    options handled = one_thread(1);
    handled.on_rejected = [&](task) { events.note("handler"); };
    for (const options& settings :
         {handled, one_thread(1), one_thread(1, when_full::caller_runs),
          one_thread(1, when_full::discard), one_thread(1, when_full::discard_oldest)}) {
        thread_pool pool(settings);
        gate hold;
        occupy(pool, hold);
        pool.post(nothing);
        EXPECT_EQ(pool.try_post(events.task("ran")).error(), errc::full);
        EXPECT_EQ(pool.try_post_for(1ms, events.task("ran")).error(), errc::timed_out);
        hold.open();
        EXPECT_EQ(books(pool), "accepted 2, completed 2, failed 0, rejected 2, dropped 0");
    }
    EXPECT_EQ(events.text(), "");
}

TEST(Posting, TryPostForWaitsOutItsLimitAndLeavesNoTrace) {
    thread_pool pool(one_thread(0));
    gate hold;
    occupy(pool, hold);
    for (const weir::duration limit :
         std::vector<weir::duration>{std::chrono::hours::min(), -1s, 0s, 5ms}) {
        const auto began = std::chrono::steady_clock::now();
        EXPECT_EQ(pool.try_post_for(limit, nothing).error(), errc::timed_out);
        EXPECT_GE((std::chrono::steady_clock::now() - began).count(), limit.count());
    }
    hold.open();
    expect_sound(pool);
}

TEST(Posting, TryPostForTakesAPlaceThatComesFree) {
    thread_pool pool(one_thread(0, when_full::reject));
    gate hold;
    occupy(pool, hold);
    const background submitter(
        [&] { EXPECT_TRUE(pool.try_post_for(std::chrono::hours::max(), nothing)); });
    EXPECT_TRUE(submitter.blocks());
    hold.open();
}

TEST(Posting, TryPostForNeverFailsWhereTryPostWouldSucceed) {
    for (const weir::duration limit : std::vector<weir::duration>{0s, 1ns, 10us}) {
        thread_pool without_threads;
        EXPECT_TRUE(without_threads.try_post_for(limit, nothing));
    }
}

TEST(WhenFull, BlockAdmitsInOrderOfArrival) {
    journal events;
    thread_pool pool(one_thread(0));
    gate hold;
    occupy(pool, hold);
    std::list<background> submitters;
    for (const char* const name : {"a", "b", "c", "d", "e"}) {
        EXPECT_TRUE(submitters.emplace_back([&, name] { pool.post(events.task(name)); }).blocks());
    }
    hold.open();
    submitters.clear();
    expect_sound(pool);
    EXPECT_EQ(events.text(), "a b c d e");
}

TEST(WhenFull, BlockKeepsTheOrderAmongEveryKindOfWaiter) {
    journal events;
    thread_pool pool(one_thread(0));
    gate hold;
    occupy(pool, hold);
    std::list<background> submitters;
    for (const job& call : std::initializer_list<job>{
             [&] { pool.post(events.task("post")); },
             [&] { EXPECT_TRUE(pool.try_post_for(patience, events.task("try"))); },
             [&] { pool.submit(events.task("submit")).get(); },
             [&] { pool.post({.priority = weir::priority::high}, events.task("high")); },
             [&] { pool.post({.max_queue_time = patience}, events.task("timed")); }}) {
        EXPECT_TRUE(submitters.emplace_back(call).blocks());
    }
    hold.open();
    submitters.clear();
    expect_sound(pool);
    EXPECT_EQ(events.text(), "post try submit high timed");
}

TEST(WhenFull, BlockMovesATaskOnlyOnItsSubmittersThread) {
    struct homebound {
        homebound() = default;
        homebound(homebound&& other) noexcept : home(other.home) { EXPECT_EQ(whereabouts(), home); }
        void operator()() const {}
        std::thread::id home = whereabouts();
    };
    thread_pool pool(one_thread(0));
    gate hold;
    occupy(pool, hold);
    const background submitter([&] { pool.post(homebound()); });
    EXPECT_TRUE(submitter.blocks());
    hold.open();
    EXPECT_TRUE(submitter.returns());
    EXPECT_EQ(books(pool), "accepted 2, completed 2, failed 0, rejected 0, dropped 0");
}

TEST(WhenFull, BlockDestroysTheTaskOfAWaiterThatIsRefused) {
    const auto capture = std::make_shared<int>();
    thread_pool pool(one_thread(0));
    const gate hold;
    occupy(pool, hold);
    const background submitter(
        [&] { EXPECT_ERROR(errc::closed, pool.post([capture] { ADD_FAILURE(); })); });
    EXPECT_TRUE(submitter.blocks());
    pool.shutdown();
    EXPECT_TRUE(submitter.returns());
    EXPECT_EQ(capture.use_count(), 1);
}

TEST(WhenFull, BlockTakesASinglePlaceThoughTheBacklogIsStuck) {
    thread_pool pool(one_thread(100));
    gate first;
    const gate rest;
    occupy(pool, first);
    for (int i = 0; i != 100; ++i) pool.post(rest.task());
    const background submitter([&] { pool.post(nothing); });
    EXPECT_TRUE(submitter.blocks());
    first.open();
    EXPECT_TRUE(submitter.returns());
}

TEST(WhenFull, BlockOutlastsAWaiterAheadThatGivesUp) {
    thread_pool pool(one_thread(0));
    gate hold;
    occupy(pool, hold);
    const background impatient([&] { EXPECT_FALSE(pool.try_post_for(20ms, nothing)); });
    static_cast<void>(impatient.blocks());  // unless it has given up already
    const background patient([&] { pool.post(nothing); });
    EXPECT_TRUE(impatient.returns());
    hold.open();
    EXPECT_TRUE(patient.returns());
}

TEST(WhenFull, RejectThrowsFullAndNamesThePool) {
    probe_log log;
    thread_pool pool(
        {.name = "rpc", .max_threads = 1, .queue_capacity = 0, .when_full = when_full::reject});
    gate hold;
    occupy(pool, hold);
    EXPECT_ERROR(errc::full, pool.post(probe(log)));
    EXPECT_ERROR(errc::full, pool.submit(probe(log)));
    EXPECT_TRUE(contains(message_of([&] { pool.post(nothing); }), "rpc"));
    hold.open();
    EXPECT_EQ(books(pool), "accepted 1, completed 1, failed 0, rejected 3, dropped 0");
    EXPECT_EQ(log.calls, 0);
}

TEST(WhenFull, CallerRunsRunsTheTaskLikeAnyOtherButHere) {
    probe_log log;
    journal errors;
    options settings = one_thread(0, when_full::caller_runs);
    settings.on_error = errors.on_error();
    thread_pool pool(settings);
    gate hold;
    occupy(pool, hold);

    EXPECT_EQ(pool.submit(whereabouts).get(), whereabouts());
    pool.post(large_probe(log));
    EXPECT_EQ(log.calls, 1);
    EXPECT_EQ(log.objects, 0);
    pool.post(thrower{"posted"});
    future<void> failed = pool.submit(thrower{"submitted"});
    EXPECT_EQ(message_of([&] { failed.get(); }), "submitted");
    EXPECT_EQ(errors.text(), "posted");
    hold.open();
    EXPECT_EQ(books(pool), "accepted 5, completed 5, failed 2, rejected 0, dropped 0");
}

/// Posts a, b, c and d to a queue of two, and returns those that run.
std::string survivors(when_full policy) {
    journal events;
    thread_pool pool(one_thread(2, policy));
    gate hold;
    occupy(pool, hold);
    for (const char* const name : {"a", "b", "c", "d"}) pool.post(events.task(name));
    hold.open();
    EXPECT_EQ(books(pool), "accepted 5, completed 3, failed 0, rejected 0, dropped 2");
    expect_sound(pool);
    return events.text();
}

TEST(WhenFull, DiscardDropsTheNewest) {
    EXPECT_EQ(survivors(when_full::discard), "a b");
}

TEST(WhenFull, DiscardOldestDropsTheOldest) {
    EXPECT_EQ(survivors(when_full::discard_oldest), "c d");
}

TEST(WhenFull, DiscardOldestTellsTheFutureAtOnce) {
    probe_log log;
    thread_pool pool(one_thread(1, when_full::discard_oldest));
    const gate hold;
    occupy(pool, hold);
    future<void> oldest = pool.submit(probe(log));
    pool.post(nothing);
    ASSERT_TRUE(oldest.ready());
    EXPECT_EQ(log.objects, 0);
    EXPECT_ERROR(errc::displaced, oldest.get());
}

TEST(WhenFull, DiscardOldestTakesACancelledTasksPlace) {
    thread_pool pool(one_thread(2, when_full::discard_oldest));
    gate hold;
    occupy(pool, hold);
    future<int> cancelled = pool.submit(answer);
    future<int> kept = pool.submit(answer);
    EXPECT_TRUE(cancelled.cancel());
    pool.post(nothing);
    hold.open();
    EXPECT_ERROR(errc::cancelled, cancelled.get());
    EXPECT_EQ(kept.get(), 42);
    EXPECT_EQ(books(pool), "accepted 4, completed 3, failed 0, rejected 0, dropped 1");
}

TEST(WhenFull, DiscardOldestDisplacesOneTaskForOneAfterAShrink) {
    thread_pool pool(one_thread(100, when_full::discard_oldest));
    const gate hold;
    occupy(pool, hold);
    for (int i = 0; i != 100; ++i) pool.post(nothing);
    pool.resize({.queue_capacity = 10});
    pool.post(nothing);
    EXPECT_EQ(pool.stats().dropped, 1U);
}

TEST(OnRejected, ReplacesWhenFullAndOwnsTheTask) {
    std::vector<task> refused;
    options settings = one_thread(0, when_full::reject);
    settings.on_rejected = [&](task given) { refused.push_back(std::move(given)); };
    thread_pool pool(settings);
    gate hold;
    occupy(pool, hold);
    future<int> run = pool.submit(answer);
    future<int> destroyed = pool.submit(answer);
    pool.post(thrower{"posted"});
    pool.submit(thrower{"submitted"});

    ASSERT_EQ(refused.size(), 4U);
    EXPECT_STREQ(refused[2].target<thrower>()->message, "posted");
    EXPECT_STREQ(refused[3].target<thrower>()->message, "submitted");
    refused[0]();
    refused.clear();
    EXPECT_EQ(run.get(), 42);
    EXPECT_ERROR(errc::cancelled, destroyed.get());
    hold.open();
    EXPECT_EQ(books(pool), "accepted 1, completed 1, failed 0, rejected 4, dropped 0");
}

TEST(OnRejected, MayTakeThePoolAndPostAgain) {
    options settings = one_thread(0);
    settings.on_rejected = [](task given, thread_pool& owner) {
        owner.resize({.max_threads = 2});
        owner.post(std::move(given));
    };
    thread_pool pool(settings);
    gate hold;
    occupy(pool, hold);
    EXPECT_EQ(pool.submit(answer).get(), 42);
    hold.open();
    expect_sound(pool);
}

TEST(OnRejected, MayPassTheTaskToAnotherPool) {
    thread_pool spare(one_thread(1));
    options settings = one_thread(0);
    settings.on_rejected = [&](task given) { spare.post(std::move(given)); };
    thread_pool pool(settings);
    on_worker(pool, [&] { EXPECT_NE(pool.submit(whereabouts).get(), whereabouts()); });
    EXPECT_EQ(books(spare), "accepted 1, completed 1, failed 0, rejected 0, dropped 0");
    expect_sound(pool);
}

TEST(OnRejected, WhatItThrowsReachesTheSubmitterButItIsNotAskedOnceClosed) {
    probe_log log;
    options settings = one_thread(0);
    settings.on_rejected = thrower{"busy"};
    thread_pool pool(settings);
    gate hold;
    occupy(pool, hold);
    EXPECT_EQ(message_of([&] { pool.post(probe(log)); }), "busy");
    EXPECT_EQ(message_of([&] { pool.submit(probe(log)); }), "busy");
    hold.open();
    expect_sound(pool);
    pool.shutdown();
    EXPECT_ERROR(errc::closed, pool.post(nothing));
}

}  // namespace
}  // namespace thread_pool_test
