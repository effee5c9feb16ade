/* --shard I/N: one of N consecutive stretches of the rows, for jobs on many machines. */
#pragma once

#include "cli/feed.h"

typedef struct {
    int64_t index, count; /* no count if the flag was not given */
} shard;

tufa_status *shard_from_flag(const cli_args *args, shard *out);

/* Leaves the feed with only the shard's rows. */
tufa_status *shard_narrow(shard wanted, feed *f);
