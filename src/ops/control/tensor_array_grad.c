/* The gradients of a TensorArray's items gather in a twin array, which is read where that one was
 * written and written where it was read. The flows carry no values, only the path between. */
#include "ops/control/tensor_array.h"
#include "ops/grad.h"

static ir_op *find_twin(op_grad *g, ir_value *flow) {
    array_attrs attrs = {.source = str_of(g->label)};
    return ir_build(g->b, &op_tensor_array_grad, &attrs, (ir_value *[]){g->x[0], flow}, 2);
}

void array_write_grad(op_grad *g) {
    const op_def *read =
        g->op->def == &op_tensor_array_write ? &op_tensor_array_read : &op_tensor_array_gather;
    array_attrs attrs = {.dtype = g->x[2]->type.dtype, .element_shape = SHAPE_UNKNOWN};
    g->dx[3] = g->dy[0];
    if (!g->wanted[2]) return;
    /* The forward flow makes the twin wait for this write, in a graph that has no other order. */
    ir_op *twin = find_twin(g, PLUS(g->dy[0], g->op->out));
    g->dx[2] = IR_BUILD(g->b, read, &attrs, ir_result(twin, 0), g->x[1], ir_result(twin, 1));
}

void array_read_grad(op_grad *g) {
    const op_def *write =
        g->op->def == &op_tensor_array_read ? &op_tensor_array_write : &op_tensor_array_scatter;
    ir_op *twin = find_twin(g, g->x[2]);
    g->dx[2] =
        IR_BUILD(g->b, write, NULL, ir_result(twin, 0), g->x[1], g->dy[0], ir_result(twin, 1));
}

void array_split_grad(op_grad *g) {
    array_attrs attrs = {.dtype = g->x[1]->type.dtype, .element_shape_except0 = SHAPE_UNKNOWN};
    g->dx[3] = g->dy[0];
    if (!g->wanted[1]) return;
    ir_op *twin = find_twin(g, PLUS(g->dy[0], g->op->out));
    g->dx[1] = MAKE_WITH(tensor_array_concat, &attrs, ir_result(twin, 0), ir_result(twin, 1));
}

void array_concat_grad(op_grad *g) {
    ir_op *twin = find_twin(g, g->x[1]);
    g->dx[1] =
        MAKE(tensor_array_split, ir_result(twin, 0), g->dy[0], &g->op->out[1], ir_result(twin, 1));
}
