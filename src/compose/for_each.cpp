#include <weir/for_each.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <span>

#include <weir/task_group.hpp>

#include "compose/group_queue.hpp"
#include "thread_pool/pool_core.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t chunk_length(std::size_t size, std::size_t runners) noexcept {
    // Enough that a few slow elements in a row are still shared out.
    const std::size_t fewest_chunks = std::max<std::size_t>(128, 8 * runners);
    // A chunk is also how long a failure or a stop goes unnoticed.
    const std::size_t length = std::clamp<std::size_t>(size / fewest_chunks, 1, 16'384);
    // Whole vectors and cache lines, for a body that is a few instructions.
    constexpr std::size_t grain = 16;
    return length < 4 * grain ? length : length / grain * grain;
}

/// Sharing a loop that takes less than this costs more than it saves.
constexpr std::chrono::microseconds brief{5};

/// What a thread has learnt from its last loops. Each change between going alone and sharing moves
/// the data between caches, so no single loop decides.
class loop_habits {
public:
    [[nodiscard]] bool expects_brief(loop_body body) noexcept {
        const record* const known = find(body);
        return known != nullptr && known->score > top_score / 2;
    }

    void note(loop_body body, bool was_brief) noexcept {
        if (record* const known = find(body)) {
            known->score = std::clamp(known->score + (was_brief ? 1 : -2), 0, top_score);
        } else if (was_brief) {
            records_[replaced_++ % records_.size()] = {.call = body.call, .score = 1};
        }
    }

private:
    struct record {
        decltype(loop_body::call) call;
        int score;
    };

    static constexpr int top_score = 16;

    record* find(loop_body body) noexcept {
        for (record& known : records_) {
            if (known.call == body.call) return &known;
        }
        return nullptr;
    }

    std::array<record, 8> records_{};
    std::size_t replaced_ = 0;
};

/// The indices are cut into stripes, each with a counter from which runners take chunks. A runner,
/// which is a task of one group, begins at a stripe of its own and then goes round the others. So
/// runners seldom share a counter, a repeated loop finds its data in the same cores' caches, and an
/// uneven body costs at most one chunk of imbalance, whichever threads turn up.
///
/// The first runner is posted as `when_full` says. Each offers two more while there is work and
/// room, so a short loop posts next to nothing and a blocking one soon has every thread.
///
/// A loop that is expected to be brief is kept for its caller. This time it may block, so one more
/// runner is still offered, and a worker takes that if the caller is late.
class loop {
public:
    loop(thread_pool& pool, std::size_t size, loop_body body, time_point alone_until)
        : pool_(*pool_core::of(pool)),
          body_(body),
          callers_offers_(alone_until == at_once ? 2 : 1),
          runners_(std::min(size, pool_.threads().limits().max_threads)),
          longest_chunk_(chunk_length(size, runners_)),
          stripes_(all_stripes_.data(), std::bit_floor(std::min(runners_, most_stripes))),
          group_(pool) {
        group_queue::keep_for_waiter(group_, alone_until);
        for (std::size_t index = 0, first = 0; stripe& each : stripes_) {
            // Relaxed: the post of the first runner publishes it.
            each.next.store(first, std::memory_order_relaxed);
            each.end = first += size / stripes_.size() + (index++ < size % stripes_.size() ? 1 : 0);
        }
    }

    void run() {
        if (body_.takes_token) {
            group_.post(runner{this});
        } else {
            group_.post([this] { go_round({}); });
        }
        group_.wait();
        if (std::ranges::any_of(stripes_, &stripe::has_more)) {
            throw error(errc::cancelled, pool_.identity()->name(), "for_each did not finish");
        }
    }

private:
    static constexpr std::size_t most_stripes = 16;

    struct alignas(apart) stripe {
        [[nodiscard]] bool has_more() const noexcept { return next.load() < end; }

        platform::atomic<std::size_t> next{0};
        std::size_t end = 0;
    };

    struct runner {
        void operator()(const std::stop_token& stop) const { owner->go_round(stop); }
        loop* owner;
    };

    [[nodiscard]] bool is_caller() const noexcept { return &thread_role::current() == caller_; }

    /// The caller begins at the start, and each newcomer in the middle of the widest gap.
    std::size_t first_stripe() noexcept {
        if (is_caller()) return 0;
        std::size_t arrival = arrivals_.fetch_add(1) + 1;
        std::size_t index = 0;
        for (std::size_t half = stripes_.size() / 2; half != 0; half /= 2, arrival /= 2) {
            index += half * (arrival % 2);
        }
        return index;
    }

    void go_round(const std::stop_token& stop) {
        unsigned to_offer = is_caller() ? callers_offers_ : 2;
        const std::size_t home = first_stripe();
        for (std::size_t step = 0; step != stripes_.size(); ++step) {
            take_chunks(stripes_[(home + step) & (stripes_.size() - 1)], to_offer, stop);
        }
    }

    void take_chunks(stripe& from, unsigned& to_offer, const std::stop_token& stop) {
        // They shrink towards the end, so that the runners finish together.
        const auto shrinkage = std::bit_width(runners_ / stripes_.size());
        const std::size_t end = from.end;
        std::size_t seen = from.next.load();
        while (seen < end && !group_queue::is_stopped(group_) &&
               !pool_.stop_token().stop_requested()) {
            const std::size_t length =
                std::clamp((end - seen) >> shrinkage, (longest_chunk_ + 3) / 4, longest_chunk_);
            const std::size_t first = from.next.fetch_add(length);
            if (first >= end) return;
            seen = std::min(first + length, end);
            while (to_offer != 0 && offer_runner()) --to_offer;
            body_.call(body_.self, first, seen, stop);
        }
    }

    bool offer_runner() noexcept {
        for (std::size_t posted = posted_.load(); posted < runners_;) {
            if (!posted_.compare_exchange_strong(posted, posted + 1)) continue;
            if (group_queue::offer(group_, runner{this}, body_.takes_token)) return true;
            posted_.fetch_sub(1);
            break;
        }
        return false;
    }

    pool_core& pool_;  // the group holds it
    const thread_role* const caller_ = &thread_role::current();
    const loop_body body_;
    const unsigned callers_offers_;
    const std::size_t runners_;
    const std::size_t longest_chunk_;
    std::array<stripe, most_stripes> all_stripes_;
    const std::span<stripe> stripes_;  // a power of two
    alignas(apart) platform::atomic<std::size_t> posted_{1};
    platform::atomic<std::size_t> arrivals_{0};
    alignas(apart) task_group group_;  // last, since it waits for the runners
};

}  // namespace

void run_loop(thread_pool& pool, std::size_t size, loop_body body) {
    if (size == 0) return;
    pool_core::of(pool)->identity()->check_process();
    auto& habits = platform::per_thread<loop_habits>();
    const time_point due = deadline_after(brief);
    loop(pool, size, body, habits.expects_brief(body) ? due : at_once).run();
    habits.note(body, !has_passed(due));
}

}  // namespace weir::detail
