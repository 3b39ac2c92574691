// Admission at the limit, and time-outs against hand-offs, through the channel.

#include <memory>
#include <optional>
#include <stop_token>

#include <weir/channel.hpp>

#include "scenario.hpp"

namespace model {
namespace {

using channel = weir::channel<int>;
using weir::errc;

SCENARIO(channel, the_last_place_goes_to_one_pusher, 2, 3) {
    channel values(2);
    values.push(1);
    bool one = false;
    bool other = false;
    explore();
    together([&] { one = static_cast<bool>(values.try_push(2)); },
             [&] { other = static_cast<bool>(values.try_push(2)); });
    CHECK(one != other);
}

SCENARIO(channel, a_freed_place_is_never_refused, 2, 3) {
    channel values(2);
    values.push(1);
    values.push(1);
    const auto swap = [&] { CHECK(values.try_pop() && values.try_push(2)); };
    explore();
    together(swap, swap);
    CHECK(values.try_push(3).reason() == errc::full);
}

// A pusher that only ever sees the other pusher's copy of the count of pops.
SCENARIO(channel, a_pop_happens_before_the_push_that_takes_its_place, 2, 3) {
    int data = 0;
    channel values(1);
    values.push(1);
    const auto push = [&] {
        if (SOMETIMES(values.try_push(2))) CHECK(data == 1);
    };
    explore();
    together([&] { data = 1, CHECK(values.pop() == 1); }, push, push);
}

SCENARIO(channel, each_waiting_pusher_gets_a_place, 1, 2) {
    channel values(1);
    values.push(1);
    explore();
    together([&] { CHECK(*values.pop() + *values.pop() + *values.pop() == 7); },
             [&] { values.push(2); }, [&] { values.push(4); });
    CHECK(idle_time() == 0s);
}

SCENARIO(channel, waiting_pushers_keep_their_order_against_a_newcomer, 2, 2) {
    channel values(1);
    values.push(1);
    together(
        [&] {
            settle();
            explore();
            together([&] { CHECK(values.pop() == 1), CHECK(values.pop() == 2); },
                     [&] { values.push(3); });
        },
        [&] { values.push(2); });
    CHECK(values.try_pop() == 3);
}

SCENARIO(channel, a_pusher_that_times_out_passes_the_place_on, 2, 3) {
    channel values(1);
    values.push(1);
    bool in_time = false;
    together(
        [&] {
            sleep_for(2ms);
            explore();
            sleep_for(1ms);
            CHECK(values.pop() == 1);
            if (SOMETIMES(values.pop() == 2)) CHECK(values.pop() == 3);
        },
        [&] { in_time = static_cast<bool>(values.try_push_for(3ms, 2)); },
        [&] { sleep_for(1ms), values.push(3); });
    SOMETIMES(!in_time);
    CHECK(values.size() == 0 && values.try_push(4));
}

SCENARIO(channel, a_popper_that_times_out_passes_the_value_on, 2, 3) {
    channel values(2);
    together(
        [&] {
            sleep_for(2ms);
            explore();
            sleep_for(1ms);
            values.push(1);
        },
        [&] {
            if (SOMETIMES(values.try_pop_for(3ms))) values.push(2);
        },
        [&] { sleep_for(1ms), CHECK(values.pop()); });
    CHECK(values.size() == 0);
}

SCENARIO(channel, each_push_wakes_a_popper, 2, 2) {
    channel values(2);
    int one = 0;
    int other = 0;
    explore();
    together([&] { values.push(1), values.push(2); }, [&] { one = *values.pop(); },
             [&] { other = *values.pop(); });
    CHECK(one + other == 3);
}

SCENARIO(channel, a_stop_request_ends_a_wait_and_loses_nothing, 2, 2) {
    channel values(1);
    values.push(1);
    std::stop_source stop;
    errc refusal{};
    explore();
    together([&] { refusal = values.try_push_for(weir::forever, 2, stop.get_token()).reason(); },
             [&] { stop.request_stop(); }, [&] { CHECK(values.pop() == 1); });
    CHECK(SOMETIMES(refusal == errc::cancelled) ? values.size() == 0 : values.try_pop() == 2);
}

SCENARIO(channel, close_ends_all_waits_and_loses_nothing, 2, 2) {
    channel values(1);
    values.push(1);
    int pushed = 1;
    int popped = 0;
    explore();
    together([&] { values.close(); },
             [&] { pushed += SOMETIMES(values.try_push_for(weir::forever, 2)) ? 2 : 0; },
             [&] {
                 while (const std::optional<int> value = values.pop()) popped += *value;
             });
    CHECK(popped == pushed);
}

SCENARIO(channel, the_last_popper_may_destroy_it, 2, 3) {
    auto values = std::make_unique<channel>(1);
    explore();
    together([&] { CHECK(values->pop() == 1), values.reset(); },
             [&target = *values] { target.push(1); });
}

}  // namespace
}  // namespace model
