// The dispatcher's reporting, its limit, and its cancellation and destruction.

#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include <weir/dispatcher.hpp>

#include "pools.hpp"

namespace model {
namespace {

using weir::errc;

/// Plain memory, so that two callbacks at once are a data race. Items are the digits 1 to 9, and
/// each field spells the items in the order of their reports.
struct reports {
    int results = 0;
    int errors = 0;
    tally runs;
};

constexpr int bad_item = 9;

struct worker {
    void operator()(int& item) {
        ++uses;
        ++books->runs;
        if (item == bad_item) throw std::exception();
    }

    reports* books;
    int uses = 0;
};

struct jobs : weir::dispatcher<int> {
    jobs(weir::thread_pool& pool, reports& books, int limit, bool ordered = false)
        : dispatcher(
              pool, [&books] { return worker{&books}; },
              {.task_limit = limit,
               .ordered = ordered,
               .on_result =
                   [&books](int& item) { dawdle(), books.results = 10 * books.results + item; },
               .on_error =
                   [&books](int& item, const std::exception_ptr& /*why*/) {
                       books.errors = 10 * books.errors + item;
                   }}) {}
};

/// Has both workers of a pool run an item, up to a latch that lets them go at once.
void report_two_at_once(bool ordered) {
    parked_pool pool(2);
    latch go;
    int results = 0;
    weir::dispatcher<int> both(
        pool, [&] { return [&](int& /*item*/) { go.wait(); }; },
        {.ordered = ordered, .on_result = [&](int& item) { results = 10 * results + item; }});
    both.push(1);
    both.push(2);
    settle();
    explore();
    go.count_down();
    both.wait();
    CHECK(results == 12 || (!ordered && SOMETIMES(results == 21)));
    CHECK(both.stats().in_flight == 0 && both.stats().succeeded == 2);
    wind_down();
}

SCENARIO(dispatcher, two_items_finish_at_once, 1, 2) {
    report_two_at_once(false);
}

SCENARIO(dispatcher, two_items_finish_at_once_and_keep_their_order, 1, 2) {
    report_two_at_once(true);
}

SCENARIO(dispatcher, a_report_frees_the_place_that_a_push_waits_for, 2, 2) {
    parked_pool pool(1);
    reports books;
    jobs one_at_a_time(pool, books, 1);
    one_at_a_time.push(1);
    explore();
    one_at_a_time.push(2);
    CHECK(one_at_a_time.stats().succeeded >= 1);
    one_at_a_time.wait();
    CHECK(books.results == 12 && idle_time() == 0s);
    wind_down();
}

SCENARIO(dispatcher, run_returns_when_all_is_reported, 1, 1) {
    parked_pool pool(2);
    reports books;
    jobs ordered(pool, books, 2, true);
    explore();
    CHECK(ordered.run(std::array{1, bad_item, 2}));
    CHECK(books.results == 12 && books.errors == bad_item);
    wind_down();
}

SCENARIO(dispatcher, the_first_failure_stops_a_run, 2, 2) {
    parked_pool pool(1);
    reports books;
    weir::dispatcher<int> unguarded(pool, [&] { return worker{&books}; }, {.task_limit = 1});
    explore();
    bool thrown = false;
    try {
        unguarded.run(std::array{bad_item, 1});
    } catch (const std::exception&) {
        thrown = true;
    }
    CHECK(thrown && books.runs == 1);
    wind_down();
}

SCENARIO(dispatcher, cancel_against_a_worker, 2, 2) {
    parked_pool pool(1);
    reports books;
    jobs doomed(pool, books, 2, true);
    doomed.push(1);
    doomed.push(2);
    explore();
    doomed.cancel();
    doomed.wait();
    wind_down();
    const int outcome = 100 * books.results + books.errors;
    CHECK(outcome == 1200 || SOMETIMES(outcome == 102) || SOMETIMES(outcome == 12));
    pool.check_books(2);
}

SCENARIO(dispatcher, cancel_against_a_push, 1, 2) {
    parked_pool pool(1);
    reports books;
    jobs doomed(pool, books, 1);
    bool accepted = false;
    explore();
    together([&] { accepted = static_cast<bool>(doomed.try_push(1)); }, [&] { doomed.cancel(); });
    doomed.wait();
    CHECK(books.results + books.errors == int{accepted});
    SOMETIMES(books.errors == 1);
    wind_down();
}

SCENARIO(dispatcher, cancel_ends_a_wait_for_room_in_the_pool, 2, 2) {
    latch go;
    parked_pool pool({.core_threads = 1, .max_threads = 1, .queue_capacity = 0});
    pool.occupy(go);
    reports books;
    jobs doomed(pool, books, 1);
    explore();
    together([&] { CHECK(refusal_of([&] { doomed.push(1); }) == errc::closed); },
             [&] { doomed.cancel(); });
    wind_down();
    go.count_down();
}

SCENARIO(dispatcher, destruction_against_the_last_report, 2, 2) {
    parked_pool pool(1);
    reports books;
    auto brief = std::make_unique<jobs>(pool, books, 1);
    brief->push(1);
    explore();
    brief.reset();
    CHECK(books.results == 1);
    settle();
    wind_down();
}

SCENARIO(dispatcher, destruction_against_a_ticket_whose_item_was_cancelled, 2, 2) {
    parked_pool pool(1);
    reports books;
    auto brief = std::make_unique<jobs>(pool, books, 1);
    brief->push(1);
    explore();
    brief->cancel();
    brief.reset();
    CHECK(books.results + books.errors == 1);
    pool.check_books(1);
    wind_down();
}

SCENARIO(dispatcher, destruction_against_shutdown_now, 1, 1) {
    parked_pool pool(1);
    reports books;
    auto brief = std::make_unique<jobs>(pool, books, 1);
    brief->push(1);
    explore();
    together([&] { brief.reset(), CHECK(books.results + books.errors == 1); },
             [&] { static_cast<void>(pool.shutdown_now()); });
    SOMETIMES(books.errors == 1);
    wind_down();
}

SCENARIO(dispatcher, the_only_worker_runs_the_items_that_it_waits_for, 2, 2) {
    parked_pool pool(1);
    reports books;
    jobs shared(pool, books, 1);
    explore();
    weir::future<void> inner = pool.submit([&] { shared.push(1), shared.wait(); });
    shared.push(2);
    inner.get();
    shared.wait();
    CHECK(books.results == 12 || books.results == 21);
    wind_down();
}

SCENARIO(dispatcher, destruction_from_its_own_callback, 1, 2) {
    parked_pool pool(2);
    latch go;
    int results = 0;
    weir::dispatcher<int>* doomed = nullptr;
    const auto report = [&](int& /*item*/) {
        if (++results == 1) delete doomed;
    };
    doomed = new weir::dispatcher<int>(pool, [&] { return [&](int& /*item*/) { go.wait(); }; },
                                       {.on_result = report});
    doomed->push(1);
    doomed->push(2);
    settle();
    explore();
    go.count_down();
    pool.wait_idle();
    CHECK(results == 2);
    wind_down();
}

/// A task of each of two dispatchers waits for the other dispatcher, or only the first's does.
/// Returns how many are told that they would deadlock.
int wait_across(bool both_ways) {
    parked_pool pool(2);
    latch go;
    tally victims;
    std::array<std::optional<weir::dispatcher<int>>, 2> pair;
    const auto wait_for_other = [&](int& own) {
        go.wait();
        if (own == 1 && !both_ways) return sleep_for(3ms);
        if (refusal_of([&] { pair.at(own == 0 ? 1 : 0)->wait(); }) == errc::would_deadlock)
            ++victims;
    };
    for (auto& one : pair) one.emplace(pool, [&] { return wait_for_other; });
    pair[0]->push(0);
    pair[1]->push(1);
    settle();
    explore();
    go.count_down();
    pool.wait_idle();
    wind_down();
    return victims;
}

SCENARIO(dispatcher, a_deadlock_between_two_has_one_victim, 1, 1) {
    CHECK(wait_across(true) == 1);
}

SCENARIO(dispatcher, a_task_that_ends_is_no_deadlock, 1, 1) {
    CHECK(wait_across(false) == 0);
}

}  // namespace
}  // namespace model
