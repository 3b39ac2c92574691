#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "strand/lane.hpp"

namespace weir::detail {

/// Owns lanes, and finds them by the hash of their key. Unlike a standard map it allocates nothing
/// for an element, and shrinks as it empties. It must be empty when it ends.
class lane_table {
public:
    [[nodiscard]] std::size_t size() const noexcept { return size_; }

    template <class Matches>
    lane* find(std::size_t hash, Matches matches) {
        if (size_ == 0) return nullptr;
        lane* found = bucket(hash);
        while (found != nullptr && !(found->key->hash == hash && matches(*found))) {
            found = found->next_in_bucket;
        }
        return found;
    }

    template <class Visit>
    void for_each(Visit visit) {
        for (lane* next : buckets_) {
            while (next != nullptr) visit(*std::exchange(next, next->next_in_bucket));
        }
    }

    /// Comes before `insert`.
    void make_room() {
        if (size_ == buckets_.size()) rehash(std::max(least_buckets, 2 * size_));
    }

    void insert(std::unique_ptr<lane> added) noexcept {
        link(*added.release());
        ++size_;
    }

    std::unique_ptr<lane> extract(lane& gone) noexcept {
        lane** from = &bucket(gone.key->hash);
        while (*from != &gone) from = &(*from)->next_in_bucket;
        *from = gone.next_in_bucket;
        if (--size_ < buckets_.size() / 16 && buckets_.size() > kept_buckets) shrink();
        return std::unique_ptr<lane>(&gone);
    }

private:
    static constexpr std::size_t least_buckets = 8;
    static constexpr std::size_t kept_buckets = 1024;

    /// The standard hash of an integer or a pointer is the value itself, so its bits are spread.
    lane*& bucket(std::size_t hash) noexcept {
        constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
        return buckets_[hash * golden_ratio >> (64 - std::countr_zero(buckets_.size()))];
    }

    void link(lane& added) noexcept {
        added.next_in_bucket = std::exchange(bucket(added.key->hash), &added);
    }

    void rehash(std::size_t buckets) {
        lane_table resized;
        resized.buckets_.resize(buckets);
        for_each([&](lane& each) { resized.link(each); });
        buckets_.swap(resized.buckets_);
    }

    void shrink() noexcept try { rehash(buckets_.size() / 4); } catch (const std::bad_alloc&) {
        // The larger one will do.
    }

    std::vector<lane*> buckets_;
    std::size_t size_ = 0;
};

}  // namespace weir::detail
