// Every way to post, onto the shared pool.

#include <array>
#include <new>

#include "soak/actor.hpp"

namespace soak {
namespace {

class posts final : public actor {
public:
    explicit posts(weir::thread_pool& shared) : pool_(shared) {}

    std::uint64_t step() override {
        std::uint64_t accepted = 0;
        for (int round = 0; round != 512; ++round) {
            const std::uint32_t mark = ledger::mark();
            if (offer(mark)) {
                tasks_.enter(mark);
                ++accepted;
            }
        }
        return accepted;
    }

    void settle() override {
        require(tasks_.balances(), "each accepted task ran once, and no refused one did");
        require(captures_ == 0, "captures are gone once the pool is idle");
    }

private:
    struct fragile {
        fragile() = default;
        fragile(const fragile& /*other*/) { misbehave(16); }
    };

    bool offer(std::uint32_t mark) try {
        const auto job = [this, mark] {
            tasks_.strike(mark);
            misbehave(4096);
        };
        switch (roll(32)) {
            case 0:
                return static_cast<bool>(pool_.try_post(job));
            case 1:
                return static_cast<bool>(pool_.try_post_for(short_time(), job));
            case 2:
                pool_.post([this, job] { pool_.post(job); });
                return true;
            case 3:
                // NOLINTNEXTLINE(bugprone-exception-escape): its move is meant to throw
                pool_.post([job, capture = fragile()] { job(); });
                return true;
            case 4: {
                const scarce_memory now_and_then;
                pool_.post([job, alive = tracer(captures_), bulk = std::array<char, 3000>()] {
                    static_cast<void>(bulk);
                    job();
                });
                return true;
            }
            case 5:
                pool_.post([job, alive = tracer(captures_), bulk = std::array<char, 200>()] {
                    static_cast<void>(bulk);
                    job();
                });
                return true;
            default:
                pool_.post(job);
                return true;
        }
    } catch (const fault&) {
        return false;
    } catch (const std::bad_alloc&) {
        return false;
    }

    weir::thread_pool& pool_;
    ledger tasks_;
    counter captures_{0};
};

const cast_member<posts> posts_member("posts", 3);

}  // namespace
}  // namespace soak
