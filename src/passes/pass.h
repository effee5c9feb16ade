/* Passes turn IR into IR with the same meaning; a pipeline is a list of them. */
#pragma once

#include "ops/call.h"

/* Sees the function after each pass. */
typedef struct {
    tufa_status *(*after)(void *context, const char *pass, const ir_func *func);
    void *context;
} pass_observer;

typedef struct {
    ir_func *func;
    resource_table *resources; /* the model's variables; NULL leaves them alone */
    ir_func *const *peers; /* others that may write them, up to a NULL; or NULL */
    pass_observer observer;
    void *state; /* what the running pass gave to pass_sweep */
} pass_context;

/* Gives the replacement for the op's one result, or NULL having built nothing. A rule without a
 * root is tried on every op that has one result and no effects. */
typedef struct {
    const op_def *root;
    ir_value *(*rewrite)(ir_builder *b, const ir_op *op);
} pass_rule;

/* Looks at one sound, freshly typed op, with the builder placed before it. Gives true once it has
 * replaced every result, or changed the op in place. It may not erase ops or move those of the
 * op's own block. Errors go to the builder. */
typedef bool pass_visitor(pass_context *context, ir_builder *b, ir_op *op);

/* A table of rules, a visitor or both, for one sweep. A pass that needs more than that has a
 * `run`. Dead code goes after every pass. */
typedef struct {
    const char *name;
    const pass_rule *rules;
    size_t rule_count;
    pass_visitor *visit;
    tufa_status *(*run)(pass_context *context);
} pass_def;

#define PASS_OF_RULES(pass_name, table) \
    { .name = (pass_name), .rules = (table), .rule_count = COUNT_OF(table) }

/* For a pass's `run`: offers every op to the rules and visitor, in order and regions included.
 * Ops that these build are offered in their turn, and ops that they leave unused are erased. */
tufa_status *pass_sweep(const pass_def *pass, pass_context *context, void *state);

/* Pipelines end with NULL. */
extern const pass_def *const pass_pipeline_reference[]; /* only what the interpreter needs */
extern const pass_def *const pass_pipeline_drop_branches[]; /* those that never run */
extern const pass_def *const pass_pipeline_entry[]; /* once per entry, on symbolic shapes */
extern const pass_def *const pass_pipeline_specialise[]; /* once per plan, on concrete ones */

/* For .tflite: the first on every signature, and then the second on each, with all as peers. */
extern const pass_def *const pass_pipeline_export_first[];
extern const pass_def *const pass_pipeline_export_second[];

/* Leaves the function numbered. */
tufa_status *pass_run_pipeline(const pass_def *const *pipeline, pass_context *context);

/* Every pass in turn; NULL past the last. */
const pass_def *pass_at(size_t index);
