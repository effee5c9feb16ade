/* tufa runs TensorFlow models without TensorFlow.
 *
 *     tufa_model_load  ->  tufa_entry_open  ->  tufa_run  ->  tufa_result_output
 *
 * A function that can fail returns a status: NULL on success, otherwise an error that the caller
 * frees, and then *out is NULL. What a *_free function takes is the caller's to free, and may be
 * NULL; any other result is borrowed. No argument is kept past the call, except a `context`. Any
 * number of threads may use one model and one entry at once. The library never prints, aborts or
 * exits.
 *
 * Within a major version, these functions and the layouts of these structs do not change. Enums
 * may gain values, and tufa_signature fields at its end. */
#ifndef TUFA_TUFA_H
#define TUFA_TUFA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TUFA_API __attribute__((visibility("default")))

/* "MAJOR.MINOR.PATCH". */
TUFA_API const char *tufa_version(void);

/* ---- Errors ---- */

/* Numbered as in TensorFlow and gRPC. */
typedef enum {
    TUFA_OK = 0,
    TUFA_CANCELLED = 1,
    TUFA_INVALID_ARGUMENT = 3,
    TUFA_DEADLINE_EXCEEDED = 4,
    TUFA_NOT_FOUND = 5,
    TUFA_PERMISSION_DENIED = 7,
    TUFA_RESOURCE_EXHAUSTED = 8,
    TUFA_FAILED_PRECONDITION = 9,
    TUFA_OUT_OF_RANGE = 11,
    TUFA_UNIMPLEMENTED = 12,
    TUFA_INTERNAL = 13,
    TUFA_DATA_LOSS = 15,
} tufa_code;

typedef struct tufa_status tufa_status;

TUFA_API tufa_code tufa_status_code(const tufa_status *status);
/* Names the file, node or input and the cause. Valid until the status is freed. */
TUFA_API const char *tufa_status_message(const tufa_status *status);
TUFA_API void tufa_status_free(tufa_status *status);

/* ---- Tensors ---- */

/* Numbered as in TensorFlow. */
typedef enum {
    TUFA_NO_DTYPE = 0,
    TUFA_F32 = 1,
    TUFA_F64 = 2,
    TUFA_I32 = 3,
    TUFA_U8 = 4,
    TUFA_I16 = 5,
    TUFA_I8 = 6,
    TUFA_STRING = 7, /* elements are tufa_string */
    TUFA_C64 = 8,
    TUFA_I64 = 9,
    TUFA_BOOL = 10, /* one byte, 0 or 1 */
    TUFA_QI8 = 11,
    TUFA_QU8 = 12,
    TUFA_QI32 = 13,
    TUFA_BF16 = 14,
    TUFA_QI16 = 15,
    TUFA_QU16 = 16,
    TUFA_U16 = 17,
    TUFA_C128 = 18,
    TUFA_F16 = 19,
    TUFA_RESOURCE = 20, /* resources and variants stay inside a model */
    TUFA_VARIANT = 21,
    TUFA_U32 = 22,
    TUFA_U64 = 23,
} tufa_dtype;

/* TensorFlow's name for the type, such as "float32". */
TUFA_API const char *tufa_dtype_name(tufa_dtype dtype);

/* Any bytes; no terminator is needed or promised. */
typedef struct {
    const char *data;
    size_t size;
} tufa_string;

/* A view of a dense, row-major array. It owns nothing. `data` holds as many elements as the shape
 * says, aligned for their type. In a signature it is NULL, and the rank or a dimension is -1 where
 * the model leaves it open. */
typedef struct {
    const char *name;
    tufa_dtype dtype;
    int rank;
    const int64_t *shape;
    const void *data;
} tufa_tensor;

/* ---- Models ---- */

typedef struct tufa_options tufa_options;

TUFA_API tufa_status *tufa_options_new(tufa_options **out);
/* Sets one option from its text. They mean what the flags of `tufa run` mean:
 *   "tags"        which metagraph, as "serve,gpu". Default: the only one, or else "serve".
 *   "signature"   the model's default signature, and the only one whose weights are read while
 *                 loading. Default: "serving_default" or else the only one, and all are read.
 *   "threads"     threads for one run. Default: the cores that affinity and cgroup quota allow.
 *   "devices"     divides those threads into devices that each run a share of a batch's rows.
 *                 An entry then opens only if its rows are independent.
 *   "reference"   "true" runs plain kernels with no optimising pass.
 *   "max-memory"  a cap on all that the model, its entries and its runs hold, as "512M" or "4G".
 *   "timeout"     a cap in seconds on loading, on opening an entry, and on each run.
 *   "allow-read"  the folder that the model may read, links resolved. Default: its own.
 *   "const"       "NAME=VALUE" fixes an input, such as "is_training=false". It may be repeated. */
TUFA_API tufa_status *tufa_options_set(tufa_options *options, const char *name, const char *value);
TUFA_API void tufa_options_free(tufa_options *options);

/* Returns nonzero to end the call that asks, which then fails with TUFA_CANCELLED. */
typedef int tufa_interrupt(void *context);

/* Has each long call ask about ten times a second: loading, opening, running and converting, for
 * models that are given these options. Any thread that is working on the call may be the one that
 * asks, and the caller's always does. `context` must outlive those models and their entries. */
TUFA_API void tufa_options_set_interrupt(tufa_options *options, tufa_interrupt *interrupt,
                                         void *context);

typedef struct tufa_model tufa_model;

/* Opens a SavedModel folder or a model file, recognised by content. `options` may be NULL. */
TUFA_API tufa_status *tufa_model_load(const char *path, const tufa_options *options,
                                      tufa_model **out);
/* The model's entries keep what they need, so the order of freeing does not matter. */
TUFA_API void tufa_model_free(tufa_model *model);

typedef struct {
    const char *name;
    const tufa_tensor *inputs;
    size_t input_count;
    const tufa_tensor *outputs;
    size_t output_count;
} tufa_signature;

/* Signatures in order of name, valid as long as the model is; NULL past the last. A GraphDef has
 * one, "serving_default", from its placeholders to its sinks. */
TUFA_API const tufa_signature *tufa_model_signature(const tufa_model *model, size_t index);

/* ---- Running ---- */

/* A compiled way through a model, from some inputs to some outputs. */
typedef struct tufa_entry tufa_entry;

/* Compiles a signature. NULL means the model's default. */
TUFA_API tufa_status *tufa_entry_open(tufa_model *model, const char *signature, tufa_entry **out);

/* The same, with other inputs or outputs. `feeds` and `fetches` are NULL-terminated lists of the
 * signature's keys or of tensor names such as "dense/Relu:0"; NULL keeps the signature's own. */
TUFA_API tufa_status *tufa_entry_open_tensors(tufa_model *model, const char *signature,
                                              const char *const *feeds, const char *const *fetches,
                                              tufa_entry **out);

/* An entry with the inputs of `entry`, which gives the gradient of that entry's output `of` with
 * respect to each input in the NULL-terminated list `wrt`, under that input's name. It is the
 * gradient of one `element`, counted in row-major order, or of the output's sum if that is -1.
 * NULL means the only output; and every input that holds floats. */
TUFA_API tufa_status *tufa_entry_open_gradient(const tufa_entry *entry, const char *of,
                                               int64_t element, const char *const *wrt,
                                               tufa_entry **out);

/* What the entry takes and gives. Valid as long as the entry is. */
TUFA_API const tufa_signature *tufa_entry_signature(const tufa_entry *entry);
TUFA_API void tufa_entry_free(tufa_entry *entry);

/* The features that the entry parses from one of its inputs, with their shapes in one record; none
 * unless that input takes serialized tf.Example. Valid as long as the entry is. */
TUFA_API tufa_status *tufa_entry_features(tufa_entry *entry, size_t input, const tufa_tensor **out,
                                          size_t *count);

typedef struct tufa_result tufa_result;

/* Inputs are matched by name; one whose name is NULL is matched by position. An input of another
 * numeric type is converted if every value fits, floats to the nearest. The inputs are only read,
 * and not after the call returns. */
TUFA_API tufa_status *tufa_run(tufa_entry *entry, const tufa_tensor *inputs, size_t input_count,
                               tufa_result **out);

/* Outputs in the order of the entry's signature, valid as long as the result is; NULL past the
 * last. Nothing else shares an output's numbers, so the caller may change them in place. */
TUFA_API const tufa_tensor *tufa_result_output(const tufa_result *result, size_t index);
TUFA_API void tufa_result_free(tufa_result *result);

/* ---- Kernels for ops that tufa lacks ---- */

/* One run of one node. It and all that it lends are valid until the kernel returns. */
typedef struct tufa_call tufa_call;

/* Sets each output and returns NULL, or returns an error. Several threads may be in it at once. */
typedef tufa_status *tufa_kernel(tufa_call *call, void *context);

/* Serves the custom ops of this name in a .tflite file, and the nodes of a TensorFlow graph, in
 * models that are loaded or converted with these options. `context` must outlive those. */
TUFA_API tufa_status *tufa_options_add_kernel(tufa_options *options, const char *op,
                                              tufa_kernel *kernel, void *context);

/* NULL past the last. */
TUFA_API const tufa_tensor *tufa_call_input(const tufa_call *call, size_t index);

/* A scalar, or a vector for a list, of the dtype that is asked for; TUFA_NOT_FOUND if the node has
 * no such attribute. NULL for a name gives all of a custom op's options, as the file's bytes. */
TUFA_API tufa_status *tufa_call_attribute(tufa_call *call, const char *name, tufa_dtype dtype,
                                          const tufa_tensor **out);

/* Makes an output with the dtype and shape of `like`, and points *data at its elements for the
 * kernel to fill. If `data` is NULL, as it must be for strings, they are copied from `like`. */
TUFA_API tufa_status *tufa_call_output(tufa_call *call, size_t index, const tufa_tensor *like,
                                       void **data);

/* An error for the kernel to return. The message is copied, and gains the node's name. */
TUFA_API tufa_status *tufa_call_error(const tufa_call *call, const char *message);

/* ---- Converting ---- */

typedef enum {
    TUFA_FOR_CHECKING, /* the source and the written file are compared on it */
    TUFA_FOR_CALIBRATION, /* it shows what ranges integers must cover */
} tufa_batch_use;

/* Examples, matched to a signature's inputs as by tufa_run. They are cut along their first axis if
 * the model takes fewer at a time. */
typedef struct {
    tufa_batch_use use;
    const tufa_tensor *inputs;
    size_t input_count;
    const tufa_tensor *labels; /* each example's class, to measure accuracy; or NULL */
} tufa_batch;

typedef struct tufa_report tufa_report;

/* Writes a model as a .tflite file, unless a check against the source fails. On any failure the
 * output is left as it was. The options may be NULL, and there need be no batches. Beyond those for
 * loading, each flag of `tufa convert` that names no file is an option, such as "quantize", "shape"
 * or "fetch". One that takes no value there takes "true" here. Only this function heeds them. */
TUFA_API tufa_status *tufa_convert(const char *model_path, const tufa_options *options,
                                   const tufa_batch *batches, size_t batch_count,
                                   const char *output_path, tufa_report **out);

/* What was written and how it compares, for people to read. Valid as long as the report is. */
TUFA_API const char *tufa_report_text(const tufa_report *report);
TUFA_API void tufa_report_free(tufa_report *report);

#ifdef __cplusplus
}
#endif

#endif
