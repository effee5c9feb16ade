# src/kernels/vector is built once for each instruction set; src/kernels/select.c chooses.
file(GLOB vector_sources CONFIGURE_DEPENDS src/kernels/vector/*.c)

function(add_kernels name)
  string(TOUPPER ${name} upper)
  add_library(kernels_${name} OBJECT ${vector_sources})
  target_compile_definitions(kernels_${name} PRIVATE VEC_TARGET_${upper})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_sources(tufa_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma)
endif()
