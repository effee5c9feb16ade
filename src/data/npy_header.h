/* The header of a .npy file: a Python dict that describes the elements after it. */
#pragma once

#include "base/arena.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

#define NPY_MAGIC "\x93NUMPY"

typedef struct {
    tufa_dtype dtype;
    size_t item_size; /* in the file, where strings are padded to one width */
    bool is_unicode; /* strings of 32-bit code points */
    bool is_big_endian, is_fortran;
    tensor_shape shape;
} npy_header;

/* *body is whatever follows the header. */
tufa_status *npy_header_parse(str bytes, npy_header *out, str *body);

/* For a little-endian, row-major array of a dtype that numpy has. */
tufa_status *npy_header_format(const npy_header *header, mem_arena *arena, str *out);
