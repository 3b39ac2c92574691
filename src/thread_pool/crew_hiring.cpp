// How a new worker gets its thread and comes onto the books, or fails to. The protocol is set out
// in crew.hpp.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "thread_pool/crew.hpp"

namespace weir::detail {

using namespace std::chrono_literals;

/// The body of a worker's thread. A factory may drop it instead of running it.
class crew::recruit {
public:
    recruit(crew& owner, std::shared_ptr<worker_record> record) noexcept
        : owner_(owner.boss_.share(), &owner), record_(std::move(record)) {}
    recruit(recruit&&) noexcept = default;
    recruit& operator=(recruit&&) = delete;

    ~recruit() {
        if (record_ == nullptr) return;
        guard lock(owner_->mutex_);
        if (owner_->write_off(lock, *record_)) owner_->file_handle(lock, *record_);
    }

    void operator()() {
        if (const auto record = std::move(record_)) owner_->work(*record);
    }

private:
    std::shared_ptr<crew> owner_;
    std::shared_ptr<worker_record> record_;
};

/// On a worker that has run no user code, and so has just the pool's settings to pass on.
void crew::deputise(guard& lock) noexcept {
    constexpr std::size_t most_starters = 4;  // they share the kernel's lock on the address space
    if (source_.has_factory() || deputies_ + 1 >= std::min(cpus_, most_starters)) return;
    ++deputies_;
    while (commissioned_ != 0 && idle_.empty() && needs_worker()) {
        --commissioned_;
        if (!launch(lock).started) break;
    }
    --deputies_;
    observers_.wake_all(lock);
}

bool crew::start_worker(guard& lock) noexcept {
    go_away(lock);
    in_factory_ = true;
    auto [started, failure, stray] = launch(lock);
    if (started) {
        come_back();
    } else {
        note_failure(lock, std::exchange(failure, nullptr));
    }
    if (failure || stray.joinable()) {
        lock.unlock();
        failure = nullptr;
        stray.join();
        lock.lock();
    }
    in_factory_ = false;
    note_change(lock);
    return started;
}

crew::launch_outcome crew::launch(guard& lock) noexcept {
    ++launching_;
    const std::uint64_t failures = failures_;
    lock.unlock();
    std::shared_ptr<worker_record> record;
    launch_outcome result;
    try {
        record = std::make_shared<worker_record>();
        record->failures_before = failures;
        result.stray = source_.start_worker(recruit(*this, record));
    } catch (...) {
        result.failure = std::current_exception();
    }

    lock.lock();
    if (record == nullptr) {
        --launching_;
        return result;
    }
    if (result.failure) write_off(lock, *record);
    count_in(lock, *record);
    record->factory_returned = true;
    result.started = record->state != worker_record::phase::written_off;
    if (result.started) record->handle = std::exchange(result.stray, {});
    observers_.wake_all(lock);
    return result;
}

/// Puts a worker on the books when its factory returns or its thread arrives, whichever is first.
void crew::count_in(guard& lock, worker_record& record) noexcept {
    if (record.state != worker_record::phase::ordered) return;
    record.state = worker_record::phase::counted;
    --launching_;
    ++starting_;
    if (++alive_ == 1) queue_.lower(slot_queue::gated);
    peak_ = std::max(peak_, alive_);
    if (alive_ >= ordered_) ordered_ = 0;
    // Those who fell asleep when none could retire have no deadline.
    if (alive_ == std::max<std::size_t>(limits_.core_threads, 1) + 1) idle_.wake_all(lock);
    note_change(lock);
}

/// Gives up a worker that has not arrived. True if it was on the books.
bool crew::write_off(guard& lock, worker_record& record) noexcept {
    using phase = worker_record::phase;
    if (record.state == phase::arrived) return false;
    const phase was = std::exchange(record.state, phase::written_off);
    if (was == phase::ordered) --launching_;
    if (was != phase::counted) return false;
    --starting_;
    lost_a_recruit_ = true;
    lock.wake(keeper_bed_);
    depart(lock);
    return true;
}

/// The keeper is away, and stays so until it is time to try again. Whoever ordered the thread gets
/// the failure; otherwise the first of a series is reported.
void crew::note_failure(guard& lock, std::exception_ptr cause) noexcept {
    try {
        if (!cause) throw std::runtime_error("the thread_factory dropped its task");
    } catch (...) {
        cause = std::current_exception();
    }
    constexpr auto longest_retry_delay = 100ms;
    const bool is_news = std::exchange(ordered_, 0) == 0 && retry_delay_ == 0ms;
    ++failures_;
    std::exception_ptr previous = std::exchange(last_failure_, cause);
    retry_delay_ = std::clamp(2 * retry_delay_, 1ms, longest_retry_delay);
    look_at_ = deadline_after(retry_delay_);
    observers_.wake_all(lock);

    lock.unlock();
    previous = nullptr;
    if (is_news) pool_.report(cause);
    lock.lock();
}

}  // namespace weir::detail
