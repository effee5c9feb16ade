/* How far a signature's outputs move for no more cause than rounding. */
#pragma once

#include "export/check/difference.h"
#include "export/check/trial.h"

/* Each adds what it finds over the runs to `noise`, which has an item for each output. */

/* Runs the source again on inputs that are a little off. It must have no state. */
tufa_status *noise_from_inputs(trial *source, size_t signature, const export_runs *runs,
                               difference *noise);

/* Runs the conversion's model with weights that are a little off, since inputs that are integers
 * cannot be. */
tufa_status *noise_from_weights(const conversion *c, size_t signature, const export_runs *runs,
                                difference *noise);
