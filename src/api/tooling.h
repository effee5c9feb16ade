/* What tufa's own programs need beyond tufa.h. It is not installed, and free to change. */
#pragma once

#include <sched.h>

#include "base/list.h"
#include "base/text.h"
#include "data/rows/batching.h"
#include "data/rows/field.h"

/* Receives the IR as text after each pass that was asked for. */
typedef struct {
    const char *pass; /* a pass's name, "import" for before the first, or "all" */
    void (*receive)(void *context, const char *pass, str ir);
    void *context;
} tooling_ir_watcher;

/* The watcher must outlive the model. An unknown pass is an error that lists the known ones. */
tufa_status *tooling_watch_ir(tufa_options *options, const tooling_ir_watcher *watcher);

typedef struct {
    const char *name;
    int64_t count; /* of nodes */
    const char *node; /* one of them, or NULL */
    const char *reason; /* why the op is unsupported, or NULL */
} tooling_tally;

/* The most frequent first. */
typedef LIST(tooling_tally) tooling_tallies;

/* A real value is scale * (integer - zero_point). The scale is 0 where there is no such rule. */
typedef struct {
    float scale;
    int64_t zero_point;
} tooling_quantization;

typedef struct {
    tufa_signature signature;
    const tooling_quantization *input_quantizations, *output_quantizations;
    const char *problem; /* why it cannot run, or NULL */
    field *inputs; /* with the features of any that takes tf.Example */
} tooling_signature;

/* What a model's signatures reach. A node counts once, however many of them share it. */
typedef struct {
    const char *format, *tags;
    LIST(tooling_signature) signatures;
    const char *problem; /* why the model cannot load, or NULL */
    int64_t parameters, parameter_bytes;
    tooling_tallies ops, unsupported;
    tooling_tallies devices; /* where the file places nodes, if it does */
    struct inspector *owner;
} tooling_summary;

/* Describes a model, even one that cannot run, without reading its checkpoint. Of the options only
 * "tags" matters. The caller frees *out even on failure. */
tufa_status *tooling_inspect(const char *path, const tufa_options *options, tooling_summary *out);
void tooling_summary_free(tooling_summary *summary);

/* A step of a plan, or an op that ran outside one. The figures are for one run, and leave out the
 * time of any steps inside it. */
typedef struct {
    const char *node, *op, *kernel;
    tensor_shape shape; /* of its first result */
    double calls, flops, median_ms, min_ms;
    const void *address; /* by which tooling_compiled_graph finds its node */
} tooling_step;

/* One call of a step, or one thread's task within a call. Thread 0 is the caller's. */
typedef struct {
    size_t step;
    int thread;
    bool is_task;
    int64_t start_ns, end_ns;
} tooling_event;

typedef struct {
    const char *kernels; /* the instruction set */
    int threads;
    double peak_gflops; /* of all those threads, on FMAs alone */
    LIST(tooling_step) steps; /* in order of first use */
    LIST(tooling_event) events; /* of one further run, if a trace was wanted */
    bool is_trace_cut;
} tooling_profile;

typedef struct {
    tufa_entry *entry; /* nothing else may run on its model meanwhile */
    const tufa_tensor *inputs;
    size_t input_count;
    int64_t runs; /* at least 1 */
    bool wants_trace;
} tooling_profile_request;

tufa_status *tooling_profile_runs(const tooling_profile_request *request, mem_arena *arena,
                                  tooling_profile *out);

enum { TOOLING_NO_NODE = -1 };

typedef struct {
    int node; /* an earlier one, or none for a constant */
    const char *type, *value; /* the second only of a short constant */
} tooling_operand;

typedef struct {
    const char *op, *name, *attributes;
} tooling_op;

typedef enum {
    TOOLING_OP,
    TOOLING_INPUT,
    TOOLING_OUTPUT,
    TOOLING_WEIGHT, /* a variable, or an op on variables and constants alone */
    TOOLING_UNSUPPORTED,
} tooling_node_kind;

typedef struct {
    tooling_node_kind kind;
    tooling_op what;
    LIST(tooling_op) fused; /* the ops that it does as one, if several */
    int parent, region; /* the earlier loop or branch that holds it, or none; and which part does */
    LIST(tooling_operand) operands;
    const char *results; /* their types */
    int64_t result_bytes, weight_bytes; /* as far as shapes are known */
} tooling_node;

/* A graph for people to look at: calls are inlined, and constants are only operands. */
typedef struct {
    mem_arena *arena; /* which the caller sets, and which holds the rest */
    LIST(tooling_node) nodes;
    int64_t weight_bytes, arena_bytes; /* of all constants; of the plan that needs the most */
    int *step_nodes; /* for each step of the profile */
} tooling_graph;

/* Fills *out, which must outlive the model, when its first entry is imported. So there is a graph
 * even if that entry does not compile. */
void tooling_watch_source(tufa_options *options, tooling_graph *out);

/* The entry as compiled, with the plans of its latest run. The profile may be empty. */
tufa_status *tooling_compiled_graph(const tufa_entry *handle, const tooling_profile *profile,
                                    tooling_graph *out);

typedef LIST(const char *) tooling_names;

typedef struct {
    tufa_entry *a;
    const char *a_path, *b_path;
    const tufa_options *options;
    bool has_fetches; /* A's outputs were chosen, so B's are those of the same names */
    tooling_names pairs; /* "KEY_OF_A=KEY_OF_B" */
    const tufa_batch *batches; /* for A; with none, inputs are made up */
    size_t batch_count;
    double atol, rtol; /* negative for what suits each output's dtype */
} tooling_diff_request;

typedef struct {
    const char *a, *b; /* its keys; one is NULL if only the other model has it */
    const char *words; /* the figures, for people */
    bool is_close, is_compared; /* there are no figures if it is missing or misshapen */
    int64_t count, unequal;
    double worst, largest, rms_share, allowed;
} tooling_difference;

typedef struct {
    int64_t runs;
    LIST(tooling_difference) inputs, outputs; /* the first have only keys */
} tooling_diff;

/* Loads B, runs both on the same inputs, and measures B's outputs against A's. */
tufa_status *tooling_diff_models(const tooling_diff_request *request, mem_arena *arena,
                                 tooling_diff *out);

/* What tufa_model_signature does not say of an input or output. */
typedef struct {
    const char *key, *tensor;
    tufa_dtype dtype;
    tensor_shape declared, accepted; /* a .tflite input takes more than it declares */
    bool has_default;
} tooling_port;

tooling_port tooling_describe_port(const tufa_model *m, size_t signature, bool is_input,
                                   size_t index);

/* Each SignatureDef as the file has it, in an encoded message whose first field maps their names to
 * them. It is empty if the file has none. */
str tooling_signature_defs(const tufa_model *m);

/* If it is a .tflite file, whose SignatureDefs only rename the ports of its one signature. */
bool tooling_is_lite(const tufa_model *m);

/* As tufa_entry_open_tensors, but the inputs' declared shapes are neither checked nor relied on. */
tufa_status *tooling_entry_open_any_shape(tufa_model *m, const char *signature,
                                          const char *const *feeds, const char *const *fetches,
                                          tufa_entry **out);

typedef struct {
    int64_t deadline; /* by clock_now, in place of the option "timeout" */
    const _Atomic bool *is_called_off; /* any thread may set it, to the same effect; or NULL */
} tooling_until;

/* As tufa_run. */
tufa_status *tooling_run_until(tufa_entry *handle, const tufa_tensor *inputs, size_t input_count,
                               tooling_until until, tufa_result **out);

/* A field for each of the entry's inputs, with the features of any that takes tf.Example. */
tufa_status *tooling_input_fields(const tufa_entry *handle, mem_arena *arena, field **out);

/* Whether the entry's rows may be run in batches, given how each input will be fed. */
tufa_status *tooling_analyse_rows(const tufa_entry *handle, const batching_input *inputs,
                                  mem_arena *arena, batching_verdict *out);

/* Calls `work` once for each of the model's threads, at the same time as far as they are free. Runs
 * that it makes stay on their own thread. */
int tooling_threads(const tufa_entry *handle);
void tooling_on_each_thread(const tufa_entry *handle, void (*work)(void *context), void *context);

/* A set of cores with its threads and spare arenas, which any number of models may share. */
typedef struct device tooling_device;

/* As "threads" and "devices" ask. Models keep their device, so it may be freed at any time. */
tufa_status *tooling_device_new(const tufa_options *options, tooling_device **out);
void tooling_device_free(tooling_device *d);

/* Frees the arenas that it keeps between runs, which may be sized for a model that has gone. */
void tooling_device_trim(tooling_device *d);

/* One of the devices that a parallel one is divided into, which it owns; NULL past the last. */
tooling_device *tooling_device_part(const tooling_device *d, int index);

/* Models that are loaded with these options run on `d`, whatever "threads" and "devices" say. */
tufa_status *tooling_use_device(tufa_options *options, tooling_device *d);

typedef struct {
    const char *kernels; /* the instruction set */
    int threads;
    cpu_set_t cores;
} tooling_device_facts;

tooling_device_facts tooling_device_describe(const tooling_device *d);

typedef struct {
    const char *name; /* of a signature */
    const char *problem; /* why it does not compile, or which file it may not touch; or NULL */
    tufa_code code;
} tooling_rehearsal;

typedef struct {
    int64_t resident_bytes; /* weights, tables, programs and plans, of every signature */
    int64_t run_bytes; /* that one run adds, with its inputs and outputs both encoded and decoded */
    int64_t loading_bytes; /* the peak until each signature has run once */
    bool is_guess; /* an input has other open dimensions, or an op refused made-up inputs */
    LIST(tooling_rehearsal) signatures;
} tooling_estimate;

/* From the model's plans for `batch` rows, without reading its large weights. It fails if the model
 * would not load, except for damage within those. */
tufa_status *tooling_estimate_memory(const char *path, const tufa_options *options, int64_t batch,
                                     mem_arena *arena, tooling_estimate *out);

/* Fails if the default signature could not be served, or none could. */
tufa_status *tooling_estimate_check(const tooling_estimate *estimate);

/* The peak, with so many runs at once. */
int64_t tooling_estimate_total(const tooling_estimate *estimate, int64_t runs);
