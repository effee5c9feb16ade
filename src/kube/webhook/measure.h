#pragma once

#include <stdatomic.h>

#include "kube/model.h"

/* model_measure in a child process. That is ended if it takes over five minutes, if it holds more
 * than `most_bytes` (unless that is 0), or once *is_cancelled. */
tufa_status *measure_apart(const char *path, model_use use, int64_t most_bytes,
                           const atomic_bool *is_cancelled, int64_t *bytes);
