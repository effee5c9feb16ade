/* An operation that is being described. Its first error waits for TF_FinishOperation. */
#pragma once

#include "compat/graph/graph.h"

/* What was given for one argument. */
typedef struct {
    size_t count;
    bool is_list;
} input_group;

struct TF_OperationDescription {
    TF_Graph *graph;
    mem_arena arena;
    operation_draft draft;
    LIST(input_group) groups;
    LIST(str) colocations;
    tufa_status *error;
};

/* Records the status of `call`, which does not run if there is no description or it has failed. */
#define DESCRIBE(description, call)                                                \
    do {                                                                           \
        if ((description) && !(description)->error) (description)->error = (call); \
    } while (0)

/* The value must last as long as the description. A second value must equal the first. */
tufa_status *description_set(TF_OperationDescription *d, const char *name,
                             const Tf__AttrValue *value);
tufa_status *description_set_value(TF_OperationDescription *d, const char *name, attr_value value);

/* A function, or a list of them. They are copied. */
tufa_status *description_set_calls(TF_OperationDescription *d, const char *name, bool is_list,
                                   Tf__Call **calls, size_t count);

/* Gives its error, if it had one. It accepts NULL. */
tufa_status *description_free(TF_OperationDescription *d);

/* As TF_FinishOperation. */
tufa_status *description_finish(TF_OperationDescription *d, TF_Operation **out);
