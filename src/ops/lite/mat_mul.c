/* [..., rows, depth] times [..., channels, depth], with the leading dimensions broadcast. */
#include "ops/lite/product.h"
#include "ops/ops.h"
#include "tensor/walk.h"

static tensor_shape batch_of(tensor_shape shape) {
    shape.rank -= 2;
    return shape;
}

static tufa_status *mat_mul_shape(const op_types *t) {
    const tensor_shape *x = &t->in[0].shape, *filter = &t->in[1].shape;
    tensor_shape x_batch = batch_of(*x), filter_batch = batch_of(*filter), *out = &t->out[0].shape;
    REQUIRE(dim_compatible(shape_last(x), shape_last(filter)),
            "an input of shape %s does not suit a filter of shape %s", SHAPE_TEXT(x),
            SHAPE_TEXT(filter));
    TRY(shape_broadcast(&x_batch, &filter_batch, out));
    TRY(shape_append(out, x->dims[x->rank - 2]));
    TRY(shape_append(out, filter->dims[filter->rank - 2]));
    return lite_product_check(t, shape_last(out));
}

static tufa_status *mat_mul_eval(op_call *call) {
    const tensor_shape *x = &call->in[0].shape;
    tensor_shape batch = batch_of(call->out[0].shape);
    tensor_shape x_batch = batch_of(*x), filter_batch = batch_of(call->in[1].shape);
    int64_t rows = x->dims[x->rank - 2], depth = shape_last(x), *sums;
    lite_product p;
    TRY(lite_product_start(call, depth, &p));
    TRY_NEW(sums, call->scratch, p.channels);
    tensor_walk w = walk_over(&batch);
    walk_add_broadcast(&w, &x_batch);
    walk_add_broadcast(&w, &filter_batch);
    WALK_EACH(&w) {
        for (int64_t i = 0; i < w.length; i++)
            for (int64_t row = 0; row < rows; row++) {
                int64_t sample = (w.at[0] + i * w.step[0]) * rows + row;
                lite_product_rows(&p, p.input + sample * depth, depth,
                                  (w.at[1] + i * w.step[1]) * p.channels, p.channels, sums);
                lite_product_finish(&p, sample, (w.first + i) * rows + row, sums);
                TRY(caps_check_time());
            }
    }
    return NULL;
}

const op_def op_lite_mat_mul = {
    .name = "LiteMatMul",
    .inputs = LITE_PRODUCT_INPUTS(ARG_MIN_RANK(2)),
    .outputs = LITE_PRODUCT_OUTPUT(0),
    .attrs = LITE_PRODUCT_ATTRS(),
    .traits = OP_SYMBOLIC,
    .shape = mat_mul_shape,
    .eval = mat_mul_eval,
};
