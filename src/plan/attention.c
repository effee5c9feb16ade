/* An _Attention region. A unit is some of one head's queries: it packs that head's keys and values
 * from where they lie, and keeps a few rows of scores at a time in its scratch. */
#include "kernels/pack.h"
#include "ops/ops.h"
#include "plan/lower.h"
#include "plan/matrices.h"
#include "tensor/walk.h"

enum {
    ROW_GRAIN = 12, /* whole tiles of the product, and whole groups of the softmax */
    MOST_ROWS = 4 * ROW_GRAIN,
    UNITS_PER_THREAD = 4,
    MACS_PER_CYCLE = 12,
    MOST_UNIT_CYCLES = 20000000, /* a deadline is looked at only between units */
};

/* Elementwise ops on scores. Each input has its own way through the heads. */
typedef struct {
    map_program program;
    plan_matrices *inputs;
} score_chain;

typedef struct {
    plan_matrices matrices;
    gemm_packing packing;
    int64_t at; /* in the scratch, in floats */
} packed_operand;

typedef struct {
    plan_matrices queries, out;
    packed_operand keys, values;
    score_chain before, after; /* the softmax */
    int64_t scores_at, unit_rows, units_per_head;
} attention_step;

static float *matrix_at(const plan_matrices *m, const plan_frame *frame, int64_t head) {
    return (float *)frame->memory[m->ref] + matrices_offset(m, head);
}

/* Whole panels are a strided copy, which turns keys a few elements at a time. */
static void pack(const packed_operand *x, const plan_frame *frame, int64_t head) {
    const gemm_packing *k = &x->packing;
    const float *from = matrix_at(&x->matrices, frame, head);
    float *to = (float *)frame->scratch + x->at;
    const int64_t whole = k->columns / k->width;
    walk_copy(&SHAPE(whole, k->depth, k->width), sizeof *to, to, NULL, from,
              (int64_t[]){k->width * k->column_step, k->depth_step, k->column_step});
    gemm_pack(k, whole, gemm_panel_count(k), from, to);
}

static void multiply(const plan_frame *frame, int64_t rows, const float *a, int64_t a_step,
                     const packed_operand *b, float *c, int64_t c_step) {
    const float *starts[MOST_ROWS];
    for (int64_t i = 0; i < rows; i++) starts[i] = a + i * a_step;
    frame->kernels->gemm(&(gemm_block){
        .rows = rows,
        .columns = b->packing.columns,
        .a = starts,
        .taps = &(const int64_t){0},
        .tap_count = 1,
        .depth = b->packing.depth,
        .w = (const float *)frame->scratch + b->at,
        .c = c,
        .c_step = c_step,
        .finish = {.low = -INFINITY, .high = INFINITY},
    });
}

static void run_chain(const score_chain *chain, const plan_frame *frame, int64_t head,
                      map_area area, float *scores) {
    if (!chain->program.count) return;
    int64_t offsets[MAP_MAX_INPUTS];
    for (int i = 0; i < chain->program.input_count; i++) {
        const map_input *input = &chain->program.inputs[i];
        offsets[i] =
            input->value ? matrices_offset(&chain->inputs[i], head) + area.row * input->step : 0;
    }
    area.row = 0;
    map_run(&chain->program, frame, area, offsets, scores, area.columns);
}

static void attend(const attention_step *s, const plan_frame *frame, int64_t head, int64_t row,
                   int64_t rows) {
    const int64_t keys = s->keys.packing.columns;
    const int64_t query_step = matrices_row_step(&s->queries),
                  out_step = matrices_row_step(&s->out);
    const map_area area = {row, rows, 0, keys};
    float *scores = (float *)frame->scratch + s->scores_at;
    multiply(frame, rows, matrix_at(&s->queries, frame, head) + row * query_step, query_step,
             &s->keys, scores, keys);
    run_chain(&s->before, frame, head, area, scores);
    frame->kernels->softmax(scores, scores, rows, keys, false);
    run_chain(&s->after, frame, head, area, scores);
    multiply(frame, rows, scores, keys, &s->values,
             matrix_at(&s->out, frame, head) + row * out_step, out_step);
}

static void attention_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const attention_step *s = args;
    for (int64_t unit = first; unit < end; unit++) {
        const int64_t head = unit / s->units_per_head,
                      top = unit % s->units_per_head * s->unit_rows;
        const int64_t bottom = int_min(top + s->unit_rows, matrices_rows(&s->queries));
        if (unit == first || top == 0) {
            pack(&s->keys, frame, head);
            pack(&s->values, frame, head);
        }
        for (int64_t row = top; row < bottom; row += MOST_ROWS)
            attend(s, frame, head, row, int_min(MOST_ROWS, bottom - row));
    }
}

static tufa_status *plan_score_chain(planner *p, plan_chain chain, const ir_value *scores,
                                     score_chain *out) {
    bool only_views = true;
    for (int i = 0; i < chain.count; i++) only_views &= !!(chain.ops[i]->def->traits & OP_VIEW);
    if (only_views) return NULL;
    TRY(map_compile(p, chain, scores, &out->program));
    TRY_NEW(out->inputs, p->arena, out->program.input_count);
    for (int i = 0; i < out->program.input_count; i++) {
        map_input *input = &out->program.inputs[i];
        plan_matrices *m = &out->inputs[i];
        if (!input->value) continue;
        m->shape = input->result->type.shape;
        shape_broadcast_strides(&input->value->type.shape, m->shape.rank, m->strides);
        input->step = matrices_row_step(m);
        input->splat = m->strides[m->shape.rank - 1] == 0;
    }
    return NULL;
}

/* Takes its room at *used, and moves that on. */
static tufa_status *plan_packed(planner *p, const ir_op *product, int64_t *used,
                                packed_operand *x) {
    const plan_matrices *m = &x->matrices;
    TRY(matrices_read(p, product, 1, &x->matrices));
    x->packing = (gemm_packing){.matrices = 1,
                                .depth = matrices_rows(m),
                                .columns = shape_last(&m->shape),
                                .width = p->plan->target.kernels->panel_width,
                                .depth_step = matrices_row_step(m),
                                .column_step = m->strides[m->shape.rank - 1]};
    x->at = *used;
    *used += int_round_up(gemm_packed_size(&x->packing), MEM_ALIGNMENT / sizeof(float));
    return NULL;
}

/* `last` is the second product, or a Transpose of it. */
static tufa_status *plan_output(planner *p, const ir_op *last, plan_matrices *out) {
    int64_t strides[LIMIT_RANK];
    const int rank = last->out->type.shape.rank;
    const bool transposes = last->def == &op_transpose;
    out->shape = (transposes ? last->in[0] : last->out)->type.shape;
    shape_strides(&last->out->type.shape, strides);
    for (int i = 0; i < rank; i++)
        out->strides[transposes ? (tensor_int(last->in[1]->type.value, i) + rank) % rank : i] =
            strides[i];
    return plan_write(p, last->out, &out->ref);
}

static tufa_status *add_step(planner *p, const ir_op *op, attention_step *s) {
    const int64_t queries = matrices_rows(&s->queries), keys = s->keys.packing.columns;
    const int64_t heads = shape_product(&s->queries.shape, 0, s->queries.shape.rank - 2);
    const double scores = (double)heads * (double)queries * (double)keys;
    const double depths = (double)(s->keys.packing.depth + s->values.packing.columns);
    const double each = depths * (1.0 / MACS_PER_CYCLE + 1 / (double)queries) + 1.25 +
                        s->before.program.cycles + s->after.program.cycles;
    /* Threads that share a head each pack it, so heads are divided only if there are few. */
    int64_t units = int_min(plan_task_count(p, scores * each),
                            (int64_t)p->plan->target.threads * UNITS_PER_THREAD);
    units = int_max(units, (int64_t)fmin(scores * each / MOST_UNIT_CYCLES, scores));
    s->unit_rows = int_round_up(int_ceil_div(queries, int_ceil_div(units, heads)), ROW_GRAIN);
    s->units_per_head = int_ceil_div(queries, s->unit_rows);
    int64_t floats = s->scores_at + int_min(queries, MOST_ROWS) * keys;
    return plan_add_step(p,
                         (plan_step){op, "attention", s, attention_work, heads * s->units_per_head,
                                     .scratch = floats * (int64_t)sizeof(float),
                                     .cycles = scores * each, .flops = 2 * scores * depths});
}

tufa_status *lower_attention(planner *p, plan_chain region) {
    const ir_op *const *ops = region.ops;
    int softmax = 1, product = region.count - 1;
    while (ops[softmax]->def != &op_softmax) softmax++;
    while (!fused_is_producer(ops[product])) product--;
    attention_step *s;
    TRY_NEW(s, p->arena, 1);
    TRY(matrices_read(p, ops[0], 0, &s->queries));
    TRY(plan_packed(p, ops[0], &s->scores_at, &s->keys));
    TRY(plan_packed(p, ops[product], &s->scores_at, &s->values));
    TRY(plan_score_chain(p, (plan_chain){ops + 1, softmax - 1}, ops[0]->out, &s->before));
    TRY(plan_score_chain(p, (plan_chain){ops + softmax + 1, product - softmax - 1},
                         ops[softmax]->out, &s->after));
    TRY(plan_output(p, ops[region.count - 1], &s->out));
    return add_step(p, ops[softmax], s);
}
