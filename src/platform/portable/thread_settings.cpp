// Threads without signals, names, CPU sets or nice values. The model checker uses this file too.

#include "platform/thread.hpp"

namespace weir::detail::platform {

signal_mask blocked_signals() noexcept {
    return 0;
}

scoped_signal_mask::scoped_signal_mask() noexcept : scoped_signal_mask(0) {}
scoped_signal_mask::scoped_signal_mask(signal_mask blocked) noexcept : previous_(blocked) {}
// NOLINTNEXTLINE(modernize-use-equals-default): the declaration serves every back end
scoped_signal_mask::~scoped_signal_mask() {}

void name_thread(std::string_view /*name*/, std::string_view /*suffix*/) noexcept {}

void pin_thread(std::span<const int> /*cpus*/) {}
void set_thread_nice(int /*nice*/) {}

thread_number this_thread_number() noexcept {
    return 0;
}

}  // namespace weir::detail::platform
