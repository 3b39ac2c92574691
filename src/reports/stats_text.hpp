#pragma once

// Stats as one line of `name=value` pairs, whatever the locale.

#include <string>

#include <weir/reportable.hpp>

namespace weir::detail {

std::string to_text(const thread_pool_stats& stats);
std::string to_text(const object_pool_stats& stats);
std::string to_text(const dispatcher_stats& stats);

}  // namespace weir::detail
