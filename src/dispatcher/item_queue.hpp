#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weir/detail/dispatch_item.hpp>
#include <weir/detail/platform.hpp>

namespace weir::detail {

/// The items that wait for a thread, oldest first. One thread at a time may push, and one at a time
/// may pop. The two ends share no word but the slots, each of which goes through
///
///     null -> an item   `push`
///          -> null      with its whole chunk, once `pop` has moved on to the next
///
/// Invariants:
///  1. A chunk gets its `next` when it is full, and is the popper's alone from then on.
///  2. An item is counted after it is stored, so whoever sees the count can pop it.
class item_queue {
public:
    item_queue();
    item_queue(const item_queue&) = delete;
    item_queue& operator=(const item_queue&) = delete;
    ~item_queue();

    /// Must come before each `push`. Throws `std::bad_alloc`.
    void make_room() {
        if (tail_.next == tail_.end) [[unlikely]] {
            extend();
        }
    }

    void push(dispatch_item* item) noexcept {
        platform::prefetch_for_write(tail_.next + slots_ahead);
        tail_.next->store(item, std::memory_order_release);  // pairs with pop()
        tail_.advance();
    }

    /// Null if there is none.
    dispatch_item* pop() noexcept {
        if (head_.next == head_.end && !enter_next_chunk()) [[unlikely]] {
            return nullptr;
        }
        dispatch_item* const item = head_.next->load(std::memory_order_acquire);  // push()
        if (item == nullptr) return nullptr;
        // Items were made on another core, and waiting for each would be half of its cost.
        // Relaxed: it is only a hint.
        const dispatch_item* const coming = head_.next[items_ahead].load(std::memory_order_relaxed);
        if (coming != nullptr) {
            platform::prefetch_for_write(coming);
            platform::prefetch(head_.next + slots_ahead);
        }
        head_.advance();
        return item;
    }

    /// For any thread.
    [[nodiscard]] std::size_t size() const noexcept {
        const std::uint64_t popped = head_.count.load();
        return std::max(popped, tail_.count.load()) - popped;
    }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }

private:
    using cell = platform::atomic<dispatch_item*>;

    /// How far ahead each is fetched: enough to hide a transfer between distant cores.
    static constexpr std::size_t items_ahead = 16, slots_ahead = 3 * items_ahead;

    struct chunk {
        /// The last `slots_ahead` are never used. They spare the look ahead a check.
        std::vector<cell> slots = std::vector<cell>(2 * platform::segment_slots + slots_ahead);
        platform::atomic<chunk*> next{nullptr};
    };

    struct alignas(apart) end_point {
        void enter(chunk* fresh) noexcept {
            home = fresh;
            next = fresh->slots.data();
            end = next + fresh->slots.size() - slots_ahead;
        }

        void advance() noexcept {
            ++next;
            count.store(count.load() + 1, std::memory_order_release);  // pairs with size()
        }

        chunk* home = nullptr;
        cell* next = nullptr;
        cell* end = nullptr;
        platform::atomic<std::uint64_t> count{0};
    };

    void extend();
    bool enter_next_chunk() noexcept;
    static void free_chunks(chunk* list) noexcept;

    end_point tail_;
    end_point head_;

    alignas(apart) platform::mutex mutex_;
    chunk* spares_ = nullptr;
    std::size_t spare_count_ = 0;
};

}  // namespace weir::detail
