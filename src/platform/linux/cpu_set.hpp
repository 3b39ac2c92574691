#pragma once

#include <sched.h>
#include <sys/types.h>

#include <array>
#include <cstddef>
#include <optional>

namespace weir::detail::platform {

/// A set of CPUs. The kernel refuses a plain `cpu_set_t` on a machine that could have more than
/// 1,024. This one has room for twice the most that Linux can be built for, and never allocates.
class cpu_set {
public:
    static constexpr std::size_t capacity = 16'384;

    /// Where a thread may run, by default the caller. Null if the system does not say.
    static std::optional<cpu_set> of_thread(pid_t thread = 0) noexcept {
        std::optional<cpu_set> allowed = std::make_optional<cpu_set>();
        if (sched_getaffinity(thread, bytes, allowed->parts_.data()) != 0) allowed.reset();
        return allowed;
    }

    /// Moves the calling thread onto those of these CPUs that it can have. On false, see `errno`.
    [[nodiscard]] bool confine_thread() const noexcept {
        return sched_setaffinity(0, bytes, parts_.data()) == 0;
    }

    void insert(std::size_t cpu) noexcept { CPU_SET_S(cpu, bytes, parts_.data()); }

    [[nodiscard]] bool contains(std::size_t cpu) const noexcept {
        return CPU_ISSET_S(cpu, bytes, parts_.data());
    }

    [[nodiscard]] std::size_t size() const noexcept {
        return static_cast<std::size_t>(CPU_COUNT_S(bytes, parts_.data()));
    }

    bool operator==(const cpu_set& other) const noexcept {
        return CPU_EQUAL_S(bytes, parts_.data(), other.parts_.data());
    }

private:
    static constexpr std::size_t bytes = capacity / 8;

    std::array<cpu_set_t, capacity / CPU_SETSIZE> parts_{};
};

}  // namespace weir::detail::platform
