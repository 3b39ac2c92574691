#include "trace.hpp"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <ostream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace weir::detail {
namespace {

using nlohmann::json;

double in_microseconds(duration span) {
    return std::chrono::duration<double, std::micro>(span).count();
}

/// Bytes that are not UTF-8, as in a thread's name that was cut short, become U+FFFD.
std::string text_of(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string title_of(std::source_location where) {
    if (where.line() == 0) return "task";
    const std::string_view path = where.file_name();
    return std::string(path.substr(path.find_last_of("/\\") + 1)) + ':' +
           std::to_string(where.line());
}

/// Writes each event as it is made, since a whole document would be many times the recording.
class event_writer {
public:
    explicit event_writer(std::ostream& out) noexcept : out_(out) {}

    void name_pool(std::string_view name) {
        write({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", name}}}});
    }

    void add(const task_record& run, std::string_view state) {
        name_thread(run.thread);
        write({{"ph", "X"},
               {"name", title_of(run.posted_from)},
               {"tid", run.thread.id},
               {"ts", in_microseconds(run.started.time_since_epoch())},
               {"dur", in_microseconds(run.run_time)},
               {"args",
                {{"id", run.id},
                 {"state", state},
                 {"queue_us", in_microseconds(run.queue_time)},
                 {"posted_by", run.posted_from.function_name()}}}});
    }

    /// Call it for the longest first. Tasks that run one inside another end at the same instant.
    /// Perfetto rounds start and length apart, and drops a slice that overhangs by a nanosecond, so
    /// each ends a little before the one around it.
    void add_running(task_record run) {
        constexpr std::chrono::nanoseconds inset(100);
        run.run_time = std::max<duration>(run.run_time - inset * depths_[run.thread.id]++, {});
        add(run, "running");
    }

    void add(const load_sample& sample) {
        const auto count = [&](std::string_view name, json series) {
            write({{"ph", "C"},
                   {"name", name},
                   {"ts", in_microseconds(sample.taken.time_since_epoch())},
                   {"args", std::move(series)}});
        };
        count("tasks", {{"queued", sample.load.queued}, {"running", sample.load.running}});
        count("threads", {{"alive", sample.load.threads}});
    }

private:
    void name_thread(const thread_label& thread) {
        if (thread.name().empty() || !named_.insert(thread.id).second) return;
        write({{"ph", "M"},
               {"name", "thread_name"},
               {"tid", thread.id},
               {"args", {{"name", thread.name()}}}});
    }

    void write(json event) {
        event["pid"] = 1;  // the viewer's one process stands for the pool
        out_ << std::exchange(separator_, ",\n") << text_of(event);
    }

    std::ostream& out_;
    std::string_view separator_ = "\n";
    std::unordered_set<std::uint64_t> named_;
    std::unordered_map<std::uint64_t, int> depths_;  // of each thread's running tasks
};

}  // namespace

void write_json(std::ostream& out, const trace& recorded) {
    out.width(0);
    out << R"({"otherData":)"
        << text_of({{"overwritten_tasks", recorded.finished.overwritten},
                    {"overwritten_samples", recorded.samples.overwritten}})
        << R"(,"traceEvents":[)";
    event_writer events(out);
    events.name_pool(recorded.pool);
    for (const task_record& run : recorded.finished.items) {
        events.add(run, run.failed ? "failed" : "finished");
    }
    for (const task_record& run : recorded.running) events.add_running(run);
    for (const load_sample& sample : recorded.samples.items) events.add(sample);
    out << "\n]}\n" << std::flush;
}

}  // namespace weir::detail
