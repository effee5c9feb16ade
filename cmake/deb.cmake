# `make deb`: all that `make install` installs, as one package.
if(SKBUILD OR CMAKE_CROSSCOMPILING)
  return()
endif()
# CPack's own list would also offer this package to whatever links the real libtensorflow.
set(shlibs ${CMAKE_BINARY_DIR}/generated/deb/shlibs)
file(CONFIGURE OUTPUT ${shlibs} CONTENT "libtufa ${PROJECT_VERSION_MAJOR} tufa (>= ${PROJECT_VERSION})\n")

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${CMAKE_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The tufa project")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_SOURCE_DIR}/cmake/package/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "tufa compiles and runs SavedModels, frozen graphs and .tflite files on a CPU.
This package has the command, the server, the C library and the stand-in for
libtensorflow, with their headers.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${shlibs})
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
