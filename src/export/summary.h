/* What a converted model takes, gives and is made of, for its report. */
#pragma once

#include "export/graph.h"

tufa_status *export_summarise(const export_model *m, text *out);
