#include "tensor/shape.h"

#include <stdio.h>
#include <string.h>

static int64_t saturated(bool negative) { return negative ? DIM_LAST_SYMBOL + 1 : INT64_MAX; }

int64_t dim_add(int64_t a, int64_t b) {
    if (a == 0 || b == 0) return a ? a : b;
    if (!dim_is_known(a) || !dim_is_known(b)) return DIM_UNKNOWN;
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) || !dim_is_known(sum) ? saturated(a < 0) : sum;
}

int64_t dim_mul(int64_t a, int64_t b) {
    if (a == 0 || b == 0) return 0;
    if (a == 1 || b == 1) return a == 1 ? b : a;
    if (!dim_is_known(a) || !dim_is_known(b)) return DIM_UNKNOWN;
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product) || !dim_is_known(product))
        return saturated((a < 0) != (b < 0));
    return product;
}

static tufa_status *check_rank(int64_t rank) {
    REQUIRE(rank >= 0, "a rank of %" PRId64 " is negative", rank);
    if (rank <= LIMIT_RANK) return NULL;
    return status_unimplemented("a rank of %" PRId64 " is over the limit of %d", rank, LIMIT_RANK);
}

tufa_status *shape_of_rank(int64_t rank, tensor_shape *out) {
    TRY(check_rank(rank));
    *out = (tensor_shape){.rank = (int)rank};
    for (int i = 0; i < rank; i++) out->dims[i] = DIM_UNKNOWN;
    return NULL;
}

tufa_status *shape_from_dims(const int64_t *dims, int64_t rank, tensor_shape *out) {
    TRY(check_rank(rank));
    *out = (tensor_shape){.rank = (int)rank};
    for (int i = 0; i < rank; i++) out->dims[i] = dims[i];
    return NULL;
}

tufa_status *shape_insert(tensor_shape *shape, int axis, int64_t dim) {
    TRY(check_rank(shape->rank + 1));
    for (int i = shape->rank++; i > axis; i--) shape->dims[i] = shape->dims[i - 1];
    shape->dims[axis] = dim;
    return NULL;
}

tufa_status *shape_append(tensor_shape *shape, int64_t dim) {
    return shape_insert(shape, shape->rank, dim);
}

tufa_status *shape_append_range(tensor_shape *shape, const tensor_shape *from, int begin, int end) {
    for (int i = begin; i < end; i++) TRY(shape_append(shape, from->dims[i]));
    return NULL;
}

void shape_remove(tensor_shape *shape, int axis) {
    shape->rank--;
    for (int i = axis; i < shape->rank; i++) shape->dims[i] = shape->dims[i + 1];
}

tufa_status *shape_check(const tensor_shape *shape) {
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++) {
        int64_t dim = shape->dims[i];
        if (!dim_is_known(dim) || dim == 0) continue;
        REQUIRE(dim > 0, "shape %s has a negative dimension", SHAPE_TEXT(shape));
        count = dim_mul(count, dim);
    }
    REQUIRE(count <= LIMIT_ELEMENTS, "shape %s is over the limit of %" PRId64 " elements",
            SHAPE_TEXT(shape), LIMIT_ELEMENTS);
    return NULL;
}

bool shape_is_static(const tensor_shape *shape) {
    for (int i = 0; i < shape->rank; i++)
        if (!dim_is_known(shape->dims[i])) return false;
    return shape->rank != RANK_UNKNOWN;
}

bool shape_same(const tensor_shape *a, const tensor_shape *b) {
    if (a->rank != b->rank || a->rank == RANK_UNKNOWN) return false;
    for (int i = 0; i < a->rank; i++)
        if (!dim_same(a->dims[i], b->dims[i])) return false;
    return true;
}

bool shape_compatible(const tensor_shape *a, const tensor_shape *b) {
    if (a->rank == RANK_UNKNOWN || b->rank == RANK_UNKNOWN) return true;
    if (a->rank != b->rank) return false;
    for (int i = 0; i < a->rank; i++)
        if (!dim_compatible(a->dims[i], b->dims[i])) return false;
    return true;
}

tufa_status *shape_merge(const tensor_shape *a, const tensor_shape *b, tensor_shape *out) {
    REQUIRE(shape_compatible(a, b), "shapes %s and %s differ", SHAPE_TEXT(a), SHAPE_TEXT(b));
    tensor_shape merged = a->rank == RANK_UNKNOWN ? *b : *a;
    for (int i = 0; i < b->rank; i++) merged.dims[i] = dim_merge(merged.dims[i], b->dims[i]);
    *out = merged;
    return NULL;
}

tensor_shape shape_either(const tensor_shape *a, const tensor_shape *b) {
    if (a->rank != b->rank) return SHAPE_UNKNOWN;
    tensor_shape either = *a;
    for (int i = 0; i < a->rank; i++)
        if (a->dims[i] != b->dims[i]) either.dims[i] = DIM_UNKNOWN;
    return either;
}

static int64_t dim_from_end(const tensor_shape *shape, int place) {
    return place <= shape->rank ? shape->dims[shape->rank - place] : 1;
}

tufa_status *shape_broadcast(const tensor_shape *a, const tensor_shape *b, tensor_shape *out) {
    bool ranked = a->rank != RANK_UNKNOWN && b->rank != RANK_UNKNOWN;
    tensor_shape both = {.rank = ranked ? (int)int_max(a->rank, b->rank) : RANK_UNKNOWN};
    for (int place = 1; place <= both.rank; place++) {
        int64_t x = dim_from_end(a, place), y = dim_from_end(b, place), dim;
        if (x == 1 || x == y) dim = y;
        else if (y == 1) dim = x;
        else if (!dim_is_known(x) && !dim_is_known(y)) dim = DIM_UNKNOWN; /* either may be 1 */
        else if (dim_compatible(x, y)) dim = dim_merge(x, y);
        else
            return status_invalid("shapes %s and %s do not broadcast", SHAPE_TEXT(a),
                                  SHAPE_TEXT(b));
        both.dims[both.rank - place] = dim;
    }
    *out = both;
    return NULL;
}

int64_t shape_product(const tensor_shape *shape, int begin, int end) {
    int64_t product = 1;
    for (int i = begin; i < end; i++) product = dim_mul(product, shape->dims[i]);
    return product;
}

int64_t shape_count(const tensor_shape *shape) {
    return shape->rank == RANK_UNKNOWN ? DIM_UNKNOWN : shape_product(shape, 0, shape->rank);
}

void shape_strides(const tensor_shape *shape, int64_t *strides) {
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; stride *= shape->dims[i--]) strides[i] = stride;
}

void shape_broadcast_strides(const tensor_shape *shape, int rank, int64_t *strides) {
    int64_t stride = 1;
    for (int place = 1; place <= rank; place++) {
        int64_t dim = dim_from_end(shape, place);
        strides[rank - place] = dim == 1 ? 0 : stride;
        stride *= dim;
    }
}

tufa_status *shape_axis(int64_t axis, int rank, int *out) {
    REQUIRE(axis >= -rank && axis < rank, "axis %" PRId64 " is not in [%d, %d)", axis, -rank, rank);
    *out = (int)(axis < 0 ? axis + rank : axis);
    return NULL;
}

shape_text shape_format(const tensor_shape *shape) {
    shape_text out = {"[*]"};
    if (shape->rank == RANK_UNKNOWN) return out;
    char *at = out.chars + 1, *end = out.chars + sizeof out.chars;
    for (int i = 0; i < shape->rank; i++) {
        int64_t dim = shape->dims[i];
        if (i) *at++ = ',';
        if (!dim_is_known(dim)) *at++ = '?';
        if (dim != DIM_UNKNOWN)
            at += snprintf(at, (size_t)(end - at), "%" PRId64,
                           dim_is_known(dim) ? dim : dim_symbol_number(dim));
    }
    memcpy(at, "]", 2);
    return out;
}
