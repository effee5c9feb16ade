/* Files of arrays, whatever their format. Errors name the file. */
#pragma once

#include "base/list.h"

typedef LIST(tufa_tensor) array_list;

/* Adds the arrays of a .npy or .npz file, recognised by content. That of a .npy has no name. */
tufa_status *arrays_read(const char *path, mem_arena *arena, array_list *out);

typedef enum { ARRAYS_UNKNOWN, ARRAYS_NPY, ARRAYS_NPZ } arrays_format;

/* What a file of this name would be written as. With no extension, it is an .npz. */
arrays_format arrays_format_of(const char *path);

/* Whether arrays_write could succeed, to be asked before the work of computing the arrays. */
tufa_status *arrays_check_writable(const char *path, size_t count);

/* The file appears whole or not at all. */
tufa_status *arrays_write(const char *path, const array_list *arrays);
