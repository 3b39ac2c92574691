#pragma once

// Memory for things that one thread makes and another frees: large callables, future states and
// dispatched items. Blocks cross between threads in batches, so most calls share nothing.

#include <cstddef>
#include <new>

#include <weir/detail/export.hpp>

namespace weir::detail::recycler {

/// Aligned as by `operator new`, which also serves the sizes that are too large to recycle.
WEIR_EXPORT void* allocate(std::size_t size);
WEIR_EXPORT void deallocate(void* block, std::size_t size) noexcept;

/// Gives up the calling thread's spare blocks. For a thread that is about to idle.
WEIR_EXPORT void flush() noexcept;

/// While one exists, a thread that has no spares of a size goes on without. Getting its first ones
/// can mean a wait for the dynamic loader, and keeps the library from being unloaded.
class abstinence {
public:
    abstinence() noexcept;
    abstinence(const abstinence&) = delete;
    abstinence& operator=(const abstinence&) = delete;
    ~abstinence();

private:
    bool was_closed_;
};

/// Whether repeated calls of `trim` would free anything.
WEIR_EXPORT bool has_surplus() noexcept;

/// Frees spare blocks that no thread holds: all, or those not needed since the last call.
enum extent : bool { unneeded_spares, all_spares };
WEIR_EXPORT void trim(extent which) noexcept;

/// A base that makes `new` and `delete` of a class recycle.
struct recycled {
    // NOLINTNEXTLINE(misc-new-delete-overloads): its partner is the sized form
    static void* operator new(std::size_t size) { return allocate(size); }
    static void operator delete(void* block, std::size_t size) noexcept { deallocate(block, size); }

    static void* operator new(std::size_t size, std::align_val_t alignment) {
        return ::operator new(size, alignment);
    }
    static void operator delete(void* block, std::align_val_t alignment) noexcept {
        ::operator delete(block, alignment);
    }
};

}  // namespace weir::detail::recycler
