/* A .tflite model as it is kept: checked, and with nothing left that points into the file. */
#pragma once

#include "base/map.h"
#include "import/format.h"
#include "import/tflite/options.h"

typedef struct tflite_op tflite_op;
typedef struct tflite_subgraph tflite_subgraph;

/* One level of the tree that a sparse tensor is stored as. */
typedef struct {
    bool is_dense;
    int64_t size; /* of a dense level */
    attr_ints segments, indices; /* of a compressed one */
} tflite_level;

/* The levels visit the axes in `order`. Axis rank + k runs within the blocks of block_axes[k]. */
typedef struct {
    attr_ints order, block_axes;
    tflite_level levels[2 * LIMIT_RANK];
} tflite_sparsity;

/* Where and how the file holds a constant. */
typedef struct {
    uint64_t offset, size; /* the size is 0 for a tensor that is no constant */
    tufa_dtype dtype;
    bool is_int4;
    const tflite_sparsity *sparsity;
} tflite_storage;

/* A float filter is kept as TensorFlow's convolutions take it, and not also as the file has it. */
typedef enum { TFLITE_AS_STORED, TFLITE_AS_HWIO, TFLITE_AS_HWOI } tflite_layout;

/* The permutation that leads from the file's layout to this one. */
const int64_t *tflite_layout_axes(tflite_layout layout);

typedef struct {
    const char *name; /* made unique in the model */
    const tflite_subgraph *subgraph;
    const tflite_op *producer;
    tufa_dtype dtype;
    tensor_shape shape; /* with 1 for an open dimension, and no dimensions for an unknown rank */
    tensor_shape declared;
    attr_floats scales;
    attr_ints zero_points; /* as many as the scales */
    int64_t quantized_axis;
    bool is_variable, is_used;
    tflite_storage storage;
    tflite_layout layout;
    tensor value; /* of a constant that is used */
} tflite_tensor;

typedef struct {
    tflite_tensor **items; /* NULL for an optional operand that is left out */
    int count;
} tflite_tensors;

struct tflite_op {
    int64_t code;
    const char *custom_name; /* NULL for a built-in op */
    tflite_tensors in, out, intermediates;
    tflite_options options;
    str custom_options;
    bool is_folded; /* its result became a constant as the model loaded */
};

struct tflite_subgraph {
    tflite_tensor *tensors;
    tflite_op *ops; /* in the order that they run */
    int tensor_count, op_count;
    tflite_tensors in, out;
};

typedef struct {
    const char **keys;
    tflite_tensors tensors;
} tflite_ports;

typedef struct {
    const char *name;
    tflite_ports in, out;
} tflite_signature;

typedef struct {
    tflite_subgraph *subgraphs;
    tflite_signature *signatures;
    int subgraph_count, signature_count;
    str signature_defs; /* as in import_model */
    map by_name; /* of tflite_tensor */
    map variables; /* by shared name: some tflite_tensor that is assigned to it */
} tflite_graph;

/* Reads everything but the values of constants. The graph lives in the arena. */
tufa_status *tflite_parse(str bytes, mem_arena *arena, tflite_graph *out);

/* Reads the constants that are used into their final form, once each. The arena holds them. */
tufa_status *tflite_load_constants(tflite_graph *graph, const file *f, mem_budget *budget,
                                   mem_arena *arena);

/* Scatters the stored values of a sparse tensor over `dense`, which starts as zeros. */
tufa_status *tflite_densify(const tflite_sparsity *sparsity, const tensor *stored,
                            const tensor *dense);

/* NULL if it is left out, or past the end. */
static inline tflite_tensor *tflite_tensor_at(tflite_tensors list, int index) {
    return index >= 0 && index < list.count ? list.items[index] : NULL;
}

static inline int tflite_index_of(const tflite_tensor *t) {
    return (int)(t - t->subgraph->tensors);
}
