#pragma once

#include <chrono>

#include "platform/thread.hpp"

namespace weir::detail {

/// Joins a thread that finished its work at `left_at`, if it is quite gone. Returns when to try
/// again, which is ever more rarely, or `never`.
///
/// A keeper cannot wait for it, since the user's thread-locals may take any time to destroy. Nor
/// can it wait for the pool's end: that may never come, and ThreadSanitizer then reports a leak.
inline time_point reap(platform::thread& leaver, time_point left_at) noexcept {
    constexpr std::chrono::milliseconds shortest_pause{1};
    if (!platform::has_try_join || !leaver.joinable() || leaver.try_join()) return never;
    const time_point now = platform::now();
    return later(now + shortest_pause, now - left_at);
}

}  // namespace weir::detail
