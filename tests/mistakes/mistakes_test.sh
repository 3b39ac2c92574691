# shellcheck shell=bash disable=SC2153
# Each common mistake gets one short compile error that names its cause.

# refused HEADER CAUSE STATEMENT...
# In one run of the compiler, each statement must get one error that quotes CAUSE. It may use `pool`.
refused() {
    local statement flags count=$(($# - 2))
    {
        echo "#include <weir/$1.hpp>"
        echo 'namespace weir { class thread_pool; }'
        echo 'void mistakes(weir::thread_pool& pool) {'
        for statement in "${@:3}"; do echo "{ $statement; }"; done
        echo '}'
    } >mistakes.cpp
    read -ra flags <<<"$FLAGS"
    expect_status 1 "$CXX" -std=c++20 "${flags[@]}" -fsyntax-only -I "$WEIR_SOURCE/include" \
        mistakes.cpp 2>err
    test "$(grep -c 'error:' err)" -eq "$count"
    test "$(grep -cF "$2" err)" -eq "$count"
    test "$(grep -cv ' from .*:[0-9]*[:,]$' err)" -le $((count * ${most_lines:-12}))
}

test_a_task_with_the_wrong_signature() {
    refused thread_pool 'A task is called with nothing, or with a std::stop_token' \
        'pool.post([](int) {})' \
        'pool.post({.priority = weir::priority::high}, [](int) {})' \
        'pool.submit(42).get()' \
        'pool.submit({}, [](std::stop_token&) {})' \
        '(void)pool.try_post([](int) {})' \
        '(void)pool.try_post_for(weir::forever, [](int) {})'
}

test_a_move_only_task_that_is_not_moved() {
    refused thread_pool 'Hand it over with std::move' \
        'auto job = [p = std::unique_ptr<int>()] {}; pool.post(job)' \
        'weir::task job; pool.submit(job)'
}

test_a_factory_of_the_wrong_type() {
    refused object_pool 'A factory takes nothing and returns T or std::unique_ptr<T>' \
        'weir::object_pool<std::string> pool([] { return 1.5; })' \
        'weir::object_pool<int> pool([] { return new int; }, {.max_size = 2})' \
        'weir::object_pool<int> pool([](int n) { return n; })'
}

test_a_copied_lease() {
    refused lease "A lease is its object's sole user" \
        'weir::lease<int> one; auto other = one' \
        'weir::lease<int> one, other; other = one' \
        'weir::lease<int> one; [one] {}()'
}

test_a_task_in_place_of_a_dispatchers_factory() {
    refused dispatcher 'Pass a factory that takes nothing and returns the task' \
        'weir::dispatcher<int> jobs(pool, [](int) {})'
}

test_a_task_object_that_does_not_fit_its_dispatcher() {
    refused dispatcher 'What the factory makes must take In& and return Out' \
        'weir::dispatcher<int> jobs(pool, [] { return [](char*) {}; })' \
        'weir::dispatcher<int, int> jobs(pool, [] { return [](int) {}; })'
}

test_a_task_with_the_wrong_signature_for_a_strand_group_or_timer() {
    refused weir 'A task is called with nothing, or with a std::stop_token' \
        'weir::strand(pool).post([](int) {})' \
        '(void)weir::strand(pool).try_post([](int) {})' \
        'weir::strand(pool).submit(42).get()' \
        'weir::keyed_strand<int>(pool).post(1, [](int) {})' \
        '(void)weir::keyed_strand<int>(pool).try_post(1, [](int) {})' \
        'weir::keyed_strand<int>(pool).submit(1, [](int) {}).get()' \
        'weir::task_group(pool).post([](int) {})' \
        'weir::submit_after(pool, weir::forever, [](int) {}).get()' \
        'weir::post_every(pool, weir::forever, [](int) {}).detach()' \
        'weir::post_every(pool, weir::forever, [](int) {}, {.first_delay = {}}).detach()'
}

test_a_move_only_task_that_is_not_moved_to_a_strand_group_or_timer() {
    refused weir 'Hand it over with std::move' \
        'weir::task job; weir::strand(pool).post(job)' \
        'weir::task job; weir::keyed_strand<int>(pool).post(1, job)' \
        'weir::task job; weir::task_group(pool).post(job)' \
        'weir::task job; weir::submit_after(pool, weir::forever, job)'
}

test_a_time_without_a_unit() {
    refused timers 'A duration needs a unit' \
        'weir::submit_after(pool, 100, [] {})' \
        'weir::post_every(pool, 0.5, [] {}).detach()' \
        '(void)pool.try_post_for(50, [] {})'
}

test_a_point_in_time_in_place_of_a_delay() {
    refused timers 'Pass the time left until then' \
        'weir::submit_after(pool, std::chrono::steady_clock::now(), [] {})'
}

test_a_key_that_is_left_out() {
    refused weir 'The key comes first' \
        'weir::keyed_strand<int>(pool).post([] {})' \
        '(void)weir::keyed_strand<int>(pool).try_post([] {})' \
        'weir::keyed_strand<int>(pool).submit([] {}).get()' \
        'weir::keyed_pool<int, int>([](int n) { return n; }).acquire().reset()' \
        'weir::keyed_pool<int, int>([](int n) { return n; }).try_acquire().reset()' \
        'weir::keyed_pool<int, int>([](int n) { return n; }).try_acquire_for(weir::forever).reset()'
}

test_a_key_without_a_hash() {
    local most_lines=17 # GCC 16 gives each step towards an unmet concept a paragraph
    refused weir 'A key needs a std::hash' \
        'struct point {}; (void)sizeof(weir::keyed_strand<point>)' \
        'struct point {}; (void)sizeof(weir::keyed_pool<point, int>)'
}

test_a_keyed_factory_of_the_wrong_type() {
    refused keyed_pool 'It takes const Key& and returns T or std::unique_ptr<T>' \
        'weir::keyed_pool<int, int> numbers([] { return 1; })' \
        'weir::keyed_pool<int, std::string> names([](int) { return 1.5; }, {.max_per_key = 2})'
}
