#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stop_token>

#include <weir/detail/platform.hpp>
#include <weir/status.hpp>

#include "dispatcher/vigil.hpp"
#include "parts/admission.hpp"
#include "parts/biased_lock.hpp"

namespace weir::detail {

/// A dispatcher's places. One is reserved before its item exists, and then either spent on an item
/// and freed by that item's report, or given back unused.
///
/// Two locks guard the dispatcher's two ends. A stream of short items has one thread at each, so
/// they are biased. Neither is held while the other is taken, nor for more than a few steps.
///
/// Invariants:
///  1. left <= accepted <= reserved. Anybody may read them.
///  2. `reserved` and `accepted` change under `way_in`, and `left` under `way_out`.
///  3. A thread that asks to be told of freed places passes through `way_out` before it looks.
class item_places {
public:
    struct reservation {
        std::size_t places = 0;
        errc reason{};  ///< If there are none.
    };

    explicit item_places(std::size_t limit) noexcept : admission_(left_, limit), limit_(limit) {}

    /// Takes up to `most` places, or fails with `full` or `closed`.
    reservation try_reserve(std::size_t most) noexcept {
        biased_lock::enrol();
        return reserve_within(admission_.open_limit(), most);
    }

    /// The same, but takes no heed of those who wait in line.
    reservation try_reserve_out_of_turn(std::size_t most) noexcept {
        return reserve_within(std::min<std::uint64_t>(limit(), admission::no_limit), most);
    }

    /// Waits in line, for as long as any `watch` renews the deadline. `backlog` is the number of
    /// items that have yet to start.
    reservation await(std::size_t most, std::size_t backlog, time_point deadline,
                      const std::stop_token& stop, vigil* watch = nullptr) {
        entrance way_in(*this, most, backlog, watch);
        const status waited = admission_.wait(way_in, deadline, stop);
        return waited ? way_in.result : reservation{.reason = waited.reason()};
    }

    /// Whatever the limit, and even when closed: for an item that would otherwise be lost.
    void reserve_anyway() noexcept {
        const biased_lock::guard lock(way_in_);
        set(reserved_, reserved_.load() + 1);
    }

    /// Like `try_reserve(1)`, under `way_in`. Returns how many it has taken.
    std::size_t reserve_another() noexcept { return take(admission_.open_limit(), 1).places; }

    /// Under `way_in`. Returns the item's position in the order of input.
    std::uint64_t spend() noexcept {
        const std::uint64_t position = accepted_.load();
        set(accepted_, position + 1);
        return position;
    }

    /// Under `way_out`. If true, `wake_oldest` must follow, outside it.
    [[nodiscard]] bool free() noexcept { return admission_.leave_exclusively(); }
    void wake_oldest() noexcept { admission_.wake_oldest(); }

    void give_back(std::size_t places) noexcept {
        {
            const biased_lock::guard lock(way_in_);
            set(reserved_, reserved_.load() - places);
        }
        wake_oldest();
    }

    biased_lock& way_in() noexcept { return way_in_; }
    biased_lock& way_out() noexcept { return way_out_; }

    [[nodiscard]] std::uint64_t accepted() const noexcept { return accepted_.load(); }

    /// In this order of reading, true only if it held at some instant of the call.
    [[nodiscard]] bool all_reported() const noexcept {
        const std::uint64_t left = admission_.left();
        return left == accepted();
    }

    [[nodiscard]] bool all_free() const noexcept {
        const std::uint64_t left = admission_.left();
        return left == reserved_.load();
    }

    [[nodiscard]] std::size_t limit() const noexcept { return limit_.load(); }

    /// For one thread at a time.
    void set_limit(std::size_t limit) noexcept {
        limit_.store(limit);
        admission_.set_limit(limit);
    }

    [[nodiscard]] bool is_closed() const noexcept { return closed_.load(); }

    void close() noexcept {
        closed_.store(true);
        way_in_.pass_through();
        admission_.close();
    }

private:
    struct entrance final : admission::door {
        entrance(item_places& places, std::size_t wanted, std::size_t unstarted,
                 vigil* renewer) noexcept
            : owner(places), most(wanted), waiting(unstarted), watch(renewer) {}

        [[nodiscard]] std::uint64_t entered() const noexcept override {
            return owner.reserved_.load();
        }
        [[nodiscard]] std::uint64_t backlog() const noexcept override { return waiting; }
        bool try_enter(std::uint64_t limit) override {
            result = owner.reserve_within(limit, most);
            return result.reason != errc::full;
        }
        time_point renew() noexcept override { return watch != nullptr ? watch->renew() : at_once; }
        void catch_up() noexcept override { owner.way_out_.pass_through(); }

        item_places& owner;
        std::size_t most;
        std::size_t waiting;
        vigil* watch;
        reservation result;
    };

    /// Release: pairs with the loads of threads that hold no lock.
    static void set(platform::atomic<std::uint64_t>& count, std::uint64_t value) noexcept {
        count.store(value, std::memory_order_release);
    }

    reservation reserve_within(std::uint64_t limit, std::size_t most) noexcept {
        const biased_lock::guard lock(way_in_);
        return take(limit, most);
    }

    reservation take(std::uint64_t limit, std::size_t most) noexcept {
        if (is_closed()) return {.reason = errc::closed};
        const std::uint64_t reserved = reserved_.load();
        const std::size_t places =
            most == 1 ? std::size_t{admission_.has_room(reserved, limit)}
                      : std::min<std::uint64_t>(most, admission_.room(reserved, limit));
        if (places == 0) return {.reason = errc::full};
        set(reserved_, reserved + places);
        return {.places = places};
    }

    alignas(apart) biased_lock way_in_;
    platform::atomic<std::uint64_t> reserved_{0};
    platform::atomic<std::uint64_t> accepted_{0};
    platform::atomic<bool> closed_{false};
    alignas(apart) biased_lock way_out_;
    alignas(apart) platform::atomic<std::uint64_t> left_{0};
    admission admission_;
    platform::atomic<std::size_t> limit_;
};

}  // namespace weir::detail
