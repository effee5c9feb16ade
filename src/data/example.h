/* Reading tf.Example and tf.SequenceExample straight from their bytes, and writing tf.Example.
 *
 * Both hold maps from a name to a message. An Example's, and a SequenceExample's context, lead to a
 * Feature: one list of values. A SequenceExample's feature lists lead to a Feature for each step.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "tensor/dtype.h"

/* The number of each map's field in a record. */
typedef enum { EXAMPLE_FEATURES = 1, EXAMPLE_FEATURE_LISTS = 2 } example_part;

/* `wanted` maps a name to an array of str. Sets item `row` of those whose names the record has. */
tufa_status *example_index(str record, example_part part, const map *wanted, int64_t row);

/* Counts a feature list's steps, and lists them unless `steps` is NULL. */
tufa_status *example_steps(str list, str *steps, int64_t *count);

enum { EXAMPLE_NO_LIST = -1 };

/* Stores a Feature's first `room` values and counts them all, or gives EXAMPLE_NO_LIST. */
tufa_status *example_values(str feature, tufa_dtype dtype, void *values, int64_t room,
                            int64_t *count);

/* The dtype of a Feature's values; none if it has no list. */
tufa_dtype example_dtype(str feature);

/* Appends a feature of float32, int64 or string, or of no dtype and no list; and makes a record of
 * those that were appended. */
void example_put(text *features, str key, tufa_dtype dtype, const void *values, size_t count);
tufa_status *example_finish(const text *features, mem_arena *arena, str *out);
