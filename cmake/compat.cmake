# The stand-in for libtensorflow, in lib/tufa so that no program gets it by accident.
include(GNUInstallDirs)
file(GLOB_RECURSE compat_sources CONFIGURE_DEPENDS src/compat/*.c)
add_library(tufa_compat OBJECT ${compat_sources})
target_link_libraries(tufa_compat PUBLIC tufa_core)
add_dependencies(tufa_compat tufa_core) # for the generated headers
set(compat_folder ${CMAKE_BINARY_DIR}/lib/tufa)

function(add_stand_in name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${compat_folder}
                        BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${name} EXPORT tufa DESTINATION ${CMAKE_INSTALL_LIBDIR}/tufa
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tufa)
endfunction()

# A program asks for each function by the version that the library it was linked with gave it.
function(add_c_api name version)
  set(script ${CMAKE_BINARY_DIR}/generated/${name}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "${version} { global: TF_*; TFE_*; local: *; };\n")
  add_stand_in(${name})
  target_link_libraries(${name} PRIVATE tufa_compat)
  target_link_options(${name} PRIVATE LINKER:--version-script=${script},--gc-sections
                                      LINKER:-Bsymbolic-functions,--no-undefined)
endfunction()

add_c_api(tensorflow VERS_1.0)
add_c_api(tensorflow_cc tensorflow) # the name in Python's wheel

# Some programs link this too. Its functions have no version, so those above serve.
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/framework.c CONTENT "typedef int nothing;\n")
add_stand_in(tensorflow_framework ${CMAKE_BINARY_DIR}/generated/framework.c)
target_link_libraries(tensorflow_framework PRIVATE tensorflow)
target_link_options(tensorflow_framework PRIVATE LINKER:--no-as-needed)
set_target_properties(tensorflow_framework PROPERTIES INSTALL_RPATH $ORIGIN)

add_custom_target(compat DEPENDS tensorflow tensorflow_cc tensorflow_framework)
install(DIRECTORY include/tensorflow DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tufa)

# tests/oracle/libtensorflow.py runs these. It builds them again, with the real headers.
if(TUFA_TESTS)
  file(GLOB programs CONFIGURE_DEPENDS tests/compat/programs/*.c)
  foreach(source ${programs})
    cmake_path(GET source STEM name)
    add_executable(program_${name} ${source})
    target_link_libraries(program_${name} PRIVATE tensorflow Threads::Threads m)
    set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/compat)
    add_dependencies(compat program_${name})
  endforeach()
endif()
