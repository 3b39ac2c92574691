#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include <weir/detail/export.hpp>
#include <weir/detail/make_state.hpp>
#include <weir/duration.hpp>
#include <weir/future.hpp>
#include <weir/task.hpp>
#include <weir/thread_pool.hpp>

namespace weir {

/// What the period of `post_every` is counted from.
enum class pace : std::uint8_t {
    fixed_rate,   ///< The first run's due time. Ticks that pass before a run ends are skipped.
    fixed_delay,  ///< The end of the last run.
};

struct periodic_options {
    weir::pace pace = weir::pace::fixed_rate;

    /// Until the first run. By default, one period.
    std::optional<duration> first_delay = {};
};

namespace detail {

class series;

/// Takes the task's side of `state`, also when it throws.
WEIR_EXPORT void set_timer(thread_pool& pool, duration delay, future_state& state,
                           std::source_location where);

WEIR_EXPORT std::shared_ptr<series> start_series(thread_pool& pool, duration period, task body,
                                                 const periodic_options& options,
                                                 std::source_location where);

}  // namespace detail

/// Owns the series of runs that `post_every` started, as `std::jthread` owns a thread. Move-only;
/// it may outlive its pool. `cancel` and `active` may be called from several threads at once.
class WEIR_EXPORT [[nodiscard]] periodic {
public:
    periodic() noexcept = default;
    explicit periodic(std::shared_ptr<detail::series> runs) noexcept : series_(std::move(runs)) {}

    periodic(periodic&&) noexcept = default;
    periodic& operator=(periodic&& other) noexcept {
        periodic taken(std::move(other));
        series_.swap(taken.series_);
        return *this;
    }

    /// Cancels, and waits for a run that is in progress on another thread. After that nothing uses
    /// what the callable refers to.
    ~periodic();

    /// No further run starts. The callable is destroyed now or, if it is running, gets a stop
    /// request and is destroyed when it returns. Does not wait.
    void cancel() noexcept;

    /// Lets the series go on without a handle, until its pool shuts down.
    void detach() noexcept { series_.reset(); }

    /// False once cancelled or detached, and once the series has ended with its pool.
    [[nodiscard]] bool active() const noexcept;

private:
    std::shared_ptr<detail::series> series_;
};

/// Submits `callable` once `delay` has passed and the pool has a place for it. Until then it is no
/// part of the pool's load, and a shutdown cancels it. Throws `weir::error` with `closed` or
/// `no_thread`.
template <runnable F>
auto submit_after(thread_pool& pool, duration delay, F&& callable,
                  std::source_location where = std::source_location::current())
    -> future<detail::call_result_t<std::decay_t<F>>> {
    auto* const state = detail::make_state(detail::identity_of(pool), std::forward<F>(callable));
    future<detail::call_result_t<std::decay_t<F>>> outcome(state);
    detail::set_timer(pool, delay, *state, where);
    return outcome;
}

/// Runs `callable` on the pool again and again, never twice at once. What it throws goes to the
/// pool's `on_error`, and the series goes on. Throws as `submit_after` does, and
/// `std::invalid_argument` unless `period` is positive.
template <runnable F>
periodic post_every(thread_pool& pool, duration period, F&& callable,
                    const periodic_options& options = {},
                    std::source_location where = std::source_location::current()) {
    return periodic(
        detail::start_series(pool, period, task(std::forward<F>(callable)), options, where));
}

// Only for their compile errors.
future<void> submit_after(thread_pool&, duration, detail::not_a_task);
periodic post_every(thread_pool&, duration, detail::not_a_task, const periodic_options& = {});

}  // namespace weir
