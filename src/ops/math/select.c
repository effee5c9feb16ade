#include "ops/math/elementwise.h"
#include "tensor/walk.h"

ALWAYS_INLINE void select_rows(tensor_walk *w, const op_call *call, int64_t size) {
    const uint8_t *condition = call->in[0].data;
    char *out = call->out[0].data;
    WALK_EACH(w)
        for (int64_t i = 0; i < w->length; i++) {
            int side = condition[w->at[0] + i * w->step[0]] ? 1 : 2;
            const char *chosen = call->in[side].data;
            memcpy(out + (w->first + i) * size, chosen + (w->at[side] + i * w->step[side]) * size,
                   (size_t)size);
        }
}

static tufa_status *select_eval(op_call *call) {
    const tensor *out = &call->out[0];
    tensor_shape condition = call->in[0].shape;
    /* Select lines its condition up with the leading dimensions. */
    while (call->op->def == &op_select && condition.rank < out->shape.rank)
        TRY(shape_append(&condition, 1));
    tensor_walk w = walk_over(&out->shape);
    walk_add_broadcast(&w, &condition);
    for (int i = 1; i < 3; i++) walk_add_broadcast(&w, &call->in[i].shape);
    int64_t size = (int64_t)dtype_size(out->dtype);
    if (size == 4) select_rows(&w, call, 4);
    else select_rows(&w, call, size);
    return NULL;
}

static tufa_status *select_shape(const op_types *t) {
    const tensor_shape *condition = &t->in[0].shape;
    tensor_shape *out = &t->out[0].shape;
    TRY(shape_merge(&t->in[1].shape, &t->in[2].shape, out), "t and e");
    if (condition->rank <= 0 || out->rank == RANK_UNKNOWN) return NULL;
    bool by_row = condition->rank == 1 && out->rank > 1;
    REQUIRE(by_row ? dim_compatible(condition->dims[0], out->dims[0])
                   : shape_compatible(condition, out),
            "condition has shape %s, but must be a scalar, or have one element for each row or "
            "element of %s",
            SHAPE_TEXT(condition), SHAPE_TEXT(out));
    return NULL;
}

static void select_grad(op_grad *g) {
    ir_value *zeros = MAKE(zeros_like, g->dy[0]);
    g->dx[1] = MAKE(select, g->x[0], g->dy[0], zeros);
    g->dx[2] = MAKE(select, g->x[0], zeros, g->dy[0]);
}

SLOPES(select_v2, NULL, WHERE(x, d), MAKE(select_v2, x, NUMBER(0), d))

#define SELECT_LIKE                                                                           \
    .inputs = OP_ARGS(ARG("condition", DTYPE(BOOL)), ARG("t", 0, ARG_T), ARG("e", 0, ARG_T)), \
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)), .eval = select_eval

const op_def op_select = {.name = "Select",
                          SELECT_LIKE,
                          .traits = OP_ANY_RANK,
                          .shape = select_shape,
                          .grad = select_grad};
const op_def op_select_v2 = {.name = "SelectV2",
                             SELECT_LIKE,
                             .traits = OP_ELEMENTWISE | OP_ANY_RANK,
                             .grad = select_v2_slopes};
