#pragma once

#include <cstddef>
#include <new>

#include <weir/task.hpp>

#include "thread_pool/crew.hpp"
#include "thread_pool/task_queue.hpp"

namespace weir::detail {

/// Tasks of one kind, as they follow each other in a pool's queue. A worker that leads gets from
/// each to the next in a single step. It holds one of them at a time, and must finish the last.
class task_run {
public:
    task_run(task_queue& queue, slot_queue::cursor& consumer, const crew& threads,
             std::size_t most) noexcept
        : queue_(queue), consumer_(consumer), crew_(threads), left_(most - 1) {}

    /// Finishes the task in hand and takes the next, if `is_alike(task, slot)`. Null if it does
    /// neither.
    template <class Predicate>
    [[gnu::always_inline]] task* next(Predicate is_alike) noexcept {
        task* job = nullptr;
        const auto is_wanted = [&](slot_queue::taken_slot next) {
            job = std::launder(static_cast<task*>(next.payload));
            return is_alike(*job, next);
        };
        if (left_ == 0 || crew_.has_surplus() || !queue_.trade_for_next(consumer_, is_wanted)) {
            return nullptr;
        }
        --left_;
        return job;
    }

    /// How many more it could have taken.
    [[nodiscard]] std::size_t left() const noexcept { return left_; }

private:
    task_queue& queue_;
    slot_queue::cursor& consumer_;
    const crew& crew_;
    std::size_t left_;
};

}  // namespace weir::detail
