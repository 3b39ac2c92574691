# Debian's CMake package for the client names a static library that Debian does not ship.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(libnats QUIET IMPORTED_TARGET GLOBAL libnats>=3.4)
endif()
if(NOT libnats_FOUND)
    return()
endif()

weir_add_component(nats PRIVATE PkgConfig::libnats
    FIND "find_dependency(PkgConfig)" "pkg_check_modules(libnats QUIET IMPORTED_TARGET libnats)"
    DEBIAN libnats-dev pkgconf)
