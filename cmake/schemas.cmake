# Each src/FOLDER/NAME.proto becomes "FOLDER/NAME.pb-c.h" and its descriptors. One imports another
# by its path under src/; or under the folder of standard ones, whose paths are fixed.
find_program(PROTOC_C protoc-c REQUIRED)
set(standard_schemas serve/schema/standard)
set(PROTOC ${PROTOC_C} -I${standard_schemas} -I.)
set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

function(add_schemas target folder)
  file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/src src/${folder}/*.proto)
  foreach(schema ${schemas})
    string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${generated}/${schema})
    string(REPLACE /${standard_schemas}/ / stem ${stem})
    add_custom_command(
      OUTPUT ${stem}.c ${stem}.h
      COMMAND ${PROTOC} --c_out=${generated} ${schema}
      DEPENDS ${CMAKE_SOURCE_DIR}/src/${schema}
      WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/src)
    target_sources(${target} PRIVATE ${stem}.c ${stem}.h)
    # Their assertions would carry this folder's path into what is installed.
    set_source_files_properties(${stem}.c PROPERTIES COMPILE_OPTIONS -fmacro-prefix-map=${generated}/=)
  endforeach()
endfunction()

add_schemas(tufa_core wire)
target_include_directories(tufa_core SYSTEM PUBLIC ${generated})
