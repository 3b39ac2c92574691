// A dispatcher's items in their queue, whose chunks hold four here, and its tickets in a stream.

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include <weir/dispatcher.hpp>

#include "dispatcher/item_queue.hpp"
#include "pools.hpp"

namespace model {
namespace {

using weir::detail::dispatch_item;

/// Numbers its items from one, in plain memory.
class numbered_queue {
public:
    void push(int count) {
        for (; count != 0; --count) {
            dispatch_item& item = items_.at(pushed_++);
            item.position = pushed_ & dispatch_item::last_position;
            queue_.make_room();
            queue_.push(&item);
        }
    }

    /// Tries `count` times, and returns how many it has got so far.
    std::size_t pop(int count) {
        for (; count != 0; --count) {
            const bool is_due = !queue_.empty();
            const dispatch_item* const item = queue_.pop();
            CHECK(item != nullptr ? item->position == ++popped_ : !is_due);
        }
        return popped_;
    }

private:
    weir::detail::item_queue queue_;
    std::array<dispatch_item, 10> items_;
    std::size_t pushed_ = 0;
    std::size_t popped_ = 0;
};

SCENARIO(ticket, items_cross_into_a_new_chunk, 2, 3) {
    numbered_queue queue;
    queue.push(3);
    queue.pop(3);
    explore();
    together([&] { queue.push(3); }, [&] { SOMETIMES(queue.pop(3) == 5); });
    wind_down();
    CHECK(queue.pop(4) == 6);
}

SCENARIO(ticket, a_chunk_of_items_is_reused, 2, 3) {
    numbered_queue queue;
    queue.push(8);
    queue.pop(4);
    explore();
    together([&] { queue.push(1); }, [&] { queue.pop(6); });
    wind_down();
    CHECK(queue.pop(6) == 9);
}

/// Each bit of a field stands for an item.
struct outcomes {
    int results = 0;
    int errors = 0;
    tally starts;
};

struct marking_dispatcher : weir::dispatcher<int> {
    marking_dispatcher(weir::thread_pool& pool, outcomes& seen, int limit = 8)
        : dispatcher(
              pool, [&seen] { return [&seen](int& /*item*/) { ++seen.starts, dawdle(); }; },
              {.task_limit = limit,
               .on_result = [&seen](int& item) { seen.results += item; },
               .on_error = [&seen](int& item,
                                   const std::exception_ptr& /*why*/) { seen.errors += item; }}) {}
};

/// A worker that will lead once the latch opens, and then finds three tickets in a row.
struct stream {
    static constexpr int all_items = 7;

    stream() {
        pool.occupy(go);
        pool.post([] {});
        for (const int item : {1, 2, 4}) jobs->push(item);
    }

    latch go;
    parked_pool pool = with_long_segments<parked_pool>(1);
    outcomes seen;
    std::unique_ptr<marking_dispatcher> jobs = std::make_unique<marking_dispatcher>(pool, seen);
};

SCENARIO(ticket, a_run_ends_at_another_task, 1, 2) {
    stream flow;
    outcomes elsewhere;
    marking_dispatcher other(flow.pool, elsewhere);
    other.push(8);
    flow.jobs->push(16);
    explore();
    flow.go.count_down();
    flow.jobs.reset();
    other.wait();
    wind_down();
    CHECK(flow.seen.results == stream::all_items + 16 && elsewhere.results == 8);
    flow.pool.check_books(7);
}

SCENARIO(ticket, a_run_against_cancel_and_destruction, 1, 2) {
    stream flow;
    explore();
    flow.go.count_down();
    flow.jobs->cancel();
    flow.jobs.reset();
    CHECK(flow.seen.results + flow.seen.errors == stream::all_items);
    SOMETIMES(flow.seen.results == 3);
    wind_down();
    flow.pool.check_books(5);
}

SCENARIO(ticket, a_run_against_a_pause, 2, 3) {
    stream flow;
    explore();
    flow.go.count_down();
    flow.pool.pause();
    const int before = flow.seen.starts;
    settle();
    CHECK(flow.seen.starts <= before + 1);
    SOMETIMES(flow.seen.starts == 2);
    wind_down();
    flow.pool.resume();
    flow.pool.check_books(5);
}

SCENARIO(ticket, a_run_against_the_statistics, 2, 3) {
    stream flow;
    explore();
    flow.go.count_down();
    const weir::thread_pool_stats books = flow.pool.stats();
    CHECK(books.running <= 1);
    SOMETIMES(books.completed == 3 && books.running == 1);
    wind_down();
    flow.pool.check_books(5);
}

SCENARIO(ticket, a_run_against_shutdown_now, 1, 2) {
    stream flow;
    explore();
    flow.go.count_down();
    static_cast<void>(flow.pool.shutdown_now());
    flow.jobs.reset();
    CHECK(flow.seen.results + flow.seen.errors == stream::all_items);
    SOMETIMES(flow.seen.results == 3);
    wind_down();
}

SCENARIO(ticket, a_source_that_reserves_ahead_against_a_push, 1, 1) {
    parked_pool pool(1);
    outcomes seen;
    marking_dispatcher jobs(pool, seen, 2);
    explore();
    together([&] { CHECK(jobs.run(std::array{1, 2})); },
             [&] {
                 jobs.push(4);
                 CHECK(jobs.stats().in_flight <= 2);
             });
    jobs.wait();
    wind_down();
    CHECK(seen.results == 7 && jobs.try_push(8) && jobs.try_push(16));
}

}  // namespace
}  // namespace model
