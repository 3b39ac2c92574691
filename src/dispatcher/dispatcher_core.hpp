#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <weir/detail/dispatcher_base.hpp>
#include <weir/detail/wait_list.hpp>

#include "dispatcher/activity.hpp"
#include "dispatcher/item_places.hpp"
#include "dispatcher/item_queue.hpp"
#include "dispatcher/report_line.hpp"
#include "dispatcher/vigil.hpp"
#include "thread_pool/pool_core.hpp"
#include "thread_pool/ticket_office.hpp"

namespace weir::detail {

class conductor;

/// An item is
///
///     reserved -> queued -> running -> finished -> reported
///
/// and skips to finished, with an error, if it is cancelled or dropped. With any of the pipeline
/// options, a `conductor` takes over between queued and finished, and may queue an item again.
///
/// Items wait in a queue of the dispatcher's own. For each, the pool gets a *ticket*: a task that
/// says "run the oldest item". So the pool grows, throttles and counts as for any other work, and
/// yet `cancel` and a worker that would otherwise wait can *steal* items without the pool's help.
///
/// Invariants:
///  1. Tickets that have yet to take an item = queued items + spare tickets. An item is queued
///     before its ticket is published, and a steal makes a spare under the mutex. A ticket that
///     finds no item uses up a spare.
///  2. The core lives while a place is in use or a ticket is spare, so a ticket needs no reference
///     count. The handle waits for the places; where it cannot, and for spares, the core owns
///     itself.
///  3. No user code runs under a lock. The mutex is taken before those of `item_places`.
class dispatcher_core final : public std::enable_shared_from_this<dispatcher_core>,
                              private ticket_office {
public:
    using reservation = item_places::reservation;

    // Life and control, in dispatcher_core.cpp.

    dispatcher_core(std::shared_ptr<pool_core> pool, const dispatch_settings& settings,
                    std::unique_ptr<dispatch_stages> stages);
    ~dispatcher_core() { tear_down(); }

    /// From now on the pool's shutdown closes the dispatcher, and `shutdown_now` cancels it.
    void follow_pool();

    enum class canceller : std::uint8_t { nobody, user, pool };

    /// As the user has set it. An adaptive limit moves below it.
    [[nodiscard]] std::size_t task_limit() const noexcept { return task_limit_.load(); }
    void set_task_limit(std::size_t limit);
    void close() noexcept;
    void cancel(canceller who) noexcept;
    [[nodiscard]] bool is_cancelled() const noexcept {
        return cancelled_by_.load() != canceller::nobody;
    }

    /// The handle's destructor.
    void retire() noexcept;

    [[nodiscard]] dispatcher_stats stats() const noexcept;
    [[nodiscard]] const std::string& name() const noexcept { return name_; }
    [[nodiscard]] const pool_identity& pool() const noexcept { return *pool_->identity(); }

    // The way in, in tickets.cpp: reserve a place, claim a ticket, enter.

    reservation try_reserve(std::size_t most) noexcept {
        if (pool().inherited()) return {.reason = errc::closed};
        return places_.try_reserve(most);
    }
    void reserve_anyway() noexcept { places_.reserve_anyway(); }
    void give_back(std::size_t places) noexcept;
    biased_lock& way_out() noexcept { return places_.way_out(); }

    /// A push may be refused on `close`. An item that a run has pulled must go on.
    enum class claimant : bool { push, run };

    /// A slot of the pool, or a spare ticket. If the first fails, go on with the second. They
    /// throw what the pool's claims throw.
    slot try_claim_ticket() {
        // Spares first, or a worker that steals items would have tickets pile up without end.
        if (spares_.load() != 0 && take_spare()) return {this, 0};
        return pool_->claim_quickly();
    }
    slot claim_ticket(claimant who, time_point deadline, pool_core::aftermath& after);

    /// Gives back an unused ticket and its place.
    void withdraw(slot claimed) noexcept;

    // Each spends a place on the item, and returns its position. The first may also reserve another
    // for a `source` that will want it next. The second is for an item that has an error and no
    // ticket.
    std::uint64_t enter(slot claimed, dispatch_item* item, activity* source = nullptr) noexcept;
    std::uint64_t enter_failed(dispatch_item* item) noexcept;

    // The way out, in reporting.cpp.

    [[nodiscard]] std::exception_ptr failure_for(
        errc reason, const std::exception_ptr& cause = {},
        const char* what = "the item did not run") const noexcept;
    void rethrow_failure();

    /// Fires when runs are to stop.
    [[nodiscard]] std::stop_token runs_token();

    // Waiting, in waiting.cpp. Each wait may fail with `would_deadlock`.

    /// Throws `would_deadlock` in one of this dispatcher's tasks or callbacks, and `closed` after
    /// a fork().
    void check_may_wait(const char* call) const;

    /// For a wait that has failed with `would_deadlock`.
    [[noreturn]] void throw_deadlock(const char* call) const;

    reservation await_reserve(std::size_t most, time_point deadline, const std::stop_token& stop);
    status await(const vigil::need& wanted, time_point deadline = never) noexcept;

    /// Does one step of the dispatcher's work that no other thread would. False if there is none.
    bool help() noexcept;

    /// Whether items that wait for their time will have no thread but this one.
    [[nodiscard]] bool timers_need_this_thread() const noexcept;

private:
    friend class conductor;
    friend class vigil;

    struct pool_listener {
        std::weak_ptr<dispatcher_core> core;
        bool cancels;
        void operator()() const noexcept;
    };

    [[gnu::always_inline]] dispatch_item* pop() noexcept {
        const biased_lock::guard lock(way_out());
        return items_.pop();
    }

    // dispatcher_core.cpp
    void tear_down() noexcept;

    // tickets.cpp
    void release_pool_waiters() noexcept;
    void return_ticket(slot claimed) noexcept;
    std::uint64_t number(dispatch_item& item) noexcept;
    void issue(slot claimed) noexcept;
    status requeue(dispatch_item* item) noexcept;
    void add_spare() noexcept;
    bool take_spare() noexcept;
    dispatch_item* steal() noexcept;
    void drop_queued() noexcept;

    // reporting.cpp
    void redeem(errc dropped) noexcept override;
    std::size_t redeem_all(task_run run) noexcept override;
    dispatch_item* await_item() noexcept;
    void mark_dropped(dispatch_item& item, errc reason) const noexcept;
    void serve(dispatch_item* item, errc dropped) noexcept;
    void run_and_report(dispatch_item* item, errc dropped, activity& inside) noexcept;
    bool hand_in(dispatch_item* item) noexcept;
    void report_from(dispatch_item* item, activity& inside) noexcept;
    void report_alone(dispatch_item* item, activity& inside) noexcept;
    void report(dispatch_item* item, biased_lock::guard& lock, activity& inside) noexcept;
    void tell_waiters(bool of_room, bool of_news, activity& inside) noexcept;
    void call_back(dispatch_item& item) noexcept;
    bool has_reporter() noexcept;
    void note_failure(std::exception_ptr error, bool is_drop) noexcept;

    // waiting.cpp
    [[nodiscard]] bool is_met(const vigil::need& wanted) const noexcept;
    bool sleep_until_met(const vigil::need& wanted, time_point deadline) noexcept;
    [[nodiscard]] bool may_run_items_here() const noexcept;
    [[nodiscard]] bool needs_cancelling() const noexcept;
    [[nodiscard]] bool needs_this_thread() const noexcept;
    std::shared_ptr<dispatcher_core> notify_watchers() noexcept;
    void add_watcher() noexcept;

    const std::shared_ptr<pool_core> pool_;
    const std::string name_;
    std::unique_ptr<dispatch_stages> stages_;
    std::shared_ptr<conductor> conductor_;  // null without the options that need one
    std::stop_source stopping_;
    const std::stop_token stop_ = stopping_.get_token();
    platform::atomic<canceller> cancelled_by_{canceller::nobody};
    platform::atomic<std::size_t> watchers_{0};  // who must hear of freed places
    platform::atomic<std::size_t> spares_{0};    // changes under the mutex
    platform::atomic<std::size_t> task_limit_;   // likewise

    item_places places_;
    item_queue items_;

    // These three change under the way out, like the head of the items.
    alignas(apart) platform::atomic<std::uint64_t> succeeded_{0};
    platform::atomic<std::uint64_t> failed_{0};
    report_line reports_;

    alignas(apart) platform::mutex mutex_;
    wait_list watching_;
    std::shared_ptr<dispatcher_core> held_for_spares_;
    std::shared_ptr<dispatcher_core> held_for_places_;
    std::exception_ptr failure_;
    std::stop_source runs_;
    std::optional<std::stop_source> pool_wait_;  // ends the waits for room in the pool
    std::optional<std::stop_callback<pool_listener>> on_shutdown_;
    std::optional<std::stop_callback<pool_listener>> on_shutdown_now_;
};

}  // namespace weir::detail
