# The files of the page that `tufa inspect --html` writes, which are built into the program.
file(GLOB page_files CONFIGURE_DEPENDS src/cli/page/*)
set_source_files_properties(src/cli/drawing_html.c PROPERTIES OBJECT_DEPENDS "${page_files}")
