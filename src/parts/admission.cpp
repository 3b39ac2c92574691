#include "parts/admission.hpp"

#include <algorithm>
#include <chrono>

#include <weir/detail/spin.hpp>

namespace weir::detail {
namespace {

/// For this long a waiter holds out for a batch of places. Woken for each single one, it would
/// cost the leavers a system call for every few exits.
constexpr auto patience = std::chrono::milliseconds(1);

/// Every look at `left` takes its cache line from the leavers, so a waiter pauses for about as long
/// as the quickest of them take to free its batch.
constexpr std::uint64_t pause_per_place = 3, longest_pause = 256;

/// With one CPU nothing is gained by filling up while the rest are served.
std::uint64_t batch_for(std::uint64_t backlog) noexcept {
    return std::max<std::uint64_t>(1, platform::is_multiprocessor() ? backlog / 4 : backlog);
}

struct admission_spin {
    spinner before_joining;
};

}  // namespace

/// A stay in the line. However it ends, the next waiter takes over.
class admission::turn : public waiter {
public:
    turn(admission& owner, door& entrance, guard& lock) noexcept
        : way_in(entrance), owner_(owner), lock_(lock) {
        owner_.line_.push(*this);
        owner_.publish_open_limit();
    }
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;

    ~turn() {
        wait_list& own = is_ushered ? owner_.ushered_ : owner_.line_;
        const bool was_first = own.oldest() == this;
        own.erase(*this);
        if (!is_ushered) {
            owner_.publish_open_limit();
            if (was_first) owner_.pass_watch_on(lock_);
        } else if (was_first && !own.empty()) {
            lock_.wake(*own.oldest());
        }
    }

    [[nodiscard]] bool is_first() const noexcept { return owner_.line_.oldest() == this; }

    door& way_in;
    bool is_ushered = false;

private:
    admission& owner_;
    guard& lock_;
};

admission::admission(platform::atomic<std::uint64_t>& left, std::uint64_t limit) noexcept
    : left_(left), limit_(std::min(limit, no_limit)) {
    publish_open_limit();
}

status admission::wait(door& way_in, time_point deadline, const std::stop_token& stop) {
    const std::uint64_t batch = batch_for(way_in.backlog());
    if (poll(way_in, batch, deadline)) return {};

    way_in.prepare_to_sleep();
    const time_point patient_until = batch > 1 ? deadline_after(patience) : at_once;
    guard lock(mutex_);
    turn self(*this, way_in, lock);
    for (;;) {
        if (self.is_ushered) return {};
        if (closed_) return errc::closed;
        if (self.is_first() && way_in.try_enter(oldest_limit())) return {};
        if (stop.stop_requested()) return errc::cancelled;
        if (has_passed(deadline)) {
            lock.unlock();
            deadline = way_in.renew();
            lock.lock();
            if (deadline == at_once) return errc::timed_out;
            continue;
        }

        const bool patient = self.is_first() && !has_passed(patient_until);
        if (self.is_first() && !arm(way_in, patient ? batch : 1)) continue;
        self.sleep(lock, patient ? std::min(deadline, patient_until) : deadline, stop);
    }
}

/// Spins for `places` to come free, unless others are in line already.
bool admission::poll(door& way_in, std::uint64_t places, time_point deadline) {
    if (has_waiters()) return false;
    const std::uint64_t entered = way_in.entered();
    const auto freed = [&] { return room(entered, open_limit()) >= places; };
    const auto pause = static_cast<unsigned>(std::min(pause_per_place * places, longest_pause));
    platform::per_thread<admission_spin>().before_joining.spin(freed, pause, deadline);
    return way_in.try_enter(open_limit());
}

/// Lets in the oldest waiters for as long as it can. If there were any, `pass_watch_on` must
/// follow.
bool admission::usher(guard& lock) noexcept {
    const std::size_t waiters = line_.size();
    while (!line_.empty() && oldest().way_in.try_usher(oldest_limit())) {
        turn& inside = oldest();
        line_.erase(inside);
        publish_open_limit();
        inside.is_ushered = true;
        if (ushered_.empty()) lock.wake(inside);
        ushered_.push(inside);
    }
    return line_.size() != waiters;
}

/// Upholds invariant 2 once the oldest waiter has left the line.
void admission::pass_watch_on(guard& lock) noexcept {
    do {
        if (line_.empty()) return wake_at_.store(nobody);
        if (arm(oldest().way_in, 1)) return;
    } while (usher(lock));
    lock.wake(oldest());
}

/// Asks the leavers for a wake-up once `places` are free. False if they are by now.
bool admission::arm(door& way_in, std::uint64_t places) noexcept {
    const std::uint64_t entered = way_in.entered();
    const std::uint64_t limit = oldest_limit();
    if (entered + places <= limit) return false;
    const std::uint64_t enough = entered + places - limit;
    wake_at_.store(enough);
    way_in.catch_up();
    return left() < enough;
}

admission::turn& admission::oldest() const noexcept {
    return static_cast<turn&>(*line_.oldest());
}

std::uint64_t admission::oldest_limit() const noexcept {
    return lodgers_ == 0 ? limit_ : std::max(limit_, lodgers_ + 1);
}

void admission::wake_oldest() noexcept {
    guard lock(mutex_);
    wake_at_.store(nobody);
    if (usher(lock)) return pass_watch_on(lock);
    if (!line_.empty()) lock.wake(oldest());
}

void admission::set_limit(std::uint64_t limit) noexcept {
    guard lock(mutex_);
    limit_ = std::min(limit, no_limit);
    publish_open_limit();
    if (!line_.empty()) lock.wake(oldest());
}

void admission::add_lodger() noexcept {
    guard lock(mutex_);
    if (++lodgers_ >= limit_ && !line_.empty()) lock.wake(oldest());
}

void admission::remove_lodger() noexcept {
    const guard lock(mutex_);
    --lodgers_;
}

void admission::close() noexcept {
    guard lock(mutex_);
    closed_ = true;
    line_.wake_all(lock);
}

void admission::publish_open_limit() noexcept {
    open_limit_.store(limit_ - std::min<std::uint64_t>(limit_, line_.size()));
}

}  // namespace weir::detail
