#include "parts/biased_lock.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

namespace weir::detail {
namespace {

/// A heavy fence interrupts every running thread of the process. A bias that ends sooner than this
/// was not worth one, and the next takes a streak twice as long.
constexpr std::chrono::microseconds worthwhile_time{50};
constexpr std::size_t longest_streak = 2048 * platform::bias_embargo;

}  // namespace

/// A thread's own share of its berth.
class biased_lock::berth_holder {
public:
    ~berth_holder() {
        platform::per_thread<thread_state>() = {.own = nullptr, .now = thread_state::phase::ended};
    }

    /// Null if the thread has to do without.
    static std::shared_ptr<const berth> share() noexcept try {
        auto& self = platform::per_thread<thread_state>();
        if (self.now != thread_state::phase::enrolled) return nullptr;
        std::shared_ptr<berth>& held = platform::per_thread<berth_holder>().held_;
        if (held == nullptr) held = std::make_shared<berth>();
        self.own = held.get();
        return held;
    } catch (const std::bad_alloc&) {
        return nullptr;
    }

private:
    std::shared_ptr<berth> held_;
};

void biased_lock::enrol_slowly() noexcept {
    platform::per_thread<berth_holder>();
    platform::per_thread<thread_state>().now = thread_state::phase::enrolled;
}

void biased_lock::enter_by_lock() noexcept {
    lock_.lock();
    if (favoured_share_ != nullptr) end_bias();

    const thread_state* const self = &platform::per_thread<thread_state>();
    if (std::exchange(last_thread_, self) != self) streak_ = 0;
    if (++streak_ == streak_needed_ && platform::has_heavy_fence()) begin_bias();
}

void biased_lock::begin_bias() noexcept {
    favoured_share_ = berth_holder::share();
    favoured_.store(favoured_share_.get());
    biased_since_ = platform::now();
}

void biased_lock::end_bias() noexcept {
    const std::shared_ptr<const berth> former = std::move(favoured_share_);
    favoured_.store(nullptr);
    platform::heavy_fence();  // pairs with enter_by_bias()
    for (unsigned round = 0; former->inside.load() == this; ++round) platform::await_step(round);
    streak_ = 0;  // the new thread may have the address of one that has ended
    streak_needed_ = platform::now() - biased_since_ >= worthwhile_time
                         ? platform::bias_embargo
                         : std::min(2 * streak_needed_, longest_streak);
}

}  // namespace weir::detail
