/* Watching a model's tensors as it runs on the tuned kernels, within loops and branches too. A
 * probe is a custom op that has operands and no result. */
#pragma once

#include "export/check/trial.h"
#include "export/quantize/draft.h"

typedef struct {
    void (*see)(void *context, size_t index, const tensor *operands);
    void *context;
} probe_watcher;

/* The probe follows the value and takes it; and then `other`, unless that is NULL. */
tufa_status *probe_add(quant_draft *d, quant_value *v, export_tensor *other, size_t index);

/* Finishes the draft, and runs each signature on its own list. Tensors lose their ids. */
tufa_status *probe_run(const conversion *c, quant_draft *d, const export_runs *runs,
                       probe_watcher watcher);
