#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <source_location>
#include <type_traits>
#include <utility>

#include <weir/count.hpp>
#include <weir/detail/key.hpp>
#include <weir/detail/strand_base.hpp>

namespace weir {

struct strand_options {
    /// The most tasks that may be waiting or running, over all keys. By default, as many as the
    /// pool may hold when the strand is made: `max_threads` + `queue_capacity`.
    count task_limit = {};
};

/// Runs tasks on a pool one at a time, in the order of their acceptance. Each task, and the
/// destruction of its captures, happens before the next. It holds no thread while it has no work.
///
/// Every member may be called from any thread, the strand's own tasks included. It may outlive its
/// pool. Destroying it neither waits nor cancels: accepted tasks still run, in order.
class strand {
public:
    explicit strand(thread_pool& pool, const strand_options& options = {})
        : base_(pool, options.task_limit) {}

    /// Like the pool's `post`. At the strand's limit, or if the strand is idle and the pool is
    /// full, it does as the pool's `when_full` says; but `caller_runs` waits, since it would
    /// overtake.
    template <runnable F>
    void post(F&& callable, std::source_location where = std::source_location::current()) {
        base_.post(task(std::forward<F>(callable)), nullptr, where);
    }

    /// Never waits for a place, and ignores `when_full` and `on_rejected`. Fails with `full`,
    /// `closed` or `no_thread`, and `callable` is then untouched.
    template <runnable F>
    status try_post(F&& callable, std::source_location where = std::source_location::current()) {
        return base_.try_post(std::forward<F>(callable), nullptr, where);
    }

    /// A worker of the pool that waits for the future runs the strand up to that task, if nobody
    /// else does. From one of the strand's own tasks such a wait throws `would_deadlock`.
    template <runnable F>
    auto submit(F&& callable, std::source_location where = std::source_location::current())
        -> future<detail::call_result_t<std::decay_t<F>>> {
        return base_.submit(std::forward<F>(callable), nullptr, where);
    }

    /// The tasks that are waiting or running.
    [[nodiscard]] std::size_t in_flight() const noexcept { return base_.in_flight(); }

    // Only for their compile errors.
    void post(detail::not_a_task);
    status try_post(detail::not_a_task);
    future<void> submit(detail::not_a_task);

private:
    detail::strand_base base_;
};

/// A strand for each key: tasks with equal keys run one at a time and in order, and others side by
/// side. A key takes memory only while it has tasks. `Equal` is called under a lock.
template <std::move_constructible Key, detail::hash_of<Key> Hash = std::hash<Key>,
          detail::equality_of<Key> Equal = std::equal_to<Key>>
class keyed_strand {
public:
    explicit keyed_strand(thread_pool& pool, const strand_options& options = {})
        : base_(pool, options.task_limit) {}

    template <runnable F>
    void post(Key key, F&& callable, std::source_location where = std::source_location::current()) {
        base_.post(task(std::forward<F>(callable)), std::make_unique<held_key>(std::move(key)),
                   where);
    }

    template <runnable F>
    status try_post(Key key, F&& callable,
                    std::source_location where = std::source_location::current()) {
        return base_.try_post(std::forward<F>(callable), std::make_unique<held_key>(std::move(key)),
                              where);
    }

    template <runnable F>
    auto submit(Key key, F&& callable, std::source_location where = std::source_location::current())
        -> future<detail::call_result_t<std::decay_t<F>>> {
        return base_.submit(std::forward<F>(callable), std::make_unique<held_key>(std::move(key)),
                            where);
    }

    [[nodiscard]] std::size_t in_flight() const noexcept { return base_.in_flight(); }

    /// The keys that take memory now.
    [[nodiscard]] std::size_t keys() const noexcept { return base_.keys(); }

    // Only for their compile errors.
    void post(Key, detail::not_a_task);
    status try_post(Key, detail::not_a_task);
    future<void> submit(Key, detail::not_a_task);
    void post(task) = delete;            // The key comes first.
    status try_post(task) = delete;      // The key comes first.
    future<void> submit(task) = delete;  // The key comes first.

private:
    class held_key final : public detail::strand_key {
    public:
        explicit held_key(Key&& key)
            : strand_key(Hash()(std::as_const(key))), key_(std::move(key)) {}

        [[nodiscard]] bool equals(const strand_key& other) const override {
            return Equal()(key_, static_cast<const held_key&>(other).key_);
        }

    private:
        Key key_;
    };

    detail::strand_base base_;
};

}  // namespace weir
