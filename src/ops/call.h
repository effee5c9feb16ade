/* What a reference kernel is given, and what an op's file includes. */
#pragma once

#include "base/caps.h"
#include "ir/builder.h"
#include "ops/resource.h"
#include "tensor/element.h"

/* What one run may use. */
typedef struct op_env {
    resource_table *resources; /* the model's; NULL while folding constants */
    resource_table step; /* lasts for this run */
    mem_budget *budget;
    const char *folder; /* where the model may read files; NULL for nowhere */
    const struct file_grant *grant; /* of other files, by the caller; or NULL */
    struct profiler *profiler; /* or NULL */
    const struct user_kernel *kernels; /* a list, or NULL */

    /* Runs a Cluster on tuned kernels. Without it, a Cluster is interpreted. */
    tufa_status *(*run_cluster)(op_call *call);
    void *executor;
    double unwatched_cycles; /* that plans have taken since the last look at the clock */
} op_env;

struct op_call {
    const ir_op *op;
    const void *attrs;
    /* The call's own references: a kernel may tensor_move one, or change one that is unique. */
    tensor *in;
    /* Allocated already, unless the op is OP_DYNAMIC: then only the dtypes are set. Strings and
     * objects may point into the inputs or the scratch arena; outputs are sealed afterwards. */
    tensor *out;
    int in_count, out_count;
    op_env *env;
    mem_arena *scratch; /* freed after the call */
};

/* For OP_DYNAMIC kernels. */
tufa_status *op_allocate(op_call *call, int index, const tensor_shape *shape);

/* Fails unless the budget could bear `size` bytes more. */
tufa_status *op_check_room(const op_call *call, size_t size);

/* Zeroed scratch for an amount that the inputs' size does not bound: it must fit the budget.
 * `out` is the address of a pointer of any type. */
tufa_status *op_scratch(const op_call *call, int64_t count, size_t item_size, void *out);

/* The same, as a tensor that borrows it. */
tufa_status *op_scratch_tensor(const op_call *call, tufa_dtype dtype, const tensor_shape *shape,
                               tensor *out);

/* As resource_find, for state that belongs to this node of the model alone. */
tufa_status *op_own_resource(const op_call *call, const object_class *kind, resource_maker *make,
                             const void *context, void **out);

/* The shape rule of an op whose results all have the shape of operand 0. */
tufa_status *op_same_shape(const op_types *types);

/* For shape rules: fails unless operand `index` may have this shape. */
tufa_status *op_expect_shape(const op_types *types, int index, const tensor_shape *shape);
