find_package(rapidcheck QUIET)
if(NOT rapidcheck_FOUND)
    message(WARNING "The property tests are left out: they need RapidCheck (librapidcheck-dev).")
    return()
endif()

weir_add_test_program(properties)
target_link_libraries(properties_test PRIVATE rapidcheck)
# RapidCheck's headers use std::aligned_storage, which C++23 deprecates.
target_compile_options(properties_test PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
