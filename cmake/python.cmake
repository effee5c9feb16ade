# The extension of the Python package, where Python's headers are found. It sees only tufa.h.
if(CMAKE_CROSSCOMPILING AND NOT SKBUILD)
  return()
endif()
if(SKBUILD)
  set(python_need REQUIRED)
endif()
find_package(Python 3.10 QUIET ${python_need} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  return()
endif()
file(GLOB python_sources CONFIGURE_DEPENDS python/native/*.c)
add_library(tufa_python MODULE ${python_sources})
set_target_properties(tufa_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/python
                      INCLUDE_DIRECTORIES ${CMAKE_SOURCE_DIR}/include)
target_include_directories(tufa_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(tufa_python PRIVATE tufa Threads::Threads)
