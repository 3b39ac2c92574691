// Observers that come and go on the shared pool, and stall reports on it.

#include <chrono>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <thread>

#include <weir/observer.hpp>
#include <weir/stall_report.hpp>

#include "soak/actor.hpp"

namespace soak {
namespace {

class observers final : public actor {
public:
    explicit observers(weir::thread_pool& shared) : pool_(shared) {}

    std::uint64_t step() override {
        // Most of the time there is none, so that the others' tasks take the plain path too.
        std::this_thread::sleep_for(std::chrono::milliseconds(roll(50)));
        const auto own = std::make_shared<listener>(alive_);
        const weir::observation visit(pool_, own);
        const auto report = [this] { return weir::stall_report(pool_); };
        require(pool_.submit(report).get().find(" on thread ") != std::string::npos,
                "a stall report lists a running task");
        require(own->heard == 1, "an observer hears of a task once, before its future is ready");
        return 1;
    }

    void settle() override {
        require(alive_ == 0, "no observer outlives its last call");
        require(weir::running_tasks(pool_).empty(), "an idle pool lists no task");
    }

private:
    /// Counts the tasks that were posted from this file.
    struct listener final : weir::task_observer {
        explicit listener(counter& alive) : life(alive) {}

        void on_finished(const weir::task_record& run) noexcept override {
            constexpr std::string_view here = std::source_location::current().file_name();
            if (run.posted_from.file_name() == here) ++heard;
        }

        tracer life;
        counter heard{0};
    };

    weir::thread_pool& pool_;
    counter alive_{0};
};

const cast_member<observers> observers_member("observers", 1);

}  // namespace
}  // namespace soak
