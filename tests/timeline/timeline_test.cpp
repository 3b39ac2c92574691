#include <weir/timeline.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include <weir/observer.hpp>

#include "support/errors.hpp"
#include "support/gate.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using namespace support;
using nlohmann::json;
using weir::thread_pool;

using job = std::function<void()>;

void nothing() {}

json trace_of(const weir::timeline& recording) {
    std::ostringstream out;
    out << std::hex;
    recording.write(out);
    return json::parse(out.str());
}

std::vector<json> events(const json& trace, const std::string& phase) {
    std::vector<json> found;
    for (const json& event : trace.at("traceEvents")) {
        if (event.at("ph") == phase) found.push_back(event);
    }
    return found;
}

TEST(timeline, shows_each_task_with_its_poster_times_and_outcome) {
    thread_pool pool({.max_threads = 1});
    const weir::timeline recording(pool);
    pool.submit(job([] { std::this_thread::sleep_for(2ms); })).get();
    const int line = __LINE__ - 1;
    EXPECT_EQ(message_of([&] { pool.submit(job(thrower{"no"})).get(); }), "no");

    const std::vector<json> tasks = events(trace_of(recording), "X");
    ASSERT_EQ(tasks.size(), 2U);
    EXPECT_EQ(tasks[0].at("name"), "timeline_test.cpp:" + std::to_string(line));
    EXPECT_GE(tasks[0].at("dur").get<double>(), 2000);
    EXPECT_GE(tasks[1].at("ts").get<double>(), tasks[0].at("ts").get<double>() + 2000);
    EXPECT_EQ(tasks[0].at("tid"), tasks[1].at("tid"));
    EXPECT_EQ(tasks[0].at("args").at("state"), "finished");
    EXPECT_EQ(tasks[1].at("args").at("state"), "failed");
}

TEST(timeline, shows_a_pool_that_is_stuck) {
    thread_pool pool({.max_threads = 2});
    const weir::timeline recording(pool, {.sample_period = 1h});
    const gate hold;
    for (int i = 0; i != 5; ++i) pool.post(job(hold.task()));
    ASSERT_TRUE(hold.reached_by(2));

    const json trace = trace_of(recording);
    const std::vector<json> tasks = events(trace, "X");
    ASSERT_EQ(tasks.size(), 2U);
    EXPECT_EQ(tasks[0].at("args").at("state"), "running");
    const std::vector<json> counts = events(trace, "C");
    ASSERT_EQ(counts.size(), 4U);
    EXPECT_EQ(counts[2].at("args"), (json{{"queued", 3}, {"running", 2}}));
    EXPECT_EQ(counts[3].at("args"), (json{{"alive", 2}}));
    EXPECT_EQ(events(trace_of(recording), "C").size(), 4U);
}

TEST(timeline, ends_a_running_task_inside_the_one_that_waits_for_it) {
    thread_pool pool({.max_threads = 1});
    const weir::timeline recording(pool);
    const gate hold;
    pool.post(job([&pool, inner = hold.task()] { pool.submit(job(inner)).get(); }));
    ASSERT_TRUE(hold.reached_by(1));

    const std::vector<json> tasks = events(trace_of(recording), "X");
    ASSERT_EQ(tasks.size(), 2U);
    const auto end_of = [](const json& task) {
        return task.at("ts").get<double>() + task.at("dur").get<double>();
    };
    EXPECT_EQ(tasks[0].at("tid"), tasks[1].at("tid"));
    EXPECT_LT(end_of(tasks[1]), end_of(tasks[0]) - 0.05);
}

TEST(timeline, samples_the_queue_by_itself) {
    thread_pool pool;
    const weir::timeline recording(pool, {.sample_period = 1ms});
    const auto has_queued = [](const json& count) {
        return count.at("args").value("queued", 0) != 0;
    };
    // Each write finds the queue empty, so only the sampler can have seen it otherwise.
    EXPECT_TRUE(eventually([&] {
        pool.pause();
        pool.post(job(nothing));
        std::this_thread::sleep_for(2ms);
        pool.resume();
        pool.wait_idle();
        return std::ranges::any_of(events(trace_of(recording), "C"), has_queued);
    }));
}

TEST(timeline, keeps_the_latest_and_counts_the_rest) {
    thread_pool pool({.max_threads = 1});
    const weir::timeline recording(pool, {.max_tasks = 3, .max_samples = 1});
    for (int i = 0; i != 10; ++i) pool.post(job(nothing));
    pool.wait_idle();

    const json trace = trace_of(recording);
    const std::vector<json> tasks = events(trace, "X");
    ASSERT_EQ(tasks.size(), 3U);
    for (unsigned i = 0; i != 3; ++i) EXPECT_EQ(tasks[i].at("args").at("id"), 8 + i);
    EXPECT_EQ(events(trace, "C").size(), 2U);
    EXPECT_EQ(trace.at("otherData").at("overwritten_tasks"), 7);
    EXPECT_GE(trace.at("otherData").at("overwritten_samples"), 1);
}

TEST(timeline, keeps_any_name_as_text) {
    thread_pool pool({.name = "\"}]}\n\\\x01\xff é"});
    const weir::timeline recording(pool);
    pool.submit(job(nothing)).get();
    EXPECT_EQ(events(trace_of(recording), "M").at(0).at("args").at("name"),
              "\"}]}\n\\\x01\uFFFD é");
}

TEST(timeline, lists_no_task_twice_while_the_pool_works) {
    thread_pool pool({.max_threads = 2, .queue_capacity = 4});
    const weir::timeline recording(pool, {.max_tasks = 8});
    const std::jthread poster([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) pool.post(job(nothing));
    });
    for (int i = 0; i != 10; ++i) {
        std::set<std::uint64_t> ids;
        for (const json& task : events(trace_of(recording), "X")) {
            EXPECT_TRUE(ids.insert(task.at("args").at("id").get<std::uint64_t>()).second);
        }
    }
}

TEST(timeline, refuses_bad_options_and_leaves_the_pool_as_it_was) {
    thread_pool pool;
    EXPECT_INVALID("max_tasks", const weir::timeline none(pool, {.max_tasks = 0}));
    EXPECT_INVALID("max_tasks", const weir::timeline none(pool, {.max_tasks = weir::unbounded}));
    EXPECT_INVALID("max_samples", const weir::timeline none(pool, {.max_samples = -1}));
    EXPECT_INVALID("sample_period", const weir::timeline none(pool, {.sample_period = 0s}));
    EXPECT_TRUE((weir::timeline(pool), tracks_tasks(pool)));
    EXPECT_FALSE(tracks_tasks(pool));
}

}  // namespace
