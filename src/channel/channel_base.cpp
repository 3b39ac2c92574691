#include <weir/detail/channel_base.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include <weir/detail/recycler.hpp>
#include <weir/detail/spin.hpp>
#include <weir/detail/wait_list.hpp>

#include "parts/bounded_queue.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t spare_bytes = 65'536;

struct spin_state {
    spinner before_sleeping;
};

/// A slot that is out of the queue and still holds its value and its place.
struct held_slot : recycler::recycled {
    explicit held_slot(slot_queue& queue) noexcept : consumer(queue) {}

    slot_queue::cursor consumer;
    slot_queue::taken_slot taken;
    held_slot* next = nullptr;
};

}  // namespace

/// The queue does the pushers' waiting; this adds the poppers'. A slot cannot go back into the
/// queue, so one whose value failed to move out is *returned* to a list that pops look at first.
///
/// Invariant: while a popper is listed, the queue's `alert` flag is up. A popper raises it before
/// its last look at the queue, so each later push comes here and wakes one popper. A woken popper
/// always tries to take before it gives up, so no wake-up is wasted on one that leaves.
class channel_base::state {
public:
    state(slot_layout value, std::size_t limit, std::string&& label) noexcept
        : queue(value, limit, spare_bytes, 0), capacity(limit), name(std::move(label)) {}

    /// The push or close that let the owner finish may not have let go yet.
    ~state() { const guard lock(mutex_); }

    /// Whether a pop has nothing to look at.
    [[nodiscard]] bool is_dry() const noexcept {
        return queue.empty() && returned_count_.load() == 0;
    }

    [[nodiscard]] std::size_t size() const noexcept {
        const std::size_t slots = queue.size();
        return slots - std::min(slots, unfilled_.load()) + returned_count_.load();
    }

    /// For a slot that will stay unfilled. Its place is free at once, since no pop may be coming.
    void write_off() noexcept {
        unfilled_.fetch_add(1);
        queue.finish();
    }

    void publish_and_wake(slot place, bool filled) noexcept {
        guard lock(mutex_);
        slot_queue::publish(place, filled);
        wake_popper(lock);
    }

    void close() noexcept {
        guard lock(mutex_);
        queue.close();
        poppers_.wake_all(lock);
    }

    [[gnu::always_inline]] bool try_take(const recipient& to) {
        if (to.may_throw || returned_count_.load() != 0) return try_take_carefully(to);
        slot_queue::cursor consumer(queue);
        const slot_queue::taken_slot oldest = take_filled(consumer);
        if (!oldest) return false;
        to.consume(oldest.payload, to.result);
        consumer.release();
        queue.finish();
        return true;
    }

    [[gnu::noinline]] void await_news(time_point deadline, const std::stop_token& stop) noexcept {
        // Slowly, to let a batch build up rather than follow on the pusher's heels.
        const auto pause = static_cast<unsigned>(std::min<std::size_t>(capacity, 8));
        const auto has_news = [this] { return !is_dry() || queue.has(slot_queue::closed); };
        if (platform::per_thread<spin_state>().before_sleeping.spin(has_news, pause, deadline)) {
            return;
        }
        guard lock(mutex_);
        queue.raise(slot_queue::alert);
        if (has_news()) return;
        waiter self;
        poppers_.push(self);
        self.sleep(lock, deadline, stop);
        poppers_.erase(self);
    }

    bounded_queue queue;
    const std::size_t capacity;
    const std::uint32_t born_in = platform::fork_generation;
    const std::string name;

private:
    [[gnu::always_inline]] slot_queue::taken_slot take_filled(
        slot_queue::cursor& consumer) noexcept {
        for (;; unfilled_.fetch_sub(1)) {
            const slot_queue::taken_slot oldest = queue.take_once(consumer);
            if (!oldest || oldest.is_filled()) return oldest;
        }
    }

    [[gnu::noinline]] bool try_take_carefully(const recipient& to) {
        std::unique_ptr<held_slot> held = take_returned();
        if (held == nullptr) {
            if (!to.may_throw) return try_take(to);
            try {
                held = std::make_unique<held_slot>(queue);
            } catch (const std::bad_alloc&) {
                if (queue.empty()) return false;
                pass_on_wake_up();
                throw;
            }
            held->taken = take_filled(held->consumer);
            if (!held->taken) return false;
        }
        try {
            to.consume(held->taken.payload, to.result);
        } catch (...) {
            give_back(held.release());
            throw;
        }
        held.reset();
        queue.finish();
        return true;
    }

    std::unique_ptr<held_slot> take_returned() noexcept {
        if (returned_count_.load() == 0) return nullptr;
        const guard lock(mutex_);
        if (returned_ == nullptr) return nullptr;
        returned_count_.fetch_sub(1);
        return std::unique_ptr<held_slot>(std::exchange(returned_, returned_->next));
    }

    void give_back(held_slot* held) noexcept {
        guard lock(mutex_);
        held_slot** link = &returned_;
        while (*link != nullptr && (*link)->taken.position < held->taken.position) {
            link = &(*link)->next;
        }
        held->next = std::exchange(*link, held);
        returned_count_.fetch_add(1);
        wake_popper(lock);
    }

    void pass_on_wake_up() noexcept {
        guard lock(mutex_);
        wake_popper(lock);
    }

    void wake_popper(guard& lock) noexcept {
        if (waiter* const popper = poppers_.oldest()) {
            poppers_.erase(*popper);
            lock.wake(*popper);
        }
        if (poppers_.empty()) queue.lower(slot_queue::alert);
    }

    platform::atomic<std::size_t> returned_count_{0};  // changes under the mutex
    platform::atomic<std::size_t> unfilled_{0};
    alignas(apart) platform::mutex mutex_;
    wait_list poppers_;
    held_slot* returned_ = nullptr;  // oldest first
};

channel_base::channel_base(slot_layout value, count capacity, std::string name) {
    const std::size_t limit =
        checked(capacity, name, "capacity", {.fallback = unbounded, .least = 1});
    state_ = new state(value, limit, std::move(name));
}

channel_base::~channel_base() {
    if (!inherited()) delete state_;
}

bool channel_base::inherited() const noexcept {
    return state_->born_in != platform::fork_generation;
}

slot channel_base::claim(duration limit, const std::stop_token& stop) {
    if (inherited()) return errc::closed;
    const slot place = state_->queue.try_claim();
    if (place || place.reason() != errc::full) return place;
    if (limit.count() <= 0) return errc::timed_out;
    return state_->queue.await_claim(state_->queue.size(), deadline_after(limit), stop);
}

void channel_base::commit(slot place, bool filled) noexcept {
    if (!filled) state_->write_off();
    if (slot_queue::saw_alert(place)) return state_->publish_and_wake(place, filled);
    slot_queue::publish(place, filled);
}

void channel_base::refuse(errc reason) const {
    throw error(reason, state_->name,
                inherited() ? "a channel does not survive fork(); make one in the child" : "");
}

bool channel_base::take(duration limit, const std::stop_token& stop, const recipient& to) {
    if (inherited()) refuse(errc::closed);
    for (time_point deadline = at_once; !state_->try_take(to);) {
        if (limit.count() <= 0 || (closed() && state_->is_dry())) return false;
        if (deadline == at_once) deadline = deadline_after(limit);
        if (stop.stop_requested() || has_passed(deadline)) return false;
        state_->await_news(deadline, stop);
    }
    return true;
}

void channel_base::close() noexcept {
    if (!inherited()) state_->close();
}

bool channel_base::closed() const noexcept {
    return inherited() || state_->queue.has(slot_queue::closed);
}

std::size_t channel_base::size() const noexcept {
    return inherited() ? 0 : std::min(state_->size(), state_->capacity);
}

std::size_t channel_base::capacity() const noexcept {
    return state_->capacity;
}

}  // namespace weir::detail
