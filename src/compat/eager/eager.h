/* Eager execution. An op is compiled as a graph of one node, once for each set of attributes and
 * of operands' dtypes and ranks, and so runs on the same kernels as any model. */
#pragma once

#include "compat/graph/description.h"
#include "compat/session/session.h"
#include "tensorflow/c/eager/c_api.h"

struct TFE_Context {
    object base; /* its ops hold it too, and handles to its resources */
    TF_Graph *graph; /* has the functions, and nodes only while an op is compiled */
    TF_Session *session; /* has the resources and the threads */
    TFE_ContextDevicePlacementPolicy policy;
    pthread_key_t thread_policy; /* points at one that overrides it */

    /* The rest needs the graph's lock. */
    map function_uses; /* to how many times each was added, less those it was removed */
    map compiled; /* to a compiled_op */
    mem_arena cache; /* holds those */
};

struct TFE_TensorHandle {
    object base; /* ops hold their inputs */
    tensor value; /* owned, and not deferred */
    TFE_Context *context; /* of a resource; else NULL */
};

struct TFE_Op {
    TFE_Context *context;
    const Tf__OpDef *signature;
    TF_OperationDescription *description; /* for its device and attributes, and its arena */
    LIST(TFE_TensorHandle *) inputs;
    size_t next_argument;
};

/* Takes over the value, even on failure. `context` is where it was made, or NULL. */
tufa_status *handle_new(tensor *value, TFE_Context *context, TFE_TensorHandle **out);

void eager_drop_inputs(TFE_Op *op);
