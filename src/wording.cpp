#include "wording.hpp"

#include <chrono>

namespace weir::detail {

std::string to_text(duration span) {
    using namespace std::chrono_literals;
    if (span < 1ms) return std::to_string(span / 1us) + "us";
    if (span < 1s) return std::to_string(span / 1ms) + "ms";
    return std::to_string(span / 1s) + '.' + std::to_string(span / 100ms % 10) + 's';
}

std::string to_text(std::source_location where) {
    return std::string(where.file_name()) + ':' + std::to_string(where.line());
}

}  // namespace weir::detail
