#include "platform/thread.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>

#include "platform/linux/cpu_set.hpp"

namespace weir::detail::platform {
namespace {

constexpr signal_mask bit(int signal) noexcept {
    return signal_mask{1} << (signal - 1);
}

constexpr signal_mask own_faults = bit(SIGSEGV) | bit(SIGBUS) | bit(SIGFPE) | bit(SIGILL) |
                                   bit(SIGTRAP) | bit(SIGSYS) | bit(SIGABRT);

void block_only(signal_mask blocked) noexcept {
    sigset_t set;
    sigemptyset(&set);
    for (int signal = 1; signal <= last_signal; ++signal) {
        if ((blocked & bit(signal)) != 0) sigaddset(&set, signal);
    }
    pthread_sigmask(SIG_SETMASK, &set, nullptr);
}

void* run_body(void* body) noexcept {
    run_thread(std::unique_ptr<task>(static_cast<task*>(body)));
    return nullptr;
}

[[noreturn]] void fail(int code, const char* call) {
    throw std::system_error(code, std::generic_category(), call);
}

}  // namespace

thread::thread(task body, std::size_t stack_size) {
    // The C library would round it down.
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    stack_size = (stack_size + page - 1) / page * page;

    auto owned = std::make_unique<task>(std::move(body));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_t id{};
    int code = stack_size == 0 ? 0 : pthread_attr_setstacksize(&attributes, stack_size);
    if (code == 0) code = pthread_create(&id, &attributes, run_body, owned.get());
    pthread_attr_destroy(&attributes);
    if (code != 0) fail(code, "pthread_create");
    [[maybe_unused]] const task* const now_the_threads = owned.release();
    handle_ = id;
}

void thread::join() noexcept {
    if (handle_ != 0) pthread_join(std::exchange(handle_, 0), nullptr);
    if (adopted_.joinable()) adopted_.join();
}

bool thread::try_join() noexcept {
    if (adopted_.joinable()) {
        // A std::thread cannot be told that it has been joined, so an empty one takes its place.
        handle_ = adopted_.native_handle();
        std::construct_at(&adopted_);
    }
    if (handle_ == 0 || pthread_tryjoin_np(handle_, nullptr) != 0) return false;
    handle_ = 0;
    return true;
}

void thread::detach() noexcept {
    if (handle_ != 0) pthread_detach(std::exchange(handle_, 0));
    if (adopted_.joinable()) adopted_.detach();
}

signal_mask blocked_signals() noexcept {
    sigset_t set;
    pthread_sigmask(SIG_SETMASK, nullptr, &set);
    signal_mask blocked = 0;
    for (int signal = 1; signal <= last_signal; ++signal) {
        if (sigismember(&set, signal) == 1) blocked |= bit(signal);
    }
    return blocked;
}

scoped_signal_mask::scoped_signal_mask() noexcept : scoped_signal_mask(~own_faults) {}

scoped_signal_mask::scoped_signal_mask(signal_mask blocked) noexcept
    : previous_(blocked_signals()) {
    block_only(blocked);
}

scoped_signal_mask::~scoped_signal_mask() {
    block_only(previous_);
}

void name_thread(std::string_view name, std::string_view suffix) noexcept {
    constexpr std::size_t longest = 15;
    suffix = suffix.substr(0, longest);
    std::size_t kept = std::min(name.size(), longest - suffix.size());
    const auto continues_a_character = [](char byte) { return (byte & 0xC0) == 0x80; };
    while (kept != 0 && kept < name.size() && continues_a_character(name[kept])) --kept;

    std::array<char, longest + 1> text{};
    std::ranges::copy(suffix, std::copy_n(name.begin(), kept, text.begin()));
    prctl(PR_SET_NAME, text.data());
}

thread_label label_of_this_thread() noexcept {
    thread_label label{.id = static_cast<std::uint64_t>(gettid())};
    prctl(PR_GET_NAME, label.spelling.data());
    return label;
}

void pin_thread(std::span<const int> cpus) {
    cpu_set allowed;
    for (const int cpu : cpus) allowed.insert(static_cast<std::size_t>(cpu));
    if (!allowed.confine_thread()) fail(errno, "sched_setaffinity");
}

void set_thread_nice(int nice) {
    if (setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), nice) != 0) {
        fail(errno, "setpriority");
    }
}

thread_number this_thread_number() noexcept {
    return gettid();
}

// A thread's CPU time would not do: one that is kept waiting for a CPU uses none either.
bool is_runnable(thread_number number) noexcept {
    std::array<char, 48> text{};
    static_cast<void>(std::snprintf(text.data(), text.size(), "/proc/self/task/%d/stat", number));
    const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const auto length = read(file, text.data(), text.size());
    close(file);

    // "NUMBER (NAME) STATE ...", where the name may hold anything and the rest are numbers.
    const std::string_view line(text.data(), length < 0 ? 0 : static_cast<std::size_t>(length));
    const std::size_t end_of_name = line.rfind(')');
    return end_of_name != std::string_view::npos && line.substr(end_of_name).starts_with(") R");
}

}  // namespace weir::detail::platform
