# For processors without AVX-512: a library, in simde/lib, whose AVX-512 kernels are built over
# SIMDe and always chosen.
if(NOT TUFA_TESTS OR TUFA_SANITIZE OR NOT TARGET kernels_avx512)
  return()
endif()
build_kernels(kernels_simde avx512 ${avx2_flags} -O1 -Wno-psabi)
target_precompile_headers(kernels_simde PRIVATE tests/kernels/emulated/avx512.h)
target_sources(kernels_simde INTERFACE ${CMAKE_SOURCE_DIR}/tests/kernels/emulated/sets.c)
set_target_properties(kernels_simde PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(tufa_simde SHARED $<FILTER:$<TARGET_OBJECTS:tufa_core>,EXCLUDE,/kernels/sets>)
target_link_libraries(tufa_simde PRIVATE kernels_simde tufa_core)
set_target_properties(tufa_simde PROPERTIES OUTPUT_NAME tufa
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/simde/lib)
