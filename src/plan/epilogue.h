/* The elementwise ops after a producer. The kernel applies as many as it can in registers, and the
 * rest run over each block of the output while that is still in cache. */
#pragma once

#include <math.h>

#include "plan/map_program.h"

typedef struct {
    plan_ref out;
    int64_t columns, step; /* in a row of the output, and between rows */
    plan_ref scale, shift, residual;
    float low, high;
    map_program rest;
} plan_epilogue;

static inline plan_epilogue epilogue_of_nothing(int64_t columns) {
    return (plan_epilogue){.columns = columns, .step = columns, .low = -INFINITY, .high = INFINITY};
}

/* Also makes the output's buffer. */
tufa_status *epilogue_plan(planner *p, const ir_op *producer, plan_chain chain, plan_epilogue *out);

/* For a kernel whose output starts at this row and column. */
kernel_finish epilogue_finish(const plan_epilogue *e, const plan_frame *frame, int64_t row,
                              int64_t column);

/* `out` is row 0 of the output. */
static inline void epilogue_run_rest(const plan_epilogue *e, const plan_frame *frame, float *out,
                                     map_area area) {
    if (e->rest.count) map_run(&e->rest, frame, area, NULL, out, e->step);
}
