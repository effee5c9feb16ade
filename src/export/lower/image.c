/* Resizing images. */
#include "export/lower/algebra.h"
#include "ops/interpret.h"
#include "ops/linalg/mat_mul.h"
#include "ops/math/reduce.h"
#include "tensor/element.h"

enum { LONGEST_SIDE = 4096 };

static ir_value *of_floats(ir_builder *b, const ir_op *op) {
    return build_like(b, op, op->attrs, cast_build(b, op->in[0], TUFA_F32));
}

FORMULA(nearest_by_bits,
        lower_bitcast(b, build_like(b, op, op->attrs, lower_bitcast(b, x, TUFA_F32)), TUFA_I32))

/* ---- Resizing by any other filter ---- */

/* What the op makes of an image one pixel wide, whose channels are the identity matrix. */
static tufa_status *probe(const ir_op *op, int side, tensor *identity, tensor *weights) {
    int64_t length = op->in[0]->type.shape.dims[1 + side];
    TRY(tensor_alloc(op->block->func->budget, TUFA_F32, &SHAPE(1, length, 1, length), identity));
    for (int64_t i = 0; i < identity->count; i++)
        ((float *)identity->data)[i] = i % (length + 1) == 0;
    int32_t size[] = {(int32_t)op->out->type.shape.dims[1 + side], 1};
    float scale[] = {1, 1}, translation[] = {0, 0};
    if (op->in_count > 2) {
        scale[0] = (float)tensor_real(op->in[2]->type.value, side);
        translation[0] = (float)tensor_real(op->in[3]->type.value, side);
    }
    tensor in[] = {tensor_borrow(TUFA_F32, identity->shape, identity->data),
                   tensor_borrow(TUFA_I32, SHAPE(2), size),
                   tensor_borrow(TUFA_F32, SHAPE(2), scale),
                   tensor_borrow(TUFA_F32, SHAPE(2), translation)};
    return op_run(&(op_env){.budget = op->block->func->budget}, op, in, weights);
}

/* The matrix [new length, old length] that resizes along one side. */
static ir_value *weights_of(ir_builder *b, const ir_op *op, int side) {
    tensor identity = {0}, weights = {0};
    ir_value *result = NULL;
    if (ir_check(b, probe(op, side, &identity, &weights))) {
        weights.shape = SHAPE(weights.shape.dims[1], weights.shape.dims[3]);
        result = ir_constant(b, &weights);
    }
    tensor_release(&identity), tensor_release(&weights);
    return result;
}

static bool has_fixed_sides(const ir_op *op) {
    for (int i = 1; i < op->in_count; i++)
        if (!op->in[i]->type.value) return false;
    for (int axis = 1; axis < 3; axis++) {
        int64_t from = op->in[0]->type.shape.dims[axis], to = op->out->type.shape.dims[axis];
        if (from < 1 || to < 1 || int_max(from, to) > LONGEST_SIDE) return false;
    }
    return true;
}

/* Every filter is linear, and treats the two sides apart. */
static ir_value *resize_by_products(ir_builder *b, const ir_op *op) {
    if (!has_fixed_sides(op)) return NULL;
    ir_value *x = build_transpose(b, op->in[0], &(permutation){4, {0, 3, 1, 2}});
    for (int side = 1; side >= 0; side--) {
        x = IR_BUILD(b, &op_batch_mat_mul, &(batch_mat_mul_attrs){.adj_y = true}, x,
                     weights_of(b, op, side));
        x = build_transpose(
            b, x, side ? &(permutation){4, {0, 1, 3, 2}} : &(permutation){4, {0, 3, 2, 1}});
    }
    return x;
}

static ir_value *adjust_contrast(ir_builder *b, const ir_op *op) {
    ir_value *mean =
        IR_BUILD(b, &op_mean, &(reduce_attrs){.keep_dims = true}, op->in[0], LOWER_INTS(b, -3, -2));
    return ADD(MUL(SUB(op->in[0], mean), op->in[1]), mean);
}

#define BY_PRODUCTS(name)                                \
    RANKED(name, DTYPE(F32), resize_by_products), {      \
        &op_##name, DTYPES_INTEGER, .rewrite = of_floats \
    }

static const lower_rule rules[] = {
    {&op_resize_bilinear, DTYPE(F32), .code = TFLITE_RESIZE_BILINEAR},
    {&op_resize_bilinear, DTYPES_INTEGER, .rewrite = of_floats},
    {&op_resize_nearest_neighbor, DTYPE(F32) | DTYPE(I8) | DTYPE(U8) | DTYPE(I16),
     .code = TFLITE_RESIZE_NEAREST_NEIGHBOR},
    {&op_resize_nearest_neighbor, DTYPE(I32), .rewrite = nearest_by_bits},
    BY_PRODUCTS(resize_bicubic),
    BY_PRODUCTS(resize_area),
    BY_PRODUCTS(scale_and_translate),
    {&op_adjust_contrast, DTYPE(F32), .rewrite = adjust_contrast},
};

LOWER_FAMILY(image, rules);
