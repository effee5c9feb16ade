/* Shapes, concrete or symbolic.
 *
 * A dimension is a number, a symbol (an unknown that equals itself) or unknown. The last two are
 * coded at the bottom of int64_t, so the same coding also describes the elements of a partly known
 * integer tensor, where -1 is an ordinary number. */
#pragma once

#include "base/limits.h"
#include "base/status.h"

#define DIM_UNKNOWN INT64_MIN
#define DIM_LAST_SYMBOL (INT64_MIN + INT32_MAX)
enum { RANK_UNKNOWN = -1 };

static inline bool dim_is_known(int64_t dim) { return dim > DIM_LAST_SYMBOL; }
static inline bool dim_is_symbol(int64_t dim) { return dim != DIM_UNKNOWN && !dim_is_known(dim); }
static inline int64_t dim_symbol(int number) { return DIM_UNKNOWN + 1 + number; }
static inline int dim_symbol_number(int64_t dim) { return (int)(dim - (DIM_UNKNOWN + 1)); }

/* True if the two are equal on every run; and true unless they differ on every run. */
static inline bool dim_same(int64_t a, int64_t b) { return a == b && a != DIM_UNKNOWN; }
static inline bool dim_compatible(int64_t a, int64_t b) {
    return a == b || !dim_is_known(a) || !dim_is_known(b);
}

/* The more telling of two compatible dimensions. */
static inline int64_t dim_merge(int64_t a, int64_t b) {
    return dim_is_known(b) || a == DIM_UNKNOWN ? b : a;
}

/* Arithmetic that folds what it can. Overflow saturates, which shape_check then refuses. */
int64_t dim_add(int64_t a, int64_t b);
int64_t dim_mul(int64_t a, int64_t b);

typedef struct {
    int rank;
    int64_t dims[LIMIT_RANK];
} tensor_shape;

#define SHAPE_SCALAR ((tensor_shape){0})
#define SHAPE_UNKNOWN ((tensor_shape){.rank = RANK_UNKNOWN})
#define SHAPE(...) \
    ((tensor_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

/* `rank` unknown dimensions. */
tufa_status *shape_of_rank(int64_t rank, tensor_shape *out);
tufa_status *shape_from_dims(const int64_t *dims, int64_t rank, tensor_shape *out);

/* These fail past LIMIT_RANK. A range is from `begin` up to, not including, `end`. */
tufa_status *shape_append(tensor_shape *shape, int64_t dim);
tufa_status *shape_append_range(tensor_shape *shape, const tensor_shape *from, int begin, int end);
tufa_status *shape_insert(tensor_shape *shape, int axis, int64_t dim);
void shape_remove(tensor_shape *shape, int axis);

/* Refuses negative dimensions and more than LIMIT_ELEMENTS, in an empty shape's other dimensions
 * too, so that no product of a checked shape's dimensions overflows. */
tufa_status *shape_check(const tensor_shape *shape);

bool shape_is_static(const tensor_shape *shape);
bool shape_same(const tensor_shape *a, const tensor_shape *b);
bool shape_compatible(const tensor_shape *a, const tensor_shape *b);

/* What is known given that both describe one tensor; and given that either may describe it. */
tufa_status *shape_merge(const tensor_shape *a, const tensor_shape *b, tensor_shape *out);
tensor_shape shape_either(const tensor_shape *a, const tensor_shape *b);

/* numpy's rule. `out` may be `a` or `b`. */
tufa_status *shape_broadcast(const tensor_shape *a, const tensor_shape *b, tensor_shape *out);

/* Products of dimensions, by dim_mul. */
int64_t shape_product(const tensor_shape *shape, int begin, int end);
int64_t shape_count(const tensor_shape *shape);

/* The last dimension, or 1 for a scalar. */
static inline int64_t shape_last(const tensor_shape *shape) {
    if (shape->rank == RANK_UNKNOWN) return DIM_UNKNOWN;
    return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

/* Row-major strides in elements. */
void shape_strides(const tensor_shape *shape, int64_t *strides);

/* Strides that read `shape` as if broadcast to `rank` dimensions: 0 along the repeated ones. */
void shape_broadcast_strides(const tensor_shape *shape, int rank, int64_t *strides);

/* Checks an axis in [-rank, rank) and counts it from the front. */
tufa_status *shape_axis(int64_t axis, int rank, int *out);

/* "[?0,3,?]" for a symbol, a number and an unknown; "[*]" for an unknown rank. */
typedef struct {
    char chars[LIMIT_RANK * 21 + 3];
} shape_text;
shape_text shape_format(const tensor_shape *shape);

/* For "%s": valid to the end of the statement. */
#define SHAPE_TEXT(shape) (shape_format(shape).chars)
