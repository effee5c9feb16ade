#pragma once

#include "import/import.h"

/* The `variables` of every format whose graph is a source_graph. */
tufa_status *variables_reached(const import_model *model, const import_entry *entry,
                               mem_arena *arena, import_variables *out);
