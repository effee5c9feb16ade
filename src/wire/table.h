/* LevelDB's sorted table, which is what a checkpoint's index is. */
#pragma once

#include "base/map.h"

/* Maps every key to its value, a `str *`, which may point into `contents`. */
tufa_status *table_read(str contents, mem_arena *arena, map *out);
