#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include <weir/detail/platform.hpp>
#include <weir/detail/spin.hpp>
#include <weir/detail/wait_list.hpp>
#include <weir/status.hpp>

#include "parts/pool_identity.hpp"
#include "platform/thread.hpp"
#include "thread_pool/census.hpp"
#include "thread_pool/growth_rule.hpp"
#include "thread_pool/task_queue.hpp"
#include "thread_pool/thread_source.hpp"

namespace weir::detail {

/// A pool's threads: who is awake, and who sees to it that queued work gets a worker.
///
/// A worker (crew_worker.cpp) is
///
///     starting -> busy       its thread arrives
///     busy     -> seeking    the queue is dry and no other worker seeks, so it polls for a moment
///     busy     -> idle       the queue is dry; it sleeps, and the newest sleeper is woken first
///     busy     -> idle       it *stands down* while the keeper watches: others outpace it, it has
///                            a submitter's CPU, or too many compute under `growth::adaptive`
///     idle     -> seeking    a submitter, the keeper or another worker wakes it
///     seeking  -> busy       always before it takes a task
///     idle     -> leaving    after keep_alive, above core
///     busy     -> leaving    above max, or the queue is closed and dry
///
/// The keeper (crew_keeper.cpp) is one more thread, which runs no tasks and has all workers
/// started:
///
///     asleep   -> watching   somebody hands it the queue
///     watching -> asleep     nothing is waiting that another worker could take
///     watching -> away       it is in user code, or pausing after a thread failed to start
///     away     -> watching
///
/// While it watches, it looks at the queue every tick and brings in workers as the growth rule
/// says. That is what lets a submitter do nothing at all for a stream of short tasks, and a pool of
/// 200 threads serve such a stream with one. While it starts many, a worker that has just arrived
/// may act as its *deputy* and start some of them.
///
/// The queue's `alert` flag asks each submitter to `attend`. Invariants, under the mutex:
///  1. For each runnable task there is a seeking worker, a submitter on its way to `attend`, a
///     keeper that is not asleep, or no worker to spare: none idle, and no more allowed.
///  2. So `alert` is down only while the keeper watches, or while no worker is idle and either the
///     keeper is away or the pool is at its maximum. A worker raises it before it sleeps and the
///     keeper before it does, and both then look at the queue again.
///  3. The queue is `gated` exactly while no worker is alive, until it closes. The last worker
///     gates it before it looks at the queue for the last time, so no task is ever left behind.
///  4. No user code runs under the mutex, which is taken before any of the queue's.
///  5. There are deputies only while the keeper is in `reinforce`, so it alone handles failures.
class crew {
public:
    /// What the workers do.
    class employer : public thread_role::worker {
    public:
        /// Runs queued tasks until `take_known` fails or `has_surplus`, `platform::longest_run` at
        /// most. Returns how many.
        virtual std::size_t drain(slot_queue::cursor& consumer) noexcept = 0;

        /// On the keeper. If tasks have expired, it takes them out for `drop_expired`.
        virtual bool find_expired(time_point& next_expiry) noexcept = 0;
        virtual void drop_expired() noexcept = 0;

        /// An owner of the crew, for its threads to hold.
        virtual std::shared_ptr<void> share() noexcept = 0;

    protected:
        ~employer() = default;
    };

    /// While one exists, a worker is alive, or the attempt to start one has failed.
    class escort;

    struct head_count {
        std::size_t threads;
        std::size_t peak;
    };

    crew(employer& boss, task_queue& queue, const pool_identity& pool,
         const thread_pool_options& options, const pool_limits& limits);

    /// Starts the keeper, once `share` works. Throws only if the system refuses a thread setting.
    void open();

    /// Publishes a slot whose claim saw `alert`, and sees to it that a worker will come.
    void attend(slot claimed, bool filled) noexcept;

    /// The same for one that has been published. The caller must own a share of the pool.
    void attend() noexcept;

    /// Has the keeper look for expired tasks by then. Call it between a claim and its publication,
    /// or else own a share of the pool.
    void expect_expiry(time_point expires) noexcept;

    /// Follows the freeing of a place by a thread that is not the crew's.
    void note_eviction() noexcept;

    /// Whether a busy worker should stop after its current task.
    [[nodiscard]] bool has_surplus() const noexcept { return surplus_.load(); }

    /// Whether some task must wait for another to finish first.
    [[nodiscard]] bool is_backlogged() noexcept;

    void prestart();
    void resize(const thread_pool_limits& change);
    [[nodiscard]] pool_limits limits() noexcept;
    [[nodiscard]] head_count count() noexcept;

    void pause() noexcept;
    void resume() noexcept;
    void resume_for_good() noexcept;
    [[nodiscard]] bool is_paused() const noexcept { return queue_.has(slot_queue::paused); }

    enum class then : bool { resume, pause };
    void close(then state = then::resume) noexcept;

    void wait_idle() noexcept;
    bool await_termination(time_point deadline) noexcept;

    /// After `close`, one of these, once.
    void join() noexcept;
    void detach() noexcept;

private:
    class recruit;
    struct worker_record;

    enum class shift_end : bool { no_work, outpaced };
    enum class keeper_state : std::uint8_t { asleep, watching, away };

    /// The queue as the keeper last saw it.
    struct sighting {
        time_point time;
        std::uint64_t taken = 0;
        std::uint64_t claimed = 0;
    };

    struct launch_outcome {
        bool started = false;
        std::exception_ptr failure;
        platform::thread stray;  ///< From a factory that dropped its task.
    };

    // crew.cpp
    status await_threads(bool whole_core, std::exception_ptr* cause);
    void resume(guard& lock) noexcept;
    void cover(guard& lock) noexcept;
    bool sees_stream() noexcept;
    bool note_stream(std::uint64_t tasks, std::chrono::nanoseconds elapsed) noexcept;
    [[nodiscard]] bool is_worth_waking() const noexcept;
    void wake_worker(guard& lock) noexcept;
    void note_change(guard& lock) noexcept;
    void note_surplus() noexcept;
    [[nodiscard]] std::size_t uncovered() const noexcept;
    [[nodiscard]] std::size_t computing() const noexcept;
    [[nodiscard]] std::size_t headroom() const noexcept;
    [[nodiscard]] bool may_be_crowded() const noexcept;
    [[nodiscard]] bool may_grow() const noexcept;
    [[nodiscard]] bool needs_worker() const noexcept;
    [[nodiscard]] bool is_saturated() const noexcept;
    [[nodiscard]] bool is_idle() const noexcept;
    [[nodiscard]] bool has_ended() const noexcept;
    [[nodiscard]] std::chrono::nanoseconds task_time() const noexcept;
    void set_task_time(std::chrono::nanoseconds estimate) noexcept;

    // crew_worker.cpp
    void work(worker_record& self) noexcept;
    bool arrive(worker_record& self, census::member& listing) noexcept;
    shift_end work_shift(spinner& polling) noexcept;
    bool seek(const slot_queue::cursor& consumer, spinner& polling, std::size_t last_run,
              std::size_t run_before) noexcept;
    void give_way() noexcept;
    void ask_for_relief() noexcept;
    bool rest(census::member& listing, shift_end why) noexcept;
    bool idle(guard& lock, shift_end why) noexcept;
    void get_up(guard& lock, time_point idle_since) noexcept;
    bool stands_down(guard& lock, shift_end why) noexcept;
    void lie_down(guard& lock, waiter& self) noexcept;
    [[nodiscard]] bool is_needed() const noexcept;
    bool may_retire() noexcept;
    void depart(guard& lock) noexcept;
    void leave(worker_record& self) noexcept;
    void file_handle(guard& lock, worker_record& record) noexcept;

    // crew_keeper.cpp
    bool ensure_keeper(std::exception_ptr* cause) noexcept;
    void hand_over(guard& lock) noexcept;
    void keep() noexcept;
    void set_up_keeper(guard& lock) noexcept;
    void look(guard& lock) noexcept;
    void take_census(guard& lock) noexcept;
    void reinforce(guard& lock, std::size_t workers) noexcept;
    void go_away(guard& lock) noexcept;
    void come_back() noexcept;
    void sweep(guard& lock) noexcept;
    void schedule_trim(guard& lock) noexcept;
    void trim(guard& lock) noexcept;
    [[nodiscard]] sighting sight() const noexcept;

    // crew_hiring.cpp
    void deputise(guard& lock) noexcept;
    bool start_worker(guard& lock) noexcept;
    launch_outcome launch(guard& lock) noexcept;
    void count_in(guard& lock, worker_record& record) noexcept;
    bool write_off(guard& lock, worker_record& record) noexcept;
    void note_failure(guard& lock, std::exception_ptr cause) noexcept;

    employer& boss_;
    task_queue& queue_;
    const pool_identity& pool_;
    thread_source source_;
    const hook<void()> on_terminated_;
    const std::size_t cpus_;
    platform::atomic<time_point::rep> sweep_at_{never.time_since_epoch().count()};
    platform::atomic<bool> surplus_{false};
    platform::atomic<std::size_t> idle_waiters_{0};

    /// Goes up under the mutex or from zero, and down before the worker takes a task.
    alignas(apart) platform::atomic<std::size_t> seeking_{0};

    /// What a task has lately taken, in nanoseconds, and `is_stream`. Only ever hints.
    platform::atomic<std::int64_t> task_time_{0};
    platform::atomic<bool> is_streaming_{false};

    alignas(apart) platform::mutex mutex_;
    pool_limits limits_;
    std::size_t alive_ = 0;  // starting, busy, seeking or idle
    std::size_t starting_ = 0;
    std::size_t in_start_hook_ = 0;  // of those starting
    std::size_t leaving_ = 0;
    std::size_t peak_ = 0;
    std::size_t escorts_ = 0;
    bool may_pause_ = true;
    wait_list idle_;
    wait_list observers_;  // wait for a change in the counts above
    platform::thread last_to_leave_;
    time_point last_left_at_;
    time_point reap_at_ = never;
    bool detached_ = false;

    census census_;
    std::size_t standing_down_ = 0;  // busy workers that are yet to
    unsigned crowded_looks_ = 0;     // in a row
    time_point relief_at_;           // at the earliest

    std::uint64_t attended_ = 0;
    time_point attended_since_;

    platform::thread keeper_;
    waiter keeper_bed_;
    keeper_state keeper_state_ = keeper_state::asleep;
    bool has_opened_ = false;
    bool has_keeper_ = false;
    bool keeper_set_up_ = false;
    std::exception_ptr refused_setting_;
    sighting last_sighting_;
    time_point look_at_ = never;
    time_point trim_at_ = never;
    unsigned trims_due_ = 0;
    unsigned trims_put_off_ = 0;  // in a row
    std::uint64_t started_by_trim_ = 0;
    time_point earliest_sweep_;
    bool sweeping_ = false;
    bool terminated_ = false;
    std::size_t ordered_ = 0;       // the workers that somebody waits for
    std::size_t commissioned_ = 0;  // those that `reinforce` has yet to bring in
    std::size_t launching_ = 0;     // those that are being started, and are not yet on the books
    std::size_t deputies_ = 0;
    bool in_factory_ = false;
    std::uint64_t failures_ = 0;
    std::exception_ptr last_failure_;
    bool lost_a_recruit_ = false;
    std::chrono::milliseconds retry_delay_{0};
};

class crew::escort {
public:
    explicit escort(crew& owner) noexcept;
    escort(const escort&) = delete;
    escort& operator=(const escort&) = delete;
    ~escort();

    /// Fails with `closed`, or with `no_thread` and its cause.
    status await_worker(std::exception_ptr* cause) { return owner_.await_threads(false, cause); }

private:
    crew& owner_;
};

/// Shared by a worker and the keeper that starts it, since either may get ahead of the other.
struct crew::worker_record {
    enum class phase : std::uint8_t { ordered, counted, arrived, written_off };

    phase state = phase::ordered;
    bool factory_returned = false;
    std::uint64_t failures_before = 0;  ///< The crew's, when the thread was ordered.
    platform::thread handle;
};

}  // namespace weir::detail
