#pragma once

#include <exception>
#include <stop_token>

#include <weir/thread_pool_options.hpp>

#include "parts/pool_identity.hpp"
#include "parts/promise.hpp"
#include "parts/task_entry.hpp"
#include "thread_pool/errand.hpp"
#include "thread_pool/ledger.hpp"
#include "thread_pool/lookout.hpp"

namespace weir::detail {

/// Brings one task to its end, between the hooks, on whichever thread has it.
///
/// `run` and `drop` end the life of the task, without writing to its memory, and of its annotated
/// entry if it has one. Then they call `settle(outcome)`, and only then make any future ready.
class task_runner {
public:
    task_runner(const thread_pool_options& options, const pool_identity& pool, ledger& books,
                std::stop_token stop);

    [[nodiscard]] const std::stop_token& stop_token() const noexcept { return stop_; }
    [[nodiscard]] bool tells_of_drops() const noexcept { return static_cast<bool>(on_dropped_); }
    lookout& watch() noexcept { return lookout_; }

    template <class Settle>
    void run(task& job, task_entry* entry, Settle settle) noexcept {
        future_state* const state = promise::state_in(job);
        if (errand* const chore = errand::in(job)) [[unlikely]] {
            settle(chore->run());
        } else if (state == nullptr) {
            run_plain(job, entry);
            settle(outcome::ran);
        } else if (task_access::held<promise>(job)->start()) {
            execute(job, state, entry);
            retire(entry, state);
            state->complete([&] { settle(outcome::ran); });
        } else {
            settle(pass_husk(*state, entry));
        }
    }

    /// Whether it takes `run` to say how the task ends, and when it is to be settled.
    static bool settles_itself(task& job) noexcept {
        return task_access::held<promise>(job) != nullptr ||
               task_access::held<errand::reference>(job) != nullptr;
    }

    /// Like `run` for any other task, but leaves the settling to the caller.
    void run_plain(task& job, task_entry* entry) noexcept {
        if (const std::exception_ptr error = execute(job, nullptr, entry)) pool_.report(error);
        task_access::destroy(job);
        retire(entry, nullptr);
    }

    template <class Settle>
    void drop(task& job, task_entry* entry, errc reason, Settle settle) noexcept {
        future_state* const state = promise::state_in(job);
        // Started first, so that a cancel cannot destroy the callable under the hook.
        if (state != nullptr && !task_access::held<promise>(job)->doom(reason)) {
            return settle(pass_husk(*state, entry));
        }
        task doomed = take_out(job, entry);
        tell_dropped(doomed, reason);
        if (state != nullptr && promise::state_in(doomed) == state) {
            task_access::held<promise>(doomed)->release();
            state->set_dropped(reason);
            state->complete([&] { settle(dropped_as(reason)); });
        } else {
            task_access::drop(doomed, reason);
            settle(dropped_as(reason));
        }
    }

    /// For a worker that has started a future's task in order to wait for it.
    void run_awaited(future_state& state) noexcept;

    /// Moves a task out of the pool, and ends the life of what it leaves behind.
    static task take_out(task& job, task_entry* entry) noexcept;

    /// The same for a task that is to be dropped. `victim` stays empty if it was only a husk.
    static outcome hand_out(task& job, task_entry* entry, errc reason, task& victim) noexcept;

    /// Disposes of a task whose future has cancelled or run it.
    static outcome pass_husk(future_state& state, task_entry* entry) noexcept;

private:
    std::exception_ptr execute(task& job, future_state* state, task_entry* entry) noexcept {
        std::exception_ptr error =
            entry != nullptr ? call_between_hooks(job, state, *entry) : call(job, state);
        if (error) books_.count_failure();
        return error;
    }

    std::exception_ptr call(task& job, future_state* state) noexcept {
        if (state != nullptr) return state->run(stop_);
        try {
            job(stop_);
            return nullptr;
        } catch (...) {
            return std::current_exception();
        }
    }

    static void retire(task_entry* entry, const future_state* state) noexcept {
        if (entry == nullptr) return;
        entry->context.reset();
        if (state == nullptr || state->entry() != entry) delete entry;
    }

    std::exception_ptr call_between_hooks(task& job, future_state* state,
                                          const task_entry& entry) noexcept;
    void tell_dropped(task& job, errc reason) noexcept;

    const pool_identity& pool_;
    ledger& books_;
    const std::stop_token stop_;
    const hook<void(const task_info&)> before_task_;
    const hook<void(const task_info&)> after_task_;
    const drop_handler on_dropped_;
    lookout lookout_;
};

}  // namespace weir::detail
