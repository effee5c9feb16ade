/* Runs a function: the interpreter takes the ops between clusters, and plans take the clusters. */
#pragma once

#include "passes/pass.h"
#include "runtime/device.h"

typedef struct executor executor;

/* Makes its own copy of the block, which leaves behind what passes erased and the constants that
 * those ops held. The observer sees the passes that specialise each plan. */
tufa_status *executor_new(const ir_block *block, device *d, pass_observer observer, executor **out);
void executor_free(executor *e);

/* As op_run_block. */
tufa_status *executor_run(executor *e, op_env *env, tensor *args, tensor *results);

/* For tools, while nothing runs: the block, and the plan by which one of its clusters last ran, or
 * NULL. */
const ir_block *executor_body(const executor *e);
const struct plan *executor_latest_plan(const executor *e, const ir_op *cluster_op);
