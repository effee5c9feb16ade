# The `tufa` program. It holds its own copy of the library, so it runs wherever it is moved.
include(GNUInstallDirs)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
file(GLOB command_sources CONFIGURE_DEPENDS src/command/*.c)
add_library(tufa_command STATIC ${command_sources})
target_link_libraries(tufa_command PUBLIC tufa_core)
add_executable(tufa_cli ${cli_sources})
target_link_libraries(tufa_cli PRIVATE tufa_command)
set_target_properties(tufa_cli PROPERTIES OUTPUT_NAME tufa)
install(TARGETS tufa_cli)
# To Ninja, `tufa` names this program as well as the library, so it had better build both.
add_dependencies(tufa_cli tufa)

# The files of the page that `tufa inspect --html` writes, which are built into the program.
file(GLOB page_files CONFIGURE_DEPENDS src/cli/drawing/page/*)
set_source_files_properties(src/cli/drawing/html.c PROPERTIES OBJECT_DEPENDS "${page_files}")
