#include "ops/math/elementwise.h"

#include "tensor/walk.h"

typedef struct {
    elementwise_lanes lanes;
    const elementwise_row *row;
    wide_run in[ELEMENTWISE_MAX_OPERANDS], out;
} workspace;

static void workspace_init(workspace *w, const op_def *def, const void *attrs, tufa_dtype dtype,
                           int operand_count) {
    w->row = def->row;
    w->lanes = (elementwise_lanes){
        .kind = wide_kind_of(dtype), .dtype = dtype, .attrs = attrs, .out = &w->out};
    for (int i = 0; i < ELEMENTWISE_MAX_OPERANDS; i++)
        w->lanes.in[i] = &w->in[i < operand_count ? i : 0];
}

/* Adds part of the walk's row to the lanes, so that short rows still make long runs. */
static void gather(workspace *w, const tensor *in, const tensor_walk *walk, int64_t skip,
                   int64_t count) {
    wide_kind kind = w->lanes.kind;
    for (int i = 0; i < walk->views; i++) {
        void *values = wide_at(kind, &w->in[i], w->lanes.count);
        bool repeats = walk->step[i] == 0;
        wide_load(kind, &in[i], walk->at[i] + skip * walk->step[i], repeats ? 1 : count, values);
        if (repeats) wide_repeat(kind, values, count);
    }
    w->lanes.count += count;
}

tufa_status *elementwise_eval(op_call *call) {
    const tensor *out = &call->out[0];
    workspace w;
    elementwise_lanes *lanes = &w.lanes;
    workspace_init(&w, call->op->def, call->attrs, call->in[0].dtype, call->in_count);
    if (dtype_in(out->dtype, DTYPES_COMPLEX)) lanes->kind = WIDE_COMPLEXES;

    tensor_walk walk = walk_over(&out->shape);
    for (int i = 0; i < call->in_count; i++) walk_add_broadcast(&walk, &call->in[i].shape);
    WALK_EACH(&walk) {
        for (int64_t done = 0; done < walk.length;) {
            int64_t count = int_min(walk.length - done, WIDE_RUN - lanes->count);
            gather(&w, call->in, &walk, done, count);
            done += count;
            int64_t end = walk.first + done;
            if (lanes->count < WIDE_RUN && end < out->count) continue;
            w.row->loop(lanes);
            REQUIRE(!lanes->refusal, "%s", lanes->refusal);
            TRY(caps_check_time()); /* a special function can take long */
            wide_store(lanes->kind, out, end - lanes->count, lanes->count, &w.out);
            lanes->count = 0;
        }
    }
    return NULL;
}

/* One element of a result, coded as a dimension. */
static int64_t fold_element(workspace *w, const op_types *t, int64_t index) {
    w->lanes.kind = WIDE_INTS;
    for (int i = 0; i < t->in_count; i++) {
        int64_t dim = ir_type_element(&t->in[i], shape_count(&t->in[i].shape) == 1 ? 0 : index);
        if (dim == DIM_LAST_SYMBOL + 1) return DIM_UNKNOWN; /* it may have been clamped */
        if (!dim_is_known(dim)) w->lanes.kind = WIDE_DIMS;
        w->in[i].ints[0] = dim;
    }
    w->out.ints[0] = DIM_UNKNOWN;
    w->lanes.count = 1;
    w->row->loop(&w->lanes);
    int64_t result = w->out.ints[0];
    if (w->lanes.kind == WIDE_DIMS) return result;
    if (w->lanes.refusal || !dim_is_known(result)) return DIM_UNKNOWN;
    return w->lanes.dtype == TUFA_I32 ? (int32_t)result : result;
}

void elementwise_contents(const op_types *t, int64_t *elements) {
    int64_t count = shape_count(&t->out[0].shape);
    if (!dtype_in(t->out[0].dtype, DTYPES_INDEX)) return;
    for (int i = 0; i < t->in_count; i++) {
        int64_t operand_count = shape_count(&t->in[i].shape);
        if (operand_count != 1 && operand_count != count) return;
    }
    workspace w;
    workspace_init(&w, t->def, t->attrs, t->out[0].dtype, t->in_count);
    for (int64_t i = 0; i < count; i++) elements[i] = fold_element(&w, t, i);
}

tufa_status *elementwise_equal_shapes(const op_types *t) {
    tensor_shape shape = SHAPE_UNKNOWN;
    for (int i = 0; i < t->in_count; i++) TRY(shape_merge(&shape, &t->in[i].shape, &shape));
    t->out[0].shape = shape;
    return NULL;
}

static ir_value *conj_if_analytic(op_grad *g, ir_value *d) {
    const ir_op *op = g->op;
    return op->in[op->in_count - 1]->type.dtype == op->out->type.dtype ? CONJ(d) : d;
}

ir_value *elementwise_incoming(op_grad *g) { return conj_if_analytic(g, g->dy[0]); }

void elementwise_grad(op_grad *g, ir_value *const *slopes) {
    for (int i = 0; i < g->op->in_count; i++) {
        if (!g->wanted[i] || !slopes[i]) continue;
        tensor_shape others = SHAPE_SCALAR;
        for (int k = 0; k < g->op->in_count; k++)
            if (k != i) ir_check(g->b, shape_broadcast(&others, &g->x[k]->type.shape, &others));
        g->dx[i] = grad_unbroadcast(g, conj_if_analytic(g, slopes[i]), g->x[i], &others);
    }
}
