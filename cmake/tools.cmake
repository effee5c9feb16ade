# Programs for the tests and the docs. They are not installed.
if(NOT TUFA_TESTS)
  return()
endif()
add_executable(op_table tools/op_table.c)
target_link_libraries(op_table PRIVATE tufa_core)
set_target_properties(op_table PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tools)

# Built here so that the compiler's warnings and the linter see them.
add_library(example_classify OBJECT examples/digits/classify.c)
add_library(bench_native OBJECT bench/native/ask_tufa.c bench/native/first_answer.c bench/native/rank.c)
if(TARGET tufa_python)
  add_library(bench_call OBJECT bench/native/call.c)
  target_include_directories(bench_call SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
endif()
