/* Reverse-mode differentiation. Unlike the other passes, it changes what a function gives. */
#pragma once

#include "passes/pass.h"

typedef struct {
    int output_count;
    const char *label; /* tells this gradient from others of the same graph */
    /* If not NULL, it is set for each source, and one with no path stands in for its own zeros. */
    bool *is_connected;
    int kept_count; /* of further results, after the sources, which stay as they are */
} gradient_request;

/* Takes a function that returns some outputs, a gradient for each, and then any sources: values
 * that are floats or variables' handles. Leaves it returning the sources' gradients. */
tufa_status *gradient_build(pass_context *context, const gradient_request *request);

/* The same for a function that returns one output and then the sources. The gradient is of one
 * element of that output, or of its sum if that is -1. */
tufa_status *gradient_of_element(pass_context *context, int64_t element);
