#include "thread_pool/triage.hpp"

#include <algorithm>
#include <mutex>
#include <new>
#include <ranges>
#include <utility>

namespace weir::detail {
namespace {

constexpr unsigned most_passes = 256;

/// A lower priority counts as passed over only once it has been pulled.
constexpr unsigned most_turns_between_pulls = 64;

void prefetch(const triage::listing& coming) noexcept {
    if (coming.entry == nullptr) return platform::prefetch(coming.job);
    task_entry::prefetch(coming.entry);
}

}  // namespace

triage::triage(task_queue& queue, const std::optional<codel>& shedding) : queue_(queue) {
    if (!shedding) return;
    shedding_.emplace(*shedding);
    divert();
}

triage::choice triage::next() noexcept {
    const std::lock_guard lock(lock_);
    if (must_pull()) pull();
    // After the pull, so that nothing posted after a pause is chosen.
    if (queue_.has(slot_queue::paused)) return {};
    lane* const served = lane_to_serve();
    if (served == nullptr) return {take_unfiled()};
    return shedding_ ? choose_under_shedding(*served) : choice{take_oldest(*served)};
}

triage::listing triage::evict(victim which) noexcept {
    const std::lock_guard lock(lock_);
    pull();
    for (std::size_t i = 0; i != lanes_.size(); ++i) {
        lane& from = lanes_[which == victim::least_urgent ? i : lanes_.size() - 1 - i];
        if (!from.tasks.empty()) return take_oldest(from);
    }
    return take_unfiled();
}

triage::sweep_result triage::sweep() noexcept {
    const std::lock_guard lock(lock_);
    if (queue_.queued() == 0) return {};
    divert();
    pull();
    const time_point now = platform::now();
    sweep_result found{.next_expiry = unfiled_ ? now : never};
    task_entry** last = &found.expired;
    const auto takes_out = [&](const listing& each) {
        if (each.entry == nullptr) return false;
        if (each.entry->expires > now) {
            found.next_expiry = std::min(found.next_expiry, each.entry->expires);
            return false;
        }
        *std::exchange(last, &each.entry->next) = each.entry;
        return true;
    };
    for (lane& from : lanes_ | std::views::reverse) {
        queue_.count_set_aside(-static_cast<std::ptrdiff_t>(std::erase_if(from.tasks, takes_out)));
    }
    *last = nullptr;
    return found;
}

/// Whether a task that is still in the queue's slots might be the one to serve.
bool triage::must_pull() noexcept {
    if (++turns_since_pull_ == most_turns_between_pulls) return true;
    if (shedding_ && shedding_->is_overloaded()) return true;
    if (!lane_of(priority::high).tasks.empty()) return false;
    return lane_of(priority::normal).tasks.empty() || has_urgent_.load();
}

/// Sets aside all that the queue holds now, unless memory runs out first.
void triage::pull() noexcept {
    turns_since_pull_ = 0;
    if (unfiled_ && !file_unfiled()) return;
    if (has_urgent_.load()) has_urgent_.store(false);
    slot_queue::cursor consumer(queue_);
    for (const std::uint64_t end = queue_.claimed(); queue_.taken() < end;) {
        queue_.count_set_aside(+1);
        const slot_queue::taken_slot next = queue_.take(consumer);
        if (!next) return queue_.count_set_aside(-1);  // somebody has taken the rest directly

        task* const job =
            next.is_filled() ? std::launder(static_cast<task*>(next.payload)) : nullptr;
        if (const auto* const annotated =
                job ? task_access::held<entry_reference>(*job) : nullptr) {
            unfiled_ = {.entry = annotated->entry};
            unfiled_rank_ = annotated->priority;
        } else {
            unfiled_ = {.job = job,
                        .slot = consumer.detach(),
                        .accepted = shedding_ ? platform::now() : time_point()};
            unfiled_rank_ = next.is_starred() ? priority::high : priority::normal;
        }
        if (!file_unfiled()) return has_urgent_.store(true);
    }
}

bool triage::file_unfiled() noexcept try {
    lane_of(unfiled_rank_).tasks.push_back(unfiled_);
    unfiled_ = {};
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

triage::lane* triage::lane_to_serve() noexcept {
    lane* served = nullptr;
    for (lane& candidate : lanes_ | std::views::reverse) {
        if (candidate.tasks.empty()) {
            candidate.passed_over = 0;
        } else if (served == nullptr || candidate.passed_over++ >= most_passes) {
            served = &candidate;
        }
    }
    if (served != nullptr) served->passed_over = 0;
    return served;
}

triage::choice triage::choose_under_shedding(lane& served) noexcept {
    const auto age = [](const lane& of) {
        if (of.tasks.empty()) return never;
        const listing& oldest = of.tasks.front();
        return oldest.entry != nullptr ? oldest.entry->accepted : oldest.accepted;
    };
    lane& stalest = *std::ranges::min_element(lanes_, {}, age);

    choice chosen;
    // A time from before the lock could be earlier than the task's own, and look like no delay.
    if (shedding_->sheds(platform::now(), age(stalest))) {
        chosen = {take_oldest(stalest), errc::expired};
    } else {
        chosen = {shedding_->is_overloaded() ? take_newest(served) : take_oldest(served)};
    }
    if (served.tasks.empty() && queue_.queued() == 0) shedding_->saw_empty();
    return chosen;
}

triage::listing triage::take_oldest(lane& from) noexcept {
    // Another core wrote the tasks, and perhaps long ago.
    constexpr std::size_t lookahead = 8;
    if (from.tasks.size() > lookahead) prefetch(from.tasks[lookahead]);
    const listing oldest = from.tasks.front();
    from.tasks.pop_front();
    queue_.count_set_aside(-1);
    return oldest;
}

triage::listing triage::take_newest(lane& from) noexcept {
    const listing newest = from.tasks.back();
    from.tasks.pop_back();
    queue_.count_set_aside(-1);
    return newest;
}

triage::listing triage::take_unfiled() noexcept {
    if (unfiled_) queue_.count_set_aside(-1);
    return std::exchange(unfiled_, {});
}

}  // namespace weir::detail
