/* Which outputs depend on random ops, and so cannot be compared. */
#pragma once

#include "export/graph.h"

/* A flag for each output of a signature. It errs towards true. */
tufa_status *chance_of_outputs(export_model *m, size_t signature, mem_arena *arena, bool **out);
