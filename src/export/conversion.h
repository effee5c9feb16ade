/* One conversion, and its steps in order. */
#pragma once

#include "export/graph.h"
#include "export/settings.h"
#include "runtime/entry.h"

typedef struct {
    const char *model_path, *output_path;
    const model_options *options;
    const export_settings *settings;
    const string_list *constants; /* "NAME=VALUE" */
    const tufa_batch *batches;
    size_t batch_count;
} export_request;

/* The inputs of one run, in the signature's order. The conversion's arena holds them. */
typedef struct {
    tensor *in;
    tensor labels; /* of no dtype if there are none */
} export_run;
typedef LIST(export_run) export_runs;

typedef struct {
    const char *name;
    selection wanted;
    program_spec spec; /* with the shapes that the file will have */
    import_ports inputs, outputs;
    export_runs checks, calibration; /* the user's */
} export_signature;

typedef struct {
    const export_request *request;
    const export_settings *settings;
    mem_arena arena;
    model *source; /* on the reference path */
    LIST(export_signature) signatures;
    export_model *model; /* what will be written */
    struct export_quantizer *quantizer; /* NULL unless the model has been quantized */
    text *report;
} conversion;

/* Loads the source, and settles the signatures and the shapes of their inputs. */
tufa_status *export_select(conversion *c);

/* Imports a part of the source, and works out its shapes. The caller frees *func, even on failure.
 */
tufa_status *export_infer(conversion *c, const program_spec *spec, ir_func **func);

/* The batch's array for the input at this position, or NULL. */
const tufa_tensor *export_given_for(const tufa_batch *batch, const import_port *port, int position);

/* Gives the user's batches to the signatures that they fit, cut into runs. */
tufa_status *export_bind_batches(conversion *c);

/* Fills the model with float ops, or fails and names each op that has no built-in form. */
tufa_status *export_lower(conversion *c);

/* Finds a size for open inputs at which the model can be prepared. */
tufa_status *export_size_open_inputs(conversion *c);

/* Runs the file and the source, and reports the error of each output. */
tufa_status *export_check(conversion *c);

/* All of them; then it writes the file. */
tufa_status *export_convert(const export_request *request, text *report);
