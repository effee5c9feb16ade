/* Beam search over the prefixes of a CTC labelling. The last class is the blank. */
#pragma once

#include "ops/call.h"

typedef struct {
    int64_t *labels, length;
    double log_probability;
} ctc_path;

/* The logits of one sequence. */
typedef struct {
    const double *first;
    int64_t steps, stride, classes;
} ctc_logits;

typedef struct {
    int64_t beam_width, top_paths;
    bool merge_repeated;
} ctc_beam_attrs;

/* Writes `top_paths` paths, the best first, with their labels in the call's scratch arena. */
tufa_status *ctc_beam_search(op_call *call, const ctc_logits *logits, ctc_path *paths);
