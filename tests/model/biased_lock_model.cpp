// biased_lock, which here favours whoever has taken it once.

#include "parts/biased_lock.hpp"
#include "scenario.hpp"

namespace model {
namespace {

using weir::detail::biased_lock;

struct locked_count {
    void add() {
        biased_lock::enrol();
        const biased_lock::guard held(lock);
        const int before = value;
        dawdle();
        value = before + 1;
    }

    biased_lock lock;
    int value = 0;
};

SCENARIO(biased_lock, the_favoured_thread_against_another, 2, 3) {
    locked_count count;
    count.add();
    explore();
    together([&] { count.add(), count.add(); }, [&] { count.add(); });
    CHECK(count.value == 4);
}

// A thread whose bias has ended may mark its berth after the bias has gone to somebody else.
SCENARIO(biased_lock, three_threads_pass_the_bias_around, 2, 2) {
    locked_count count;
    count.add();
    const auto add_thrice = [&] { count.add(), count.add(), count.add(); };
    explore();
    together([&] { count.add(); }, add_thrice, [&] { count.add(); });
    CHECK(count.value == 6);
}

SCENARIO(biased_lock, one_berth_for_two_locks, 2, 3) {
    locked_count first;
    locked_count second;
    first.add();
    second.add();
    explore();
    together([&] { first.add(), second.add(); }, [&] { first.add(); });
    CHECK(first.value == 3 && second.value == 2);
}

SCENARIO(biased_lock, the_favoured_thread_ends, 2, 3) {
    locked_count count;
    explore();
    together([&] { count.add(); }, [&] { count.add(), count.add(); });
    count.add();
    CHECK(count.value == 4);
}

}  // namespace
}  // namespace model
