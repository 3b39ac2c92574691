#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/count.hpp>
#include <weir/detail/callable.hpp>

namespace weir {

namespace detail {

/// Ends out of line. Otherwise each options struct would compile to a dozen inlined releases.
struct shared_callable : std::shared_ptr<void> {
    shared_callable() = default;
    explicit shared_callable(std::shared_ptr<void> made) noexcept : shared_ptr(std::move(made)) {}
    shared_callable(const shared_callable&) = default;
    shared_callable(shared_callable&&) = default;
    shared_callable& operator=(const shared_callable&) = default;
    shared_callable& operator=(shared_callable&&) = default;
    [[gnu::noinline]] ~shared_callable() = default;
};

}  // namespace detail

template <class Signature>
class hook;

/// A callback in an options struct. Unlike `std::function` it takes move-only callables too:
/// copies of a hook share the one callable.
template <class Result, class... Args>
class hook<Result(Args...)> {
public:
    hook() noexcept = default;
    hook(std::nullptr_t) noexcept {}

    template <class F>
        requires(!std::derived_from<std::decay_t<F>, hook> &&
                 std::is_invocable_r_v<Result, std::decay_t<F>&, Args...>)
    hook(F&& callable) : null_(detail::is_null(callable)) {
        if (null_) return;
        callable_ =
            detail::shared_callable(std::make_shared<std::decay_t<F>>(std::forward<F>(callable)));
        invoke_ = [](void* target, Args&&... args) -> Result {
            return static_cast<Result>(
                std::invoke(*static_cast<std::decay_t<F>*>(target), std::forward<Args>(args)...));
        };
    }

    explicit operator bool() const noexcept { return callable_ != nullptr; }

    Result operator()(Args... args) const {
        return invoke_(callable_.get(), std::forward<Args>(args)...);
    }

    /// Throws `std::invalid_argument` if this was made from a null pointer or an empty function.
    void check(std::string_view source, std::string_view field) const {
        if (null_) detail::throw_invalid(source, field, "is a null callable");
    }

protected:
    /// For a callable of another shape, which is called as `bridge(callable, args...)`.
    template <class F, class Bridge>
    static hook adapted(F&& callable, Bridge bridge) {
        if (detail::is_null(callable)) return static_cast<Result (*)(Args...)>(nullptr);
        return [inner = std::forward<F>(callable), bridge](Args... args) mutable {
            return bridge(inner, std::forward<Args>(args)...);
        };
    }

private:
    detail::shared_callable callable_;
    Result (*invoke_)(void*, Args&&...) = nullptr;
    bool null_ = false;
};

}  // namespace weir
