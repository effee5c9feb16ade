/* Finds what models need, for any number of threads, and remembers it until their files change.
 *
 * One model at a time is measured, in a process of its own: whatever a stranger's model does to
 * that, the webhook goes on, and the memory comes back. */
#pragma once

#include "kube/model.h"

typedef struct scales scales;

/* A measurement that takes more resident memory than this, unless it is 0, is ended. */
tufa_status *scales_new(int64_t most_bytes, scales **out);

/* No thread may still be waiting. It may be NULL. */
void scales_free(scales *s);

/* At the deadline it gives TUFA_DEADLINE_EXCEEDED, but the measuring goes on for a later call. */
tufa_status *scales_weigh(scales *s, const char *path, model_use use, int64_t deadline,
                          int64_t *bytes);
