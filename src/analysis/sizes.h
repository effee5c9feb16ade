/* Symbolic sizes, each a number times some unknowns. They are coded as the IR's symbols, so the
 * ops' own shape rules carry them along, and equal products are one symbol. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "tensor/shape.h"

typedef enum {
    SIZE_FIXED, /* the same in every batch */
    SIZE_EXTENT, /* of an axis that lists rows, or things that each belong to one row, in order */
    SIZE_VARYING, /* anything else, such as the longest row; and DIM_UNKNOWN */
} size_class;

/* `sizes z = {arena}` is empty. If memory runs out, sizes are unknown. */
typedef struct {
    mem_arena *arena;
    LIST(struct size_symbol *) symbols;
    map products;
    bool has_failed;
} sizes;

int64_t size_new(sizes *z, size_class kind);

/* Makes each DIM_UNKNOWN a new fixed size. */
void size_name_unknowns(sizes *z, tensor_shape *shape);

size_class size_class_of(const sizes *z, int64_t dim);

/* Whether both are extents, and multiples of one unknown. */
bool size_counts_same(const sizes *z, int64_t a, int64_t b);

int64_t size_mul(sizes *z, int64_t a, int64_t b);
int64_t size_product(sizes *z, const tensor_shape *shape, int begin, int end);

/* Unknown unless it always divides. */
int64_t size_div(sizes *z, int64_t a, int64_t b);

/* A likely value for each row, or 0. */
int64_t size_guess(const sizes *z, int64_t dim);
