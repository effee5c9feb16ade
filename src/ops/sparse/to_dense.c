/* Ops that make a dense tensor of a sparse one. */
#include "ops/array/box.h"
#include "ops/array/combine.h"
#include "ops/grad.h"
#include "ops/sparse/sparse.h"

typedef struct {
    bool validate_indices;
} to_dense_attrs;

static int64_t entry_count(const tensor_shape *indices) {
    return indices->rank ? indices->dims[0] : 1;
}

static tufa_status *to_dense_shape(const op_types *t) {
    const tensor_shape *indices = &t->in[0].shape;
    REQUIRE(indices->rank <= 2, "sparse_indices has shape %s, but must have rank 2 or less",
            SHAPE_TEXT(indices));
    TRY(op_expect_shape(t, 1, &SHAPE(indices->rank == 2 ? indices->dims[1] : 1)));
    if (t->in[2].shape.rank) TRY(op_expect_shape(t, 2, &SHAPE(entry_count(indices))));
    TRY(ir_type_as_shape(&t->in[1], &t->out[0].shape));
    REQUIRE(entry_count(indices) <= 0 || shape_count(&t->out[0].shape) != 0,
            "the indices are outside empty shape %s", SHAPE_TEXT(&t->out[0].shape));
    return NULL;
}

static tufa_status *to_dense_eval(op_call *call) {
    const tensor *values = &call->in[2], *dense = &call->out[0];
    int64_t *indices;
    TRY(tensor_ints(&call->in[0], call->scratch, &indices));
    sparse_tensor s = {entry_count(&call->in[0].shape), dense->shape.rank, indices,
                       dense->shape.dims, *values};
    TRY(sparse_check_bounds(&s));
    if (((const to_dense_attrs *)call->attrs)->validate_indices) TRY(sparse_check_order(&s));
    box_fill(box_of(dense), call->in[3].data);
    for (int64_t entry = 0; entry < s.count; entry++)
        TRY(combine_run(COMBINE_ASSIGN, dense,
                        sparse_position(sparse_index(&s, entry), &dense->shape), values,
                        values->shape.rank ? entry : 0, 1));
    return NULL;
}

const op_def op_sparse_to_dense = {
    .name = "SparseToDense",
    .inputs = OP_ARGS(ARG("sparse_indices", DTYPES_INDEX, ARG_U),
                      ARG("output_shape", DTYPES_INDEX, ARG_U | ARG_PARTIAL),
                      ARG("sparse_values", DTYPES_SPARSE, ARG_T),
                      ARG("default_value", 0, ARG_T | ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("dense", 0, ARG_T)),
    .attrs = OP_ATTRS(to_dense_attrs, OP_ATTR(to_dense_attrs, validate_indices, true)),
    .traits = OP_SYMBOLIC,
    .shape = to_dense_shape,
    .eval = to_dense_eval,
    .grad = grad_by_moves,
};

/* Sparse operands whose indices may be int32. */
#define A_INDICES ARG("a_indices", DTYPES_INDEX, ARG_RANK(2))

static tufa_status *dense_add_shape(const op_types *t) {
    tensor_shape stated;
    TRY(sparse_expect(t, 0));
    TRY(ir_type_as_shape(&t->in[2], &stated));
    TRY(shape_merge(&stated, &t->in[3].shape, &t->out[0].shape), "a and b");
    return NULL;
}

static tufa_status *dense_add_eval(op_call *call) {
    const tensor *sum = &call->out[0];
    row_list list;
    TRY(rows_by_tuple(&call->in[0], &sum->shape, NULL, call->scratch, &list));
    TRY(combine_all(COMBINE_ASSIGN, sum, &call->in[3]));
    return combine_rows(COMBINE_ADD, sum, &list, &call->in[1]);
}

static void dense_add_grad(op_grad *g) {
    g->dx[1] = MAKE(gather_nd, g->dy[0], g->x[0]);
    g->dx[3] = g->dy[0];
}

const op_def op_sparse_tensor_dense_add = {
    .name = "SparseTensorDenseAdd",
    .inputs = OP_ARGS(A_INDICES, SPARSE_VALUES("a_values", DTYPES_NUMBER),
                      ARG("a_shape", DTYPES_INDEX, ARG_PARTIAL | ARG_RANK(1)), ARG("b", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_ANY_RANK,
    .shape = dense_add_shape,
    .eval = dense_add_eval,
    .grad = dense_add_grad,
};

typedef struct {
    bool adjoint_a, adjoint_b;
} product_attrs;

static tufa_status *product_shape(const op_types *t) {
    const product_attrs *attrs = t->attrs;
    const tensor_shape *b = &t->in[3].shape;
    TRY(sparse_expect(t, 0));
    TRY(op_expect_shape(t, 2, &SHAPE(2)));
    tensor_shape a = SHAPE(ir_type_element(&t->in[2], 0), ir_type_element(&t->in[2], 1));
    REQUIRE(dim_compatible(a.dims[!attrs->adjoint_a], b->dims[attrs->adjoint_b]),
            "cannot multiply %s by %s", SHAPE_TEXT(&a), SHAPE_TEXT(b));
    t->out[0].shape = SHAPE(a.dims[attrs->adjoint_a], b->dims[!attrs->adjoint_b]);
    return NULL;
}

/* Row `k` of the right factor. */
static void load_factor_row(const tensor *b, bool adjoint, int64_t k, int64_t width, double *row) {
    if (!adjoint) tensor_load_reals(b, k * width, width, row);
    else
        for (int64_t j = 0; j < width; j++) row[j] = tensor_real(b, j * b->shape.dims[1] + k);
}

static tufa_status *product_eval(op_call *call) {
    const product_attrs *attrs = call->attrs;
    const tensor *product = &call->out[0];
    int64_t *indices, width = product->shape.dims[1];
    double *row;
    tensor sums;
    TRY(tensor_ints(&call->in[0], call->scratch, &indices));
    sparse_tensor a = {call->in[1].count, 2, indices, call->in[2].data, call->in[1]};
    TRY(sparse_check_bounds(&a));
    TRY_NEW(row, call->scratch, width);
    TRY(op_scratch_tensor(call, TUFA_F64, &product->shape, &sums));
    for (int64_t entry = 0; entry < a.count; entry++) {
        const int64_t *index = sparse_index(&a, entry);
        double factor = tensor_real(&a.values, entry);
        double *sum = tensor_at(&sums, index[attrs->adjoint_a] * width);
        load_factor_row(&call->in[3], attrs->adjoint_b, index[!attrs->adjoint_a], width, row);
        for (int64_t j = 0; j < width; j++) sum[j] += factor * row[j];
        if (entry % 1024 == 0) TRY(caps_check_time());
    }
    tensor_cast(&sums, product);
    return NULL;
}

static void product_grad(op_grad *g) {
    const product_attrs *attrs = g->op->attrs;
    ir_value *swap = INT32S(SHAPE(2), 1, 0), *d = g->dy[0];
    ir_value *b = attrs->adjoint_b ? MAKE(transpose, g->x[3], swap) : g->x[3];
    ir_value *rows = MAKE(gather, g->x[0], INT32(attrs->adjoint_a), INT32(1));
    ir_value *columns = MAKE(gather, g->x[0], INT32(!attrs->adjoint_a), INT32(1));
    g->dx[1] = MAKE(sum, TIMES(MAKE(gather, d, rows, INT32(0)), MAKE(gather, b, columns, INT32(0))),
                    INT32(1));
    d = IR_BUILD(g->b, g->op->def, &(product_attrs){.adjoint_a = !attrs->adjoint_a}, g->x[0],
                 g->x[1], g->x[2], d);
    g->dx[3] = attrs->adjoint_b ? MAKE(transpose, d, swap) : d;
}

const op_def op_sparse_tensor_dense_mat_mul = {
    .name = "SparseTensorDenseMatMul",
    .inputs = OP_ARGS(A_INDICES, SPARSE_VALUES("a_values", DTYPES_FLOAT | DTYPE(I32)),
                      ARG("a_shape", DTYPE(I64), ARG_PARTIAL | ARG_RANK(1)),
                      ARG("b", 0, ARG_T | ARG_RANK(2))),
    .outputs = OP_ARGS(ARG("product", 0, ARG_T | ARG_RANK(2))),
    .attrs = OP_ATTRS(product_attrs, OP_ATTR(product_attrs, adjoint_a, false),
                      OP_ATTR(product_attrs, adjoint_b, false)),
    .traits = OP_SYMBOLIC,
    .shape = product_shape,
    .eval = product_eval,
    .grad = product_grad,
};
