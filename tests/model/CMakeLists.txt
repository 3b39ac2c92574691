# The library's own sources on a simulated machine: see docs/model-checking.md. Each SUITE_model.cpp
# is one test. The checker answers GCC's instrumentation, and cannot share a build with a sanitizer.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR WEIR_SANITIZE
   OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
endif()
find_path(RELACY_INCLUDE_DIR relacy/relacy.hpp)
if(NOT RELACY_INCLUDE_DIR)
    message(STATUS "Leaving out the model checker, which needs Relacy (relacy-dev on Debian)")
    return()
endif()

file(GLOB checker_sources CONFIGURE_DEPENDS checker/*.cpp)
add_library(weir_model_checker OBJECT ${checker_sources})
target_include_directories(weir_model_checker PRIVATE .)
target_include_directories(weir_model_checker SYSTEM PRIVATE ${RELACY_INCLUDE_DIR})
target_compile_options(weir_model_checker PRIVATE -O2)

set(library_sources ${weir_sources})
list(FILTER library_sources EXCLUDE REGEX "^src/platform/")
list(APPEND library_sources src/platform/portable/thread_settings.cpp)
list(TRANSFORM library_sources PREPEND "${PROJECT_SOURCE_DIR}/")
file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cpp)
file(GLOB scenario_sources CONFIGURE_DEPENDS *_model.cpp)

add_executable(weir_model ${library_sources} ${stand_in_sources} ${scenario_sources})
# stand_in comes before the standard library, for <stop_token>.
target_include_directories(weir_model PRIVATE . stand_in .. ../../include ../../src)
target_compile_definitions(weir_model PRIVATE WEIR_PLATFORM_HEADER="stand_in/platform.hpp")
# Compiled for ThreadSanitizer and linked without it: checker/hooks.cpp takes its calls. Reports
# name source lines, by addresses that must fit in 32 bits.
target_compile_options(weir_model PRIVATE
    -fsanitize=thread --param=tsan-instrument-func-entry-exit=0 -g1)
target_link_options(weir_model PRIVATE -no-pie)
target_link_libraries(weir_model PRIVATE weir_model_checker Threads::Threads)
target_precompile_headers(weir_model PRIVATE
    <algorithm> <chrono> <functional> <memory> <mutex> <optional> <ranges> <span> <stop_token>
    <string> <system_error> <thread> <vector>)

foreach(source IN LISTS scenario_sources)
    string(REGEX REPLACE ".*/(.*)_model\\.cpp" "\\1" suite "${source}")
    add_test(NAME model.${suite} COMMAND weir_model ${suite})
    set_tests_properties(model.${suite} PROPERTIES TIMEOUT 300 LABELS model)
endforeach()
