// An item's way from the queue to its callback. The protocol is set out in dispatcher_core.hpp.

#include <new>
#include <string>
#include <utility>

#include "dispatcher/conductor.hpp"
#include "dispatcher/dispatcher_core.hpp"
#include "dispatcher/run_tally.hpp"

namespace weir::detail {

[[gnu::noinline]] void dispatcher_core::mark_dropped(dispatch_item& item,
                                                     errc reason) const noexcept {
    item.error = failure_for(reason);
    item.was_dropped = true;
}

/// Under the way out, which it lets go for the callback. Frees the item's place.
[[gnu::always_inline]] inline void dispatcher_core::report(dispatch_item* item,
                                                           biased_lock::guard& lock,
                                                           activity& inside) noexcept {
    platform::atomic<std::uint64_t>& count = item->error ? failed_ : succeeded_;
    run_tally* const tally = item->tally;
    if (stages_->ends_silently && !item->error) {
        stages_->destroy(item);
    } else {
        lock.outside([&] {
            call_back(*item);
            stages_->destroy(item);
        });
    }
    // Relaxed: freeing the place publishes it.
    count.store(count.load() + 1, std::memory_order_relaxed);
    const bool has_room_for_waiter = places_.free();
    const bool tally_ran_out = tally != nullptr && tally->count_down();
    const bool has_news = watchers_.load() != 0 && (tally_ran_out || places_.all_reported());

    if (has_room_for_waiter || has_news) [[unlikely]] {
        lock.outside([&] { tell_waiters(has_room_for_waiter, has_news, inside); });
    }
}

/// Still as the reporter, for whom the destructor waits, or as an owner of the core.
[[gnu::noinline]] void dispatcher_core::tell_waiters(bool of_room, bool of_news,
                                                     activity& inside) noexcept {
    if (of_room) places_.wake_oldest();
    if (!of_news) return;
    if (auto last = notify_watchers()) inside.keepsake = std::move(last);
}

[[gnu::always_inline]] inline void dispatcher_core::run_and_report(dispatch_item* item,
                                                                   errc dropped,
                                                                   activity& inside) noexcept {
    if (is_cancelled()) dropped = errc::cancelled;
    if (dropped != errc{}) {
        mark_dropped(*item, dropped);
    } else {
        inside.running = item;
        try {
            stages_->process(*item, stop_);
        } catch (...) {
            item->error = std::current_exception();
        }
        inside.running = nullptr;
    }

    inside.reporting = true;
    if (biased_lock::guard lock(way_out()); reports_.bring(item)) {
        for (; item != nullptr; item = reports_.next()) report(item, lock, inside);
    }
    inside.reporting = false;
}

/// Runs the item unless it is dropped. May destroy the core.
void dispatcher_core::serve(dispatch_item* item, errc dropped) noexcept {
    if (conductor_ != nullptr) [[unlikely]] {
        return conductor_->serve(item, dropped);
    }
    activity inside(*this);
    run_and_report(item, dropped, inside);
}

/// A ticket's one act, whether it is run or dropped.
[[gnu::noinline]] void dispatcher_core::redeem(errc dropped) noexcept {
    dispatch_item* item = pop();
    if (item == nullptr) [[unlikely]] {
        item = await_item();
    }
    if (item != nullptr) serve(item, dropped);
}

/// Between two tickets the core may be gone, and nothing here touches it.
std::size_t dispatcher_core::redeem_all(task_run run) noexcept {
    if (conductor_ == nullptr) {
        const ticket_office* const office = this;
        activity inside(*this);
        while (dispatch_item* const item = pop()) {
            run_and_report(item, {}, inside);
            if (!go_on(run, office)) return run.left();
        }
    }
    redeem({});
    return run.left();
}

/// With neither an item nor a spare, somebody has taken the spare and is about to queue an item.
/// Null if it has used up a spare.
[[gnu::noinline]] dispatch_item* dispatcher_core::await_item() noexcept {
    for (unsigned round = 0; !take_spare(); ++round) {
        platform::await_step(round);
        if (dispatch_item* const item = pop()) return item;
    }
    return nullptr;
}

/// For an item that has ended. If true, `report_from` must follow.
bool dispatcher_core::hand_in(dispatch_item* item) noexcept {
    const biased_lock::guard lock(way_out());
    return reports_.bring(item);
}

void dispatcher_core::report_from(dispatch_item* item, activity& inside) noexcept {
    inside.reporting = true;
    biased_lock::guard lock(way_out());
    for (; item != nullptr; item = reports_.next()) report(item, lock, inside);
}

/// For concurrent callbacks, each of which holds up its own item only. The caller owns the core.
void dispatcher_core::report_alone(dispatch_item* item, activity& inside) noexcept {
    inside.running = item;
    biased_lock::guard lock(way_out());
    report(item, lock, inside);
    inside.running = nullptr;
}

bool dispatcher_core::has_reporter() noexcept {
    const biased_lock::guard lock(way_out());
    return reports_.is_manned();
}

[[gnu::noinline]] void dispatcher_core::call_back(dispatch_item& item) noexcept {
    std::exception_ptr untaken;
    bool is_drop = false;
    try {
        if (stages_->report(item)) return;
        untaken = std::move(item.error);
        is_drop = item.was_dropped;
    } catch (...) {
        untaken = std::current_exception();
    }
    // Whoever cancels knows that items will be dropped.
    if (is_drop && cancelled_by_.load() == canceller::user) return;
    note_failure(std::move(untaken), is_drop);
}

[[gnu::noinline]] std::exception_ptr dispatcher_core::failure_for(errc reason,
                                                                  const std::exception_ptr& cause,
                                                                  const char* what) const noexcept {
    try {
        std::string detail = what;
        if (cause) detail.append(": ").append(describe(cause));
        return std::make_exception_ptr(error(reason, name_, detail));
    } catch (const std::bad_alloc&) {
        return std::current_exception();
    }
}

/// The first is kept for `run` or `wait`. Nobody will read the later ones, so they go to the pool,
/// except for drops, which come in floods and would tell it nothing.
[[gnu::noinline]] void dispatcher_core::note_failure(std::exception_ptr error,
                                                     bool is_drop) noexcept {
    guard lock(mutex_);
    if (!failure_) failure_ = std::exchange(error, nullptr);
    std::stop_source runs = runs_;
    lock.unlock();
    runs.request_stop();
    if (error && !is_drop) pool().report(error);
}

void dispatcher_core::rethrow_failure() {
    guard lock(mutex_);
    if (!failure_) return;
    if (!places_.is_closed()) runs_ = std::stop_source();
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    lock.unlock();
    std::rethrow_exception(failure);
}

std::stop_token dispatcher_core::runs_token() {
    const guard lock(mutex_);
    return runs_.get_token();
}

}  // namespace weir::detail
