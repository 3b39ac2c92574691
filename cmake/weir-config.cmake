include(CMakeFindDependencyMacro)
find_dependency(Threads)

# Where /lib is a link to /usr/lib, CMake may come by it, and would look for the headers in /include.
set(weir_package_dir "${CMAKE_CURRENT_LIST_DIR}")
if(weir_package_dir MATCHES "^/lib")
    get_filename_component(weir_package_dir "${weir_package_dir}" REALPATH)
endif()

include("${weir_package_dir}/weir-targets.cmake")

# A function, so that a dependency that is missing fails its own component and not the package.
function(weir_load_component name)
    set(weir_FIND_REQUIRED FALSE)
    include("${weir_package_dir}/weir-component-${name}.cmake" OPTIONAL)
endfunction()

foreach(weir_component IN LISTS weir_FIND_COMPONENTS)
    weir_load_component(${weir_component})
    if(TARGET weir::${weir_component})
        set(weir_${weir_component}_FOUND TRUE)
        continue()
    endif()
    set(weir_${weir_component}_FOUND FALSE)
    if(NOT weir_FIND_REQUIRED_${weir_component})
        continue()
    endif()
    set(weir_FOUND FALSE)
    if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/weir-component-${weir_component}.cmake")
        set(weir_NOT_FOUND_MESSAGE "The dependency of weir::${weir_component} was not found.")
    else()
        set(weir_NOT_FOUND_MESSAGE "This Weir was installed without weir::${weir_component}.")
    endif()
endforeach()
