/* Stand-ins for nodes that tufa cannot run. They are judged only after the passes, since a branch
 * that folds away takes its ops with it. */
#pragma once

#include "ops/call.h"

typedef struct {
    str op; /* the node's op */
    int64_t results;
} unsupported_attrs;
