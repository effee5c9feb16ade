#include "kernels/pack.h"

#include <string.h>

/* Rows packed at a time from each panel, so that a row-major source is read in order. */
enum { BAND = 16 };

typedef struct {
    int64_t offset, columns;
} panel_source;

static panel_source source_of(const gemm_packing *p, int64_t panel) {
    int64_t per_matrix = int_ceil_div(p->columns, p->width), column = panel % per_matrix * p->width;
    return (panel_source){panel / per_matrix * p->matrix_step + column * p->column_step,
                          int_min(p->width, p->columns - column)};
}

static void pack_row(const gemm_packing *p, int64_t columns, const float *from, float *to) {
    if (p->column_step == 1) __builtin_prefetch(from + BAND * p->depth_step, 0, 2);
    if (p->column_step == 1 && columns == p->width && columns % 4 == 0) {
        for (int64_t j = 0; j < columns; j += 4) memcpy(to + j, from + j, 4 * sizeof *to);
        return;
    }
    for (int64_t j = 0; j < columns; j++) to[j] = from[j * p->column_step];
    for (int64_t j = columns; j < p->width; j++) to[j] = 0;
}

void gemm_pack(const gemm_packing *p, int64_t first, int64_t end, const float *plain,
               float *packed) {
    int64_t band = p->column_step == 1 ? BAND : p->depth;
    for (int64_t top = 0; top < p->depth; top += band)
        for (int64_t panel = first; panel < end; panel++) {
            panel_source source = source_of(p, panel);
            for (int64_t k = top; k < int_min(top + band, p->depth); k++)
                pack_row(p, source.columns, plain + source.offset + k * p->depth_step,
                         packed + (panel * p->depth + k) * p->width);
        }
}

void gemm_unpack(const gemm_packing *p, const float *packed, float *plain) {
    for (int64_t panel = 0; panel < gemm_panel_count(p); panel++) {
        panel_source source = source_of(p, panel);
        for (int64_t k = 0; k < p->depth; k++, packed += p->width)
            for (int64_t j = 0; j < source.columns; j++)
                plain[source.offset + k * p->depth_step + j * p->column_step] = packed[j];
    }
}
