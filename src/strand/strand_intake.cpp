// The ways into a strand. The protocol is set out in strand_core.hpp.

#include <mutex>
#include <optional>
#include <utility>

#include "strand/strand_core.hpp"

namespace weir::detail {

/// A task on its way in. It needs a place in the strand and, if its lane is idle, one in the pool.
/// Whatever it has got and not used, it gives back.
struct strand_core::applicant {
    ~applicant() { give_back(); }

    void give_back() noexcept {
        if (turn) strand.pool_->commit(std::exchange(turn, errc{}), false);
        if (std::exchange(has_place, false)) strand.places_.leave();
    }

    strand_core& strand;
    std::unique_ptr<lane_item> item;  ///< Null if it is to follow.
    std::unique_ptr<strand_key> key;
    lane::address* joined;
    bool has_place = false;
    slot turn = errc{};
    lane* awaited_in = nullptr;
};

class strand_core::entrance final : public admission::door {
public:
    explicit entrance(applicant& who) noexcept : who_(who) {}

    [[nodiscard]] std::uint64_t entered() const noexcept override {
        return who_.strand.entered_.load();
    }
    [[nodiscard]] std::uint64_t backlog() const noexcept override {
        return who_.strand.in_flight();
    }
    bool try_enter(std::uint64_t limit) override {
        const std::lock_guard lock(who_.strand.mutex_);
        return who_.strand.take_place(who_, limit);
    }

private:
    applicant& who_;
};

void strand_core::post(task&& job, std::unique_ptr<strand_key> key, std::source_location where,
                       lane::address* joined) {
    if (!job) throw_null_task(*identity());
    identity()->check_process();
    std::shared_ptr<strand_core> self;
    applicant who{
        .strand = *this,
        .item = std::make_unique<lane_item>(std::move(job), pool_->annotate_outsider(where)),
        .key = std::move(key),
        .joined = joined};
    if (const errc obstacle = try_join(who); obstacle != errc{}) [[unlikely]] {
        self = shared_from_this();  // a task may destroy the handle while this waits
        join_slowly(who, obstacle);
    }
}

status strand_core::try_post(task_maker make, void* source, std::unique_ptr<strand_key> key,
                             std::source_location where) {
    if (identity()->inherited()) return errc::closed;
    // All that may fail comes before the task is made, which uses up the caller's callable.
    auto item = std::make_unique<lane_item>(task(), pool_->annotate_outsider(where));
    pool_core::aftermath after;
    applicant who{.strand = *this, .item = nullptr, .key = std::move(key), .joined = nullptr};
    errc obstacle = try_join(who);
    if (obstacle == errc::no_thread) {
        who.turn = pool_->claim_errand_if_free(after);
        obstacle = who.turn ? try_join(who) : who.turn.reason();
    }
    if (obstacle != errc{}) {
        pool_->count_rejection(obstacle);
        return obstacle;
    }
    // An unused turn goes first: once the task has arrived, the pool may be gone.
    who.give_back();
    try {
        item->job() = make(source);
    } catch (...) {
        places_.leave();
        arrive(*who.awaited_in, nullptr);
        throw;
    }
    arrive(*who.awaited_in, std::move(item));
    return {};
}

void strand_core::arrive(lane& awaiting, std::unique_ptr<lane_item> item) noexcept {
    const std::lock_guard lock(mutex_);
    if (item != nullptr) awaiting.arrivals.push(std::move(item));
    awaiting.awaited.fetch_sub(1);
}

/// Never waits. Once it has succeeded with a task, the strand and the pool may be gone.
errc strand_core::try_join(applicant& who) {
    std::unique_lock lock(mutex_);
    if (closed_ || pool_->is_shut_down()) return errc::closed;
    if (!who.has_place && !take_place(who, places_.open_limit())) return errc::full;

    lane* target = lane_of(who);
    const bool is_idle = target == nullptr || !target->is_active();
    if (is_idle) {
        if (!who.turn) who.turn = pool_->try_claim_errand();
        if (!who.turn) return who.turn.reason();
        target = &activate(who);
    }
    if (who.item != nullptr) {
        target->arrivals.push(std::move(who.item));
    } else {
        target->awaited.fetch_add(1);
        who.awaited_in = target;
    }
    who.has_place = false;
    if (who.joined != nullptr) *who.joined = {target->key ? target->key->hash : 0, target->serial};
    lock.unlock();
    if (is_idle) commit_turn(std::exchange(who.turn, errc{}), *target);
    return {};
}

bool strand_core::take_place(applicant& who, std::uint64_t limit) noexcept {
    // Relaxed, both: the mutex orders the changes, and a reader without it only has a hint.
    const std::uint64_t entered = entered_.load(std::memory_order_relaxed);
    if (!places_.has_room(entered, limit)) return false;
    entered_.store(entered + 1, std::memory_order_relaxed);
    who.has_place = true;
    return true;
}

lane* strand_core::lane_of(const applicant& who) {
    if (who.key == nullptr) return &sole_;
    return keyed_.find(who.key->hash, [&](const lane& each) { return each.key->equals(*who.key); });
}

lane& strand_core::activate(applicant& who) {
    lane* target = &sole_;
    if (who.key != nullptr) {
        keyed_.make_room();
        auto fresh = std::make_unique<lane>(*this, ++serials_);
        fresh->key = std::move(who.key);
        target = fresh.get();
        keyed_.insert(std::move(fresh));
    }
    target->has_turn = true;
    if (active_++ == 0 && abandoned_) self_ = shared_from_this();
    return *target;
}

/// Gets what the task lacks as the pool's `when_full` says, or else disposes of it.
void strand_core::join_slowly(applicant& who, errc obstacle) {
    const pool_core::request asked = pool_->request_by_policy(pool_core::caller::may_not_run);
    pool_core::aftermath after;
    while (obstacle != errc{} && obstacle != errc::closed) {
        errc refusal{};
        if (who.has_place) {
            who.turn = pool_->claim_errand(asked, after);
            if (!who.turn) refusal = who.turn.reason();
        } else {
            refusal = pool_->displaces() ? displace_oldest(who) : await_place(who, asked);
        }
        if (refusal != errc{}) return refuse(who, refusal, after);
        obstacle = try_join(who);
    }
    if (obstacle == errc::closed) refuse(who, obstacle, after);
}

void strand_core::refuse(applicant& who, errc reason, const pool_core::aftermath& after) {
    who.give_back();
    if (reason != errc::full || !pool_->overflows()) pool_->refuse(reason, after);
    std::optional<annexes::visit> visit;
    if (pool_->leaves_overflow_to_caller() && !visit.emplace(pool_->annexed())) {
        pool_->refuse(errc::closed, after);
    }
    task refused = task_runner::take_out(who.item->job(), who.item->entry());
    lane_item::free_spent(std::move(who.item));
    pool_->turn_away(refused, handle_);
}

errc strand_core::await_place(applicant& who, const pool_core::request& asked) {
    entrance way_in(who);
    if (asked.past_limit && way_in.try_enter(admission::no_limit)) return {};
    if (asked.deadline == at_once) return errc::full;
    return places_.wait(way_in, never, pool_->shutdown_token()) ? errc{} : errc::closed;
}

/// Drops the oldest task that waits in the applicant's lane, and takes its place.
errc strand_core::displace_oldest(applicant& who) {
    std::unique_lock lock(mutex_);
    if (take_place(who, places_.open_limit())) return {};
    lane* const target = lane_of(who);
    if (target == nullptr) return errc::full;

    std::unique_lock batch_lock(target->batch_mutex);
    target->batch.splice(target->arrivals);
    std::unique_ptr<lane_item> victim = target->batch.pop();
    batch_lock.unlock();
    lock.unlock();
    if (victim == nullptr) return errc::full;
    who.has_place = true;
    drop(std::move(victim), errc::displaced);
    return {};
}

}  // namespace weir::detail
