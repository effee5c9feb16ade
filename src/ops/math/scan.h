#pragma once

#include <stdbool.h>

/* Of Cumsum, Cumprod and CumulativeLogsumexp. */
typedef struct {
    bool exclusive, reverse;
} scan_attrs;
