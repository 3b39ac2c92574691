// A dispatcher's beginning, its controls and its end.

#include "dispatcher/dispatcher_core.hpp"

#include <algorithm>
#include <utility>

#include "dispatcher/conductor.hpp"

namespace weir::detail {

dispatcher_core::dispatcher_core(std::shared_ptr<pool_core> pool, const dispatch_settings& settings,
                                 std::unique_ptr<dispatch_stages> stages)
    : pool_(std::move(pool)),
      name_(settings.name),
      stages_(std::move(stages)),
      task_limit_(settings.task_limit),
      places_(settings.task_limit),
      reports_(settings.ordered) {
    if (conductor::is_needed(settings)) conductor_ = std::make_shared<conductor>(*this, settings);
    set_task_limit(settings.task_limit);
}

void dispatcher_core::follow_pool() {
    on_shutdown_.emplace(pool_->shutdown_token(), pool_listener{weak_from_this(), false});
    on_shutdown_now_.emplace(pool_->stop_token(), pool_listener{weak_from_this(), true});
}

void dispatcher_core::pool_listener::operator()() const noexcept {
    const auto listener = core.lock();
    if (listener == nullptr) return;
    if (cancels) return listener->cancel(canceller::pool);
    listener->close();
    if (listener->conductor_ != nullptr) listener->conductor_->end_waits(errc::closed);
}

void dispatcher_core::set_task_limit(std::size_t limit) {
    {
        const guard lock(mutex_);
        task_limit_.store(limit);
        if (conductor_ == nullptr || !conductor_->adapt_within(limit)) places_.set_limit(limit);
    }
    if (stages_ == nullptr) return;  // called by a task object's destructor, in tear_down()
    // This may destroy task objects, so it cannot be under the lock. The last caller has to win.
    for (std::size_t applied = 0; applied != limit; limit = task_limit()) {
        applied = limit;
        stages_->set_task_limit(limit);
    }
}

void dispatcher_core::close() noexcept {
    places_.close();
    release_pool_waiters();
    guard lock(mutex_);
    std::stop_source runs = runs_;
    lock.unlock();
    runs.request_stop();
}

void dispatcher_core::cancel(canceller who) noexcept {
    if (canceller none = canceller::nobody;
        !cancelled_by_.compare_exchange_strong(none, who) && who == canceller::user) {
        cancelled_by_.store(who);
    }
    close();
    stopping_.request_stop();
    if (conductor_ != nullptr) conductor_->end_waits(errc::cancelled);
    drop_queued();
}

void dispatcher_core::retire() noexcept {
    if (pool().inherited()) {
        held_for_places_ = shared_from_this();  // the items and task objects are the parent's
        return;
    }
    if (activity::any([this](const activity& own) { return own.owner == this; })) {
        // This thread cannot wait for itself. Whoever frees the last place lets go of the core.
        close();
        const guard lock(mutex_);
        add_watcher();
        if (!places_.all_free()) held_for_places_ = shared_from_this();
        return;
    }
    // Before it closes, so that tasks may still push follow-up items.
    static_cast<void>(await({.what = vigil::goal::all_reported, .may_give_up = false}));
    close();
    static_cast<void>(await({.what = vigil::goal::all_free, .may_give_up = false}));
    tear_down();
}

/// Ends the life of all the user's objects. Spare tickets may keep the rest for longer.
void dispatcher_core::tear_down() noexcept {
    for (unsigned round = 0; has_reporter(); ++round) platform::await_step(round);
    on_shutdown_.reset();
    on_shutdown_now_.reset();
    if (conductor_ != nullptr) conductor_->retire();
    stages_.reset();

    guard lock(mutex_);
    const std::exception_ptr unread = std::exchange(failure_, nullptr);
    lock.unlock();
    if (unread) pool().report(unread);
}

dispatcher_stats dispatcher_core::stats() const noexcept {
    // In this order, in_flight never reads above what it was.
    const std::uint64_t accepted = places_.accepted();
    const std::uint64_t succeeded = succeeded_.load();
    const std::uint64_t failed = failed_.load();
    return {.in_flight = accepted - std::min(accepted, succeeded + failed),
            .task_limit = places_.limit(),
            .succeeded = succeeded,
            .failed = failed};
}

}  // namespace weir::detail
