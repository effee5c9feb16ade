/* Writing a checkpoint: tensors go to a shard as they come, and the index goes last. */
#pragma once

#include <stdio.h>

#include "base/map.h"
#include "tensor/tensor.h"
#include "wire/checkpoint_names.h"

/* It starts as zeros, but for the arena. */
typedef struct {
    mem_arena *arena;
    map entries; /* to Tf__BundleEntry */
    int shard_count;
    int64_t offset; /* in the last shard */
} checkpoint_index;

/* Appends a tensor, which is not deferred, to the last shard. `part` is NULL, or says where it lies
 * in a larger one. The stream remembers a failed write. */
tufa_status *checkpoint_put(checkpoint_index *index, str key, const checkpoint_part *part,
                            const tensor *t, FILE *shard);

/* Takes in the contents of another checkpoint's index, whose shards come after those so far. */
tufa_status *checkpoint_merge(checkpoint_index *index, str contents);

tufa_status *checkpoint_write_index(const checkpoint_index *index, FILE *stream);
