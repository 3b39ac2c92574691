// What a good file makes, and what is said of a bad one.

#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <vector>

#include <weir/observer.hpp>

#include "config/fixture.hpp"
#include "support/errors.hpp"
#include "support/gate.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using support::contains;
using support::message_of;

const std::string one_pool = "[thread_pools.work]\n";
const std::string one_dispatcher = one_pool + "[dispatchers.jobs]\ntask = 'double'\n";

TEST_F(ConfigTest, MakesAThreadPoolAsTheFileSays) {
    auto setup = load(R"(
        [thread_pools.work]
        core_threads = 1
        max_threads = 2
        queue_capacity = 0
        keep_alive = "1.5 s"
        growth = "queue_first"
        when_full = "Reject"
        track_tasks = true
        [thread_pools.other]
        queue_capacity = "unbounded")");
    weir::thread_pool& pool = setup.thread_pool("work");
    EXPECT_EQ(&pool, &setup.thread_pool("work"));
    EXPECT_EQ(pool.name(), "work");
    EXPECT_TRUE(tracks_tasks(pool));
    EXPECT_EQ(pool.limits().core_threads, 1);
    EXPECT_EQ(pool.limits().keep_alive, 1500ms);
    EXPECT_EQ(setup.thread_pool("other").limits().queue_capacity, weir::unbounded);

    const support::gate gate;
    pool.post(gate.task());
    pool.post(gate.task());
    EXPECT_ERROR(weir::errc::full, pool.post([] {}));
}

TEST_F(ConfigTest, TheFileChoosesTheTaskAndTheProgramGivesTheCallbacks) {
    auto setup = load(one_pool + "[dispatchers.jobs]\ntask='negate'\nordered=true\ntask_limit=3");
    std::vector<int> results;
    const auto jobs = setup.make_dispatcher(
        "jobs", jobs_options{.on_result = [&](int, int out) { results.push_back(out); }});
    jobs->run(std::vector{1, 2, 3, 4, 5});
    EXPECT_EQ(results, (std::vector{-1, -2, -3, -4, -5}));
    EXPECT_EQ(jobs->stats().task_limit, 3);
    EXPECT_GT(setup.thread_pool("work").stats().accepted, 0);
}

TEST_F(ConfigTest, TheFileSetsRetriesAndTheTimeLimit) {
    std::atomic<int> tries = 0;
    task = [&](int, const std::stop_token& stop) -> int {
        ++tries;
        EXPECT_TRUE(support::eventually([&] { return stop.stop_requested(); }));
        throw std::runtime_error("too slow");
    };
    auto setup = load(one_pool + R"(
        [dispatchers.jobs]
        task = "custom"
        time_limit = "1ms"
        retry = { attempts = 3, backoff = "1ms" })");
    const auto jobs = setup.make_dispatcher<int, int>("jobs");
    EXPECT_EQ(message_of([&] { jobs->run(std::vector{1}); }), "too slow");
    EXPECT_EQ(tries, 3);
}

TEST_F(ConfigTest, TheProgramsValuesCountWhereTheFileIsSilent) {
    auto setup = load("[object_pools.a]\nmax_size = 2\n[object_pools.b]\n" + one_pool);
    EXPECT_EQ(size_of(*make_numbers(setup, "a", {.max_size = 5})), 2);
    EXPECT_EQ(size_of(*make_numbers(setup, "b", {.max_size = 5})), 5);
    EXPECT_EQ(setup.make_thread_pool("work", {.max_threads = 7}).limits().max_threads, 7);
    EXPECT_INVALID("made already", setup.make_thread_pool("work", {}));
}

TEST_F(ConfigTest, EveryKeyIsKnown) {
    EXPECT_EQ(refusal_of(R"(
        [thread_pools.a]
        max_queue_time = "2 s"
        shedding = { target = "5ms", interval = "100ms" }
        stack_size = 0
        cpus = []
        [thread_pools.b]
        shedding = true
        [thread_pools.c]
        growth = "adaptive"
        [object_pools.db]
        max_size = 8
        min_idle = 2
        when_exhausted = "grow"
        max_wait = 0
        idle_timeout = "10m"
        max_lifetime = "1h"
        max_backoff = "2s"
        max_creating = 1
        validate_after_idle = "500ms"
        max_idle = 4
        max_uses = "unbounded"
        lifetime_jitter = 0.1
        keep_alive_interval = "2m"
        reuse = "oldest_first"
        max_waiters = 100
        leak_threshold = "forever"
        [dispatchers.jobs]
        pool = "b"
        task = "double"
        adaptive = true
        time_limit = "5s"
        rate_limit = 100
        concurrent_callbacks = true
        retry = { attempts = 3, backoff = "10ms", max_backoff = "1s" })"),
              "");
}

TEST_F(ConfigTest, AFileSavedOnWindowsReadsTheSame) {
    const std::string start = "\xEF\xBB\xBF[thread_pools.work]\r\n# caf\xC3\xA9\r\n\r\n";
    EXPECT_EQ(load(start + "keep_alive = \"2m\"\r\n").thread_pool("work").limits().keep_alive,
              2min);
    EXPECT_TRUE(contains(refusal_of(start + "keep = 1\r\n"), "weir.toml:4: "));
    EXPECT_TRUE(contains(refusal_of({"\xFF\xFE[\0a\0]\0", 8}), "is not UTF-8"));
}

TEST_F(ConfigTest, AnUnknownNameComesWithItsLineAndTheNearestKnownOne) {
    EXPECT_EQ(refusal_of(one_pool + "\nmax_treads = 4"),
              R"(weir.toml:3: thread_pools.work: unknown key "max_treads"; )"
              R"(the nearest is "max_threads")");
    EXPECT_EQ(refusal_of(one_pool + "[dispatchers.jobs]\ntask = 'doubel'"),
              R"(weir.toml:3: dispatchers.jobs.task: unknown task "doubel"; )"
              R"(the nearest is "double")");
    EXPECT_TRUE(contains(refusal_of(one_pool + "queue = 4"), R"(nearest is "queue_capacity")"));
    EXPECT_TRUE(contains(refusal_of(one_pool + "Keep-Alive = 4"), R"(nearest is "keep_alive")"));
    EXPECT_TRUE(contains(refusal_of(one_pool + "growth = 'eagre'"), R"(nearest is "eager")"));
    EXPECT_TRUE(contains(refusal_of("[thread_pool.work]"), R"(nearest is "thread_pools")"));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "pool = 'wrok'"), R"(nearest is "work")"));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "retry.atempts = 2"),
                         R"(nearest is "retry.attempts")"));
    EXPECT_TRUE(
        contains(message_of([&] { load(one_pool).thread_pool("works"); }), R"(nearest is "work")"));
}

TEST_F(ConfigTest, AWrongTypeComesWithWhatWasWanted) {
    EXPECT_EQ(refusal_of(one_pool + "max_threads = '4'"),
              R"(weir.toml:2: thread_pools.work.max_threads: must be a whole number or )"
              R"("unbounded", not the text "4")");
    EXPECT_TRUE(contains(refusal_of(one_pool + "max_threads = 1.5"), "not 1.5"));
    EXPECT_TRUE(contains(refusal_of(one_pool + "keep_alive = 30"), "with a unit"));
    EXPECT_TRUE(contains(refusal_of(one_pool + "nice = 4294967296"), "small whole number"));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "ordered = 1"), "true or false"));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "rate_limit = nan"), "finite"));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "retry = 3"), "must be a table"));
    EXPECT_TRUE(contains(refusal_of("[[thread_pools]]"), "[thread_pools.NAME]"));
    EXPECT_TRUE(contains(refusal_of("[thread_pools]\nmax_threads = 4"), "[thread_pools.NAME]"));
    EXPECT_TRUE(contains(refusal_of("max_threads = 4"), "belongs under a heading"));
}

TEST_F(ConfigTest, AContradictionPointsAtItsKey) {
    EXPECT_EQ(refusal_of(one_pool + "max_threads = 2\ncore_threads = 3"),
              "weir.toml:3: thread_pools.work: core_threads must not exceed max_threads");
    EXPECT_TRUE(contains(refusal_of(one_pool + "queue_capacity = -1"), "weir.toml:2: "));
    EXPECT_TRUE(contains(refusal_of(one_pool + "shedding.target = 0"), "weir.toml:2: "));
    EXPECT_TRUE(contains(refusal_of("[object_pools.db]\n\nmin_idle = 9"), "weir.toml:3: "));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "task_limit = 0"), "weir.toml:4: "));
    EXPECT_EQ(refusal_of(one_dispatcher + "ordered = true\nconcurrent_callbacks = true"),
              "weir.toml:5: dispatchers.jobs: concurrent_callbacks contradicts ordered");
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "rate_limit = -1"), "weir.toml:4: "));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "retry.backoff = '1h'"), "weir.toml:4: "));
    EXPECT_TRUE(contains(refusal_of(one_pool + "[dispatchers.jobs]"), "task: is missing"));
    EXPECT_TRUE(contains(refusal_of(one_dispatcher + "[thread_pools.more]"), "pool: is missing"));
}

TEST_F(ConfigTest, AContradictionWithTheProgramIsFoundWhenTheObjectIsMade) {
    auto setup = load(one_dispatcher + "[object_pools.db]\nkeep_alive_interval = '1m'");
    EXPECT_EQ(message_of([&] { make_numbers(setup, "db"); }),
              "weir.toml:5: object_pools.db: keep_alive_interval needs validate");
    EXPECT_TRUE(contains(message_of([&] { auto jobs = setup.make_dispatcher<int>("jobs"); }),
                         R"(weir.toml:3: dispatchers.jobs.task: "double" has other types)"));
    EXPECT_TRUE(setup.reload().empty());
}

TEST_F(ConfigTest, AllFaultsAreListedInTheOrderOfTheirLines) {
    try {
        load(one_pool + "when_full = 1\ngrowth = 2");
        FAIL();
    } catch (const weir::config::error& error) {
        EXPECT_EQ(error.line(), 2);
        EXPECT_TRUE(contains(error.what(), "not 1\nweir.toml:3: "));
    }
}

TEST_F(ConfigTest, ASyntaxErrorShowsItsLine) {
    const std::string refusal = refusal_of(one_pool + "keep_alive = 30s\r\n");
    EXPECT_TRUE(refusal.starts_with("weir.toml:2: ")) << refusal;
    EXPECT_TRUE(refusal.ends_with("in: keep_alive = 30s")) << refusal;
}

TEST_F(ConfigTest, RefusesAFileThatIsMissingOrOverAMegabyte) {
    const std::string largest = "#" + std::string((1 << 20) - 1, 'x');
    EXPECT_EQ(refusal_of(largest), "");
    EXPECT_EQ(refusal_of(largest + "x"), "weir.toml: is larger than the limit of 1 MB");
    EXPECT_EQ(message_of([] { weir::config::setup("none.toml"); }),
              "none.toml: cannot be read: No such file or directory");
    EXPECT_TRUE(contains(message_of([] { weir::config::setup("."); }), "cannot be read"));
}

TEST_F(ConfigTest, SurvivesDottedKeysInNestedLists) {
    const auto nested = [](int dots) {
        std::string key = "a";
        for (int i = 0; i < dots; ++i) key += ".a";
        std::string text;
        for (int i = 0; i < 127; ++i) text += key + " = [\n{";
        for (int i = 0; i < 127; ++i) text += "}]";
        return text;
    };
    EXPECT_TRUE(contains(refusal_of(nested(1'000)), "more than the limit of 100 dots"));
    EXPECT_TRUE(contains(refusal_of(nested(100)), "unknown table \"a\""));
    EXPECT_NO_THROW(load("# " + std::string(200, '.') + "\n" + one_pool));
}

TEST_F(ConfigTest, RefusesKeysThatNestWithoutEndAndTooManySections) {
    std::string key;
    for (int i = 0; i < 400'000; ++i) key += "a.";
    EXPECT_EQ(refusal_of(one_pool + key + "a = 1"),
              "weir.toml:2: has more than the limit of 100 dots in a line");
    std::string pools = one_pool;
    for (int i = 0; i < 1'000; ++i)
        pools.append("[thread_pools.").append(std::to_string(i)) += "]\n";
    EXPECT_EQ(refusal_of(pools),
              "weir.toml: thread_pools: has more than the limit of 1,000 sections");
}

TEST_F(ConfigTest, ATaskNameIsTakenOnce) {
    const auto factory = [] { return [](int) {}; };
    weir::config::registry tasks;
    tasks.add<int>("same", factory);
    EXPECT_INVALID("already", tasks.add<int>("same", factory));
}

TEST_F(ConfigTest, ItsPoolsMayPostToEachOtherWhileItIsDestroyed) {
    std::atomic<int> hops = 0;
    std::function<void()> hop;
    {
        auto setup = load("[thread_pools.a]\n[thread_pools.b]");
        hop = [&] {
            if (++hops < 200) setup.thread_pool(hops % 2 == 0 ? "a" : "b").post(hop);
        };
        setup.thread_pool("a").post(hop);
    }
    EXPECT_EQ(hops, 200);
}

TEST_F(ConfigTest, ObjectsMayOutliveTheSetup) {
    weir::config::managed<weir::object_pool<int>> numbers;
    weir::config::managed<weir::dispatcher<int, int>> jobs;
    {
        auto setup = load(one_dispatcher + "[object_pools.db]");
        numbers = make_numbers(setup, "db");
        jobs = setup.make_dispatcher<int, int>("jobs");
    }
    EXPECT_EQ(size_of(*numbers), 8);
    EXPECT_ERROR(weir::errc::closed, jobs->push(1));
}

}  // namespace
