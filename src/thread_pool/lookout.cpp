#include "thread_pool/lookout.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "platform/thread.hpp"

namespace weir::detail {
namespace {

/// Asks the system once for each thread.
const thread_label& own_label() noexcept {
    auto& label = platform::per_thread<thread_label>();
    if (label.id == 0) label = platform::label_of_this_thread();
    return label;
}

}  // namespace

lookout::run::run(lookout& owner, const task_entry& entry, time_point began) noexcept
    : owner_(owner),
      record_{.id = entry.id,
              .posted_from = entry.posted_from,
              .thread = own_label(),
              .started = began,
              .queue_time = began - entry.accepted} {
    const std::lock_guard lock(owner_.mutex_);
    owner_.running_.push_back(*this);
}

void lookout::run::finish(time_point began, duration run_time, bool failed) noexcept {
    std::unique_lock lock(owner_.mutex_);
    owner_.running_.erase(*this);
    record_.started = began;
    record_.run_time = run_time;
    record_.failed = failed;

    const std::vector<member>& members = owner_.members_;
    for (auto next = members.begin(); next != members.end();) {
        member told = *next;
        const bool is_last = next + 1 == members.end();
        lock.unlock();
        std::exchange(told.observer, nullptr)->on_finished(record_);
        if (is_last) return;
        lock.lock();
        next = std::ranges::upper_bound(members, told.ticket, {}, &member::ticket);
    }
}

std::uint64_t lookout::add(std::shared_ptr<task_observer> observer) {
    const std::lock_guard lock(mutex_);
    member& added = members_.emplace_back();  // first: if it throws, the observer outlasts the lock
    added = {.ticket = ++tickets_, .observer = std::move(observer)};
    trackers_.fetch_add(1);
    return tickets_;
}

void lookout::remove(std::uint64_t ticket) noexcept {
    std::shared_ptr<task_observer> leaver;
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(members_, ticket, &member::ticket);
    leaver = std::move(found->observer);
    members_.erase(found);
    trackers_.fetch_sub(1);
}

std::vector<task_record> lookout::running() {
    std::vector<task_record> all;
    std::unique_lock lock(mutex_);
    for (const run* const each : running_) all.push_back(each->record_);
    lock.unlock();

    const time_point now = platform::now();
    for (task_record& each : all) each.run_time = now - each.started;
    std::ranges::sort(all, {}, &task_record::started);
    return all;
}

}  // namespace weir::detail
