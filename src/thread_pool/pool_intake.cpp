// The ways into a pool.

#include <algorithm>
#include <optional>
#include <utility>

#include "thread_pool/pool_core.hpp"

namespace weir::detail {
namespace {

/// An errand that is evicted may only go to the back of the queue, which may hold nothing else.
constexpr unsigned most_futile_evictions = 8;

}  // namespace

slot pool_core::claim_slowly(const request& asked, aftermath& after) {
    if (identity_->inherited()) return errc::closed;
    const task_options& options = asked.options;
    if (options.priority > priority::high) {
        throw_invalid(identity_->name(), "priority", "is unknown");
    }
    if (!needs_entry(options)) return claim_place(asked, after);

    // So that no context is captured for a task that is plainly going to be refused.
    const bool gives_up = asked.deadline == at_once && !asked.past_limit && asked.least_limit == 0;
    if (gives_up && !queue_.has(slot_queue::closed) && queue_.is_full()) return errc::full;

    std::unique_ptr<task_entry> entry = make_entry(asked.captures_context, asked.posted_from);
    const slot place = claim_place(asked, after);
    return place ? annotate(place, entry.release(), options) : place;
}

/// Puts a reference to the entry in the slot, and gives out the entry's storage instead.
slot pool_core::annotate(slot place, task_entry* entry, const task_options& options) noexcept {
    const duration max_queue_time = std::min(options.max_queue_time, max_queue_time_);
    entry->id = slot_queue::position_of(place) + 1;
    if (is_timed_ || runner_.watch().tracks() || max_queue_time != forever) {
        entry->accepted = platform::now();
        entry->expires = later(entry->accepted, max_queue_time);
    }
    triage_.expect(options.priority);
    // Until the commit, the entry remembers the slot in place of its task.
    entry->job = ::new (place.payload) task(entry_reference{entry, options.priority});
    return slot_queue::tagged({static_cast<task_storage*>(entry), place.word});
}

std::unique_ptr<task_entry> pool_core::make_entry(bool captures_context,
                                                  std::source_location where) const {
    auto entry = std::make_unique<task_entry>();
    entry->posted_from = where;
    if (capture_context_ && captures_context) entry->context = capture_context_();
    return entry;
}

std::unique_ptr<task_entry> pool_core::make_outsiders_entry(std::source_location where) {
    std::unique_ptr<task_entry> entry = make_entry(true, where);
    entry->id = next_outsider_id_.fetch_add(1);
    entry->accepted = platform::now();
    entry->expires = later(entry->accepted, max_queue_time_);
    return entry;
}

/// Follows the building of the task in an entry's storage. Returns the queue's own slot.
slot pool_core::link_entry(slot place) noexcept {
    task_entry* const entry = entry_in(place);
    const slot in_queue(std::exchange(entry->job, &job_at(place.payload)), place.word);
    promise::note_queued(*entry->job, *identity_, entry);
    return in_queue;
}

void pool_core::commit_slowly(slot place, bool filled) noexcept {
    if (!slot_queue::is_tagged(place)) {
        if (filled) promise::note_queued(job_at(place.payload), *identity_, nullptr);
        return publish(place, filled);
    }
    task_entry* const entry = entry_in(place);
    if (filled) {
        place = link_entry(place);
        if (entry->expires != never) crew_.expect_expiry(entry->expires);
    } else {
        place.payload = entry->job;
        delete entry;
    }
    publish(place, filled);
}

slot pool_core::try_place(const request& asked) {
    if (asked.past_limit) return queue_.claim_past_limit();
    const slot place = queue_.try_claim();
    const bool may_stretch = !place && place.reason() == errc::full && asked.least_limit != 0;
    return may_stretch ? queue_.claim_within(asked.least_limit) : place;
}

slot pool_core::claim_place(const request& asked, aftermath& after) {
    std::optional<crew::escort> escort;
    for (;;) {
        slot place = try_place(asked);
        if (!place && place.reason() == errc::full && asked.deadline != at_once) {
            after.pool = share();
            place = queue_.await_claim(queue_.queued(), asked.deadline, asked.stop, asked.waiting);
        }
        if (place || place.reason() != errc::no_thread) return place;

        // The deadline is for a place: even a call that waits for none waits for the first thread.
        after.pool = share();
        if (!escort) escort.emplace(crew_);
        if (const status ready = escort->await_worker(&after.cause); !ready) return ready.reason();
    }
}

slot pool_core::claim_by_policy(const task_options& options, const std::stop_token& stop,
                                std::source_location where) {
    identity_->check_process();
    request asked = request_by_policy(caller::may_run);
    // Only a post that can be cancelled waits here, and so leaves its caller the task.
    if (!stop.stop_possible()) asked.deadline = at_once;
    asked.stop = stop;
    asked.options = options;
    asked.posted_from = where;
    aftermath after;
    const slot place = claim_slowly(asked, after);
    if (!place && (place.reason() != errc::full || rejects())) refuse(place.reason(), after);
    return place;
}

pool_core::request pool_core::request_by_policy(caller who) const noexcept {
    const bool waits = blocks() || (follows(when_full::caller_runs) && who == caller::may_not_run);
    return {.deadline = waits ? never : at_once, .past_limit = waits && owns_this_thread()};
}

slot pool_core::claim_errand(request asked, aftermath& after) {
    for (unsigned evictions = 0;; ++evictions) {
        const slot place = claim_place(asked, after);
        if (place || place.reason() != errc::full) return place;
        if (!displaces() || evictions == most_futile_evictions) return place;
        asked.least_limit = queue_.surely_in_flight();
        task victim;
        if (!evict(triage::victim::least_urgent, victim)) return place;
        if (victim) drop_outsider(victim, errc::displaced, true);
    }
}

void pool_core::refuse(errc reason, std::string_view cause) {
    count_rejection(reason);
    throw error(reason, identity_->name(), cause);
}

void pool_core::refuse(errc reason, const aftermath& after) {
    refuse(reason, after.cause ? describe(after.cause) : "");
}

void pool_core::overflow(task& job, const task_options& options, thread_pool& handle,
                         std::source_location where) {
    if (blocks()) return post_in_turn(job, options, where);

    // User code may destroy the pool. Here it comes last, and otherwise the pool must be held.
    if (follows(when_full::discard) && !runner_.tells_of_drops() &&
        promise::state_in(job) == nullptr) {
        books_.count_outsider(dropped_as(errc::full));
        return task_access::drop(job, errc::full);
    }
    const std::shared_ptr<void> self = share();
    if (follows(when_full::caller_runs)) {
        std::unique_ptr<task_entry> entry = annotate_outsider(where);
        runner_.run(job, entry.release(), [this](outcome how) { books_.count_outsider(how); });
        task_access::forget(job);
    } else if (!displaces() || !displace(job, options, where)) {
        turn_away(job, handle);
    }
}

void pool_core::turn_away(task& job, thread_pool& handle) {
    if (on_rejected_) {
        count_rejection(errc::full);
        on_rejected_(std::move(job), handle);
    } else {
        // With nothing to displace, it is the oldest.
        drop_outsider(job, displaces() ? errc::displaced : errc::full, false);
    }
}

/// Gives the oldest task's place to `job`; one for one, even in a pool that has been resized to
/// less than it holds. The victim is dropped last, since user code might post and take the place
/// back.
bool pool_core::displace(task& job, const task_options& options, std::source_location where) {
    for (unsigned futile = 0;;) {
        const std::size_t held = queue_.surely_in_flight();
        struct dropping {
            pool_core& pool;
            task victim = {};
            ~dropping() {
                if (victim) pool.drop_outsider(victim, errc::displaced, true);
            }
        } afterwards{*this};
        const bool evicted = evict(triage::victim::least_urgent, afterwards.victim);

        aftermath after;
        const slot place = claim_slowly(
            {.least_limit = evicted ? held : 0, .options = options, .posted_from = where}, after);
        if (place) {
            fill<task>(place, std::move(job), [&](bool filled) { commit(place, filled); });
            return true;
        }
        if (place.reason() != errc::full) refuse(place.reason(), after);
        if (!evicted || (!afterwards.victim && ++futile == most_futile_evictions)) return false;
    }
}

/// Drops a task that holds no place.
void pool_core::drop_outsider(task& job, errc reason, bool is_counted) noexcept {
    runner_.drop(job, nullptr, reason, [&](outcome how) {
        if (!is_counted) books_.count_outsider(how);
    });
    task_access::forget(job);
}

}  // namespace weir::detail
