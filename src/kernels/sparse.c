#include "kernels/sparse.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static int64_t window_count(const gemm_packing *p) {
    return int_ceil_div(p->columns, SPARSE_WINDOW);
}

static int64_t signs_size(const gemm_packing *p) {
    return int_ceil_div(p->depth * p->columns, CHAR_BIT);
}

/* Sorted, a block's groups together pad no more than one that held its longest column alone. */
int64_t sparse_packed_size(const gemm_packing *p, int64_t nonzeros) {
    const int64_t groups =
        int_ceil_div(p->columns, SPARSE_GROUP) * int_ceil_div(p->depth, SPARSE_SLICE);
    const int64_t steps = int_ceil_div(nonzeros, SPARSE_GROUP) + window_count(p) * p->depth;
    return (window_count(p) + 1) * (int64_t)sizeof(int64_t) +
           groups * (int64_t)sizeof(sparse_group) + steps * (int64_t)sizeof(sparse_step) +
           signs_size(p);
}

/* By bits, since a denormal compares equal to zero. */
static uint32_t bits_of(const float *x) {
    uint32_t bits;
    memcpy(&bits, x, sizeof bits);
    return bits;
}
static bool is_kept(const float *x) { return bits_of(x) << 1; }

typedef struct {
    int64_t first, columns, depth; /* `first` is the corner's place among the plain elements */
} block;

static block block_at(const gemm_packing *p, int64_t column, int64_t k) {
    return (block){column * p->column_step + k * p->depth_step,
                   int_min(p->columns - column, SPARSE_WINDOW),
                   int_min(p->depth - k, SPARSE_SLICE)};
}

typedef struct {
    int column, count;
    uint8_t depths[SPARSE_SLICE];
} kept_column;
_Static_assert(SPARSE_SLICE <= UINT8_MAX + 1 && SPARSE_WINDOW <= UINT8_MAX + 1,
               "bytes hold places");

static int longest_first(const void *left, const void *right) {
    const kept_column *a = left, *b = right;
    return a->count != b->count ? b->count - a->count : a->column - b->column;
}

static sparse_group *pack_block(const gemm_packing *p, block b, const float *plain,
                                sparse_group *group) {
    const float *corner = plain + b.first;
    kept_column kept[SPARSE_WINDOW];
    for (int j = 0; j < SPARSE_WINDOW; j++) kept[j].column = j, kept[j].count = 0;
    for (int64_t k = 0; k < b.depth; k++)
        for (kept_column *c = kept; c < kept + b.columns; c++) {
            c->depths[c->count] = (uint8_t)k;
            c->count += is_kept(corner + k * p->depth_step + c->column * p->column_step);
        }
    qsort(kept, (size_t)b.columns, sizeof *kept, longest_first);
    for (const kept_column *c = kept; c < kept + b.columns; group = (void *)sparse_next(group)) {
        group->length = (uint32_t)c->count;
        for (int j = 0; j < SPARSE_GROUP; j++, c++) {
            const float *column = corner + (c->count ? c->column * p->column_step : 0);
            group->columns[j] = (uint8_t)c->column;
            for (int i = 0; i < (int)group->length; i++) {
                sparse_step *step = &group->steps[i];
                step->depths[j] = i < c->count ? c->depths[i] : SPARSE_SLICE;
                step->weights[j] = i < c->count ? column[c->depths[i] * p->depth_step] : 0;
            }
        }
    }
    return group;
}

void sparse_pack(const gemm_packing *p, const float *plain, void *packed) {
    int64_t *offset = packed;
    sparse_group *group = (sparse_group *)(offset + window_count(p) + 1);
    for (int64_t column = 0; column < p->columns; column += SPARSE_WINDOW) {
        *offset++ = (char *)group - (char *)packed;
        for (int64_t k = 0; k < p->depth; k += SPARSE_SLICE)
            group = pack_block(p, block_at(p, column, k), plain, group);
    }
    *offset = (char *)group - (char *)packed;
    uint8_t *signs = memset(group, 0, (size_t)signs_size(p));
    for (size_t i = 0; i < (size_t)(p->depth * p->columns); i++)
        signs[i / CHAR_BIT] |= (uint8_t)(bits_of(plain + i) >> 31 << i % CHAR_BIT);
}

static const sparse_group *unpack_block(const gemm_packing *p, block b, const sparse_group *group,
                                        float *plain) {
    for (int64_t done = 0; done < b.columns; done += SPARSE_GROUP, group = sparse_next(group))
        for (const sparse_step *step = group->steps; step < group->steps + group->length; step++)
            for (int j = 0; j < SPARSE_GROUP; j++)
                if (step->depths[j] < SPARSE_SLICE)
                    plain[b.first + step->depths[j] * p->depth_step +
                          group->columns[j] * p->column_step] = step->weights[j];
    return group;
}

void sparse_unpack(const gemm_packing *p, const void *packed, float *plain) {
    const uint8_t *signs = sparse_window_at(packed, window_count(p) * SPARSE_WINDOW);
    for (int64_t i = 0; i < p->depth * p->columns; i++)
        plain[i] = signs[i / CHAR_BIT] >> i % CHAR_BIT & 1 ? -0.0F : 0.0F;
    const sparse_group *group = sparse_window_at(packed, 0);
    for (int64_t column = 0; column < p->columns; column += SPARSE_WINDOW)
        for (int64_t k = 0; k < p->depth; k += SPARSE_SLICE)
            group = unpack_block(p, block_at(p, column, k), group, plain);
}
