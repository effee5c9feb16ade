# What lets other builds find the installed libraries, wherever the tree is moved.
if(SKBUILD)
  return()
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package ${CMAKE_BINARY_DIR}/generated/package)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tufa)
write_basic_package_version_file(${package}/tufa-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT tufa NAMESPACE tufa:: FILE tufa-targets.cmake DESTINATION ${config_folder})
install(FILES cmake/package/tufa-config.cmake ${package}/tufa-config-version.cmake
        DESTINATION ${config_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name tufa tufa-tensorflow)
  configure_file(cmake/package/${name}.pc.in ${package}/${name}.pc @ONLY)
  install(FILES ${package}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
