// The ways out of a pool's queue.

#include "thread_pool/pool_core.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "thread_pool/settings.hpp"
#include "thread_pool/ticket_office.hpp"

namespace weir::detail {
namespace {

/// Enough for a full queue of the default capacity to come and go without allocating.
constexpr std::size_t spare_queue_bytes = std::size_t{5} << 20;

/// Another core wrote it, and this one will free it.
[[gnu::noinline]] void prefetch_box(const task& job) noexcept {
    constexpr std::size_t most_bytes = 256;
    const std::size_t bytes = std::min(task_access::boxed_size(job), most_bytes);
    for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
        platform::prefetch_for_write(task_access::box(job) + offset);
    }
}

}  // namespace

std::shared_ptr<pool_core> pool_core::make(const thread_pool_options& options) {
    auto core = std::make_shared<pool_core>(options, checked_limits(options));
    core->identity_->core = core;
    core->identity_->annotates_all = core->annotates_all_;
    core->crew_.open();
    return core;
}

pool_core::pool_core(const thread_pool_options& options, const pool_limits& limits)
    : identity_(new pool_identity(options.name, options.on_error)),
      is_timed_(options.before_task || options.after_task || options.shedding ||
                options.track_tasks),
      annotates_all_(is_timed_ || options.capture_context || options.max_queue_time != forever),
      when_full_(options.when_full),
      annotators_(annotates_all_ ? 1 : 0),
      max_queue_time_(options.max_queue_time),
      on_rejected_(options.on_rejected),
      capture_context_(options.capture_context),
      queue_(layout_of<task>, limits.places(), spare_queue_bytes,
             slot_queue::gated | slot_queue::alert),
      books_(queue_),
      runner_(options, *identity_, books_, stopping_.get_token()),
      triage_(queue_, options.shedding),
      crew_(*this, queue_, *identity_, options, limits) {}

pool_core::departure pool_core::unpack(slot_queue::taken_slot taken) noexcept {
    if (!taken.is_filled()) return {};
    task& job = job_at(taken.payload);
    const auto* const annotated = task_access::held<entry_reference>(job);
    if (annotated == nullptr) return {.job = &job};
    return {.job = annotated->entry->job, .entry = annotated->entry};
}

pool_core::departure pool_core::unpack(const triage::listing& listed,
                                       slot_queue::cursor& consumer) noexcept {
    if (listed.entry != nullptr) return {.job = listed.entry->job, .entry = listed.entry};
    consumer.adopt(listed.slot);
    return {.job = listed.job};
}

/// Returns what is left of the run, which goes by value so that it can stay in registers.
inline std::size_t pool_core::run_from(task& first, task_run run) noexcept {
    if (ticket_office* const office = ticket_office::in(first)) return office->redeem_all(run);
    const bool expects_boxes = task_access::boxed_size(first) != 0;
    const auto is_plain = [&](task& job, slot_queue::taken_slot place) {
        if (expects_boxes) [[unlikely]] {
            if (void* const coming = queue_.peek_past(place)) prefetch_box(job_at(coming));
        }
        return !task_runner::settles_itself(job) && ticket_office::in(job) == nullptr;
    };
    for (task* job = &first; job != nullptr; job = run.next(is_plain)) {
        runner_.run_plain(*job, nullptr);
    }
    return run.left();
}

std::size_t pool_core::drain(slot_queue::cursor& consumer) noexcept {
    std::size_t served = 0;
    for (; served != platform::longest_run && !crew_.has_surplus(); ++served) {
        if (const slot_queue::taken_slot taken = queue_.take_known(consumer)) {
            const departure next = unpack(taken);
            if (next.job == nullptr || next.entry != nullptr) [[unlikely]] {
                if (next.entry != nullptr) prefetch_entry_past(taken);
                serve(next, {});
            } else if (task_runner::settles_itself(*next.job)) {
                runner_.run(*next.job, nullptr, [&](outcome how) {
                    how == outcome::ran ? queue_.finish(consumer) : books_.finish(how);
                });
            } else {
                const task_run run(queue_, consumer, crew_, platform::longest_run - served);
                served += run.left() - run_from(*next.job, run);
                queue_.finish(consumer);
            }
        } else if (!queue_.has(slot_queue::diverted) || !serve_by_triage(consumer)) {
            break;
        }
    }
    return served;
}

/// Another core wrote the entries. A tagged slot's reference to one never changes.
void pool_core::prefetch_entry_past(slot_queue::taken_slot tagged) const noexcept {
    if (void* const coming = queue_.peek_past(tagged)) {
        task_entry::prefetch(task_access::held<entry_reference>(job_at(coming))->entry);
    }
}

bool pool_core::serve_by_triage(slot_queue::cursor& consumer) noexcept {
    const triage::choice chosen = triage_.next();
    if (chosen.taken) serve(unpack(chosen.taken, consumer), chosen.dropped);
    return static_cast<bool>(chosen.taken);
}

void pool_core::serve(departure next, errc dropped) noexcept {
    const auto settle = [this](outcome how) { books_.finish(how); };
    if (next.job == nullptr) return settle(outcome::unfilled);
    if (dropped == errc{} && next.entry != nullptr && has_passed(next.entry->expires)) {
        dropped = errc::expired;
    }
    if (dropped != errc{} && errand::in(*next.job) == nullptr) {
        return runner_.drop(*next.job, next.entry, dropped, settle);
    }
    runner_.run(*next.job, next.entry, settle);
}

bool pool_core::find_expired(time_point& next_expiry) noexcept {
    const triage::sweep_result found = triage_.sweep();
    next_expiry = found.next_expiry;
    expired_ = found.expired;
    return expired_ != nullptr;
}

void pool_core::drop_expired() noexcept {
    while (expired_ != nullptr) {
        task_entry* const entry = std::exchange(expired_, expired_->next);
        serve({.job = entry->job, .entry = entry}, errc::expired);
    }
}

/// Takes a task out of the queue and frees its place. `victim` stays empty if it was only the husk
/// of one. False if nothing was queued. A closed pool has no room to make, and displaces nothing.
bool pool_core::evict(triage::victim which, task& victim) noexcept {
    std::unique_lock lock(eviction_);
    if (which == triage::victim::least_urgent && queue_.has(slot_queue::closed)) return false;
    slot_queue::cursor consumer(queue_);
    departure next;
    if (queue_.has(slot_queue::diverted)) {
        const triage::listing chosen = triage_.evict(which);
        if (!chosen) return false;
        next = unpack(chosen, consumer);
    } else if (const slot_queue::taken_slot taken = queue_.take(consumer)) {
        next = unpack(taken);
    } else {
        // Triage may have set the rest aside meanwhile.
        lock.unlock();
        return queue_.queued() != 0 && evict(which, victim);
    }

    outcome how = outcome::unfilled;
    std::optional<task> sequel;
    errand* const chore = next.job != nullptr ? errand::in(*next.job) : nullptr;
    if (chore != nullptr) sequel = chore->give_way();
    lock.unlock();
    if (chore != nullptr && !sequel) {
        how = chore->run();
    } else if (chore == nullptr && next.job != nullptr) {
        const errc reason =
            which == triage::victim::least_urgent ? errc::displaced : errc::cancelled;
        how = task_runner::hand_out(*next.job, next.entry, reason, victim);
    }
    books_.finish(how);
    crew_.note_eviction();
    if (sequel && *sequel) (*sequel)();
    return true;
}

void pool_core::close_queue(crew::then state) noexcept {
    const std::lock_guard lock(eviction_);
    crew_.close(state);
}

void pool_core::shutdown() noexcept {
    annexes_.close_schedule();
    close_queue(crew::then::resume);
    annexes_.note_resume();
    closing_.request_stop();
}

std::vector<task> pool_core::shutdown_now() {
    std::vector<task> unstarted;
    unstarted.reserve(queue_.queued());  // so that running out of memory changes nothing
    // Paused first, or closing a paused pool would start what is about to be taken out.
    close_queue(crew::then::pause);
    const struct resume {
        pool_core& pool;
        ~resume() {
            // The stop request comes last: it frees workers, which would start queued tasks.
            pool.crew_.resume();
            pool.stopping_.request_stop();
            pool.annexes_.note_resume();
            pool.annexes_.close_schedule();
            pool.closing_.request_stop();
        }
    } afterwards{*this};

    annexes_.collect(unstarted);
    unstarted.reserve(unstarted.size() + queue_.queued());
    for (task victim; evict(triage::victim::most_urgent, victim);) {
        if (victim) unstarted.push_back(std::exchange(victim, {}));
    }
    return unstarted;
}

std::uint64_t pool_core::add_observer(std::shared_ptr<task_observer> observer) {
    const std::uint64_t ticket = runner_.watch().add(std::move(observer));
    annotators_.fetch_add(1);
    return ticket;
}

void pool_core::remove_observer(std::uint64_t ticket) noexcept {
    annotators_.fetch_sub(1);
    runner_.watch().remove(ticket);
}

thread_pool_stats pool_core::stats() {
    const crew::head_count heads = crew_.count();
    thread_pool_stats figures = books_.read();
    figures.threads = heads.threads;
    figures.peak_threads = heads.peak;
    return figures;
}

}  // namespace weir::detail
