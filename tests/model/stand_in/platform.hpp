#pragma once

// The platform seam on the simulated machine. See native_platform.hpp for what each name means.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

#include "checker/machine.hpp"

namespace weir::detail::platform {

inline std::size_t segment_slots = 2;  // a scenario may change it while it makes a queue
inline constexpr std::size_t slots_ahead = 2;
inline constexpr std::size_t longest_run = 3;
inline constexpr std::chrono::nanoseconds spin_time{0};  // one look
inline constexpr std::size_t seats_per_pool = 2;
inline constexpr std::size_t seat_offsets = 1;
inline constexpr std::size_t bias_embargo = 1;
inline constexpr bool recycles_memory = false;

using model::mutex;
using model::time_point;

template <class T>
class atomic {
    using order = std::memory_order;
    using site = model::site;
    using change = model::word::change;
    static constexpr order seq_cst = std::memory_order_seq_cst;

public:
    constexpr atomic(T initial = {}) noexcept : word_(bits(initial)) {}
    atomic(const atomic&) = delete;
    atomic& operator=(const atomic&) = delete;
    constexpr ~atomic() {
        if (!std::is_constant_evaluated()) word_.destroy();
    }

    // NOLINTNEXTLINE(modernize-use-nodiscard): as in std::atomic
    T load(order how = seq_cst, site where = site::current()) const noexcept {
        return value(word_.load(how, where));
    }
    void store(T next, order how = seq_cst, site where = site::current()) noexcept {
        word_.store(bits(next), how, where);
    }

    T exchange(T next, order how = seq_cst, site where = site::current()) noexcept {
        return value(word_.modify(change::exchange, bits(next), mask, how, where));
    }
    T fetch_add(T step, order how = seq_cst, site where = site::current()) noexcept {
        return value(word_.modify(change::add, bits(step), mask, how, where));
    }
    T fetch_sub(T step, order how = seq_cst, site where = site::current()) noexcept {
        return value(word_.modify(change::add, -bits(step), mask, how, where));
    }
    T fetch_and(T kept, order how = seq_cst, site where = site::current()) noexcept {
        return value(word_.modify(change::bit_and, bits(kept), mask, how, where));
    }
    T fetch_or(T added, order how = seq_cst, site where = site::current()) noexcept {
        return value(word_.modify(change::bit_or, bits(added), mask, how, where));
    }

    bool compare_exchange_strong(T& expected, T next, order success, order failure,
                                 site where = site::current()) noexcept {
        const std::uint64_t wanted = bits(expected);
        const auto found = word_.compare_exchange(wanted, bits(next), success, failure, where);
        if (found != wanted) expected = value(found);
        return found == wanted;
    }
    bool compare_exchange_strong(T& expected, T next, order how = seq_cst,
                                 site where = site::current()) noexcept {
        const order failure = how == order::release   ? order::relaxed
                              : how == order::acq_rel ? order::acquire
                                                      : how;
        return compare_exchange_strong(expected, next, how, failure, where);
    }

    /// Never fails spuriously.
    bool compare_exchange_weak(T& expected, T next, order success, order failure,
                               site where = site::current()) noexcept {
        return compare_exchange_strong(expected, next, success, failure, where);
    }
    bool compare_exchange_weak(T& expected, T next, order how = seq_cst,
                               site where = site::current()) noexcept {
        return compare_exchange_strong(expected, next, how, where);
    }

    [[nodiscard]] const model::word& word() const noexcept { return word_; }

private:
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
    static constexpr std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * sizeof(T));

    static constexpr std::uint64_t bits(T from) noexcept {
        if constexpr (std::is_pointer_v<T>) {
            return from == nullptr ? 0 : reinterpret_cast<std::uintptr_t>(from);
        } else {
            return static_cast<std::uint64_t>(from) & mask;
        }
    }

    static T value(std::uint64_t from) noexcept {
        if constexpr (std::is_pointer_v<T>) {
            return reinterpret_cast<T>(from);
        } else {
            return static_cast<T>(from);
        }
    }

    model::word word_;
};

bool has_heavy_fence() noexcept;
void heavy_fence(model::site where = model::site::current()) noexcept;
inline void light_fence() noexcept {}

inline void prefetch(const void* /*address*/) noexcept {}
inline void prefetch_for_write(const void* /*address*/) noexcept {}

template <class T, bool PerThread>
inline constexpr model::variable variable_of{
    .per_thread = PerThread,
    .size = sizeof(T),  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    .construct = [](void* memory) { ::new (memory) T(); },
    .destroy = [](void* memory) { std::destroy_at(static_cast<T*>(memory)); }};

template <class T>
T& per_thread() noexcept {
    return *static_cast<T*>(model::instance_of(variable_of<T, true>));
}

template <class T>
T& per_process() noexcept {
    return *static_cast<T*>(model::instance_of(variable_of<T, false>));
}

time_point now() noexcept;

inline bool prefetch_skips_shared_lines() noexcept {
    return true;
}

inline void relax(unsigned /*rounds*/ = 1) noexcept {}
inline void yield() noexcept {}
void await_step(unsigned round, model::site where = model::site::current()) noexcept;

inline void wait(const atomic<std::uint32_t>& word, std::uint32_t expected, time_point deadline,
                 model::site where = model::site::current()) noexcept {
    word.word().wait(expected, deadline, where);
}

inline void wake(const atomic<std::uint32_t>* word,
                 model::site where = model::site::current()) noexcept {
    model::word::wake(word, where);
}

inline std::size_t usable_cpus() noexcept {
    return 2;
}

inline bool is_multiprocessor() noexcept {
    return true;
}

inline constexpr std::uint32_t fork_generation = 0;
inline void on_fork_in_child(void (* /*handler*/)()) noexcept {}

}  // namespace weir::detail::platform
