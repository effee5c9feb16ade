/* A ModelServerConfig, checked and with its defaults filled in. */
#pragma once

#include "serve/models/repository.h"

typedef struct {
    const char *name, *base_path;
    int64_t latest; /* how many of the highest versions to serve */
    bool is_specific; /* only these count: */
    const int64_t *specific;
    size_t specific_count;
    LIST(version_label) labels;
    bool asks_for_logging;
} model_config;

typedef struct {
    bool has_list; /* false for a message with nothing in it */
    LIST(model_config) models; /* in order of name */
} models_config;

/* *out depends only on the arena. */
tufa_status *config_decode_models(str encoded, mem_arena *arena, models_config *out);
