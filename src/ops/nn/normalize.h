#pragma once

#include <stdbool.h>

typedef struct {
    float epsilon;
    bool centred; /* layer norm; else RMS norm */
} normalize_attrs;
