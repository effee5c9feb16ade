# src/kernels/vector is built once for each instruction set; src/kernels/sets.c lists them.
file(GLOB vector_sources CONFIGURE_DEPENDS src/kernels/vector/*.c)

function(build_kernels target name)
  string(TOUPPER ${name} upper)
  add_library(${target} OBJECT ${vector_sources})
  target_compile_definitions(${target} PRIVATE VEC_TARGET_${upper})
  target_compile_options(${target} PRIVATE ${ARGN})
  if(TUFA_SANITIZE MATCHES fuzzer)
    # Tracing a tuned loop tells a fuzzer nothing, and clang takes minutes to check an unrolled one.
    target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link -O0)
  endif()
endfunction()

function(add_kernels name)
  build_kernels(kernels_${name} ${name} ${ARGN})
  target_sources(tufa_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mprfchw)
  add_kernels(avx2 ${avx2_flags})
  add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # GCC's first scheduling pass hoists a tile's loads until its sums spill.
  add_kernels(neon $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
