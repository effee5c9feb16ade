/* TFRecord's framing: a length and its checksum, then a record and its checksum. */
#pragma once

#include "base/str.h"

bool tfrecord_is_start(str bytes);

/* Takes the next record off the front, with its checksum. It gives nothing if more bytes are
 * needed, which is an error if `is_all`. */
tufa_status *tfrecord_cut(str *rest, bool is_all, str *out);

/* Checks and drops the checksum of what was cut. */
tufa_status *tfrecord_check(str *record);

/* Both, for a file that is in memory. */
static inline tufa_status *tfrecord_take(str *rest, str *out) {
    return tfrecord_cut(rest, true, out) ?: tfrecord_check(out);
}
