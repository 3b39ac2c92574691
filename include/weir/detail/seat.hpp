#pragma once

// The part of an object pool that borrowers run inline: slots, and the seats that bias them.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <source_location>

#include <weir/detail/chain.hpp>
#include <weir/detail/export.hpp>
#include <weir/detail/platform.hpp>
#include <weir/object_pool_options.hpp>

namespace weir::detail::pooling {

class core;
struct group;
struct seat;

/// A `std::source_location` as one word, which can be stored atomically.
using call_site = const void*;

inline call_site site_of(std::source_location where) noexcept {
    return std::bit_cast<call_site>(where);
}

/// The pool's record of one object. A derived class holds the object itself. The plain fields
/// belong to the borrower while the object is out, and to the pool's lock while it is idle.
struct alignas(cache_line) slot {
    slot() = default;
    slot(const slot&) = delete;
    slot& operator=(const slot&) = delete;
    virtual ~slot() = default;

    void* object = nullptr;
    core* pool = nullptr;
    const void* borrower = nullptr;  ///< The thread that borrowed it last.
    seat* place = nullptr;           ///< Means nothing unless `seated`.

    // Written under the pool's lock. The borrower reads them relaxed: see `seat`, rule 3.
    platform::atomic<const void*> inline_for{nullptr};  ///< The thread that may return it inline.
    platform::atomic<bool> seated{false};

    static constexpr std::uint32_t no_pigeonhole = UINT32_MAX;
    std::uint32_t pigeonhole = no_pigeonhole;  ///< In the pool's inbox. Never changes.

    platform::atomic<call_site> lent_to{nullptr};  ///< Only ever shown in messages.

    // A return through the inbox reads nothing from here on, unless an option calls for it.
    links<slot> on_shelf;
    links<slot> in_group;
    group* kin = nullptr;
    time_point idle_expiry = never;  ///< Set by the first sweep that finds it idle.
    time_point check_due = never;    ///< Likewise.

    time_point expiry = never;
    time_point trusted_until = at_once;  ///< It needs no validation before then.
    std::uint64_t uses = 0;
    destroy_reason fate{};
    platform::atomic<std::int64_t> lent_at{0};  ///< Ticks; zero unless out and watched.

    // These belong to the lock throughout.
    std::int64_t leak_reported = 0;  ///< The `lent_at` of the last lease that was.
    std::uint64_t epoch = 0;
    links<slot> on_roster;
};

/// Biases one slot to one thread, the owner, which then borrows and returns it with plain loads
/// and stores. Everything else about a seat happens under the lock of the pool that it names.
///
///     state    biased   offer    leaves by
///     free     false    any      the owner seats a slot that it has just borrowed -> lent
///     lent     true     null     the owner returns it -> idle;  revoked -> free
///     idle     true     pool     the owner borrows it -> lent;  revoked -> free
///
/// The owner and a revoker race as in Dekker's algorithm:
///
///     owner                    revoker, under the lock
///     offer = null or pool     biased = false
///     light_fence              heavy_fence
///     read biased              read offer: if set, shelve the slot, else leave it to its borrower
///
/// So an owner that reads true knows that any revoker will see what it wrote. One that reads false
/// cannot tell what the revoker saw. It takes the lock to ask, in `withdraw`, and puts the slot
/// back itself if that was left to it. A borrow and a return back out alike.
///
/// Rules:
///  1. Only the owner writes `offer`, `occupant`, `object`, `key_hash` and `pool`. A slot's next
///     owner uses a seat of its own, so a late store by a revoked owner harms nobody.
///  2. Only the owner and holders of the lock touch a seat. A lease that ends on another thread
///     revokes the seat, with no fence: the owner leaves a lent seat alone.
///  3. A return that misses `seated` or `inline_for` being cleared reaches `withdraw`. One that
///     sees it returns the slot like any other that has no seat.
///  4. A seat keeps the memory of `pool` alive, though not its objects or hooks, until the owner
///     reuses the seat or ends. So the owner can always take that lock, and no other pool can
///     appear at the address in `offer`.
///
/// Where there is no heavy fence, `light` is false and all four accesses are sequentially
/// consistent, at the cost of one exchange to the owner.
struct WEIR_EXPORT alignas(cache_line) seat {
    /// Whether the owner has borrowed the occupant. False unless that is an idle object of `from`.
    bool try_borrow(const void* from, bool light) noexcept {
        // Relaxed: this thread's own store.
        return offer.load(std::memory_order_relaxed) == from && announce(nullptr, light);
    }

    void give_back(bool light) noexcept { announce(pool, light); }

    platform::atomic<const void*> offer{nullptr};
    platform::atomic<bool> biased{false};
    bool left_to_borrower = false;  ///< What the last revoker did.
    slot* occupant = nullptr;
    void* object = nullptr;  ///< The occupant's, one load nearer.
    core* pool = nullptr;
    std::size_t key_hash = 0;  ///< The occupant's; zero in a pool without keys.
    links<seat> in_pool;

private:
    /// The owner's half of the race. True if the bias still stands.
    bool announce(const void* value, bool light) noexcept {
        if (light) {
            // Release: pairs with the load in seating::resolve(), which passes the object on.
            offer.store(value, std::memory_order_release);
            platform::light_fence();  // pairs with the heavy fence in seating::recall()
        } else {
            offer.exchange(value);
        }
        if (light ? biased.load(std::memory_order_relaxed) : biased.load()) [[likely]] {
            return true;
        }
        withdraw();
        return false;
    }

    [[gnu::cold]] void withdraw() noexcept;
};

/// One thread's seats. Each pool uses a run of `seats_per_pool` of them, and runs overlap.
using seat_table = std::array<seat, platform::seat_offsets + platform::seats_per_pool - 1>;

/// Trivial, so that it is cheap to reach and works in other thread-locals' destructors.
struct WEIR_EXPORT thread_record {
    seat_table* seats;  ///< Null until the thread's first seat, and after its end.
    seat* recent;       ///< Null, or the first seat of the pool that it used last.
    bool ended;
};

/// Its address also stands for the thread.
inline thread_record& this_thread() noexcept {
    return platform::per_thread<thread_record>();
}

/// Borrows from the first seat in the range that offers an object of `pool`, or returns null.
inline seat* borrow_from(seat* first, const seat* last, const core* pool, bool light,
                         std::size_t key_hash = 0) noexcept {
#pragma GCC unroll 1
    for (; first != last; ++first) {
        if (first->key_hash == key_hash && first->try_borrow(pool, light)) return first;
    }
    return nullptr;
}

}  // namespace weir::detail::pooling
