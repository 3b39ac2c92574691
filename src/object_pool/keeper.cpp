// A pool's background. The keeper keeps time and finds chores. It runs none of the user's code, so
// nothing holds it up. Helpers do the chores: one as a rule, and another whenever those at work
// have begun nothing new, or kept errands waiting, for a while. So a stuck chore costs a thread and
// delays the rest briefly.

#include <algorithm>
#include <chrono>
#include <exception>
#include <system_error>

#include "object_pool/core.hpp"
#include "parts/reap.hpp"

namespace weir::detail::pooling {
namespace {

using namespace std::chrono_literals;

/// Nobody waits for a refill's failure, so refills pace themselves even without a back-off.
constexpr duration pause_after_failure = 20ms;
constexpr duration stall_time = 5ms;
constexpr duration helper_keep_alive = 2s;

/// Beyond this many helpers, only a stuck chore brings another.
constexpr std::size_t most_helpers_for_errands = 16;

/// A limit is acted on at most two sweeps late, and an object meets a bounded number of sweeps
/// before it is used again or its time comes.
duration sweep_interval(const settings& options) noexcept {
    const duration shortest = std::min({options.idle_timeout, options.max_lifetime,
                                        options.keep_alive_interval, options.leak_threshold});
    if (shortest == forever) return forever;
    return std::max<duration>(shortest / 8, 1ms);
}

}  // namespace

// The keeper.

void core::start() {
    if (options_.min_idle == 0U && sweep_interval(options_) == forever) return;
    const section lock(*this);
    abandoned_ = true;  // so that a throw frees the core
    start_keeper();
    abandoned_ = false;
}

void core::start_keeper() try {
    const platform::scoped_signal_mask no_signals;
    keeper_ = platform::thread([this] { keep(); });
    keeper_runs_ = true;
} catch (const std::system_error& failure) {
    throw error(errc::no_thread, options_.name, failure.what());
}

void core::keep() noexcept {
    platform::name_thread(options_.name, "-keep");
    time_point next_sweep = never;

    section lock(*this);
    keeper_id_ = &this_thread();
    while (!closed() || has_chores() || !helpers_.empty()) {
        const time_point now = platform::now();
        next_sweep = sweep_if_due(next_sweep, now);
        if (next_refill_ <= now) next_refill_ = at_once;
        const time_point next_reaping = reap_helpers();
        ready_errands(now);
        keeper_watches_ = true;
        settle(lock);

        // A helper that is slow to be scheduled is not stuck, and another would come no sooner.
        const bool backlog = has_chores() && !helper_coming_;
        if (backlog && (busy_helpers_ == 0 || stalled_at_ <= now)) {
            add_helper(lock);
        } else if (closed() && !has_chores() && std::ranges::any_of(helpers_, &helper::has_left)) {
            join_helper(lock);
        } else if (!closed() || !helpers_.empty()) {
            keeper_watches_ = backlog;
            keeper_bed_.sleep(lock, std::min({next_sweep, deadlines_.earliest(), next_reaping,
                                              next_refill_ == at_once ? never : next_refill_,
                                              keeper_watches_ ? stalled_at_ : never}));
        }
    }
    keeper_id_ = nullptr;
    keeper_runs_ = false;
}

/// Returns when the next sweep is due. A pool without objects needs none.
time_point core::sweep_if_due(time_point due, time_point now) noexcept {
    if (due > now && due != never) return due;
    if (due <= now) sweep();
    return roster_.empty() || closed() ? never : later(now, sweep_interval(options_));
}

/// Idle time counts from the first sweep that finds an object idle, so returns read no clock.
void core::sweep() noexcept {
    gather();
    const time_point now = swept_at_ = platform::now();
    if (!checks_due_) shelf_.begin_checks(now);  // a round always ends, so no object starves
    std::size_t spared = checking_;
    for (slot* const idle : shelf_.newest_first()) {
        idle->idle_expiry = std::min(idle->idle_expiry, later(now, options_.idle_timeout));
        idle->check_due = std::min(idle->check_due, later(now, options_.keep_alive_interval));
        if (idle->expiry <= now) {
            doomed_.push_back(evict(shelf_.take(*idle), destroy_reason::too_old));
        } else if (++spared > options_.min_idle && idle->idle_expiry <= now) {
            doomed_.push_back(evict(shelf_.take(*idle), destroy_reason::idled_out));
        } else if (idle->check_due <= now) {
            checks_due_ = true;
        }
    }
    roster_.rewind();
    if (watches_leases() && find_leak().object != nullptr) leaks_due_ = true;
}

/// Restores invariant 4.
void core::call_for_help(guard& lock) noexcept {
    if (helper_coming_ || wake_helper(lock)) return;  // it will call in its turn
    if (!std::exchange(keeper_watches_, true)) lock.wake(keeper_bed_);
}

bool core::wake_helper(guard& lock) noexcept {
    waiter* const resting = resting_helpers_.newest();
    if (resting == nullptr) return false;
    resting_helpers_.erase(*resting);
    lock.wake(*resting);
    helper_coming_ = true;
    ++busy_helpers_;
    return true;
}

void core::add_helper(section& lock) noexcept {
    helper_coming_ = true;
    ++busy_helpers_;
    helper* added = nullptr;
    try {
        added = &helpers_.emplace_back();
        added->thread =
            lock.outside([&] { return platform::thread([this, added] { help(*added); }); });
    } catch (...) {
        // With no thread to be had, late is better than never.
        if (added != nullptr) helpers_.pop_back();
        helper_coming_ = false;
        stalled_at_ = deadline_after(stall_time);
        if (has_chores()) do_chore(lock);
        --busy_helpers_;
    }
}

/// This waits for the user's thread-locals. So each leaver joins the one before it, and the keeper
/// waits for the last only when it has nothing else left to do.
void core::join_helper(section& lock) noexcept {
    const auto leaver = std::ranges::find_if(helpers_, &helper::has_left);
    if (leaver == helpers_.end()) return;
    platform::thread ending = std::move(leaver->thread);
    lock.outside([&] { ending.join(); });
    helpers_.erase(leaver);
}

/// Returns when to try again.
time_point core::reap_helpers() noexcept {
    time_point again = never;
    helpers_.remove_if([&](helper& each) {
        if (!each.has_left()) return false;
        again = std::min(again, reap(each.thread, each.left_at));
        return !each.thread.joinable();
    });
    return again;
}

bool core::on_own_thread() const noexcept {
    const void* const self = &this_thread();
    return keeper_id_ == self || std::ranges::find(helpers_, self, &helper::id) != helpers_.end();
}

// Helpers.

void core::help(helper& self) noexcept {
    platform::name_thread(options_.name, "-help");
    section lock(*this);
    self.id = &this_thread();
    for (bool wanted = true; wanted;) {
        helper_coming_ = false;
        stalled_at_ = deadline_after(stall_time);
        while (finds_chore(lock)) do_chore(lock);
        --busy_helpers_;
        if (closed()) break;

        waiter bed;
        const time_point retirement = deadline_after(helper_keep_alive);
        resting_helpers_.push(bed);
        while (bed.listed() && !closed() && !has_passed(retirement)) bed.sleep(lock, retirement);
        wanted = !bed.listed();
        resting_helpers_.erase(bed);
    }
    join_helper(lock);
    self.left_at = platform::now();
    lock.wake(keeper_bed_);
}

/// Settles without calling for help, since the caller is about to give it.
bool core::finds_chore(section& lock) noexcept {
    hand_over(lock, nullptr);
    return has_chores();
}

/// Evictions come first, since they free places. Checks and refills can wait for errands.
void core::do_chore(section& lock) noexcept {
    const bool errands_wait = ready_.front() != ready_.back();
    if (!errands_wait || busy_helpers_ >= most_helpers_for_errands) {
        stalled_at_ = deadline_after(stall_time);
    }
    if (slot* const doomed = doomed_.pop_front()) return finish_eviction(lock, *doomed);
    if (leaks_due_) return report_one_leak(lock);
    if (checks_due_ && ready_.empty()) return check_one(lock);
    errand* const next = ready_.pop_front();
    if (next == nullptr) return refill(lock);
    next->ready = false;
    lock.outside([&] {
        if (next->run()) next->coroutine.resume();
    });
}

void core::refill(section& lock) noexcept {
    gather();
    if (!short_of_idle()) return;
    if (sole_.pacing.pausing()) {
        next_refill_ = sole_.pacing.resume_at();
        return lock.wake(keeper_bed_);
    }
    // An outage gets one line on stderr, not one for each try.
    const bool is_news = !sole_.pacing.failing() || recipe_->on_error;
    if (std::exception_ptr failure = make_idle(lock)) {
        next_refill_ = deadline_after(pause_after_failure);
        lock.wake(keeper_bed_);
        lock.outside([&] {
            if (is_news) report(failure);
            failure = nullptr;
        });
    }
}

/// One at a time, so that the others can be lent meanwhile.
void core::check_one(section& lock) noexcept {
    slot* const due = shelf_.next_to_check();
    checks_due_ = due != nullptr;
    if (due == nullptr) return;

    slot& checked = shelf_.take(*due);
    checked.lent_to.store(nullptr, std::memory_order_relaxed);
    checked.fate = destroy_reason::unfit;
    ++checking_;
    const bool sound = lock.outside([&] {
        try {
            return recipe_->validate(checked.object);
        } catch (...) {
            report(std::current_exception());
            return false;
        }
    });
    --checking_;
    if (!sound || !has_use_for(checked)) return finish_eviction(lock, evict(checked, checked.fate));
    checked.check_due = deadline_after(options_.keep_alive_interval);
    checked.trusted_until = deadline_after(options_.validate_after_idle);
    shelf_.push_under(checked);
}

/// A lease that was too old at the last sweep and has not been reported, if there is one.
core::leak core::find_leak() noexcept {
    std::int64_t since = 0;
    slot* const leaked = roster_.find_next([&](const slot& each) {
        since = each.lent_at.load();
        if (since == 0 || since == each.leak_reported) return false;
        const time_point lent_at{std::chrono::nanoseconds(since)};
        return later(lent_at, options_.leak_threshold) <= swept_at_;
    });
    return {leaked, since};
}

void core::report_one_leak(section& lock) noexcept {
    const auto [leaked, lent_at] = find_leak();
    leaks_due_ = leaked != nullptr;
    if (leaked == nullptr) return;
    // The lease may have ended since, and the site be that of the next.
    const call_site site = leaked->lent_to.load();
    if (leaked->lent_at.load() != lent_at) return;
    leaked->leak_reported = lent_at;
    const std::chrono::nanoseconds since(lent_at);
    lock.outside([&] { report_leak(site, platform::now().time_since_epoch() - since); });
}

}  // namespace weir::detail::pooling
