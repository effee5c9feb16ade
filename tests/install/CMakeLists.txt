# A user's project, which finds an installed tufa.
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(tufa 1.0 REQUIRED)

add_executable(classify ../../examples/digits/classify.c)
target_link_libraries(classify PRIVATE tufa::tufa)

add_executable(values ../compat/programs/values.c)
target_link_libraries(values PRIVATE tufa::tensorflow)
