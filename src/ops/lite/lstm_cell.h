#pragma once

#include "ops/lite/quant.h"

/* The cell takes its gates, before their activations, in Q3. */
#define LITE_GATE_SCALE 0x1p-12f

typedef struct {
    float cell_scale; /* a power of two */
    float cell_clip; /* 0 for none */
    lite_quant hidden;
} lite_lstm_cell_attrs;

/* The attributes in fixed point. */
typedef struct {
    int bits; /* integer bits of the cell */
    int32_t clip; /* 0 for none */
    fixed_multiplier to_hidden;
} lite_cell_numbers;

lite_cell_numbers lite_cell_numbers_of(const lite_lstm_cell_attrs *a);
