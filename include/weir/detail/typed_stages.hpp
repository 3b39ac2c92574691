#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <weir/detail/callable.hpp>
#include <weir/detail/dispatch_item.hpp>
#include <weir/detail/recycler.hpp>
#include <weir/dispatcher_options.hpp>
#include <weir/object_pool.hpp>

namespace weir::detail {

template <class Made>
struct unwrapped {
    using type = Made;
};

template <class Object, class Deleter>
struct unwrapped<std::unique_ptr<Object, Deleter>> {
    using type = Object;
};

/// The task object that a factory makes, by value or behind a `unique_ptr`.
template <class Factory>
using task_object_t = unwrapped<std::invoke_result_t<std::decay_t<Factory>&>>::type;

template <class In, class Out>
struct typed_item final : dispatch_item, recycler::recycled {
    struct nothing {};

    template <class Source>
    typed_item(std::in_place_t /*tag*/, Source&& source) : input(std::forward<Source>(source)) {}

    In input;
    [[no_unique_address]] std::conditional_t<std::is_void_v<Out>, nothing, std::optional<Out>>
        output;
};

/// Stands in for an item that could not be built, to take its input to `on_error`.
template <class In>
struct borrowed_item final : dispatch_item {
    explicit borrowed_item(In& unmoved) noexcept : input(unmoved) { is_borrowed = true; }

    In& input;
};

/// An item borrows its task object only while it runs. Borrow and return are thus on one thread,
/// and the objects number the busy threads, not the task limit.
template <class In, class Out, class Object>
class typed_stages final : public dispatch_stages {
public:
    template <class Factory>
    typed_stages(Factory&& factory, const dispatcher_options<In, Out>& options)
        : dispatch_stages(!options.on_result && std::is_void_v<Out> &&
                          std::is_trivially_destructible_v<In>),
          on_result_(options.on_result),
          on_error_(options.on_error),
          retry_when_(options.retry.when),
          order_key_(options.order_key),
          objects_(std::forward<Factory>(factory), pool_options(options)) {}

    std::size_t key_of(dispatch_item& item) override { return order_key_(input_of(item)); }

    void process(dispatch_item& erased, const std::stop_token& stop) override {
        auto& item = static_cast<typed_item<In, Out>&>(erased);
        lease<Object> object = objects_.acquire();
        try {
            if constexpr (std::is_void_v<Out>) {
                static_cast<void>(detail::call(*object, stop, item.input));
            } else {
                item.output.emplace(detail::call(*object, stop, item.input));
            }
        } catch (...) {
            object.discard();
            throw;
        }
    }

    bool is_worth_retrying(const std::exception_ptr& failure) override {
        return !retry_when_ || retry_when_(failure);
    }

    bool report(dispatch_item& erased) override {
        if (erased.error) {
            if (on_error_) on_error_(input_of(erased), erased.error);
            return static_cast<bool>(on_error_);
        }
        auto& item = static_cast<typed_item<In, Out>&>(erased);
        if constexpr (std::is_void_v<Out>) {
            if (on_result_) on_result_(item.input);
        } else {
            if (on_result_) on_result_(item.input, std::move(*item.output));
        }
        return true;
    }

    void destroy(dispatch_item* item) noexcept override {
        if (!item->is_borrowed) delete static_cast<typed_item<In, Out>*>(item);
    }

    void set_task_limit(std::size_t limit) override { objects_.resize(limit); }

private:
    static In& input_of(dispatch_item& item) noexcept {
        return item.is_borrowed ? static_cast<borrowed_item<In>&>(item).input
                                : static_cast<typed_item<In, Out>&>(item).input;
    }

    static object_pool_options<Object> pool_options(const dispatcher_options<In, Out>& options) {
        options.on_result.check(options.name, "on_result");
        options.on_error.check(options.name, "on_error");
        options.retry.when.check(options.name, "retry.when");
        options.order_key.check(options.name, "order_key");
        object_pool_options<Object> chosen;
        chosen.name = options.name;
        chosen.when_exhausted = when_exhausted::grow;  // the task limit is the bound
        chosen.max_backoff = duration();  // or items would fail without the factory being asked
        return chosen;
    }

    const hook<typename result_signature<In, Out>::type> on_result_;
    const hook<void(In&, std::exception_ptr)> on_error_;
    const hook<bool(std::exception_ptr)> retry_when_;
    const key_function<In> order_key_;
    object_pool<Object> objects_;
};

}  // namespace weir::detail
