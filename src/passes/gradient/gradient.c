#include "passes/gradient/gradient.h"

#include <stdio.h>

#include "ops/array/attrs.h"
#include "ops/control/flow.h"
#include "ops/state/variable.h"
#include "passes/gradient/tape.h"
#include "passes/passes.h"
#include "passes/support/region.h"

/* A TF1 variable is fetched by a read of its own, and it is the variable that its users share. */
static ir_value *source_behind(ir_value *fetched) {
    const ir_op *read = ir_defined_by(fetched, &op_read_variable);
    return read && !read->origin.node ? read->in[0] : fetched;
}

/* Points the value's users at `copy`, which was made from it and may be NULL after an error. */
static void interpose(ir_value *value, ir_value *copy) {
    if (!copy) return;
    ir_replace(value, copy);
    ir_set_operand(copy->op, 0, value);
}

/* Gives all the users of a source, the Return among them, a _Watch of it instead. */
static tufa_status *watch(ir_op *returned, int index) {
    ir_value *source = source_behind(returned->in[index]);
    ir_set_operand(returned, index, source);
    if (ir_defined_by(source, &op_watch)) return NULL;
    ir_builder b = {.block = source->block,
                    .before = source->op ? source->op->next : source->block->first};
    interpose(source, IR_BUILD(&b, &op_watch, NULL, source));
    return ir_finish(&b);
}

static ir_value *first_operand(ir_builder *b, const ir_op *op) {
    (void)b;
    return op->in[0];
}

/* How the variable behind a handle was declared, if that can be told; else NULL. */
static const variable_attrs *declaration_of(const ir_value *handle) {
    while (!variable_is_named_by(handle->op)) {
        if (ir_defined_by(handle, &op_watch)) {
            handle = handle->op->in[0];
            continue;
        }
        const ir_op *op = handle->op ? NULL : handle->block->parent;
        if (!op || !(op->def->traits & OP_CONDITIONAL)) return NULL;
        if (op->def != &op_while) handle = op->in[handle->index + 1];
        else if (flow_is_invariant(op, handle->index)) handle = op->in[handle->index];
        else return NULL;
    }
    return handle->op->attrs;
}

/* A read has no shape of its own, and rules do better with one. */
static bool state_shape(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    const variable_attrs *declared =
        op->def == &op_read_variable ? declaration_of(op->in[0]) : NULL;
    const ir_op *user = declared ? ir_sole_user(op->out) : NULL;
    if (!declared || declared->shape.rank <= 0 || (user && user->def == &op_ensure_shape))
        return false;
    b->before = op->next;
    interpose(op->out,
              IR_BUILD(b, &op_ensure_shape, &(ensure_shape_attrs){declared->shape}, op->out));
    return false;
}

static const pass_rule identities[] = {{&op_identity, first_operand}};
static const pass_def drop_identities = PASS_OF_RULES("drop-identities", identities);
static const pass_def state_shapes = {.name = "state-shapes", .visit = state_shape};

/* Of what the usual pipeline does, only what keeps every gradient as it is: `simplify` would drop
 * StopGradient. Frozen weights tell the rules their shapes. */
static const pass_def *const preparation[] = {
    &pass_inline,           &pass_decompose,
    &drop_identities,       &pass_fold_constants,
    &pass_sink_constants,   &pass_prune_regions,
    &pass_freeze_variables, &pass_fold_constants,
    &pass_hoist_invariants, &pass_sink_constants,
    &pass_prune_regions,    &state_shapes,
    &pass_read_lists_first, NULL,
};

static bool drop_mark(pass_context *context, ir_builder *b, ir_op *op) {
    bool is_mark =
        op->def == &op_watch || op->def == &op_no_gradient || op->def == &op_custom_gradient;
    return is_mark ? pass_replace_op(op, op->in) : pass_inline.visit(context, b, op);
}

static const pass_def conclusion = {.name = "gradient", .visit = drop_mark};

static tufa_status *zeros_for(ir_builder *b, ir_value *watched, ir_value **out) {
    const variable_attrs *declared = declaration_of(watched);
    tufa_dtype dtype = declared ? declared->dtype : watched->type.dtype;
    REQUIRE(dtype_in(dtype, DTYPES_INEXACT),
            "a gradient is wanted for a tensor of %s, and only floats have one", dtype_name(dtype));
    *out = tape_zeros(b, watched, dtype);
    return ir_finish(b);
}

static tufa_status *differentiate(gradient_tape *tape, ir_block *body,
                                  const gradient_request *request) {
    ir_op *returned = body->last, *last = returned->previous;
    const int outputs = request->output_count, count = returned->in_count - 2 * outputs,
              sources = count - request->kept_count;
    ir_value **watched = returned->in + 2 * (ptrdiff_t)outputs, **results;
    TRY_NEW(results, &tape->entries.arena, count);
    TRY(tape_find_paths(tape, watched, sources, returned->in, outputs));
    ir_builder b = ir_builder_before(returned);
    /* The Identity stands for a gradient that a rule may yet replace, with the op that gives it. */
    for (int i = 0; i < outputs; i++)
        tape_add(tape, &b, returned->in[i],
                 IR_BUILD(&b, &op_identity, NULL, returned->in[outputs + i]));
    tape_walk_back(tape, &b, last);
    TRY(ir_finish(&b));
    for (int i = 0; i < count; i++) {
        ir_value *sum = i < sources ? tape_sum(tape, watched[i]) : NULL;
        results[i] = sum ?: watched[i];
        if (i >= sources) continue;
        if (request->is_connected) request->is_connected[i] = sum;
        else if (!sum) TRY(zeros_for(&b, watched[i], &results[i]));
    }
    pass_set_results(&b, body, results, count);
    return ir_finish(&b);
}

tufa_status *gradient_build(pass_context *context, const gradient_request *request) {
    ir_block *body = context->func->body;
    ir_op *returned = body->last;
    /* Watching a handle that is kept stops the passes from copying it into regions. */
    for (int i = 2 * request->output_count; i < returned->in_count; i++)
        if (i < returned->in_count - request->kept_count ||
            ir_defined_by(returned->in[i], &op_var_handle))
            TRY(watch(returned, i));
    TRY(pass_run_pipeline(preparation, context));
    gradient_tape tape = {.label = request->label};
    tufa_status *error = differentiate(&tape, body, request);
    arena_free(&tape.entries.arena);
    TRY(error);
    return pass_run_pipeline((const pass_def *[]){&conclusion, NULL}, context);
}

static ir_value *seed(op_grad *g, ir_value *y, int64_t element) {
    if (element < 0) return MAKE(ones_like, y);
    char why[80];
    int length = snprintf(why, sizeof why,
                          "element %" PRId64 " must be less than the output's size:", element);
    tensor message = tensor_borrow(TUFA_STRING, SHAPE_SCALAR, &(str){why, (size_t)length});
    ir_value *index = INT32(int_min(element, INT32_MAX)), *size = MAKE(size, y);
    MAKE(assert, MAKE(less, index, size), ir_constant(g->b, &message), size);
    ir_value *chosen = MAKE(one_hot, index, size, ir_scalar(g->b, y->type.dtype, 1),
                            ir_scalar(g->b, y->type.dtype, 0));
    return MAKE(reshape, chosen, grad_shape_of(g, y));
}

tufa_status *gradient_of_element(pass_context *context, int64_t element) {
    ir_op *returned = context->func->body->last;
    ir_value *y = returned->in[0];
    REQUIRE(!y->type.dtype || dtype_in(y->type.dtype, DTYPES_FLOAT),
            "the output is %s, and only floats have gradients", dtype_name(y->type.dtype));
    ir_builder b = ir_builder_before(returned);
    ir_value **results = ir_alloc(&b, returned->in_count + 1, sizeof(ir_value *));
    if (!results) return ir_finish(&b);
    mem_copy(results + 1, returned->in, (size_t)returned->in_count * sizeof(ir_value *));
    results[0] = y;
    results[1] = seed(&(op_grad){.b = &b}, y, y->type.dtype ? element : -1);
    pass_set_results(&b, returned->block, results, returned->in_count + 1);
    TRY(ir_finish(&b));
    return gradient_build(context, &(gradient_request){.output_count = 1, .label = "tufa"});
}
