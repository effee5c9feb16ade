/* From a source graph to IR. */
#pragma once

#include "import/import.h"

/* The `build` of every format whose graph is a source_graph. */
tufa_status *emit_entry(const import_model *model, const import_entry *entry, ir_func *func);
