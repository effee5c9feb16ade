/* _Normalize, with its epilogue. A unit is a few rows. */
#include "ops/nn/normalize.h"

#include "plan/lower.h"

enum { UNIT_ELEMENTS = 2048, ROW_GRAIN = 4 };

typedef struct {
    normalize_attrs attrs;
    int64_t unit_rows;
    plan_epilogue epilogue;
    plan_band band;
} normalize_step;

static void normalize_rows(const void *args, const plan_frame *frame, const void *in, void *out,
                           row_span made) {
    const normalize_step *s = args;
    const plan_epilogue *e = &s->epilogue;
    for (int64_t row = made.first; row < made.end; row += s->unit_rows) {
        const map_area area = {row, int_min(s->unit_rows, made.end - row), 0, e->columns};
        frame->kernels->normalize(
            &(normalize_block){area.rows, area.columns, (const float *)in + row * e->columns,
                               (float *)out + row * e->step, e->step, s->attrs.epsilon,
                               s->attrs.centred, epilogue_finish(e, frame, row, 0)});
        epilogue_run_rest(e, frame, out, area);
    }
}

static void normalize_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const normalize_step *s = args;
    normalize_rows(s, frame, frame->memory[s->band.in], frame->memory[s->band.out],
                   (row_span){first * s->unit_rows, int_min(end * s->unit_rows, s->band.rows)});
}

tufa_status *lower_normalize(planner *p, const ir_op *op, plan_chain chain) {
    const int64_t count = shape_count(&op->out->type.shape),
                  length = shape_last(&op->out->type.shape);
    normalize_step *s;
    TRY_NEW(s, p->arena, 1);
    s->attrs = *(const normalize_attrs *)op->attrs;
    s->unit_rows = int_round_up(int_ceil_div(UNIT_ELEMENTS, length), ROW_GRAIN);
    plan_ref in;
    TRY(plan_read(p, op->in[0], &in));
    TRY(epilogue_plan(p, op, chain, &s->epilogue));
    const int64_t rows = count / length, size = sizeof(float);
    s->band = (plan_band){in, s->epilogue.out,       length * size, s->epilogue.step * size, rows,
                          1,  .work = normalize_rows};
    double cycles = (double)count * (0.75 + s->epilogue.rest.cycles) + 25 * (double)rows;
    return plan_add_step(p, (plan_step){op, "normalize", s, normalize_work,
                                        int_ceil_div(rows, s->unit_rows), .cycles = cycles,
                                        .band = &s->band});
}
