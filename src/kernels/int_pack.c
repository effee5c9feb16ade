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

/* Where number k of a panel's column lies, for groups of 2 or 4. */
ALWAYS_INLINE int64_t place_of(int group, int64_t width, int64_t column, int64_t k) {
    return ((k & -group) + (group == 4 ? INT_COLUMN_SUM_SIZE : 0)) * width + group * column +
           (k & (group - 1));
}

ALWAYS_INLINE uint32_t sum_of_signed_bytes(uint32_t four) {
    four ^= 0x80808080U;
    const uint32_t two = (four & 0x00FF00FFU) + (four >> 8 & 0x00FF00FFU);
    return (two & 0xFFFFU) + (two >> 16) - 4 * 0x80;
}

/* `p` is a copy, which the stores cannot alias. */
ALWAYS_INLINE void pack_column(int_packing p, int group, const uint8_t *from, int64_t column,
                               uint8_t *panel) {
    uint32_t sum = 0;
    int64_t k = 0;
    for (; p.depth_step == 1 && k + group <= p.depth; k += group) {
        uint32_t bytes = 0;
        memcpy(&bytes, from + k, (size_t)group);
        bytes ^= p.flip * 0x01010101U;
        memcpy(panel + place_of(group, p.width, column, k), &bytes, (size_t)group);
        sum += sum_of_signed_bytes(bytes);
    }
    for (; k < p.depth; k++) {
        const uint8_t byte = from[k * p.depth_step] ^ p.flip;
        panel[place_of(group, p.width, column, k)] = byte;
        sum += sum_of_signed_bytes(byte);
    }
    if (group == 4) memcpy(panel + column * (int64_t)sizeof sum, &sum, sizeof sum);
}

void int_pack(const int_packing *p, int64_t first, int64_t end, const uint8_t *plain,
              uint8_t *packed) {
    const int64_t size = int_panel_size(p);
    for (int64_t panel = first; panel < end; panel++) {
        panel_source source = source_of(p, panel);
        uint8_t *to = packed + panel * size;
        if (source.columns < p->width || p->depth % 4) memset(to, p->zero_point, (size_t)size);
        for (int64_t j = 0; j < source.columns; j++) {
            const uint8_t *from = plain + source.offset + j * p->column_step;
            if (p->in_quads) pack_column(*p, 4, from, j, to);
            else pack_column(*p, 2, from, j, to);
        }
    }
}

void int_unpack(const int_packing *p, const uint8_t *packed, uint8_t *plain) {
    for (int64_t panel = 0; panel < int_panel_count(p); panel++, packed += int_panel_size(p)) {
        panel_source source = source_of(p, panel);
        for (int64_t j = 0; j < source.columns; j++)
            for (int64_t k = 0; k < p->depth; k++)
                plain[source.offset + k * p->depth_step + j * p->column_step] =
                    packed[place_of(p->in_quads ? 4 : 2, p->width, j, k)] ^ p->flip;
    }
}
