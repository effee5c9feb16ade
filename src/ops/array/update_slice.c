/* A box of a tensor, or a copy with that replaced. A box that would stick out is moved back in. */
#include "ops/array/attrs.h"
#include "ops/grad.h"
#include "tensor/walk.h"

static tufa_status *update_shape(const op_types *t) {
    const tensor_shape *whole = &t->in[0].shape, *box = &t->in[1].shape;
    bool fits = box->rank == whole->rank && dim_compatible(t->in[2].shape.dims[0], whole->rank);
    for (int i = 0; fits && i < whole->rank; i++)
        fits = !dim_is_known(whole->dims[i]) || box->dims[i] <= whole->dims[i];
    REQUIRE(fits, "an update of shape %s, at a start of shape %s, does not fit in shape %s",
            SHAPE_TEXT(box), SHAPE_TEXT(&t->in[2].shape), SHAPE_TEXT(whole));
    return op_same_shape(t);
}

static tufa_status *update_eval(op_call *call) {
    const tensor *box = &call->in[1], *out = &call->out[0];
    int64_t strides[LIMIT_RANK], first = 0;
    shape_strides(&out->shape, strides);
    for (int i = 0; i < out->shape.rank; i++)
        first += strides[i] *
                 int_clamp(tensor_int(&call->in[2], i), 0, out->shape.dims[i] - box->shape.dims[i]);
    mem_copy(out->data, call->in[0].data, tensor_bytes(out));
    if (box->count)
        walk_copy(&box->shape, dtype_size(out->dtype), tensor_at(out, first), strides, box->data,
                  NULL);
    return NULL;
}

const op_def op_xla_dynamic_update_slice = {
    .name = "XlaDynamicUpdateSlice",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), ARG("update", 0, ARG_T),
                      ARG("indices", DTYPES_INDEX, ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_SYMBOLIC,
    .shape = update_shape,
    .eval = update_eval,
    .grad = grad_by_moves,
};

static void slice_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    const tufa_dtype dtype = op->in[1]->type.dtype;
    ir_value *shape = IR_BUILD(b, &op_shape, &(shape_attrs){dtype}, op->in[0]);
    ir_value *last = IR_BUILD(b, &op_sub, NULL, shape, op->in[2]);
    ir_value *start =
        IR_BUILD(b, &op_maximum, NULL, IR_BUILD(b, &op_minimum, NULL, op->in[1], last),
                 ir_scalar(b, dtype, 0));
    results[0] = IR_BUILD(b, &op_slice, NULL, op->in[0], start, op->in[2]);
}

const op_def op_xla_dynamic_slice = {
    .name = "XlaDynamicSlice",
    .inputs =
        OP_ARGS(ARG("input", 0, ARG_T), ARG("start_indices", DTYPES_INDEX, ARG_U | ARG_RANK(1)),
                ARG("size_indices", DTYPES_INDEX, ARG_U | ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .expand = slice_expand,
};
