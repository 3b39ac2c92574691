#pragma once

// The boundary between the object pool's templates and its compiled core.

#include <cstddef>
#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <weir/count.hpp>
#include <weir/detail/export.hpp>
#include <weir/detail/seat.hpp>
#include <weir/duration.hpp>
#include <weir/hook.hpp>
#include <weir/object_pool_options.hpp>

namespace weir::detail::pooling {

class errand;

/// The user's code: the factory and the hooks. A hook is called only if `settings` says it is set.
class recipe {
public:
    recipe() = default;
    recipe(const recipe&) = delete;
    recipe& operator=(const recipe&) = delete;
    virtual ~recipe() = default;

    /// The slot's `object` is null if the factory returned a null pointer.
    virtual std::unique_ptr<slot> make(const void* key) = 0;
    virtual bool validate(void* object) = 0;
    virtual void on_borrow(void* object) = 0;
    virtual bool validate_on_return(void* object) = 0;
    virtual void reset(void* object) = 0;
    virtual void on_destroy(void* object, destroy_reason reason) = 0;

    // For pools with keys.
    virtual bool same_key(const void* /*one*/, const void* /*other*/) { return true; }
    virtual std::shared_ptr<const void> copy_key(const void* /*key*/) { return nullptr; }

    hook<void(std::exception_ptr)> on_error;
    hook<void(const leak_report&)> on_leak;
};

/// The options that do not depend on the objects' type.
struct settings {
    std::string name;
    count max_size;
    weir::when_exhausted when_exhausted;
    duration max_wait;
    duration idle_timeout;
    duration max_lifetime;
    duration max_backoff;
    count max_creating;
    duration validate_after_idle;
    count max_idle;
    count max_uses;
    double lifetime_jitter;
    duration keep_alive_interval;
    weir::reuse reuse;
    count max_waiters;
    duration leak_threshold;
    bool validates;
    bool resets;
    bool activates;
    bool validates_on_return;
    bool announces_destruction;
    count min_idle = 0;
    count max_per_key = unbounded;
    bool keyed = false;
};

/// What a borrower asks for.
struct terms {
    call_site site = nullptr;
    const std::stop_token* stop = nullptr;
    const duration* limit = nullptr;  ///< `max_wait` if null.
    bool optional = false;            ///< Going without is a null result rather than an error.
    const void* key = nullptr;
    std::size_t key_hash = 0;
};

/// What a lease holds. It repeats two fields of the slot, so that they can stay in registers.
struct loan {
    static loan of(slot* borrowed) noexcept {
        return borrowed != nullptr ? loan{borrowed, borrowed->object, borrowed->place} : loan{};
    }

    /// Field by field: a wide copy of fields that were just stored one by one would stall.
    loan take() noexcept {
        return {std::exchange(borrowed, nullptr), std::exchange(object, nullptr), place};
    }

    slot* borrowed = nullptr;
    void* object = nullptr;
    seat* place = nullptr;
};

/// An `object_pool` without its type. The compiled calls are complete in themselves; the inline
/// ones are short cuts for a seated object that needs no hook and no clock.
class WEIR_EXPORT handle {
public:
    handle(settings options, std::unique_ptr<recipe> user_code);
    handle(const handle&) = delete;
    handle& operator=(const handle&) = delete;
    ~handle();

    /// Borrows from one of the calling thread's seats, or else by calling `long_way`.
    template <class Function>
    [[gnu::always_inline]] loan borrow(call_site site, Function long_way) {
        thread_record& self = this_thread();
        // Unlike the address of this pool's first seat, this one waits for no load from the pool.
        seat* const recent = self.recent;
        if (recent != nullptr && recent->try_borrow(inline_key_, true)) [[likely]] {
            return loan_from(*recent, site);
        }
        if (self.seats != nullptr && inline_key_ == core_) {
            seat* const first = self.recent = self.seats->data() + first_seat_;
            if (seat* own = borrow_from(first, first + platform::seats_per_pool, core_, true)) {
                return loan_from(*own, site);
            }
        }
        return loan::of(long_way());
    }

    [[gnu::always_inline]] static void give_back(slot& borrowed, seat* place) noexcept {
        // Relaxed: see `seat`, rule 3.
        if (borrowed.inline_for.load(std::memory_order_relaxed) == &this_thread()) [[likely]] {
            place->give_back(true);
        } else {
            give_back_slowly(borrowed);
        }
    }

    slot* acquire(const terms& wanted);
    [[noreturn]] void throw_cancelled() const;
    static void discard(slot& borrowed) noexcept;

    /// False if the object is not the caller's to destroy, being the parent process's.
    static bool detach(slot& borrowed) noexcept;

    void warm_up(count idle);
    void invalidate_all();
    void resize(count max_size);
    void close() noexcept;
    [[nodiscard]] object_pool_stats stats() const;
    [[nodiscard]] const std::string& name() const noexcept;
    [[nodiscard]] std::vector<lease_holder> holders() const;
    [[nodiscard]] std::size_t keys() const;

private:
    friend class async_borrow;

    static loan loan_from(seat& place, call_site site) noexcept {
        const loan lent{place.occupant, place.object, &place};
        lent.borrowed->lent_to.store(site, std::memory_order_relaxed);
        return lent;
    }

    static void give_back_slowly(slot& borrowed) noexcept;

    core* core_;
    std::size_t first_seat_;
    const void* inline_key_;  ///< `core_`, or what no seat offers if borrows need checks.
};

}  // namespace weir::detail::pooling
