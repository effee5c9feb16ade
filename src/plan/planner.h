/* What lowering an op works with. A buffer that one of its steps touches lives through them all. */
#pragma once

#include "plan/step.h"
#include "tensor/weight.h"

typedef struct {
    plan *plan;
    mem_arena *arena; /* the plan's, for steps' arguments */
    plan_ref *refs; /* by value id, which is unique through the regions */
    int clock; /* counts lowered ops */
} planner;

/* The buffer that holds a value. */
tufa_status *plan_read(planner *p, const ir_value *value, plan_ref *out);

/* A new buffer: for a value, for use between an op's own steps, or for a constant. */
tufa_status *plan_write(planner *p, const ir_value *value, plan_ref *out);
tufa_status *plan_temporary(planner *p, int64_t size, plan_ref *out);
tufa_status *plan_hold(planner *p, const tensor *constant, plan_ref *out);

/* A constant arranged for a kernel. */
tufa_status *plan_pack(planner *p, const tensor *constant, const weight_layout *layout,
                       plan_ref *out);

/* The elements of a value that is constant, perhaps deferred and under another shape; else NULL. */
const tensor *plan_constant_of(const planner *p, const ir_value *value);

/* True if the value is one constant float. */
bool plan_scalar_of(const planner *p, const ir_value *value, float *out);

/* Adds a step of independent units, which together take about `cycles` on one core. */
tufa_status *plan_add_step(planner *p, const ir_op *op, step_work *work, const void *args,
                           int64_t units, double cycles);

/* How many tasks so much work is worth dividing into. */
int64_t plan_task_count(const planner *p, double cycles);
