// A worker's life. The protocol is set out in crew.hpp.

#include <utility>

#include <weir/detail/recycler.hpp>

#include "parts/biased_lock.hpp"
#include "parts/yield.hpp"
#include "thread_pool/crew.hpp"

namespace weir::detail {

void crew::work(worker_record& self) noexcept {
    census::member listing;
    if (!arrive(self, listing)) return;
    biased_lock::enrol();
    spinner polling;
    for (bool stays = true; stays;) {
        const shift_end why = work_shift(polling);
        recycler::flush();
        stays = rest(listing, why);
    }
    leave(self);
}

/// Starting to busy. False if the keeper has given this thread up.
bool crew::arrive(worker_record& self, census::member& listing) noexcept {
    guard lock(mutex_);
    if (self.state == worker_record::phase::written_off) return false;
    count_in(lock, self);
    self.state = worker_record::phase::arrived;
    deputise(lock);
    ++in_start_hook_;
    census_.add(listing);
    lock.unlock();

    thread_role::current() = {.pool = &pool_, .as_worker = &boss_};
    source_.on_start();

    lock.lock();
    --in_start_hook_;
    --starting_;
    // A thread from before the last failure does not show that the failures are over.
    if (self.failures_before == failures_) retry_delay_ = {};
    return true;
}

/// Busy and seeking by turns, until the queue stays dry or other workers do as well without it.
crew::shift_end crew::work_shift(spinner& polling) noexcept {
    slot_queue::cursor consumer(queue_);
    queue_.find_work();

    // After a wake-up two clock reads are nothing, and they tell submitters what a wake-up is
    // worth.
    time_point since = platform::now();
    std::uint64_t others_from = queue_.started();
    std::size_t ran = boss_.drain(consumer);
    if (ran != 0) set_task_time((platform::now() - since) / static_cast<std::int64_t>(ran));

    // One hiccup in a stream brings in a second worker, and the two then get in each other's way.
    std::size_t ran_before = 0;
    for (std::size_t own = ran; !has_surplus() && seek(consumer, polling, ran, ran_before);
         own += ran) {
        if (own >= platform::longest_run) {
            const std::uint64_t started = queue_.started();
            const std::uint64_t others = started - std::min(started, others_from + own);
            const time_point now = platform::now();
            if (others > own && is_full_speed(others, now - since)) return shift_end::outpaced;
            // An upper bound. Nobody else revises the estimate while this worker keeps up alone.
            const auto each = (now - since) / static_cast<std::int64_t>(own);
            if (each < task_time()) set_task_time(each);
            since = now;
            others_from = started;
            own = 0;
        }
        ran_before = std::exchange(ran, boss_.drain(consumer));
    }
    return shift_end::no_work;
}

/// Whether there is more to do, now or after a moment's polling.
bool crew::seek(const slot_queue::cursor& consumer, spinner& polling, std::size_t last_run,
                std::size_t run_before) noexcept {
    const auto poll = [&](auto has_work, unsigned pause) {
        if (std::size_t none = 0; !seeking_.compare_exchange_strong(none, 1)) return;
        const bool is_over =
            polling.spin([&] { return has_work() || idle_waiters_.load() != 0; }, pause);
        seeking_.fetch_sub(1);
        if (!is_over) give_way();
    };

    // A single task may be one side of a conversation. The next comes soonest if this worker waits
    // at its slot, and leaves the tail's cache line with the submitter.
    if (last_run == 1 && queue_.can_watch_next(consumer)) {
        const auto has_come = [&] { return queue_.has_published_next(consumer); };
        if (!has_come()) {
            poll(has_come, 1);
            return queue_.refresh_by_next(consumer) || queue_.find_work();
        }
    }

    // A short run means that this worker is on the heels of a submitter, and taking that line from
    // it again and again. A pause lets a batch build up. But runs of equal length are more likely
    // tasks that post their successors, and a pause would add none.
    constexpr std::size_t long_run = 64;
    constexpr unsigned batching_pause = 32;
    const bool on_its_heels = last_run > 1 && last_run < long_run && last_run != run_before;
    if (!on_its_heels && queue_.find_work()) return true;
    poll([&] { return queue_.runnable() != 0; }, last_run > 1 ? batching_pause : 1);
    return queue_.find_work();
}

/// A stream that stops whenever this worker runs comes from the same CPU. If the worker slept, each
/// post would wake it, and lose the CPU to it for the sake of one task.
void crew::give_way() noexcept {
    if (!is_streaming_.load() || idle_waiters_.load() != 0) return;
    const bool paid = try_yield([&](auto away) { return note_stream(queue_.runnable(), away); });
    // A single task may have come from another CPU, by chance.
    if (paid && cpus_ > 1 && queue_.runnable() > 1) ask_for_relief();
}

/// Another worker may wake up on an idle CPU, long before the kernel would move this one there.
void crew::ask_for_relief() noexcept {
    constexpr std::chrono::milliseconds pause_between_tries{1};
    guard lock(mutex_);
    if (idle_.empty() || !has_passed(relief_at_)) return;
    relief_at_ = deadline_after(pause_between_tries);
    wake_worker(lock);
    hand_over(lock);
    ++standing_down_;
    note_surplus();
}

/// Busy to idle, and on to busy (true) or leaving (false).
bool crew::rest(census::member& listing, shift_end why) noexcept {
    guard lock(mutex_);
    census_.remove(listing);
    if (!idle(lock, why)) return false;
    census_.add(listing);
    return true;
}

bool crew::idle(guard& lock, shift_end why) noexcept {
    const time_point idle_since = platform::now();
    waiter self;
    if (stands_down(lock, why)) {
        queue_.raise(slot_queue::alert);
        lie_down(lock, self);
    }
    while (alive_ <= limits_.max_threads) {
        if (!self.listed() || queue_.has(slot_queue::closed)) {
            idle_.erase(self);
            const bool closed = queue_.has(slot_queue::closed);
            if (!queue_.has(slot_queue::alert)) queue_.raise(slot_queue::alert);
            const std::size_t queued = queue_.queued();
            if (queued != 0 && !is_paused()) return true;
            if (queued == 0 && closed) break;
            lie_down(lock, self);
        }

        const time_point retire_at = is_needed() ? never : later(idle_since, limits_.keep_alive);
        if (has_passed(retire_at)) {
            if (may_retire()) break;
            idle_.erase(self);
            return true;
        }

        self.sleep(lock, retire_at);
        if (!self.listed()) {
            get_up(lock, idle_since);
            return true;
        }
    }
    idle_.erase(self);
    ++leaving_;
    depart(lock);
    return false;
}

/// Seeking to busy, for a worker that has been woken.
void crew::get_up(guard& lock, time_point idle_since) noexcept {
    if (is_stream(1, platform::now() - idle_since, task_time())) is_streaming_.store(true);
    // So that a burst of long tasks wakes its workers as a tree, on all CPUs.
    for (int left = task_time() < long_task ? 0 : 2; left != 0; --left) {
        if (!idle_.empty() && uncovered() != 0 && headroom() != 0) wake_worker(lock);
    }
    seeking_.fetch_sub(1);
}

/// Whether to go idle whatever is queued. Invariant 1 allows it while the keeper watches.
bool crew::stands_down(guard& lock, shift_end why) noexcept {
    if (standing_down_ != 0) {
        --standing_down_;
        note_surplus();
    } else if (why == shift_end::outpaced) {
        hand_over(lock);
    } else {
        return false;
    }
    return keeper_state_ == keeper_state::watching;
}

void crew::lie_down(guard& lock, waiter& self) noexcept {
    idle_.push(self);
    if (idle_.size() == alive_) is_streaming_.store(false);
    schedule_trim(lock);
    if (idle_waiters_.load() != 0 && is_idle()) observers_.wake_all(lock);
}

/// Whether an idle worker must stay, however long it idles.
bool crew::is_needed() const noexcept {
    const bool work_is_coming = escorts_ != 0 || sweeping_ || (is_paused() && queue_.queued() != 0);
    return alive_ <= limits_.core_threads || (alive_ == 1 && work_is_coming);
}

/// Upholds invariant 3.
bool crew::may_retire() noexcept {
    if (alive_ > 1) return true;
    queue_.raise(slot_queue::gated);
    if (queue_.queued() == 0) return true;
    queue_.lower(slot_queue::gated);
    return false;
}

/// Takes a worker off the books. Queued tasks may have been counting on it.
void crew::depart(guard& lock) noexcept {
    if (--alive_ == 0) queue_.raise(slot_queue::gated);
    if (queue_.queued() != 0 || !queue_.has(slot_queue::alert)) hand_over(lock);
    note_change(lock);
}

void crew::leave(worker_record& self) noexcept {
    source_.on_stop();
    guard lock(mutex_);
    observers_.wait(lock, never, [&] { return self.factory_returned; });
    --leaving_;
    note_change(lock);
    file_handle(lock, self);
}

/// Each leaver joins the one before it, and the keeper joins the last. So a slow thread-local
/// destructor holds up nobody who has work to do. Lets go of the lock.
void crew::file_handle(guard& lock, worker_record& record) noexcept {
    if (detached_) record.handle.detach();
    platform::thread previous = std::exchange(last_to_leave_, std::move(record.handle));
    reap_at_ = last_left_at_ = platform::now();
    lock.wake(keeper_bed_);
    lock.unlock();
    previous.join();
}

}  // namespace weir::detail
