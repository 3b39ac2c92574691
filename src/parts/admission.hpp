#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <stop_token>

#include <weir/detail/platform.hpp>
#include <weir/detail/wait_list.hpp>
#include <weir/status.hpp>

namespace weir::detail {

/// An exact limit on places in use, and the line of threads that wait for one.
///
/// There is no counter of places in use, which both sides would have to write. The owner counts
/// entries and the leavers count exits; an entry is allowed while entered < left + limit. Entrants
/// go by a copy of `left`, and look at the real one only before they would refuse.
///
/// A waiter that must run in order to enter holds up the line for as long as a wake-up takes. With
/// more waiters than places the line would then never clear, and each entry would cost a sleep. So
/// where the door allows it, whoever frees a place *ushers* the oldest waiter in while it sleeps:
///
///     in line -> gone       it has entered by itself, or given up
///     in line -> ushered    its `try_enter` has succeeded on another thread
///     ushered -> gone       it is woken by the one before it, and wakes the next
///
/// Invariants:
///  1. A newcomer leaves one place for each waiter, so it takes nothing from them and need not
///     queue behind them when there is room for all.
///  2. Only the oldest waiter may enter. Whenever it sleeps, `wake_at_` is set, and somebody has
///     looked at `left` since; leavers change `left` and then look at `wake_at_`.
///  3. A *lodger* holds a place and may never leave. The oldest waiter's limit is above their
///     number, so the line moves even if they have every place.
///  4. The first of those who have been ushered has been woken.
class admission {
public:
    /// The owner's way in.
    class door {
    public:
        [[nodiscard]] virtual std::uint64_t entered() const noexcept = 0;

        /// How many of those inside are sure to leave soon, having only yet to be served.
        [[nodiscard]] virtual std::uint64_t backlog() const noexcept = 0;

        /// Enters if `has_room(entered, limit)`. False only for want of room.
        virtual bool try_enter(std::uint64_t limit) = 0;

        /// Called outside the lock, before the waiter joins the line.
        virtual void prepare_to_sleep() {}

        /// Like `try_enter`, for a waiter that cannot give up. It is called by another thread and
        /// under the lock, and must leave nothing for the waiter to do that others would wait for.
        virtual bool try_usher(std::uint64_t /*limit*/) noexcept { return false; }

        /// Called outside the lock once the deadline has passed. A later one keeps the turn.
        virtual time_point renew() noexcept { return at_once; }

        /// Passes through the lock under which the owner calls `leave_exclusively`, if it does.
        virtual void catch_up() noexcept {}

    protected:
        ~door() = default;
    };

    static constexpr std::uint64_t no_limit = std::uint64_t{1} << 62;

    admission(platform::atomic<std::uint64_t>& left, std::uint64_t limit) noexcept;

    /// The limit that applies to a thread that is not in the line.
    [[nodiscard]] std::uint64_t open_limit() const noexcept { return open_limit_.load(); }

    /// False only if `limit` places were in use at some instant since `entered` was read.
    bool has_room(std::uint64_t entered, std::uint64_t limit) noexcept {
        // Acquire: pairs with room(), which passes on what the leavers did.
        return entered < known_left_.load(std::memory_order_acquire) + limit ||
               room(entered, limit) != 0;
    }

    std::uint64_t room(std::uint64_t entered, std::uint64_t limit) noexcept {
        const std::uint64_t gone = left();
        // Only if it is news, so that refusals write no shared line. Release: pairs with
        // has_room().
        if (gone != known_left_.load(std::memory_order_relaxed)) {
            known_left_.store(gone, std::memory_order_release);
        }
        return entered < gone + limit ? gone + limit - entered : 0;
    }

    /// What it was at some instant of the call.
    [[nodiscard]] std::uint64_t left() const noexcept {
        const std::uint64_t shared = left_.load();
        return shared + left_exclusively_.load();
    }

    void leave(std::uint64_t places = 1) noexcept {
        if (count_exits(places)) wake_oldest();
    }

    /// One exit with no locked instruction, under the lock that the door's `catch_up` takes. If
    /// true, `wake_oldest` must follow.
    [[nodiscard]] bool leave_exclusively() noexcept {
        // Two leavers could miss each other's exits, and neither wake the waiter.
        if (has_waiters()) return count_exits(1);
        // Release: pairs with left().
        left_exclusively_.store(++exclusive_exits_, std::memory_order_release);
        return false;
    }

    /// Has the oldest waiter look again, or ushers it in.
    void wake_oldest() noexcept;

    /// Waits its turn and then for `try_enter`; or fails with `closed`, `cancelled` or `timed_out`.
    status wait(door& way_in, time_point deadline, const std::stop_token& stop);

    void set_limit(std::uint64_t limit) noexcept;

    /// A hint: false for a moment whenever the oldest waiter is woken.
    [[nodiscard]] bool has_waiters() const noexcept { return wake_at_.load() != nobody; }

    void add_lodger() noexcept;
    void remove_lodger() noexcept;

    /// Ends all waits, now and later.
    void close() noexcept;

private:
    class turn;

    static constexpr std::uint64_t nobody = std::numeric_limits<std::uint64_t>::max();

    bool count_exits(std::uint64_t places) noexcept {
        const std::uint64_t shared = left_.fetch_add(places) + places;
        const std::uint64_t wake_at = wake_at_.load();
        return wake_at != nobody && shared + left_exclusively_.load() >= wake_at;
    }

    bool poll(door& way_in, std::uint64_t places, time_point deadline);
    bool usher(guard& lock) noexcept;
    void pass_watch_on(guard& lock) noexcept;
    bool arm(door& way_in, std::uint64_t places) noexcept;
    [[nodiscard]] turn& oldest() const noexcept;
    [[nodiscard]] std::uint64_t oldest_limit() const noexcept;
    void publish_open_limit() noexcept;

    platform::atomic<std::uint64_t>& left_;
    platform::atomic<std::uint64_t> wake_at_{nobody};
    platform::atomic<std::uint64_t> open_limit_{0};

    alignas(apart) std::uint64_t exclusive_exits_ = 0;  // a copy on a line that nobody polls
    alignas(apart) platform::atomic<std::uint64_t> left_exclusively_{0};
    alignas(apart) platform::atomic<std::uint64_t> known_left_{0};

    alignas(apart) platform::mutex mutex_;
    wait_list line_;
    wait_list ushered_;
    std::uint64_t limit_ = 0;
    std::uint64_t lodgers_ = 0;
    bool closed_ = false;
};

}  // namespace weir::detail
