# Settings for building Weir on its own. None of them reaches a project that embeds it.

option(BUILD_TESTING "Build the tests" ON)
option(WEIR_BUILD_EXAMPLES "Build the examples" ON)
option(WEIR_BUILD_BENCHMARKS "Build the benchmark" OFF)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Value of -fsanitize=, such as thread or address,undefined")

get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT multi_config AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(NOT DEFINED CMAKE_CXX_STANDARD)
    set(CMAKE_CXX_STANDARD 23)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${WEIR_WERROR}>:-Werror>)
endif()

if(WEIR_SANITIZE)
    # Without no-recover, UBSan prints its finding and lets the test pass.
    add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

# Calls `fallback` with the name of each folder under the current one, except that a folder with a
# CMakeLists.txt of its own is added as a subdirectory.
function(weir_add_folders fallback)
    file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
         */*.cpp */CMakeLists.txt)
    list(TRANSFORM files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
    list(REMOVE_DUPLICATES folders)
    foreach(folder IN LISTS folders)
        if("${folder}/CMakeLists.txt" IN_LIST files)
            add_subdirectory(${folder})
        else()
            cmake_language(CALL ${fallback} ${folder})
        endif()
    endforeach()
endfunction()
