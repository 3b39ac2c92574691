#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <stop_token>

#include "parts/admission.hpp"
#include "parts/slot_queue.hpp"

namespace weir::detail {

/// A slot queue in which a slot holds one of a limited number of places, from its claim until the
/// owner calls `finish`.
class bounded_queue : public slot_queue {
public:
    /// A waiter's value, which any thread may put in a slot for it.
    class deposit {
    public:
        /// Called before the waiter joins the line. False if it must do its own filling.
        virtual bool prepare() = 0;

        /// Fills the slot and publishes it. Runs no user code, and takes no lock but the queue's.
        virtual void deliver(slot claimed) noexcept = 0;

    protected:
        ~deposit() = default;
    };

    bounded_queue(slot_layout payload, std::uint64_t limit, std::size_t spare_bytes,
                  std::uint8_t flags) noexcept
        : slot_queue(payload, spare_bytes, flags), places_(shared_count(), limit) {}

    slot claim_within(std::uint64_t limit) {
        return claim(
            [this, limit](std::uint64_t position) { return places_.has_room(position, limit); });
    }

    slot try_claim() { return claim_within(places_.open_limit()); }
    slot claim_past_limit() { return claim_within(admission::no_limit); }

    /// Waits for a place, in order of arrival. `backlog` is the number of values that have yet
    /// to be served. Another thread may deliver a `value` to the slot; there must then be no
    /// deadline and no stop.
    slot await_claim(std::size_t backlog, time_point deadline, const std::stop_token& stop,
                     deposit* value = nullptr) {
        entrance way_in(*this, backlog, value);
        const status waited = places_.wait(way_in, deadline, stop);
        return waited ? way_in.result : waited.reason();
    }

    std::uint64_t free_places() noexcept { return places_.room(claimed(), places_.open_limit()); }
    bool is_full() noexcept { return !places_.has_room(claimed(), places_.open_limit()); }

    void finish() noexcept { places_.leave(); }

    /// The same, and cheaper for a consumer that leads.
    void finish(const cursor& consumer) noexcept {
        if (!consumer.leads()) return finish();
        biased_lock::guard lock(lead());
        if (places_.leave_exclusively()) wake_oldest(lock);
    }

    /// A `finish` and then a take, if `may_take_next`, or else neither.
    template <class Predicate>
    bool trade_for_next(cursor& consumer, Predicate is_wanted) noexcept {
        if (!consumer.may_go_on()) return false;
        biased_lock::guard lock(lead());
        if (!may_take_next(consumer, is_wanted)) return false;
        // In this order, or the statistics could show one thread with two tasks.
        const bool has_room_for_waiter = places_.leave_exclusively();
        take_next(consumer);
        if (has_room_for_waiter) wake_oldest(lock);
        return true;
    }

    [[nodiscard]] std::uint64_t finished() const noexcept { return places_.left(); }

    /// No less than the places in use at some instant of the call.
    [[nodiscard]] std::size_t in_flight() const noexcept {
        const std::uint64_t left = finished();
        return claimed() - left;
    }

    /// No more than the places in use at some instant of the call.
    [[nodiscard]] std::size_t surely_in_flight() const noexcept {
        const std::uint64_t entered = claimed();
        return entered - std::min(entered, finished());
    }

    void set_limit(std::uint64_t limit) noexcept { places_.set_limit(limit); }

    /// As in `admission`.
    [[nodiscard]] bool has_waiters() const noexcept { return places_.has_waiters(); }
    void add_lodger() noexcept { places_.add_lodger(); }
    void remove_lodger() noexcept { places_.remove_lodger(); }

    void close() noexcept {
        raise(closed);
        places_.close();
    }

private:
    void wake_oldest(biased_lock::guard& lock) noexcept {
        lock.outside([this] { places_.wake_oldest(); });
    }

    struct entrance final : admission::door {
        entrance(bounded_queue& owner, std::size_t unserved, deposit* value) noexcept
            : queue(owner), waiting(unserved), ready(value) {}

        [[nodiscard]] std::uint64_t entered() const noexcept override { return queue.claimed(); }
        [[nodiscard]] std::uint64_t backlog() const noexcept override { return waiting; }
        bool try_enter(std::uint64_t limit) override {
            result = queue.claim_within(limit);
            return result || result.reason() != errc::full;
        }

        void prepare_to_sleep() override {
            if (ready != nullptr && !ready->prepare()) ready = nullptr;
        }

        bool try_usher(std::uint64_t limit) noexcept override try {
            if (ready == nullptr || !try_enter(limit)) return false;
            if (result) ready->deliver(result);
            return true;
        } catch (const std::bad_alloc&) {
            return false;
        }

        void catch_up() noexcept override { queue.lead().pass_through(); }

        bounded_queue& queue;
        std::size_t waiting;
        deposit* ready;
        slot result = errc::full;
    };

    admission places_;
};

}  // namespace weir::detail
