#pragma once

#include <stdbool.h>

/* Of Equal and NotEqual. If it is false, operands that do not broadcast give one scalar. */
typedef struct {
    bool incompatible_shape_error;
} equal_attrs;
