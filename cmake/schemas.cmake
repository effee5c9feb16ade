# Each src/wire/NAME.proto becomes "wire/NAME.pb-c.h" and its descriptors.
find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/src src/wire/*.proto)
foreach(schema ${schemas})
  string(REGEX REPLACE "\\.proto$" ".pb-c" stem ${generated}/${schema})
  add_custom_command(
    OUTPUT ${stem}.c ${stem}.h
    COMMAND ${PROTOC_C} --c_out=${generated} ${schema}
    DEPENDS ${CMAKE_SOURCE_DIR}/src/${schema}
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/src)
  target_sources(tufa_core PRIVATE ${stem}.c ${stem}.h)
endforeach()
target_include_directories(tufa_core SYSTEM PUBLIC ${generated})
