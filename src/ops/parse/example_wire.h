/* Reading tf.Example and tf.SequenceExample straight from their bytes.
 *
 * Both hold maps from a name to a message. An Example's, and a SequenceExample's context, lead to a
 * Feature: one list of values. A SequenceExample's feature lists lead to a Feature for each step.
 */
#pragma once

#include "base/map.h"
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
