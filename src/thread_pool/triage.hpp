#pragma once

#include <array>
#include <deque>
#include <optional>

#include <weir/task_options.hpp>
#include <weir/thread_pool_options.hpp>

#include "parts/spin_lock.hpp"
#include "parts/task_entry.hpp"
#include "thread_pool/codel_rule.hpp"
#include "thread_pool/task_queue.hpp"

namespace weir::detail {

/// What a queue slot holds in place of an annotated task.
struct entry_reference {
    task_entry* entry;
    weir::priority priority;

    void operator()() const noexcept {}  // never called: it only lets a task carry this
};

/// Serves a queue in some other order than first in, first out: by priority, newest first under
/// overload, or stale tasks at once.
///
/// When a pool first needs triage, its queue is marked `diverted`, for good. Consumers then take
/// the lock, *pull* what is in the queue onto one lane per priority, and choose from those. No task
/// is moved or run in here, and submitters never take the lock.
///
/// A pull takes the tail's cache line from the submitters, so a worker pulls only if that could
/// change its choice. Invariant: if a high task is in the queue's slots, `has_urgent_` is set or
/// its post has yet to return. A submitter sets it after its claim, and a pull clears it first.
class triage {
public:
    /// A task that is set aside. An annotated one has an entry, and a plain one keeps its slot.
    struct listing {
        task_entry* entry = nullptr;
        task* job = nullptr;  ///< Null for a slot that its submitter gave up.
        slot_queue::hold slot = {};
        time_point accepted = {};  ///< Only under shedding.

        explicit operator bool() const noexcept { return entry != nullptr || slot; }
    };

    struct choice {
        listing taken = {};
        errc dropped{};
    };

    triage(task_queue& queue, const std::optional<codel>& shedding);

    /// For a submitter, between its claim and the publication.
    void expect(priority rank) noexcept {
        if (rank == priority::normal) return;
        divert();
        if (rank == priority::high && !has_urgent_.load()) has_urgent_.store(true);
    }

    /// For a worker. Nothing if the queue is empty or paused.
    choice next() noexcept;

    /// The oldest task of the lowest priority, or the one that would run next; paused or not.
    enum class victim : bool { least_urgent, most_urgent };
    listing evict(victim which) noexcept;

    struct sweep_result {
        task_entry* expired = nullptr;  ///< Linked through `next`.
        time_point next_expiry = never;
    };
    sweep_result sweep() noexcept;

private:
    struct lane {
        std::deque<listing> tasks;
        unsigned passed_over = 0;
    };

    void divert() noexcept {
        // Not by the queue's own flag, which is on the consumers' cache line.
        if (is_diverted_.load()) return;
        queue_.raise(slot_queue::diverted);
        is_diverted_.store(true);
    }

    lane& lane_of(priority rank) noexcept { return lanes_[static_cast<std::size_t>(rank)]; }

    bool must_pull() noexcept;
    void pull() noexcept;
    bool file_unfiled() noexcept;
    lane* lane_to_serve() noexcept;
    choice choose_under_shedding(lane& served) noexcept;
    listing take_oldest(lane& from) noexcept;
    listing take_newest(lane& from) noexcept;
    listing take_unfiled() noexcept;

    task_queue& queue_;
    platform::atomic<bool> is_diverted_{false};
    alignas(apart) platform::atomic<bool> has_urgent_{false};

    alignas(apart) spin_lock lock_;
    unsigned turns_since_pull_ = 0;
    std::array<lane, 3> lanes_;  // by priority, lowest first

    /// Out of the queue, and not yet on its lane. It stays here while there is no memory for that.
    listing unfiled_;
    priority unfiled_rank_{};

    std::optional<codel_rule> shedding_;
};

}  // namespace weir::detail
