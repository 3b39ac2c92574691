#include "dispatcher/item_queue.hpp"

#include <mutex>
#include <utility>

namespace weir::detail {
namespace {

constexpr std::size_t most_spares = 12;  // about 52 KB

}  // namespace

item_queue::item_queue() {
    tail_.enter(new chunk);
    head_.enter(tail_.home);
}

item_queue::~item_queue() {
    free_chunks(head_.home);
    free_chunks(spares_);
}

void item_queue::extend() {
    chunk* fresh = nullptr;
    if (const std::lock_guard lock(mutex_); spares_ != nullptr) {
        fresh = spares_;
        spares_ = fresh->next.exchange(nullptr);
        --spare_count_;
    }
    if (fresh == nullptr) fresh = new chunk;
    tail_.home->next.store(fresh, std::memory_order_release);  // pairs with enter_next_chunk()
    tail_.enter(fresh);
}

bool item_queue::enter_next_chunk() noexcept {
    chunk* const spent = head_.home;
    chunk* const next = spent->next.load(std::memory_order_acquire);  // pairs with extend()
    if (next == nullptr) return false;
    head_.enter(next);

    // Relaxed: the mutex passes the chunk on.
    for (cell& slot : spent->slots) slot.store(nullptr, std::memory_order_relaxed);
    if (const std::lock_guard lock(mutex_); spare_count_ < most_spares) {
        spent->next.store(std::exchange(spares_, spent), std::memory_order_relaxed);
        ++spare_count_;
        return true;
    }
    delete spent;
    return true;
}

void item_queue::free_chunks(chunk* list) noexcept {
    while (list != nullptr) delete std::exchange(list, list->next.load());
}

}  // namespace weir::detail
