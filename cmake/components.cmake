# The optional components: each folder of components/ is one, with a dependency of its own.

if(PROJECT_IS_TOP_LEVEL)
    set(weir_default_components auto)
endif()
set(WEIR_COMPONENTS "${weir_default_components}" CACHE STRING
    "The components to build, or auto for each one whose dependency is found")

# weir_add_component(NAME [PUBLIC target...] [PRIVATE target...] FIND line... [DEBIAN package...])
#
# Makes weir::NAME from the current folder's include/ and src/*.cpp; with no sources it is headers
# only. The FIND lines are the CMake code by which the installed package finds those targets again.
# DEBIAN names what its users need installed, for its .deb to depend on.
function(weir_add_component name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;FIND;DEBIAN")
    set(target weir_${name})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
    if(sources)
        weir_add_library(${target} ${sources})
        target_link_libraries(${target} PUBLIC weir::weir ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
    else()
        add_library(${target} INTERFACE)
        target_include_directories(${target}
            INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
        target_link_libraries(${target} INTERFACE weir::weir ${arg_PUBLIC})
    endif()
    add_library(weir::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})

    set_property(GLOBAL PROPERTY weir_${name}_debian_packages ${arg_DEBIAN})

    if(WEIR_INSTALL)
        set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${target})
        weir_install_library(${target} weir-${name}-targets)
        list(JOIN arg_FIND "\n" find)
        set(needed ${arg_PUBLIC} ${arg_PRIVATE})
        configure_file("${PROJECT_SOURCE_DIR}/cmake/weir-component.cmake.in"
                       weir-component-${name}.cmake @ONLY)
        install(FILES "${CMAKE_CURRENT_BINARY_DIR}/weir-component-${name}.cmake"
                DESTINATION "${weir_package_dir}")
    endif()
endfunction()

file(GLOB weir_known_components CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/components"
     components/*/CMakeLists.txt)
list(TRANSFORM weir_known_components REPLACE "/.*" "")

if(WEIR_COMPONENTS STREQUAL "auto")
    foreach(name IN LISTS weir_known_components)
        add_subdirectory(components/${name})
        if(NOT TARGET weir::${name})
            message(STATUS "Leaving out weir::${name}, whose dependency was not found")
        endif()
    endforeach()
else()
    foreach(name IN LISTS WEIR_COMPONENTS)
        if(NOT name IN_LIST weir_known_components)
            message(FATAL_ERROR "WEIR_COMPONENTS names '${name}', "
                                "which is not one of: ${weir_known_components}")
        endif()
        add_subdirectory(components/${name})
        if(NOT TARGET weir::${name})
            message(FATAL_ERROR "WEIR_COMPONENTS names '${name}', whose dependency was not found. "
                                "docs/install.md says what it needs.")
        endif()
    endforeach()
endif()
