# tufa::tufa is the library of tufa.h, and tufa::tensorflow the stand-in for libtensorflow.
include("${CMAKE_CURRENT_LIST_DIR}/tufa-targets.cmake")
