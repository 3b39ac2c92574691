#pragma once

// How a message quotes what a file says.

#include <string>
#include <string_view>
#include <vector>

namespace weir::detail::configuring {

/// Text from a file, made short and safe for one line of a terminal.
std::string printable(std::string_view text);
std::string in_quotes(std::string_view text);

/// Of ASCII letters only, whatever the locale.
std::string lower(std::string_view text);

/// Reads `unknown key "x"; the nearest is "y"`.
std::string unknown(std::string_view what, std::string_view name,
                    const std::vector<std::string_view>& known);

}  // namespace weir::detail::configuring
