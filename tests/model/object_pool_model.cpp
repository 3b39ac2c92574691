// Bias revocation against borrow, return and the pool's end, and time-outs against hand-offs.

#include <exception>
#include <memory>
#include <stop_token>
#include <utility>

#include <weir/keyed_pool.hpp>
#include <weir/object_pool.hpp>

#include "scenario.hpp"
#include "support/routine.hpp"

namespace model {
namespace {

using weir::errc;

struct census {
    tally made;
    tally alive;
};

struct thing {
    thing(census& books, int most) : books(books) {
        ++books.made;
        CHECK(++books.alive <= most);
    }
    thing(const thing&) = delete;
    thing& operator=(const thing&) = delete;
    ~thing() { dawdle(), --books.alive; }

    census& books;
    int uses = 0;  // plain, so that two borrowers at once are a data race
};

using lease = weir::lease<thing>;

struct things : weir::object_pool<thing> {
    things(census& books, const weir::object_pool_options<thing>& options)
        : object_pool(
              [&books, most = static_cast<int>(options.max_size)] { return thing(books, most); },
              options) {}

    using object_pool::use;
    void use() { ++acquire()->uses; }

    /// All `size` objects can be had at once, and no more.
    void check_capacity(std::size_t size) {
        const weir::object_pool_stats books = stats();
        CHECK(books.leased == 0 && books.waiting == 0);
        CHECK(books.created == books.destroyed + books.idle);
        std::array<lease, 3> all;
        for (std::size_t i = 0; i <= size; ++i) CHECK(!(all.at(i) = try_acquire()) == (i == size));
    }
};

void revoke_while_the_owner_borrows_and_returns() {
    census books;
    things pool(books, {.max_size = 1});
    pool.use();
    explore();
    together([&] { pool.use(), pool.use(); }, [&] { pool.use(); });
    CHECK(idle_time() == 0s);
    CHECK(pool.acquire()->uses == 4);
    pool.check_capacity(1);
}

SCENARIO(object_pool, revocation_against_borrow_and_return, 3, 3) {
    revoke_while_the_owner_borrows_and_returns();
}

SCENARIO(object_pool, revocation_without_a_heavy_fence, 3, 3) {
    refuse_heavy_fence();
    revoke_while_the_owner_borrows_and_returns();
}

SCENARIO(object_pool, three_borrowers_share_two_objects, 2, 2) {
    census books;
    things pool(books, {.max_size = 2, .validate = [](thing& idle) { return ++idle.uses != 0; }});
    pool.use();
    const auto use = [&] { pool.use(); };
    explore();
    together(use, use, use);
    CHECK(idle_time() == 0s);
    pool.check_capacity(2);
}

SCENARIO(object_pool, an_idle_object_is_lent_before_one_is_made, 3, 3) {
    census books;
    things pool(books, {.max_size = 3});
    pool.use();
    const auto use = [&] { pool.use(), pool.use(); };
    explore();
    together(use, use);
    CHECK(books.made <= 2);
}

SCENARIO(object_pool, a_lease_ends_on_another_thread, 2, 2) {
    census books;
    things pool(books, {.max_size = 1});
    lease held = pool.acquire();
    explore();
    together([&] { pool.use(); }, [&] { ++held->uses, held = {}; }, [&] { pool.use(); });
    CHECK(idle_time() == 0s);
    pool.check_capacity(1);
}

SCENARIO(object_pool, destruction_against_the_owners_return, 3, 4) {
    census books;
    auto pool = std::make_unique<things>(books, weir::object_pool_options<thing>{.max_size = 1});
    lease held = pool->acquire();
    explore();
    together([&] { ++held->uses, held = {}; }, [&] { pool.reset(); });
    CHECK(books.alive == 0);
}

SCENARIO(object_pool, destruction_against_a_foreign_return_and_the_owners_end, 2, 3) {
    census books;
    auto pool = std::make_unique<things>(books, weir::object_pool_options<thing>{.max_size = 2});
    lease held;
    latch lent;
    const auto owner = [&] {
        held = pool->acquire();
        pool->use();
        explore();
        lent.count_down();
    };
    together([&] { lent.wait(), pool.reset(); }, [&] { lent.wait(), held = {}; }, owner);
    CHECK(books.alive == 0);
}

// The third object has no seat, so its return goes to the inbox.
SCENARIO(object_pool, close_against_a_return_without_the_lock, 3, 4) {
    census books;
    things pool(books, {.max_size = 4});
    std::array<lease, 3> held{pool.acquire(), pool.acquire(), pool.acquire()};
    explore();
    together([&] { pool.close(); }, [&] { held[2] = {}; });
    CHECK(books.alive == 2);
}

SCENARIO(object_pool, two_pools_share_a_threads_seats, 2, 3) {
    census books;
    census other_books;
    auto pool = std::make_unique<things>(books, weir::object_pool_options<thing>{.max_size = 2});
    things other(other_books, {.max_size = 1});
    static_cast<void>(std::pair(pool->acquire(), pool->acquire()));
    explore();
    together([&] { other.use(), other.use(); }, [&] { pool->use(), pool.reset(); });
    CHECK(books.alive == 0);
    other.check_capacity(1);
}

SCENARIO(object_pool, a_borrower_that_times_out_passes_the_object_on, 2, 3) {
    census books;
    things pool(books, {.max_size = 1});
    lease held = pool.acquire();
    together([&] { sleep_for(4ms), explore(), sleep_for(1ms), held = {}; },
             [&] { SOMETIMES(!pool.try_acquire_for(5ms)); }, [&] { sleep_for(1ms), pool.use(); });
    pool.check_capacity(1);
}

SCENARIO(object_pool, a_borrower_that_times_out_passes_the_place_on, 2, 3) {
    census books;
    things pool(books, {.max_size = 1});
    lease held = pool.acquire();
    together([&] { sleep_for(4ms), explore(), sleep_for(1ms), held.discard(); },
             [&] { SOMETIMES(!pool.try_acquire_for(5ms)); }, [&] { sleep_for(1ms), pool.use(); });
    pool.check_capacity(1);
}

SCENARIO(object_pool, a_waiter_falls_due_after_the_one_ahead_has_left, 2, 3) {
    census books;
    things pool(books, {.max_size = 1});
    lease held = pool.acquire();
    latch checked;
    const auto try_to_overtake = [&] {
        sleep_for(20us);
        explore();
        sleep_for(2ms);
        settle();
        held = {};
        CHECK(!pool.try_acquire());
        wind_down();
        checked.count_down();
    };
    together(
        try_to_overtake, [&] { CHECK(!pool.try_acquire_for(500us)); },
        [&] { sleep_for(10us), pool.use([&](thing&) { checked.wait(); }); });
}

SCENARIO(object_pool, a_time_out_behind_a_waiter_that_has_been_alerted, 2, 3) {
    census books;
    things pool(books, {.max_size = 2});
    std::array<lease, 2> held{pool.acquire(), pool.acquire()};
    bool is_served = false;
    bool was_in_time = false;
    const auto wait_briefly = [&] {
        sleep_for(10us);
        is_served = static_cast<bool>(pool.try_acquire_for(500us));
    };
    const auto give_back = [&] {
        sleep_for(20us);
        explore();
        held = {};
        was_in_time = SOMETIMES(pool.stats().timed_out == 0);
    };
    together([&] { pool.use(); }, wait_briefly, give_back);
    CHECK(is_served || !was_in_time);
}

SCENARIO(object_pool, a_return_during_a_waiters_nap, 2, 3) {
    census books;
    things pool(books, {.max_size = 2});
    std::array<lease, 2> held{pool.acquire(), pool.acquire()};
    const auto overtake = [&] {
        sleep_for(10us);
        explore();
        // With new objects, since a borrow from a seat is not counted.
        for (int turn = 0; turn != 3 && held[0]; ++turn) {
            held[0].discard();
            held[0] = pool.try_acquire();
        }
        sleep_for(10us);
        held = {};
    };
    together(overtake, [&] { pool.use(); });
    constexpr auto nap = 50us;
    SOMETIMES(idle_time() == nap);
    CHECK(idle_time() <= nap);
    pool.check_capacity(2);
}

SCENARIO(object_pool, a_stop_request_against_a_hand_off, 2, 3) {
    census books;
    things pool(books, {.max_size = 1});
    lease held = pool.acquire();
    std::stop_source stop;
    const auto borrow = [&] { ++pool.acquire(stop.get_token())->uses; };
    together([&] { settle(), explore(), held = {}; },
             [&] { SOMETIMES(refusal_of(borrow) == errc::cancelled); },
             [&] { settle(), stop.request_stop(); });
    pool.check_capacity(1);
}

SCENARIO(object_pool, close_against_a_waiter_and_a_return, 2, 2) {
    census books;
    things pool(books, {.max_size = 1});
    lease held = pool.acquire();
    explore();
    together([&] { held = {}; }, [&] { pool.close(); },
             [&] { SOMETIMES(refusal_of([&] { pool.use(); }) == errc::closed); });
    CHECK(books.alive == 0 && idle_time() == 0s);
}

SCENARIO(object_pool, a_sweep_against_borrow_and_return, 2, 2) {
    census books;
    things pool(books, {.max_size = 1, .idle_timeout = 1ms});
    pool.use();
    sleep_for(1500us);
    explore();
    sleep_for(500us);
    pool.use();
    wind_down();
    SOMETIMES(books.made == 1);
    SOMETIMES(books.made == 2);
    wind_down();
    settle();
    CHECK(books.alive == 0);
}

SCENARIO(object_pool, invalidation_against_returns_without_the_lock, 2, 3) {
    census books;
    things pool(books, {.max_size = 4});
    std::array<lease, 3> held{pool.acquire(), pool.acquire(), pool.acquire()};
    explore();
    together([&] { held[0] = {}; }, [&] { pool.invalidate_all(); }, [&] { held[2] = {}; });
    CHECK(books.alive == 1);
}

SCENARIO(object_pool, a_turn_at_the_factory_is_passed_on, 2, 3) {
    tally inside;
    weir::object_pool<int> pool(
        [&] {
            CHECK(++inside == 1);
            dawdle();
            return --inside;
        },
        {.max_size = 2, .max_creating = 1});
    latch both(2);
    const auto hold = [&] { pool.use([&](int&) { both.arrive_and_wait(); }); };
    explore();
    together(hold, hold);
    CHECK(idle_time() == 0s);
}

SCENARIO(object_pool, a_keep_alive_check_against_a_borrow_and_the_end, 1, 2) {
    census books;
    {
        things pool(books, {.max_size = 1,
                            .validate = [](thing& idle) { return dawdle(), ++idle.uses != 0; },
                            .keep_alive_interval = 1ms});
        pool.use();
        sleep_for(1500us);
        explore();
        sleep_for(500us);
        pool.use();
    }
    CHECK(books.made == 1 && books.alive == 0);
}

/// Every key has the same hash.
struct keyed_things : weir::keyed_pool<int, thing, decltype([](int) { return std::size_t{7}; })> {
    keyed_things(census& books, int most, int per_key)
        : keyed_pool([&books, most](int) { return thing(books, most); },
                     {.max_size = most, .max_per_key = per_key}) {}
};

SCENARIO(object_pool, two_borrowers_bring_the_same_new_key, 2, 3) {
    census books;
    keyed_things pool(books, 2, 1);
    const auto use = [&] { ++pool.acquire(1)->uses; };
    explore();
    together(use, use);
    CHECK(books.made == 1 && pool.keys() == 1);
}

SCENARIO(object_pool, keys_take_one_place_from_each_other, 2, 3) {
    census books;
    keyed_things pool(books, 1, 1);
    ++pool.acquire(1)->uses;
    explore();
    together([&] { ++pool.acquire(1)->uses; }, [&] { ++pool.acquire(2)->uses; });
    CHECK(idle_time() == 0s && pool.keys() == 1);
}

support::routine use_later(weir::lease_awaiter<thing> request, bool& served, latch& done) {
    try {
        const lease held = co_await std::move(request);
        ++held->uses;
        served = true;
    } catch (const weir::error&) {
        served = false;
    }
    done.count_down();
}

SCENARIO(object_pool, a_coroutine_against_a_return_and_a_stop_request, 1, 2) {
    census books;
    latch done;
    bool served = false;
    things pool(books, {.max_size = 1});
    lease held = pool.acquire();
    std::stop_source stop;
    use_later(pool.async_acquire(stop.get_token()), served, done);
    explore();
    together([&] { held = {}; }, [&] { stop.request_stop(); });
    done.wait();
    wind_down();
    SOMETIMES(served);
    SOMETIMES(!served);
    pool.check_capacity(1);
}

SCENARIO(object_pool, a_stop_request_against_a_coroutines_suspension, 1, 2) {
    census books;
    latch done;
    bool served = true;
    things pool(books, {.max_size = 1, .max_wait = weir::forever});
    const lease held = pool.acquire();
    std::stop_source stop;
    explore();
    together([&] { use_later(pool.async_acquire(stop.get_token()), served, done); },
             [&] { stop.request_stop(); });
    done.wait();
    wind_down();
    CHECK(!served && pool.stats().waiting == 0);
}

SCENARIO(object_pool, a_coroutine_against_a_return_and_the_end, 1, 2) {
    census books;
    latch done;
    bool served = false;
    auto pool = std::make_unique<things>(books, weir::object_pool_options<thing>{.max_size = 1});
    lease held = pool->acquire();
    use_later(pool->async_acquire(), served, done);
    explore();
    together([&] { held = {}; }, [&] { pool.reset(); });
    done.wait();
    CHECK(books.alive == 0);
}

}  // namespace
}  // namespace model
