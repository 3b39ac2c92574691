// More keys than places, borrowed by threads and by coroutines.

#include <array>
#include <chrono>
#include <exception>
#include <stop_token>
#include <thread>
#include <utility>

#include <weir/keyed_pool.hpp>

#include "soak/actor.hpp"
#include "support/routine.hpp"

namespace soak {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t key_count = 6;
constexpr std::uint32_t most_of_all_keys = 4;
constexpr std::uint32_t most_per_key = 2;

struct keyed_object {
    keyed_object(std::uint32_t key, counter& all, counter& kin)
        : key(key), alive(all), of_key(kin) {
        require(all <= most_of_all_keys, "objects never pass max_size");
        require(kin <= most_per_key, "a key's objects never pass max_per_key");
        misbehave(64);
    }

    std::uint32_t key;
    tracer alive;
    tracer of_key;
    std::uint64_t uses = 0;  // plain, for ThreadSanitizer to watch
};

class keyed_leases final : public actor {
public:
    explicit keyed_leases(weir::thread_pool& /*shared*/)
        : pool_(
              [this](std::uint32_t key) { return keyed_object(key, population_, by_key_.at(key)); },
              {.max_size = most_of_all_keys,
               .max_per_key = most_per_key,
               .idle_timeout = 2ms,
               .max_backoff = 1ms,
               .max_creating = 2}) {}

    std::uint64_t step() override {
        if (one_in(32)) pool_.invalidate_all();
        std::stop_source stop;
        std::uint64_t borrows = 0;
        for (int round = 0; round != 64; ++round) {
            const std::uint32_t key = roll(one_in(4) ? key_count : 2);
            if (one_in(8)) use_later(key, stop.get_token());
            try {
                use(pool_.acquire(key), key);
                ++borrows;
            } catch (const fault&) {
                // The factory's.
            }
        }
        stop.request_stop();
        return borrows;
    }

    void audit() override {
        const weir::object_pool_stats now = pool_.stats();
        require(now.idle + now.leased <= most_of_all_keys, "objects never pass max_size");
        require(pool_.keys() <= key_count, "no key is remembered twice");
    }

    /// A lost coroutine or object keeps this from ending, which the watchdog reports.
    void settle() override {
        while (suspended_ != 0 || population_ != 0) std::this_thread::sleep_for(1ms);
        require(pool_.stats().waiting == 0, "nobody is left waiting");
    }

private:
    static void use(weir::lease<keyed_object> held, std::uint32_t key) {
        require(held->key == key, "an object is lent for its own key");
        ++held->uses;
        if (one_in(64)) std::this_thread::yield();
        if (one_in(256)) held.discard();
    }

    support::routine use_later(std::uint32_t key, std::stop_token stop) {
        const tracer running(suspended_);
        try {
            auto request = pool_.async_acquire(key, one_in(2) ? short_time() : weir::forever, stop);
            use(co_await request, key);
        } catch (const fault&) {
            // The factory's.
        } catch (const weir::error& refusal) {
            require(refusal.code() == weir::errc::timed_out || stop.stop_requested(),
                    "a coroutine is refused only for its deadline or a stop request");
        }
    }

    counter population_{0};
    std::array<counter, key_count> by_key_{};
    counter suspended_{0};
    weir::keyed_pool<std::uint32_t, keyed_object> pool_;
};

const cast_member<keyed_leases> keyed("keyed leases", 3);

}  // namespace
}  // namespace soak
