#include "reports/stats_text.hpp"

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "wording.hpp"

namespace weir::detail {
namespace {

struct figure {
    std::string_view name;
    std::uint64_t value;
};

std::string listed(std::initializer_list<figure> figures) {
    std::string text;
    for (const auto& [name, value] : figures) {
        text.append(text.empty() ? "" : " ").append(name).append("=").append(std::to_string(value));
    }
    return text;
}

/// Only the reasons that have occurred.
std::string by_reason(std::string_view name, const reason_counts& counts) {
    std::string text;
    for (const errc reason : reason_counts::reasons) {
        if (counts[reason] == 0) continue;
        text.append(" ").append(name).append(".");
        text += listed({{name_of(reason), counts[reason]}});
    }
    return text;
}

}  // namespace

std::string to_text(const thread_pool_stats& stats) {
    return listed({{"threads", stats.threads},
                   {"running", stats.running},
                   {"queued", stats.queued},
                   {"in_flight", stats.in_flight},
                   {"peak_threads", stats.peak_threads},
                   {"accepted", stats.accepted},
                   {"completed", stats.completed},
                   {"failed", stats.failed},
                   {"rejected", stats.rejected},
                   {"dropped", stats.dropped}}) +
           by_reason("rejected", stats.rejected_as) + by_reason("dropped", stats.dropped_as);
}

std::string to_text(const object_pool_stats& stats) {
    return listed({{"idle", stats.idle},
                   {"leased", stats.leased},
                   {"waiting", stats.waiting},
                   {"created", stats.created},
                   {"destroyed", stats.destroyed},
                   {"max_size", stats.max_size},
                   {"rejected", stats.rejected},
                   {"timed_out", stats.timed_out},
                   {"waits", stats.waits}}) +
           " wait_time=" + to_text(stats.wait_time);
}

std::string to_text(const dispatcher_stats& stats) {
    return listed({{"in_flight", stats.in_flight},
                   {"task_limit", stats.task_limit},
                   {"succeeded", stats.succeeded},
                   {"failed", stats.failed}});
}

}  // namespace weir::detail
