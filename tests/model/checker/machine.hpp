#pragma once

// The simulated machine, as instrumented code sees it. Everything here is compiled out of line and
// without instrumentation, so the checker's own books never look like the program's accesses.

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <source_location>

namespace model {

/// In one run, counting those that have ended.
inline constexpr unsigned most_threads = 10;

using site = std::source_location;
using vector_clock = std::array<std::uint16_t, most_threads>;
using time_point = std::chrono::time_point<std::chrono::steady_clock, std::chrono::nanoseconds>;

/// An atomic of any type. It gets its history of stores on first use.
class word {
public:
    enum class change : std::uint8_t { exchange, add, bit_and, bit_or };

    constexpr explicit word(std::uint64_t initial) noexcept : initial_(initial) {}

    std::uint64_t load(std::memory_order order, site where) const noexcept;
    void store(std::uint64_t value, std::memory_order order, site where) noexcept;

    /// `mask` covers the bits of the type.
    std::uint64_t modify(change how, std::uint64_t operand, std::uint64_t mask,
                         std::memory_order order, site where) noexcept;

    /// Returns what it found.
    std::uint64_t compare_exchange(std::uint64_t expected, std::uint64_t desired,
                                   std::memory_order success, std::memory_order failure,
                                   site where) noexcept;

    /// A futex. Neither call synchronises.
    void wait(std::uint64_t expected, time_point deadline, site where) const noexcept;
    static void wake(const void* address, site where) noexcept;

    void destroy() noexcept;

private:
    [[nodiscard]] unsigned history(const void* caller) const noexcept;

    std::uint64_t initial_;
    mutable unsigned history_ = 0;
};

class mutex {
public:
    constexpr mutex() noexcept = default;

    void lock(site where = site::current()) noexcept;
    void unlock(site where = site::current()) noexcept;

private:
    bool locked_ = false;
    vector_clock released_{};
};

/// Threads are numbered from zero, in the order in which they start. Throws if refused.
unsigned start_thread(void (*body)(void*), void* argument);
void join_thread(unsigned thread) noexcept;
bool has_ended(unsigned thread) noexcept;
unsigned this_thread() noexcept;

/// A variable that is made on first use, anew in each run.
struct variable {
    bool per_thread;
    std::size_t size;
    void (*construct)(void*);
    void (*destroy)(void*);
};
void* instance_of(const variable& wanted) noexcept;

}  // namespace model
