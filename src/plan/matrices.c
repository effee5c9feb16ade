#include "plan/matrices.h"

#include "ops/linalg/mat_mul.h"

static void swap_last_two(int64_t *items, int count) {
    int64_t last = items[count - 1];
    items[count - 1] = items[count - 2];
    items[count - 2] = last;
}

static tufa_status *make_dense(planner *p, const ir_op *op, plan_matrices *m) {
    const plan_ref given = m->ref;
    TRY(plan_temporary(p, shape_count(&m->shape) * (int64_t)sizeof(float), &m->ref));
    TRY(plan_copy(p, op, &(ir_type){.dtype = TUFA_F32, .shape = m->shape},
                  (plan_view){given, m->strides}, (plan_view){.ref = m->ref}));
    shape_strides(&m->shape, m->strides);
    return NULL;
}

tufa_status *matrices_read(planner *p, const ir_op *product, int operand, plan_matrices *out) {
    plan_matrices own = {.shape = product->in[operand]->type.shape};
    const int rank = own.shape.rank;
    TRY(plan_read_view(p, product->in[operand], &own.ref, own.strides));
    if (mat_mul_transposes(product, operand)) {
        swap_last_two(own.shape.dims, rank);
        swap_last_two(own.strides, rank);
    }
    if (operand == 0 && own.strides[rank - 1] != 1 && shape_last(&own.shape) > 1)
        TRY(make_dense(p, product, &own));

    *out = (plan_matrices){own.ref, product->out->type.shape, {0}};
    for (int i = 1; i <= rank; i++) {
        const int axis = out->shape.rank - i;
        if (i <= 2) out->shape.dims[axis] = own.shape.dims[rank - i];
        if (own.shape.dims[rank - i] > 1) out->strides[axis] = own.strides[rank - i];
    }
    return NULL;
}
