#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <source_location>
#include <stop_token>
#include <string_view>
#include <vector>

#include <weir/detail/future_state.hpp>
#include <weir/thread_pool.hpp>

#include "parts/pool_identity.hpp"
#include "parts/promise.hpp"
#include "parts/task_entry.hpp"
#include "thread_pool/annexes.hpp"
#include "thread_pool/crew.hpp"
#include "thread_pool/ledger.hpp"
#include "thread_pool/task_queue.hpp"
#include "thread_pool/task_run.hpp"
#include "thread_pool/task_runner.hpp"
#include "thread_pool/triage.hpp"

namespace weir::detail {

/// A thread pool: the ways into its queue (pool_intake.cpp) and out of it (pool_core.cpp). The
/// handle, the threads and whatever is built on the pool share it, so it outlives them all.
///
/// To hand over a task: claim a slot, build the task in it, commit it. A task holds a place from
/// the claim until it has been destroyed. A plain one spends all that time in its queue slot. For
/// an annotated one (task_entry.hpp), the claim gives out the entry's storage instead.
class pool_core final : public std::enable_shared_from_this<pool_core>, private crew::employer {
public:
    static std::shared_ptr<pool_core> make(const thread_pool_options& options);
    static const std::shared_ptr<pool_core>& of(const thread_pool& pool) noexcept {
        return pool.core_;
    }

    pool_core(const thread_pool_options& options, const pool_limits& limits);

    /// What a submitter asks for, and how it takes a full pool.
    struct request {
        time_point deadline = at_once;
        std::stop_token stop = {};
        bool past_limit = false;
        std::uint64_t least_limit = 0;  ///< Applies in place of the pool's, if that is lower.
        bool captures_context = true;
        task_options options = {};
        std::source_location posted_from = {};
        task_queue::deposit* waiting = nullptr;  ///< As in `await_claim`.
    };

    /// The whole of the fast path, for a task without options. Only `full` is final: after any
    /// other failure, go on with `claim_slowly`.
    slot claim_quickly() {
        if (annotates_now() || identity_->inherited()) return errc{};
        return queue_.try_claim();
    }

    /// The same for any task. One with a deadline needs an entry. So does one of low priority,
    /// which may stay for long, and in its slot would keep a whole segment from being reused.
    slot claim_quickly(const task_options& options) {
        const bool is_high = options.priority == priority::high;
        if (options.max_queue_time != forever ||
            (!is_high && options.priority != priority::normal)) {
            return errc{};
        }
        const slot place = claim_quickly();
        if (!place || !is_high) return place;
        triage_.expect(priority::high);
        return slot_queue::starred(place);
    }

    /// What a submitter needs in order to tell of a refusal.
    struct aftermath {
        std::shared_ptr<void> pool;  ///< Which may have lost its handle while the submitter waited.
        std::exception_ptr cause;    ///< Of `no_thread`.
    };

    /// Throws `std::bad_alloc`, and what `capture_context` throws.
    slot claim_slowly(const request& asked, aftermath& after);
    slot claim_slowly(const request& asked) {
        aftermath unused;
        return claim_slowly(asked, unused);
    }

    /// These two follow `when_full`, and throw a refusal. The first gives no slot if the task is to
    /// be built and to `overflow`, which is also how most posts wait for a place.
    slot claim_by_policy(const task_options& options, const std::stop_token& stop,
                         std::source_location where);
    void overflow(task& job, const task_options& options, thread_pool& handle,
                  std::source_location where = {});
    [[nodiscard]] bool blocks() const noexcept { return follows(when_full::block); }
    [[nodiscard]] bool rejects() const noexcept { return follows(when_full::reject); }
    [[nodiscard]] bool overflows() const noexcept { return !blocks() && !rejects(); }

    /// A submitter's last use of the pool.
    void commit(slot place, bool filled) noexcept {
        const bool is_plain = filled && !slot_queue::is_tagged(place) &&
                              task_access::held<promise>(job_at(place.payload)) == nullptr;
        is_plain ? publish(place, true) : commit_slowly(place, filled);
    }

    /// The whole of the fast path for a task with a future. If false, go on as for any task.
    bool post_quickly(future_state& fresh) noexcept try {
        const slot place = claim_quickly();
        if (!place) return false;
        fresh.set_first_queued();
        ::new (place.payload) task(promise(fresh));
        publish(place, true);
        return true;
    } catch (const std::bad_alloc&) {
        return false;
    }

    void count_rejection(errc reason) noexcept { books_.count_rejection(reason); }

    /// As in `lookout`.
    std::uint64_t add_observer(std::shared_ptr<task_observer> observer);
    void remove_observer(std::uint64_t ticket) noexcept;

    // For timers, strands, groups and continuations, which keep tasks outside the queue.

    annexes& annexed() noexcept { return annexes_; }
    task_runner& runner() noexcept { return runner_; }
    void count_outsider(outcome how) noexcept { books_.count_outsider(how); }
    [[nodiscard]] std::uint64_t free_places() noexcept { return queue_.free_places(); }
    [[nodiscard]] std::size_t queued_work() const noexcept { return queue_.runnable(); }
    [[nodiscard]] bool has_queued_work() const noexcept { return queued_work() != 0; }
    [[nodiscard]] bool is_shut_down() const noexcept { return closing_.stop_requested(); }

    /// For a claim that does its own waiting. A caller that may not run the task waits instead.
    enum class caller : bool { may_run, may_not_run };
    [[nodiscard]] request request_by_policy(caller who) const noexcept;
    [[noreturn]] void refuse(errc reason, std::string_view cause = {});
    [[noreturn]] void refuse(errc reason, const aftermath& after);
    [[nodiscard]] bool leaves_overflow_to_caller() const noexcept {
        return on_rejected_ || when_full_ == when_full::caller_runs;
    }
    [[nodiscard]] bool displaces() const noexcept { return follows(when_full::discard_oldest); }

    /// Gives the oldest task's place to `job`. False if nothing is queued.
    bool displace(task& job, const task_options& options, std::source_location where = {});

    /// Like `overflow`, for a task that must not enter the queue.
    void turn_away(task& job, thread_pool& handle);

    /// These claim a slot for an `errand::reference`, which is never annotated.
    slot try_claim_errand() { return queue_.try_claim(); }
    slot claim_errand_past_limit() { return queue_.claim_past_limit(); }
    slot claim_errand(request asked, aftermath& after);
    slot claim_errand_if_free(aftermath& after) { return claim_place({}, after); }

    /// For an errand that keeps renewing its place while others wait for one: see `admission`.
    [[nodiscard]] bool has_waiters() const noexcept { return queue_.has_waiters(); }
    void add_lodger() noexcept { queue_.add_lodger(); }
    void remove_lodger() noexcept { queue_.remove_lodger(); }

    /// By its options, whatever its observers.
    [[nodiscard]] bool annotates_all() const noexcept { return annotates_all_; }

    /// The entry, still without its task, for one that takes no slot. Null if it needs none.
    std::unique_ptr<task_entry> annotate_outsider(std::source_location where = {}) {
        return annotates_now() ? make_outsiders_entry(where) : nullptr;
    }

    /// A context may be captured ahead of the claim, and put into the claimed slot later. Null if
    /// the pool captures none.
    [[nodiscard]] std::unique_ptr<std::any> capture_context() const {
        return capture_context_ ? std::make_unique<std::any>(capture_context_()) : nullptr;
    }
    static std::any& context_of(slot claimed) noexcept { return entry_in(claimed)->context; }

    /// For a slot that was claimed before its task was known.
    static void set_posted_from(slot claimed, std::source_location where) noexcept {
        if (slot_queue::is_tagged(claimed)) entry_in(claimed)->posted_from = where;
    }

    void shutdown() noexcept;
    std::vector<task> shutdown_now();
    [[nodiscard]] thread_pool_stats stats();

    /// Fire when the pool is shut down in either way, and on `shutdown_now`.
    [[nodiscard]] std::stop_token shutdown_token() const noexcept { return closing_.get_token(); }
    [[nodiscard]] const std::stop_token& stop_token() const noexcept {
        return runner_.stop_token();
    }

    [[nodiscard]] const identity_ref& identity() const noexcept { return identity_; }
    crew& threads() noexcept { return crew_; }

    [[nodiscard]] bool owns_this_thread() const noexcept {
        return thread_role::current().pool == identity_.get();
    }
    [[nodiscard]] bool employs_this_thread() const noexcept {
        return thread_role::current().as_worker == static_cast<const thread_role::worker*>(this);
    }

    /// The pool of that identity, if the calling thread is one of its workers.
    static pool_core* employing(const pool_identity& pool) noexcept {
        const thread_role& role = thread_role::current();
        return role.pool == &pool ? static_cast<pool_core*>(role.as_worker) : nullptr;
    }

private:
    /// A task that has left the queue.
    struct departure {
        task* job = nullptr;  ///< Null for a slot that its submitter gave up.
        task_entry* entry = nullptr;
    };

    static task& job_at(void* payload) noexcept {
        return *std::launder(static_cast<task*>(payload));
    }

    static task_entry* entry_in(slot tagged) noexcept {
        return static_cast<task_entry*>(static_cast<task_storage*>(tagged.payload));
    }

    [[nodiscard]] bool follows(weir::when_full policy) const noexcept {
        return when_full_ == policy && !on_rejected_;
    }

    /// Relaxed: a task that races with an observer's coming or going may be annotated or not.
    [[nodiscard]] bool annotates_now() const noexcept {
        return annotators_.load(std::memory_order_relaxed) != 0;
    }

    [[nodiscard]] bool needs_entry(const task_options& options) const noexcept {
        return annotates_now() || options.priority != priority::normal ||
               options.max_queue_time != forever;
    }

    void publish(slot place, bool filled) noexcept {
        if (slot_queue::saw_alert(place)) return crew_.attend(place, filled);
        slot_queue::publish(place, filled);
    }

    // pool_intake.cpp
    slot annotate(slot place, task_entry* entry, const task_options& options) noexcept;
    slot claim_place(const request& asked, aftermath& after);
    slot try_place(const request& asked);
    [[nodiscard]] std::unique_ptr<task_entry> make_entry(bool captures_context,
                                                         std::source_location where) const;
    std::unique_ptr<task_entry> make_outsiders_entry(std::source_location where);
    void commit_slowly(slot place, bool filled) noexcept;
    slot link_entry(slot place) noexcept;
    void drop_outsider(task& job, errc reason, bool is_counted) noexcept;

    // pool_waiting.cpp
    class waiting_post;
    void post_in_turn(task& job, const task_options& options, std::source_location where);

    // pool_core.cpp
    std::size_t drain(slot_queue::cursor& consumer) noexcept override;
    bool find_expired(time_point& next_expiry) noexcept override;
    void drop_expired() noexcept override;
    std::shared_ptr<void> share() noexcept override { return shared_from_this(); }
    void run_awaited(future_state& state) noexcept override { runner_.run_awaited(state); }

    static departure unpack(slot_queue::taken_slot taken) noexcept;
    static departure unpack(const triage::listing& listed, slot_queue::cursor& consumer) noexcept;
    std::size_t run_from(task& first, task_run run) noexcept;
    void serve(departure next, errc dropped) noexcept;
    void prefetch_entry_past(slot_queue::taken_slot tagged) const noexcept;
    bool serve_by_triage(slot_queue::cursor& consumer) noexcept;
    bool evict(triage::victim which, task& victim) noexcept;
    void close_queue(crew::then state) noexcept;

    const identity_ref identity_;
    const bool is_timed_;
    const bool annotates_all_;
    const weir::when_full when_full_;
    platform::atomic<std::uint32_t> annotators_;  // the observers, and one if `annotates_all_`
    const duration max_queue_time_;
    const rejection_handler on_rejected_;
    const hook<std::any()> capture_context_;
    std::stop_source closing_;
    std::stop_source stopping_;

    task_queue queue_;
    ledger books_;
    task_runner runner_;
    triage triage_;
    crew crew_;
    annexes annexes_;

    /// Keeps the queue open while an evicted errand claims a new place. Taken before any other.
    platform::mutex eviction_;

    task_entry* expired_ = nullptr;  // the keeper's, between find_expired and drop_expired
    platform::atomic<std::uint64_t> next_outsider_id_{std::uint64_t{1} << 63};
};

}  // namespace weir::detail
