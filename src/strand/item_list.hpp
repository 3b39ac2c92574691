#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <utility>

#include "parts/task_entry.hpp"
#include "thread_pool/triage.hpp"

namespace weir::detail {

/// A task that waits in a strand: one cache line. As in a pool's slot, the task is either here or
/// in an annotated entry that this refers to.
class lane_item : public recycler::recycled {
public:
    lane_item(task&& job, std::unique_ptr<task_entry> entry) noexcept
        : held_(entry == nullptr ? std::move(job) : annotate(job, entry.release())) {}
    lane_item(const lane_item&) = delete;
    lane_item& operator=(const lane_item&) = delete;

    ~lane_item() {
        if (task_entry* const unspent = entry()) {
            std::destroy_at(unspent->job);
            delete unspent;
        }
    }

    task_entry* entry() noexcept {
        const auto* const annotated = task_access::held<entry_reference>(held_);
        return annotated != nullptr ? annotated->entry : nullptr;
    }

    task& job() noexcept { return entry() != nullptr ? *entry()->job : held_; }

    /// Once a `task_runner` has ended the life of the task and its entry. It leaves the item's line
    /// unwritten, or the next locked instruction would wait to take that from the submitter.
    static void free_spent(std::unique_ptr<lane_item> item) noexcept {
        operator delete(item.release(), sizeof(lane_item));
    }

private:
    friend class item_list;

    static task annotate(task& job, task_entry* entry) noexcept {
        entry->job = ::new (entry->bytes) task(std::move(job));
        return entry_reference{entry, priority::normal};
    }

    task held_;
    lane_item* next_ = nullptr;
};

/// First in, first out. It must be empty when it ends.
///
/// Another core wrote the items, and along a single chain each would be a cache miss. So they are
/// dealt out over several, and an item's link says what to prefetch for that many pops later. Each
/// chain is a ring, known by its newest item.
class item_list {
public:
    [[nodiscard]] std::size_t size() const noexcept { return pushed_ - popped_; }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }

    void push(std::unique_ptr<lane_item> item) noexcept {
        item->next_ = item.get();
        append(chain(pushed_++), item.release());
    }

    void splice(item_list& later) noexcept {
        for (std::size_t i = 0; i != std::min(ways, later.size()); ++i) {
            lane_item* const newest = std::exchange(later.chain(later.popped_ + i), nullptr);
            platform::prefetch_for_write(newest);
            append(chain(pushed_ + i), newest);
        }
        pushed_ += later.size();
        later.popped_ = later.pushed_;
    }

    std::unique_ptr<lane_item> pop() noexcept {
        if (empty()) return nullptr;
        lane_item*& newest = chain(popped_++);
        std::unique_ptr<lane_item> oldest(newest->next_);
        if (oldest.get() == newest) {
            newest = nullptr;
        } else {
            newest->next_ = oldest->next_;
            platform::prefetch_for_write(oldest->next_);
        }
        return oldest;
    }

private:
    static constexpr std::size_t ways = 8;

    lane_item*& chain(std::size_t position) noexcept { return newest_[position % ways]; }

    static void append(lane_item*& ring, lane_item* later) noexcept {
        if (ring != nullptr) std::swap(ring->next_, later->next_);
        ring = later;
    }

    std::size_t popped_ = 0;
    std::size_t pushed_ = 0;
    std::array<lane_item*, ways> newest_{};
};

}  // namespace weir::detail
