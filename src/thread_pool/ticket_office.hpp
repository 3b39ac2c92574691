#pragma once

#include <cstddef>
#include <new>

#include <weir/task.hpp>

#include "parts/ticket.hpp"
#include "thread_pool/crew.hpp"
#include "thread_pool/task_queue.hpp"

namespace weir::detail {

class ticket_run;

/// An owner of tickets that come in streams. To the pool each is a task like any other. But a
/// worker that meets one lets the office redeem those behind it too, in a loop of its own.
class ticket_office {
public:
    static ticket_office* in(task& job) noexcept {
        const auto* const held = task_access::held<ticket<ticket_office>>(job);
        return held != nullptr ? held->owner() : nullptr;
    }

    /// As in `ticket`.
    virtual void redeem(errc dropped) noexcept = 0;

    /// Redeems one ticket, and one more each time that `run.next()` is true.
    virtual void redeem_all(ticket_run& run) noexcept = 0;

protected:
    ~ticket_office() = default;
};

/// One office's tickets, as they follow each other in a pool's queue. The worker holds one of them
/// at a time, and must finish the last. They end in their slots, with no call of a destructor.
class ticket_run {
public:
    ticket_run(const ticket_office& office, task_queue& queue, slot_queue::cursor& consumer,
               const crew& threads, std::size_t most) noexcept
        : office_(&office), queue_(queue), consumer_(consumer), crew_(threads), left_(most - 1) {}

    /// Finishes the ticket in hand and takes the next, or else does nothing. The office may be gone
    /// by now, but no other can have its address: the next slot was claimed while it lived.
    bool next() noexcept {
        const auto is_alike = [this](void* payload) {
            return ticket_office::in(*std::launder(static_cast<task*>(payload))) == office_;
        };
        if (left_ == 0 || crew_.has_surplus() || !queue_.trade_for_next(consumer_, is_alike)) {
            return false;
        }
        --left_;
        return true;
    }

    /// How many more it could have taken.
    [[nodiscard]] std::size_t left() const noexcept { return left_; }

private:
    const ticket_office* const office_;
    task_queue& queue_;
    slot_queue::cursor& consumer_;
    const crew& crew_;
    std::size_t left_;
};

}  // namespace weir::detail
