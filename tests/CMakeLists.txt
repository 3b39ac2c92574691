# Each folder with *_test.cpp files is one GoogleTest program: tests/NAME/*.cpp becomes NAME_test,
# and its tests carry the label NAME. Helpers that the programs share are in tests/support.

set(WEIR_GTEST_SOURCE "" CACHE PATH "GoogleTest's sources, for a toolchain that has no build of it")
if(WEIR_GTEST_SOURCE)
    add_library(gtest STATIC "${WEIR_GTEST_SOURCE}/src/gtest-all.cc")
    target_include_directories(gtest SYSTEM
        PUBLIC "${WEIR_GTEST_SOURCE}/include" PRIVATE "${WEIR_GTEST_SOURCE}")
    add_library(gtest_main STATIC "${WEIR_GTEST_SOURCE}/src/gtest_main.cc")
    target_link_libraries(gtest_main PUBLIC gtest)
    add_library(GTest::gtest ALIAS gtest)
    add_library(GTest::gtest_main ALIAS gtest_main)
else()
    find_package(GTest)
endif()
if(NOT TARGET GTest::gtest)
    message(FATAL_ERROR "The tests need GoogleTest (libgtest-dev on Debian). "
                        "Install it, or leave them out with -DBUILD_TESTING=OFF.")
endif()
include(GoogleTest)

# Seconds after which one test counts as hung.
set(weir_test_timeout 60)

# Compiling the tests costs far more than running them. The library keeps its own level.
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    add_compile_options($<$<CONFIG:Release>:-O1>)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(weir_test_support STATIC ${support_sources} "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
target_include_directories(weir_test_support PUBLIC . ../src)
if(MINGW OR WEIR_SANITIZE MATCHES "thread")
    target_include_directories(weir_test_support PUBLIC support/stand_in)
endif()
target_link_libraries(weir_test_support PUBLIC weir::weir GTest::gtest)
target_compile_definitions(weir_test_support PUBLIC $<$<BOOL:${WEIR_PORTABLE}>:WEIR_PORTABLE>)
target_precompile_headers(weir_test_support PRIVATE
    <gtest/gtest.h> <atomic> <chrono> <condition_variable> <functional> <latch> <mutex> <optional>
    <ranges> <stop_token> <thread>)

function(weir_add_test_program name)
    file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp")
    if(NOT sources MATCHES "_test\\.cpp(;|$)")
        return()
    endif()
    add_executable(${name}_test ${sources})
    target_link_libraries(${name}_test PRIVATE weir_test_support GTest::gtest_main)
    target_precompile_headers(${name}_test REUSE_FROM weir_test_support)
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT ${weir_test_timeout}
                         PROPERTIES TIMEOUT ${weir_test_timeout} LABELS ${name})
endfunction()

# Each function test_NAME in the Bash script FOLDER/SUITE_test.sh becomes the test SUITE.NAME.
# The remaining arguments are VARIABLE=value pairs for its environment.
function(weir_add_script_tests suite)
    set(script "${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.sh")
    get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${script}")
    file(STRINGS "${script}" names REGEX "^test_[a-z0-9_]+\\(\\) {$")
    list(TRANSFORM names REPLACE "^test_([a-z0-9_]+).*" "\\1")
    foreach(name IN LISTS names)
        add_test(NAME ${suite}.${name}
                 COMMAND bash "${PROJECT_SOURCE_DIR}/scripts/test_case.sh" "${script}" test_${name})
        set_tests_properties(${suite}.${name} PROPERTIES
            TIMEOUT ${weir_test_timeout} LABELS ${folder} ENVIRONMENT "${ARGN}")
    endforeach()
endfunction()

weir_add_folders(weir_add_test_program)

# No part of any program: it tells clang-tidy how to read the back end that Linux does not use.
file(GLOB portable_sources CONFIGURE_DEPENDS ../src/platform/portable/*.cpp)
add_library(weir_portable_back_end OBJECT EXCLUDE_FROM_ALL ${portable_sources})
target_include_directories(weir_portable_back_end PRIVATE ../src)
target_link_libraries(weir_portable_back_end PRIVATE weir::weir)
