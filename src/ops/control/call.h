#pragma once

#include "ops/call.h"

typedef struct {
    int64_t index; /* among the function's clusters, for the executor's plan caches */
} cluster_attrs;
