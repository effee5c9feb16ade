/* What tufa's own programs need beyond tufa.h. It is not installed, and free to change. */
#pragma once

#include "base/text.h"

/* Receives the IR as text after each pass that was asked for. */
typedef struct {
    const char *pass; /* a pass's name, "import" for before the first, or "all" */
    void (*receive)(void *context, const char *pass, str ir);
    void *context;
} tooling_ir_watcher;

/* The watcher must outlive the model. An unknown pass is an error that lists the known ones. */
tufa_status *tooling_watch_ir(tufa_options *options, const tooling_ir_watcher *watcher);
