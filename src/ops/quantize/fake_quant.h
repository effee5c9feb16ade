/* The attributes of the FakeQuant ops. Only the Args ones have min and max. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    float min, max;
    int64_t num_bits;
    bool narrow_range;
} fake_quant_attrs;

/* A range moved so that zero is on its grid. */
typedef struct {
    float min, max, step, inverse_step;
    float zero; /* in steps from `min` */
    bool is_unset; /* both ends were zero */
} fake_quant_grid;

fake_quant_grid fake_quant_grid_of(const fake_quant_attrs *attrs, float min, float max);
