#include "fixture.hpp"

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <cstdlib>
#include <ctime>
#include <new>

namespace {

thread_local int clock_read_count = 0;
thread_local int allocations_until_failure = 0;
std::atomic<long> live_blocks = 0;

}  // namespace

// Elsewhere the clock and the allocator cannot be watched like this.
#ifdef __linux__
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): theirs are reserved names

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
    ++clock_read_count;
    return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
}

// Weak, because Clang's sanitizers bring their own.
[[gnu::weak]] void* operator new(std::size_t size, std::align_val_t alignment,
                                 const std::nothrow_t&) noexcept {
    if (allocations_until_failure != 0) {
        if (--allocations_until_failure == 0) return nullptr;
    }
    void* block = nullptr;
    if (posix_memalign(&block, static_cast<std::size_t>(alignment), size) != 0) return nullptr;
    live_blocks.fetch_add(1, std::memory_order_relaxed);  // orders nothing, so hides no race
    return block;
}

[[gnu::weak]] void* operator new(std::size_t size, std::align_val_t alignment) {
    void* const block = operator new(size, alignment, std::nothrow);
    if (block == nullptr) throw std::bad_alloc();
    return block;
}

[[gnu::weak]] void operator delete(void* block, std::align_val_t) noexcept {
    if (block != nullptr) live_blocks.fetch_sub(1, std::memory_order_relaxed);
    std::free(block);
}

[[gnu::weak]] void operator delete(void* block, std::size_t, std::align_val_t alignment) noexcept {
    operator delete(block, alignment);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

namespace object_pool_test {

int clock_reads() {
    return clock_read_count;
}

bool sees_allocations() {
    const long before = live_blocks;
    const weir::object_pool<int> probe([] { return 0; });
    return live_blocks != before;
}

long aligned_blocks() {
    return live_blocks;
}

void fail_aligned_allocation(int nth) {
    allocations_until_failure = nth;
}

widget::widget(workshop& maker) : home(maker), id(++maker.made) {
    const int now = ++home.alive;
    for (int seen = home.peak; seen < now && !home.peak.compare_exchange_weak(seen, now);) {
    }
}

widget::~widget() {
    if (home.before_destroy) home.before_destroy();
    --home.alive;
}

void await(const std::function<bool()>& reached) {
    EXPECT_TRUE(support::eventually(reached));
}

void await_waiters(const pool& widgets, std::size_t count) {
    await([&] { return widgets.stats().waiting == count; });
}

void let_waiters_age(pool& widgets) {
    EXPECT_FALSE(widgets.try_acquire_for(2ms));
}

void elsewhere(const std::function<void()>& body) {
    std::thread(body).join();
}

void settle_in(pool& widgets) {
    for (std::size_t i = 0; i != weir::detail::platform::bias_embargo + 2; ++i) {
        ++widgets.acquire()->uses;
    }
}

std::vector<lease> take(pool& widgets, std::size_t count) {
    std::vector<lease> taken(count);
    for (lease& one : taken) one = widgets.acquire();
    return taken;
}

std::string books(const pool& widgets) {
    const weir::object_pool_stats now = widgets.stats();
    return "idle " + std::to_string(now.idle) + ", leased " + std::to_string(now.leased) +
           ", created " + std::to_string(now.created) + ", destroyed " +
           std::to_string(now.destroyed);
}

resident::resident(pool& widgets)
    : thread_([this, &widgets] {
          settle_in(widgets);
          stage_ = 1;
          while (stage_ == 1) stage_.wait(1);  // a load that ThreadSanitizer can see
      }) {
    await([this] { return stage_ == 1; });
}

resident::~resident() {
    stage_ = 2;
    stage_.notify_one();
}

}  // namespace object_pool_test
