#include "checker/scheduler.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <system_error>
#include <utility>

#include "checker/controls.hpp"
#include "checker/memory.hpp"
#include "checker/relacy.hpp"
#include "checker/trace.hpp"
#include "checker/variables.hpp"
#include "stand_in/platform.hpp"

namespace model::scheduler {
namespace {

/// Also keeps the threads' clocks, which tick at most a few times a step, within 16 bits.
constexpr unsigned most_steps = 8000;

struct thread {
    enum class status : std::uint8_t { ready, asleep, spinning, settling, ended };

    void (*body)(void*) = nullptr;
    void* argument = nullptr;
    vector_clock start_and_end{};
    status state = status::ready;
    const bool* busy = nullptr;
    const void* address = nullptr;
    time_point deadline;
    bool has_news = true;  // another look at memory could differ from its last
};

struct run_state {
    std::array<thread, most_threads> threads;
    unsigned started = 1;
    unsigned steps = 0;
    bool exploring = false;
    time_point now = start_of_time;
    std::chrono::nanoseconds idle_time{0};
    unsigned threads_to_refuse = 0;
    bool has_heavy_fence = true;
    bool seems_runnable = false;
};

void (*current_scenario)() = nullptr;
search* current_search = nullptr;
std::size_t run_count = 0;
run_state world;

thread& self() noexcept {
    return world.threads[relacy::running];
}

std::span<thread> threads() noexcept {
    return std::span(world.threads).first(world.started);
}

template <class Predicate>
thread_set threads_where(Predicate holds) noexcept {
    thread_set found = 0;
    for (unsigned i = 0; i != world.started; ++i) found |= holds(world.threads[i]) ? 1U << i : 0;
    return found;
}

/// Makes ready the threads in the given state that `is_due`, and returns them.
template <class Predicate>
thread_set rouse(thread::status state, Predicate is_due) noexcept {
    return threads_where([&](thread& one) {
        if (one.state != state || !is_due(one)) return false;
        one.state = thread::status::ready;
        return true;
    });
}

time_point next_deadline() noexcept {
    time_point next = horizon;
    for (const thread& one : threads()) {
        if (one.state == thread::status::asleep) next = std::min(next, one.deadline);
    }
    return next;
}

thread_set advance_clock() noexcept {
    world.now = next_deadline();
    trace::add("...the clock jumps", {}, &world.now,
               static_cast<std::uint64_t>((world.now - start_of_time).count()));
    return rouse(thread::status::asleep, [](const thread& one) {
        return one.deadline <= world.now || one.address == &world.now;
    });
}

/// When no thread can run.
thread_set pass_time() noexcept {
    if (next_deadline() != horizon) {
        world.idle_time += next_deadline() - world.now;
        return advance_clock();
    }
    const thread_set settled = rouse(thread::status::settling, [](const thread&) { return true; });
    if (settled == 0) trace::fail("deadlock");
    return settled;
}

unsigned choose_thread(bool may_go_on) noexcept {
    if (++world.steps > most_steps) trace::fail("livelock");
    const thread_set own = 1U << relacy::running;
    thread_set ready = threads_where([](const thread& one) {
        return one.state == thread::status::ready && (one.busy == nullptr || !*one.busy);
    });
    if (ready == 0) {
        ready = pass_time();
    } else if (next_deadline() != horizon && happens(upset::early_time_out)) {
        const thread_set rivals = may_go_on && (ready & own) != 0 ? own : ready;
        return current_search->pick(advance_clock() | rivals, {});
    } else if (may_go_on && (ready & own) != 0) {
        return world.exploring ? current_search->pick(ready, relacy::running) : relacy::running;
    }
    return world.exploring ? current_search->pick(ready, {})
                           : static_cast<unsigned>(std::countr_zero(ready));
}

void reschedule(bool may_go_on) noexcept {
    const unsigned next = choose_thread(may_go_on);
    if (next != relacy::running) relacy::switch_to(next);
}

void block(thread::status state) noexcept {
    self().state = state;
    reschedule(false);
}

}  // namespace

std::size_t run(void (*scenario)(), search& schedules) {
    current_scenario = scenario;
    current_search = &schedules;
    run_count = 0;
    relacy::simulate();
    return run_count;
}

void step(const bool* busy) noexcept {
    self().busy = busy;
    reschedule(true);
    self().busy = nullptr;
}

void note_write() noexcept {
    for (thread& other : threads()) other.has_news = other.has_news || &other != &self();
    rouse(thread::status::spinning, [](const thread&) { return true; });
}

void sleep(const void* address, time_point deadline) noexcept {
    if (deadline <= world.now) return;
    self().address = address;
    self().deadline = deadline;
    block(thread::status::asleep);
}

bool has_sleepers(const void* address) noexcept {
    return 0 != threads_where([&](const thread& one) {
               return one.state == thread::status::asleep && one.address == address;
           });
}

void wake(const void* address) noexcept {
    rouse(thread::status::asleep, [&](const thread& one) { return one.address == address; });
}

bool happens(upset kind) noexcept {
    return world.exploring && current_search->happens(kind);
}

void begin_run() noexcept {
    ++run_count;
    world = {};
    world.threads[0].body = [](void* /*unused*/) { current_scenario(); };
    trace::begin_run();
    variables::begin_run();
    memory::begin_run();
}

void run_thread() noexcept {
    relacy::acquire(self().start_and_end);
    self().body(self().argument);
    variables::end_thread();
    trace::add("ends", {});
    relacy::release(self().start_and_end);
    self().state = thread::status::ended;
    wake(&self());
}

bool reads_stale() noexcept {
    if (!happens(upset::stale_load)) return false;
    self().has_news = true;
    return true;
}

std::optional<unsigned> successor() noexcept {
    const auto is_alive = [](const thread& one) { return one.state != thread::status::ended; };
    if (threads_where(is_alive) == 0) return std::nullopt;
    return choose_thread(false);
}

bool end_run() noexcept {
    if (!world.exploring) trace::fail("the scenario never calls explore()");
    memory::end_run();
    return current_search->advance();
}

}  // namespace model::scheduler

namespace model {

using scheduler::world;

unsigned start_thread(void (*body)(void*), void* argument) {
    if (world.threads_to_refuse != 0) {
        --world.threads_to_refuse;
        trace::add("is refused a thread", {});
        throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
    }
    if (world.started == most_threads) trace::fail("the scenario starts too many threads");
    scheduler::thread& fresh = world.threads[world.started];
    fresh.body = body;
    fresh.argument = argument;
    relacy::release(fresh.start_and_end);
    trace::add("starts thread", {}, &fresh, world.started);
    return world.started++;
}

void join_thread(unsigned thread) noexcept {
    const scheduler::thread& other = world.threads[thread];
    trace::add("joins thread", {}, &other, thread);
    if (other.state != scheduler::thread::status::ended)
        scheduler::sleep(&other, time_point::max());
    relacy::acquire(other.start_and_end);
}

bool has_ended(unsigned thread) noexcept {
    return world.threads[thread].state == scheduler::thread::status::ended;
}

unsigned this_thread() noexcept {
    return relacy::running;
}

void explore() noexcept {
    world.exploring = true;
    world.idle_time = {};
    trace::add("---- the search begins", {});
}

void wind_down() noexcept {
    scheduler::current_search->wind_down();
}

void yield() noexcept {
    scheduler::reschedule(false);
}

void sleep_for(std::chrono::nanoseconds span, site where) noexcept {
    trace::add("sleeps a while", where);
    scheduler::sleep(nullptr, world.now + span);
}

void sleep_until_a_time_out(site where) noexcept {
    trace::add("sleeps until the clock jumps", where);
    scheduler::sleep(&world.now, time_point::max());
}

void settle(site where) noexcept {
    trace::add("lets the others settle", where);
    scheduler::block(scheduler::thread::status::settling);
}

std::chrono::nanoseconds idle_time() noexcept {
    return world.idle_time;
}

void refuse_threads(unsigned count) noexcept {
    world.threads_to_refuse = count;
}

void refuse_heavy_fence() noexcept {
    world.has_heavy_fence = false;
}

void seem_runnable(bool runnable) noexcept {
    world.seems_runnable = runnable;
}

bool seems_runnable() noexcept {
    return world.seems_runnable;
}

}  // namespace model

namespace weir::detail::platform {

using model::scheduler::world;

time_point now() noexcept {
    return world.now;
}

bool has_heavy_fence() noexcept {
    return world.has_heavy_fence;
}

/// Rather than loop, it blocks until some other thread writes an atomic.
void await_step(unsigned round, model::site where) noexcept {
    auto& spinner = model::scheduler::self();
    if (!spinner.has_news && round != 0) {
        model::trace::add("spins", where);
        model::scheduler::block(model::scheduler::thread::status::spinning);
    }
    spinner.has_news = false;
}

}  // namespace weir::detail::platform
