#pragma once

#include "ir/attr.h"

typedef struct {
    attr_floats boundaries;
} bucketize_attrs;
