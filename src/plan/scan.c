/* A counted loop as one step, which holds two lists of steps of its own. */
#include "plan/scan.h"

#include "plan/columns.h"
#include "plan/lower.h"

static int64_t size_of(const ir_value *value) {
    return shape_count(&value->type.shape) * (int64_t)dtype_size(value->type.dtype);
}

/* Makes a parameter stand for the rows that the loop points it at. */
static tufa_status *bind_row(planner *p, scan_stage *stage, const ir_value *param, moving_row row) {
    row.row = (plan_ref)p->plan->buffers.count;
    p->views[param->id] = (plan_view){.ref = row.row};
    TRY(LIST_PUSH(p->arena, &p->plan->buffers, (plan_buffer){BUFFER_ROW, .index = row.whole}));
    return LIST_PUSH(p->arena, &stage->rows, row);
}

/* A stage's rows are buffers that follow each other. */
static tufa_status *find_moving_parts(planner *p, scan_stage *stage) {
    if (!stage->rows.count) return NULL;
    const plan_ref first = stage->rows.items->row, end = first + (plan_ref)stage->rows.count;
    for (plan_ref ref = end; ref < (plan_ref)p->plan->buffers.count; ref++) {
        const plan_buffer *buffer = &p->plan->buffers.items[ref];
        if (buffer->kind == BUFFER_PART && buffer->index >= first && buffer->index < end)
            TRY(LIST_PUSH(p->arena, &stage->parts, ref));
    }
    return NULL;
}

/* Lowers a region that runs `times` times, and gives the buffers of its results. */
static tufa_status *lower_stage(planner *p, const ir_op *op, int region, int64_t times,
                                scan_stage *stage, plan_ref *results) {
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
        TRY(plan_read(p, block->last->in[i], &results[i]));
    p->repeats = repeats;
    stage->steps = whole->steps;
    whole->steps = before.steps;
    whole->cycles += (whole->cycles - before.cycles) * (double)(times - 1);
    whole->shared_cycles += (whole->shared_cycles - before.shared_cycles) * (double)(times - 1);
    TRY(plan_join_columns(p, &stage->steps, (plan_ref)before.buffers.count));
    return find_moving_parts(p, stage);
}

/* A result that is not stacked has two rows. If it is carried, the first starts as its operand. */
static tufa_status *place_result(planner *p, const ir_op *op, int index, scan_step *s) {
    const ir_value *value = &op->out[index];
    moving_row result = {.size = size_of(op->regions[SCAN_BODY]->last->in[index]),
                         .alternates = index < op->out_count - s->attrs.stacked};
    if (result.alternates) {
        TRY(plan_temporary(p, 2 * result.size, &result.whole));
        TRY(plan_part(p, result.whole, s->attrs.trips % 2 * result.size, &p->views[value->id].ref));
    } else TRY(plan_write(p, value, &result.whole));
    if (index < s->attrs.carried) {
        int64_t strides[LIMIT_RANK];
        plan_view first = {.strides = strides};
        TRY(plan_read_view(p, op->in[index], &first.ref, strides));
        TRY(plan_copy(p, op, &value->type, first, (plan_view){.ref = result.whole}));
    }
    s->copy_cycles += (double)result.size / 8;
    return LIST_PUSH(p->arena, &s->results, result);
}

static tufa_status *lower_body(planner *p, const ir_op *op, scan_step *s, const plan_ref *windows) {
    ir_value *const *param = op->regions[SCAN_BODY]->params;
    for (int i = 0; i < s->attrs.carried; i++)
        TRY(bind_row(p, &s->body, *param++, s->results.items[i]));
    for (int i = 0; i < op->regions[SCAN_AHEAD]->last->in_count; i++, param++)
        TRY(bind_row(p, &s->body, *param, (moving_row){.whole = windows[i], size_of(*param)}));
    plan_ref *results;
    TRY_NEW(results, p->arena, op->out_count);
    TRY(lower_stage(p, op, SCAN_BODY, s->attrs.trips, &s->body, results));
    for (int i = 0; i < op->out_count; i++) s->results.items[i].row = results[i];
    return NULL;
}

/* Threads can keep to their own columns from trip to trip if the body is one short cell, and each
 * makes those columns of every result. */
static tufa_status *form_team(planner *p, scan_step *s) {
    const plan_step *cell = s->body.steps.items;
    if (s->body.steps.count != 1 || cell->tasks > p->plan->target.threads ||
        cell->cycles * SCAN_TRIPS_PER_MEETING > (double)cell->tasks * PLAN_CYCLES_PER_LOOK)
        return NULL;
    LIST_EACH(r, &s->results)
        if (!(s->width = plan_cell_width(p->plan, cell, r->row)) || r->size % s->width) return NULL;
    if (!s->width) return NULL;
    TRY(plan_temporary(p, scan_meeting_size(cell->tasks), &s->meeting));
    const int64_t addresses = s->meeting * (int64_t)sizeof(void *);
    p->plan->scratch_size = int_max(p->plan->scratch_size, addresses);
    const int64_t meetings = int_ceil_div(s->attrs.trips, s->attrs.window) *
                             int_ceil_div(s->attrs.window, SCAN_TRIPS_PER_MEETING);
    return LIST_PUSH(p->arena, &s->team,
                     (plan_step){cell->op, cell->kernel, s, scan_team_work, cell->tasks, addresses,
                                 .flops = cell->flops * (double)s->attrs.trips / (double)meetings,
                                 .tasks = cell->tasks, .first_buffer = cell->first_buffer,
                                 .end_buffer = s->meeting + 1});
}

tufa_status *lower_scan(planner *p, const ir_op *op) {
    const ir_block *ahead = op->regions[SCAN_AHEAD];
    scan_step *s;
    plan_ref *operands, *windows;
    TRY_NEW(s, p->arena, 1);
    TRY_NEW(operands, p->arena, op->in_count);
    TRY_NEW(windows, p->arena, ahead->last->in_count);
    s->attrs = *(const scan_attrs *)op->attrs;
    const int carried = (int)s->attrs.carried;
    for (int i = carried; i < op->in_count; i++) TRY(plan_read(p, op->in[i], &operands[i]));
    for (int i = 0; i < op->out_count; i++) TRY(place_result(p, op, i, s));
    for (int i = 0; i < s->attrs.sequences; i++) {
        const int64_t size = size_of(ahead->params[i]) / s->attrs.window;
        TRY(bind_row(p, &s->ahead, ahead->params[i],
                     (moving_row){.whole = operands[carried + i], size}));
    }
    TRY(lower_stage(p, op, SCAN_AHEAD, int_ceil_div(s->attrs.trips, s->attrs.window), &s->ahead,
                    windows));
    TRY(lower_body(p, op, s, windows));
    TRY(form_team(p, s));

    /* These must last until the loop ends. */
    for (int i = carried; i < op->in_count; i++) plan_touch(p, operands[i]);
    LIST_EACH(r, &s->body.rows) plan_touch(p, r->whole);
    LIST_EACH(r, &s->results) plan_touch(p, r->whole);
    return plan_add_step(p, (plan_step){op, "loop", s, .call = scan_call});
}
