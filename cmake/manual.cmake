# The docs, the man page and the shells' completions. A wheel has no place for them.
if(SKBUILD)
  return()
endif()
include(GNUInstallDirs)
install(FILES CONTRIBUTING.md LICENSE README.md SECURITY.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The rest come from running the programs, which a build cannot count on being able to do if they
# are for another processor or under a sanitizer.
if(CMAKE_CROSSCOMPILING OR TUFA_SANITIZE)
  return()
endif()
set(manual ${CMAKE_BINARY_DIR}/generated/manual)
file(GLOB manual_scripts CONFIGURE_DEPENDS tools/manual/*)
add_custom_command(
  OUTPUT ${manual}/tufa.1 ${manual}/tufa.bash ${manual}/_tufa ${manual}/tufa.fish
  COMMAND ${CMAKE_SOURCE_DIR}/tools/manual/generate $<TARGET_FILE:tufa_cli> ${manual}
  DEPENDS ${manual_scripts} tufa_cli tufa_server
  VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual}/tufa.1)
install(FILES ${manual}/tufa.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual}/tufa.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME tufa)
install(FILES ${manual}/_tufa DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${manual}/tufa.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
