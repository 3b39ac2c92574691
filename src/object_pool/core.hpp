#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <weir/detail/chain.hpp>
#include <weir/detail/platform.hpp>
#include <weir/detail/pool_handle.hpp>
#include <weir/detail/wait_list.hpp>
#include <weir/error.hpp>

#include "object_pool/bookmarked_chain.hpp"
#include "object_pool/group.hpp"
#include "object_pool/request.hpp"
#include "object_pool/seating.hpp"
#include "object_pool/shelf.hpp"
#include "parts/timer_heap.hpp"
#include "platform/thread.hpp"

namespace weir::detail::pooling {

/// The state of an object pool, with keys or without, under one lock. Two things go round the lock:
/// a thread's use of an object that is biased to it (see `seat`), and returns to the shelf's inbox
/// (see `shelf`).
///
/// Each of the pool's `places_` belongs to a `group`, and is in one of these states:
///
///     promised   to a waiter, which gives it up on waking and at once looks again
///     making     -> leased or idle, or freed if the factory throws
///     leased     -> idle on return;  -> leaving if discarded, unfit, stale or surplus
///     idle       on the shelf or in a seat;  -> leased;  -> checking;  -> leaving
///     checking   by a helper;  -> as from leased
///     leaving    the destructor runs; then the place is freed
///
/// Invariants, which `settle` restores whenever the lock is let go:
///  1. Seats are biased and the inbox is open only while the pool is `calm`, that is, while a
///     return has nothing to do but leave the object idle.
///  2. Once the oldest waiter is overdue, nothing that it could use is idle or free: all is handed
///     over in order, and a newcomer finds nothing to take.
///  3. Before that, newcomers may overtake, which spares a context switch for each borrow. If
///     anything is to be had, the oldest waiter that can use it is `alerted`: it has been woken, or
///     takes a short nap, and will then look.
///  4. While there are chores, a helper is coming or the keeper is watching them.
///
/// And at all times:
///  5. A borrower makes an object, waits or is refused only straight after `take_idle` has found
///     nothing. At that instant each object of its group is with a different borrower or helper, or
///     is leaving.
///  6. User code runs outside the lock, and whoever runs it keeps the pool `in_use`.
///  7. No stale object, one from before the last `invalidate_all`, is idle.
///
/// Lifetime: the recipe lives while the pool is `in_use`, and the core until then and for as long
/// as a seat names it. Whoever ends the last use frees them. No thread holds two pools' locks.
class core {
public:
    core(settings options, std::unique_ptr<recipe> user_code);

    /// Starts the keeper, if the options call for one. If that throws, the core is gone.
    void start();

    /// For the handle's destructor.
    void abandon() noexcept;

    slot* acquire(const terms& asked);
    void give_back(slot& borrowed) noexcept;
    void discard(slot& borrowed, destroy_reason reason) noexcept;
    bool detach(slot& borrowed) noexcept;

    // These five are in control.cpp, with `abandon`.
    void warm_up(count idle);
    void invalidate_all();
    void resize(count max_size);
    void close() noexcept;
    object_pool_stats stats();

    std::vector<lease_holder> holders();
    std::size_t keys();

    /// For the owner of a seat that it found revoked while it borrowed or returned.
    void withdraw(seat& place) noexcept;

    /// For the owner of a seat that names this pool; afterwards it names none. `crowded_out` if
    /// another pool needs it.
    void release_seat(seat& place, bool crowded_out) noexcept;

    [[nodiscard]] const settings& options() const noexcept { return options_; }
    [[nodiscard]] std::size_t first_seat() const noexcept { return first_seat_; }
    [[nodiscard]] bool lends_inline() const noexcept { return light_ && !checks_on_borrow(); }

private:
    friend class async_borrow;
    friend class errand;

    /// Holds the lock. Settles the pool before it lets go, and at its end frees what is unused.
    class section : public guard {
    public:
        explicit section(core& pool) noexcept : guard(pool.mutex_), pool_(pool) {}
        section(const section&) = delete;
        section& operator=(const section&) = delete;
        ~section();

        /// Holds the lock again afterwards, also if the function throws.
        template <class Function>
        auto outside(Function user_code) {
            pool_.settle(*this);
            unlock();
            const std::unique_ptr<guard, relock> afterwards(this);
            return user_code();
        }

    private:
        struct relock {
            void operator()(guard* held) const noexcept { held->lock(); }
        };

        core& pool_;
    };

    /// Keeps a group from being forgotten. Made and destroyed under the lock.
    class pin {
    public:
        pin(core& pool, group& pinned) noexcept : pool_(pool), kin_(pinned) { pool_.hold(kin_); }
        pin(const pin&) = delete;
        pin& operator=(const pin&) = delete;
        ~pin() { pool_.let_go(kin_); }

    private:
        core& pool_;
        group& kin_;
    };

    /// What one round of looking came to. With none of these set, look again.
    struct finding {
        slot* object = nullptr;
        bool fresh = false;
        bool suspended = false;
        errc refusal{};
    };

    struct leak {
        slot* object = nullptr;
        std::int64_t lent_at = 0;
    };

    /// A thread that does chores: the user's code that no caller is there to run.
    struct helper {
        [[nodiscard]] bool has_left() const noexcept {
            return left_at != never && thread.joinable();
        }

        platform::thread thread;
        const void* id = nullptr;  ///< Until it is joined: its thread-locals may own the pool.
        time_point left_at = never;
    };

    // Borrowing and returning, in borrow.cpp.
    slot* borrow_seated(const terms& asked);
    slot* acquire_slowly(const terms& asked, slot* unfit);
    slot* acquire_locking(request& wanted, slot* candidate);
    finding find(section& lock, request& wanted, slot* unfit);
    group& group_for(section& lock, const request& wanted, const slot* unfit);
    finding search(section& lock, request& wanted, group& kin);
    [[nodiscard]] bool fit_to_lend(slot& idle) noexcept;
    [[nodiscard]] bool fit_to_keep(slot& borrowed) noexcept;
    slot* lend(slot& borrowed, call_site site) const noexcept;
    void offer_seat(slot& borrowed) noexcept;
    void give_back_locking(slot& borrowed) noexcept;

    // Objects and places, in core.cpp.
    slot* take_idle(const group& kin) noexcept;
    void gather() noexcept;
    slot* make(section& lock, group& kin, bool to_lend, std::exception_ptr& failure) noexcept;
    slot* build(const group& kin, bool to_lend);
    std::exception_ptr make_idle(section& lock) noexcept;
    void put_back(section& lock, slot& borrowed) noexcept;
    [[nodiscard]] bool has_use_for(slot& borrowed) const noexcept;
    void destroy(section& lock, slot& borrowed) noexcept;
    void begin_leaving(slot& doomed) noexcept;
    slot& evict(slot& idle, destroy_reason reason) noexcept;
    void finish_eviction(section& lock, slot& doomed) noexcept;
    void finish_leaving(section& lock, slot& doomed) noexcept;
    void dispose_of(slot& doomed) noexcept;
    void free_place(group& kin) noexcept;
    void set_limit(section& lock, std::size_t limit) noexcept;
    void shed_surplus(section& lock) noexcept;
    void settle(guard& lock, const borrower* awake = nullptr) noexcept;
    void hand_over(guard& lock, const borrower* awake) noexcept;

    // Waiters, in line.cpp.
    finding wait(section& lock, request& wanted, group& kin) noexcept;
    [[nodiscard]] time_point next_look(const borrower& self) const noexcept;
    void begin_wait(request& wanted, time_point now) noexcept;
    void end_wait(request& wanted, time_point now) noexcept;
    finding leave_line(section& lock, borrower& self) noexcept;
    void serve_waiters(guard& lock, const borrower* awake) noexcept;
    void promise(borrower& next) noexcept;

    // Keys, in keys.cpp.
    group& find_group(section& lock, const terms& asked);
    void hold(group& kin) noexcept;
    void let_go(group& kin) noexcept;
    void review(group& kin) noexcept;
    void forget(group& kin) noexcept;

    // Coroutines, in errand.cpp.
    finding suspend(section& lock, request& wanted, group& kin);
    void make_ready(errand& waiting) noexcept;
    void ready_errands(time_point due_by) noexcept;
    void dismiss(errand& over) noexcept;

    // The background, in keeper.cpp.
    void start_keeper();
    void keep() noexcept;
    time_point sweep_if_due(time_point due, time_point now) noexcept;
    void sweep() noexcept;
    void call_for_help(guard& lock) noexcept;
    bool wake_helper(guard& lock) noexcept;
    void add_helper(section& lock) noexcept;
    void join_helper(section& lock) noexcept;
    time_point reap_helpers() noexcept;
    void help(helper& self) noexcept;
    bool finds_chore(section& lock) noexcept;
    void do_chore(section& lock) noexcept;
    void refill(section& lock) noexcept;
    void check_one(section& lock) noexcept;
    leak find_leak() noexcept;
    void report_one_leak(section& lock) noexcept;
    [[nodiscard]] bool on_own_thread() const noexcept;

    // What the user is told, in reports.cpp.
    [[noreturn]] void refuse(errc reason, const group& kin) const;
    [[noreturn]] void refuse_inherited() const;
    [[nodiscard]] std::vector<lease_holder> find_holders(const group* only) const;
    void report(const std::exception_ptr& swallowed) const noexcept;
    void report_leak(call_site site, duration held_for) const noexcept;

    /// Comes before the lock, which a thread of the parent may have held.
    void refuse_if_inherited() const {
        if (inherited()) refuse_inherited();
    }

    [[nodiscard]] bool inherited() const noexcept { return born_in_ != platform::fork_generation; }
    [[nodiscard]] bool ages() const noexcept { return options_.max_lifetime != forever; }
    [[nodiscard]] bool idles_out() const noexcept { return options_.idle_timeout != forever; }
    [[nodiscard]] bool trusts() const noexcept { return options_.validate_after_idle.count() != 0; }
    [[nodiscard]] bool watches_leases() const noexcept {
        return options_.leak_threshold != forever;
    }
    [[nodiscard]] bool checks_on_borrow() const noexcept {
        return options_.validates || options_.activates || ages() || watches_leases();
    }
    [[nodiscard]] bool tracks_returns() const noexcept {
        return options_.validates_on_return || options_.max_uses != unbounded || ages() ||
               trusts() || watches_leases();
    }
    [[nodiscard]] bool checks_on_return() const noexcept { return options_.resets || tracks_; }

    // These need the lock.
    [[nodiscard]] bool closed() const noexcept { return limit_ == 0; }
    [[nodiscard]] bool has_room() const noexcept { return places_ < limit_; }
    [[nodiscard]] std::uint64_t alive() const noexcept { return created_ - destroyed_; }
    [[nodiscard]] bool has_surplus() const noexcept { return roster_.size() > limit_; }
    [[nodiscard]] bool may_add_to(const group& kin) const noexcept {
        return making_ < options_.max_creating && kin.places < options_.max_per_key;
    }
    [[nodiscard]] bool has_place() const noexcept {
        return has_room() || options_.when_exhausted == when_exhausted::grow;
    }
    /// Whether a group with nothing idle gets a place by destroying an idle object.
    [[nodiscard]] bool has_victim() const noexcept { return places_ == limit_ && !shelf_.empty(); }
    [[nodiscard]] bool can_make_for(const group& kin) const noexcept {
        return may_add_to(kin) && (has_place() || has_victim());
    }
    [[nodiscard]] std::size_t idle_soon() const noexcept {
        return shelf_.size() + checking_ + refilling_;
    }
    [[nodiscard]] bool short_of_idle() const noexcept {
        return idle_soon() < options_.min_idle && has_room();
    }
    [[nodiscard]] bool refill_due() const noexcept {
        return short_of_idle() && may_add_to(sole_) && next_refill_ == at_once;
    }
    [[nodiscard]] bool has_chores() const noexcept {
        return !ready_.empty() || !doomed_.empty() || checks_due_ || leaks_due_ || refill_due();
    }
    [[nodiscard]] bool in_use() const noexcept {
        return !abandoned_ || keeper_runs_ || places_ != 0 || pins_ != 0;
    }
    [[nodiscard]] bool overdue(const borrower& entry) const noexcept {
        return entry.due <= waiters_clock_;
    }
    [[nodiscard]] bool waiters_can_wait() const noexcept {
        // With keys, the oldest waiter does not stand for the rest.
        return waiters_.empty() ||
               (!options_.keyed && waiters_.front()->alerted && !overdue(*waiters_.front()));
    }
    [[nodiscard]] bool calm() const noexcept {
        return !closed() && !has_surplus() && stale_ == 0 && roster_.size() <= options_.max_idle &&
               waiters_can_wait();
    }
    [[nodiscard]] bool may_seat() const noexcept {
        // The keeper cannot see a seated object being borrowed, so the shelf alone holds min_idle.
        return !seating_.embargoed() && options_.reuse == reuse::newest_first && calm() &&
               !short_of_idle() && (!light_ || platform::has_heavy_fence());
    }

    // Read without the lock.
    const settings options_;
    std::unique_ptr<recipe> recipe_;
    const std::size_t first_seat_;
    const std::uint32_t born_in_ = platform::fork_generation;
    const bool light_ = platform::has_heavy_fence();
    const bool tracks_ = tracks_returns();
    platform::atomic<bool> closing_{false};  ///< Spares a doomed object its reset.

    alignas(apart) platform::mutex mutex_;
    bool abandoned_ = false;
    std::size_t limit_;  ///< `max_size`, or zero once closed.
    std::size_t places_ = 0;
    std::size_t making_ = 0;   ///< Calls to the factory, and promises of one.
    std::size_t evicted_ = 0;  ///< Those among the leaving that were idle.
    std::size_t stale_ = 0;    ///< Those on the roster that are from an earlier epoch.
    std::size_t pins_ = 0;     ///< On all groups.
    std::uint64_t epoch_ = 0;
    std::uint64_t created_ = 0;
    std::uint64_t destroyed_ = 0;
    bookmarked_chain<slot, &slot::on_roster> roster_;  ///< Every object that is not leaving.
    std::size_t naming_seats_ = 0;
    seating seating_;

    chain<borrower, &borrower::line> waiters_;
    time_point waiters_clock_ = at_once;   ///< The latest time a waiter saw.
    std::size_t borrows_since_alert_ = 0;  ///< By anybody, other than from a seat.
    wait_list warmers_;
    std::uint64_t waits_ = 0;
    std::uint64_t rejected_ = 0;
    std::uint64_t timed_out_ = 0;
    duration wait_time_;
    timer_heap deadlines_;  ///< Of the errands that wait.

    group sole_;
    std::unordered_multimap<std::size_t, group*> groups_;
    std::uint64_t serials_ = 0;
    chain<group, &group::unused> dormant_;
    chain<group, &group::unused> forgotten_;  ///< For the next section that ends to destroy.

    // Chores.
    chain<errand, &errand::queued> ready_;
    chain<slot, &slot::on_shelf> doomed_;
    bool checks_due_ = false;
    bool leaks_due_ = false;
    std::size_t checking_ = 0;
    std::size_t refilling_ = 0;
    time_point next_refill_ = at_once;  ///< The keeper resets it once it has come.
    time_point swept_at_ = at_once;

    platform::thread keeper_;
    waiter keeper_bed_;
    const void* keeper_id_ = nullptr;
    bool keeper_runs_ = false;
    bool keeper_watches_ = false;  ///< It will look at the chores again unasked.
    std::list<helper> helpers_;
    wait_list resting_helpers_;
    std::size_t busy_helpers_ = 0;
    bool helper_coming_ = false;       ///< One has been woken or started, and has yet to look.
    time_point stalled_at_ = at_once;  ///< Unless a helper begins another chore before then.

    shelf shelf_;
};

}  // namespace weir::detail::pooling
