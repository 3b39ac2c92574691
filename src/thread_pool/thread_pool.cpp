#include <weir/thread_pool.hpp>

#include <utility>

#include <weir/detail/make_state.hpp>

#include "parts/promise.hpp"
#include "thread_pool/pool_core.hpp"

namespace weir {
namespace {

using detail::pool_core;
using location = std::source_location;

pool_core& in_this_process(pool_core& core) {
    core.identity()->check_process();
    return core;
}

detail::crew& waitable_threads(pool_core& core, const char* call) {
    if (in_this_process(core).owns_this_thread()) {
        throw error(errc::would_deadlock, core.identity()->name(),
                    std::string(call) + " on one of the pool's own threads");
    }
    return core.threads();
}

detail::slot counted(pool_core& core, detail::slot place) noexcept {
    if (!place) core.count_rejection(place.reason());
    return place;
}

/// Out of line, to keep its frame off the fast path.
[[gnu::noinline]] detail::slot claim_after(pool_core& core, errc failure, location where) {
    if (failure == errc::full && !(core.blocks() && core.owns_this_thread())) return failure;
    return core.claim_by_policy({}, {}, where);
}

}  // namespace

const detail::identity_ref& detail::identity_of(thread_pool& pool) noexcept {
    return pool_core::of(pool)->identity();
}

void detail::throw_null_task(const pool_identity& pool) {
    throw_invalid(pool.name(), "task", "is a null callable");
}

thread_pool::thread_pool() : thread_pool(thread_pool_options{}) {}

thread_pool::thread_pool(const thread_pool_options& options)
    : core_(pool_core::make(options)), identity_(core_->identity()) {}

thread_pool::~thread_pool() {
    // In the child of a fork(), the keeper's share is never given up, so nothing is torn down.
    if (identity_->inherited()) return;
    if (core_->owns_this_thread()) {
        core_->shutdown();
        core_->threads().detach();
    } else {
        core_->threads().resume_for_good();
        core_->annexed().note_resume();
        core_->annexed().close_schedule();
        core_->threads().wait_idle();
        core_->shutdown();
        core_->threads().join();
    }
    core_->annexed().join_schedule();
    core_->annexed().end_visits();
    detail::identity_ref::flush();
}

detail::slot thread_pool::claim(location where) {
    const detail::slot place = core_->claim_quickly();
    return place ? place : claim_after(*core_, place.reason(), where);
}

detail::slot thread_pool::claim(const task_options& options, const std::stop_token& stop,
                                location where) {
    const detail::slot place = core_->claim_quickly(options);
    return place ? place : core_->claim_by_policy(options, stop, where);
}

detail::slot thread_pool::try_claim(location where) {
    const detail::slot place = core_->claim_quickly();
    if (place) return place;
    return place.reason() == errc::full ? counted(*core_, place) : try_claim({}, where);
}

detail::slot thread_pool::try_claim(const task_options& options, location where) {
    if (const detail::slot place = core_->claim_quickly(options)) return place;
    return counted(*core_, core_->claim_slowly({.options = options, .posted_from = where}));
}

detail::slot thread_pool::try_claim_for(const task_options& options, duration limit,
                                        location where) {
    pool_core& core = *core_;
    if (const detail::slot place = core.claim_quickly(options)) return place;
    // A worker that waited without limit could be waiting for itself.
    pool_core::aftermath after;
    const detail::slot place =
        core.claim_slowly({.deadline = detail::deadline_after(limit),
                           .past_limit = limit == forever && core.owns_this_thread(),
                           .options = options,
                           .posted_from = where},
                          after);
    return counted(core, !place && place.reason() == errc::full ? errc::timed_out : place);
}

void thread_pool::commit(pool_core& core, detail::slot place, bool filled) noexcept {
    core.commit(place, filled);
}

bool thread_pool::rejects() const noexcept {
    return core_->rejects();
}

std::exception_ptr thread_pool::refusal() {
    core_->count_rejection(errc::full);
    return std::make_exception_ptr(error(errc::full, name()));
}

void thread_pool::overflow(task job, const task_options* options, location where) {
    core_->overflow(job, options != nullptr ? *options : task_options{}, *this, where);
}

void thread_pool::post_promise(const task_options* options, detail::future_state& state,
                               location where) {
    if (options == nullptr && core_->post_quickly(state)) return;
    post_with([&] { return options != nullptr ? claim(*options, {}, where) : claim(where); },
              options, where, detail::promise(state));
}

void thread_pool::pause() {
    in_this_process(*core_).threads().pause();
}

void thread_pool::resume() {
    const std::shared_ptr<pool_core> core = core_;  // a task that this lets go may destroy the pool
    in_this_process(*core).threads().resume();
    core->annexed().note_resume();
}

bool thread_pool::paused() const {
    return core_->threads().is_paused();
}

void thread_pool::prestart() {
    in_this_process(*core_).threads().prestart();
}

void thread_pool::resize(const thread_pool_limits& limits) {
    in_this_process(*core_).threads().resize(limits);
}

void thread_pool::wait_idle() {
    waitable_threads(*core_, "wait_idle()").wait_idle();
}

void thread_pool::shutdown() {
    if (!identity_->inherited()) std::shared_ptr(core_)->shutdown();
}

bool thread_pool::is_shut_down() const noexcept {
    return identity_->inherited() || core_->is_shut_down();
}

std::vector<task> thread_pool::shutdown_now() {
    if (identity_->inherited()) return {};
    return std::shared_ptr(core_)->shutdown_now();
}

bool thread_pool::await_termination(duration limit) {
    return waitable_threads(*core_, "await_termination()")
        .await_termination(detail::deadline_after(limit));
}

thread_pool_stats thread_pool::stats() const {
    return in_this_process(*core_).stats();
}

thread_pool_limits thread_pool::limits() const {
    const detail::pool_limits now = in_this_process(*core_).threads().limits();
    return {.core_threads = now.core_threads,
            .max_threads = now.max_threads,
            .queue_capacity = now.queue_capacity,
            .keep_alive = now.keep_alive};
}

const std::string& thread_pool::name() const noexcept {
    return identity_->name();
}

}  // namespace weir
