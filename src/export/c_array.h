/* The file as C source, for a program that has no file system. */
#pragma once

#include "export/graph.h"

/* Whether the path ends as a C or C++ source or header does. */
bool c_array_is_wanted(const char *path);

/* Replaces the file with an array and its size, which are named after it. */
tufa_status *c_array_write(const char *path, const export_model *m);
