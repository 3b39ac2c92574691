#pragma once

// The options that a file may set, by key. Hooks are the program's alone.

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include <weir/dispatcher_options.hpp>
#include <weir/object_pool_options.hpp>
#include <weir/thread_pool_options.hpp>

namespace weir::detail::configuring {

template <template <class> class As>
using any_option =
    std::variant<As<count>, As<duration>, As<bool>, As<double>, As<std::string>,
                 As<std::optional<int>>, As<std::vector<int>>, As<growth>, As<when_full>,
                 As<when_exhausted>, As<reuse>, As<std::optional<codel>>>;

struct field {
    std::string_view key;
    any_option<std::add_pointer_t> target;
    bool is_live = false;  ///< A running object can take a new value.
};

using fields = std::vector<field>;

inline constexpr bool live = true;

inline fields fields_of(thread_pool_options& options) {
    return {{"core_threads", &options.core_threads, live},
            {"max_threads", &options.max_threads, live},
            {"queue_capacity", &options.queue_capacity, live},
            {"keep_alive", &options.keep_alive, live},
            {"growth", &options.growth},
            {"when_full", &options.when_full},
            {"max_queue_time", &options.max_queue_time},
            {"shedding", &options.shedding},
            {"stack_size", &options.stack_size},
            {"cpus", &options.cpus},
            {"nice", &options.nice},
            {"track_tasks", &options.track_tasks}};
}

template <class T>
fields fields_of(object_pool_options<T>& options) {
    return {{"max_size", &options.max_size, live},
            {"min_idle", &options.min_idle},
            {"when_exhausted", &options.when_exhausted},
            {"max_wait", &options.max_wait},
            {"idle_timeout", &options.idle_timeout},
            {"max_lifetime", &options.max_lifetime},
            {"max_backoff", &options.max_backoff},
            {"max_creating", &options.max_creating},
            {"validate_after_idle", &options.validate_after_idle},
            {"max_idle", &options.max_idle},
            {"max_uses", &options.max_uses},
            {"lifetime_jitter", &options.lifetime_jitter},
            {"keep_alive_interval", &options.keep_alive_interval},
            {"reuse", &options.reuse},
            {"max_waiters", &options.max_waiters},
            {"leak_threshold", &options.leak_threshold}};
}

template <class In, class Out>
fields fields_of(dispatcher_options<In, Out>& options) {
    return {{"task_limit", &options.task_limit, live},
            {"ordered", &options.ordered},
            {"adaptive", &options.adaptive},
            {"retry.attempts", &options.retry.attempts},
            {"retry.backoff", &options.retry.backoff},
            {"retry.max_backoff", &options.retry.max_backoff},
            {"time_limit", &options.time_limit},
            {"rate_limit", &options.rate_limit},
            {"concurrent_callbacks", &options.concurrent_callbacks}};
}

}  // namespace weir::detail::configuring
