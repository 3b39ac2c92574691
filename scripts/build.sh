# shellcheck shell=bash disable=SC2034,SC2154
# Configuring and building by preset, for scripts that have set $root to the checkout.
# Nothing here reads standard input or writes standard output: those belong to the program that
# runs afterwards. WEIR_WERROR=ON in the environment turns warnings into errors.

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

build_packages=(g++ cmake ninja-build)
example_packages=(libcli11-dev libssl-dev)
test_packages=(libgtest-dev librapidcheck-dev libseccomp-dev)
component_packages=(pkgconf libasio-dev libnats-dev libtomlplusplus-dev nlohmann-json3-dev
    prometheus-cpp-dev)
model_packages=(relacy-dev)

cpus=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cpus}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$cpus}

# is_configured PRESET
# False also if the checkout was moved or copied: its build folder still names the old one.
is_configured() {
    local folder=$root/build/$1
    [[ -f $folder/build.ninja && -f $folder/CMakeCache.txt ]] &&
        [[ $(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$folder/CMakeCache.txt") -ef $root ]]
}

# run_cmake PRESET ARGS...
# One at a time for each preset, since two builds in one folder corrupt it.
run_cmake() {
    mkdir -p "$root/build"
    (cd "$root" && flock "build/$1.lock" cmake "${@:2}") </dev/null >&2
}

# configure PRESET [CMAKE ARGS]
configure() {
    is_configured "$1" || run_cmake "$1" -E rm -f "build/$1/CMakeCache.txt"
    run_cmake "$1" --preset "$1" -DWEIR_WERROR="${WEIR_WERROR:-OFF}" "${@:2}"
}

# configure_sanitized PRESET
# Clang's sanitizers, unlike GCC 12's, start on kernels that randomise 32 bits of an address.
configure_sanitized() {
    local version=22 cache=$root/build/$1/CMakeCache.txt
    # Debian 12 has Clang 22 only among its security updates, which a bare root lacks.
    can_have clang-22 || version=19
    # llvm has the symbolizer that puts names and lines in the reports.
    need_packages "clang-$version" "libclang-rt-$version-dev" "llvm-$version"
    # On a change of compiler, CMake would start again without the preset's other settings.
    grep -qs "^CMAKE_CXX_COMPILER:.*-$version$" "$cache" || rm -f "$cache"
    configure "$1" -DCMAKE_CXX_COMPILER="clang++-$version"
}

# build PRESET [CMAKE --build ARGS]
build() {
    run_cmake "$1" --build "build/$1" "${@:2}"
}
