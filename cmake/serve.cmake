# The server. It is a program of its own, so that `tufa` loads no network library.
file(GLOB_RECURSE serve_sources CONFIGURE_DEPENDS src/serve/*.c)
list(FILTER serve_sources EXCLUDE REGEX "/src/serve/main\\.c$")
add_library(tufa_serve STATIC ${serve_sources})
add_schemas(tufa_serve serve)
target_link_libraries(tufa_serve PUBLIC $<TARGET_NAME_IF_EXISTS:tufa_net> tufa_core)
