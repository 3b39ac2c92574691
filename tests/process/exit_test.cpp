#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <latch>
#include <programs.hpp>
#include <thread>
#include <utility>

#include <weir/weir.hpp>

#include "process/child.hpp"

namespace process {
namespace {

testing::AssertionResult statics_end_well(const char* ending) {
    return in_child([&] {
        execl(statics_program, statics_program, ending, nullptr);
        ADD_FAILURE() << "cannot run " << statics_program;
    });
}

TEST(Exit, PoolsFuturesAndLeasesMayBeStaticsAndThreadLocals) {
    EXPECT_TRUE(statics_end_well("idle"));
}

TEST(Exit, AStaticPoolFinishesItsWorkAfterMain) {
    EXPECT_TRUE(statics_end_well("busy"));
}

TEST(Exit, APoolThatIsNeverDestroyedDoesNotHoldUpTheExit) {
    EXPECT_TRUE(in_child([] {
        weir::thread_pool idle({.core_threads = 2});
        idle.prestart();
        weir::object_pool<int> objects([] { return 0; }, {.min_idle = 1});
        weir::thread_pool stuck;
        std::latch never(1);
        stuck.post([&] { never.wait(); });
        exit_normally();
    }));
}

#ifndef WEIR_PORTABLE
/// ThreadSanitizer fails a process that ends with a thread that is gone but was never joined.
TEST(Exit, APoolThatIsNeverDestroyedLeavesNoRetiredWorkerUnjoined) {
    EXPECT_TRUE(in_child([] {
        const std::chrono::milliseconds brief(1);
        weir::thread_pool own({.keep_alive = brief});
        weir::thread_pool adopting({.keep_alive = brief, .thread_factory = [](weir::task body) {
                                        return std::thread(std::move(body));
                                    }});
        for (weir::thread_pool* const pool : {&own, &adopting}) {
            pool->submit([] {}).get();
            while (pool->stats().threads != 0) std::this_thread::yield();
        }
        exit_normally();
    }));
}
#endif

TEST(Exit, ATaskMayCallExitOnAStaticPool) {
    EXPECT_TRUE(in_child([] {
        static weir::thread_pool pool({.core_threads = 2});
        pool.prestart();
        static std::latch posted(1);
        pool.post([] {
            posted.wait();
            exit_normally();
        });
        posted.count_down();
        std::latch(1).wait();
    }));
}

TEST(Exit, AnItemMayCallExitOnAStaticDispatcher) {
    EXPECT_TRUE(in_child([] {
        static weir::thread_pool pool;
        static std::latch pushed(1);
        static weir::dispatcher<int> jobs(pool, [] {
            return [](int) {
                pushed.wait();
                exit_normally();
            };
        });
        jobs.push(0);
        pushed.count_down();
        std::latch(1).wait();
    }));
}

}  // namespace
}  // namespace process
