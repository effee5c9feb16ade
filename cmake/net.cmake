# The transport. Only servers link it, so `tufa run` and libtufa load no network library.
pkg_check_modules(NET_LIBRARIES REQUIRED IMPORTED_TARGET libnghttp2 openssl)
find_library(HTTP_PARSER http_parser REQUIRED) # it has no pkg-config file
file(GLOB net_sources CONFIGURE_DEPENDS src/net/*.c)
add_library(tufa_net STATIC ${net_sources})
target_link_libraries(tufa_net PUBLIC tufa_core PRIVATE PkgConfig::NET_LIBRARIES ${HTTP_PARSER})
# OpenSSL's macros name their caller's file, which would carry this folder's path into an install.
target_compile_options(tufa_net PUBLIC -fmacro-prefix-map=${CMAKE_SOURCE_DIR}/=)

if(TUFA_TESTS)
  add_executable(net_test_server tests/net/server.c)
  target_link_libraries(net_test_server PRIVATE tufa_net)
  set_target_properties(net_test_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tools)
endif()
