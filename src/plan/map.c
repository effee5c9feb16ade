/* Elementwise ops on their own, with any broadcasting. The last two axes, after merging, are the
 * program's rows and columns; a unit of work is part of one such plane. */
#include "plan/columns.h"
#include "plan/lower.h"
#include "tensor/walk.h"

enum { UNIT_ELEMENTS = 4096, UNIT_COLUMNS = 64 };
_Static_assert((int)FUSED_MAX_OPERANDS <= (int)WALK_MAX_VIEWS, "each operand needs a view");

typedef struct {
    map_program program;
    plan_ref out;
    tensor_shape planes;
    int64_t (*plane_strides)[LIMIT_RANK]; /* for each input */
    int64_t rows, columns, unit_rows, unit_columns;
    plan_columns by_columns;
    bool is_flat; /* one row, whose bands are then rows of the result's last axis */
    plan_band band;
} map_step;

static void find_plane(const map_step *s, int64_t plane, int64_t *offsets) {
    memset(offsets, 0, (size_t)s->program.input_count * sizeof *offsets);
    for (int axis = s->planes.rank - 1; axis >= 0; plane /= s->planes.dims[axis--])
        for (int i = 0; i < s->program.input_count; i++)
            offsets[i] += plane % s->planes.dims[axis] * s->plane_strides[i][axis];
}

static void map_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const map_step *s = args;
    int64_t across = int_ceil_div(s->columns, s->unit_columns);
    int64_t down = int_ceil_div(s->rows, s->unit_rows), offsets[MAP_MAX_INPUTS];
    for (int64_t unit = first; unit < end; unit++) {
        int64_t plane = unit / across / down;
        int64_t row = unit / across % down * s->unit_rows, column = unit % across * s->unit_columns;
        map_area area = {row, int_min(s->unit_rows, s->rows - row), column,
                         int_min(s->unit_columns, s->columns - column)};
        find_plane(s, plane, offsets);
        float *out = (float *)frame->memory[s->out] + plane * s->rows * s->columns;
        map_run(&s->program, frame, area, offsets, out, s->columns);
    }
}

static void columns_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const map_step *s = args;
    map_run(&s->program, frame, (map_area){0, s->rows, first, end - first}, NULL,
            frame->memory[s->out], s->columns);
}

static void band_work(const void *args, const plan_frame *frame, const void *in, void *out,
                      row_span made) {
    (void)in;
    const map_step *s = args;
    int64_t offsets[MAP_MAX_INPUTS];
    if (s->is_flat) {
        const int64_t width = s->columns / s->band.rows;
        map_run(&s->program, frame,
                (map_area){0, 1, made.first * width, (made.end - made.first) * width}, NULL, out,
                s->columns);
        return;
    }
    for (int64_t row = made.first, count; row < made.end; row += count) {
        const int64_t plane = row / s->rows;
        count = int_min(made.end, (plane + 1) * s->rows) - row;
        find_plane(s, plane, offsets);
        map_run(&s->program, frame, (map_area){row % s->rows, count, 0, s->columns}, offsets,
                (float *)out + plane * s->rows * s->columns, s->columns);
    }
}

static bool is_scalar(const map_input *input) {
    return !input->value || shape_count(&input->value->type.shape) == 1;
}

/* The input's strides, as it is broadcast to the shape. */
static void find_strides(const planner *p, const map_input *input, const tensor_shape *shape,
                         int64_t *out) {
    const tensor_shape *own = &input->value->type.shape;
    const int64_t *strides = p->views[input->value->id].strides;
    shape_broadcast_strides(own, shape->rank, out);
    for (int i = 1; strides && i <= own->rank; i++)
        if (own->dims[own->rank - i] > 1) out[shape->rank - i] = strides[own->rank - i];
}

static tensor_walk walk_inputs(const planner *p, const map_program *program,
                               const tensor_shape *shape) {
    tensor_walk w = walk_over(shape);
    for (int i = 0; i < program->input_count; i++)
        if (!is_scalar(&program->inputs[i]))
            find_strides(p, &program->inputs[i], shape, w.strides[w.views++]);
    return w;
}

/* True if the kernel can take the view's innermost axis as its columns. */
static bool reads_runs(const tensor_walk *w, int view) {
    int axis = w->shape.rank - 1;
    while (axis > 0 && w->shape.dims[axis] == 1) axis--;
    return w->strides[view][axis] == 0 || w->strides[view][axis] == 1;
}

/* Orders the axes as they lie in one view. If every view then reads runs, gives true and the
 * strides of a result that is written in that order. */
static bool turn_to_suit(tensor_walk *w, int view, int64_t *result_strides) {
    const int rank = w->shape.rank;
    const int64_t *lead = w->strides[view];
    int places[LIMIT_RANK] = {0};
    tensor_walk turned = *w;
    for (int axis = 0; axis < rank; axis++) {
        if (lead[axis] <= 0 && w->shape.dims[axis] > 1) return false;
        for (int other = 0; other < rank; other++)
            places[axis] += lead[other] > lead[axis] || (lead[other] == lead[axis] && other < axis);
        turned.shape.dims[places[axis]] = w->shape.dims[axis];
        for (int v = 0; v < w->views; v++) turned.strides[v][places[axis]] = w->strides[v][axis];
    }
    for (int v = 0; v < w->views; v++)
        if (!reads_runs(&turned, v)) return false;
    for (int axis = 0; axis < rank; axis++)
        result_strides[axis] = shape_product(&turned.shape, places[axis] + 1, rank);
    *w = turned;
    return true;
}

/* Transposed inputs are read where they lie if they agree, and the result is then a view like them,
 * since what follows often turns it back. Otherwise they are copied. */
static tufa_status *choose_layout(planner *p, const ir_value *result, map_step *s, tensor_walk *w) {
    int64_t strides[LIMIT_RANK];
    *w = walk_inputs(p, &s->program, &result->type.shape);
    for (int view = 0; view < w->views; view++) {
        if (reads_runs(w, view) || !turn_to_suit(w, view, strides)) continue;
        TRY(plan_temporary(p, shape_count(&w->shape) * (int64_t)sizeof(float), &s->out));
        return plan_alias(p, result, s->out, 0, strides);
    }
    for (int i = 0, view = 0; i < s->program.input_count; i++) {
        map_input *input = &s->program.inputs[i];
        if (!is_scalar(input) && !reads_runs(w, view++))
            TRY(plan_read(p, input->value, &input->ref));
    }
    *w = walk_inputs(p, &s->program, &result->type.shape);
    return plan_write(p, result, &s->out);
}

static void divide_into_planes(map_step *s, tensor_walk w) {
    map_input *inputs = s->program.inputs;
    walk_simplify(&w);

    int rank = w.shape.rank;
    s->planes = w.shape;
    s->planes.rank = (int)int_max(rank - 2, 0);
    s->rows = rank > 1 ? w.shape.dims[rank - 2] : 1;
    s->columns = w.shape.dims[rank - 1];
    for (int i = 0, view = 0; i < s->program.input_count; i++) {
        if (!is_scalar(&inputs[i]))
            memcpy(s->plane_strides[i], w.strides[view++], sizeof s->plane_strides[i]);
        inputs[i].step = rank > 1 ? s->plane_strides[i][rank - 2] : 0;
        inputs[i].splat = s->plane_strides[i][rank - 1] == 0;
    }
}

/* Units follow the way that threads divided the inputs. */
static void choose_units(planner *p, map_step *s) {
    plan_buffer *buffers = p->plan->buffers.items;
    bool by_columns = false;
    for (const map_input *in = s->program.inputs; in < s->program.inputs + s->program.input_count;
         in++)
        by_columns |= buffers[in->ref].by_columns && in->step && s->columns >= 2 * UNIT_COLUMNS;
    buffers[s->out].by_columns = by_columns;
    s->unit_columns = by_columns ? UNIT_COLUMNS : int_min(s->columns, UNIT_ELEMENTS);
    s->unit_rows = by_columns ? s->rows : UNIT_ELEMENTS / s->unit_columns;
}

tufa_status *lower_map(planner *p, plan_chain chain) {
    const ir_op *last = chain.ops[chain.count - 1];
    const tensor_shape *shape = &last->out->type.shape;
    map_step *s;
    TRY_NEW(s, p->arena, 1);
    TRY(map_compile(p, chain, NULL, &s->program));
    tensor_walk w;
    TRY(choose_layout(p, last->out, s, &w));
    TRY_NEW(s->plane_strides, p->arena, s->program.input_count);
    divide_into_planes(s, w);
    choose_units(p, s);
    s->is_flat = s->columns == shape_count(shape);
    const int64_t width = s->is_flat ? shape_last(shape) : s->columns;
    s->band = (plan_band){.out = s->out,
                          .out_row_size = width * (int64_t)sizeof(float),
                          .rows = shape_count(shape) / width,
                          .line = 1,
                          .work = band_work};
    int64_t units = shape_count(&s->planes) * int_ceil_div(s->rows, s->unit_rows) *
                    int_ceil_div(s->columns, s->unit_columns);
    s->by_columns = (plan_columns){s->out, s->columns, s->columns, 1, &s->program, columns_work};
    return plan_add_step(p, (plan_step){last, "map", s, map_work, units,
                                        .columns = s->planes.rank ? NULL : &s->by_columns,
                                        .cycles = (double)shape_count(shape) * s->program.cycles,
                                        .band = &s->band});
}
