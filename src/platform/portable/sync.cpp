// Sleeping on a word, with the standard library alone. `std::atomic::wait` will not do: it has no
// deadline, and its `notify` needs the word to be alive still.
//
// A sleeper stands in the bucket that its word's address hashes to. Invariants:
//  1. It reads the word and joins the bucket in one hold of the bucket's lock, and a waker takes
//     that lock after it has changed the word. So the sleeper sees the change or is found.
//  2. A sleeper is in its bucket exactly while `word` is set, and returns only after it has held
//     the lock. So it is notified under the lock, and never after it is gone.

#include <weir/detail/platform.hpp>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>

#include <weir/detail/chain.hpp>

namespace weir::detail::platform {
namespace {

struct sleeper {
    const void* word;
    links<sleeper> in_bucket{};
    std::condition_variable woken{};
};

struct alignas(cache_line) bucket {
    void remove(sleeper& one) noexcept {
        sleepers.erase(one);
        one.word = nullptr;
    }

    std::mutex lock;
    chain<sleeper, &sleeper::in_bucket> sleepers;  // the oldest first
};

constexpr int bucket_bits = 8;
using bucket_table = std::array<bucket, 1 << bucket_bits>;

/// Never destroyed: statics and detached threads may wait at any time.
bucket_table& buckets() noexcept {
    alignas(bucket_table) static std::byte memory[sizeof(bucket_table)];
    static auto* const table = ::new (static_cast<void*>(memory)) bucket_table;
    return *table;
}

bucket& bucket_of(const void* word) noexcept {
    // Words on threads' stacks differ only in their high bits, which the product spreads.
    constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(word) * golden_ratio;
    return buckets()[hash >> (64 - bucket_bits)];
}

void wake_up_to(std::size_t count, const void* word) noexcept {
    bucket& home = bucket_of(word);
    const std::lock_guard held(home.lock);
    for (sleeper* const one : home.sleepers) {
        if (one->word != word) continue;
        home.remove(*one);
        one->woken.notify_one();
        if (--count == 0) return;
    }
}

/// The child has none of the sleepers, nor the threads that held the locks.
[[gnu::constructor(101)]] void empty_after_forks() noexcept {
    buckets();  // now, so that no fork() finds it half made
    on_fork_in_child([] { std::construct_at(&buckets()); });
}

}  // namespace

void wait(const atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline) noexcept {
    if (has_passed(deadline)) return;
    bucket& home = bucket_of(&word);
    sleeper self{.word = &word};
    std::unique_lock held(home.lock);
    if (word.load() != expected) return;

    home.sleepers.push_back(self);
    if (deadline == never) {
        self.woken.wait(held);
    } else {
        // Some libraries move the deadline to the wall clock, where a distant one overflows.
        self.woken.wait_until(held, std::min(deadline, now() + std::chrono::hours(24)));
    }
    if (self.word != nullptr) home.remove(self);
}

void wake(const atomic<std::uint32_t>* word) noexcept {
    wake_up_to(SIZE_MAX, word);
}

void mutex::wake_one(const atomic<std::uint32_t>* word) noexcept {
    wake_up_to(1, word);
}

}  // namespace weir::detail::platform
