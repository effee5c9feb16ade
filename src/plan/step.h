/* What a plan is made of. */
#pragma once

#include "base/list.h"
#include "plan/plan.h"

/* A buffer's place in the plan's list. 0 is no buffer, and its address is NULL. */
typedef int plan_ref;

typedef struct {
    /* A row is a part that a loop moves. */
    enum {
        BUFFER_CONSTANT,
        BUFFER_ARENA,
        BUFFER_INPUT,
        BUFFER_OUTPUT,
        BUFFER_PART,
        BUFFER_ROW
    } kind;
    int index; /* of the input or output, or of the earlier buffer that this is part of */
    tensor constant; /* borrowed from the plan's arena; deferred until a step reads it */
    int64_t size, offset; /* in bytes, in the arena or in that buffer */
    int first_use, last_use; /* counted in lowered ops */
    int reads;
    bool by_columns; /* threads divided its last axis, so a reader that does too finds its part in
                        its own cache */
    const struct weight_layout *layout; /* in which a constant is to be packed, or NULL */
} plan_buffer;

/* One run, as one thread sees it. */
typedef struct {
    const kernel_set *kernels;
    void *const *memory; /* by plan_ref */
    op_env *env;
    void *scratch; /* this thread's own, as large as the step asked for */
    const plan *plan;
    thread_pool *pool; /* held, or NULL */
    /* On every other trip of a loop. A step that then reads its weights from the far end starts on
     * those that are still in cache. */
    bool backward;
} plan_frame;

/* The clock is looked at only between units, so none should take longer than this. */
enum { PLAN_CYCLES_PER_LOOK = 100000000 };

/* Does units `first` to `end` of a step's work. Different units may run at once. */
typedef void step_work(const void *args, const plan_frame *frame, int64_t first, int64_t end);

/* Rows of a matrix, or pixels counted through a batch of images. */
typedef struct {
    int64_t first, end;
} row_span;

/* How a step makes some rows of its output from some rows of one operand, so that it can take turns
 * with its neighbours while those rows are in cache. */
typedef struct {
    plan_ref in, out;
    int64_t in_row_size, out_row_size; /* bytes from one row to the next; the first is 0 if the step
                                          can only start a chain */
    int64_t rows, line; /* of the output: in all, and that must be made together */
    int64_t weight_size; /* bytes read again for each band */
    row_span (*reads)(const void *args, row_span made); /* NULL for the same rows */
    /* The two addresses are those of row 0, which need not be there. */
    void (*work)(const void *args, const plan_frame *frame, const void *in, void *out,
                 row_span made);
} plan_band;

typedef struct {
    const ir_op *op; /* for messages */
    const char *kernel; /* for profiles, as is `flops` */
    const void *args;
    step_work *work;
    int64_t units;
    int64_t scratch; /* bytes for each thread */
    double cycles, flops; /* of all the units; the cycles are an estimate for one core */
    bool resumes; /* the scratch starts with an int64_t that is 0 until this step's units set it */
    const plan_band *band; /* may be NULL, as may the next */
    const struct plan_columns *columns;
    int64_t tasks; /* set by the planner, as are the next three */
    int clock;
    plan_ref first_buffer, end_buffer; /* those made since the step before */
    tufa_status *(*call)(const void *args, const plan_frame *frame); /* or this, on one thread */
} plan_step;

typedef LIST(plan_step) plan_steps;

struct plan {
    object base;
    mem_arena arena;
    ir_func *func;
    plan_target target;
    LIST(plan_buffer) buffers;
    plan_steps steps;
    plan_ref *results;
    LIST(plan_ref)
    moving; /* inputs, outputs and their parts, which are somewhere new in each run */
    int64_t arena_size;
    int64_t scratch_size; /* for each thread, at the arena's end */
    double cycles, shared_cycles; /* estimates: of all steps, and of those with several tasks */
};

tufa_status *plan_run_steps(const plan_steps *steps, const plan_frame *frame);

tufa_status *plan_list_moving(plan *p);

/* Makes one step of each chain of steps that is quicker in bands. */
tufa_status *plan_join_bands(plan *p, mem_arena *scratch);

/* Replaces each constant that has a layout with its packed bytes. */
tufa_status *plan_pack_constants(plan *p, mem_arena *scratch);

/* Gives each arena buffer an offset, reusing the room of those no longer needed. */
tufa_status *plan_lay_out(plan *p, mem_arena *scratch);
