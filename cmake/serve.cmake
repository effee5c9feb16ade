# The server. It is a program of its own, so that `tufa` loads no network library.
file(GLOB_RECURSE serve_sources CONFIGURE_DEPENDS src/serve/*.c)
add_library(tufa_serve STATIC ${serve_sources})
add_schemas(tufa_serve serve)
target_link_libraries(tufa_serve PUBLIC tufa_net)

# gRPC reflection hands out the services' descriptors, which it includes as a list of bytes.
file(GLOB_RECURSE serve_schemas CONFIGURE_DEPENDS src/serve/*.proto)
set(descriptors ${CMAKE_BINARY_DIR}/generated/serve/descriptors)
add_custom_command(
  OUTPUT ${descriptors}.inc
  COMMAND ${PROTOC} --include_imports --descriptor_set_out=${descriptors}.pb
          serve/schema/management.proto serve/schema/health.proto serve/schema/reflection.proto
  COMMAND od -An -v -tu1 ${descriptors}.pb | sed "s/[0-9][0-9]*/&,/g" > ${descriptors}.inc
  BYPRODUCTS ${descriptors}.pb
  DEPENDS ${serve_schemas}
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/src
  VERBATIM)
target_sources(tufa_serve PRIVATE ${descriptors}.inc)

add_executable(tufa_server src/server/main.c)
target_link_libraries(tufa_server PRIVATE tufa_kube)
set_target_properties(tufa_server PROPERTIES OUTPUT_NAME tufa-serve)
install(TARGETS tufa_server)

# Under this name it stands in for TensorFlow Serving. The link is installed off the PATH, so that it
# hides nobody's real one. A wheel cannot hold links.
add_custom_command(TARGET tufa_server POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink tufa-serve tensorflow_model_server
  WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(NOT SKBUILD)
  file(RELATIVE_PATH server ${CMAKE_INSTALL_FULL_LIBDIR}/tufa ${CMAKE_INSTALL_FULL_BINDIR}/tufa-serve)
  file(CREATE_LINK ${server} ${CMAKE_BINARY_DIR}/generated/tensorflow_model_server SYMBOLIC)
  install(FILES ${CMAKE_BINARY_DIR}/generated/tensorflow_model_server DESTINATION ${CMAKE_INSTALL_LIBDIR}/tufa)
endif()
