/* A .tflite model on its way to a file: LiteRT's own ops and tensors, which the steps after
 * lowering edit. A subgraph's tensors are whichever its nodes and ends mention. */
#pragma once

#include "import/tflite/builtins.h"

typedef struct export_node export_node;

typedef struct {
    const char *name; /* the writer makes it unique, and gives inputs and outputs the first pick */
    tufa_dtype dtype;
    tensor_shape shape; /* a dimension that is not known is open */
    int64_t open_size; /* of an input, until it is resized; see export_closed */
    tensor value; /* of a constant, never deferred; of a sparse one, only what is stored */
    attr_floats scales;
    attr_ints zero_points; /* as many as the scales */
    int64_t quantized_axis;
    const tflite_sparsity *sparsity;

    /* Set by export_number. */
    int id; /* dense within the subgraph */
    int use_count; /* as an operand or an output */
    export_node *producer;
} export_tensor;

typedef LIST(export_tensor *) export_tensors;

struct export_node {
    int code; /* TFLITE_ADD and so on */
    tflite_options options;
    const char *custom_name;
    str custom_options;
    export_tensors in, out; /* an operand that is left out is NULL */
    ir_origin origin;
};

typedef struct {
    const char *name;
    LIST(export_node *) nodes; /* in the order that they run */
    export_tensors in, out;
    export_tensors tensors; /* by id; set by export_number */
} export_subgraph;

/* Subgraph i is signature i, whose keys are the names of its inputs and outputs. Each of those is a
 * tensor of its own, and none is a constant. The subgraphs after them are branches, loops and the
 * one that gives variables their first values. */
typedef struct {
    mem_arena arena; /* holds everything, constants too */
    LIST(export_subgraph *) subgraphs;
    size_t signature_count;
    str placement; /* metadata: where each op should run; or empty */
} export_model;

static inline bool export_is_constant(const export_tensor *t) { return t && t->value.dtype; }

/* NULL if it is left out, or past the end. */
static inline export_tensor *export_operand(const export_node *node, size_t index) {
    return index < node->in.count ? node->in.items[index] : NULL;
}

static inline const char *export_op_name(const export_node *node) {
    return node->custom_name ?: tflite_builtin_name(node->code);
}

/* For messages. */
static inline const char *export_node_name(const export_node *node) {
    return node->origin.node ?: node->out.count ? node->out.items[0]->name : "";
}

/* The shape with one row if those are open, and `size`, or at least 1, for other open dimensions.
 */
tensor_shape export_closed(tensor_shape shape, int64_t size);

/* The name is borrowed. */
tufa_status *export_new_tensor(export_model *m, const char *name, tufa_dtype dtype,
                               const tensor_shape *shape, export_tensor **out);

/* The model takes a reference to the value, which may be deferred or borrowed. */
tufa_status *export_new_constant(export_model *m, const char *name, const tensor *value,
                                 export_tensor **out);

/* A static shape, as the constant that RESHAPE takes. */
tufa_status *export_new_shape(export_model *m, const tensor_shape *shape, export_tensor **out);

/* Appends a node with its default options. Either tensor may be NULL, for none. */
tufa_status *export_add_node(export_model *m, export_subgraph *g, int code, export_tensor *operand,
                             export_tensor *result, export_node **out);

/* Moves the last node to the front. */
void export_run_first(export_subgraph *g);

/* Appends a subgraph, whose index is then one less than the count. */
tufa_status *export_add_subgraph(export_model *m, const char *name, export_subgraph **out);

/* Lists the tensors, and sets their ids, producers and uses. They hold until the next change. */
tufa_status *export_number(export_model *m, export_subgraph *g);
