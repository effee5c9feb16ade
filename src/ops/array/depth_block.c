/* DepthToSpace and SpaceToDepth: a square block of pixels is one deep pixel. */
#include "ops/array/attrs.h"
#include "ops/array/box.h"
#include "ops/grad.h"

typedef struct {
    int height, width, depth;
} image_axes;

static image_axes axes_of(const depth_block_attrs *attrs) {
    return attrs->data_format == DEPTH_LAST ? (image_axes){1, 2, 3} : (image_axes){2, 3, 1};
}

/* Multiplies an axis of the result by `factor`, or divides it. */
static tufa_status *scale_axis(const op_types *t, int axis, int64_t factor, bool grows) {
    int64_t *dim = &t->out[0].shape.dims[axis];
    REQUIRE(grows || !dim_is_known(*dim) || *dim % factor == 0,
            "axis %d of shape %s is not a multiple of %" PRId64, axis, SHAPE_TEXT(&t->in[0].shape),
            factor);
    *dim = grows || !dim_is_known(*dim) ? dim_mul(*dim, factor) : *dim / factor;
    return NULL;
}

static tufa_status *depth_block_shape(const op_types *t) {
    const depth_block_attrs *attrs = t->attrs;
    int64_t block = attrs->block_size;
    REQUIRE(block >= 2, "block_size %" PRId64 " is below 2", block);
    bool to_space = t->def == &op_depth_to_space;
    image_axes axes = axes_of(attrs);
    t->out[0].shape = t->in[0].shape;
    TRY(scale_axis(t, axes.height, block, to_space));
    TRY(scale_axis(t, axes.width, block, to_space));
    return scale_axis(t, axes.depth, dim_mul(block, block), !to_space);
}

/* Both sides are seen as [batch, height, row in block, width, column in block, shallow depth]. */
static tufa_status *depth_block_eval(op_call *call) {
    const depth_block_attrs *attrs = call->attrs;
    bool to_space = call->op->def == &op_depth_to_space;
    tensor_box from = box_of(&call->in[0]), to = box_of(&call->out[0]);
    tensor_box *deep = to_space ? &from : &to, *wide = to_space ? &to : &from;
    image_axes axes = axes_of(attrs);
    int64_t block = attrs->block_size, depth = wide->shape.dims[axes.depth];
    const int64_t *dims = deep->shape.dims, *d = deep->strides, *w = wide->strides;
    int64_t deep_strides[] = {d[0],          d[axes.height],        block * depth * d[axes.depth],
                              d[axes.width], depth * d[axes.depth], d[axes.depth]};
    int64_t wide_strides[] = {w[0],           block * w[axes.height],
                              w[axes.height], block * w[axes.width],
                              w[axes.width],  w[axes.depth]};
    from.shape = to.shape =
        SHAPE(dims[0], dims[axes.height], block, dims[axes.width], block, depth);
    memcpy(deep->strides, deep_strides, sizeof deep_strides);
    memcpy(wide->strides, wide_strides, sizeof wide_strides);
    box_copy(to, from);
    return NULL;
}

static void depth_block_grad(op_grad *g) {
    const op_def *back = g->op->def == &op_depth_to_space ? &op_space_to_depth : &op_depth_to_space;
    g->dx[0] = IR_BUILD(g->b, back, g->op->attrs, g->dy[0]);
}

#define DEPTH_BLOCK                                                                         \
    .inputs = OP_ARGS(ARG("input", 0, ARG_T | ARG_RANK(4))),                                \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T | ARG_RANK(4))),                              \
    .attrs = OP_ATTRS(depth_block_attrs, OP_ATTR(depth_block_attrs, block_size),            \
                      OP_ENUM(depth_block_attrs, data_format, "NHWC NCHW", DEPTH_LAST)),    \
    .traits = OP_MOVES | OP_SYMBOLIC, .shape = depth_block_shape, .eval = depth_block_eval, \
    .grad = depth_block_grad

const op_def op_depth_to_space = {.name = "DepthToSpace", DEPTH_BLOCK};
const op_def op_space_to_depth = {.name = "SpaceToDepth", DEPTH_BLOCK};
