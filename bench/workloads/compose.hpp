#pragma once

// Fork-join, for an adapter with `enter(f)`, `group{adapter}` (`post`, `wait`) and
// `for_each(items, f)`; and continuations, for one with `submit`, `then`, `when_all` and
// `first_of`.

#include <algorithm>
#include <chrono>
#include <coroutine>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include "harness/timing.hpp"
#include "workloads/pool.hpp"

namespace bench {

/// Times `rounds(count)`, where a round is `size` operations and leaves no work behind. The last
/// one may run over, so the time is scaled to what was done.
template <class Round>
figures time_rounds(const request& asked, std::size_t size, Round rounds) {
    double done_per_asked = 1;
    figures result = time_operations(
        asked, 1,
        [&](std::size_t share) {
            const std::size_t count = (share + size - 1) / size;
            rounds(count);
            done_per_asked = static_cast<double>(count * size) / static_cast<double>(share);
        },
        [](std::size_t /*share*/) {});
    for (auto& [name, figure] : result) figure /= done_per_asked;
    return result;
}

/// A task that is counted, and takes the request's `work` in ns.
inline auto task_of_length(const request& asked) {
    return [length = std::chrono::nanoseconds(asked.number("work", 0))] {
        if (length.count() != 0) work_for(length);
        tally::count();
    };
}

/// Posts `batch` tasks to a new group and waits for it, again and again.
template <class Pool>
figures group(const request& asked) {
    Pool pool{pool_settings(asked)};
    const std::size_t batch = asked.size("batch", 100);
    const auto task = task_of_length(asked);
    return time_rounds(asked, batch, [&](std::size_t rounds) {
        tally::expect(rounds * batch);
        pool.enter([&] {
            for (std::size_t round = 0; round < rounds; ++round) {
                typename Pool::group tasks(pool);
                for (std::size_t i = 0; i < batch; ++i) tasks.post(task);
                tasks.wait();
            }
        });
    });
}

template <class Pool, class Leaf>
void split(Pool& pool, std::size_t depth, const Leaf& leaf) {
    if (depth == 0) return leaf();
    typename Pool::group half(pool);
    half.post([&pool, depth, &leaf] { split(pool, depth - 1, leaf); });
    split(pool, depth - 1, leaf);
    half.wait();
}

/// Divide and conquer, with a group at each node of a binary tree. An operation is a leaf.
template <class Pool>
figures group_tree(const request& asked) {
    Pool pool{pool_settings(asked)};
    const std::size_t depth = asked.size("depth", 14);
    const auto leaf = task_of_length(asked);
    return time_rounds(asked, std::size_t{1} << depth, [&](std::size_t rounds) {
        tally::expect(rounds << depth);
        pool.enter([&] {
            for (std::size_t round = 0; round < rounds; ++round) split(pool, depth, leaf);
        });
    });
}

/// Loops over `size` numbers. Each takes `work` ns; if `uneven`, the first tenth take it all.
template <class Pool>
figures for_each(const request& asked) {
    Pool pool{pool_settings(asked)};
    std::vector<std::uint32_t> visits(asked.size("size", 10'000));
    const bool uneven = asked.number("uneven", 0) != 0;
    const std::chrono::nanoseconds length(asked.number("work", 0) * (uneven ? 10 : 1));
    const std::uint32_t* const end_of_slow = visits.data() + visits.size() / (uneven ? 10 : 1);

    std::uint32_t loops = 0;
    figures result = time_rounds(asked, visits.size(), [&](std::size_t rounds) {
        pool.enter([&] {
            for (std::size_t round = 0; round < rounds; ++round, ++loops) {
                if (length.count() == 0) {
                    pool.for_each(visits, [](std::uint32_t& count) { ++count; });
                    continue;
                }
                pool.for_each(visits, [&](std::uint32_t& count) {
                    if (&count < end_of_slow) work_for(length);
                    ++count;
                });
            }
        });
    });
    if (std::ranges::count(visits, loops) != std::ssize(visits)) fail("a loop missed an element");
    return result;
}

/// Makes `batch` chains of a task and `links` continuations, and gets them. An operation is a link.
template <class Pool>
figures then(const request& asked) {
    Pool pool{pool_settings(asked)};
    const std::size_t links = asked.size("links", 1);
    const auto zero = [] { return std::size_t{0}; };
    std::vector<decltype(pool.submit(zero))> chains;
    const std::size_t batch = asked.size("batch", 1);
    return time_rounds(asked, links * batch, [&](std::size_t rounds) {
        for (std::size_t round = 0; round < rounds; ++round, chains.clear()) {
            while (chains.size() < batch) {
                auto& chain = chains.emplace_back(pool.submit(zero));
                for (std::size_t i = 0; i < links; ++i) {
                    chain = pool.then(std::move(chain), [](std::size_t sum) { return sum + 1; });
                }
            }
            for (auto& chain : chains) {
                if (std::move(chain).get() != links) fail("a chain has a wrong value");
            }
        }
    });
}

/// Submits `batch` tasks, and gets one future for them all.
template <class Pool>
figures when_all(const request& asked) {
    Pool pool{pool_settings(asked)};
    const std::size_t batch = asked.size("batch", 1000);
    const auto echo = [](std::size_t value) { return [value] { return value; }; };
    std::vector<decltype(pool.submit(echo(0)))> futures;
    return time_rounds(asked, batch, [&](std::size_t rounds) {
        for (std::size_t round = 0; round < rounds; ++round, futures.clear()) {
            for (std::size_t i = 0; i < batch; ++i) futures.push_back(pool.submit(echo(i)));
            if (pool.when_all(futures).get().back() != batch - 1) fail("a join has a wrong value");
        }
    });
}

/// Submits `batch` tasks, and gets the first result. The losers may still run.
template <class Pool>
figures when_any(const request& asked) {
    Pool pool{pool_settings(asked)};
    const std::size_t batch = asked.size("batch", 4);
    const auto one = [] { return 1; };
    std::vector<decltype(pool.submit(one))> futures;
    return time_rounds(asked, batch, [&](std::size_t rounds) {
        for (std::size_t round = 0; round < rounds; ++round, futures.clear()) {
            while (futures.size() < batch) futures.push_back(pool.submit(one));
            if (pool.first_of(futures) != 1) fail("a race has a wrong value");
        }
    });
}

/// Hands the adapter's `post_bulk` `batch` tasks at a time.
template <class Pool>
figures post_bulk(const request& asked) {
    Pool pool{pool_settings(asked)};
    const std::vector tasks(asked.size("batch", 1000), tick);
    return time_rounds(asked, tasks.size(), [&](std::size_t rounds) {
        for (std::size_t round = 0; round < rounds; ++round) pool.post_bulk(tasks);
        tally::await(rounds * tasks.size());
    });
}

struct detached : std::coroutine_handle<> {
    struct promise_type {
        detached get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        // NOLINTBEGIN(readability-convert-member-functions-to-static): the compiler calls them
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
        // NOLINTEND(readability-convert-member-functions-to-static)
    };
};

/// Has `coroutines` coroutines `co_await next()` again and again.
template <class Next>
figures time_awaits(const request& asked, Next next) {
    return time_operations(asked, asked.size("coroutines", 1), [&](std::size_t share) {
        const auto repeat = [](Next awaited, std::size_t left) -> detached {
            for (; left != 0; --left) {
                co_await awaited();
                tally::count();
            }
        };
        repeat(next, share).resume();
    });
}

template <class Pool>
figures await_schedule(const request& asked) {
    Pool pool{pool_settings(asked)};
    return time_awaits(asked, [&pool] { return pool.schedule(); });
}

template <class Pool>
figures await_future(const request& asked) {
    Pool pool{pool_settings(asked)};
    return time_awaits(asked, [&pool] { return pool.submit([] { return 1; }); });
}

/// `schedule()` for a peer. It does less than the peers' own, which need their coroutine types.
template <class Pool>
struct scheduled_by_post : Pool {
    using Pool::Pool;

    struct awaiter : std::suspend_always {
        void await_suspend(std::coroutine_handle<> coroutine) const {
            pool->post([coroutine] { coroutine.resume(); });
        }
        Pool* pool;
    };

    awaiter schedule() { return {{}, this}; }
};

template <class Pool>
menu fork_join_menu() {
    return {{"group", group<Pool>}, {"group_tree", group_tree<Pool>}, {"for_each", for_each<Pool>}};
}

template <class Pool>
menu continuation_menu() {
    return {{"then", then<Pool>},
            {"when_all", when_all<Pool>},
            {"when_any", when_any<Pool>},
            {"await_future", await_future<Pool>}};
}

}  // namespace bench
