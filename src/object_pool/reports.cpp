// What a pool tells its user: refusals, swallowed errors and leaks.

#include "object_pool/reports.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "object_pool/core.hpp"
#include "parts/pool_identity.hpp"
#include "wording.hpp"

std::string weir::detail::to_text(const lease_holder& holder) {
    const std::string text = std::to_string(holder.leases) + " held by " + to_text(holder.where);
    return holder.held_for ? text + " for up to " + to_text(*holder.held_for) : text;
}

namespace weir::detail::pooling {
namespace {

constexpr std::size_t most_sites_named = 8;

/// One line may have several sites: one for each column and each instance of a template.
bool same_line(std::source_location left, std::source_location right) noexcept {
    return left.line() == right.line() && std::string_view(left.file_name()) == right.file_name();
}

/// Like "; 6 held by report.cpp:40 for up to 9.1s, 2 held by login.cpp:12".
std::string describe(const std::vector<lease_holder>& holders) {
    std::string text;
    for (std::size_t i = 0; i != std::min(holders.size(), most_sites_named); ++i) {
        text.append(i == 0 ? "; " : ", ").append(to_text(holders[i]));
    }
    return holders.size() > most_sites_named ? text + ", and more" : text;
}

}  // namespace

void core::refuse(errc reason, const group& kin) const {
    if (reason == errc::closed || reason == errc::cancelled) throw error(reason, options_.name);
    const bool at_key_limit = kin.places >= options_.max_per_key;
    std::string text = "no object to lend (" + std::to_string(places_ - shelf_.size()) +
                       " in use, max_size " + std::to_string(limit_) + ", ";
    if (at_key_limit) text += "this key at max_per_key " + std::to_string(kin.places) + ", ";
    if (making_ != 0) text += std::to_string(making_) + " being made, ";
    text += std::to_string(waiters_.size()) + " waiting";
    // A refusal without a wait is meant to be cheap.
    if (reason == errc::timed_out) text += describe(find_holders(at_key_limit ? &kin : nullptr));
    throw error(reason, options_.name, text + ')');
}

std::vector<lease_holder> core::holders() {
    refuse_if_inherited();
    const section lock(*this);
    shelf_.collect();
    return find_holders(nullptr);
}

std::vector<lease_holder> core::find_holders(const group* only) const {
    std::vector<lease_holder> all;
    const std::chrono::nanoseconds now = platform::now().time_since_epoch();
    for (const slot* const each : roster_) {
        const call_site site = each->lent_to.load(std::memory_order_relaxed);
        if (site == nullptr || (only != nullptr && each->kin != only)) continue;
        if (shelf_.holds(*each) || seating::is_idle(*each)) continue;
        const auto where = std::bit_cast<std::source_location>(site);
        auto found = std::ranges::find_if(
            all, [&](const lease_holder& known) { return same_line(known.where, where); });
        if (found == all.end()) found = all.insert(found, {where});
        ++found->leases;
        const std::chrono::nanoseconds since(each->lent_at.load(std::memory_order_relaxed));
        if (since.count() != 0) {
            found->held_for = std::max(found->held_for.value_or(duration()), duration(now - since));
        }
    }
    std::ranges::sort(all, std::ranges::greater(), &lease_holder::leases);
    return all;
}

void core::refuse_inherited() const {
    throw error(errc::closed, options_.name, "the pool was inherited through fork()");
}

void core::report(const std::exception_ptr& swallowed) const noexcept {
    report_to(recipe_->on_error, options_.name, swallowed);
}

void core::report_leak(call_site site, duration held_for) const noexcept try {
    const auto where = std::bit_cast<std::source_location>(site);
    if (recipe_->on_leak) return recipe_->on_leak({where, held_for});
    std::fprintf(stderr, "%s: a lease from %s has been held for %s\n", options_.name.c_str(),
                 to_text(where).c_str(), to_text(held_for).c_str());
} catch (...) {
    report(std::current_exception());
}

}  // namespace weir::detail::pooling
