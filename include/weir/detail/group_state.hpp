#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <stop_token>

#include <weir/detail/chain.hpp>
#include <weir/detail/platform.hpp>

namespace weir::detail {

class group_queue;

/// The base of a `group_task`.
struct group_node {
    links<group_node> in_queue;
    links<group_node> in_group;
};

/// What a `task_group` holds, so that making one allocates nothing. Its queue's lock guards every
/// change. The protocol is set out in src/compose/group_queue.hpp.
struct group_state {
    chain<group_node, &group_node::in_group> queued;
    std::size_t unfinished = 0;
    time_point kept_until = at_once;  ///< For its waiter.

    platform::atomic<std::uint32_t> news{0};  ///< Changes when a waiter should look again.
    bool has_sleepers = false;

    platform::atomic<bool> is_stopped{false};  ///< By a failure or by `cancel`, until `wait` ends.
    std::exception_ptr failure;
    std::stop_source stopping{std::nostopstate};  ///< Made for the first task that takes a token.
};

}  // namespace weir::detail
