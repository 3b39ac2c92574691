#pragma once

// A thread pool as an executor for standalone Asio, and blocking work that an event loop can await.

#include <asio/async_result.hpp>
#include <asio/execution/blocking.hpp>
#include <asio/execution/context.hpp>
#include <asio/execution_context.hpp>
#include <exception>
#include <source_location>
#include <type_traits>
#include <utility>

#include <weir/detail/asio_operation.hpp>
#include <weir/detail/usher.hpp>
#include <weir/thread_pool.hpp>

namespace weir {

/// A pool as an Asio execution context, for `asio::post`, `make_strand`, `co_spawn` and the rest.
/// The pool must outlive it.
///
/// Asio has no way to refuse a handler. So, whatever `when_full` says, one that finds the pool full
/// waits in line without holding up its caller, and only the pool's shutdown destroys one unrun.
class asio_context : public ::asio::execution_context {
public:
    class executor_type {
    public:
        explicit executor_type(asio_context& context) noexcept : context_(&context) {}

        template <runnable F>
        void execute(F&& handler) const {
            context_->usher_.insist(std::forward<F>(handler), std::source_location::current());
        }

        [[nodiscard]] asio_context& query(::asio::execution::context_t /*tag*/) const noexcept {
            return *context_;
        }

        static constexpr ::asio::execution::blocking_t query(
            ::asio::execution::blocking_t /*tag*/) noexcept {
            return ::asio::execution::blocking_t::never;
        }

        bool operator==(const executor_type&) const noexcept = default;

    private:
        asio_context* context_;
    };

    /// Throws `weir::error` with `no_thread` if the line's thread cannot be started.
    explicit asio_context(thread_pool& pool) : usher_(pool) {}

    /// Waits for the handlers that are queued or running, and those that they post; so it must not
    /// run in one. Handlers that still wait for a timer or a socket are destroyed.
    ~asio_context() {
        usher_.close();
        shutdown();
        usher_.discard_latecomers();
        destroy();
    }

    [[nodiscard]] executor_type get_executor() noexcept { return executor_type(*this); }

    /// Runs `callable` on the pool once there is room. Completes with `(std::exception_ptr,
    /// result)`: what it threw, or a `weir::error` that says why it was refused or dropped. Its
    /// captures are destroyed first.
    template <detail::asio_runnable F, class Token>
    auto async_submit(F&& callable, Token token,
                      std::source_location where = std::source_location::current()) {
        using signature = detail::asio_signature<detail::asio_result_t<F>>::type;
        usher_.check(callable);
        return ::asio::async_initiate<Token, signature>(
            [this, where](auto handler, auto job) {
                usher_.offer(completing(std::move(job), std::move(handler)), {}, where);
            },
            token, std::decay_t<F>(std::forward<F>(callable)));
    }

    /// Like `post`, but completes with `(std::exception_ptr)` once the pool has accepted or refused
    /// the task. A loop that awaits it goes no faster than the pool.
    template <runnable F, class Token>
    auto async_post(F&& callable, Token token,
                    std::source_location where = std::source_location::current()) {
        usher_.check(callable);
        return ::asio::async_initiate<Token, void(std::exception_ptr)>(
            [this, where](auto handler, task job) {
                usher_.offer(std::move(job), completing([] {}, std::move(handler)), where);
            },
            token, task(std::forward<F>(callable)));
    }

private:
    template <class F, class Handler>
    task completing(F callable, Handler handler) {
        return detail::asio_operation<F, Handler, executor_type>(
            std::move(callable), std::move(handler), get_executor(), usher_.name());
    }

    detail::usher usher_;
};

}  // namespace weir
