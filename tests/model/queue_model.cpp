// slot_queue, whose segments hold two slots here unless a scenario asks for more.

#include <array>
#include <new>

#include "parts/slot_queue.hpp"
#include "scenario.hpp"

namespace model {
namespace {

using weir::detail::slot_queue;

struct int_queue : slot_queue {
    int_queue() : slot_queue(weir::detail::layout_of<int>, 0, 0) {}

    bool push(int value) {
        const weir::detail::slot place = claim([](std::uint64_t /*position*/) { return true; });
        if (!place) return false;
        ::new (place.payload) int(value);
        publish(place);
        return true;
    }

    /// Zero if it is empty.
    int pop(cursor& consumer) {
        weir::detail::biased_lock::enrol();
        const taken_slot oldest = take(consumer);
        return oldest ? *static_cast<int*>(oldest.payload) : 0;
    }

    int pop() {
        cursor consumer(*this);
        return pop(consumer);
    }

    int drain() {
        int sum = 0;
        while (const int value = pop()) sum += value;
        return sum;
    }
};

SCENARIO(queue, producers_cross_into_a_new_segment, 2, 3) {
    int_queue queue;
    queue.push(1);
    CHECK(queue.pop() == 1);
    int first = 0;
    int second = 0;
    explore();
    together([&] { queue.push(2), queue.push(4); }, [&] { queue.push(8); },
             [&] { first = queue.pop(), second = queue.pop(); });
    CHECK(first != 4 && (second != 4 || first == 2));
    CHECK(first + second + queue.drain() == 14);
    SOMETIMES(first == 8 && second == 2);
}

SCENARIO(queue, consumers_cross_while_a_segment_is_reused, 2, 3) {
    int_queue queue;
    for (const int value : {1, 2, 4, 8}) queue.push(value);
    CHECK(queue.pop() == 1);
    std::array<int, 3> got{};
    explore();
    together([&] { queue.push(16); }, [&] { got[0] = queue.pop(); },
             [&] {
                 slot_queue::cursor consumer(queue);
                 got[1] = queue.pop(consumer);
                 got[2] = queue.pop(consumer);
             });
    CHECK(got[0] + got[1] + got[2] == 14 && got[1] < got[2]);
    CHECK(queue.drain() == 16);
}

SCENARIO(queue, a_newcomer_against_a_consumer_that_leads, 2, 3) {
    int_queue queue;
    for (const int value : {1, 1, 1, 2, 4, 8}) queue.push(value);
    slot_queue::cursor leader(queue);
    for (int i = 0; i != 3; ++i) CHECK(queue.pop(leader) == 1);
    int led = 0;
    int other = 0;
    explore();
    together([&] { led = queue.pop(leader) + queue.pop(leader); }, [&] { other = queue.pop(); });
    CHECK(led + other == 14);
    SOMETIMES(other == 4);
}

SCENARIO(queue, a_newcomer_against_a_leader_in_mid_run, 2, 3) {
    int_queue queue = with_long_segments<int_queue>();
    for (const int value : {1, 1, 1, 1, 2, 4, 8, 16, 32}) queue.push(value);
    slot_queue::cursor leader(queue);
    for (int i = 0; i != 3; ++i) CHECK(queue.pop(leader) == 1);
    int led = 0;
    int other = 0;
    explore();
    together([&] { led = queue.pop(leader) + queue.pop(leader) + queue.pop(leader); },
             [&] { other = queue.pop(); });
    CHECK(led + other == 15);
    SOMETIMES(other == 2);
    for (const int value : {16, 32, 0}) CHECK(queue.pop(leader) == value);
}

SCENARIO(queue, a_pause_against_a_leader_in_mid_run, 2, 3) {
    int_queue queue = with_long_segments<int_queue>();
    for (int i = 0; i != 8; ++i) queue.push(1);
    slot_queue::cursor leader(queue);
    for (int i = 0; i != 3; ++i) CHECK(queue.pop(leader) == 1);
    std::uint64_t taken_before_pause = 0;
    explore();
    together([&] { queue.take_known(leader), queue.take_known(leader); },
             [&] {
                 queue.raise(slot_queue::paused);
                 taken_before_pause = queue.taken();
             });
    CHECK(queue.taken() == taken_before_pause && queue.has(slot_queue::paused));
    SOMETIMES(taken_before_pause == 4);
    CHECK(taken_before_pause + static_cast<std::uint64_t>(queue.drain()) == 8);
}

SCENARIO(queue, a_consumer_goes_by_another_consumers_look, 2, 3) {
    int_queue queue;
    int first = 0;
    int second = 0;
    explore();
    together([&] { queue.push(1), queue.push(2), queue.push(4); }, [&] { first = queue.pop(); },
             [&] { second = queue.pop() + queue.pop(); });
    CHECK(first + second + queue.drain() == 7);
}

SCENARIO(queue, trim_frees_no_segment_in_use, 2, 3) {
    int_queue queue;
    for (int i = 0; i != 4; ++i) queue.push(1);
    CHECK(queue.drain() == 4);
    queue.trim();
    int got = 0;
    explore();
    together([&] { queue.push(1), queue.push(2), queue.push(4); }, [&] { queue.trim(); },
             [&] { got = queue.pop() + queue.pop(); });
    CHECK(got + queue.drain() == 7);
}

SCENARIO(queue, no_claim_follows_a_close, 2, 3) {
    int_queue queue;
    queue.push(1);
    int pushed = 1;
    int drained = 0;
    explore();
    together([&] { pushed += int{queue.push(1)} + int{queue.push(1)}; },
             [&] {
                 queue.raise(slot_queue::closed);
                 drained = queue.drain();
             });
    CHECK(drained == pushed);
    SOMETIMES(pushed == 2);
}

}  // namespace
}  // namespace model
