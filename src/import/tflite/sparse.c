/* Sparse weights become dense as they load. */
#include "import/tflite/graph.h"

typedef struct {
    const tflite_sparsity *sparsity;
    const tensor *stored, *dense;
    int64_t extents[2 * LIMIT_RANK], strides[2 * LIMIT_RANK]; /* of each level, in `dense` */
    int64_t taken; /* of the stored values */
} densifier;

static tufa_status *measure_levels(densifier *d) {
    const tflite_sparsity *s = d->sparsity;
    const tensor_shape *shape = &d->dense->shape;
    int count = (int)s->order.count, level_of[2 * LIMIT_RANK];
    REQUIRE(count == shape->rank + s->block_axes.count, "has %d levels for shape %s", count,
            SHAPE_TEXT(shape));
    unsigned seen = 0;
    for (int level = 0; level < count; level++) {
        int64_t axis = s->order.items[level];
        REQUIRE(axis >= 0 && axis < count && !(seen >> axis & 1),
                "its order of axes is no permutation");
        seen |= 1u << axis;
        level_of[axis] = level;
    }
    int64_t strides[LIMIT_RANK];
    shape_strides(shape, strides);
    for (int level = 0; level < count; level++) {
        int64_t axis = s->order.items[level];
        if (axis < shape->rank)
            d->extents[level] = shape->dims[axis], d->strides[level] = strides[axis];
    }
    for (int k = 0; k < s->block_axes.count; k++) {
        int64_t axis = s->block_axes.items[k];
        REQUIRE(axis >= 0 && axis < shape->rank, "has blocks along axis %" PRId64, axis);
        int inner = level_of[shape->rank + k], outer = level_of[axis];
        int64_t size = s->levels[inner].size;
        REQUIRE(size > 0 && d->extents[outer] % size == 0,
                "blocks of %" PRId64 " do not divide shape %s", size, SHAPE_TEXT(shape));
        d->extents[inner] = size, d->strides[inner] = d->strides[outer];
        d->extents[outer] /= size, d->strides[outer] *= size;
    }
    return NULL;
}

/* `node` counts through the nodes of the level above, and `at` is where it lies in `dense`. */
static tufa_status *descend(densifier *d, int depth, int64_t node, int64_t at) {
    if (depth == d->sparsity->order.count) {
        REQUIRE(d->taken < d->stored->count, "has more indices than values");
        memcpy(tensor_at(d->dense, at), tensor_at(d->stored, d->taken++),
               dtype_size(d->dense->dtype));
        return NULL;
    }
    const tflite_level *level = &d->sparsity->levels[depth];
    int64_t extent = d->extents[depth], first, end;
    if (level->is_dense) {
        REQUIRE(level->size == extent, "level %d has size %" PRId64 ", not %" PRId64, depth,
                level->size, extent);
        first = node * extent, end = first + extent;
    } else {
        REQUIRE(node + 1 < level->segments.count, "level %d has too few segments", depth);
        first = level->segments.items[node], end = level->segments.items[node + 1];
        REQUIRE(first >= 0 && first <= end && end <= level->indices.count && end - first <= extent,
                "level %d has a segment that its indices do not cover", depth);
    }
    for (int64_t i = first; i < end; i++) {
        int64_t index = level->is_dense ? i - first : level->indices.items[i];
        REQUIRE(index >= 0 && index < extent, "level %d has index %" PRId64 " of %" PRId64, depth,
                index, extent);
        TRY(descend(d, depth + 1, i, at + index * d->strides[depth]));
    }
    return NULL;
}

tufa_status *tflite_densify(const tflite_sparsity *sparsity, const tensor *stored,
                            const tensor *dense) {
    densifier d = {.sparsity = sparsity, .stored = stored, .dense = dense};
    if (dense->count == 0) return NULL;
    TRY(measure_levels(&d));
    return descend(&d, 0, 0, 0);
}
