/* Storing pruned weights without their zeros. */
#pragma once

#include "base/text.h"
#include "export/graph.h"

/* Encodes each weight that this makes smaller, and reports what was saved. */
tufa_status *export_sparsify(export_model *m, text *report);
