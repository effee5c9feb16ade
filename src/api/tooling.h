/* What tufa's own programs need beyond tufa.h. It is not installed, and free to change. */
#pragma once

#include "base/list.h"
#include "base/text.h"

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

typedef struct {
    tufa_signature signature;
    const char *problem; /* why it cannot run, or NULL */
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
