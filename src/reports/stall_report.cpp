#include <weir/stall_report.hpp>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include <weir/observer.hpp>

#include "object_pool/reports.hpp"
#include "reports/stats_text.hpp"
#include "wording.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t most_lines = 16;

/// So that no name can pass for a line of the report, or speak to a terminal.
std::string quoted(std::string_view name) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "\"";
    for (const char letter : name) {
        const auto code = static_cast<unsigned char>(letter);
        if (code < ' ' || code == 0x7f) {
            text += {'\\', 'x', digits[code / 16], digits[code % 16]};
        } else {
            if (letter == '"' || letter == '\\') text += '\\';
            text += letter;
        }
    }
    return text + '"';
}

std::string line_for(const task_record& run) {
    std::string text = to_text(run.run_time) + " on thread " + std::to_string(run.thread.id);
    if (!run.thread.name().empty()) text += ' ' + quoted(run.thread.name());
    text += ": task " + std::to_string(run.id);
    if (run.posted_from.line() == 0) return text + ", of a dispatcher, group, loop or continuation";
    return text + ", posted from " + to_text(run.posted_from);
}

std::string line_for(const lease_holder& holder) {
    return to_text(holder);
}

template <class T>
std::string lines_for(const std::vector<T>& all) {
    const std::size_t shown = std::min(all.size(), most_lines);
    std::string text;
    for (std::size_t i = 0; i != shown; ++i) text += "  " + line_for(all[i]) + '\n';
    if (shown != all.size()) text += "  and " + std::to_string(all.size() - shown) + " more\n";
    return text;
}

/// What keeps queued tasks from starting, or new ones from entering.
std::string obstacles(const thread_pool& pool, const thread_pool_stats& stats) {
    const std::size_t max_threads = pool.limits().max_threads;
    std::string text;
    if (pool.is_shut_down()) text += "  it is shut down\n";
    if (pool.paused()) text += "  it is paused\n";
    if (stats.running >= max_threads) {
        text += "  every thread is busy, and max_threads is " + std::to_string(max_threads) + '\n';
    }
    return text;
}

}  // namespace

std::string stall_section(const thread_pool& pool) {
    const thread_pool_stats stats = pool.stats();
    std::string text = "thread pool " + quoted(pool.name()) + ": " + to_text(stats) + '\n' +
                       obstacles(pool, stats) + lines_for(running_tasks(pool));
    if (stats.running != 0 && !tracks_tasks(pool)) {
        text += "  set track_tasks to see which tasks are running\n";
    }
    return text;
}

std::string stall_section(const std::string& name, const object_pool_stats& stats,
                          const std::vector<lease_holder>& holders) {
    return "object pool " + quoted(name) + ": " + to_text(stats) + '\n' + lines_for(holders);
}

std::string stall_section(const std::string& name, const dispatcher_stats& stats) {
    return "dispatcher " + quoted(name) + ": " + to_text(stats) + '\n';
}

}  // namespace weir::detail
