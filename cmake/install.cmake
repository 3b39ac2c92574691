# Installs the library, its headers, and what find_package(weir) and pkg-config read.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(weir_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/weir")

# Weir's install components are weir and weir_NAME. This one holds for the rest of the project.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME weir)

# The core or a component, with the current folder's headers.
function(weir_install_library target export)
    install(TARGETS ${target} EXPORT ${export} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
    install(DIRECTORY include/weir TYPE INCLUDE)
    install(EXPORT ${export} NAMESPACE weir:: DESTINATION "${weir_package_dir}")
endfunction()

weir_install_library(weir weir-targets)

# Before 1.0 a new minor version may break its users.
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weir-config.cmake "${PROJECT_BINARY_DIR}/weir-config-version.cmake"
        DESTINATION "${weir_package_dir}")

# Its paths are relative to the file itself, so that the installed tree can move.
file(RELATIVE_PATH weir_pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
cmake_path(APPEND weir_pc_includedir [[${prefix}]] "${CMAKE_INSTALL_INCLUDEDIR}")
configure_file(cmake/weir.pc.in weir.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/weir.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/weir")
