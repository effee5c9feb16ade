/* Plans of functions in the IR's text form. */
#pragma once

#include "check.h"
#include "ir/parse.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "plan/planner.h"

static inline ir_func *parsed(const char *source) {
    ir_func *func;
    tufa_status *error = ir_parse(str_of(source), op_find, &func);
    if (error) FAIL("%s, in:\n%s", tufa_status_message(error), source);
    return func;
}

/* The caller releases it. */
static inline plan *planned(const char *source, plan_target target) {
    ir_func *func = parsed(source);
    plan *p;
    assert_ok(pass_run_pipeline(pass_pipeline_specialise, &(pass_context){.func = func}));
    assert_ok(plan_build(func, &target, &p));
    if (!p) FAIL("there is no plan for:\n%s", source);
    return p;
}

/* `pool` is held, or NULL. */
static inline tufa_status *run_plan(const plan *p, thread_pool *pool, tensor *in, tensor *out) {
    const ir_block *body = p->func->body;
    tensor arena;
    TRY(tensor_alloc(NULL, TUFA_U8, &SHAPE(plan_arena_size(p)), &arena));
    memset(arena.data, 0xff, tensor_bytes(&arena)); /* NaN, for what is read before it is written */
    plan_prepare_arena(p, arena.data);
    op_call call = {.in = in,
                    .out = out,
                    .in_count = body->param_count,
                    .out_count = body->last->in_count,
                    .env = &(op_env){0}};
    tufa_status *error = plan_run(p, &call, pool, arena.data);
    tensor_release(&arena);
    return error;
}
