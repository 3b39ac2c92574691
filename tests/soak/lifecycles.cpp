// Pools that are made, used by two threads, and ended in mid-flight in every way there is.

#include <chrono>
#include <memory>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include <weir/dispatcher.hpp>
#include <weir/object_pool.hpp>

#include "soak/actor.hpp"

namespace soak {
namespace {

class lifecycles final : public actor {
public:
    explicit lifecycles(weir::thread_pool& /*shared*/) {}

    std::uint64_t step() override {
        books own;
        {
            weir::thread_pool pool({.name = "short-lived",
                                    .max_threads = 1 + roll(4),
                                    .queue_capacity = roll(64),
                                    .keep_alive = short_time(),
                                    .on_error = expect_fault,
                                    .thread_factory = flaky_thread,
                                    .on_thread_start = [&] { ++own.threads; },
                                    .on_thread_stop = [&] { --own.threads; }});
            const auto report = [&](std::uint32_t mark, auto&&...) { own.work.strike(mark); };
            dispatcher jobs(
                pool, [] { return [](std::uint32_t&, const std::stop_token&) { misbehave(16); }; },
                varied({.task_limit = 1 + roll(16), .on_result = report, .on_error = report}));

            const std::jthread pusher([&] { push_items(jobs, own); });
            post_leases(pool, own);
            end(pool, jobs);
        }
        require(own.work.balances(), "each accepted task and item has one outcome");
        require(own.objects == 0, "leases that outlive their pool destroy their objects");
        require(own.threads == 0, "the destructor waits for every thread");
        return own.accepted;
    }

    void settle() override {}

private:
    using dispatcher = weir::dispatcher<std::uint32_t>;
    using options = weir::dispatcher_options<std::uint32_t>;

    struct books {
        void accept(std::uint32_t mark) {
            work.enter(mark);
            ++accepted;
        }

        ledger work;
        counter accepted{0};
        counter objects{0};
        counter threads{0};
    };

    /// Half are plain. The rest have any mix of the pipeline options.
    static options varied(options chosen) {
        if (one_in(2)) return chosen;
        chosen.adaptive = one_in(4);
        chosen.retry = {.attempts = 1 + roll(3), .backoff = short_time()};
        if (one_in(2)) chosen.time_limit = std::chrono::microseconds(1 + roll(100));
        if (one_in(2)) chosen.rate_limit = 200'000;
        if (one_in(2)) {
            chosen.order_key = [](std::uint32_t mark) { return misbehave(64), mark % 3; };
        }
        chosen.ordered = one_in(3);
        chosen.concurrent_callbacks = !chosen.ordered && one_in(2);
        return chosen;
    }

    static void push_items(dispatcher& jobs, books& own) {
        for (std::uint32_t left = roll(128); left != 0; --left) {
            const std::uint32_t mark = ledger::mark();
            if (jobs.try_push_for(weir::forever, mark)) own.accept(mark);
        }
    }

    static void post_leases(weir::thread_pool& pool, books& own) {
        weir::object_pool<tracer> objects([&] { return tracer(own.objects); },
                                          {.when_exhausted = weir::when_exhausted::grow});
        for (std::uint32_t left = roll(64); left != 0; --left) {
            const std::uint32_t mark = ledger::mark();
            auto job = [&own, mark, held = objects.acquire()] { own.work.strike(mark); };
            if (pool.try_post_for(weir::forever, std::move(job))) own.accept(mark);
        }
    }

    static void end(weir::thread_pool& pool, dispatcher& jobs) {
        const std::uint32_t way = roll(5);
        if (way == 0) pool.shutdown();
        if (way == 1) jobs.cancel();
        if (way == 2) jobs.close();
        if (way == 3) {
            for (weir::task& unstarted : pool.shutdown_now()) unstarted();
        }
    }
};

const cast_member<lifecycles> lifecycles_member("lifecycles", 2);

}  // namespace
}  // namespace soak
