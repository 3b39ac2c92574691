#pragma once

#include <type_traits>
#include <utility>

#include <weir/detail/callable.hpp>
#include <weir/detail/export.hpp>
#include <weir/detail/group_state.hpp>
#include <weir/task.hpp>
#include <weir/thread_pool.hpp>

namespace weir {

/// Tasks of one pool that are waited for, and that fail or are cancelled, together.
///
/// Every member may be called from any thread, and all but `wait` from the group's own tasks. The
/// tasks, and the destruction of their captures, happen before `wait` returns. A task may make a
/// group of its own and wait for it, on a pool of any size.
class WEIR_EXPORT task_group {
public:
    explicit task_group(thread_pool& pool);
    task_group(const task_group&) = delete;
    task_group& operator=(const task_group&) = delete;

    /// Waits. A failure that nobody has read goes to the pool's `on_error`.
    ~task_group();

    /// Like `thread_pool::post`: a refusal is thrown, and is no failure of the group. If the pool
    /// drops the task, the group fails with the reason. A group that has failed or been cancelled
    /// runs no more tasks until `wait` has returned.
    template <runnable F>
    void post(F&& callable) {
        using type = std::decay_t<F>;
        post_task(task(std::forward<F>(callable)),
                  detail::takes_stop_token<type> || std::is_same_v<type, task>);
    }

    /// Waits for every task, and meanwhile runs those of this group that have not started, and no
    /// others. Rethrows the first failure; otherwise returns false if the group was cancelled.
    /// Either way the group can then be used again. Throws `would_deadlock` in one of its own
    /// tasks.
    bool wait();

    /// Tasks that have not started never will, and the others' stop tokens fire. Does not wait.
    void cancel() noexcept;

    /// Only for its compile errors.
    void post(detail::not_a_task);

private:
    friend detail::group_queue;

    void post_task(task&& job, bool takes_token);

    thread_pool& pool_;
    detail::group_state state_;
    detail::group_queue& queue_;
};

}  // namespace weir
