// Each thread keeps a small stack of spare blocks per size. A full stack spills a batch into the
// process's depot and an empty one draws a batch from it. Spare blocks hold no links.

#include <weir/detail/recycler.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <weir/detail/platform.hpp>

namespace weir::detail::recycler {
namespace {

constexpr std::size_t size_classes = 6;  // 64 bytes to 2 KB
constexpr std::size_t largest_block = cache_line << (size_classes - 1);
constexpr std::size_t depot_bytes = std::size_t{8} << 20;  // per class
constexpr std::align_val_t alignment{cache_line};

constexpr std::size_t class_of(std::size_t size) noexcept {
    // Never the width of zero, which would take a branch.
    const auto width = [](std::size_t value) {
        return 64 - std::countl_zero(std::uint64_t{value});
    };
    return static_cast<std::size_t>(width((size - 1) | (cache_line - 1)) - width(cache_line - 1));
}

constexpr std::size_t block_size(std::size_t size_class) noexcept {
    return cache_line << size_class;
}

constexpr std::size_t batch_size(std::size_t size_class) noexcept {
    return std::min<std::size_t>(128, 16384 / block_size(size_class));
}

struct stack {
    /// Another core may have freed these, and then has their lines.
    void* pop(std::size_t bytes) noexcept {
        constexpr std::uint32_t lookahead = 8;
        if (size > lookahead) {
            const auto* const coming = static_cast<std::byte*>(blocks[size - 1 - lookahead]);
            for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
                platform::prefetch_for_write(coming + offset);
            }
        }
        return blocks[--size];
    }

    /// Writes to every line of the top `count` blocks.
    void touch(std::uint32_t count, std::size_t bytes) const noexcept {
        for (void* const block : std::span(blocks, size).last(count)) {
            for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
                static_cast<std::byte*>(block)[offset] = {};
            }
        }
    }

    std::uint32_t size;
    std::uint32_t capacity;  // zero before the thread's first use and after its end

    /// On the heap: every thread of the process would have to clear a thread-local array at its
    /// start, and fault in its pages.
    void** blocks;
};

struct cache {
    std::array<stack, size_classes> stacks;
    bool closed;
};

/// The blocks that no thread holds. It needs no construction, and works on after its destruction
/// by keeping nothing, so that statics may allocate at any time.
class depot {
public:
    /// Moves up to `count` blocks onto `to`.
    void draw(std::size_t size_class, stack& to, std::size_t count) noexcept {
        if (!usable()) return;
        const std::lock_guard lock(mutex_);
        std::vector<void*>* from = spares_[size_class];
        if (from == nullptr) return;
        count = std::min(count, from->size());
        std::copy_n(from->data() + from->size() - count, count, to.blocks + to.size);
        from->resize(from->size() - count);
        to.size += static_cast<std::uint32_t>(count);
        unneeded_[size_class] = std::min(unneeded_[size_class], from->size());
    }

    /// Takes the top `count` blocks off `from`.
    void spill(std::size_t size_class, stack& from, std::size_t count) noexcept {
        from.size -= static_cast<std::uint32_t>(count);
        take(size_class, from.blocks + from.size, count);
    }

    void take(std::size_t size_class, void** first, std::size_t count) noexcept {
        if (!keep(size_class, first, count)) std::for_each_n(first, count, release);
    }

    bool stocked() noexcept {
        if (!usable()) return false;
        const std::lock_guard lock(mutex_);
        return spares_ != decltype(spares_){};
    }

    void trim(extent which, bool for_good = false) noexcept {
        if (!usable()) return;
        const std::lock_guard lock(mutex_);
        closed_ = closed_ || for_good;
        for (std::size_t size_class = 0; size_class != size_classes; ++size_class) {
            std::vector<void*>*& blocks = spares_[size_class];
            if (blocks == nullptr) continue;
            const std::size_t kept =
                which == all_spares ? 0 : blocks->size() - unneeded_[size_class];
            std::for_each(blocks->data() + kept, blocks->data() + blocks->size(), release);
            blocks->resize(kept);
            unneeded_[size_class] = kept;
            if (kept == 0) delete std::exchange(blocks, nullptr);
        }
    }

    /// The parent's depot may have been caught in mid-change, so the child leaves it be.
    void restart_after_fork() noexcept { std::construct_at(this); }

private:
    static void release(void* block) noexcept { ::operator delete(block, alignment); }
    static constexpr bool usable() noexcept { return platform::recycles_memory; }

    bool keep(std::size_t size_class, void** first, std::size_t count) noexcept try {
        if (!usable()) return false;
        const std::lock_guard lock(mutex_);
        if (closed_) return false;
        std::vector<void*>*& to = spares_[size_class];
        if (to == nullptr) to = new std::vector<void*>;
        if ((to->size() + count) * block_size(size_class) > depot_bytes) return false;
        to->insert(to->end(), first, first + count);
        return true;
    } catch (const std::bad_alloc&) {
        return false;
    }

    platform::mutex mutex_;
    std::array<std::vector<void*>*, size_classes> spares_{};
    std::array<std::size_t, size_classes> unneeded_{};  // the fewest since the last trim
    bool closed_ = false;
};

constinit depot shared;

const struct depot_lifetime {
    depot_lifetime() noexcept {
        platform::on_fork_in_child([] { shared.restart_after_fork(); });
    }
    ~depot_lifetime() { shared.trim(all_spares, true); }
} lifetime;

struct cache_closer {
    ~cache_closer() {
        flush();
        auto& own = platform::per_thread<cache>();
        for (const stack& spare : own.stacks) delete[] spare.blocks;
        own = {.stacks = {}, .closed = true};
    }
};

/// False if the thread has to do without.
bool open(std::size_t size_class, stack& spare) noexcept {
    if (spare.capacity != 0) return true;
    if (platform::per_thread<cache>().closed) return false;
    platform::per_thread<cache_closer>();
    const std::size_t capacity = 2 * batch_size(size_class);
    spare.blocks = new (std::nothrow) void*[capacity];
    if (spare.blocks != nullptr) spare.capacity = static_cast<std::uint32_t>(capacity);
    return spare.capacity != 0;
}

[[gnu::noinline]] void* refill_and_allocate(std::size_t size_class, stack& spare) {
    void* block = nullptr;
    stack single{.size = 0, .capacity = 1, .blocks = &block};
    stack& to = open(size_class, spare) ? spare : single;
    shared.draw(size_class, to, (to.capacity + 1) / 2);
    if (to.size == 0) return ::operator new(block_size(size_class), alignment);
    return to.pop(block_size(size_class));
}

[[gnu::noinline]] void spill_and_keep(std::size_t size_class, stack& spare, void* block) noexcept {
    if (!open(size_class, spare)) return shared.take(size_class, &block, 1);
    const std::uint32_t half = spare.size / 2;
    if (platform::prefetch_skips_shared_lines()) spare.touch(half, block_size(size_class));
    if (half != 0) shared.spill(size_class, spare, half);
    spare.blocks[spare.size++] = block;
}

}  // namespace

void* allocate(std::size_t size) {
    if (!platform::recycles_memory || size > largest_block) return ::operator new(size);
    const std::size_t size_class = class_of(size);
    stack& spare = platform::per_thread<cache>().stacks[size_class];
    return spare.size != 0 ? spare.pop(size) : refill_and_allocate(size_class, spare);
}

void deallocate(void* block, std::size_t size) noexcept {
    if (!platform::recycles_memory || size > largest_block) return ::operator delete(block);
    const std::size_t size_class = class_of(size);
    stack& spare = platform::per_thread<cache>().stacks[size_class];
    if (spare.size == spare.capacity) return spill_and_keep(size_class, spare, block);
    spare.blocks[spare.size++] = block;
}

void flush() noexcept {
    if (!platform::recycles_memory) return;
    auto& own = platform::per_thread<cache>();
    for (std::size_t size_class = 0; size_class != size_classes; ++size_class) {
        stack& spare = own.stacks[size_class];
        if (spare.size != 0) shared.spill(size_class, spare, spare.size);
    }
}

abstinence::abstinence() noexcept
    : was_closed_(std::exchange(platform::per_thread<cache>().closed, true)) {}

abstinence::~abstinence() {
    platform::per_thread<cache>().closed = was_closed_;
}

bool has_surplus() noexcept {
    return shared.stocked();
}

void trim(extent which) noexcept {
    shared.trim(which);
}

}  // namespace weir::detail::recycler
