/* Elementwise ops on their own, with any broadcasting. The last two axes, after merging, are the
 * program's rows and columns; a unit of work is part of one such plane. */
#include "plan/lower.h"
#include "tensor/walk.h"

enum { UNIT_ELEMENTS = 4096 };
_Static_assert((int)FUSED_MAX_OPERANDS <= (int)WALK_MAX_VIEWS, "each operand needs a view");

typedef struct {
    map_program program;
    plan_ref out;
    tensor_shape planes;
    int64_t (*plane_strides)[LIMIT_RANK]; /* for each input */
    int64_t rows, columns, unit_rows, unit_columns;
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

static bool is_scalar(const map_input *input) {
    return !input->value || shape_count(&input->value->type.shape) == 1;
}

static void divide_into_planes(map_step *s, const tensor_shape *shape) {
    map_input *inputs = s->program.inputs;
    tensor_walk w = walk_over(shape);
    for (int i = 0; i < s->program.input_count; i++)
        if (!is_scalar(&inputs[i])) walk_add_broadcast(&w, &inputs[i].value->type.shape);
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

tufa_status *lower_map(planner *p, plan_chain chain) {
    const ir_op *last = chain.ops[chain.count - 1];
    const tensor_shape *shape = &last->out->type.shape;
    map_step *s;
    TRY_NEW(s, p->arena, 1);
    TRY(map_compile(p, chain, NULL, &s->program));
    TRY(plan_write(p, last->out, &s->out));
    TRY_NEW(s->plane_strides, p->arena, s->program.input_count);
    divide_into_planes(s, shape);
    s->unit_columns = int_min(s->columns, UNIT_ELEMENTS);
    s->unit_rows = UNIT_ELEMENTS / s->unit_columns;
    int64_t units = shape_count(&s->planes) * int_ceil_div(s->rows, s->unit_rows) *
                    int_ceil_div(s->columns, s->unit_columns);
    return plan_add_step(p, (plan_step){last, "map", s, map_work, units,
                                        .cycles = (double)shape_count(shape) * s->program.cycles});
}
