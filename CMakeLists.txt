cmake_minimum_required(VERSION 3.25)
project(tufa VERSION 1.0.0 LANGUAGES C DESCRIPTION "TensorFlow models, without TensorFlow")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

option(TUFA_WERROR "Treat warnings as errors" OFF)
option(TUFA_TESTS "Build the C tests" OFF)
set(TUFA_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

# Contraction is off so that only an explicit vec_fma fuses, and answers do not vary by compiler.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wmissing-prototypes -Wformat=2
                    -ffp-contract=off -fno-math-errno $<$<BOOL:${TUFA_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
include_directories(include src)
if(TUFA_SANITIZE)
  add_compile_options(-fsanitize=${TUFA_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TUFA_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  libgif libjpeg libpcre2-8 libpng libprotobuf-c libutf8proc snappy zlib)

# The whole library, with its internal names visible to the programs and tests that link it.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(cli|command|kube|server|compat|serve|kernels/vector|net)/")
add_library(tufa_core STATIC ${core_sources})
target_compile_definitions(tufa_core PRIVATE TUFA_VERSION="${PROJECT_VERSION}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Generic tuning clears structs with `rep stos`, whose start-up a microsecond's run notices.
  target_compile_options(tufa_core PRIVATE -mtune=skylake)
endif()
target_link_libraries(tufa_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

# Each file in cmake/ adds one part.
file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
