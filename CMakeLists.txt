# The lower bound is for those who build Weir with Debian 12's own tools: see docs/install.md.
cmake_minimum_required(VERSION 3.21...4.4)

file(STRINGS include/weir/version.hpp weir_version REGEX "^#define WEIR_VERSION_")
list(TRANSFORM weir_version REPLACE ".* " "")
list(JOIN weir_version . weir_version)
project(weir VERSION ${weir_version} LANGUAGES CXX
        DESCRIPTION "An elastic thread pool, an object pool and a dispatcher")

option(WEIR_INSTALL "Install the library and its CMake package" ${PROJECT_IS_TOP_LEVEL})
include(CMakeDependentOption)
cmake_dependent_option(WEIR_PORTABLE "Use the portable back end on Linux too" OFF
                       [[CMAKE_SYSTEM_NAME STREQUAL "Linux"]] ON)

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/top_level.cmake)
endif()

set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # there are none, and Clang would need one more tool
find_package(Threads REQUIRED)

include(cmake/library.cmake)
file(GLOB_RECURSE weir_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/*.cpp)
if(WEIR_PORTABLE)
    list(FILTER weir_sources EXCLUDE REGEX "^src/platform/linux/")
else()
    list(FILTER weir_sources EXCLUDE REGEX "^src/platform/portable/")
endif()
weir_add_library(weir ${weir_sources})
add_library(weir::weir ALIAS weir)
target_link_libraries(weir PUBLIC Threads::Threads)
target_compile_definitions(weir PRIVATE $<$<BOOL:${WEIR_PORTABLE}>:WEIR_PORTABLE>)

# libc++ before version 20 keeps std::stop_token behind a flag, which users' code needs as well.
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    include(CheckCXXSourceCompiles)
    check_cxx_source_compiles("#include <version>
        static_assert(_LIBCPP_VERSION < 200000, \"\"); int main() {}" WEIR_HAS_EARLY_LIBCXX)
    if(WEIR_HAS_EARLY_LIBCXX)
        set(weir_library_flag -fexperimental-library)
        target_compile_options(weir PUBLIC ${weir_library_flag})
        target_link_options(weir PUBLIC ${weir_library_flag})
    endif()
endif()

# Without a futex, libstdc++ 12's own semaphore loses wake-ups, and std::stop_callback's destructor
# waits on one. The choice changes that type's layout, so users' code must make it too.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set(weir_library_flag -D_GLIBCXX_USE_POSIX_SEMAPHORE=1)
    target_compile_options(weir PUBLIC ${weir_library_flag})
endif()

if(WEIR_INSTALL)
    include(cmake/install.cmake)
endif()
include(cmake/components.cmake)

# Inside another project Weir is the library alone, whatever that project's BUILD_TESTING says.
if(NOT PROJECT_IS_TOP_LEVEL)
    return()
endif()

if(WEIR_INSTALL)
    include(cmake/cpack.cmake)
endif()

# Parsing these is much of the library's build time. A compiler cache does better without.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER MATCHES "cache")
    target_precompile_headers(weir PRIVATE <algorithm> <chrono> <functional> <memory> <optional>
                              <stop_token> <string> <system_error> <thread> <vector>)
endif()

if(WEIR_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
if(WEIR_BUILD_BENCHMARKS)
    add_subdirectory(bench)
endif()
