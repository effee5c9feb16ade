/* An entry of model A, the entry of model B that stands for it, and which ports go together. */
#pragma once

#include "api/handles.h"
#include "api/pairing.h"

typedef struct {
    const tooling_diff_request *request;
    mem_arena *arena;
    tufa_model *b_model;
    tufa_entry *b_handle;
    const entry *a, *b;
    pairing inputs, outputs;
} model_pair;

/* Every input that B needs has a partner. The caller closes *out, even on failure. */
tufa_status *model_pair_open(const tooling_diff_request *request, mem_arena *arena,
                             model_pair *out);
void model_pair_close(model_pair *p);
