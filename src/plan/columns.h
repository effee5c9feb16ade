/* Steps that can make some columns of their output apart from the rest. */
#pragma once

#include "plan/map_program.h"

typedef struct plan_columns {
    plan_ref out;
    int64_t count, step; /* of the output's columns, and from one of its rows to the next */
    int64_t grain; /* the first column must be a multiple of this */
    /* What it reads, each input at the columns that it writes. NULL for a step that reads more. */
    const map_program *program;
    void (*work)(const void *args, const plan_frame *frame, int64_t first, int64_t end);
} plan_columns;

/* In a loop's body, makes one step of each shared product and the elementwise steps after it. */
tufa_status *plan_join_columns(planner *p, plan_steps *steps, plan_ref first_buffer);

/* The bytes in each run of columns that a cell shares out, if whoever takes some columns of a run
 * may read the same columns of this buffer straight after. Else 0, as for a step that is no cell.
 */
int64_t plan_cell_width(const plan *p, const plan_step *step, plan_ref ref);
