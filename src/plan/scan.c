/* A counted loop as one step, which runs two lists of steps of its own. Rows are read where they
 * are, by moving the address of the buffer that stands for them. Results are copied out at the end
 * of each trip, so the body's other buffers stay put. */
#include "ops/control/scan.h"

#include "plan/lower.h"

/* `row` is a BUFFER_ROW, which the loop points at each row of `whole` in turn. */
typedef struct {
    plan_ref row, whole;
    int64_t step; /* in bytes */
} moving_row;

/* One region. */
typedef struct {
    plan_steps steps;
    moving_row *rows;
    int row_count;
    LIST(plan_ref) parts; /* of those rows, which move with them */
} scan_stage;

typedef struct {
    plan_ref from, to;
    int64_t size, step; /* in bytes; the step is from one trip to the next */
} scan_result;

typedef struct {
    scan_attrs attrs;
    scan_stage ahead, body;
    scan_result *results;
    int result_count;
} scan_step;

static tufa_status *run_stage(const scan_stage *stage, const plan_frame *frame, int64_t row) {
    void **memory = (void **)frame->memory;
    for (const moving_row *r = stage->rows; r < stage->rows + stage->row_count; r++)
        memory[r->row] = (char *)memory[r->whole] + row * r->step;
    LIST_EACH(part, &stage->parts) {
        const plan_buffer *buffer = &frame->plan->buffers.items[*part];
        memory[*part] = (char *)memory[buffer->index] + buffer->offset;
    }
    return plan_run_steps(&stage->steps, frame);
}

static tufa_status *scan_call(const void *args, const plan_frame *outer) {
    const scan_step *s = args;
    plan_frame frame = *outer;
    int64_t start = 0, next_window = 0;
    for (int64_t trip = 0; trip < s->attrs.trips; trip++) {
        if (trip == next_window) {
            start = scan_window_start(&s->attrs, trip);
            next_window += s->attrs.window;
            TRY(run_stage(&s->ahead, outer, start));
        }
        frame.backward = trip & 1;
        TRY(run_stage(&s->body, &frame, trip - start));
        for (const scan_result *r = s->results; r < s->results + s->result_count; r++)
            mem_copy((char *)frame.memory[r->to] + trip * r->step, frame.memory[r->from],
                     (size_t)r->size);
        if (!s->body.steps.count) TRY(op_check_deadline(frame.env));
    }
    return NULL;
}

static int64_t size_of(const ir_value *value) {
    return shape_count(&value->type.shape) * (int64_t)dtype_size(value->type.dtype);
}

/* Makes each parameter stand for the leading rows of a value. */
static tufa_status *bind_rows(planner *p, ir_value *const *params, const plan_ref *wholes,
                              int64_t rows_each, scan_stage *stage) {
    TRY_NEW(stage->rows, p->arena, stage->row_count);
    for (int i = 0; i < stage->row_count; i++) {
        plan_ref row = (plan_ref)p->plan->buffers.count;
        TRY(LIST_PUSH(p->arena, &p->plan->buffers, (plan_buffer){BUFFER_ROW, .index = wholes[i]}));
        stage->rows[i] = (moving_row){row, wholes[i], size_of(params[i]) / rows_each};
        p->views[params[i]->id] = (plan_view){.ref = row};
    }
    return NULL;
}

static tufa_status *find_moving_parts(planner *p, scan_stage *stage) {
    const plan_ref first = stage->row_count ? stage->rows[0].row : 0;
    for (plan_ref ref = first; first && ref < (plan_ref)p->plan->buffers.count; ref++) {
        const plan_buffer *buffer = &p->plan->buffers.items[ref];
        if (buffer->kind == BUFFER_PART && buffer->index >= first &&
            buffer->index < first + stage->row_count)
            TRY(LIST_PUSH(p->arena, &stage->parts, ref));
    }
    return NULL;
}

/* A result that is part of a carried variable is copied aside, since that is about to change. */
static tufa_status *read_result(planner *p, const ir_op *op, const ir_value *value,
                                const plan_ref *states, plan_ref *out) {
    TRY(plan_read(p, value, out));
    const plan_buffer *buffer = &p->plan->buffers.items[*out];
    const plan_ref from = *out, whole = buffer->kind == BUFFER_PART ? buffer->index : from;
    const int64_t carried = ((const scan_attrs *)op->attrs)->carried;
    if (!states || !carried || whole < states[0] || whole > states[carried - 1]) return NULL;
    TRY(plan_temporary(p, size_of(value), out));
    return plan_copy(p, op, &value->type, (plan_view){.ref = from}, (plan_view){.ref = *out});
}

/* Lowers a region that runs `times` times, and gives the buffers of its results. */
static tufa_status *lower_stage(planner *p, const ir_op *op, int region, int64_t times,
                                const plan_ref *states, scan_stage *stage, plan_ref *results) {
    const ir_block *block = op->regions[region];
    const scan_attrs *attrs = op->attrs;
    for (int i = 1; i <= op->in_count - attrs->carried - attrs->sequences; i++)
        p->views[block->params[block->param_count - i]->id] =
            p->views[op->in[op->in_count - i]->id];
    plan *whole = p->plan;
    const plan before = *whole;
    const bool repeats = p->repeats;
    whole->steps = (plan_steps){0};
    p->repeats |= times > 1;
    TRY(lower_block(p, block));
    p->clock++;
    for (int i = 0; i < block->last->in_count; i++)
        TRY(read_result(p, op, block->last->in[i], states, &results[i]));
    p->repeats = repeats;
    stage->steps = whole->steps;
    whole->steps = before.steps;
    whole->cycles += (whole->cycles - before.cycles) * (double)(times - 1);
    whole->shared_cycles += (whole->shared_cycles - before.shared_cycles) * (double)(times - 1);
    return find_moving_parts(p, stage);
}

/* Results that are not stacked have buffers of their own, in a row; the carried ones start as their
 * operands. */
static tufa_status *place_results(planner *p, const ir_op *op, scan_step *s,
                                  const plan_ref *operands, plan_ref *states) {
    const int first_stacked = op->out_count - (int)s->attrs.stacked;
    for (int i = 0; i < op->out_count; i++) {
        const int64_t size = size_of(op->regions[SCAN_BODY]->last->in[i]);
        if (i >= first_stacked) TRY(plan_write(p, &op->out[i], &states[i]));
        else TRY(plan_temporary(p, size, &states[i]));
        if (i < first_stacked) p->views[op->out[i].id] = (plan_view){.ref = states[i]};
        s->results[i] = (scan_result){.to = states[i], size, i >= first_stacked ? size : 0};
    }
    for (int i = 0; i < s->attrs.carried; i++) {
        const plan_view state = {.ref = states[i]};
        TRY(plan_copy(p, op, &op->in[i]->type, (plan_view){.ref = operands[i]}, state));
        p->views[op->regions[SCAN_BODY]->params[i]->id] = state;
    }
    return NULL;
}

tufa_status *lower_scan(planner *p, const ir_op *op) {
    const ir_block *ahead = op->regions[SCAN_AHEAD], *body = op->regions[SCAN_BODY];
    scan_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (scan_step){*(const scan_attrs *)op->attrs, .result_count = op->out_count};
    s->ahead.row_count = (int)s->attrs.sequences;
    s->body.row_count = ahead->last->in_count;
    TRY_NEW(s->results, p->arena, op->out_count);

    /* All of these but the last group live until the loop ends. */
    const int lasting = op->in_count + op->out_count + s->body.row_count;
    plan_ref *operands;
    TRY_NEW(operands, p->arena, lasting + op->out_count);
    plan_ref *states = operands + op->in_count, *windows = states + op->out_count;
    plan_ref *results = operands + lasting;
    for (int i = 0; i < op->in_count; i++) TRY(plan_read(p, op->in[i], &operands[i]));
    TRY(place_results(p, op, s, operands, states));

    TRY(bind_rows(p, ahead->params, operands + s->attrs.carried, s->attrs.window, &s->ahead));
    TRY(lower_stage(p, op, SCAN_AHEAD, int_ceil_div(s->attrs.trips, s->attrs.window), NULL,
                    &s->ahead, windows));
    TRY(bind_rows(p, body->params + s->attrs.carried, windows, 1, &s->body));
    TRY(lower_stage(p, op, SCAN_BODY, s->attrs.trips, states, &s->body, results));
    for (int i = 0; i < op->out_count; i++) s->results[i].from = results[i];
    for (int i = (int)s->attrs.carried; i < lasting; i++) plan_touch(p, operands[i]);
    return plan_add_step(p, (plan_step){op, "loop", s, .call = scan_call});
}
