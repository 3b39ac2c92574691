# One program for each contestant that is found. As a subdirectory of Weir this builds Weir's and
# the system's peers. As a project of its own it builds the conda-forge peers, which need that
# channel's compiler.
cmake_minimum_required(VERSION 4.4)
if(NOT TARGET weir::weir)
    project(weir_bench_peers LANGUAGES CXX)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
    message(FATAL_ERROR "The benchmark needs GCC 16, which also builds the conda-forge peers")
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Threads REQUIRED)

add_library(bench_harness STATIC harness/protocol.cpp harness/tally.cpp harness/timing.cpp)
target_include_directories(bench_harness PUBLIC .)
target_compile_features(bench_harness PUBLIC cxx_std_23)
target_link_libraries(bench_harness PUBLIC Threads::Threads)

# Builds contestants/NAME.cpp as NAME, and leaves NAME.compiler to tell the driver so.
set(programs "${CMAKE_BINARY_DIR}/contestants")
file(GLOB stale_notes "${programs}/*.compiler")
file(REMOVE "${programs}/.compiler" ${stale_notes})
function(add_contestant name)
    add_executable(bench_${name} contestants/${name}.cpp)
    target_link_libraries(bench_${name} PRIVATE bench_harness ${ARGN})
    set_target_properties(bench_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY "${programs}")
    file(WRITE "${programs}/${name}.compiler"
        "${CMAKE_CXX_COMPILER}\n${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, "
        "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}\n")
endfunction()

# The same for a peer that is there if its header is.
function(add_header_peer name header)
    find_path(${name}_include_dir ${header}
              PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel)
    if(${name}_include_dir)
        add_contestant(${name} ${ARGN})
        target_include_directories(bench_${name} SYSTEM PRIVATE "${${name}_include_dir}")
    endif()
endfunction()

if(TARGET weir::weir)
    add_contestant(weir weir::weir)
    add_contestant(weir_memory weir::weir)
    add_contestant(std)
    add_contestant(threads)

    add_header_peer(asio asio.hpp)

    # The driver compiles these itself, to time that. Here they are kept in working order.
    add_library(bench_compile_time OBJECT compile_time/weir.cpp)
    target_link_libraries(bench_compile_time PRIVATE weir::weir)
    if(TARGET bench_asio)
        target_sources(bench_compile_time PRIVATE compile_time/asio.cpp)
        target_include_directories(bench_compile_time SYSTEM PRIVATE "${asio_include_dir}")
    endif()

    add_header_peer(moodycamel blockingconcurrentqueue.h)

    # No contestant: adaptive/run builds and starts it.
    find_package(PostgreSQL QUIET)
    if(PostgreSQL_FOUND)
        add_executable(bench_adaptive EXCLUDE_FROM_ALL adaptive/main.cpp)
        target_link_libraries(bench_adaptive PRIVATE weir::weir PostgreSQL::PostgreSQL)
    endif()

    find_package(Qt5 QUIET COMPONENTS Core)
    if(Qt5_FOUND)
        add_contestant(qt Qt5::Core)
    endif()

    find_library(poco_library PocoFoundation)
    if(poco_library)
        add_header_peer(poco Poco/ThreadPool.h "${poco_library}")
    endif()
else()
    add_header_peer(taskflow taskflow/taskflow.hpp)

    find_package(TBB QUIET CONFIG)
    if(TBB_FOUND)
        add_contestant(tbb TBB::tbb)
    endif()

    # folly's own CMake package asks for Boost's, which conda-forge's folly does not bring.
    find_library(folly_library folly)
    if(folly_library)
        find_package(glog REQUIRED CONFIG)
        find_package(fmt REQUIRED CONFIG)
        add_header_peer(folly folly/Executor.h "${folly_library}" glog::glog fmt::fmt)
    endif()
endif()
