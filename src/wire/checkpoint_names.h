/* How a checkpoint names its files, and the parts of a tensor that was saved in slices. */
#pragma once

#include "base/text.h"
#include "tensor/shape.h"
#include "wire/message.h"

/* NULL if memory ran out. */
static inline char *checkpoint_index_path(mem_arena *arena, const char *prefix) {
    return arena_printf(arena, "%s.index", prefix);
}
static inline char *checkpoint_shard_path(mem_arena *arena, const char *prefix, int shard,
                                          int count) {
    return arena_printf(arena, "%s.data-%05d-of-%05d", prefix, shard, count);
}

/* A box within a tensor. */
typedef struct {
    tensor_shape whole, size;
    int64_t start[LIMIT_RANK];
} checkpoint_part;

/* "4 2 0,2:-" is, of a tensor of shape [4,2], two rows from row 0 on and all columns. */
bool checkpoint_parse_part(str spec, checkpoint_part *part);

bool checkpoint_part_fits(const checkpoint_part *box);

/* A slice's key is the tensor's name, its rank and its extents, in a code that sorts. */
void checkpoint_slice_key(text *key, str name, const Tf__Slice *slice);
