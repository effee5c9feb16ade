# libtufa.so, which exports tufa.h and nothing else.
include(GNUInstallDirs)
add_library(tufa SHARED $<TARGET_OBJECTS:tufa_core>)
target_link_libraries(tufa PRIVATE tufa_core)
target_link_options(tufa PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(tufa PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS tufa EXPORT tufa INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tufa TYPE INCLUDE)
