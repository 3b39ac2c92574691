#pragma once

#include <algorithm>
#include <cstdint>

#include <weir/detail/platform.hpp>

namespace weir::detail {

/// Polls before a sleep, for as long as that pays. Each poll that fails doubles the number of
/// sleeps that go without one, so a thread under a light load spends next to nothing on it.
/// Belongs to one thread.
class spinner {
public:
    /// Polls `ready()` every `pause` rounds of `platform::relax`. False means: go to sleep.
    template <class Predicate>
    bool spin(Predicate ready, unsigned pause = 1, time_point deadline = never) {
        if (!platform::is_multiprocessor()) return false;
        if (skips_ != 0) {
            --skips_;
            return false;
        }
        if (poll(ready, pause, deadline)) {
            penalty_ /= 2;
            return true;
        }
        skips_ = penalty_;
        penalty_ = std::min(2 * penalty_ + 1, most_skips);
        return false;
    }

private:
    static constexpr unsigned most_skips = 255;
    static constexpr unsigned rounds_per_clock_read = 64;

    template <class Predicate>
    static bool poll(Predicate& ready, unsigned pause, time_point deadline) {
        for (time_point end = never;;) {
            for (unsigned round = 0; round < rounds_per_clock_read; round += pause) {
                platform::relax(pause);
                if (ready()) return true;
                if (platform::spin_time.count() == 0) return false;
            }
            const time_point now = platform::now();
            if (end == never) end = std::min(deadline, now + platform::spin_time);
            if (now >= end) return false;
        }
    }

    unsigned skips_ = 0;
    unsigned penalty_ = 0;
};

}  // namespace weir::detail
