/* Matching the names of columns as a person would: "Trip Miles" is trip_miles, and x is x:0. */
#pragma once

#include "base/map.h"
#include "data/rows/field.h"

/* The name in lower case, without spaces, punctuation or a tensor's ":0". */
tufa_status *names_fold(str name, mem_arena *arena, str *out);

/* Splits "x_12", "x[12]" or "x12" into what precedes the number, and the number. */
bool names_split_index(str name, str *stem, int64_t *index);

/* Fields by name. A column matches a name that it folds to, with or without an index. */
typedef struct {
    map folded;
} name_set;

tufa_status *names_add(name_set *set, const char *name, const field *f, mem_arena *arena);

/* *out is NULL if there is no match. */
tufa_status *names_match(const name_set *set, str column, mem_arena *arena, const field **out);
