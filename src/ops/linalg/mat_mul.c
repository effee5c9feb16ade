#include "ops/linalg/mat_mul.h"

#include "ops/grad.h"
#include "ops/linalg/matrix.h"
#include "ops/math/cast.h"
#include "ops/math/wide.h"
#include "tensor/walk.h"

enum { PANEL = 16 }; /* columns of y at a time: their sums stay in registers */

typedef struct {
    wide_kind kind;
    int64_t rows, depth, columns;
    void *x; /* rows by depth */
    void *panel; /* depth by PANEL, or by fewer at the right edge */
} product;

/* Widens a block of the matrix that starts at `first`, as the product sees it, in row-major order.
 */
static void widen_block(wide_kind kind, mat_mul_factor m, int64_t first, int64_t rows,
                        int64_t column, int64_t columns, void *out) {
    int64_t stride = shape_last(&m.t->shape);
    wide_run run;
    for (int64_t i = 0; i < rows && !m.transposed; i++)
        wide_load(kind, m.t, first + i * stride + column, columns, wide_at(kind, out, i * columns));
    for (int64_t j = 0; j < columns && m.transposed; j++)
        for (int64_t top = 0; top < rows; top += WIDE_RUN) {
            int64_t count = int_min(WIDE_RUN, rows - top);
            wide_load(kind, m.t, first + (column + j) * stride + top, count, &run);
            for (int64_t i = 0; i < count; i++) {
                void *to = wide_at(kind, out, (top + i) * columns + j);
                if (kind != WIDE_COMPLEXES) memcpy(to, &run.ints[i], sizeof run.ints[i]);
                else
                    *(double complex *)to =
                        m.conjugated ? conj(run.complexes[i]) : run.complexes[i];
            }
        }
}

/* Some columns of y, widened, with `step` elements between rows. */
typedef struct {
    const void *data;
    int64_t step;
} panel_view;

#define ROW_TIMES_PANEL(type)                                                                    \
    {                                                                                            \
        const type *x = (const type *)p->x + row * p->depth,                                     \
                   *y = (const type *)panel.data + column;                                       \
        type sums[PANEL] = {0};                                                                  \
        for (int64_t k = 0; k < p->depth; k++, y += panel.step)                                  \
            _Pragma("GCC unroll 16") for (int64_t j = 0; j < width; j++) sums[j] += x[k] * y[j]; \
        wide_store(p->kind, out, first + column + row * p->columns, width, sums);                \
    }

/* Takes the next `width` columns if `total` has that bit, so that each loop has a fixed length. */
ALWAYS_INLINE void multiply_panel(const product *p, panel_view panel, int64_t total, int64_t width,
                                  const tensor *out, int64_t first) {
    const int64_t column = total & -(2 * width);
    for (int64_t row = 0; row < p->rows && total & width; row++) {
        if (p->kind == WIDE_REALS) ROW_TIMES_PANEL(double)
        else if (p->kind == WIDE_COMPLEXES) ROW_TIMES_PANEL(double complex)
        else ROW_TIMES_PANEL(uint64_t)
    }
}

static tufa_status *multiply(const product *p, mat_mul_factor y, int64_t y_first, const tensor *out,
                             int64_t first) {
    /* Doubles that are read only a few times are not worth gathering. */
    const bool in_place = y.t->dtype == TUFA_F64 && !y.transposed && p->rows <= 4 && p->depth;
    for (int64_t column = 0; column < p->columns; column += PANEL) {
        const int64_t total = int_min(PANEL, p->columns - column);
        panel_view panel = {p->panel, total};
        if (in_place)
            panel = (panel_view){(const double *)y.t->data + y_first + column, p->columns};
        else widen_block(p->kind, y, y_first, p->depth, column, total, p->panel);
#pragma GCC unroll 5
        for (int shift = 0; shift < 5; shift++)
            multiply_panel(p, panel, total, PANEL >> shift, out, first + column);
        TRY(caps_check_time());
    }
    return NULL;
}

/* A dimension of the matrix as the product sees it: 0 for rows and 1 for columns. */
static int64_t matrix_dim(const tensor_shape *shape, bool transposed, int axis) {
    return shape->dims[shape->rank - 2 + (axis != transposed)];
}

tufa_status *mat_mul_into(op_call *call, mat_mul_factor x, mat_mul_factor y, const tensor *out) {
    product p = {.kind = wide_kind_of(out->dtype),
                 .rows = matrix_dim(&x.t->shape, x.transposed, 0),
                 .depth = matrix_dim(&x.t->shape, x.transposed, 1),
                 .columns = shape_last(&out->shape)};
    TRY(op_scratch(call, p.rows * p.depth, wide_size(p.kind), &p.x));
    TRY(op_scratch(call, p.depth * int_min(PANEL, p.columns), wide_size(p.kind), &p.panel));
    tensor_shape batch = matrix_batch(out->shape), x_batch = matrix_batch(x.t->shape),
                 y_batch = matrix_batch(y.t->shape);
    tensor_walk w = walk_over(&batch);
    walk_add_broadcast(&w, &x_batch);
    walk_add_broadcast(&w, &y_batch);
    WALK_EACH(&w)
        for (int64_t i = 0; i < w.length; i++) {
            int64_t x_index = w.at[0] + i * w.step[0], y_index = w.at[1] + i * w.step[1];
            widen_block(p.kind, x, x_index * p.rows * p.depth, p.rows, 0, p.depth, p.x);
            TRY(multiply(&p, y, y_index * p.depth * p.columns, out,
                         (w.first + i) * p.rows * p.columns));
        }
    return NULL;
}

static tufa_status *product_shape(const op_types *t, bool x_transposed, bool y_transposed) {
    const tensor_shape *x = &t->in[0].shape, *y = &t->in[1].shape;
    tensor_shape x_batch = matrix_batch(*x), y_batch = matrix_batch(*y), *out = &t->out[0].shape;
    REQUIRE(dim_compatible(matrix_dim(x, x_transposed, 1), matrix_dim(y, y_transposed, 0)),
            "cannot multiply %s%s by %s%s", SHAPE_TEXT(x), x_transposed ? " transposed" : "",
            SHAPE_TEXT(y), y_transposed ? " transposed" : "");
    TRY(shape_broadcast(&x_batch, &y_batch, out), "batch dimensions");
    TRY(shape_append(out, matrix_dim(x, x_transposed, 0)));
    return shape_append(out, matrix_dim(y, y_transposed, 1));
}

static tufa_status *mat_mul_shape(const op_types *t) {
    const mat_mul_attrs *attrs = t->attrs;
    ir_type in[2] = {t->in[0], t->in[1]};
    for (int i = 0; i < 2; i++)
        if (in[i].shape.rank == RANK_UNKNOWN) TRY(shape_of_rank(2, &in[i].shape));
    return product_shape(&(op_types){.in = in, .out = t->out}, attrs->transpose_a,
                         attrs->transpose_b);
}

static tufa_status *mat_mul_eval(op_call *call) {
    const mat_mul_attrs *attrs = call->attrs;
    return mat_mul_into(call, (mat_mul_factor){&call->in[0], attrs->transpose_a, false},
                        (mat_mul_factor){&call->in[1], attrs->transpose_b, false}, &call->out[0]);
}

static ir_value *product_like(op_grad *g, ir_value *x, bool flip_x, ir_value *y, bool flip_y) {
    if (g->op->def == &op_mat_mul)
        return MAKE_WITH(mat_mul, (&(mat_mul_attrs){flip_x, flip_y}), x, y);
    return MAKE_WITH(batch_mat_mul, (&(batch_mat_mul_attrs){flip_x, flip_y}), x, y);
}

ir_value *mat_mul_unbroadcast(op_grad *g, ir_value *d, int operand) {
    tensor_shape batch = g->x[!operand]->type.shape;
    for (int i = (int)int_max(batch.rank - 2, 0); i < batch.rank; i++) batch.dims[i] = 1;
    return grad_unbroadcast(g, d, g->x[operand], &batch);
}

static void mat_mul_grad(op_grad *g) {
    ir_value *x = g->x[0], *y = g->x[1], *d = g->dy[0];
    bool flip_x = mat_mul_transposes(g->op, 0), flip_y = mat_mul_transposes(g->op, 1);
    if (g->op->def == &op_mat_mul) x = CONJ(x), y = CONJ(y); /* an adjoint does this itself */
    g->dx[0] = flip_x ? product_like(g, y, flip_y, d, true) : product_like(g, d, false, y, !flip_y);
    g->dx[1] = flip_y ? product_like(g, d, true, x, flip_x) : product_like(g, x, !flip_x, d, false);
    for (int i = 0; i < 2 && g->op->def != &op_mat_mul; i++)
        g->dx[i] = mat_mul_unbroadcast(g, g->dx[i], i);
}

#define MAT_MUL_ATTRS                                                   \
    OP_ATTRS(mat_mul_attrs, OP_ATTR(mat_mul_attrs, transpose_a, false), \
             OP_ATTR(mat_mul_attrs, transpose_b, false))

const op_def op_mat_mul = {
    .name = "MatMul",
    .inputs =
        OP_ARGS(ARG("a", DTYPES_NUMBER, ARG_T | ARG_RANK(2)), ARG("b", 0, ARG_T | ARG_RANK(2))),
    .outputs = OP_ARGS(ARG("product", 0, ARG_T)),
    .attrs = MAT_MUL_ATTRS,
    .traits = OP_ANY_RANK,
    .shape = mat_mul_shape,
    .eval = mat_mul_eval,
    .grad = mat_mul_grad,
};

static void sparse_mat_mul_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    ir_value *x = cast_build(b, op->in[0], TUFA_F32), *y = cast_build(b, op->in[1], TUFA_F32);
    results[0] = IR_BUILD(b, &op_mat_mul, op->attrs, x, y);
}

/* Its operands are dense; their sparsity is only a hint. */
const op_def op_sparse_mat_mul = {
    .name = "SparseMatMul",
    .inputs = OP_ARGS(ARG("a", DTYPE(F32) | DTYPE(BF16)), ARG("b", DTYPE(F32) | DTYPE(BF16))),
    .outputs = OP_ARGS(ARG("product", DTYPE(F32), ARG_RANK(2))),
    .attrs = MAT_MUL_ATTRS,
    .expand = sparse_mat_mul_expand,
};

static tufa_status *batch_mat_mul_shape(const op_types *t) {
    const batch_mat_mul_attrs *attrs = t->attrs;
    return product_shape(t, attrs->adj_x, attrs->adj_y);
}

static tufa_status *batch_mat_mul_eval(op_call *call) {
    const batch_mat_mul_attrs *attrs = call->attrs;
    return mat_mul_into(call, (mat_mul_factor){&call->in[0], attrs->adj_x, attrs->adj_x},
                        (mat_mul_factor){&call->in[1], attrs->adj_y, attrs->adj_y}, &call->out[0]);
}

const op_def op_batch_mat_mul = {
    .name = "BatchMatMulV2",
    .inputs = OP_ARGS(ARG("x", DTYPES_NUMBER, ARG_T | ARG_MIN_RANK(2)),
                      ARG("y", 0, ARG_T | ARG_MIN_RANK(2))),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = OP_ATTRS(batch_mat_mul_attrs, OP_ATTR(batch_mat_mul_attrs, adj_x, false),
                      OP_ATTR(batch_mat_mul_attrs, adj_y, false)),
    .traits = OP_SYMBOLIC,
    .shape = batch_mat_mul_shape,
    .eval = batch_mat_mul_eval,
    .grad = mat_mul_grad,
};

typedef struct {
    tufa_dtype Tout;
    bool adj_x, adj_y;
} mixed_attrs;

static void mixed_expand(ir_builder *b, const ir_op *op, ir_value **results) {
    const mixed_attrs *attrs = op->attrs;
    batch_mat_mul_attrs adjoints = {attrs->adj_x, attrs->adj_y};
    ir_value *x = cast_build(b, op->in[0], attrs->Tout), *y = cast_build(b, op->in[1], attrs->Tout);
    results[0] = IR_BUILD(b, &op_batch_mat_mul, &adjoints, x, y);
}

const op_def op_batch_mat_mul_v3 = {
    .name = "BatchMatMulV3",
    .inputs = OP_ARGS(ARG("x", DTYPES_NUMBER), ARG("y", DTYPES_NUMBER)),
    .outputs = OP_ARGS(ARG("output", DTYPES_NUMBER, 0, ARG_DTYPE(mixed_attrs, Tout))),
    .attrs = OP_ATTRS(mixed_attrs, OP_ATTR(mixed_attrs, Tout), OP_ATTR(mixed_attrs, adj_x, false),
                      OP_ATTR(mixed_attrs, adj_y, false)),
    .expand = mixed_expand,
};
