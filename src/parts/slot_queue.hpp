#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include <weir/detail/platform.hpp>
#include <weir/detail/slot.hpp>

#include "parts/backoff.hpp"
#include "parts/biased_lock.hpp"

namespace weir::detail {

/// A first-in first-out queue of raw slots for many producers and consumers. Its owner builds and
/// destroys what is in them, in place. Slots come in segments, so memory follows use; only the step
/// from one segment to the next takes a lock.
///
/// Slots are numbered from zero, and each goes through
///
///     free -> claimed      a producer moves the tail past it          claim()
///          -> published    the producer stores the slot's mark        publish()
///          -> taken        a consumer moves the head past it, and     take()
///                          waits for the mark if it came too early
///          -> free         with its whole segment, once every         ~cursor()
///                          consumer's cursor has left that
///
/// Invariants:
///  1. taken <= claimed, and both only grow.
///  2. While an end's `crossing` bit is clear, its segment holds its position. The bit is set by
///     the move past a segment's last slot, and cleared only under the mutex. So a successful move
///     proves that the segment read before it was the right one, and no other is ever touched.
///  3. The owner's flags share an end's word. A move and a change of flag are thus ordered, and
///     whichever comes second sees the first.
///  4. A consumer that has taken a long run of slots by itself *leads*, and sets the head's `led`
///     bit. While that is set the head moves only under `lead_`, which costs the leader no locked
///     instruction. Any other thread takes that lock to clear the bit before it changes the head.
class slot_queue {
    struct segment;

public:
    /// The owner's flags at the tail.
    enum flag : std::uint8_t {
        closed = 1,  ///< Claims fail.
        gated = 2,   ///< Claims fail, for now.
        alert = 4,   ///< Claims succeed, and the producer should go and tell somebody.
    };

    /// The owner's flags at the head. Either makes takes fail, other than those made `regardless`.
    enum head_flag : std::uint8_t { regardless = 0, paused = 1, diverted = 2, any_flag = 3 };

    /// Keeps one taken slot valid, on its way from one cursor to another.
    struct hold {
        segment* home = nullptr;
        explicit operator bool() const noexcept { return home != nullptr; }
    };

    /// One consumer's hold on the segment that it took from last. The slots it has taken stay valid
    /// until it takes again or releases.
    class cursor {
    public:
        explicit cursor(slot_queue& queue) noexcept : queue_(queue) {}
        cursor(const cursor&) = delete;
        cursor& operator=(const cursor&) = delete;
        ~cursor() { release(); }

        void release() noexcept {
            if (held_ != nullptr) queue_.release(std::exchange(held_, nullptr), taken_);
            taken_ = known_until_ = 0;
        }

        /// Gives up the slot that it took last.
        hold detach() noexcept {
            known_until_ = 0;
            return {--taken_ == 0 ? std::exchange(held_, nullptr) : held_};
        }

        void adopt(hold taken) noexcept {
            enter(taken.home);
            ++taken_;
        }

        [[nodiscard]] bool leads() const noexcept { return next_ - run_start_ >= lead_run; }

        /// Not to the last slot that it knows of, which may end the segment.
        [[nodiscard]] bool may_go_on() const noexcept {
            return next_ + 1 < known_until_ && leads();
        }

    private:
        friend slot_queue;

        void enter(segment* home) noexcept {
            if (held_ != home) release();
            held_ = home;
        }

        slot_queue& queue_;
        segment* held_ = nullptr;
        std::uint64_t taken_ = 0;
        std::uint64_t run_start_ = 0;  // of the latest positions that it took in a row
        std::uint64_t next_ = 0;
        std::byte* next_payload_ = nullptr;
        std::uint64_t known_until_ = 0;  // from `next_` to here, slots are claimed and in `held_`
    };

    struct taken_slot {
        void* payload = nullptr;  ///< Null if there was nothing to take.
        std::uint64_t position = 0;
        std::uint64_t notes = 0;

        /// False if its producer gave it up.
        [[nodiscard]] bool is_filled() const noexcept { return (notes & filled_note) != 0; }
        [[nodiscard]] bool is_starred() const noexcept { return (notes & star_note) != 0; }
        explicit operator bool() const noexcept { return payload != nullptr; }
    };

    /// Keeps up to about `spare_bytes` of drained segments for reuse.
    slot_queue(slot_layout payload, std::size_t spare_bytes, std::uint8_t flags) noexcept;
    slot_queue(const slot_queue&) = delete;
    slot_queue& operator=(const slot_queue&) = delete;

    /// Every slot must have been taken.
    ~slot_queue();

    // Producers.

    /// Claims the next slot if no flag bars it and `has_room(position)`. The caller must publish
    /// it soon. Throws `std::bad_alloc` with nothing claimed.
    template <class HasRoom>
    slot claim(HasRoom has_room) {
        // Acquire, here and in a failed exchange: pairs with extend(), for the segment.
        std::uint64_t word = tail_.load(std::memory_order_acquire);
        const bool is_clear = (word & (closed | gated | crossing)) == 0;
        if (is_clear && !has_room(word >> flag_bits)) return errc::full;
        if (is_clear) {
            if (const slot claimed = advance_tail(word)) return claimed;
        }
        return claim_patiently(has_room, word, is_clear);
    }

    static std::uint64_t position_of(slot claimed) noexcept { return claimed.word >> flag_bits; }
    static bool saw_alert(slot claimed) noexcept { return (claimed.word & alert) != 0; }

    /// Two notes that the owner may put on a claimed slot. They go with it to its consumer.
    static slot tagged(slot claimed) noexcept { return {claimed.payload, claimed.word | tag_note}; }
    static slot starred(slot claimed) noexcept {
        return {claimed.payload, claimed.word | star_note};
    }
    static bool is_tagged(slot claimed) noexcept { return (claimed.word & tag_note) != 0; }

    /// After this, a consumer may destroy the queue's owner.
    static void publish(slot claimed, bool filled = true) noexcept {
        const std::uint64_t notes =
            (claimed.word & (tag_note | star_note)) | (filled ? filled_note : 0);
        // Release: pairs with take().
        mark_of(claimed.payload)
            .store(mark_for(position_of(claimed)) | notes, std::memory_order_release);
    }

    // Consumers.

    /// Looks at the tail, and says whether there is something to take. Consumers otherwise go by
    /// the last look, which leaves the tail's cache line with the producers.
    bool refresh() noexcept {
        const std::uint64_t head = taken();
        const std::uint64_t tail = claimed();
        if (head >= tail) return false;
        // Release: pairs with take_known(), so that it finds the segments up to here.
        known_tail_.store(tail, std::memory_order_release);
        return true;
    }

    /// Whether the oldest slot follows the one that the consumer took last, in the same segment,
    /// and no flag bars it. The consumer may then watch that slot in place of the tail, provided
    /// that it has adopted none since.
    [[nodiscard]] bool can_watch_next(const cursor& consumer) const noexcept {
        return consumer.held_ != nullptr && (head_.load() & ~led) == consumer.next_ << flag_bits &&
               (consumer.next_ & last_index_) != 0;
    }

    [[nodiscard]] bool has_published_next(const cursor& consumer) const noexcept {
        void* const payload = payload_at(consumer.held_, consumer.next_ & last_index_);
        // Acquire: pairs with publish().
        return mark_of(payload).load(std::memory_order_acquire) >= mark_for(consumer.next_);
    }

    /// Like `refresh`, but learns only of the watched slot, which may have been taken since.
    bool refresh_by_next(const cursor& consumer) noexcept {
        if (!has_published_next(consumer)) return false;
        known_tail_.store(consumer.next_ + 1, std::memory_order_release);  // as in refresh()
        return true;
    }

    /// Takes the oldest slot, if the last `refresh` knew of it.
    taken_slot take_known(cursor& consumer, head_flag barred_by = any_flag) noexcept {
        const bool has_moved = go_on(consumer) || advance_head(consumer, barred_by);
        return has_moved ? hand_to(consumer) : taken_slot{};
    }

    /// Takes the oldest slot, regardless. Fails only if the queue was empty during the call.
    taken_slot take(cursor& consumer) noexcept {
        while (!go_on(consumer) && !advance_head(consumer, regardless)) {
            if (!refresh()) return {};
        }
        return hand_to(consumer);
    }

    /// The same without a leader's shortcut, and inline, so that a new cursor stays in registers.
    [[gnu::always_inline]] taken_slot take_once(cursor& consumer) noexcept {
        while (!move_head(consumer, regardless)) {
            if (!refresh()) return {};
        }
        return hand_to(consumer);
    }

    /// The payload a few slots after one that the caller holds, if that is in the same segment and
    /// has the same notes. Another consumer may have it by now, so this is only for payloads that
    /// never change, or for `may_take_next`'s predicate and the slot that it is given.
    [[nodiscard]] void* peek_past(taken_slot held) const noexcept {
        constexpr std::size_t distance = lookahead / 2;
        if ((held.position & last_index_) + distance > last_index_) return nullptr;
        void* const payload = static_cast<std::byte*>(held.payload) + distance * stride_;
        // Acquire: pairs with publish().
        const std::uint64_t seen = mark_of(payload).load(std::memory_order_acquire);
        return seen == (mark_for(held.position + distance) | held.notes) ? payload : nullptr;
    }

    // Anybody.

    [[nodiscard]] std::uint64_t claimed() const noexcept { return tail_.load() >> flag_bits; }
    [[nodiscard]] std::uint64_t taken() const noexcept { return head_.load() >> flag_bits; }

    /// No less than the true size at some instant of the call.
    [[nodiscard]] std::size_t size() const noexcept {
        const std::uint64_t head = taken();
        return claimed() - head;
    }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }

    [[nodiscard]] bool has(flag which) const noexcept { return (tail_.load() & which) != 0; }
    void raise(flag which) noexcept { tail_.fetch_or(which); }
    void lower(flag which) noexcept { tail_.fetch_and(~std::uint64_t{which}); }

    [[nodiscard]] bool has(head_flag which) const noexcept { return (head_.load() & which) != 0; }
    void raise(head_flag which) noexcept { set_head_flag(which, true); }
    void lower(head_flag which) noexcept { set_head_flag(which, false); }

    /// Whether repeated calls of `trim` would free anything.
    [[nodiscard]] bool has_surplus() noexcept;

    /// Frees the spare segments that have not been needed since the last call, all but one.
    void trim() noexcept;

protected:
    /// For the owner to count the slots it is done with. It lives here to share the head's line.
    platform::atomic<std::uint64_t>& shared_count() noexcept { return shared_count_; }
    biased_lock& lead() noexcept { return lead_; }

    /// Under `lead`, for a consumer that `may_go_on`. Whether no flag bars it, and the slot after
    /// its last is filled, has no other note, and `is_wanted(slot)`.
    template <class Predicate>
    bool may_take_next(const cursor& consumer, Predicate is_wanted) noexcept {
        const std::uint64_t position = consumer.next_;
        if (head_.load() != led_word(position)) return false;
        // Acquire: pairs with publish().
        const std::uint64_t seen = mark_of(consumer.next_payload_).load(std::memory_order_acquire);
        return seen == (mark_for(position) | filled_note) &&
               is_wanted(taken_slot{consumer.next_payload_, position, filled_note});
    }

    /// Follows `may_take_next` in the same section.
    void take_next(cursor& consumer) noexcept {
        move_led_head(led_word(consumer.next_ + 1));
        step(consumer);
    }

private:
    using mark = platform::atomic<std::uint64_t>;

    static constexpr std::uint64_t led = 4, crossing = 8;

    /// In the place of flags that no successful claim has.
    static constexpr std::uint64_t filled_note = closed, star_note = gated, tag_note = crossing;

    static constexpr std::uint64_t lead_run = platform::bias_embargo / 8 + 1;
    static constexpr unsigned flag_bits = 4;
    static constexpr std::uint64_t one_slot = 1U << flag_bits;

    /// Slots fetched ahead: enough to hide a transfer between distant cores.
    static constexpr std::size_t lookahead = platform::slots_ahead;

    /// A slot's mark, just before its payload, names the position that it was last published for.
    /// Its lowest bits are the notes.
    static std::uint64_t mark_for(std::uint64_t position) noexcept {
        return (position + 1) << flag_bits;
    }
    static mark& mark_of(void* payload) noexcept {
        return *std::launder(static_cast<mark*>(payload) - 1);
    }

    static std::uint64_t await_mark(void* payload, std::uint64_t position) noexcept {
        for (unsigned round = 0;; ++round) {
            // Acquire: pairs with publish().
            const std::uint64_t seen = mark_of(payload).load(std::memory_order_acquire);
            if (seen >= mark_for(position)) [[likely]] {
                return seen;
            }
            platform::await_step(round);
        }
    }

    [[nodiscard]] std::byte* payload_at(segment* home, std::size_t index) const noexcept {
        return reinterpret_cast<std::byte*>(home) + first_payload_ + index * stride_;
    }

    [[nodiscard]] std::uint64_t advanced(std::uint64_t word) const noexcept {
        const bool was_last = ((word >> flag_bits) & last_index_) == last_index_;
        return word + one_slot + (was_last ? crossing : 0);
    }

    /// Claims the slot at `word`, or else reads that anew.
    slot advance_tail(std::uint64_t& word) noexcept {
        segment* const home = tail_segment_.load(std::memory_order_relaxed);  // invariant 2
        if (!tail_.compare_exchange_strong(word, advanced(word))) return errc{};
        const std::size_t index = (word >> flag_bits) & last_index_;
        std::byte* const payload = payload_at(home, index);
        if (index + lookahead <= last_index_) {
            platform::prefetch_for_write(payload + lookahead * stride_);
        }
        return {payload, word};
    }

    /// Out of line, like `advance_head`, so that the usual case needs few registers.
    template <class HasRoom>
    [[gnu::noinline]] slot claim_patiently(HasRoom has_room, std::uint64_t word, bool has_lost) {
        contention_backoff back_off(contention_backoff::for_producers);
        for (;;) {
            if (has_lost) back_off();
            if ((word & closed) != 0) return errc::closed;
            if ((word & gated) != 0) return errc::no_thread;
            if (!has_room(word >> flag_bits)) return errc::full;
            has_lost = (word & crossing) == 0;
            if (!has_lost) {
                word = extend();
            } else if (const slot claimed = advance_tail(word)) {
                return claimed;
            }
        }
    }

    /// For a consumer that leads: moves the head past the slot that it knows to be next.
    bool go_on(const cursor& consumer) noexcept {
        if (!consumer.may_go_on()) return false;
        const std::uint64_t word = led_word(consumer.next_);
        return move_as_leader(word, word + one_slot);
    }

    static std::uint64_t led_word(std::uint64_t position) noexcept {
        return position << flag_bits | led;
    }

    bool move_as_leader(std::uint64_t from, std::uint64_t to) noexcept {
        const biased_lock::guard lock(lead_);
        if (head_.load() != from) return false;
        move_led_head(to);
        return true;
    }

    void move_led_head(std::uint64_t to) noexcept {
        head_.store(to, std::memory_order_release);  // pairs with every load of the head
    }

    [[gnu::noinline]] bool advance_head(cursor& consumer, head_flag barred_by) noexcept {
        return move_head(consumer, barred_by);
    }

    /// Moves the head past the oldest slot, which is then the consumer's next.
    [[gnu::always_inline]] bool move_head(cursor& consumer, head_flag barred_by) noexcept {
        contention_backoff back_off(contention_backoff::for_consumers);
        consumer.known_until_ = 0;
        // Acquire, here and in a failed exchange: pairs with enter_next_segment().
        std::uint64_t word = head_.load(std::memory_order_acquire);
        for (;;) {
            const std::uint64_t position = word >> flag_bits;
            const std::uint64_t known = known_tail_.load(std::memory_order_acquire);  // refresh()
            if (position >= known || (word & barred_by) != 0) return false;
            if ((word & crossing) != 0) {
                word = enter_next_segment();
                continue;
            }
            segment* const home = head_segment_.load(std::memory_order_relaxed);  // invariant 2
            if (contend_for_head(word, consumer)) {
                consumer.enter(home);
                if (std::exchange(consumer.next_, position) != position) {
                    consumer.run_start_ = position;
                }
                consumer.next_payload_ = payload_at(home, position & last_index_);
                consumer.known_until_ = std::min(known, (position | last_index_) + 1);
                return true;
            }
            back_off();
        }
    }

    /// Moves the head on from `word`, or else reads it anew.
    bool contend_for_head(std::uint64_t& word, const cursor& consumer) noexcept {
        if ((word & led) == 0) {
            return head_.compare_exchange_strong(word,
                                                 advanced(word) | (consumer.leads() ? led : 0));
        }
        if (!consumer.leads()) {
            word = end_lead();
            return false;
        }
        if (move_as_leader(word, advanced(word))) return true;
        word = head_.load();
        return false;
    }

    /// Follows a move of the head past the consumer's next slot.
    taken_slot hand_to(cursor& consumer) const noexcept {
        const std::uint64_t position = consumer.next_;
        std::byte* const payload = consumer.next_payload_;
        step(consumer);
        return {payload, position, await_mark(payload, position) - mark_for(position)};
    }

    void step(cursor& consumer) const noexcept {
        if (consumer.next_++ + lookahead < consumer.known_until_) {
            platform::prefetch(consumer.next_payload_ + lookahead * stride_);
        }
        consumer.next_payload_ += stride_;
        ++consumer.taken_;
    }

    std::uint64_t end_lead() noexcept;
    void set_head_flag(head_flag which, bool raised) noexcept;

    /// Each clears one end's `crossing` bit, unless another thread has, and returns that end's
    /// word.
    std::uint64_t extend();
    std::uint64_t enter_next_segment() noexcept;

    void release(segment* home, std::size_t slots) noexcept;
    segment* make_segment();
    void free_segments(segment* list) noexcept;

    const std::size_t alignment_;
    const std::size_t first_payload_;
    const std::size_t stride_;
    const std::size_t last_index_;
    const std::size_t most_spares_;

    alignas(apart) platform::atomic<std::uint64_t> tail_;
    platform::atomic<segment*> tail_segment_{nullptr};

    alignas(apart) platform::atomic<std::uint64_t> head_{crossing};
    platform::atomic<segment*> head_segment_{nullptr};
    platform::atomic<std::uint64_t> known_tail_{0};
    platform::atomic<std::uint64_t> shared_count_{0};

    alignas(apart) biased_lock lead_;

    alignas(apart) platform::mutex mutex_;
    segment* oldest_ahead_ = nullptr;  // the segments that the head has yet to enter
    segment* newest_ahead_ = nullptr;
    segment* spares_ = nullptr;
    std::size_t spare_count_ = 0;
    std::size_t unneeded_spares_ = 0;  // the fewest there have been since the last trim
};

}  // namespace weir::detail
