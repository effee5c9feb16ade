/* What REST says of models: a status, metadata, and the list of all. */
#pragma once

#include "serve/models/repository.h"

tufa_status *describe_status(repository *r, const repository_spec *model, mem_arena *arena,
                             text *out);
tufa_status *describe_metadata(repository *r, const repository_spec *model, mem_arena *arena,
                               text *out);
tufa_status *describe_all(repository *r, mem_arena *arena, text *out);
