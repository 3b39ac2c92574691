#include "object_pool/seat_table.hpp"

#include <algorithm>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "object_pool/core.hpp"

namespace weir::detail::pooling {
namespace {

struct pool_counter {
    platform::atomic<std::size_t> pools{0};
};

seat_table* give_up_table() noexcept {
    this_thread().recent = nullptr;
    return std::exchange(this_thread().seats, nullptr);
}

struct table_closer {
    ~table_closer() {
        this_thread().ended = true;
        const std::unique_ptr<seat_table> table(give_up_table());
        if (table == nullptr) return;
        for (seat& place : *table) {
            if (place.pool != nullptr) place.pool->release_seat(place, false);
        }
    }
};

// The child abandons its table, whose seats hold the parent's objects. That sends each borrow the
// long way, where an inherited pool is refused.
[[maybe_unused]] const bool watches_forks =
    (platform::on_fork_in_child([] { give_up_table(); }), true);

seat_table* own_table() noexcept {
    thread_record& self = this_thread();
    if (self.seats == nullptr && !self.ended) {
        platform::per_thread<table_closer>();
        self.seats = new (std::nothrow) seat_table;
    }
    return self.seats;
}

// Relaxed: a hint, since the seat is taken over under its pool's lock.
bool is_free(const seat& place) noexcept {
    return !place.biased.load(std::memory_order_relaxed);
}

}  // namespace

std::size_t choose_first_seat() noexcept {
    constexpr std::size_t stride = 5;  // odd, so that every offset gets its turn
    return platform::per_process<pool_counter>().pools.fetch_add(stride) % platform::seat_offsets;
}

seat* find_free_seat(const core& pool, std::size_t first_seat) noexcept {
    seat_table* const table = own_table();
    if (table == nullptr) return nullptr;
    const std::span run = std::span(*table).subspan(first_seat, platform::seats_per_pool);

    auto found = std::ranges::find_if(run, is_free);
    if (found == run.end()) {
        found = std::ranges::find_if(run, [&](const seat& place) {
            return place.pool != &pool && place.offer.load() != nullptr;
        });
    }
    if (found == run.end()) return nullptr;
    if (found->pool != nullptr && found->pool != &pool) {
        found->pool->release_seat(*found, !is_free(*found));
    }
    return &*found;
}

}  // namespace weir::detail::pooling
