/* A TF_Graph is a source graph that grows, with what a program may ask of it: edges both ways,
 * types, and each node as it would be written out. Operations come after their inputs, but for the
 * back edges of loops.
 *
 * The functions here need the graph's lock, which is recursive. */
#pragma once

#include "compat/values.h"
#include "import/source.h"
#include "ir/ir.h"
#include "ops/node_def.h"

enum {
    GRAPH_VERSION = 2129, /* of the format, in the TensorFlow that tufa stands in for */
};

typedef LIST(TF_Operation *) operation_list;
typedef LIST(TF_Output) output_list;
typedef LIST(TF_DataType) dtype_list;

typedef struct {
    TF_DataType dtype;
    LIST(TF_Input) consumers;
    ir_type type; /* of a reference, its variable's; set by graph_infer */
    const tensor_shape *held; /* of a resource handle: its variable's shape, or NULL */
} operation_output;

struct TF_Operation {
    TF_Graph *graph;
    const source_node *node;
    Tf__Node *def; /* with its defaults; read its attributes through operation_attr */
    const Tf__OpDef *signature; /* NULL for an op that tufa does not know */
    size_t position, source_count; /* how many operations, and nodes of the source, precede it */
    bool is_loaded; /* it came from a model, and the program did not build it */
    bool follows_loaded; /* it is such a one, or takes data that one had a part in */
    bool follows_switch; /* so it may lie in a branch or a loop */
    const tensor_shape *declared; /* of a placeholder; else NULL */
    const Tf__AttrList *stated_shapes; /* what a file said of the outputs; or NULL */

    TF_Output *inputs;
    const TF_DataType *input_dtypes;
    operation_output *outputs;
    int input_count, output_count;
    operation_list control_inputs, control_outputs;
};

struct TF_Graph {
    object base; /* sessions hold it too */
    mem_arena arena;
    source_graph *source;
    operation_list operations;
    map by_name, signatures, functions;
    LIST(const Tf__Pair *) gradients;
    int min_consumer;
    struct loop_draft *loop; /* of the condition of a loop that is being built */

    ir_func *typing; /* owns what the types point at */
    size_t typed_count; /* of operations */
    int symbol_count;
};

/* Gives the status of `call`, which runs under the lock and may use an arena named `scratch`. */
#define GRAPH_LOCKED(graph, call)                        \
    ({                                                   \
        pthread_mutex_t *lock_ = &(graph)->source->lock; \
        pthread_mutex_lock(lock_);                       \
        tufa_status *outcome_ = WITH_SCRATCH(call);      \
        pthread_mutex_unlock(lock_);                     \
        outcome_;                                        \
    })

#define WITH_SCRATCH(call)                                                  \
    ({                                                                      \
        mem_arena arena_ = {0}, *scratch __attribute__((unused)) = &arena_; \
        tufa_status *result_ = (call);                                      \
        arena_free(&arena_);                                                \
        result_;                                                            \
    })

static inline TF_DataType dtype_referred_to(TF_DataType dtype) {
    return (int)dtype > REFERENCE_OFFSET ? (TF_DataType)(dtype - REFERENCE_OFFSET) : dtype;
}

static inline operation_output *output_at(TF_Output output) {
    return &output.oper->outputs[output.index];
}

/* The dtype of the values; none if tufa does not support it. */
tufa_dtype output_dtype(TF_Output output);

/* "node:0", or "^node" for its CONTROL_EDGE. */
tufa_status *output_name(TF_Output output, mem_arena *arena, const char **out);

/* These fail for what is not part of the graph. */
tufa_status *graph_check_operation(const TF_Graph *graph, const TF_Operation *op);
tufa_status *graph_check_output(const TF_Graph *graph, TF_Output output);

/* Of an op or of one of the graph's functions; *out is NULL if there is neither. */
tufa_status *graph_signature(TF_Graph *graph, const char *name, const Tf__OpDef **out);

/* The same, but then it is TUFA_NOT_FOUND. */
tufa_status *graph_known_signature(TF_Graph *graph, const char *name, const Tf__OpDef **out);

/* ---- Growing ---- */

typedef struct {
    Tf__Node *def; /* its inputs are ignored, and it is spoilt */
    mem_arena *arena; /* of `def`, which is copied unless this is the graph's */
    output_list inputs; /* one with no operation is a back edge, which graph_connect fills in */
    operation_list control_inputs;
    int outputs_used; /* an unknown op has at least so many */
    bool is_loaded;
} operation_draft;

/* Checks the node against its signature, but not its shapes. On failure, call graph_truncate. */
tufa_status *graph_add(TF_Graph *graph, const operation_draft *draft, TF_Operation **out);

/* Sets or replaces an input, before any run has reached it. */
tufa_status *graph_connect(TF_Output from, TF_Input to);

/* Takes back the operations after the first `count`. */
void graph_truncate(TF_Graph *graph, size_t count);

/* Adds to a set, in the arena, the graph's names and the scopes that they lie in. */
tufa_status *graph_names(const TF_Graph *graph, mem_arena *arena, map *taken);
tufa_status *names_add(map *taken, mem_arena *arena, const char *name);

/* A name that is taken becomes the first "name_N" that is not. Then it is taken. */
tufa_status *names_make_unique(map *taken, mem_arena *arena, const char **name);

/* Encoded Function messages. One that the graph has already is left out. */
tufa_status *graph_add_functions(TF_Graph *graph, wire_messages functions, mem_arena *scratch);
tufa_status *graph_add_gradient(TF_Graph *graph, const char *function, const char *gradient);

struct TF_Function {
    text name, encoded;
};

/* From a Function message, which is copied. */
tufa_status *function_new(str encoded, TF_Function **out);

/* ---- Reading ---- */

/* Gives the types to the outputs of every operation that lacks them. Operands that do not fit are
 * errors from position `strict_from` on, and before it leave the shapes unknown. */
tufa_status *graph_infer(TF_Graph *graph, size_t strict_from);

/* For that: the shapes that a call of a function gives, as far as they can be told. */
tufa_status *operation_type_call(TF_Operation *op);

/* These two are complete, and depend on the arena and the graph. */
tufa_status *operation_attr(const TF_Operation *op, const char *name, mem_arena *arena,
                            const Tf__AttrValue **out);
tufa_status *operation_def(const TF_Operation *op, mem_arena *arena, Tf__Node **out);

/* A Graph message. */
tufa_status *graph_export(const TF_Graph *graph, text *out);

/* As compat_buffer_fill. */
tufa_status *buffer_fill_message(TF_Buffer *buffer, const ProtobufCMessage *message);
