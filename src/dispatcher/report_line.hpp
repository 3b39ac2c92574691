#pragma once

#include <cstdint>
#include <utility>

#include <weir/detail/dispatch_item.hpp>

#include "dispatcher/item_chain.hpp"

namespace weir::detail {

/// Finished items on their way to the callbacks, which run one at a time with nobody waiting: the
/// first thread to bring an item that is due becomes the reporter, and the others leave theirs and
/// go. For one thread at a time.
class report_line {
public:
    explicit report_line(bool ordered) noexcept : ordered_(ordered), arrivals_() {
        if (ordered) heap_ = nullptr;
    }

    /// True if the caller is now the reporter, and must report this item and then each `next`.
    bool bring(dispatch_item* item) noexcept {
        if (!manned_ && is_due(*item)) {
            manned_ = true;
            return true;
        }
        if (ordered_) {
            item->left = item->right = nullptr;
            heap_ = merge(heap_, item);
        } else {
            arrivals_.push(item);
        }
        return false;
    }

    /// Follows each report. Null ends the reporter's turn.
    dispatch_item* next() noexcept {
        ++due_;
        manned_ = ordered_ ? heap_ != nullptr && is_due(*heap_) : !arrivals_.empty();
        if (!manned_) return nullptr;
        return ordered_ ? std::exchange(heap_, merge(heap_->left, heap_->right)) : arrivals_.pop();
    }

    /// This never changes, so any thread may ask.
    [[nodiscard]] bool is_ordered() const noexcept { return ordered_; }
    [[nodiscard]] bool is_manned() const noexcept { return manned_; }

private:
    [[nodiscard]] bool is_due(const dispatch_item& item) const noexcept {
        return !ordered_ || item.position == due_;
    }

    /// Of two skew heaps. Being intrusive, holding an item back cannot fail.
    static dispatch_item* merge(dispatch_item* one, dispatch_item* other) noexcept {
        dispatch_item* root = nullptr;
        dispatch_item** link = &root;
        while (one != nullptr && other != nullptr) {
            if (other->position < one->position) std::swap(one, other);
            *link = one;
            link = &one->left;
            one = std::exchange(one->right, one->left);
        }
        *link = one != nullptr ? one : other;
        return root;
    }

    const bool ordered_;
    bool manned_ = false;
    std::uint64_t due_ = 0;

    // A union, so that either begins on the cache line that a report writes anyway.
    // NOLINTBEGIN(readability-identifier-naming): they are private
    union {
        dispatch_item* heap_;  // by position, if ordered
        item_chain arrivals_;  // otherwise
    };
    // NOLINTEND(readability-identifier-naming)
};

}  // namespace weir::detail
