#pragma once

#include <string>

#include <weir/object_pool_options.hpp>

namespace weir::detail {

/// Like "6 held by report.cpp:40 for up to 9.1s".
std::string to_text(const lease_holder& holder);

}  // namespace weir::detail
