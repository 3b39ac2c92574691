#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weir/count.hpp>
#include <weir/detail/callable.hpp>
#include <weir/detail/export.hpp>
#include <weir/detail/recycler.hpp>
#include <weir/error.hpp>

namespace weir {

/// Something that a pool can run: callable with nothing, or with a `std::stop_token`.
template <class F>
concept runnable =
    detail::stoppable_call<std::decay_t<F>> && std::constructible_from<std::decay_t<F>, F> &&
    std::move_constructible<std::decay_t<F>>;

namespace detail {

/// The parameter of overloads that are never defined. They catch what is not `runnable`, so that
/// the compiler quotes one of these lines in place of a list of candidates.
struct not_a_task {
    template <class F>
        requires(!stoppable_call<std::decay_t<F>>)
    not_a_task(F&&) = delete;  // A task is called with nothing, or with a std::stop_token.

    template <class F>
        requires(stoppable_call<std::decay_t<F>> && !runnable<F>)
    not_a_task(F&&) = delete;  // This task cannot be copied. Hand it over with std::move.
};

/// The address of this variable stands for the type, without RTTI.
template <class T>
WEIR_EXPORT inline char type_tag = 0;

/// A callable of the library's own that owes somebody an outcome, and so wants to know why it is
/// dropped. It may stand for a user's callable, which `target` then reaches.
template <class F>
concept answerable = requires(F& callable, errc reason, const void* tag) {
    typename F::is_weir_answerable;
    callable.drop(reason);
    callable.target(tag);
};

/// A callable that is too large for a task, or whose move may throw.
template <class F>
class boxed {
public:
    template <class Source>
    boxed(std::in_place_t /*tag*/, Source&& source) : box_(new box(std::forward<Source>(source))) {}
    boxed(boxed&& other) noexcept : box_(std::exchange(other.box_, nullptr)) {}
    boxed& operator=(boxed&&) = delete;
    ~boxed() { delete box_; }

    F& get() noexcept { return box_->callable; }

private:
    struct box : recycler::recycled {
        template <class Source>
        explicit box(Source&& source) : callable(std::forward<Source>(source)) {}
        F callable;
    };

    box* box_;
};

/// A task's hand-made virtual table. A null entry is a step that takes no code.
struct task_operations {
    void (*invoke)(void* storage, const std::stop_token& stop);
    void (*relocate)(void* from, void* to) noexcept;
    void (*destroy)(void* storage) noexcept;
    void (*drop)(void* storage, errc reason) noexcept;
    void* (*target)(void* storage, const void* tag) noexcept;
    std::size_t boxed_size;  ///< Zero unless the storage holds a `boxed`.
};

struct task_access;

}  // namespace detail

/// A move-only `void()` callable. Up to `inline_size` bytes of captures live in the task itself.
class task {
public:
    static constexpr std::size_t inline_size = 48;

    task() noexcept = default;

    /// Throws `std::invalid_argument` for a null pointer or an empty function.
    template <class F>
        requires(!std::same_as<std::decay_t<F>, task> && runnable<F>)
    task(F&& callable) : operations_(&holder<std::decay_t<F>>::operations) {
        if (detail::is_null(callable)) detail::throw_invalid("weir", "task", "is a null callable");
        holder<std::decay_t<F>>::construct(storage_, std::forward<F>(callable));
    }

    task(task&& other) noexcept { take(other); }

    task& operator=(task&& other) noexcept {
        task taken(std::move(other));  // first, since `other` may be part of this task's callable
        reset();
        take(taken);
        return *this;
    }

    ~task() { reset(); }

    explicit operator bool() const noexcept { return operations_ != nullptr; }

    /// Runs it here. A callable that takes a stop token gets `stop`.
    void operator()(const std::stop_token& stop = {}) {
        if (operations_ == nullptr) detail::throw_invalid("weir", "task", "is empty");
        operations_->invoke(storage_, stop);
    }

    /// The callable that was posted or submitted, if it is an `F`; otherwise null.
    template <class F>
    [[nodiscard]] F* target() noexcept {
        if (operations_ == nullptr) return nullptr;
        return static_cast<F*>(operations_->target(storage_, &detail::type_tag<std::decay_t<F>>));
    }

    template <class F>
    [[nodiscard]] const F* target() const noexcept {
        return const_cast<task*>(this)->target<F>();
    }

private:
    friend struct detail::task_access;

    template <class F>
    struct holder {
        static constexpr bool fits = sizeof(F) <= inline_size && alignof(F) <= alignof(void*) &&
                                     std::is_nothrow_move_constructible_v<F>;
        using stored = std::conditional_t<fits, F, detail::boxed<F>>;

        template <class Source>
        static void construct(void* storage, Source&& source) {
            if constexpr (fits) {
                ::new (storage) stored(std::forward<Source>(source));
            } else {
                ::new (storage) stored(std::in_place, std::forward<Source>(source));
            }
        }

        static stored& at(void* storage) noexcept {
            return *std::launder(static_cast<stored*>(storage));
        }

        static F& callable(void* storage) noexcept {
            if constexpr (fits) {
                return at(storage);
            } else {
                return at(storage).get();
            }
        }

        static void invoke(void* storage, const std::stop_token& stop) {
            static_cast<void>(detail::call(callable(storage), stop));
        }

        static void relocate(void* from, void* to) noexcept {
            ::new (to) stored(std::move(at(from)));
            destroy(from);
        }

        static void destroy(void* storage) noexcept { at(storage).~stored(); }

        static void drop(void* storage, [[maybe_unused]] errc reason) noexcept {
            if constexpr (detail::answerable<F>) callable(storage).drop(reason);
        }

        static void* target(void* storage, const void* tag) noexcept {
            if (tag == &detail::type_tag<F>) return std::addressof(callable(storage));
            if constexpr (detail::answerable<F>) return callable(storage).target(tag);
            return nullptr;
        }

        static constexpr detail::task_operations operations{
            .invoke = &invoke,
            .relocate = !fits || std::is_trivially_copyable_v<F> ? nullptr : &relocate,
            .destroy = std::is_trivially_destructible_v<stored> ? nullptr : &destroy,
            .drop = detail::answerable<F> ? &drop : nullptr,
            .target = &target,
            .boxed_size = fits ? 0 : sizeof(F)};
    };

    void take(task& other) noexcept {
        operations_ = std::exchange(other.operations_, nullptr);
        if (operations_ == nullptr) return;
        if (operations_->relocate != nullptr) {
            operations_->relocate(other.storage_, storage_);
        } else {
            std::memcpy(storage_, other.storage_, inline_size);
        }
    }

    void reset() noexcept {
        const detail::task_operations* const operations = std::exchange(operations_, nullptr);
        if (operations != nullptr && operations->destroy != nullptr) operations->destroy(storage_);
    }

    const detail::task_operations* operations_ = nullptr;
    alignas(void*) std::byte storage_[inline_size];  // NOLINT(modernize-avoid-c-arrays)
};

namespace detail {

/// What a pool may do to a task and a user may not.
struct task_access {
    /// What the task holds, if that is exactly an `F`. Cheaper than `target`.
    template <class F>
    static F* held(task& job) noexcept {
        if (job.operations_ != &task::holder<F>::operations) return nullptr;
        return &task::holder<F>::callable(job.storage_);
    }

    /// The size of a callable that lives outside its task, or else zero.
    static std::size_t boxed_size(const task& job) noexcept {
        return job ? job.operations_->boxed_size : 0;
    }

    /// Where such a callable is. A `boxed` is nothing but that address.
    static const std::byte* box(const task& job) noexcept {
        const std::byte* address = nullptr;
        std::memcpy(static_cast<void*>(&address), job.storage_, sizeof address);
        return address;
    }

    /// Destroys the callable unrun. Whoever waits for its outcome learns `reason`.
    static void drop(task& job, errc reason) noexcept {
        if (job && job.operations_->drop != nullptr) job.operations_->drop(job.storage_, reason);
        job.reset();
    }

    /// Makes a task whose life has been ended an empty one again.
    static void forget(task& job) noexcept { job.operations_ = nullptr; }

    /// Ends the life of a task that lives in raw memory, without writing to that memory.
    static void destroy(task& job) noexcept {
        if (job && job.operations_->destroy != nullptr) job.operations_->destroy(job.storage_);
    }
};

}  // namespace detail
}  // namespace weir
