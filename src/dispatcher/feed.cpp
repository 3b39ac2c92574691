#include <weir/detail/feed.hpp>

#include <cstdint>
#include <utility>

#include "dispatcher/dispatcher_core.hpp"
#include "dispatcher/run_tally.hpp"

namespace weir::detail {

struct feed::state {
    struct forward_stop {
        std::stop_source* to;
        void operator()() const noexcept { to->request_stop(); }
    };

    static std::unique_ptr<state> make(dispatcher_core& owner, const std::stop_token& stop) {
        owner.check_may_wait("run()");
        return std::make_unique<state>(owner, stop);
    }

    state(dispatcher_core& owner, const std::stop_token& stop)
        : core(owner.shared_from_this()),
          source(owner),
          by_dispatcher(owner.runs_token(), forward_stop{&stopping}),
          by_caller(stop, forward_stop{&stopping}) {}

    void give_back() noexcept {
        if (source.places != 0) core->give_back(std::exchange(source.places, 0));
    }

    [[gnu::noinline]] void reserve(std::size_t most) {
        if (stopped.stop_requested()) return;
        give_back();  // others may be in line
        dispatcher_core::reservation taken = core->try_reserve(most);
        if (taken.reason == errc::full) taken = core->await_reserve(most, never, stopped);
        if (taken.reason == errc::would_deadlock) core->throw_deadlock("run()");
        source.places = taken.places;
        one_by_one = most == 1 ? &source : nullptr;
    }

    void adopt(dispatch_item& item) noexcept {
        item.tally = tally.get();
        ++untallied;
        if (source.places != 0) {
            --source.places;
        } else if (core->try_reserve(1).places == 0 &&
                   core->await_reserve(1, never, {}).places == 0) {
            core->reserve_anyway();  // for a batch source that gave more than it was asked for
        }
    }

    /// Sets `error` if it gives no ticket.
    slot claim_ticket(std::exception_ptr& error) const noexcept try {
        if (!core->is_cancelled()) {
            if (const slot ticket = core->try_claim_ticket()) return ticket;
        }
        pool_core::aftermath after;
        const slot ticket = core->is_cancelled()
                                ? errc::cancelled
                                : core->claim_ticket(dispatcher_core::claimant::run, never, after);
        if (ticket) return ticket;
        error = core->failure_for(core->is_cancelled() ? errc::cancelled : ticket.reason(),
                                  after.cause);
        return ticket;
    } catch (...) {
        error = std::current_exception();
        return errc::cancelled;
    }

    status await_items(bool may_give_up) noexcept {
        tally->add(std::exchange(untallied, 0));
        return core->await({.what = vigil::goal::run_reported,
                            .may_give_up = may_give_up,
                            .tally = tally.get(),
                            .last_position = last_position});
    }

    /// Once: a run that has given up does not wait again.
    status settle() noexcept {
        give_back();
        return std::exchange(settled, true) ? status() : await_items(true);
    }

    const std::shared_ptr<dispatcher_core> core;
    activity source;
    activity* one_by_one = nullptr;  // `source`, if it gets each place as it spends the last
    const run_tally::owner tally{new run_tally(core->way_out())};
    std::uint64_t untallied = 0;
    std::uint64_t last_position = 0;
    bool pool_is_closed = false;  // which the dispatcher may not have heard yet
    bool settled = false;

    std::stop_source stopping;
    const std::stop_token stopped = stopping.get_token();
    const std::stop_callback<forward_stop> by_dispatcher;
    const std::stop_callback<forward_stop> by_caller;
};

feed::feed(dispatcher_core& core, const std::stop_token& stop) : state_(state::make(core, stop)) {}

feed::~feed() {
    static_cast<void>(state_->settle());
}

std::size_t feed::reserve(std::size_t most) {
    state& run = *state_;
    if (most != 1 || run.source.places != 1) run.reserve(most);
    // The report that freed this place may be the failure that ends the run.
    return run.stopped.stop_requested() ? 0 : run.source.places;
}

void feed::accept(dispatch_item* item) noexcept {
    state& run = *state_;
    run.adopt(*item);
    if (const slot ticket = run.claim_ticket(item->error)) {
        run.last_position = run.core->enter(ticket, item, run.one_by_one);
    } else {
        run.pool_is_closed = run.pool_is_closed || ticket.reason() == errc::closed;
        run.last_position = run.core->enter_failed(item);
    }
}

void feed::accept_failed(dispatch_item& item) noexcept {
    state& run = *state_;
    run.adopt(item);
    run.last_position = run.core->enter_failed(&item);
    static_cast<void>(run.await_items(false));
}

void feed::prepare_to_block() noexcept {
    while (state_->core->help()) {
    }
    if (state_->core->timers_need_this_thread()) static_cast<void>(state_->await_items(true));
}

const std::stop_token& feed::stop_token() const noexcept {
    return state_->stopped;
}

bool feed::finish(bool source_ended) {
    state& run = *state_;
    if (!run.settle()) run.core->throw_deadlock("run()");
    run.core->rethrow_failure();
    return source_ended && !run.pool_is_closed && !run.core->is_cancelled();
}

}  // namespace weir::detail
