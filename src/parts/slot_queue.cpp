#include "parts/slot_queue.hpp"

#include <bit>
#include <mutex>

namespace weir::detail {

/// The header of a segment's memory. The slots follow on the next cache line.
struct slot_queue::segment {
    platform::atomic<std::size_t> unreleased{0};
    segment* next = nullptr;
};

namespace {

constexpr std::size_t segment_bytes = 20'000;  // at most, unless one slot is larger

constexpr std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
    return (size + unit - 1) / unit * unit;
}

}  // namespace

slot_queue::slot_queue(slot_layout payload, std::size_t spare_bytes, std::uint8_t flags) noexcept
    : alignment_(std::max(payload.alignment, alignof(mark))),
      first_payload_(round_up(round_up(sizeof(segment), cache_line) + sizeof(mark), alignment_)),
      stride_(round_up(payload.size + sizeof(mark), alignment_)),
      last_index_(std::bit_floor(std::clamp<std::size_t>(segment_bytes / stride_, 1,
                                                         platform::segment_slots)) -
                  1),
      most_spares_(std::max<std::size_t>(2, spare_bytes / (stride_ * (last_index_ + 1)))),
      tail_(crossing | flags) {}

slot_queue::~slot_queue() {
    if ((head_.load() & crossing) == 0) free_segments(head_segment_.load());
    free_segments(oldest_ahead_);
    free_segments(spares_);
}

std::uint64_t slot_queue::extend() {
    const std::lock_guard lock(mutex_);
    if (const std::uint64_t word = tail_.load(); (word & crossing) == 0) return word;

    segment* fresh = spares_;
    if (fresh == nullptr) {
        fresh = make_segment();
    } else {
        spares_ = std::exchange(fresh->next, nullptr);
        unneeded_spares_ = std::min(unneeded_spares_, --spare_count_);
    }
    // Relaxed, both: the change of the tail publishes them.
    fresh->unreleased.store(last_index_ + 1, std::memory_order_relaxed);
    tail_segment_.store(fresh, std::memory_order_relaxed);
    (oldest_ahead_ != nullptr ? newest_ahead_->next : oldest_ahead_) = fresh;
    newest_ahead_ = fresh;
    return tail_.fetch_sub(crossing) - crossing;
}

std::uint64_t slot_queue::enter_next_segment() noexcept {
    const std::lock_guard lock(mutex_);
    const std::uint64_t word = head_.load();
    if ((word & crossing) == 0 || oldest_ahead_ == nullptr) return word;

    segment* const next = oldest_ahead_;
    oldest_ahead_ = std::exchange(next->next, nullptr);
    head_segment_.store(next, std::memory_order_relaxed);  // the change of the head publishes it
    return head_.fetch_sub(crossing) - crossing;
}

std::uint64_t slot_queue::end_lead() noexcept {
    const biased_lock::guard lock(lead_);
    return head_.fetch_and(~led) & ~led;
}

void slot_queue::set_head_flag(head_flag which, bool raised) noexcept {
    for (std::uint64_t word = head_.load();;) {
        const std::uint64_t others = word & ~std::uint64_t{which};
        if ((word & led) != 0) {
            word = end_lead();
        } else if (head_.compare_exchange_strong(word, raised ? others | which : others)) {
            return;
        }
    }
}

void slot_queue::release(segment* home, std::size_t slots) noexcept {
    if (home->unreleased.fetch_sub(slots) != slots) return;
    if (platform::prefetch_skips_shared_lines()) {
        const std::size_t slots_per_line = std::max<std::size_t>(1, cache_line / stride_);
        for (std::size_t index = 0; index <= last_index_; index += slots_per_line) {
            // Relaxed: the mutex passes the segment on.
            mark_of(payload_at(home, index)).store(0, std::memory_order_relaxed);
        }
    }
    {
        const std::lock_guard lock(mutex_);
        if (spare_count_ < most_spares_) {
            home->next = std::exchange(spares_, home);
            ++spare_count_;
            return;
        }
    }
    free_segments(home);
}

bool slot_queue::has_surplus() noexcept {
    const std::lock_guard lock(mutex_);
    return spare_count_ > 1;
}

void slot_queue::trim() noexcept {
    segment* unneeded = nullptr;
    {
        const std::lock_guard lock(mutex_);
        for (; unneeded_spares_ != 0 && spare_count_ > 1; --unneeded_spares_, --spare_count_) {
            segment* const spare = spares_;
            spares_ = std::exchange(spare->next, unneeded);
            unneeded = spare;
        }
        unneeded_spares_ = spare_count_;
    }
    free_segments(unneeded);
}

slot_queue::segment* slot_queue::make_segment() {
    void* const memory = ::operator new(first_payload_ + (last_index_ + 1) * stride_,
                                        std::align_val_t{std::max(alignment_, cache_line)});
    auto* const fresh = ::new (memory) segment;
    for (std::size_t index = 0; index <= last_index_; ++index) {
        ::new (payload_at(fresh, index) - sizeof(mark)) mark(0);
    }
    return fresh;
}

void slot_queue::free_segments(segment* list) noexcept {
    while (list != nullptr) {
        segment* const spent = std::exchange(list, list->next);
        for (std::size_t index = 0; index <= last_index_; ++index) {
            std::destroy_at(&mark_of(payload_at(spent, index)));
        }
        std::destroy_at(spent);
        ::operator delete(spent, std::align_val_t{std::max(alignment_, cache_line)});
    }
}

}  // namespace weir::detail
