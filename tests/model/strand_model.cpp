// A strand's holder against submitters, waiting workers, thieves and the end of the strand.

#include <optional>
#include <vector>

#include <weir/strand.hpp>

#include "pools.hpp"

namespace model {
namespace {

using weir::errc;

SCENARIO(strand, a_post_against_the_lane_going_idle, 2, 2) {
    parked_pool pool(2);
    weir::strand strand(pool);
    int runs = 0;
    strand.post([&] { CHECK(runs++ == 0); });
    explore();
    strand.post([&] { CHECK(runs++ == 1); });
    pool.wait_idle();
    CHECK(runs == 2);
    wind_down();
    pool.check_books(2);
}

SCENARIO(strand, a_post_against_its_key_being_forgotten, 2, 2) {
    parked_pool pool(2);
    weir::keyed_strand<int> strands(pool);
    int runs = 0;
    strands.post(1, [&] { CHECK(runs++ == 0); });
    explore();
    strands.post(1, [&] { CHECK(runs++ == 1); });
    pool.wait_idle();
    CHECK(runs == 2 && strands.keys() == 0);
    wind_down();
}

SCENARIO(strand, a_blocked_post_against_the_place_coming_free, 2, 2) {
    parked_pool pool(1);
    weir::strand strand(pool, {.task_limit = 1});
    int runs = 0;
    strand.post([&] { ++runs; });
    explore();
    CHECK(strand.submit([&] { return ++runs; }).get() == 2);
    wind_down();
}

SCENARIO(strand, its_destruction_against_its_last_task, 2, 3) {
    parked_pool pool(1);
    std::optional<weir::strand> strand(std::in_place, pool);
    int runs = 0;
    explore();
    strand->post([&] { ++runs; });
    strand.reset();
    pool.wait_idle();
    CHECK(runs == 1);
    wind_down();
}

SCENARIO(strand, a_waiting_worker_against_the_turn, 1, 2) {
    parked_pool pool(2);
    weir::strand strand(pool);
    int runs = 0;
    weir::future<void> outer = pool.submit([&] {
        explore();
        weir::future<int> awaited = strand.submit([&] { return runs++; });
        strand.post([&] { CHECK(runs++ == 1); });
        CHECK(awaited.get() == 0);
    });
    outer.get();
    wind_down();
    pool.check_books(3);
}

SCENARIO(strand, shutdown_now_against_the_holder, 2, 2) {
    parked_pool pool(1);
    weir::strand strand(pool);
    int runs = 0;
    for (int i = 0; i != 3; ++i) strand.post([&runs, i] { CHECK(runs++ == i); });
    explore();
    yield();
    std::vector<weir::task> unstarted = pool.shutdown_now();
    wind_down();
    pool.await_termination();
    SOMETIMES(unstarted.size() == 1);
    for (weir::task& job : unstarted) job();
    CHECK(runs == 3);
}

SCENARIO(strand, a_displacing_post_against_the_holder, 2, 2) {
    parked_pool pool(
        {.core_threads = 1, .max_threads = 1, .when_full = weir::when_full::discard_oldest});
    weir::strand strand(pool, {.task_limit = 2});
    int runs = 0;
    std::vector<weir::future<int>> outcomes;
    const auto submit = [&] { outcomes.push_back(strand.submit([&] { return ++runs; })); };
    submit();
    submit();
    explore();
    submit();
    pool.wait_idle();
    wind_down();
    int answers = 0;
    for (weir::future<int>& each : outcomes) {
        SOMETIMES(refusal_of([&] { CHECK(each.get() == answers + 1), ++answers; }) ==
                  errc::displaced);
    }
    CHECK(answers == runs && runs >= 2);
    pool.check_books(runs, 3 - runs);
}

SCENARIO(strand, a_try_post_against_its_key_being_forgotten, 2, 3) {
    parked_pool pool(1);
    weir::keyed_strand<int> strands(pool);
    int runs = 0;
    strands.post(1, [&] { CHECK(runs++ == 0); });
    explore();
    CHECK(strands.try_post(1, [&] { CHECK(runs++ == 1); }));
    pool.wait_idle();
    CHECK(runs == 2 && strands.keys() == 0);
    wind_down();
    pool.check_books(2);
}

SCENARIO(strand, a_try_post_against_shutdown_now, 2, 2) {
    latch go;
    parked_pool pool(1);
    pool.occupy(go);
    weir::strand strand(pool);
    weir::status posted;
    std::vector<weir::task> unstarted;
    explore();
    together([&] { posted = strand.try_post([] { CHECK(false); }); },
             [&] { unstarted = pool.shutdown_now(); });
    CHECK(unstarted.size() == (SOMETIMES(posted) ? 1 : 0) && strand.in_flight() == 0);
    wind_down();
    go.count_down();
}

}  // namespace
}  // namespace model
