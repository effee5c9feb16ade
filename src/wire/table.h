/* LevelDB's sorted table, which is what a checkpoint's index is. */
#pragma once

#include "base/map.h"
#include "base/text.h"

/* Maps every key to its value, a `str *`, which may point into `contents`. */
tufa_status *table_read(str contents, mem_arena *arena, map *out);

typedef struct {
    str key, value;
} table_row;

/* The rows may be in any order, but their keys must differ. */
tufa_status *table_write(const table_row *rows, size_t count, mem_arena *scratch, text *out);
