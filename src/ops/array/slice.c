/* Slice and StridedSlice, and the ops that write a strided slice. */
#include "ops/array/slice.h"

#include "ops/array/box.h"
#include "ops/array/operands.h"
#include "ops/grad.h"
#include "ops/math/cast.h"

enum { MOST_SLICE_TERMS = 31 }; /* the masks are 32-bit integers */

/* In the shape of the result, which differs from the lengths only by axes of one element. */
static tensor_box selected_box(const tensor *t, const slice_spec *spec) {
    tensor_box box = box_of(t);
    for (int axis = 0; axis < t->shape.rank; axis++)
        box = box_stepped(box, axis, spec->begin[axis], spec->length[axis], spec->step[axis]);
    tensor_box result = {box.data, box.element_size, spec->result, {0}};
    for (int from = 0, to = 0; from < box.shape.rank; from++) {
        if (box.shape.dims[from] == 1) continue;
        while (result.shape.dims[to] == 1) to++;
        result.strides[to++] = box.strides[from];
    }
    return result;
}

static tufa_status *slice_resolve(const tensor_shape *input, const ir_type *begins,
                                  const ir_type *sizes, slice_spec *spec) {
    for (int axis = 0; axis < input->rank; axis++) {
        int64_t dim = input->dims[axis];
        int64_t begin = ir_type_element(begins, axis), size = ir_type_element(sizes, axis);
        int64_t room = dim_is_known(begin) ? dim_add(dim, -begin) : DIM_UNKNOWN;
        if (size == -1) size = room;
        bool fits = !dim_is_known(size) || (size >= 0 && (!dim_is_known(room) || size <= room));
        REQUIRE(fits && (begin >= 0 || !dim_is_known(begin)),
                "the slice does not lie within axis %d of shape %s", axis, SHAPE_TEXT(input));
        spec->begin[axis] = begin, spec->length[axis] = size, spec->step[axis] = 1;
    }
    return shape_from_dims(spec->length, input->rank, &spec->result);
}

static tufa_status *slice_shape(const op_types *t) {
    slice_spec spec;
    for (int i = 1; i <= 2; i++) TRY(op_expect_shape(t, i, &SHAPE(t->in[0].shape.rank)));
    TRY(slice_resolve(&t->in[0].shape, &t->in[1], &t->in[2], &spec));
    t->out[0].shape = spec.result;
    return NULL;
}

static tufa_status *slice_eval(op_call *call) {
    ir_type begins = ir_type_of_tensor(&call->in[1]), sizes = ir_type_of_tensor(&call->in[2]);
    slice_spec spec;
    TRY(slice_resolve(&call->in[0].shape, &begins, &sizes, &spec));
    box_copy(box_of(&call->out[0]), selected_box(&call->in[0], &spec));
    return NULL;
}

static void slice_grad(op_grad *g) {
    ir_value *before = cast_build(g->b, g->x[1], TUFA_I32);
    ir_value *after = MINUS(MINUS(grad_shape_of(g, g->x[0]), grad_shape_of(g, g->op->out)), before);
    g->dx[0] = MAKE(pad, g->dy[0], MAKE_WITH(pack, &(pack_attrs){1}, before, after));
}

const op_def op_slice = {
    .name = "Slice",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), ARG("begin", DTYPES_INDEX, ARG_U | ARG_PARTIAL),
                      ARG("size", DTYPES_INDEX, ARG_U | ARG_PARTIAL)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = slice_shape,
    .eval = slice_eval,
    .grad = slice_grad,
};

/* One `begin:end:step` of Python's notation. An open bound is one that was left out. */
typedef struct {
    int64_t begin, end, step;
    bool open_begin, open_end;
} slice_term;

static const slice_term whole_axis = {.step = 1, .open_begin = true, .open_end = true};

static int64_t clamp_bound(int64_t bound, int64_t dim, int64_t step) {
    return int_clamp(bound < 0 ? bound + dim : bound, step > 0 ? 0 : -1, step > 0 ? dim : dim - 1);
}

static tufa_status *take_range(slice_spec *spec, int axis, int64_t dim, slice_term term) {
    int64_t step = term.step, begin = DIM_UNKNOWN, length = DIM_UNKNOWN;
    bool from_start = term.open_begin || term.begin == (step > 0 ? 0 : -1);
    bool to_end = term.open_end || (step > 0 && dim_same(term.end, dim));
    if (dim_is_known(dim) && dim_is_known(step) && (from_start || dim_is_known(term.begin)) &&
        (to_end || dim_is_known(term.end))) {
        int64_t before = -1 - dim; /* a bound that lies before the first element */
        begin = clamp_bound(term.open_begin ? (step > 0 ? before : dim) : term.begin, dim, step);
        int64_t end = clamp_bound(to_end ? (step > 0 ? dim : before) : term.end, dim, step);
        length = step > 0 ? int_ceil_div(int_max(end - begin, 0), step)
                          : int_ceil_div(int_max(begin - end, 0), -step);
    } else if (from_start && to_end && (step == 1 || step == -1)) {
        length = dim;
        if (step == 1) begin = 0;
    }
    spec->begin[axis] = begin, spec->length[axis] = length, spec->step[axis] = step;
    return shape_append(&spec->result, length);
}

static tufa_status *take_index(slice_spec *spec, int axis, int64_t dim, slice_term term) {
    int64_t index = term.begin;
    REQUIRE(term.step > 0 || !dim_is_known(term.step), "a single index needs a positive stride");
    if (dim_is_known(index)) {
        REQUIRE(!dim_is_known(dim) || (index >= -dim && index < dim),
                "index %" PRId64 " is outside axis %d, of length %" PRId64, index, axis, dim);
        if (index < 0) index = dim_add(index, dim);
    }
    spec->begin[axis] = index, spec->length[axis] = 1, spec->step[axis] = 1;
    return NULL;
}

static tufa_status *take_whole_axes(slice_spec *spec, const tensor_shape *input, int *axis,
                                    int count) {
    for (; count > 0; count--, ++*axis)
        TRY(take_range(spec, *axis, input->dims[*axis], whole_axis));
    return NULL;
}

static bool has_bit(int64_t mask, int place) { return (uint64_t)mask >> place & 1; }

static tufa_status *take_terms(const strided_slice_attrs *attrs, const tensor_shape *input,
                               const ir_type *bounds, int terms, slice_spec *spec) {
    uint32_t not_indexing = (uint32_t)(attrs->ellipsis_mask | attrs->new_axis_mask);
    int axis = 0, left_out = input->rank - __builtin_popcount(~not_indexing & ((1u << terms) - 1));
    REQUIRE(left_out >= 0, "there are too many indices for shape %s", SHAPE_TEXT(input));
    for (int i = 0; i < terms; i++) {
        if (has_bit(attrs->ellipsis_mask, i)) {
            TRY(take_whole_axes(spec, input, &axis, left_out));
        } else if (has_bit(attrs->new_axis_mask, i)) {
            TRY(shape_append(&spec->result, 1));
        } else {
            slice_term term = {ir_type_element(&bounds[0], i), ir_type_element(&bounds[1], i),
                               ir_type_element(&bounds[2], i), has_bit(attrs->begin_mask, i),
                               has_bit(attrs->end_mask, i)};
            REQUIRE(term.step != 0, "strides[%d] is zero", i);
            TRY((has_bit(attrs->shrink_axis_mask, i) ? take_index : take_range)(
                spec, axis, input->dims[axis], term));
            axis++;
        }
    }
    return take_whole_axes(spec, input, &axis, input->rank - axis);
}

tufa_status *strided_slice_resolve(const strided_slice_attrs *attrs, const tensor_shape *input,
                                   const ir_type *bounds, slice_spec *out) {
    tensor_shape terms;
    TRY(shape_merge(&bounds[0].shape, &bounds[1].shape, &terms), "begin and end");
    TRY(shape_merge(&terms, &bounds[2].shape, &terms), "begin and strides");
    REQUIRE(__builtin_popcount((uint32_t)attrs->ellipsis_mask) <= 1,
            "ellipsis_mask has more than one bit set");
    int64_t count = shape_count(&terms);
    REQUIRE(count <= MOST_SLICE_TERMS, "a slice has at most %d terms", MOST_SLICE_TERMS);
    *out = (slice_spec){.result = dim_is_known(count) ? SHAPE_SCALAR : SHAPE_UNKNOWN};
    return dim_is_known(count) ? take_terms(attrs, input, bounds, (int)count, out) : NULL;
}

static tufa_status *strided_slice_box(const strided_slice_attrs *attrs, const tensor *t,
                                      const tensor *bounds, tensor_box *out) {
    ir_type types[3];
    for (int i = 0; i < 3; i++) types[i] = ir_type_of_tensor(&bounds[i]);
    slice_spec spec;
    TRY(strided_slice_resolve(attrs, &t->shape, types, &spec));
    *out = selected_box(t, &spec);
    return NULL;
}

static tufa_status *strided_slice_shape(const op_types *t) {
    slice_spec spec;
    TRY(strided_slice_resolve(t->attrs, &t->in[0].shape, &t->in[1], &spec));
    t->out[0].shape = spec.result;
    return NULL;
}

static tufa_status *strided_slice_eval(op_call *call) {
    tensor_box from;
    TRY(strided_slice_box(call->attrs, &call->in[0], &call->in[1], &from));
    box_copy(box_of(&call->out[0]), from);
    return NULL;
}

static void strided_grad(op_grad *g) {
    tufa_dtype index = g->x[1]->type.dtype == TUFA_I64 ? TUFA_I64 : TUFA_I32;
    ir_value *shape = cast_build(g->b, grad_shape_of(g, g->x[0]), index);
    g->dx[0] =
        MAKE_WITH(strided_slice_grad, g->op->attrs, shape, g->x[1], g->x[2], g->x[3], g->dy[0]);
}

const op_def op_strided_slice = {
    .name = "StridedSlice",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), STRIDED_SLICE_BOUNDS(ARG_PARTIAL)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = STRIDED_SLICE_ATTRS,
    .traits = OP_MOVES | OP_SYMBOLIC,
    .shape = strided_slice_shape,
    .eval = strided_slice_eval,
    .grad = strided_grad,
};

tufa_status *strided_slice_assign(const strided_slice_attrs *attrs, const tensor *t,
                                  const tensor *bounds, const tensor *value) {
    tensor_box to, from;
    TRY(strided_slice_box(attrs, t, bounds, &to));
    tensor trimmed = *value; /* as in numpy, leading axes of one element do not count */
    while (trimmed.shape.rank > to.shape.rank && trimmed.shape.dims[0] == 1)
        shape_remove(&trimmed.shape, 0);
    TRY(box_broadcast(&trimmed, &to.shape, &from), "assigning to a slice");
    box_copy(to, from);
    return NULL;
}

static tufa_status *slice_update_eval(op_call *call) {
    box_copy(box_of(&call->out[0]), box_of(&call->in[0]));
    return strided_slice_assign(call->attrs, &call->out[0], &call->in[1], &call->in[4]);
}

const op_def op_tensor_strided_slice_update = {
    .name = "TensorStridedSliceUpdate",
    .inputs = OP_ARGS(ARG("input", 0, ARG_T), STRIDED_SLICE_BOUNDS(0), ARG("value", 0, ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = STRIDED_SLICE_ATTRS,
    .traits = OP_MOVES | OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = slice_update_eval,
    .grad = grad_by_moves,
};

static tufa_status *slice_grad_eval(op_call *call) {
    tensor_box to;
    TRY(strided_slice_box(call->attrs, &call->out[0], &call->in[1], &to));
    REQUIRE(shape_same(&call->in[4].shape, &to.shape), "dy has shape %s, but the slice has %s",
            SHAPE_TEXT(&call->in[4].shape), SHAPE_TEXT(&to.shape));
    tensor_zero(&call->out[0]);
    box_copy(to, box_of(&call->in[4]));
    return NULL;
}

static void slice_grad_rule(op_grad *g) {
    g->dx[4] = MAKE_WITH(strided_slice, g->op->attrs, g->dy[0], g->x[1], g->x[2], g->x[3]);
}

const op_def op_strided_slice_grad = {
    .name = "StridedSliceGrad",
    .inputs = OP_ARGS(ARG("shape", DTYPES_INDEX, ARG_PARTIAL | ARG_RANK(1)),
                      STRIDED_SLICE_BOUNDS(0), ARG("dy", DTYPES_PLAIN | DTYPE(STRING), ARG_T)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_T)),
    .attrs = STRIDED_SLICE_ATTRS,
    .traits = OP_ANY_RANK,
    .shape = operand_gives_shape,
    .eval = slice_grad_eval,
    .grad = slice_grad_rule,
};
