/* What lowering an op works with. A buffer that one of its steps touches lives through them all. */
#pragma once

#include "plan/step.h"
#include "tensor/weight.h"

/* Terms for a kernel that keeps one running sum of floats. A longer one would drift. */
enum { PLAN_LONGEST_SUM = 1 << 16 };

/* Where a value's elements are. */
typedef struct {
    plan_ref ref;
    const int64_t *strides; /* in elements, for each axis; NULL for row-major */
} plan_view;

/* Where a value belongs in a concatenation, so that it can be written there at once. */
typedef struct {
    const ir_value *whole; /* NULL for nowhere */
    int64_t offset;
    const int64_t *strides;
} plan_home;

typedef struct {
    plan *plan;
    mem_arena *arena; /* the plan's, for steps' arguments */
    plan_view *views; /* by value id, which is unique through the regions */
    plan_home *homes; /* likewise */
    int clock; /* counts lowered ops */
    plan_ref end_buffer; /* of the latest step */
    bool repeats; /* in a loop, where a thread keeps its share of the weights in its own cache */
} planner;

/* A buffer that holds a value in row-major order. A step first copies one that is strided. */
tufa_status *plan_read(planner *p, const ir_value *value, plan_ref *out);

/* The value where it is, with a stride for each axis. */
tufa_status *plan_read_view(planner *p, const ir_value *value, plan_ref *out, int64_t *strides);

/* The value as rows of its last axis, `step` elements apart. */
tufa_status *plan_read_rows(planner *p, const ir_value *value, plan_ref *out, int64_t *step);

/* Makes a value the elements of a buffer from `offset` on, with no step. */
tufa_status *plan_alias(planner *p, const ir_value *value, plan_ref whole, int64_t offset,
                        const int64_t *strides);

/* Makes a value another under a new shape, with no step if strides can say it. */
tufa_status *plan_reshape(planner *p, const ir_value *value, const ir_value *source);

/* Adds a step that copies a box of a value's shape and dtype. */
tufa_status *plan_copy(planner *p, const ir_op *op, const ir_type *box, plan_view from,
                       plan_view to);

bool plan_is_row_major(const tensor_shape *shape, const int64_t *strides);

/* The buffer that starts `offset` bytes into another. */
tufa_status *plan_part(planner *p, plan_ref whole, int64_t offset, plan_ref *out);

/* Keeps a buffer alive through the op being lowered. */
void plan_touch(const planner *p, plan_ref ref);

/* Room for a value: in row-major order, or as rows of `columns` that are `step` elements apart. It
 * is the value's home if that has such a layout. */
tufa_status *plan_write(planner *p, const ir_value *value, plan_ref *out);
tufa_status *plan_write_rows(planner *p, const ir_value *value, int64_t columns, plan_ref *out,
                             int64_t *step);

/* Before the block is lowered. */
tufa_status *plan_find_homes(planner *p, const ir_block *block);

/* Makes a value the part of its home that it is to be written to. */
tufa_status *plan_move_home(planner *p, const ir_value *value);

/* A new buffer: for use between an op's own steps, or for a constant. */
tufa_status *plan_temporary(planner *p, int64_t size, plan_ref *out);
tufa_status *plan_hold(planner *p, const tensor *constant, plan_ref *out);

/* A constant arranged for a kernel. */
tufa_status *plan_pack(planner *p, const tensor *constant, const weight_layout *layout,
                       plan_ref *out);

/* The elements of a value that is constant, perhaps deferred and under another shape; else NULL. */
const tensor *plan_constant_of(const planner *p, const ir_value *value);

/* True if the value is one constant float. */
bool plan_scalar_of(const planner *p, const ir_value *value, float *out);

tufa_status *plan_add_step(planner *p, plan_step step);

/* The kernels for a step whose vectors run along so many columns. */
static inline const kernel_set *plan_kernels_for(const planner *p, int64_t columns) {
    return kernels_fitting(p->plan->target.kernels, columns);
}

/* How many tasks so much work is worth dividing into. */
int64_t plan_task_count(const planner *p, double cycles);
/* How many of `count` items one unit may take: all, or as many whole grains as are quick enough. */
int64_t plan_unit_share(int64_t count, double cycles_each, int64_t grain);
