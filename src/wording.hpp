#pragma once

// How every message and report spells a time and a place, whatever the locale.

#include <source_location>
#include <string>

#include <weir/duration.hpp>

namespace weir::detail {

/// Like "850us", "12ms" or "9.3s".
std::string to_text(duration span);

/// Like "login.cpp:12".
std::string to_text(std::source_location where);

}  // namespace weir::detail
