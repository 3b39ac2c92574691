#pragma once

// The seam's real side, which is the same for every back end in src/platform. Include
// <weir/detail/platform.hpp> instead.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include <weir/detail/export.hpp>

#if defined(__SANITIZE_ADDRESS__)
#define WEIR_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEIR_ADDRESS_SANITIZER
#endif
#endif

#if defined(__SANITIZE_THREAD__)
#define WEIR_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEIR_THREAD_SANITIZER
#endif
#endif

// ThreadSanitizer sees no synchronisation in code built without it, and would report races in
// correct programs. Such a mix fails to link instead, with this name as the message.
#ifdef WEIR_THREAD_SANITIZER
extern "C" WEIR_EXPORT bool weir_must_be_built_with_fsanitize_thread_like_this_program() noexcept;
namespace weir::detail {
inline const bool is_sanitized_too = weir_must_be_built_with_fsanitize_thread_like_this_program();
}
#endif

namespace weir::detail::platform {

// Sizes that a model checker shrinks.

/// The most slots in one segment of a queue.
inline constexpr std::size_t segment_slots = 256;

/// How far ahead a queue's slots are fetched.
inline constexpr std::size_t slots_ahead = 16;

/// The most tasks that a worker runs before it compares its pace with that of the others.
inline constexpr std::size_t longest_run = 1024;

/// How long a thread may poll before it sleeps: about the cost of sleeping and being woken.
inline constexpr std::chrono::nanoseconds spin_time = std::chrono::microseconds(50);

/// How many objects of one pool can be biased to one thread, and at how many places in the thread's
/// table a pool's run of seats may start.
inline constexpr std::size_t seats_per_pool = 8;
inline constexpr std::size_t seat_offsets = 32;

/// How many borrows go without a bias once an object has changed hands: enough to dwarf the cost of
/// a `heavy_fence`.
inline constexpr std::size_t bias_embargo = 512;

/// Recycled memory would hide a use after free from the sanitizer.
#ifdef WEIR_ADDRESS_SANITIZER
inline constexpr bool recycles_memory = false;
#else
inline constexpr bool recycles_memory = true;
#endif

// Memory.

template <class T>
using atomic = std::atomic<T>;

/// A `light_fence` and a `heavy_fence` together order like two sequentially consistent fences, with
/// the whole cost on the heavy side. Begin to use them only while `has_heavy_fence()`. That turns
/// false for good if the system withdraws its help, after which a heavy fence works but is slow.
WEIR_EXPORT bool has_heavy_fence() noexcept;
WEIR_EXPORT void heavy_fence() noexcept;
inline void light_fence() noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
}

inline void prefetch(const void* address) noexcept {
    __builtin_prefetch(address);
}

inline void prefetch_for_write(const void* address) noexcept {
#ifdef __x86_64__
    asm("prefetchw (%0)" : : "r"(address));  // the builtin emits this only under -mprfchw
#else
    __builtin_prefetch(address, 1);
    asm("");  // or GCC drops the calls of a function that does nothing else
#endif
}

/// Whether `prefetch_for_write` leaves a line shared if this core still has a copy. A locked
/// instruction after a store there then waits for the other copies to go. So the last reader of
/// memory that returns to its writer should write to it, which ends the writer's copy.
inline bool prefetch_skips_shared_lines() noexcept {
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

/// True if the calling thread does its own cleaning up, as the library's threads do, and will call
/// `cleanup(object)` when it ends.
WEIR_EXPORT bool take_cleanup(void (*cleanup)(void*), void* object) noexcept;

/// The calling thread's own `T`, made on first use and destroyed when the thread ends. Keep `T`
/// trivial on a fast path, and wherever it may be used from another thread-local's destructor.
template <class T>
WEIR_EXPORT T& per_thread() noexcept {
    if constexpr (std::is_trivially_destructible_v<T>) {
        static thread_local T value;
        return value;
    } else {
        alignas(T) static thread_local std::byte memory[sizeof(T)];
        static thread_local T* value = nullptr;
        if (value == nullptr) {
            value = ::new (static_cast<void*>(memory)) T();
            if (!take_cleanup([](void* own) { static_cast<T*>(own)->~T(); }, value)) {
                static thread_local const struct destroyer {
                    ~destroyer() { value->~T(); }
                } at_thread_exit;
            }
        }
        return *value;
    }
}

/// The process's one `T`. Keep `T` constant-initialised and trivial to destroy, so that statics may
/// use it at any time.
template <class T>
WEIR_EXPORT T& per_process() noexcept {
    static T value;
    return value;
}

// Time.

using time_point = std::chrono::time_point<std::chrono::steady_clock, std::chrono::nanoseconds>;

inline time_point now() noexcept {
    return std::chrono::steady_clock::now();
}

// Waiting.

/// Idles for `rounds` of some tens of nanoseconds, inside a loop that waits for another thread.
inline void relax(unsigned rounds = 1) noexcept {
    for (; rounds != 0; --rounds) {
#if defined(__x86_64__) || defined(__i386__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("isb");
#endif
    }
}

/// Lets another thread have this CPU, if one is waiting for it.
WEIR_EXPORT void yield() noexcept;

/// One round of waiting for a step that another thread has begun and cannot signal. Later rounds
/// give up the CPU, which that thread may need.
WEIR_EXPORT void await_step(unsigned round) noexcept;

/// Sleeps while `word` holds `expected`, until `deadline` at most. May return for no reason.
WEIR_EXPORT void wait(const atomic<std::uint32_t>& word, std::uint32_t expected,
                      time_point deadline) noexcept;

/// Wakes every thread that waits on `word`. Never reads it, so it may be gone by now.
WEIR_EXPORT void wake(const atomic<std::uint32_t>* word) noexcept;

/// A lock for short sections. It may be destroyed as soon as it can be locked.
///
/// States: unlocked, locked, and contended (locked, and a thread may be asleep on it).
class WEIR_EXPORT mutex {
public:
    constexpr mutex() noexcept = default;

    void lock() noexcept {
        std::uint32_t seen = unlocked;
        // Acquire: pairs with unlock().
        if (!state_.compare_exchange_strong(seen, locked, std::memory_order_acquire)) lock_slowly();
    }

    void unlock() noexcept {
        // Release: pairs with lock().
        if (state_.exchange(unlocked, std::memory_order_release) == contended) wake_one(&state_);
    }

private:
    static constexpr std::uint32_t unlocked = 0, locked = 1, contended = 2;

    void lock_slowly() noexcept;
    static void wake_one(const atomic<std::uint32_t>* word) noexcept;

    atomic<std::uint32_t> state_{unlocked};
};

// The process.

/// The CPUs that the calling thread may use. On Linux: its affinity, capped by the cgroup's quota.
WEIR_EXPORT std::size_t usable_cpus() noexcept;

/// Whether another thread of the process can run while this one polls. A hint, and cheap.
WEIR_EXPORT bool is_multiprocessor() noexcept;

/// Changes in the child of a fork(), where no other thread of the parent exists.
WEIR_EXPORT extern std::uint32_t fork_generation;

/// Has `handler` called in the child of every later fork().
WEIR_EXPORT void on_fork_in_child(void (*handler)()) noexcept;

}  // namespace weir::detail::platform
