find_package(prometheus-cpp CONFIG QUIET)
if(NOT prometheus-cpp_FOUND)
    return()
endif()

weir_add_component(prometheus PUBLIC prometheus-cpp::core
                   FIND "find_dependency(prometheus-cpp CONFIG)" DEBIAN prometheus-cpp-dev)
if(WEIR_INSTALL)
    install(FILES alerts.yml DESTINATION "${CMAKE_INSTALL_DATADIR}/weir" COMPONENT weir_prometheus)
endif()
