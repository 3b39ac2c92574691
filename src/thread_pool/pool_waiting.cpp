// A post that waits for a place.

#include <memory>
#include <new>
#include <utility>

#include <weir/detail/recycler.hpp>

#include "thread_pool/pool_core.hpp"

namespace weir::detail {

/// Before it sleeps, it moves its task into an entry. Whoever frees a place can then queue that
/// with no code of the user's, and the submitter does the rest of the commit when it wakes.
class pool_core::waiting_post final : task_queue::deposit {
public:
    waiting_post(pool_core& pool, task& job, const task_options& options,
                 std::source_location where)
        : pool_(pool), job_(job), options_(options), where_(where) {
        if (pool_.needs_entry(options_)) wrap();
    }
    waiting_post(const waiting_post&) = delete;
    waiting_post& operator=(const waiting_post&) = delete;

    ~waiting_post() {
        if (entry_ != nullptr) std::destroy_at(wrapped_);
    }

    void enter() {
        aftermath after;
        const slot place = pool_.claim_place({.deadline = never, .waiting = this}, after);
        if (!place) pool_.refuse(place.reason(), after);

        if (wrapped_ == nullptr) {
            ::new (place.payload) task(std::move(job_));
            pool_.commit(place, true);
        } else if (entry_ != nullptr) {
            pool_.commit(pool_.annotate(place, entry_.release(), options_), true);
        } else {
            if (expires_ != never) pool_.crew_.expect_expiry(expires_);
            if (slot_queue::saw_alert(place)) pool_.crew_.attend();
        }
    }

private:
    void wrap() {
        entry_ = pool_.make_entry(true, where_);
        wrapped_ = ::new (entry_->bytes) task(std::move(job_));
    }

    bool prepare() override {
        if (wrapped_ == nullptr) wrap();
        // A future that has been queued before lets go of its old entry, and so of a context.
        const future_state* const state = promise::state_in(*wrapped_);
        return state == nullptr || state->entry() == nullptr;
    }

    void deliver(slot claimed) noexcept override {
        const slot annotated = pool_.annotate(claimed, entry_.release(), options_);
        const slot in_queue = pool_.link_entry(annotated);
        expires_ = entry_in(annotated)->expires;
        slot_queue::publish(in_queue);
    }

    pool_core& pool_;
    task& job_;
    const task_options& options_;
    const std::source_location where_;
    std::unique_ptr<task_entry> entry_;  // until it is queued
    task* wrapped_ = nullptr;
    time_point expires_ = never;
};

void pool_core::post_in_turn(task& job, const task_options& options, std::source_location where) {
    const recycler::abstinence meanwhile;  // a plain post leaves nothing behind in its thread
    waiting_post(*this, job, options, where).enter();
}

}  // namespace weir::detail
