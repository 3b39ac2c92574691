#!/usr/bin/env bash
# portability.sh [PORT...]  builds and runs the core's tests for each port: see docs/install.md
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/build.sh
source "$root/scripts/build.sh"

ports=(gcc12 libcxx aarch64 mingw)
suites=(vocabulary thread_pool scheduling object_pool channel dispatcher compose strand timers)
tools=$root/build/tools
export WEIR_WERROR=${WEIR_WERROR:-ON}

# Each set_up_PORT gets its tools, and sets `options` and a `search_path` for CMake, the `runner` of
# its programs and any test that is `left_out`.

set_up_gcc12() {
    need_packages g++-12
    search_path=/usr/bin:$PATH # for Debian's own CMake
}

set_up_libcxx() {
    need_packages clang-19
    # Unpacked and not installed, since that would remove any other version of libc++.
    local prefix=$tools/libcxx
    if [[ ! -d $prefix ]]; then
        rm -rf "$prefix.part"
        mkdir -p "$prefix.part"
        (
            cd "$prefix.part"
            apt-get -q download libc++{-19-dev,1-19} libc++abi{-19-dev,1-19} libunwind-19{,-dev} >&2
            for package in *.deb; do dpkg-deb -x "$package" .; done
        )
        mv "$prefix.part" "$prefix"
    fi
    local llvm=$prefix/usr/lib/llvm-19
    options=(-DCMAKE_CXX_FLAGS="-stdlib++-isystem '$llvm/include/c++/v1'"
        -DCMAKE_EXE_LINKER_FLAGS="-stdlib=libc++ -L'$llvm/lib' -Wl,-rpath,'$llvm/lib'")
}

set_up_aarch64() {
    need_packages g++-aarch64-linux-gnu qemu-user
    runner=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
    left_out=ObjectPool.WorksInStaticsWhileTheProgramExits # it starts itself, without the emulator
}

set_up_mingw() {
    need_packages g++-mingw-w64-x86-64-posix wine wine64
    # Wine's debugger would end a program that crashes with status 0.
    runner=(env WINEPREFIX="$tools/wine" WINEDEBUG=-all WINEDLLOVERRIDES=winedbg.exe=d wine)
    extension=.exe
    # These have thread-locals of their own, which MinGW's GCC frees before it destroys them.
    left_out='*ThreadLocal*:*.T8TheDestructorJoinsEveryThread*:*.T10ASlowRetirement*'
}

# Whole programs and not CTest, which would start the emulator once for each test.
test_port() {
    local port=$1 options=() search_path=$PATH runner=() extension='' left_out='' suite
    echo "weir: testing $port" >&2
    "set_up_$port"
    PATH=$search_path configure "$port" --log-level=ERROR "${options[@]}"
    PATH=$search_path build "$port" --target "${suites[@]/%/_test}"
    for suite in "${suites[@]}"; do
        echo "weir: $port: $suite" >&2
        timeout 900 "${runner[@]}" "$(find "$root/build/$port" -name "${suite}_test$extension")" \
            --gtest_brief=1 --gtest_filter="*-$left_out" || failures+=("$port:$suite")
    done
}

for port in "$@"; do
    if [[ " ${ports[*]} " != *" $port "* ]]; then
        echo "weir: there is no port '$port', only: ${ports[*]}" >&2
        exit 2
    fi
done
if (($# > 0)); then ports=("$@"); fi

need_packages "${build_packages[@]}" googletest
mkdir -p "$tools"
failures=()
for port in "${ports[@]}"; do test_port "$port"; done
if ((${#failures[@]} > 0)); then
    echo "weir: failed: ${failures[*]}" >&2
    exit 1
fi
echo "weir: passed: ${ports[*]}" >&2
