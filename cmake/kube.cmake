# `tufa kube`, which is part of the server's program.
file(GLOB_RECURSE kube_sources CONFIGURE_DEPENDS src/kube/*.c)
file(GLOB kube_templates CONFIGURE_DEPENDS src/kube/templates/*.yaml)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
add_library(tufa_kube STATIC ${kube_sources})
target_link_libraries(tufa_kube PUBLIC tufa_serve tufa_command PRIVATE PkgConfig::CRYPTO)
set_source_files_properties(src/kube/template.c PROPERTIES OBJECT_DEPENDS "${kube_templates}")
