/* A loaded model: its source graph, its state and the device it runs on. A counted object, shared
 * between threads. */
#pragma once

#include "import/import.h"
#include "passes/pass.h"

typedef struct {
    import_options import;
    const char *signature; /* NULL for all */
    int threads; /* 0 for every usable core */
    int devices; /* into which the threads are divided; 0 for one */
    struct device *device; /* to share with other models, in place of those two; or NULL */
    const struct user_kernel *kernels; /* a list, or NULL */
    bool reference;
    size_t max_memory; /* 0 for no cap */
    mem_budget *budget; /* for tensors alone, in place of that; or NULL */
    int64_t timeout_ns; /* 0 for none */
    caps_interrupt interrupt;
    pass_observer observer; /* of entries, not of restore and init */
} model_options;

typedef struct {
    object base;
    model_options options; /* without its strings */
    import_model *source;
    resource_table resources;
    mem_budget *budget;
    struct device *device;
    struct profiler *profiler; /* only while a tool profiles it */
} model;

/* Reads the model, and runs its restore and init ops. Without a path, the model is the graph among
 * the options. The caller releases *out. */
tufa_status *model_load(const char *path, const model_options *options, model **out);

/* By name; NULL means "serving_default" or the only one. The error lists the choices. */
tufa_status *model_find_signature(const model *m, const char *name, const import_entry **out);

/* For work that starts now, such as "compiling". */
caps model_caps_from(const model_options *options, mem_budget *budget, const char *work);

caps model_caps(const model *m, const char *work);
