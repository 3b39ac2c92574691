// A worker that goes idle although tasks are queued. The other workers stay in their tasks, so a
// scenario hangs unless the keeper brings it back.

#include "pools.hpp"
#include "thread_pool/pool_core.hpp"

namespace model {
namespace {

/// An adaptive pool for one CPU. Three workers were let in because they blocked, and have turned to
/// computing, with one task queued. At its next look the keeper will tell one to stand down.
struct crowd {
    crowd() {
        pool.occupy(first);
        pool.occupy(others);
        pool.occupy(others);
        seem_runnable(true);
        pool.post([this] { fourth.wait(), last_two.count_down(); });
        // It looks at once, and acts at the eighth look in a row.
        for (int looks = 1; looks != 7; ++looks) let_the_keeper_look();
        CHECK(!has_surplus());
    }

    static void let_the_keeper_look() {
        sleep_until_a_time_out();
        sleep_for(1us);
    }

    bool has_surplus() { return weir::detail::pool_core::of(pool)->threads().has_surplus(); }

    void post_and_finish() {
        pool.post([this] { last_two.count_down(); });
        last_two.wait();
        wind_down();
        others.count_down();
        pool.check_books(5);
    }

    latch first, others, fourth, last_two{2};
    parked_pool pool{
        {.core_threads = 3, .max_threads = 3, .growth = weir::growth::adaptive, .cpus = {0}}};
};

SCENARIO(stand_down, crowded_against_a_post, 1, 1) {
    crowd scene;
    crowd::let_the_keeper_look();
    CHECK(scene.has_surplus());
    scene.fourth.count_down();
    seem_runnable(false);
    explore();
    scene.first.count_down();
    yield();
    scene.post_and_finish();
    SOMETIMES(idle_time() != 0s);
}

// With nothing left in the queue, the keeper gives its order and falls asleep in the same look.
SCENARIO(stand_down, crowded_against_the_keeper_falling_asleep, 1, 2) {
    crowd scene;
    scene.first.count_down();
    sleep_until_a_time_out();
    explore();
    scene.fourth.count_down();
    sleep_for(1us);
    seem_runnable(false);
    scene.post_and_finish();
}

// The others compute on, so the keeper has no reason to wake the one that has stood down.
SCENARIO(stand_down, crowded_against_shutdown, 1, 2) {
    crowd scene;
    crowd::let_the_keeper_look();
    scene.fourth.count_down();
    explore();
    scene.first.count_down();
    yield();
    scene.pool.shutdown();
    sleep_for(1us);
    wind_down();
    scene.others.count_down();
    CHECK(scene.pool.await_termination(weir::forever));
    scene.pool.check_books(4);
}

}  // namespace
}  // namespace model
