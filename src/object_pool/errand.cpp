// Acquires that wait without a thread.

#include <utility>

#include <weir/lease_awaiter.hpp>

#include "object_pool/core.hpp"

namespace weir::detail::pooling {

async_borrow::~async_borrow() {
    delete errand_;
}

bool async_borrow::await_ready() {
    if (stop_.stop_requested()) throw error(errc::cancelled, pool_->options().name);
    // A check that fails starts the time limit, so a pool with checks needs the errand throughout.
    if (pool_->checks_on_borrow()) return false;
    const duration no_wait;
    lent_ = pool_->acquire({.site = site_,
                            .limit = &no_wait,
                            .optional = true,
                            .key = key_.get(),
                            .key_hash = key_hash_});
    return lent_ != nullptr;
}

bool async_borrow::await_suspend(std::coroutine_handle<> coroutine) {
    pool_->refuse_if_inherited();
    errand_ = new errand(*this,
                         {.site = site_,
                          .stop = &stop_,
                          .limit = limit_ ? &*limit_ : nullptr,
                          .key = key_.get(),
                          .key_hash = key_hash_},
                         coroutine);
    return !errand_->run();
}

slot* async_borrow::result() {
    const std::unique_ptr<errand> over(std::exchange(errand_, nullptr));
    if (over != nullptr && over->failure) std::rethrow_exception(over->failure);
    return lent_;
}

errand::errand(async_borrow& owner, const terms& asked, std::coroutine_handle<> coroutine)
    : coroutine(coroutine), owner_(owner), wanted_(asked, owner.pool_->options().max_wait) {
    wanted_.async = entry.async = this;
    entry.due = at_once;  // it has no thread to alert, so its turn comes as a hand-over
    {
        const core::section lock(*owner.pool_);
        owner.pool_->hold(owner.pool_->sole_);
    }
    on_stop_.emplace(owner.stop_, canceller{this});
}

errand::~errand() {
    on_stop_.reset();  // first, since the callback takes the pool's lock
    owner_.pool_->dismiss(*this);
}

bool errand::run() noexcept {
    try {
        slot* const lent = owner_.pool_->acquire_locking(wanted_, nullptr);
        if (lent == nullptr) return false;
        owner_.lent_ = lent;
    } catch (...) {
        failure = std::current_exception();
    }
    return true;
}

/// A request that comes while the errand runs is seen by its next search, under the same lock.
void errand::canceller::operator()() const noexcept {
    core& pool = *self->owner_.pool_;
    if (pool.inherited()) return;
    const core::section lock(pool);
    if (self->entry.in_line) pool.make_ready(*self);
}

core::finding core::suspend(section& lock, request& wanted, group& kin) {
    errand& waiting = *wanted.async;
    if (!keeper_runs_) start_keeper();
    const time_point deadline = wanted.time.deadline();
    if (deadline < deadlines_.earliest()) lock.wake(keeper_bed_);
    deadlines_.put(waiting, deadline);

    if (std::exchange(waiting.entry.kin, &kin) == nullptr) hold(kin);
    begin_wait(wanted, platform::now());
    waiting.entry.in_line = true;
    waiters_.push_back(waiting.entry);
    return {.suspended = true};
}

void core::make_ready(errand& waiting) noexcept {
    deadlines_.erase(waiting);
    waiters_.erase(waiting.entry);
    waiting.entry.in_line = false;
    waiting.ready = true;
    ready_.push_back(waiting);
}

void core::ready_errands(time_point due_by) noexcept {
    while (timer_entry* const due = deadlines_.take(due_by)) make_ready(*static_cast<errand*>(due));
}

/// If its coroutine is being destroyed, the errand may be waiting still.
void core::dismiss(errand& over) noexcept {
    if (inherited()) return;
    section lock(*this);
    if (over.entry.in_line) make_ready(over);
    if (over.ready) ready_.erase(over);
    if (slot* const unused = leave_line(lock, over.entry).object) put_back(lock, *unused);
    if (over.entry.kin != nullptr) let_go(*over.entry.kin);
    let_go(sole_);
}

}  // namespace weir::detail::pooling
