#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <source_location>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/detail/export.hpp>
#include <weir/detail/make_state.hpp>
#include <weir/detail/slot.hpp>
#include <weir/duration.hpp>
#include <weir/future.hpp>
#include <weir/reason_counts.hpp>
#include <weir/status.hpp>
#include <weir/task.hpp>
#include <weir/task_options.hpp>
#include <weir/thread_pool_options.hpp>

namespace weir {

namespace detail {
class pool_core;
class scheduling;  // If this is incomplete, include <weir/coroutine.hpp>.
}  // namespace detail

/// At rest, accepted = completed + dropped.
struct thread_pool_stats {
    std::size_t threads = 0;
    std::size_t running = 0;
    std::size_t queued = 0;
    std::size_t in_flight = 0;  ///< Running + queued.
    std::size_t peak_threads = 0;
    std::uint64_t accepted = 0;   ///< Not refused: queued, run by the caller or discarded.
    std::uint64_t completed = 0;  ///< Failures included.
    std::uint64_t failed = 0;
    std::uint64_t rejected = 0;  ///< Refused to the submitter, or given to `on_rejected`.
    std::uint64_t dropped = 0;   ///< Discarded, displaced, cancelled, or from `shutdown_now`.
    reason_counts rejected_as = {};
    reason_counts dropped_as = {};
};

/// An elastic thread pool with a bounded queue.
///
/// Every member may be called from any thread, the pool's own tasks included. What a thread did
/// before it handed over a task happens before the task; the task, and the destruction of its
/// captures, happen before its future is ready and before `wait_idle` returns.
///
/// `where` names the poster in stall reports and timelines.
class WEIR_EXPORT thread_pool {
    using location = std::source_location;

public:
    thread_pool();

    /// Throws `std::invalid_argument`, which names the field, for options that cannot hold.
    explicit thread_pool(const thread_pool_options& options);

    // By volatile reference, so that `thread_pool pool({})` can only mean the default options.
    thread_pool(const volatile thread_pool&) = delete;
    thread_pool& operator=(const volatile thread_pool&) = delete;

    /// Waits until idle, accepting follow-up tasks, then joins every thread. On one of the pool's
    /// own threads it only closes the pool, and accepted work finishes in the background.
    ~thread_pool();

    /// Hands over a task, whose exception goes to `on_error`. A full pool does as `when_full` says.
    /// Throws `weir::error` with `closed`, `no_thread` or, under `reject`, `full`.
    template <runnable F>
    void post(F&& callable, location where = location::current()) {
        post_with([this, where] { return claim(where); }, nullptr, where,
                  stage_to_post(std::forward<F>(callable)));
    }

    /// A stop request ends a wait for a place, with `cancelled`.
    template <runnable F>
    void post(F&& callable, const std::stop_token& stop, location where = location::current()) {
        post(task_options{}, std::forward<F>(callable), stop, where);
    }

    template <runnable F>
    void post(const task_options& options, F&& callable, const std::stop_token& stop = {},
              location where = location::current()) {
        post_with([&] { return claim(options, stop, where); }, &options, where,
                  stage_to_post(std::forward<F>(callable)));
    }

    /// Like `post`, with a future for the outcome.
    template <runnable F>
    auto submit(F&& callable, location where = location::current())
        -> future<detail::call_result_t<std::decay_t<F>>> {
        return submit_with(nullptr, where, std::forward<F>(callable));
    }

    template <runnable F>
    auto submit(const task_options& options, F&& callable, location where = location::current())
        -> future<detail::call_result_t<std::decay_t<F>>> {
        return submit_with(&options, where, std::forward<F>(callable));
    }

    /// Never waits for a place, and ignores `when_full` and `on_rejected`. Fails with `full`,
    /// `closed` or `no_thread`, and `callable` is then untouched.
    template <runnable F>
    status try_post(F&& callable, location where = location::current()) {
        return try_with([this, where] { return try_claim(where); },
                        stage(std::forward<F>(callable)));
    }

    template <runnable F>
    status try_post(const task_options& options, F&& callable,
                    location where = location::current()) {
        return try_with([&] { return try_claim(options, where); },
                        stage(std::forward<F>(callable)));
    }

    /// Like `try_post`, but waits in line for a place, and fails with `timed_out` if none comes.
    template <runnable F>
    status try_post_for(duration limit, F&& callable, location where = location::current()) {
        return try_post_for(task_options{}, limit, std::forward<F>(callable), where);
    }

    template <runnable F>
    status try_post_for(const task_options& options, duration limit, F&& callable,
                        location where = location::current()) {
        return try_with([&] { return try_claim_for(options, limit, where); },
                        stage(std::forward<F>(callable)));
    }

    /// `co_await pool.schedule()` moves a coroutine onto the pool. Needs <weir/coroutine.hpp>.
    [[nodiscard]] detail::scheduling schedule(const task_options& options = {},
                                              location where = location::current());

    /// No queued task starts until `resume`, unless a running one waits for it; new ones are
    /// accepted. Shutdown and the destructor resume the pool for good.
    void pause();
    void resume();
    [[nodiscard]] bool paused() const;

    /// Starts the core threads now. Throws `no_thread` if one cannot be started.
    void prestart();

    /// Changes any of the limits, all at once or, by throwing `std::invalid_argument`, not at all.
    /// Nothing is dropped, and surplus threads leave after their current task.
    void resize(const thread_pool_limits& limits);

    /// Waits until nothing is queued or running. Throws `would_deadlock` on the pool's own threads.
    void wait_idle();

    /// Refuses new tasks from now on; accepted ones still run. Does not wait.
    void shutdown();
    [[nodiscard]] bool is_shut_down() const noexcept;

    /// Also takes out the tasks that have not started, and requests stop of those that have. A
    /// returned task completes its future when run, or with `cancelled` when destroyed.
    std::vector<task> shutdown_now();

    /// True once the pool is shut down and all its work and workers have ended. Throws
    /// `would_deadlock` on the pool's own threads.
    bool await_termination(duration limit = forever);

    [[nodiscard]] thread_pool_stats stats() const;
    [[nodiscard]] thread_pool_limits limits() const;
    [[nodiscard]] const std::string& name() const noexcept;

    // Only for their compile errors.
    void post(detail::not_a_task);
    void post(const task_options&, detail::not_a_task);
    future<void> submit(detail::not_a_task);
    future<void> submit(const task_options&, detail::not_a_task);
    status try_post(detail::not_a_task);
    status try_post(const task_options&, detail::not_a_task);
    status try_post_for(duration, detail::not_a_task);
    status try_post_for(const task_options&, duration, detail::not_a_task);

private:
    friend detail::pool_core;

    template <class F>
    void check(const F& callable) const {
        detail::check_task(*identity_, callable);
    }

    template <class F>
    decltype(auto) stage(F&& callable) const {
        check(callable);
        return detail::stage<std::decay_t<F>>(std::forward<F>(callable));
    }

    /// `post` may consume its argument, so it can also get a move that may be a copy out of the
    /// way.
    template <class F>
    decltype(auto) stage_to_post(F&& callable) const {
        if constexpr (std::is_nothrow_move_constructible_v<std::decay_t<F>>) {
            return stage(std::forward<F>(callable));
        } else {
            check(callable);
            return task(std::forward<F>(callable));
        }
    }

    template <class Claim, class F>
    status try_with(Claim claim_slot, F&& callable) {
        detail::pool_core& core = *core_;
        const detail::slot place = claim_slot();
        if (!place) return place.reason();
        detail::fill<task>(place, std::forward<F>(callable),
                           [&](bool filled) { commit(core, place, filled); });
        return {};
    }

    template <class Claim, class F>
    void post_with(Claim claim_slot, const task_options* options, location where, F&& callable) {
        if (try_with(claim_slot, std::forward<F>(callable))) return;
        // From here, since each frame that it passes would add half to the cost of a throw.
        if (rejects()) std::rethrow_exception(refusal());
        // NOLINTNEXTLINE(bugprone-use-after-move): a refusal leaves it
        overflow(std::forward<F>(callable), options, where);
    }

    template <class F>
    auto submit_with(const task_options* options, location where, F&& callable) {
        auto* const state = detail::make_state(identity_, std::forward<F>(callable));
        future<detail::call_result_t<std::decay_t<F>>> outcome(state);
        post_promise(options, *state, where);
        return outcome;
    }

    /// These two throw, but may leave it to the caller to deal with a full pool.
    detail::slot claim(location where);
    detail::slot claim(const task_options& options, const std::stop_token& stop, location where);

    detail::slot try_claim(location where);
    detail::slot try_claim(const task_options& options, location where);
    detail::slot try_claim_for(const task_options& options, duration limit, location where);
    static void commit(detail::pool_core& core, detail::slot place, bool filled) noexcept;
    [[nodiscard]] bool rejects() const noexcept;
    [[nodiscard]] std::exception_ptr refusal();
    void overflow(task job, const task_options* options, location where);
    void post_promise(const task_options* options, detail::future_state& state, location where);

    std::shared_ptr<detail::pool_core> core_;
    detail::identity_ref identity_;
};

}  // namespace weir
