#pragma once

#include <cstddef>
#include <utility>

#include <weir/detail/platform.hpp>
#include <weir/detail/seat.hpp>

#include "object_pool/bookmarked_chain.hpp"
#include "object_pool/group.hpp"
#include "object_pool/inbox.hpp"

namespace weir::detail::pooling {

/// The idle objects that are biased to nobody: a stack, newest on top, under the pool's lock.
///
/// In front of it is an `inbox`, so that a thread which only returns objects does not contend with
/// one which only borrows them. The pool shuts it while returns need its attention. It keeps no
/// order, so an oldest-first pool goes without.
class shelf {
public:
    shelf(bool keyed, reuse order, std::size_t objects)
        : keyed_(keyed), order_(order), inbox_(order == reuse::newest_first ? objects : 0) {}

    /// Needs no lock. See `inbox`.
    bool try_drop_off(const slot& idle) noexcept { return inbox_.try_drop_off(idle); }

    void enrol(slot& made) noexcept { inbox_.enrol(made); }
    void strike_off(const slot& leaving) noexcept { inbox_.strike_off(leaving); }

    /// Moves what is in the inbox onto the stack.
    void collect() noexcept {
        if (!shut_) inbox_.empty(false, [this](slot& idle) { push(idle); });
    }

    void shut_inbox() noexcept {
        if (!std::exchange(shut_, true)) inbox_.empty(true, [this](slot& idle) { push(idle); });
    }

    void open_inbox() noexcept {
        if (std::exchange(shut_, false)) inbox_.open();
    }

    // The rest sees only the stack.

    [[nodiscard]] bool empty() const noexcept { return all_.empty(); }
    [[nodiscard]] std::size_t size() const noexcept { return all_.size(); }
    [[nodiscard]] const auto& newest_first() const noexcept { return all_; }
    [[nodiscard]] bool has(const group& kin) const noexcept {
        return keyed_ ? !kin.idle.empty() : !empty();
    }

    [[nodiscard]] bool holds(const slot& any) const noexcept {
        return any.on_shelf.previous != nullptr || all_.front() == &any;
    }

    /// For an object that has just been used or made.
    void push(slot& idle) noexcept {
        idle.idle_expiry = idle.check_due = never;
        all_.push_front(idle);
        if (keyed_) idle.kin->idle.push_front(idle);
    }

    /// For an object that has only been checked, and so goes on idling.
    void push_under(slot& idle) noexcept {
        all_.push_back(idle);
        if (keyed_) idle.kin->idle.push_back(idle);
    }

    void begin_checks(time_point due_by) noexcept {
        all_.rewind();
        checks_due_by_ = due_by;
    }

    /// Null ends the round.
    slot* next_to_check() noexcept {
        return all_.find_next([&](const slot& idle) { return idle.check_due <= checks_due_by_; });
    }

    /// The group's next object to lend, or null.
    slot* pop(const group& kin) noexcept {
        if (!has(kin)) return nullptr;
        return &take(keyed_ ? next_of(kin.idle) : next_of(all_));
    }

    /// The shelf must not be empty.
    slot& pop_oldest() noexcept { return take(*all_.back()); }

    slot& take(slot& idle) noexcept {
        all_.erase(idle);
        idle.on_shelf = {};
        if (keyed_) idle.kin->idle.erase(idle);
        return idle;
    }

private:
    slot& next_of(const auto& idle) const noexcept {
        return order_ == reuse::newest_first ? *idle.front() : *idle.back();
    }

    bookmarked_chain<slot, &slot::on_shelf> all_;
    time_point checks_due_by_;
    const bool keyed_;
    const reuse order_;
    bool shut_ = false;
    inbox inbox_;
};

}  // namespace weir::detail::pooling
