#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <utility>

#include <weir/dispatcher.hpp>

#include "properties/script.hpp"
#include "support/gate.hpp"

namespace properties {
namespace {

using namespace std::chrono_literals;
using weir::errc;

constexpr std::size_t threads = 3;

/// An item is reported as its number, plus one of these.
constexpr std::size_t as_thrown = 1000, as_cancelled = 2000;

struct attempt {
    [[nodiscard]] std::size_t name() const { return 10 * item + earlier; }
    [[nodiscard]] bool throws() const { return earlier < item % 4; }
    [[nodiscard]] bool is_hopeless() const { return item % 7 == 6; }

    std::size_t item;
    std::size_t earlier = 0;
};

struct hopeless : std::domain_error {
    using domain_error::domain_error;
};

/// A wait for a time is either none or longer than any script, so the model needs no clock.
struct setup {
    enum class timing : std::uint8_t { none, never_due, soon_due };

    bool ordered = false;
    std::size_t limit = 0;
    bool concurrent_callbacks = false;
    std::size_t keys = 0;
    std::size_t attempts = 1;
    bool pauses = false;
    bool starts_one_try = false;  // by its rate limit
    timing time_limit = timing::none;
};

setup plain(step options) {
    return {.ordered = options.choose(2) == 1, .limit = 1 + options.choose(8)};
}

setup with_pipeline(step options) {
    const std::size_t reporting = options.choose(3);
    const std::size_t retry = options.choose(9);
    return {.ordered = reporting == 1,
            .limit = 1 + options.choose(8),
            .concurrent_callbacks = reporting == 2,
            .keys = options.choose(6),
            .attempts = 1 + retry % 3,
            .pauses = retry >= 6,
            .starts_one_try = options.choose(8) == 7,
            .time_limit = static_cast<setup::timing>(options.choose(3))};
}

struct dispatcher_model : setup {
    [[nodiscard]] std::size_t in_flight() const { return accepted - reports.size(); }

    void settle() {
        for (; !queue.empty() && (cancelled || running.size() != threads); queue.pop_front()) {
            take(queue.front());
        }
        while (!done.empty() && (!ordered || done.begin()->first == reports.size())) {
            reports.push_back(done.begin()->first + done.begin()->second);
            done.erase(done.begin());
        }
    }

    void take(attempt next) {
        ++tickets;
        if (keys != 0 && next.item == sorted) {
            std::deque<std::size_t>& lane = lanes[sorted++ % keys];
            lane.push_back(next.item);
            if (lane.size() != 1) return;
        }
        if (cancelled) return finish(next.item, as_cancelled);
        if (starts_one_try && !started.empty()) return waiting.push_back(next);
        running.emplace(next.name(), next);
        started.insert(next.name());
    }

    void end(attempt last) {
        if (cancelled || time_limit == timing::soon_due) stopped.insert(last.name());
        if (!last.throws()) return finish(last.item, 0);
        if (++last.earlier == attempts || last.is_hopeless() || cancelled) {
            return finish(last.item, as_thrown);
        }
        (pauses ? waiting : queue).push_back(last);
    }

    void finish(std::size_t item, std::size_t how) {
        done[item] = how;
        if (keys == 0) return;
        std::deque<std::size_t>& lane = lanes[item % keys];
        lane.pop_front();
        if (!lane.empty()) queue.push_back({lane.front()});
    }

    void cancel() {
        cancelled = true;
        for (const attempt next : std::exchange(waiting, {})) queue.push_back(next);
    }

    bool closed = false;
    bool cancelled = false;
    std::size_t accepted = 0;
    std::size_t sorted = 0;
    std::size_t tickets = 0;  // that the pool has started
    std::deque<attempt> queue = {};
    std::deque<attempt> waiting = {};  // for their time
    std::map<std::size_t, std::deque<std::size_t>> lanes = {};
    std::map<std::size_t, attempt> running = {};
    std::map<std::size_t, std::size_t> done = {};  // item, and how it is to be reported
    std::set<std::size_t> started = {};
    std::set<std::size_t> stopped = {};  // the tries that ended with stop requested
    figures reports = {};
};

class dispatcher_rig {
public:
    explicit dispatcher_rig(const setup& chosen)
        : model_{chosen},
          items_(
              pool_,
              [this] {
                  return
                      [this](attempt& next, const std::stop_token& stop) { process(next, stop); };
              },
              options_for(chosen)) {
        tell("ordered, task_limit, concurrent_callbacks, keys",
             {chosen.ordered, chosen.limit, chosen.concurrent_callbacks, chosen.keys});
        tell("attempts, pauses, starts_one_try, time_limit",
             {chosen.attempts, chosen.pauses, chosen.starts_one_try,
              static_cast<std::size_t>(chosen.time_limit)});
    }

    ~dispatcher_rig() {
        items_.cancel();
        jobs_.release_all();
    }

    void play(step next) {
        const std::size_t action = next.choose(64);
        if (action < 28) return push();
        if (action < 56) return finish(next);
        if (action < 62) return set_task_limit(next);
        close(action == 63);
    }

    void compare() {
        model_.settle();
        check_settles([&] { return jobs_.started(); }, sorted(model_.started));
        check_settles([&] { return sorted(read(stopped_)); }, sorted(model_.stopped));
        check_settles([&] { return comparable(read(reports_)); }, comparable(model_.reports));
        check_settles([&] { return figures{items_.stats().in_flight}; }, {model_.in_flight()});
        if (!model_.cancelled) {
            // An item that waits holds no thread, and costs no task until its wait ends.
            check_settles([&] { return figures{pool_.stats().completed}; },
                          {model_.tickets - model_.running.size()});
        }
        const bool is_idle = model_.in_flight() == 0;
        check(items_.wait_for(is_idle ? weir::forever : weir::duration()) == is_idle);
    }

private:
    weir::dispatcher_options<attempt> options_for(const setup& chosen) {
        weir::dispatcher_options<attempt> options{
            .task_limit = chosen.limit,
            .ordered = chosen.ordered,
            .on_result = [this](const attempt& last) { note(reports_, last.item); },
            .on_error =
                [this](const attempt& last, const std::exception_ptr& error) {
                    note(reports_, last.item + kind_of(error));
                },
            .retry = {.attempts = chosen.attempts,
                      .backoff = chosen.pauses ? 24h : 0h,
                      .max_backoff = 24h,
                      .when = is_worth_retrying},
            .rate_limit = chosen.starts_one_try ? 1e-6 : 0,
            .concurrent_callbacks = chosen.concurrent_callbacks};
        if (chosen.time_limit == setup::timing::never_due) options.time_limit = 24h;
        if (chosen.time_limit == setup::timing::soon_due) options.time_limit = 20us;
        if (chosen.keys != 0) {
            options.order_key = [keys = chosen.keys](const attempt& of) { return of.item % keys; };
        }
        return options;
    }

    void push() {
        tell("push", {model_.accepted});
        const attempt first{model_.accepted};
        if (model_.closed || model_.in_flight() >= model_.limit) {
            const errc expected = model_.closed ? errc::closed : errc::full;
            return check(items_.try_push(first).reason() == expected);
        }
        // With patience: a place is freed just after its item's report can be seen.
        check(static_cast<bool>(items_.try_push_for(20s, first)));
        model_.queue.push_back(first);
        ++model_.accepted;
    }

    void finish(step next) {
        if (model_.running.empty()) return;
        const attempt last = model_.running.extract(next.choose_from(model_.running)).mapped();
        tell("finish", {last.item, last.earlier});
        jobs_.release(last.name());
        model_.end(last);
    }

    void set_task_limit(step next) {
        model_.limit = 1 + next.choose(8);
        tell("set_task_limit", {model_.limit});
        items_.set_task_limit(model_.limit);
    }

    void close(bool cancels) {
        tell(cancels ? "cancel" : "close");
        model_.closed = true;
        if (!cancels) return items_.close();
        items_.cancel();
        model_.cancel();
    }

    void process(attempt& next, const std::stop_token& stop) {
        const attempt own = std::exchange(next, {next.item, next.earlier + 1});
        jobs_.run(own.name());
        if (model_.time_limit == setup::timing::soon_due) {
            support::gate stopped;
            const std::stop_callback on_stop(stop, [&] { stopped.open(); });
            stopped.wait();
        }
        if (stop.stop_requested()) note(stopped_, own.name());
        if (!own.throws()) return;
        if (own.is_hopeless()) throw hopeless("as planned");
        throw std::domain_error("as planned");
    }

    static bool is_worth_retrying(const std::exception_ptr& error) try {
        std::rethrow_exception(error);
    } catch (const hopeless&) {
        return false;
    } catch (const std::domain_error&) {
        return true;
    }

    static std::size_t kind_of(const std::exception_ptr& error) try {
        std::rethrow_exception(error);
    } catch (const std::domain_error&) {
        return as_thrown;
    } catch (const weir::error& reason) {
        return reason.code() == errc::cancelled ? as_cancelled : 0;
    }

    void note(figures& list, std::size_t entry) {
        const std::lock_guard lock(mutex_);
        list.push_back(entry);
    }

    figures read(const figures& list) {
        const std::lock_guard lock(mutex_);
        return list;
    }

    static figures sorted(const auto& entries) {
        figures all(entries.begin(), entries.end());
        std::ranges::sort(all);
        return all;
    }

    /// Keeps only as much of the order as is promised.
    [[nodiscard]] figures comparable(const figures& reports) const {
        if (model_.ordered) return reports;
        if (model_.keys == 0) return sorted(reports);
        figures by_key;
        for (std::size_t key = 0; key != model_.keys; ++key) {
            for (const std::size_t entry : reports) {
                if (entry % as_thrown % model_.keys == key) by_key.push_back(entry);
            }
        }
        return by_key;
    }

    dispatcher_model model_;
    held_jobs jobs_;
    std::mutex mutex_;
    figures reports_;
    figures stopped_;
    weir::thread_pool pool_{{.max_threads = threads}};
    weir::dispatcher<attempt> items_;
};

template <setup (*Choose)(step)>
struct rig_for : dispatcher_rig {
    explicit rig_for(step options) : dispatcher_rig(Choose(options)) {}
};

TEST(Properties, ADispatcherFollowsItsModel) {
    EXPECT_TRUE(follows_its_model<rig_for<plain>>());
}

TEST(Properties, ADispatcherWithPipelineOptionsFollowsItsModel) {
    EXPECT_TRUE(follows_its_model<rig_for<with_pipeline>>());
}

}  // namespace
}  // namespace properties
