/* Model files into IR. Nothing outside this folder knows which format a model came from. */
#pragma once

#include "base/file.h"
#include "base/list.h"
#include "ir/ir.h"

/* An input or output of an entry. */
typedef struct {
    const char *key; /* what the caller calls it */
    const char *tensor; /* its name in the graph, in canonical form: "dense/Relu:0" */
    tufa_dtype dtype; /* TUFA_NO_DTYPE for an output whose type the file does not state */
    tensor_shape shape; /* as declared, with DIM_UNKNOWN where open */
    const tensor *value; /* for an input that need not be given: what to feed; else NULL */
    bool is_resizable; /* an input that takes any dimensions, and only the rank as declared */
    float scale; /* of integers that stand for (code - zero_point) * scale; else 0 */
    int64_t zero_point;
} import_port;

/* What is known of the shape of anything that may be fed to this input. */
tensor_shape import_accepted_shape(const import_port *port);

typedef struct {
    const import_port *items;
    int count;
} import_ports;

/* Feeds, fetches and targets: the unit of compilation. */
typedef struct {
    const char *name;
    import_ports inputs, outputs;
    const char *const *targets; /* nodes that run for their effects */
    int target_count;
    bool is_setup; /* it may leave out unsupported ops that only prepare other such ops */
    bool is_for_gradient; /* custom gradients are imported too, as ops/control/gradient_marks.h */
} import_entry;

typedef struct {
    mem_arena arena;
    const char *format; /* "SavedModel", "GraphDef", "TFLite" */
    const char *folder; /* of a SavedModel; else NULL */
    const char
        *readable; /* where the model may read files: that or a wider one; NULL for nowhere */
    const char *tags; /* of the chosen metagraph, with commas between */
    const import_entry *signatures; /* by name; their ports by key */
    int signature_count;
    str signature_defs; /* the file's own, as an encoded SignatureMap; or empty */
    /* What loading must run, in order: restore, then init. Each of their inputs has a value. */
    const import_entry *setup;
    int setup_count;
    mem_budget *budget;
    const struct import_format *reader;
    void *graph; /* the reader's own */
} import_model;

struct source_graph;

/* For a caller that keeps a SavedModel's graph itself. It is given the chosen metagraph. */
typedef struct import_keeper {
    tufa_status *(*read)(struct import_keeper *self, str meta_graph, struct source_graph **out);
} import_keeper;

typedef struct {
    file *opened; /* if not NULL, it is read in place of the path */
    const char *tags, *readable; /* as the options "tags" and "allow-read"; NULL for the defaults */
    import_keeper *keeper; /* or NULL */
    struct source_graph *graph; /* for a model that has no file */
} import_options;

/* After this the model is only read, so the
 * functions below are safe between threads. */
tufa_status *import_open(const char *path, const import_options *options, mem_budget *budget,
                         import_model **out);

/* A model with no signatures, over a graph that may still grow. */
tufa_status *import_of_graph(struct source_graph *graph, import_model **out);

void import_free(import_model *model);

/* The memory that it takes, apart from what its budget counts. */
size_t import_bytes(const import_model *model);

/* Looks up a tensor by a name that a user typed, which becomes the key. It is TUFA_NOT_FOUND if
 * there is none. Only a placeholder has a declared shape. */
tufa_status *import_find_tensor(const import_model *model, const char *name, mem_arena *arena,
                                import_port *out);

/* The placeholders that the entry reaches and does not feed. */
tufa_status *import_unfed(const import_model *model, const import_entry *entry, mem_arena *arena,
                          import_ports *out);

/* Ops that name variables, with their attributes and origins but no operands or results. */
typedef LIST(ir_op) import_variables;

/* Adds those that the entry may reach and a checkpoint may hold. */
tufa_status *import_find_variables(const import_model *model, const import_entry *entry,
                                   mem_arena *arena, import_variables *out);

/* What the entry reaches, cut at its inputs, as a function from its inputs to its outputs. Calls
 * are regions, and nodes with no definition are _Unsupported ops. Unknown dimensions of inputs
 * become symbols. The caller frees *out, which does not depend on the model. */
tufa_status *import_to_ir(const import_model *model, const import_entry *entry, ir_func **out);
