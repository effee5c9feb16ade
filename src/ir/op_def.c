#include "ir/op_def.h"

#include "base/text.h"

static const void *attr_at(const void *attrs, size_t at) { return (const char *)attrs + at - 1; }

int64_t op_arg_length(const op_arg *arg, const void *attrs, int64_t rest) {
    if (arg->length_at) return *(const int64_t *)attr_at(attrs, arg->length_at);
    return arg->flags & ARG_LIST ? rest : 1;
}

/* What is left of `total` for a list that states no length; negative if nothing adds up. */
static int64_t rest_of(const op_args *args, const void *attrs, int total) {
    int64_t rest = total;
    bool open = false;
    for (int i = 0; i < args->count; i++) {
        int64_t length = op_arg_length(&args->args[i], attrs, 0);
        if (length < 0 || length > rest) return -1;
        open |= (args->args[i].flags & ARG_LIST) && !args->args[i].length_at;
        rest -= length;
    }
    return open || rest == 0 ? rest : -1;
}

/* Steps through tensors together with the arguments they belong to. */
typedef struct {
    const op_arg *arg;
    const void *attrs;
    int64_t rest, position; /* of the tensor within `arg` */
} arg_cursor;

static arg_cursor cursor_over(const op_args *args, const void *attrs, int total) {
    return (arg_cursor){args->args, attrs, rest_of(args, attrs, total), -1};
}

static const op_arg *cursor_next(arg_cursor *c) {
    for (c->position++; c->position >= op_arg_length(c->arg, c->attrs, c->rest); c->position = 0)
        c->arg++;
    return c->arg;
}

const op_arg *op_arg_at(const op_args *args, const void *attrs, int total, int index) {
    int64_t rest = rest_of(args, attrs, total), end = 0;
    for (int i = 0; i < args->count && rest >= 0; i++)
        if (index < (end += op_arg_length(&args->args[i], attrs, rest))) return &args->args[i];
    return NULL;
}

/* The dtype that an attribute gives this tensor, if one does. */
static tufa_dtype stated_dtype(const arg_cursor *c) {
    if (c->arg->dtype_at) return *(const tufa_dtype *)attr_at(c->attrs, c->arg->dtype_at);
    if (!c->arg->dtypes_at) return TUFA_NO_DTYPE;
    return ((const attr_dtypes *)attr_at(c->attrs, c->arg->dtypes_at))->items[c->position];
}

tufa_dtype op_stated_dtype(const op_args *args, const void *attrs, int total, int index) {
    arg_cursor c = cursor_over(args, attrs, total);
    for (int i = 0; i <= index; i++) cursor_next(&c);
    return __builtin_popcount(c.arg->dtypes) == 1 ? (tufa_dtype)__builtin_ctz(c.arg->dtypes)
                                                  : stated_dtype(&c);
}

static tufa_status *check_dtype(const op_arg *arg, tufa_dtype dtype) {
    dtype_set allowed = arg->flags & ARG_REF ? DTYPE(RESOURCE) : arg->dtypes;
    if (dtype_in(dtype, allowed ? allowed : DTYPES_ANY)) return NULL;
    text message = {0};
    text_printf(&message, "%s is %s, but must be %s", arg->name, dtype_name(dtype),
                allowed ? "one of:" : "of a supported dtype");
    for (int other = 0; other < DTYPE_COUNT; other++)
        if (dtype_in(other, allowed)) text_printf(&message, " %s", dtype_name(other));
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

static tufa_status *check_input_dtypes(const op_types *t, tufa_dtype shared[ARG_U + 1]) {
    arg_cursor c = cursor_over(&t->def->inputs, t->attrs, t->in_count);
    REQUIRE(c.rest >= 0, "%d is the wrong number of inputs", t->in_count);
    for (int i = 0; i < t->in_count; i++) {
        const op_arg *arg = cursor_next(&c);
        tufa_dtype dtype = t->in[i].dtype;
        if (dtype == TUFA_NO_DTYPE) continue;
        TRY(check_dtype(arg, dtype));
        unsigned group = arg->flags & (ARG_T | ARG_U);
        tufa_dtype expected = shared[group] ? shared[group] : stated_dtype(&c);
        REQUIRE(!expected || dtype == expected, "%s is %s, but must be %s", arg->name,
                dtype_name(dtype), dtype_name(expected));
        if (group) shared[group] = dtype;
    }
    return NULL;
}

static int stated_rank(const op_arg *arg) { return (int)(arg->flags >> 8 & 0xff) - 1; }

tufa_status *op_infer_dtypes(const op_types *t) {
    tufa_dtype shared[ARG_U + 1] = {0};
    TRY(check_input_dtypes(t, shared));
    arg_cursor c = cursor_over(&t->def->outputs, t->attrs, t->out_count);
    REQUIRE(c.rest >= 0, "%d is the wrong number of outputs", t->out_count);
    for (int i = 0; i < t->out_count; i++) {
        const op_arg *arg = cursor_next(&c);
        tufa_dtype dtype = shared[arg->flags & (ARG_T | ARG_U)];
        if (arg->flags & ARG_REF) dtype = TUFA_RESOURCE;
        else if (arg->flags & ARG_MAYBE_TYPED) dtype = stated_dtype(&c);
        else if (arg->dtype_at || arg->dtypes_at) TRY(check_dtype(arg, dtype = stated_dtype(&c)));
        else if (__builtin_popcount(arg->dtypes) == 1) dtype = __builtin_ctz(arg->dtypes);
        t->out[i] = (ir_type){.dtype = dtype, .shape = SHAPE_UNKNOWN};
        if (stated_rank(arg) >= 0) TRY(shape_of_rank(stated_rank(arg), &t->out[i].shape));
    }
    return NULL;
}

tufa_status *op_assume_ranks(const op_def *def, const void *attrs, ir_type *in, int in_count) {
    arg_cursor c = cursor_over(&def->inputs, attrs, in_count);
    for (int i = 0; i < in_count; i++) {
        int rank = stated_rank(cursor_next(&c));
        if (rank >= 0 && in[i].shape.rank == RANK_UNKNOWN) TRY(shape_of_rank(rank, &in[i].shape));
    }
    return NULL;
}

static tufa_status *check_rank(const op_arg *arg, const tensor_shape *shape) {
    int rank = stated_rank(arg), least = (int)(arg->flags >> 16);
    if (shape->rank == RANK_UNKNOWN) return NULL;
    REQUIRE(rank < 0 || shape->rank == rank, "%s has shape %s, but must have rank %d", arg->name,
            SHAPE_TEXT(shape), rank);
    REQUIRE(shape->rank >= least, "%s has shape %s, but must have rank %d or more", arg->name,
            SHAPE_TEXT(shape), least);
    return NULL;
}

static bool suits_rule(unsigned traits, const op_arg *arg, const ir_type *type) {
    if (type->dtype == TUFA_NO_DTYPE || (arg->flags & ARG_STATIC && !type->value)) return false;
    if ((traits & OP_ANY_RANK) == OP_ANY_RANK) return true;
    return traits & OP_SYMBOLIC ? type->shape.rank != RANK_UNKNOWN : shape_is_static(&type->shape);
}

static tufa_status *broadcast_operands(const op_types *t) {
    tensor_shape shape = SHAPE_SCALAR;
    for (int i = 0; i < t->in_count; i++) TRY(shape_broadcast(&shape, &t->in[i].shape, &shape));
    for (int i = 0; i < t->out_count; i++) t->out[i].shape = shape;
    return NULL;
}

tufa_status *op_infer_shapes(const op_types *t) {
    arg_cursor c = cursor_over(&t->def->inputs, t->attrs, t->in_count);
    bool ready = true;
    for (int i = 0; i < t->in_count; i++) {
        const op_arg *arg = cursor_next(&c);
        TRY(check_rank(arg, &t->in[i].shape));
        ready &= suits_rule(t->def->traits, arg, &t->in[i]);
    }
    if (t->def->traits & OP_ELEMENTWISE) TRY(broadcast_operands(t));
    if (ready && t->def->shape) TRY(t->def->shape(t));
    for (int i = 0; i < t->out_count; i++) TRY(shape_check(&t->out[i].shape));
    return NULL;
}
