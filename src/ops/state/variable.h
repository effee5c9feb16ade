/* A variable, resource or TF1 reference alike. Safe between threads. */
#pragma once

#include "ops/call.h"

typedef struct variable variable;

/* Of VarHandleOp and VariableV2. */
typedef struct {
    str container, shared_name;
    tufa_dtype dtype;
    tensor_shape shape;
} variable_attrs;

/* Of ReadVariableOp. */
typedef struct {
    tufa_dtype dtype;
} variable_read_attrs;

/* True for an op that gives the same variable every time. An anonymous handle is new each time. */
bool variable_is_named_by(const ir_op *op);

/* Runs a VarHandleOp or VariableV2. */
tufa_status *variable_handle(resource_table *resources, const ir_op *op, tensor *out);

/* The variable that a VarHandleOp or VariableV2 names, or that a handle holds; borrowed. */
tufa_status *variable_named_by(resource_table *resources, const ir_op *op, variable **out);
tufa_status *variable_of(const tensor *handle, variable **out);

/* A new reference to the value, which may be deferred. Later writes do not show in it. */
tufa_status *variable_read(variable *v, tensor *out);

/* The same for folding into a constant: false if there is no value, or it was written after being
 * folded once. The next write bumps the resource table's generation. */
bool variable_freeze(variable *v, tensor *out);

/* With `same_shape`, a value of another shape than the present one is refused. */
tufa_status *variable_assign(variable *v, mem_budget *budget, const tensor *value, bool same_shape);

/* Calls `change` under the variable's lock, on elements that nobody else can see. */
typedef tufa_status *variable_change(const tensor *value, void *context);
tufa_status *variable_update(variable *v, mem_budget *budget, variable_change *change,
                             void *context);

bool variable_is_initialized(variable *v);

/* Drops the value. False if there was none. */
bool variable_clear(variable *v);
