/* numpy's .npy format, in memory. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

bool npy_recognise(str bytes);

/* The array in row-major order and the host's byte order, with no name. It may borrow from `bytes`.
 * Strings lose their padding, and those of dtype U become UTF-8. */
tufa_status *npy_decode(str bytes, mem_arena *arena, tufa_tensor *out);

/* The file is `header` followed by `body`, which may borrow from the array. */
typedef struct {
    str header, body;
} npy_image;

/* numpy has no bfloat16 or quantized types, so these become float32 and plain integers. */
tufa_dtype npy_stored_dtype(tufa_dtype dtype);
tufa_status *npy_encode(const tufa_tensor *array, mem_arena *arena, npy_image *out);
