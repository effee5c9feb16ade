/* TensorFlow's checkpoints: PREFIX.index, and the shards PREFIX.data-00000-of-00001 and so on. */
#pragma once

#include "tensor/tensor.h"
#include "wire/checkpoint_names.h"

/* A counted object. It keeps its files open, and is safe between threads. */
typedef struct checkpoint checkpoint;
extern const object_class checkpoint_class;

/* The files must lie within `folder`. The caller releases *out. */
tufa_status *checkpoint_open(const char *folder, const char *prefix, checkpoint **out);

/* A deferred tensor, which is read and checksummed on first use. `part` is NULL for all of it. The
 * caller releases *out. */
tufa_status *checkpoint_tensor(checkpoint *c, str key, const checkpoint_part *part,
                               mem_budget *budget, tensor *out);
