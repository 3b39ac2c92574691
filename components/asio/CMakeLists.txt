# Standalone Asio has no CMake package of its own.
set(find_asio [[
find_path(WEIR_ASIO_INCLUDE_DIR asio/any_io_executor.hpp)
if(WEIR_ASIO_INCLUDE_DIR AND NOT TARGET weir::asio_headers)
    add_library(weir::asio_headers INTERFACE IMPORTED)
    target_include_directories(weir::asio_headers INTERFACE "${WEIR_ASIO_INCLUDE_DIR}")
endif()]])
cmake_language(EVAL CODE "${find_asio}")
if(NOT TARGET weir::asio_headers)
    return()
endif()

weir_add_component(asio PUBLIC weir::asio_headers FIND "${find_asio}" DEBIAN libasio-dev)
# Asio 1.22 does not see that Clang has standard coroutines.
target_compile_definitions(weir_asio PUBLIC $<$<CXX_COMPILER_ID:Clang>:ASIO_HAS_CO_AWAIT=1>)
