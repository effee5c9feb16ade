/* The right-hand matrix of a product, when most of it is zeros.
 *
 * It is cut into windows of columns, and those into slices of the depth. In each such block the
 * columns are sorted by how many weights they have, and grouped so that they need little padding.
 * The packed bytes are an offset for each window, then the groups, then a bit for each element's
 * sign, which is all there is to know of a zero. */
#pragma once

#include "kernels/pack.h"

enum { SPARSE_WINDOW = 128, SPARSE_SLICE = 256, SPARSE_GROUP = 4 };

/* One weight from each column of a group, in order of depth. Padding is a zero at SPARSE_SLICE. */
typedef struct {
    float weights[SPARSE_GROUP];
    uint16_t depths[SPARSE_GROUP]; /* within the slice */
} sparse_step;

typedef struct {
    uint8_t columns[SPARSE_GROUP]; /* within the window. The last may run past its end */
    uint32_t length;
    sparse_step steps[];
} sparse_group;

static inline const sparse_group *sparse_next(const sparse_group *group) {
    return (const sparse_group *)(group->steps + group->length);
}

/* The first group of the window that starts at this column. */
static inline const void *sparse_window_at(const void *packed, int64_t column) {
    return (const char *)packed + ((const int64_t *)packed)[column / SPARSE_WINDOW];
}

/* These take one matrix, and ignore the packing's width. The size is in bytes, and is a bound. */
int64_t sparse_packed_size(const gemm_packing *p, int64_t nonzeros);
void sparse_pack(const gemm_packing *p, const float *plain, void *packed);
void sparse_unpack(const gemm_packing *p, const void *packed, float *plain);
