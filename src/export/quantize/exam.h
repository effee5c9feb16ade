/* Judging a quantized model by its outputs. */
#pragma once

#include "export/quantize/quantizer.h"

/* Settles the runs, and the answers that are expected of them. It does so only once. */
tufa_status *exam_prepare(quantizer *q);

/* Writes the model, reads it back and runs it. *worst is what --max-error bounds. The findings are
 * appended to `report`, unless that is NULL. */
tufa_status *exam_take(quantizer *q, const export_model *m, double *worst, text *report);
