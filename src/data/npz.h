/* numpy's .npz format: a zip archive with a .npy file for each array. */
#pragma once

#include "base/file.h"
#include "data/arrays.h"

bool npz_recognise(str bytes);
tufa_status *npz_read(const file *f, mem_arena *arena, array_list *out);

/* Stored without compression, as numpy.savez does. */
tufa_status *npz_write(const char *path, const array_list *arrays);
