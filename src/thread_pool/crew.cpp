// The crew as other threads see it. The protocol is set out in crew.hpp.

#include "thread_pool/crew.hpp"

#include <algorithm>
#include <utility>

#include "thread_pool/settings.hpp"

namespace weir::detail {
namespace {

struct spin_state {
    spinner before_waiting_idle;
};

}  // namespace

crew::crew(employer& boss, task_queue& queue, const pool_identity& pool,
           const thread_pool_options& options, const pool_limits& limits)
    : boss_(boss),
      queue_(queue),
      pool_(pool),
      source_(options, pool),
      on_terminated_(options.on_terminated),
      cpus_(cpus_for(options)),
      limits_(limits) {}

void crew::open() {
    guard lock(mutex_);
    // With no keeper yet, the first submit tries again, and reports the failure.
    has_opened_ = !ensure_keeper(nullptr) || !source_.may_be_refused();
    if (has_opened_) return;
    observers_.wait(lock, never, [&] { return keeper_set_up_; });
    if (!refused_setting_) return;
    lock.unlock();
    close();
    join();
    std::rethrow_exception(refused_setting_);
}

// Submitters.

void crew::attend(slot claimed, bool filled) noexcept {
    // Under the lock, which keeps the pool from being destroyed as soon as the task has run.
    guard lock(mutex_);
    slot_queue::publish(claimed, filled);
    cover(lock);
}

void crew::attend() noexcept {
    guard lock(mutex_);
    cover(lock);
}

/// Upholds invariant 1 for one more task, as cheaply as the load allows.
void crew::cover(guard& lock) noexcept {
    const bool keeper_is_away = keeper_state_ == keeper_state::away;
    if (idle_.empty() && (keeper_is_away || is_saturated())) {
        if (may_be_crowded()) hand_over(lock);
        return queue_.lower(slot_queue::alert);
    }

    // If each task finds every worker asleep, the keeper could save no post its wake-up.
    bool needs_keeper = sees_stream() && alive_ > idle_.size();
    if (uncovered() != 0) {
        if (idle_.empty()) {
            needs_keeper = needs_keeper || may_grow();
        } else if (keeper_is_away || is_worth_waking()) {
            wake_worker(lock);
        } else {
            needs_keeper = true;
        }
    }
    if (needs_keeper && !keeper_is_away) {
        hand_over(lock);
        queue_.lower(slot_queue::alert);
    }
}

bool crew::sees_stream() noexcept {
    constexpr std::uint64_t sample = 32;
    if (++attended_ % sample != 0) return false;
    const time_point now = platform::now();
    return note_stream(sample, now - std::exchange(attended_since_, now));
}

bool crew::note_stream(std::uint64_t tasks, std::chrono::nanoseconds elapsed) noexcept {
    const bool streams = is_stream(tasks, elapsed, task_time());
    if (streams != is_streaming_.load()) is_streaming_.store(streams);
    return streams;
}

/// Whether a submitter should wake a worker, or else leave that to the keeper. In a stream that
/// has a worker, a second one would find nothing, fall asleep and be woken by the next post.
bool crew::is_worth_waking() const noexcept {
    if (is_streaming_.load() && alive_ > idle_.size()) return false;
    return seeking_.load() < wake_allowance(task_time()) && headroom() != 0;
}

void crew::wake_worker(guard& lock) noexcept {
    waiter& newest = *idle_.newest();
    idle_.erase(newest);
    seeking_.fetch_add(1);
    lock.wake(newest);
}

crew::escort::escort(crew& owner) noexcept : owner_(owner) {
    const guard lock(owner_.mutex_);
    ++owner_.escorts_;
}

crew::escort::~escort() {
    guard lock(owner_.mutex_);
    // A lone worker that was due to retire has been sleeping without a deadline.
    if (--owner_.escorts_ == 0 && owner_.limits_.core_threads == 0 && owner_.alive_ == 1) {
        owner_.idle_.wake_all(lock);
    }
}

/// Has the keeper start one worker, or the whole core, unless they are alive.
status crew::await_threads(bool whole_core, std::exception_ptr* cause) {
    guard lock(mutex_);
    const thread_role& role = thread_role::current();
    const bool is_keeper = role.pool == &pool_ && role.as_worker == nullptr;
    const std::uint64_t failures = failures_;
    status outcome;
    const auto settled = [&] {
        const std::size_t needed = whole_core ? limits_.core_threads : 1;
        if (queue_.has(slot_queue::closed)) {
            outcome = errc::closed;
        } else if (alive_ >= needed) {
            outcome = {};
        } else if (failures_ != failures) {
            outcome = errc::no_thread;
            if (cause != nullptr) *cause = last_failure_;
        } else if (is_keeper || !ensure_keeper(cause)) {
            outcome = errc::no_thread;
        } else {
            ordered_ = std::max(ordered_, needed);
            lock.wake(keeper_bed_);
            return false;
        }
        return true;
    };
    observers_.wait(lock, never, settled);
    return outcome;
}

void crew::expect_expiry(time_point expires) noexcept {
    // The keeper resets this before it looks at the queue, so one of the two sees the other.
    const time_point::rep due = expires.time_since_epoch().count();
    if (due >= sweep_at_.load()) return;
    guard lock(mutex_);
    sweep_at_.store(std::min(due, sweep_at_.load()));
    lock.wake(keeper_bed_);
}

void crew::note_eviction() noexcept {
    if (queue_.in_flight() != 0) return;
    guard lock(mutex_);
    note_change(lock);
}

// Control.

void crew::prestart() {
    std::exception_ptr cause;
    if (const status started = await_threads(true, &cause); !started) {
        throw error(started.reason(), pool_.name(), cause ? describe(cause) : "");
    }
}

void crew::pause() noexcept {
    const guard lock(mutex_);
    if (may_pause_) queue_.raise(slot_queue::paused);
}

void crew::resume() noexcept {
    guard lock(mutex_);
    resume(lock);
}

void crew::resume_for_good() noexcept {
    guard lock(mutex_);
    may_pause_ = false;
    resume(lock);
}

void crew::resume(guard& lock) noexcept {
    if (!is_paused()) return;
    queue_.lower(slot_queue::paused);
    if (keeper_state_ == keeper_state::away) {
        go_away(lock);
    } else if (uncovered() != 0 && !idle_.empty()) {
        wake_worker(lock);
    }
    // A worker that could not retire or leave has no deadline.
    if (alive_ == 1 || queue_.has(slot_queue::closed)) idle_.wake_all(lock);
    hand_over(lock);
}

void crew::resize(const thread_pool_limits& change) {
    guard lock(mutex_);
    limits_ = changed_limits(limits_, change, pool_.name());
    queue_.set_limit(limits_.places());
    note_change(lock);
    idle_.wake_all(lock);
    hand_over(lock);
}

pool_limits crew::limits() noexcept {
    const guard lock(mutex_);
    return limits_;
}

crew::head_count crew::count() noexcept {
    const guard lock(mutex_);
    return {.threads = alive_, .peak = peak_};
}

bool crew::is_backlogged() noexcept {
    const guard lock(mutex_);
    const std::size_t in_flight = queue_.in_flight();
    const bool can_grow = retry_delay_.count() == 0;
    return in_flight > std::max(alive_, can_grow ? wanted_threads(limits_, in_flight) : 0);
}

void crew::wait_idle() noexcept {
    const auto looks_idle = [&] { return queue_.in_flight() == 0; };
    constexpr unsigned pause = 16;
    if (!looks_idle())
        platform::per_thread<spin_state>().before_waiting_idle.spin(looks_idle, pause);

    guard lock(mutex_);
    idle_waiters_.fetch_add(1);
    observers_.wait(lock, never, [&] { return is_idle(); });
    idle_waiters_.fetch_sub(1);
}

void crew::close(then state) noexcept {
    guard lock(mutex_);
    may_pause_ = false;
    queue_.close();
    state == then::pause ? queue_.raise(slot_queue::paused) : resume(lock);
    idle_.wake_all(lock);
    note_change(lock);
}

bool crew::await_termination(time_point deadline) noexcept {
    guard lock(mutex_);
    return observers_.wait(lock, deadline, [&] {
        return has_ended() && (terminated_ || !on_terminated_ || !has_keeper_);
    });
}

/// Nobody starts a keeper for a closed queue, so this needs no lock.
void crew::join() noexcept {
    keeper_.join();
}

/// Nobody waits for the threads from now on, and the process may end before the keeper joins them.
void crew::detach() noexcept {
    const guard lock(mutex_);
    detached_ = true;
    last_to_leave_.detach();
    keeper_.detach();
}

// What the counts mean. All under the mutex.

/// Follows every change of the counts or the limits that somebody may be waiting for.
void crew::note_change(guard& lock) noexcept {
    note_surplus();
    observers_.wake_all(lock);
    if (has_ended()) lock.wake(keeper_bed_);
}

void crew::note_surplus() noexcept {
    const bool surplus = alive_ > limits_.max_threads || standing_down_ != 0;
    if (surplus != surplus_.load()) surplus_.store(surplus);
}

/// Runnable tasks that no worker is on its way to. A seeker stops counting before it takes a task
/// and the queue is read first here, so a seeker never counts for a task besides the one that it
/// took.
std::size_t crew::uncovered() const noexcept {
    const std::size_t queued = queue_.runnable();
    return queued - std::min(queued, seeking_.load());
}

/// Workers that are awake or on their way, and not known to be blocked.
std::size_t crew::computing() const noexcept {
    return alive_ - idle_.size() - census_.blocked();
}

/// How many more workers the CPUs have room for.
std::size_t crew::headroom() const noexcept {
    if (limits_.growth != growth::adaptive) return unbounded;
    const std::size_t wanted = wanted_computing(census_.blocked(), cpus_);
    return wanted - std::min(wanted, computing());
}

/// Workers that were let in because they blocked may turn to computing, and go on with a backlog.
bool crew::may_be_crowded() const noexcept {
    return limits_.growth == growth::adaptive && alive_ - idle_.size() > most_computing(cpus_) &&
           uncovered() != 0;
}

/// A task that this misses is claimed later, and then attended to or seen at the next look.
bool crew::may_grow() const noexcept {
    return alive_ + launching_ < wanted_threads(limits_, queue_.surely_in_flight());
}

/// A starting worker may be slow to arrive, so it stands in for a new thread, not for an idle one.
bool crew::needs_worker() const noexcept {
    return idle_.empty() ? uncovered() > starting_ + launching_ && may_grow() : uncovered() != 0;
}

bool crew::is_saturated() const noexcept {
    return idle_.empty() && alive_ >= limits_.max_threads;
}

/// Once nothing is in flight, a worker that seeks or sleeps has also made its last future ready.
bool crew::is_idle() const noexcept {
    return !sweeping_ && queue_.in_flight() == 0 &&
           alive_ == starting_ + idle_.size() + seeking_.load();
}

bool crew::has_ended() const noexcept {
    return alive_ == 0 && leaving_ == 0 && !in_factory_ && !sweeping_ &&
           queue_.has(slot_queue::closed) && queue_.in_flight() == 0;
}

// Relaxed, both: nothing depends on a hint being fresh.

std::chrono::nanoseconds crew::task_time() const noexcept {
    return std::chrono::nanoseconds(task_time_.load(std::memory_order_relaxed));
}

void crew::set_task_time(std::chrono::nanoseconds estimate) noexcept {
    task_time_.store(estimate.count(), std::memory_order_relaxed);
}

}  // namespace weir::detail
