# `pip wheel` installs all of tufa into the package's folder. This file is the last, so it finds the
# rest installed.
if(NOT SKBUILD)
  return()
endif()
install(TARGETS tufa_python DESTINATION .)
install(PROGRAMS python/command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME tufa)
install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${CMAKE_SOURCE_DIR}/python/bundle.py\"
                              \"\${CMAKE_INSTALL_PREFIX}\" COMMAND_ERROR_IS_FATAL ANY)")
