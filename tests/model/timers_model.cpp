// A timer's coming due against its cancel, a waiting worker and the end of its pool.

#include <memory>
#include <optional>

#include <weir/timers.hpp>

#include "pools.hpp"

namespace model {
namespace {

using weir::errc;
using weir::submit_after;

SCENARIO(timers, an_earlier_timer_against_the_thread_falling_asleep, 2, 2) {
    parked_pool pool(1);
    explore();
    const weir::future<void> distant = submit_after(pool, 1s, [] {});
    submit_after(pool, 1ms, [] {}).get();
    CHECK(idle_time() <= 2ms);
    wind_down();
}

SCENARIO(timers, delivery_against_cancel, 2, 2) {
    parked_pool pool(1);
    bool ran = false;
    weir::future<void> outcome = submit_after(pool, 1ms, [&] { ran = true; });
    explore();
    sleep_for(1ms);
    const bool cancelled = SOMETIMES(outcome.cancel());
    CHECK(refusal_of([&] { outcome.get(); }) == (cancelled ? errc::cancelled : errc{}));
    CHECK(ran != cancelled);
    wind_down();
}

SCENARIO(timers, delivery_against_the_only_worker_waiting, 2, 2) {
    parked_pool pool(1);
    int runs = 0;
    weir::future<int> outer = pool.submit([&] {
        weir::future<int> inner = submit_after(pool, 1ms, [&] { return ++runs; });
        explore();
        return inner.get();
    });
    CHECK(outer.get() == 1);
    wind_down();
    pool.check_books(2);
}

SCENARIO(timers, delivery_against_the_pools_destructor, 1, 2) {
    std::optional<parked_pool> pool(1);
    bool ran = false;
    weir::future<void> outcome = submit_after(*pool, 1ms, [&] { ran = true; });
    sleep_for(500us);
    explore();
    sleep_for(500us);
    pool.reset();
    CHECK(outcome.ready() && ran);
    wind_down();
}

SCENARIO(timers, a_series_against_the_end_of_its_handle, 2, 2) {
    parked_pool pool(1);
    int runs = 0;
    const auto capture = std::make_shared<int>();
    weir::periodic series = weir::post_every(pool, 1ms, [&runs, capture] { dawdle(), ++runs; });
    explore();
    sleep_for(1ms);
    series = {};
    const int seen = runs;
    CHECK(capture.use_count() == 1);
    SOMETIMES(seen == 1);
    wind_down();
    settle();
    CHECK(runs == seen);
}

}  // namespace
}  // namespace model
