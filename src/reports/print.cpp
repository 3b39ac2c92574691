#include <weir/print.hpp>

#include "reports/stats_text.hpp"

namespace weir {

std::ostream& operator<<(std::ostream& out, const thread_pool_stats& stats) {
    return out << detail::to_text(stats);
}

std::ostream& operator<<(std::ostream& out, const object_pool_stats& stats) {
    return out << detail::to_text(stats);
}

std::ostream& operator<<(std::ostream& out, const dispatcher_stats& stats) {
    return out << detail::to_text(stats);
}

}  // namespace weir
