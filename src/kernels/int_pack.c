#include "kernels/int_pack.h"

#include <string.h>

typedef struct {
    int64_t offset, columns;
} panel_source;

static panel_source source_of(const int_packing *p, int64_t panel) {
    int64_t per_matrix = int_ceil_div(p->columns, p->width);
    int64_t matrix = p->by_panel ? panel % p->matrices : panel / per_matrix;
    int64_t column = (p->by_panel ? panel / p->matrices : panel % per_matrix) * p->width;
    return (panel_source){matrix * p->matrix_step + column * p->column_step,
                          int_min(p->width, p->columns - column)};
}

/* `p` is a copy, which the stores cannot alias. */
static void pack_column(int_packing p, const uint8_t *from, uint8_t *to) {
    int64_t k = 0;
    for (; p.depth_step == 1 && k + 2 <= p.depth; k += 2) {
        uint16_t pair;
        memcpy(&pair, from + k, sizeof pair);
        pair ^= p.flip * 0x101;
        memcpy(to + k * p.width, &pair, sizeof pair);
    }
    for (; k < p.depth; k++) to[(k & -2) * p.width + (k & 1)] = from[k * p.depth_step] ^ p.flip;
}

void int_pack(const int_packing *p, int64_t first, int64_t end, const uint8_t *plain,
              uint8_t *packed) {
    const int64_t size = int_panel_size(p);
    for (int64_t panel = first; panel < end; panel++) {
        panel_source source = source_of(p, panel);
        uint8_t *to = packed + panel * size;
        if (source.columns * p->depth < size) memset(to, p->zero_point, (size_t)size);
        for (int64_t j = 0; j < source.columns; j++)
            pack_column(*p, plain + source.offset + j * p->column_step, to + 2 * j);
    }
}

void int_unpack(const int_packing *p, const uint8_t *packed, uint8_t *plain) {
    for (int64_t panel = 0; panel < int_panel_count(p); panel++, packed += int_panel_size(p)) {
        panel_source source = source_of(p, panel);
        for (int64_t j = 0; j < source.columns; j++)
            for (int64_t k = 0; k < p->depth; k++)
                plain[source.offset + k * p->depth_step + j * p->column_step] =
                    packed[(k & -2) * p->width + 2 * j + (k & 1)] ^ p->flip;
    }
}
