/* The attributes of the FakeQuant ops. Only the Args ones have min and max. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    float min, max;
    int64_t num_bits;
    bool narrow_range;
} fake_quant_attrs;
