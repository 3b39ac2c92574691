# shellcheck shell=bash
# Weir as other projects take it. $WEIR_SOURCE is the checkout, and $WEIR_BUILD a finished build.

# program_with HEADER PAGE...: prints the first whole program in the pages that includes the header.
program_with() {
    awk -v header="<weir/$1" '
        /^```cpp$/ { inside = 1; code = ""; next }
        /^```$/ && inside && index(code, header) && code ~ /int main\(/ { printf "%s", code; exit }
        /^```$/ { inside = 0 }
        inside { code = code $0 "\n" }' "${@:2}"
}

make_project() {
    cp -r "$WEIR_SOURCE/tests/packaging/consumer" project
    program_with '' "$WEIR_SOURCE/README.md" >project/readme.cpp
}

# add_components PREFIX: for each component that is installed there, its program from the manual.
add_components() {
    local folder name program
    mkdir project/components
    for folder in "$WEIR_SOURCE"/components/*/; do
        name=$(basename "$folder")
        [[ -e $1/include/weir/$name.hpp ]] || continue
        program=project/components/$name.cpp
        program_with "$name.hpp" "$WEIR_SOURCE"/docs/*.md >"$program"
        # Without one, its package and its header are still tried.
        [[ -s $program ]] || printf '#include <weir/%s.hpp>\nint main() {}\n' "$name" >"$program"
    done
}

# consume CMAKE ARGS...
consume() {
    "$CMAKE" -S project -B build "$@"
    "$CMAKE" --build build
    build/readme >out
    test -s out
    test "$(build/consumer)" = 42
}

test_tarball_is_found_with_its_components_wherever_it_is_unpacked() {
    "$CPACK" --config "$WEIR_BUILD/CPackConfig.cmake" -G TGZ -B packages
    mkdir 'some prefix'
    tar -xf packages/weir-*.tar.gz -C 'some prefix' --strip-components=1
    make_project
    add_components 'some prefix'
    consume -DCMAKE_PREFIX_PATH="$PWD/some prefix"

    printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(p CXX)' \
        'find_package(weir REQUIRED COMPONENTS absent)' >project/CMakeLists.txt
    expect_status 1 "$CMAKE" build 2>err
    grep -q 'installed without weir::absent' err
}

test_pkg_config_finds_an_installed_tree_that_has_moved() {
    local flags
    "$CMAKE" --install "$WEIR_BUILD" --prefix prefix
    mv prefix moved
    PKG_CONFIG_LIBDIR=$(dirname "$(find "$PWD/moved" -name weir.pc)")
    export PKG_CONFIG_LIBDIR
    pkgconf --atleast-version=0.1 weir
    read -ra flags <<<"$(pkgconf --cflags --libs weir)"
    make_project
    "$CXX" -std=c++20 project/readme.cpp "${flags[@]}" -o readme
    LD_LIBRARY_PATH=$(pkgconf --variable=libdir weir) ./readme >out
    test -s out
}

test_debs_of_a_shared_build_export_the_interface_and_name_their_needs() {
    local package
    "$CMAKE" -S "$WEIR_SOURCE" -B shared -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=None \
        -DBUILD_TESTING=OFF -DWEIR_BUILD_EXAMPLES=OFF
    "$CMAKE" --build shared --target package
    dpkg-deb --field shared/libweir-dev_*.deb Depends >out
    grep -qF libstdc++6 out
    expect_status 1 grep -E 'nats|prometheus|toml' out
    dpkg-deb --contents shared/libweir-dev_*.deb >out
    expect_status 1 grep -F libweir_ out
    for package in shared/libweir-*-dev_*.deb; do
        [[ -e $package ]] || continue
        dpkg-deb --field "$package" Depends >out
        grep -qF 'libweir-dev (= ' out
    done
    for package in shared/*.deb; do dpkg-deb --extract "$package" root; done
    rm -r shared

    nm --dynamic --defined-only --demangle root/usr/lib*/libweir.so >symbols
    grep -qF 'weir::thread_pool::shutdown()' symbols
    expect_status 1 grep -F ' weir::detail::pool_core::' symbols
    make_project
    add_components root/usr
    consume -DCMAKE_PREFIX_PATH="$PWD/root/usr"
}

# One build serves both routes, since the second finds the sources where the first left them.
test_fetch_content_and_add_subdirectory_add_only_the_library() {
    unset "${!GIT_@}" # a hook would have these point at the checkout
    export GIT_CONFIG_GLOBAL=/dev/null
    git init -q -b release origin
    cp -r "$WEIR_SOURCE"/{CMakeLists.txt,cmake,components,include,src} origin
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@example.invalid commit -qm Weir
    make_project
    consume -DROUTE=fetch -DFROM="file://$PWD/origin" -DBUILD_TESTING=ON
    consume -DROUTE=subdirectory -DFROM="$PWD/build/_deps/weir-src"
    "$CMAKE" --install build --prefix prefix
    test ! -e prefix
}

test_each_public_header_compiles_alone() {
    local flags
    "$CMAKE" --install "$WEIR_BUILD" --prefix prefix
    read -ra flags <<<"$(pkgconf --cflags "$(find "$PWD/prefix" -name weir.pc)")"
    for header in prefix/include/weir/*.hpp; do
        "$CXX" -std=c++20 "${flags[@]}" -fsyntax-only -x c++ - <<<"#include <weir/${header##*/}>"
    done
}

test_plain_build_is_optimised_and_needs_no_package_without_its_tests() {
    "$CMAKE" -S "$WEIR_SOURCE" -B build -DBUILD_TESTING=OFF \
        -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,CLI11,OpenSSL,nlohmann_json,prometheus-cpp}=ON
    grep -q -- ' -O[23] .*src/error\.cpp' build/compile_commands.json
    test ! -e build/tests
    expect_status 1 "$CMAKE" build -DWEIR_COMPONENTS=timeline 2>err
    grep -q "'timeline', whose dependency was not found" err
}
