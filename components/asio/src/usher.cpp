#include <weir/detail/usher.hpp>

#include <memory>
#include <new>
#include <stop_token>
#include <utility>

namespace weir::detail {

/// A task in the usher's charge, and its share of `outstanding_`. Destroyed unrun, it drops the
/// task as `cancelled`.
class usher::charge {
public:
    using is_weir_answerable = void;

    charge() noexcept = default;
    charge(usher& owner, task job, bool insists, std::source_location where) noexcept
        : owner_(job ? &owner : nullptr), job_(std::move(job)), insists_(insists), where_(where) {}

    charge(charge&& other) noexcept
        : owner_(std::exchange(other.owner_, nullptr)),
          job_(std::move(other.job_)),
          insists_(other.insists_),
          where_(other.where_) {}
    charge& operator=(charge&&) = delete;

    ~charge() {
        if (owner_ == nullptr) return;
        task_access::drop(job_, errc::cancelled);
        const std::lock_guard lock(owner_->mutex_);
        if (--owner_->outstanding_ == 0) owner_->drained_.notify_all();
    }

    void operator()(const std::stop_token& stop) {
        if (job_) std::exchange(job_, {})(stop);
    }

    void drop(errc reason) noexcept try {
        const bool is_overload = reason == errc::displaced || reason == errc::expired;
        if (!insists_ || !is_overload || !job_) return task_access::drop(job_, reason);
        owner_->line_up(std::move(*this), {});
    } catch (const std::bad_alloc&) {  // the task is gone, as after a shutdown
    }

    static void* target(const void* /*tag*/) noexcept { return nullptr; }

    [[nodiscard]] bool insists() const noexcept { return insists_; }
    [[nodiscard]] std::source_location where() const noexcept { return where_; }

private:
    usher* owner_ = nullptr;
    task job_;
    bool insists_ = false;
    std::source_location where_;
};

usher::usher(thread_pool& pool)
    : pool_(pool),
      line_(
          {.name = "asio-line", .core_threads = 1, .max_threads = 1, .queue_capacity = unbounded}) {
    line_.prestart();  // so that joining the line cannot fail for want of a thread
}

void usher::insist(task job, std::source_location where) {
    check(job);
    bring(std::move(job), {}, true, where);
}

void usher::offer(task job, task receipt, std::source_location where) {
    bring(std::move(job), std::move(receipt), false, where);
}

void usher::bring(task job, task receipt, bool insists, std::source_location where) {
    std::unique_lock lock(mutex_);
    if (closed_) {
        latecomers_.push_back(std::move(job));
        latecomers_.push_back(std::move(receipt));
        return;
    }
    outstanding_ += receipt ? 2U : 1U;
    const bool is_first = in_line_ == 0;
    lock.unlock();

    charge counted_job(*this, std::move(job), insists, where);
    charge counted_receipt(*this, std::move(receipt), false, where);
    if (is_first && pool_.try_post(std::move(counted_job), where)) return counted_receipt({});
    // NOLINTNEXTLINE(bugprone-use-after-move): a refusal leaves it
    line_up(std::move(counted_job), std::move(counted_receipt));
}

void usher::line_up(charge job, charge receipt) {
    const auto leave = [](usher* self) {
        const std::lock_guard lock(self->mutex_);
        --self->in_line_;
    };
    std::unique_lock lock(mutex_);
    ++in_line_;
    lock.unlock();
    std::unique_ptr<usher, decltype(leave)> place(this, leave);

    line_.post([this, place = std::move(place), job = std::move(job),
                receipt = std::move(receipt)]() mutable {
        const std::source_location where = job.where();
        const status entry = pool_.try_post_for(forever, std::move(job), where);
        place.reset();
        if (entry) return receipt({});
        // NOLINTNEXTLINE(bugprone-use-after-move): a refusal leaves it
        if (job.insists() && entry.reason() == errc::no_thread) return job({});
        job.drop(entry.reason());
        receipt.drop(entry.reason());
    });
}

void usher::close() noexcept {
    std::unique_lock lock(mutex_);
    drained_.wait(lock, [this] { return outstanding_ == 0; });
    closed_ = true;
}

void usher::discard_latecomers() noexcept {
    // Destroying one may bring another: that is how Asio unwinds a coroutine.
    for (;;) {
        std::vector<task> doomed;
        const std::lock_guard lock(mutex_);
        if (latecomers_.empty()) return;
        doomed.swap(latecomers_);
    }
}

}  // namespace weir::detail
