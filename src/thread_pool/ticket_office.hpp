#pragma once

#include <weir/task.hpp>

#include "parts/ticket.hpp"
#include "thread_pool/task_run.hpp"

namespace weir::detail {

/// An owner of tickets that come in streams. To the pool each is a task like any other. But a
/// worker that meets one lets the office redeem those behind it too, in a loop of its own. They end
/// in their slots, with no call of a destructor.
class ticket_office {
public:
    static ticket_office* in(task& job) noexcept {
        const auto* const held = task_access::held<ticket<ticket_office>>(job);
        return held != nullptr ? held->owner() : nullptr;
    }

    /// As in `ticket`.
    virtual void redeem(errc dropped) noexcept = 0;

    /// Redeems one ticket, and one more for each success of `go_on`. Returns `run.left()`.
    virtual std::size_t redeem_all(task_run run) noexcept = 0;

protected:
    ~ticket_office() = default;

    /// The office may be gone by now, but no other can have its address: the run's next slot was
    /// claimed while it lived.
    static bool go_on(task_run& run, const ticket_office* office) noexcept {
        const auto is_own = [office](task& job, slot_queue::taken_slot /*place*/) {
            return in(job) == office;
        };
        return run.next(is_own) != nullptr;
    }
};

}  // namespace weir::detail
