/* SpaceToBatch and BatchToSpace: each position within a block of space is a batch of its own. The
 * margins are paddings on the way to the batch, and crops on the way back. */
#include "ops/array/box.h"
#include "ops/grad.h"

static tufa_status *check_blocks(const op_types *t) {
    const tensor *blocks = t->in[1].value;
    REQUIRE(blocks->count < t->in[0].shape.rank, "block_shape has too many axes for shape %s",
            SHAPE_TEXT(&t->in[0].shape));
    TRY(op_expect_shape(t, 2, &SHAPE(blocks->count, 2)));
    for (int64_t i = 0; i < 2 * blocks->count; i++) {
        int64_t margin = ir_type_element(&t->in[2], i);
        REQUIRE(tensor_int(blocks, i / 2) > 0, "block_shape must be positive");
        REQUIRE(margin >= 0 || !dim_is_known(margin), "%s must not be negative",
                t->def->inputs.args[2].name);
    }
    return NULL;
}

static int64_t both_margins(const op_types *t, int block_axis) {
    return dim_add(ir_type_element(&t->in[2], 2 * block_axis),
                   ir_type_element(&t->in[2], 2 * block_axis + 1));
}

static tufa_status *divide_axis(tensor_shape *shape, int axis, int64_t block) {
    int64_t *dim = &shape->dims[axis];
    REQUIRE(!dim_is_known(*dim) || *dim % block == 0,
            "axis %d, of length %" PRId64 ", does not divide into blocks of %" PRId64, axis, *dim,
            block);
    if (block > 1) *dim = dim_is_known(*dim) ? *dim / block : DIM_UNKNOWN;
    return NULL;
}

static tufa_status *space_to_batch_shape(const op_types *t) {
    TRY(check_blocks(t));
    tensor_shape *shape = &t->out[0].shape;
    *shape = t->in[0].shape;
    for (int i = 0; i < t->in[1].value->count; i++) {
        int64_t block = tensor_int(t->in[1].value, i);
        shape->dims[0] = dim_mul(shape->dims[0], block);
        shape->dims[i + 1] = dim_add(shape->dims[i + 1], both_margins(t, i));
        TRY(divide_axis(shape, i + 1, block));
    }
    return NULL;
}

static tufa_status *batch_to_space_shape(const op_types *t) {
    TRY(check_blocks(t));
    tensor_shape *shape = &t->out[0].shape;
    *shape = t->in[0].shape;
    for (int i = 0; i < t->in[1].value->count; i++) {
        int64_t block = tensor_int(t->in[1].value, i);
        int64_t cropped = dim_mul(both_margins(t, i), -1);
        TRY(divide_axis(shape, 0, block));
        shape->dims[i + 1] = dim_add(dim_mul(shape->dims[i + 1], block), cropped);
    }
    return NULL;
}

/* Narrows both boxes to the elements that they share for one position within the block. */
static void select_position(const op_call *call, int64_t position, tensor_box *space,
                            tensor_box *batch) {
    *batch = box_range(*batch, 0, position * space->shape.dims[0], space->shape.dims[0]);
    for (int axis = (int)call->in[1].count; axis > 0; axis--) {
        int64_t block = tensor_int(&call->in[1], axis - 1);
        /* Element i of the batch is element i * block - shift of the space. */
        int64_t shift = tensor_int(&call->in[2], 2 * (axis - 1)) - position % block;
        int64_t first = int_ceil_div(int_max(shift, 0), block);
        int64_t length = int_ceil_div(int_max(space->shape.dims[axis] + shift, 0), block) - first;
        *batch = box_range(*batch, axis, first, length);
        *space = box_stepped(*space, axis, first * block - shift, length, block);
        position /= block;
    }
}

static tufa_status *batch_block_eval(op_call *call) {
    const tensor *in = &call->in[0], *out = &call->out[0];
    bool to_batch = call->op->def == &op_space_to_batch_nd;
    const tensor *space = to_batch ? in : out, *batch = to_batch ? out : in;
    if (out->count > in->count) tensor_zero(out);
    for (int64_t position = 0; position < batch->shape.dims[0] / space->shape.dims[0]; position++) {
        tensor_box from = box_of(in), to = box_of(out);
        select_position(call, position, to_batch ? &from : &to, to_batch ? &to : &from);
        box_copy(to, from);
    }
    return NULL;
}

static void batch_block_grad(op_grad *g) {
    const op_def *back =
        g->op->def == &op_space_to_batch_nd ? &op_batch_to_space_nd : &op_space_to_batch_nd;
    g->dx[0] = IR_BUILD(g->b, back, NULL, g->dy[0], g->x[1], g->x[2]);
}

#define BATCH_BLOCK(margins)                                                      \
    .inputs = OP_ARGS(ARG("input", DTYPES_PLAIN, ARG_T),                          \
                      ARG("block_shape", DTYPES_INDEX, ARG_STATIC | ARG_RANK(1)), \
                      ARG(margins, DTYPES_INDEX, ARG_PARTIAL)),                   \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .eval = batch_block_eval,        \
    .grad = batch_block_grad

const op_def op_space_to_batch_nd = {
    .name = "SpaceToBatchND",
    .traits = OP_SYMBOLIC,
    .shape = space_to_batch_shape,
    BATCH_BLOCK("paddings"),
};

const op_def op_batch_to_space_nd = {
    .name = "BatchToSpaceND",
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = batch_to_space_shape,
    BATCH_BLOCK("crops"),
};

typedef struct {
    int64_t block_size;
} square_block_attrs;

static void square_block_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    int64_t block = ((const square_block_attrs *)op->attrs)->block_size;
    ir_value *blocks = ir_ints(b, TUFA_I64, SHAPE(2), (int64_t[]){block, block});
    results[0] = IR_BUILD(b, op->def->row, NULL, op->in[0], blocks, op->in[1]);
}

#define SQUARE_BLOCK(margins, general)                                                   \
    .inputs = OP_ARGS(ARG("input", 0, ARG_T | ARG_RANK(4)), ARG(margins, DTYPES_INDEX)), \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),                                         \
    .attrs = OP_ATTRS(square_block_attrs, OP_ATTR(square_block_attrs, block_size)),      \
    .row = &(general), .expand = square_block_expand

const op_def op_space_to_batch = {.name = "SpaceToBatch",
                                  SQUARE_BLOCK("paddings", op_space_to_batch_nd)};
const op_def op_batch_to_space = {.name = "BatchToSpace",
                                  SQUARE_BLOCK("crops", op_batch_to_space_nd)};
