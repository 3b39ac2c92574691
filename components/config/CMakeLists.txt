find_package(tomlplusplus QUIET)
if(NOT tomlplusplus_FOUND)
    return()
endif()

weir_add_component(config PRIVATE tomlplusplus::tomlplusplus FIND "find_dependency(tomlplusplus)"
                   DEBIAN libtomlplusplus-dev)
