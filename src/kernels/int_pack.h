/* Filters of bytes, in the order that the integer kernels read them: panels of `width` columns, in
 * which each column's numbers come in pairs along the depth, or in quads. A panel of quads starts
 * with the sum of each column, in 32 bits. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

typedef struct {
    int64_t matrices, depth, columns;
    int64_t matrix_step, depth_step, column_step; /* in the plain elements */
    int32_t width;
    uint8_t flip; /* XORed into each byte, to make unsigned ones signed */
    int8_t zero_point; /* once flipped. It fills the last group and the last panel */
    bool by_panel; /* each panel is followed by the same one of the next matrix */
    bool in_quads; /* only with a zero point of 0 */
} int_packing;

enum { INT_COLUMN_SUM_SIZE = sizeof(int32_t) };

static inline int64_t int_panel_size(const int_packing *p) {
    return p->width * (p->in_quads ? INT_COLUMN_SUM_SIZE + int_round_up(p->depth, 4)
                                   : int_round_up(p->depth, 2));
}

static inline int64_t int_panel_count(const int_packing *p) {
    return p->matrices * int_ceil_div(p->columns, p->width);
}

/* Packs a range of panels, counted through all the matrices. */
void int_pack(const int_packing *p, int64_t first, int64_t end, const uint8_t *plain,
              uint8_t *packed);
void int_unpack(const int_packing *p, const uint8_t *packed, uint8_t *plain);
