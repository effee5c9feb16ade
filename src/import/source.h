/* A TensorFlow graph as its file has it, in compact form. Nothing in it is judged until an entry
 * reaches it, and a function is not even decoded before then. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "import/structural.h"
#include "wire/message.h"

/* ---- Attributes ---- */

typedef struct source_attr source_attr;
typedef ATTR_LIST(source_attr) source_attrs;

/* A function by name, with values for the placeholders among its nodes' attributes. */
typedef struct {
    const char *name;
    source_attrs attrs;
} source_call;
typedef ATTR_LIST(source_call) source_calls;

struct source_attr {
    const char *name;
    enum { SOURCE_VALUE, SOURCE_CALLS, SOURCE_PLACEHOLDER, SOURCE_FAULT } form;
    union {
        attr_value value;
        source_calls calls;
        const char *placeholder;
        struct {
            tufa_code code;
            const char *message;
        } fault;
    };
};

/* The result depends only on the arena. `_output_shapes` is left out, unless `with_shapes`. */
tufa_status *source_attrs_read(Tf__Attr *const *protos, size_t count, bool with_shapes,
                               mem_budget *budget, mem_arena *arena, source_attrs *out);

/* Replaces the placeholders that `bindings` has values for. */
tufa_status *source_attrs_bind(source_attrs *attrs, source_attrs bindings, mem_arena *arena);

/* Fills an op's struct, which borrows from `attrs`. Those that the table lacks are ignored. */
tufa_status *source_attrs_to_struct(source_attrs attrs, const attr_table *table, mem_arena *arena,
                                    void **out);

/* Each gives NULL if there is no such attribute. The second gives the C type of the kind. */
const source_attr *source_attr_find(source_attrs attrs, str name);
const void *source_attr_value(source_attrs attrs, const char *name, attr_kind kind);

static inline tufa_dtype source_attr_dtype(source_attrs attrs, const char *name) {
    const tufa_dtype *dtype = source_attr_value(attrs, name, ATTR_DTYPE);
    return dtype ? *dtype : TUFA_NO_DTYPE;
}

/* A tensor in the form that constants take, held by the arena. */
tufa_status *source_tensor_read(const Tf__Tensor *proto, mem_budget *budget, mem_arena *arena,
                                const tensor **out);

/* ---- Nodes ---- */

typedef struct source_function source_function;

/* What an op's name stands for. */
typedef struct {
    const char *name;
    op_role role;
    const op_def *def; /* for ROLE_OP */
    const structural_op *structural;
    source_function *function; /* if the name is a function's */
} source_op;

typedef struct {
    const char *name, *device;
    const source_op *op;
    const char *const *inputs; /* as written */
    int input_count;
    int index; /* in its body */
    source_attrs attrs;
    bool is_ambiguous; /* another node has the same name */
} source_node;

typedef struct {
    LIST(source_node *) nodes;
    map by_name;
} source_body;

/* An input as written: "node", "node:1" or "^node"; in a function, "argument" or "node:output:1".
 */
typedef struct {
    str node, output;
    int index;
} source_name;

enum { CONTROL_EDGE = -1 }; /* in place of an output's index */

source_name source_parse_name(const char *name);

/* TUFA_NOT_FOUND if there is none. */
tufa_status *source_find_node(const source_body *body, str name, source_node **out);

/* ---- Functions and graphs ---- */

typedef struct {
    const char *name, *tensor;
} source_result;

struct source_function {
    const char *name;
    str encoded; /* owned; freed once the rest is filled in, unless the graph is exported */
    bool is_decoded;
    source_body body; /* it starts with a placeholder for each parameter */
    int param_count;
    LIST(source_result) results;
    LIST(const char *) targets;
    bool has_own_gradient;
};

typedef struct source_graph {
    object base;
    pthread_mutex_t lock; /* recursive; held while the graph grows, and while an entry reads it */
    mem_arena arena;
    mem_budget *budget;
    map ops, functions;
    str op_list; /* an encoded OpList, or empty: see unknown.h */
    map custom_gradients; /* see custom_gradients.h */
    LIST(source_function *) library;
    source_body body;
    int producer; /* the version of the format that was written */
    bool is_exported; /* it is written out again, and the messages it reads are not its own */
} source_graph;

/* An empty one, which `owner` holds. */
tufa_status *source_graph_new(mem_budget *budget, mem_arena *owner, source_graph **out);

/* From a Graph message. `owner` holds the result, which does not depend on the message. Large
 * nodes and functions are discarded from the message as they are read, so that weights are never
 * all resident twice. */
tufa_status *source_graph_read(wire_message message, mem_budget *budget, mem_arena *owner,
                               source_graph **out);

/* Safe between threads. */
tufa_status *source_find_function(source_graph *graph, const char *name,
                                  const source_function **out);

/* ---- Growing: while the graph is loaded, or with its lock held ---- */

tufa_status *source_add_node(source_graph *graph, const Tf__Node *proto, source_node **out);
tufa_status *source_add_functions(source_graph *graph, wire_messages functions, mem_arena *scratch);

/* Takes back the latest nodes. */
void source_truncate(source_graph *graph, size_t node_count);

/* A node of the same name gives up its place, and is itself left as it was. */
tufa_status *source_put_node(source_graph *graph, const char *name, const char *op,
                             const char *const *inputs, int input_count, source_node **out);
tufa_status *source_put_constant(source_graph *graph, const char *name, const tensor *value);
