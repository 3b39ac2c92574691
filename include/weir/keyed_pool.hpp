#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/detail/key.hpp>
#include <weir/keyed_pool_options.hpp>
#include <weir/object_pool.hpp>

namespace weir {
namespace detail {

/// Like `not_a_task`.
template <class Key, class T>
struct not_a_keyed_factory {
    template <class F>
        requires(!factory_of<F, T, const Key&>)
    not_a_keyed_factory(F&&) = delete;  // It takes const Key& and returns T or std::unique_ptr<T>.
};

}  // namespace detail

/// An `object_pool` whose objects each belong to a key, such as connections to many hosts.
///
/// At `max_size`, a key that has nothing idle takes the place of the object that has idled longest.
/// Waiters are served in order whatever their keys, except that one whose key is at `max_per_key`
/// holds up nobody. Each key backs off by itself. The pool forgets a key that has no object and no
/// borrower. Keys are hashed, compared, copied and destroyed under no lock.
///
/// The members mean what they do in `object_pool`.
template <std::copy_constructible Key, class T, detail::hash_of<Key> Hash = std::hash<Key>,
          detail::equality_of<Key> Equal = std::equal_to<Key>>
class keyed_pool {
    using location = std::source_location;

public:
    template <factory_of<T, const Key&> Factory>
    explicit keyed_pool(Factory&& factory, const keyed_pool_options<T>& options = {})
        : handle_(
              detail::pooling::settings_of(options),
              std::make_unique<detail::pooling::keyed_recipe<T, std::decay_t<Factory>, Key, Equal>>(
                  std::forward<Factory>(factory), options)) {}

    keyed_pool(const keyed_pool&) = delete;
    keyed_pool& operator=(const keyed_pool&) = delete;
    ~keyed_pool() = default;

    lease<T> acquire(const Key& key, location where = location::current()) {
        return borrow(key, where, nullptr, nullptr);
    }

    lease<T> acquire(const Key& key, const std::stop_token& stop,
                     location where = location::current()) {
        if (stop.stop_requested()) handle_.throw_cancelled();
        return borrow(key, where, &stop, nullptr);
    }

    lease<T> try_acquire(const Key& key, location where = location::current()) {
        return try_acquire_for(key, {}, where);
    }

    lease<T> try_acquire_for(const Key& key, duration limit, location where = location::current()) {
        return borrow(key, where, nullptr, &limit);
    }

    lease_awaiter<T> async_acquire(const Key& key, std::stop_token stop = {},
                                   location where = location::current()) {
        return {handle_,    where, std::nullopt, std::move(stop), std::make_shared<Key>(key),
                Hash()(key)};
    }

    lease_awaiter<T> async_acquire(const Key& key, duration limit, std::stop_token stop = {},
                                   location where = location::current()) {
        return {handle_, where, limit, std::move(stop), std::make_shared<Key>(key), Hash()(key)};
    }

    template <std::invocable<T&> Function>
    auto use(const Key& key, Function&& function, location where = location::current()) {
        return detail::pooling::use(acquire(key, where), std::forward<Function>(function));
    }

    void invalidate_all() { handle_.invalidate_all(); }
    void resize(count max_size) { handle_.resize(max_size); }
    void close() noexcept { handle_.close(); }

    /// Over all keys.
    [[nodiscard]] object_pool_stats stats() const { return handle_.stats(); }
    [[nodiscard]] const std::string& name() const noexcept { return handle_.name(); }

    /// Who has the objects that are out, those with the most first.
    [[nodiscard]] std::vector<lease_holder> holders() const { return handle_.holders(); }

    /// How many keys the pool remembers: those with an object or a borrower, and up to 256 more
    /// whose last creation failed.
    [[nodiscard]] std::size_t keys() const { return handle_.keys(); }

    // Only for their compile errors.
    explicit keyed_pool(detail::not_a_keyed_factory<Key, T>, const keyed_pool_options<T>& = {});
    lease<T> acquire() = delete;                  // The key comes first.
    lease<T> try_acquire() = delete;              // The key comes first.
    lease<T> try_acquire_for(duration) = delete;  // The key comes first.

private:
    lease<T> borrow(const Key& key, location where, const std::stop_token* stop,
                    const duration* limit) {
        using namespace detail::pooling;
        return lease_of<T>(loan::of(handle_.acquire({.site = site_of(where),
                                                     .stop = stop,
                                                     .limit = limit,
                                                     .optional = limit != nullptr,
                                                     .key = std::addressof(key),
                                                     .key_hash = Hash()(key)})));
    }

    detail::pooling::handle handle_;
};

}  // namespace weir
