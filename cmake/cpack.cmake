# cpack makes a tarball of what is installed, and where there is dpkg a .deb of the core and one of
# each component, so that no component's dependency is forced on users of the core.

set(CPACK_GENERATOR TGZ)
find_program(WEIR_DPKG dpkg)
if(WEIR_DPKG AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_PACKAGE_CONTACT "The Weir authors" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION "A C++20 library for running blocking and mixed work without overload.")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_IGNORE_FILES [[/\.git/]] "^${PROJECT_SOURCE_DIR}/build/")

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_WEIR_PACKAGE_NAME libweir-dev)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(BUILD_SHARED_LIBS)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${PROJECT_BINARY_DIR}")
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
endif()

foreach(name IN LISTS weir_known_components)
    string(TOUPPER CPACK_DEBIAN_WEIR_${name} prefix)
    get_property(needed GLOBAL PROPERTY weir_${name}_debian_packages)
    list(PREPEND needed "libweir-dev (= ${PROJECT_VERSION})")
    list(JOIN needed ", " ${prefix}_PACKAGE_DEPENDS)
    set(${prefix}_PACKAGE_NAME libweir-${name}-dev)
    set(${prefix}_DESCRIPTION "The component weir::${name}.")
endforeach()

include(CPack)
