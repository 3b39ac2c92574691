#pragma once

#include <utility>

#include <weir/error.hpp>

namespace weir::detail {

/// A task that stands for work which is kept elsewhere. Wherever it ends up, it calls
/// `owner.redeem(errc)` once: with no reason if it is run, and `cancelled` if it is destroyed.
/// Only a `ticket_office` may redeem its own in their slots instead.
template <class Owner>
class ticket {
public:
    using is_weir_answerable = void;

    explicit ticket(Owner& owner) noexcept : owner_(&owner) {}
    ticket(ticket&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)) {}
    ticket& operator=(ticket&&) = delete;
    ~ticket() { drop(errc::cancelled); }

    void operator()() noexcept { drop({}); }

    void drop(errc reason) noexcept {
        if (owner_ != nullptr) std::exchange(owner_, nullptr)->redeem(reason);
    }

    /// Null once it has been run, dropped or moved from.
    [[nodiscard]] Owner* owner() const noexcept { return owner_; }

    static void* target(const void* /*tag*/) noexcept { return nullptr; }

private:
    Owner* owner_;
};

}  // namespace weir::detail
