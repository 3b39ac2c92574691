#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/count.hpp>
#include <weir/detail/callable.hpp>
#include <weir/detail/channel_base.hpp>
#include <weir/duration.hpp>
#include <weir/status.hpp>

namespace weir {

namespace detail {
struct channel_access;
}

/// A bounded first-in first-out queue for any number of threads on either side. Memory follows use.
///
/// What a thread did before it pushed a value happens before the pop that returns it. A stop token
/// ends a wait; a call that need not wait succeeds whatever the token says. A value whose move
/// throws in a pop stays in the channel, to be popped next.
///
/// It may be destroyed while the push of a value that was popped, or a `close` that was seen, has
/// yet to return. In the child of a fork(), an inherited channel fails with `errc::closed`.
template <std::move_constructible T>
class channel : private detail::channel_base {
public:
    using value_type = T;

    /// The capacity is at least 1, or `weir::unbounded`. The name is for messages.
    explicit channel(count capacity, std::string name = "weir")
        : channel_base(detail::layout_of<T>, capacity, std::move(name)) {}

    channel(const channel&) = delete;
    channel& operator=(const channel&) = delete;

    ~channel() {
        if (inherited()) return;
        const auto destroy = [](void* payload, void* /*result*/) {
            std::destroy_at(std::addressof(value_in(payload)));
        };
        while (take(duration(), {}, {.consume = destroy})) {
        }
    }

    /// Waits for room, in order of arrival. Throws `weir::error` with `closed` or `cancelled`.
    template <std::convertible_to<T> U = T>
    void push(U&& value, const std::stop_token& stop = {}) {
        if (const status pushed = try_push_for(forever, std::forward<U>(value), stop); !pushed) {
            refuse(pushed.reason());
        }
    }

    /// Fails with `full` or `closed`, and `value` is then untouched.
    template <std::convertible_to<T> U = T>
    status try_push(U&& value) {
        const status pushed = try_push_for(duration(), std::forward<U>(value));
        return pushed.reason() == errc::timed_out ? errc::full : pushed;
    }

    /// Fails with `timed_out`, `closed` or `cancelled`, and `value` is then untouched.
    template <std::convertible_to<T> U = T>
    status try_push_for(duration limit, U&& value, const std::stop_token& stop = {}) {
        auto&& staged = detail::stage<T>(std::forward<U>(value));
        const detail::slot place = claim(limit, stop);
        if (!place) return place.reason();
        detail::fill<T>(place, std::forward<decltype(staged)>(staged),
                        [&](bool filled) { commit(place, filled); });
        return {};
    }

    /// Waits for a value. Empty if stopped, or once the channel is closed and drained.
    std::optional<T> pop(const std::stop_token& stop = {}) { return try_pop_for(forever, stop); }

    std::optional<T> try_pop() { return try_pop_for(duration()); }

    std::optional<T> try_pop_for(duration limit, const std::stop_token& stop = {}) {
        return pop_as<T>(limit, stop);
    }

    using channel_base::capacity;
    using channel_base::close;
    using channel_base::closed;
    using channel_base::size;

private:
    friend detail::channel_access;

    static T& value_in(void* payload) noexcept { return *std::launder(static_cast<T*>(payload)); }

    template <class As>
    void pop_into(std::optional<As>& value, duration limit, const std::stop_token& stop) {
        const auto move_out = [](void* payload, void* result) {
            static_cast<std::optional<As>*>(result)->emplace(std::move(value_in(payload)));
            std::destroy_at(std::addressof(value_in(payload)));
        };
        take(limit, stop,
             {.consume = move_out,
              .result = std::addressof(value),
              .may_throw = !std::is_nothrow_constructible_v<As, T>});
    }

    /// Has one `return`, so that the value is made in its final place: a move could throw it away.
    template <class As>
    std::optional<As> pop_as(duration limit, const std::stop_token& stop) {
        std::optional<As> value;
        pop_into(value, limit, stop);
        return value;
    }

    /// Field by field: a wide copy of fields that were just stored one by one would stall.
    template <class As>
        requires std::is_scalar_v<As>
    std::optional<As> pop_as(duration limit, const std::stop_token& stop) {
        std::optional<As> value;
        pop_into(value, limit, stop);
        // NOLINTNEXTLINE(bugprone-optional-value-conversion): that is the point
        return value ? std::optional<As>(*value) : std::nullopt;
    }
};

namespace detail {

struct channel_access {
    /// A pop that converts the value before the channel lets go of it.
    template <class As, class T>
    static std::optional<As> pop_as(channel<T>& source, duration limit,
                                    const std::stop_token& stop) {
        return source.template pop_as<As>(limit, stop);
    }
};

}  // namespace detail
}  // namespace weir
