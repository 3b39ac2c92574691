// The keeper: it watches a backlog, brings in workers, drops expired tasks and gives memory back.
// The protocol is set out in crew.hpp.

#include <algorithm>
#include <utility>

#include <weir/detail/recycler.hpp>

#include "parts/reap.hpp"
#include "thread_pool/crew.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

/// The kernel's timer slack adds about 50 us. A stall is seen within two ticks.
constexpr auto tick = 40us;
/// Under `growth::adaptive`, for as long as the keeper has nobody to bring in.
constexpr auto slow_tick = 2ms;
constexpr auto trim_period = 100ms;
constexpr unsigned most_trims_put_off = 100;

}  // namespace

bool crew::ensure_keeper(std::exception_ptr* cause) noexcept {
    if (has_keeper_) return true;
    try {
        keeper_ = thread_source::start_keeper([this, owner = boss_.share()] { keep(); });
        has_keeper_ = true;
    } catch (...) {
        if (cause != nullptr) *cause = std::current_exception();
    }
    return has_keeper_;
}

/// Makes the queue the keeper's business until it next falls asleep.
void crew::hand_over(guard& lock) noexcept {
    if (keeper_state_ != keeper_state::asleep) return;
    keeper_state_ = keeper_state::watching;
    last_sighting_ = sight();
    // Tasks that are known to be long need not prove it again.
    look_at_ = last_sighting_.time + (task_time() >= long_task ? 0us : tick);
    lock.wake(keeper_bed_);
}

void crew::keep() noexcept {
    guard lock(mutex_);
    set_up_keeper(lock);
    while (!has_ended()) {
        if (alive_ >= std::min(ordered_, limits_.max_threads) || queue_.has(slot_queue::closed)) {
            ordered_ = 0;
        }
        const time_point sweep_at =
            std::max(earliest_sweep_, time_point(time_point::duration(sweep_at_.load())));
        if (std::exchange(lost_a_recruit_, false)) {
            go_away(lock);
            note_failure(lock, nullptr);
        } else if (ordered_ != 0) {
            start_worker(lock);
        } else if (has_passed(sweep_at)) {
            sweep(lock);
        } else if (has_passed(look_at_)) {
            look(lock);
        } else if (has_passed(trim_at_)) {
            trim(lock);
        } else if (has_passed(reap_at_)) {
            reap_at_ = reap(last_to_leave_, last_left_at_);
        } else {
            keeper_bed_.sleep(lock, std::min({look_at_, sweep_at, trim_at_, reap_at_}));
        }
    }
    platform::thread last = std::move(last_to_leave_);
    lock.unlock();
    last.join();
    recycler::trim(recycler::all_spares);
    if (!refused_setting_) pool_.call_hook(on_terminated_);
    lock.lock();
    terminated_ = true;
    observers_.wake_all(lock);
}

void crew::set_up_keeper(guard& lock) noexcept {
    lock.unlock();
    thread_role::current() = {.pool = &pool_, .as_worker = nullptr};
    std::exception_ptr refusal;
    try {
        source_.set_up_keeper();
    } catch (...) {
        refusal = std::current_exception();
    }
    lock.lock();
    // If the constructor could not start this thread, it is not there to throw the refusal.
    if (refusal && has_opened_) {
        lock.unlock();
        pool_.report(std::exchange(refusal, nullptr));
        lock.lock();
    }
    refused_setting_ = std::move(refusal);
    keeper_set_up_ = true;
    note_change(lock);
}

/// One tick: learn how long tasks take, bring in workers, and decide who attends to the next task.
void crew::look(guard& lock) noexcept {
    keeper_state_ = keeper_state::watching;
    if (limits_.growth == growth::adaptive) take_census(lock);
    const sighting before = std::exchange(last_sighting_, sight());
    const auto elapsed = last_sighting_.time - before.time;
    const std::uint64_t taken = last_sighting_.taken - std::min(last_sighting_.taken, before.taken);
    const bool kept_waiting = last_sighting_.taken < before.claimed;
    const std::size_t seeking = seeking_.load();
    const std::size_t on_their_way = starting_ - in_start_hook_;  // a hook may block, like a task
    const std::size_t busy = alive_ - idle_.size() - on_their_way - seeking;
    const std::size_t coming = seeking + (idle_.empty() ? on_their_way : 0);

    if (elapsed >= tick && busy != 0 && !is_paused()) {
        // Exact if the workers never ran out of tasks, and otherwise an upper bound.
        const auto each = elapsed * static_cast<std::int64_t>(busy) /
                          static_cast<std::int64_t>(std::max<std::uint64_t>(taken, 1));
        set_task_time(kept_waiting ? each : std::min(each, task_time()));
    }
    const std::size_t unblocked = busy - std::min(busy, census_.blocked());
    const bool is_held_back =
        limits_.growth == growth::adaptive && coming == 0 && (is_saturated() || unblocked >= cpus_);
    look_at_ = last_sighting_.time + (is_held_back ? slow_tick : tick);

    if (kept_waiting || task_time() >= long_task) {
        const std::size_t wanted = wanted_awake(task_time(), busy, cpus_);
        reinforce(lock, std::min(wanted - std::min(wanted, busy + coming), headroom()));
        if (keeper_state_ == keeper_state::away) return;
    }

    // With every worker asleep, the next task should not have to wait for a look.
    if (alive_ > idle_.size() && note_stream(taken, elapsed) && !is_saturated()) {
        if (queue_.has(slot_queue::alert)) queue_.lower(slot_queue::alert);
        return;
    }
    queue_.raise(slot_queue::alert);
    if (needs_worker() || may_be_crowded()) return;
    keeper_state_ = keeper_state::asleep;
    look_at_ = never;
}

/// Learns who is blocked, and has workers stand down once too many have computed for a while.
void crew::take_census(guard& lock) noexcept {
    constexpr unsigned patience = 8;  // in a mixed load, their number swings from look to look
    if (uncovered() != 0) census_.take(lock);
    const std::size_t excess = computing() - std::min(computing(), most_computing(cpus_));
    crowded_looks_ = excess == 0 ? 0 : std::min(crowded_looks_ + 1, patience);
    standing_down_ = crowded_looks_ == patience ? excess : 0;
    note_surplus();
}

void crew::reinforce(guard& lock, std::size_t workers) noexcept {
    for (commissioned_ = workers; commissioned_ != 0 && needs_worker();) {
        --commissioned_;
        if (!idle_.empty()) {
            wake_worker(lock);
            lock.unlock();  // it is woken now, and needs the lock to get up
            lock.lock();
        } else if (!start_worker(lock)) {
            break;
        }
    }
    commissioned_ = 0;
    observers_.wait(lock, never, [&] { return deputies_ == 0; });
}

/// Before user code, which may take any time: idle workers must not depend on the keeper.
void crew::go_away(guard& lock) noexcept {
    keeper_state_ = keeper_state::away;
    if (!idle_.empty()) queue_.raise(slot_queue::alert);
    while (!idle_.empty() && uncovered() != 0) wake_worker(lock);
}

void crew::come_back() noexcept {
    keeper_state_ = keeper_state::watching;
    if (look_at_ == never) last_sighting_ = sight();
    look_at_ = last_sighting_.time + tick;
}

void crew::sweep(guard& lock) noexcept {
    sweep_at_.store(never.time_since_epoch().count());
    sweeping_ = true;
    lock.unlock();
    const time_point began = platform::now();
    time_point next_expiry = never;
    const bool found = boss_.find_expired(next_expiry);
    const time_point ended = platform::now();
    lock.lock();

    // A sweep passes over the whole queue, and keeps workers from it meanwhile.
    earliest_sweep_ = ended + std::max<std::chrono::nanoseconds>(1ms, 20 * (ended - began));
    sweep_at_.store(std::min(next_expiry.time_since_epoch().count(), sweep_at_.load()));
    if (found) {
        const bool is_pausing = keeper_state_ == keeper_state::away;
        go_away(lock);
        lock.unlock();
        boss_.drop_expired();
        recycler::flush();
        lock.lock();
        if (!is_pausing) come_back();
    }
    sweeping_ = false;
    if (queue_.has(slot_queue::closed) || alive_ == 1) idle_.wake_all(lock);
    note_change(lock);
}

/// It takes two trims to free what is not needed: one to take note, and one to see it unused.
void crew::schedule_trim(guard& lock) noexcept {
    if (trim_at_ == never && (queue_.has_surplus() || recycler::has_surplus())) {
        trim_at_ = deadline_after(trim_period);
        started_by_trim_ = queue_.started();
        lock.wake(keeper_bed_);
    }
    trims_due_ = 2;
}

void crew::trim(guard& lock) noexcept {
    // A stream needs its spares again at the next hiccup, however rare that is.
    const std::uint64_t started = queue_.started();
    const std::uint64_t since =
        started - std::min(started, std::exchange(started_by_trim_, started));
    if (is_stream(since, trim_period, {}) && ++trims_put_off_ < most_trims_put_off) {
        trim_at_ = deadline_after(trim_period);
        return;
    }
    trims_put_off_ = 0;
    --trims_due_;
    lock.unlock();
    queue_.trim();
    recycler::trim(recycler::unneeded_spares);
    lock.lock();
    trim_at_ = trims_due_ != 0 ? deadline_after(trim_period) : never;
}

crew::sighting crew::sight() const noexcept {
    return {.time = platform::now(), .taken = queue_.started(), .claimed = queue_.claimed()};
}

}  // namespace weir::detail
