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

/// Two workers, of which the second has taken more tasks in no time and is now stuck. The first
/// compares their pace once `go` opens, with one task queued. The keeper is just about to look.
struct race {
    race() {
        pool.resize({});
        sleep_for(40us - 1ns);
        hold(first_starts);
        hold(second_starts);
        post_nothings(weir::detail::platform::longest_run - 1);
        second_starts.count_down();
        hold(stuck);
        post_nothings(weir::detail::platform::longest_run - 2);
        first_starts.count_down();
        hold(go);
        pool.post([this] { last.count_down(); });
    }

    /// Unlike `occupy`, it lets no time pass.
    void hold(const latch& until) {
        latch started;
        pool.post([&started, &until] { started.count_down(), until.wait(); });
        started.wait();
    }

    void post_nothings(std::size_t count) {
        for (; count != 0; --count) pool.post([] {});
    }

    /// Whether the last task had to wait for the keeper.
    bool finish(int further_tasks = 0) {
        last.wait();
        wind_down();
        const bool waited = idle_time() != 0s;
        stuck.count_down();
        pool.check_books(2 * int{weir::detail::platform::longest_run} + 2 + further_tasks);
        return waited;
    }

    latch first_starts, second_starts, stuck, go, last;
    parked_pool pool{2};
};

SCENARIO(stand_down, outpaced_against_the_keeper_falling_asleep, 1, 2) {
    race scene;
    sleep_until_a_time_out();
    explore();
    scene.go.count_down();
    SOMETIMES(scene.finish());
}

SCENARIO(stand_down, outpaced_against_a_post, 1, 1) {
    race scene;
    sleep_for(2ns);
    explore();
    scene.go.count_down();
    yield();
    scene.pool.submit([] {}).get();
    SOMETIMES(scene.finish(1));
}

SCENARIO(stand_down, outpaced_against_shutdown, 1, 1) {
    race scene;
    sleep_for(2ns);
    explore();
    scene.go.count_down();
    yield();
    scene.pool.shutdown();
    scene.finish();
    CHECK(scene.pool.await_termination(weir::forever));
}

// Two posts that land while a worker yields make it change places with the idle one.
SCENARIO(stand_down, relieved_against_a_post, 1, 2) {
    tally ran;
    {
        parked_pool pool(2);
        pool.submit([] {}).get();
        yield();
        explore();
        pool.submit([] {}).get();
        for (int i = 0; i != 2; ++i) pool.post([&] { ++ran; });
        pool.check_books(4);
        wind_down();
    }
    CHECK(ran == 2);
}

}  // namespace
}  // namespace model
