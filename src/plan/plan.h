/* A cluster with concrete shapes, as a flat list of steps over one arena. A plan is a counted
 * object and never changes, so any number of runs may use it at once. */
#pragma once

#include "base/pool.h"
#include "kernels/kernels.h"
#include "ops/call.h"

typedef struct {
    const kernel_set *kernels;
    int threads;
    thread_pool *pool; /* which helps to pack weights if it is idle; may be NULL */
} plan_target;

typedef struct plan plan;

/* Takes over the function, which is numbered and holds only pure ops on plain dtypes. *out is NULL
 * if some shape in it is not static, as after a faulty op; the interpreter can then run it or say
 * what is wrong. */
tufa_status *plan_build(ir_func *func, const plan_target *target, plan **out);

int64_t plan_arena_size(const plan *p);

/* True if the call's operands are plain, and have the planned shapes. */
bool plan_fits(const plan *p, const op_call *call);

/* True if one run takes so long that making the plan for it alone would still pay. */
bool plan_pays_at_once(const plan *p);

/* False if there is too little work to wake other threads for. */
bool plan_wants_threads(const plan *p);

/* Readies an arena for any number of runs of one plan. */
void plan_prepare_arena(const plan *p, void *arena);

/* For a rehearsal, as base/rehearsal.h has it: whether the plan is so slight that it may as well
 * run, as it must if it works out shapes; and otherwise, outputs of zeros. */
bool plan_is_slight(const plan *p);
tufa_status *plan_pretend(const plan *p, op_call *call);

/* Sets the call's outputs from its inputs, which must be plain and of the planned shapes. `pool`
 * is held, or NULL. Only the outputs are allocated. */
tufa_status *plan_run(const plan *p, op_call *call, thread_pool *pool, void *arena);
