#include <array>
#include <chrono>
#include <deque>

#include <gtest/gtest.h>

#include <weir/thread_pool.hpp>

#include "support/errors.hpp"
#include "support/journal.hpp"
#include "thread_pool/codel_rule.hpp"
#include "thread_pool/triage.hpp"

namespace {

using namespace std::chrono_literals;
using weir::detail::time_point;

/// One server that takes 1 ms a request, in simulated time.
struct simulation {
    void serve_for(std::chrono::milliseconds span, int arrivals_per_ms) {
        for (const time_point end = now + span; now < end; now += 1ms) {
            queue.insert(queue.end(), static_cast<std::size_t>(arrivals_per_ms), now);
            for (; !queue.empty() && rule.sheds(now, queue.front()); queue.pop_front()) ++shed;
            if (!queue.empty()) {
                const auto next = rule.is_overloaded() ? queue.end() - 1 : queue.begin();
                if (now - *next < 20ms) ++in_time;
                queue.erase(next);
            }
            if (queue.empty()) rule.saw_empty();
        }
    }

    weir::detail::codel_rule rule{weir::codel{}};
    time_point now{1h};
    std::deque<time_point> queue;
    int in_time = 0;
    int shed = 0;
};

TEST(CodelRule, ShedsNothingOfBurstsThatDrainWithinTheInterval) {
    simulation server;
    for (int burst = 0; burst != 10; ++burst) {
        server.serve_for(1ms, 90);
        server.serve_for(90ms, 0);
    }
    EXPECT_EQ(server.shed, 0);
}

TEST(CodelRule, SpendsNineTenthsOfCapacityOnTimelyAnswersAtTwiceTheLoad) {
    simulation server;
    server.serve_for(2s, 2);
    EXPECT_GE(server.in_time, 1800);
    EXPECT_GT(server.shed, 0);
}

TEST(CodelRule, GoesBackToOldestFirstWhenTheOverloadHasPassed) {
    simulation server;
    server.serve_for(1s, 2);
    ASSERT_TRUE(server.rule.is_overloaded());
    server.serve_for(150ms, 1);
    EXPECT_FALSE(server.rule.is_overloaded());
}

TEST(Shedding, DropsWhatHasStoodInTheQueue) {
    weir::thread_pool pool({.shedding = weir::codel{.target = 1ns, .interval = 1ns}});
    pool.pause();
    auto stale = pool.submit([] {});
    pool.resume();
    EXPECT_ERROR(weir::errc::expired, stale.get());
}

TEST(Triage, ServesTheNewestFirstWhileOverloaded) {
    using namespace weir::detail;
    task_queue queue(layout_of<weir::task>, weir::unbounded, 0, 0);
    triage order(queue, weir::codel{.target = 1min, .interval = 1min});
    std::array<task_entry, 4> entries;
    for (task_entry& entry : entries) {
        entry.accepted = platform::now() - (&entry == entries.data() ? 3min : 0min);
        const slot place = queue.try_claim();
        ::new (place.payload) weir::task(entry_reference{&entry, weir::priority::normal});
        slot_queue::publish(place);
    }

    const triage::choice stale = order.next();
    EXPECT_EQ(stale.taken.entry, entries.data());
    EXPECT_EQ(stale.dropped, weir::errc::expired);
    for (const std::size_t newest : {3U, 2U, 1U}) {
        const triage::choice served = order.next();
        EXPECT_EQ(served.taken.entry, &entries.at(newest));
        EXPECT_EQ(served.dropped, weir::errc{});
    }
}

TEST(Shedding, KeepsOrderAndEveryTaskBelowTheTarget) {
    support::journal order;
    weir::thread_pool pool({.max_threads = 1, .shedding = weir::codel{.target = 1h}});
    pool.pause();
    for (const char* name : {"1", "2", "3"}) pool.post(order.task(name));
    pool.resume();
    pool.wait_idle();
    EXPECT_EQ(order.text(), "1 2 3");
}

TEST(Shedding, ATargetOrIntervalOfZeroIsRefused) {
    EXPECT_INVALID("shedding", weir::thread_pool({.shedding = weir::codel{.target = 0s}}));
    EXPECT_INVALID("shedding", weir::thread_pool({.shedding = weir::codel{.interval = -1s}}));
}

}  // namespace
