#pragma once

#include "ops/ops.h"

typedef struct {
    int64_t window_size, stride;
    bool magnitude_squared;
} audio_spectrogram_attrs;

typedef struct {
    float upper_frequency_limit, lower_frequency_limit;
    int64_t filterbank_channel_count, dct_coefficient_count;
} mfcc_attrs;
