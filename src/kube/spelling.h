/* How Kubernetes spells names and quantities, and the keys by which tufa's parts know each other.
 */
#pragma once

#include "base/str.h"

#define KEY_PREFIX "tufa/"

/* Annotations of a pod. */
#define KEY_MODEL KEY_PREFIX "model"
#define KEY_CONTAINER KEY_PREFIX "container"
#define KEY_BATCH_SIZE KEY_PREFIX "batch-size"
#define KEY_THREADS KEY_PREFIX "threads"
#define KEY_CACHE KEY_PREFIX "cache"

/* A label and an annotation of a Node. */
#define KEY_INSTRUCTIONS KEY_PREFIX "instructions"
#define KEY_MODELS KEY_PREFIX "models"

typedef enum {
    NAME_SERVICE, /* RFC 1035: a label that starts with a letter */
    NAME_NAMESPACE, /* RFC 1123: a label */
    NAME_OBJECT, /* RFC 1123: labels joined by dots */
} name_kind;

/* `reserve` is the length of any suffix that the name must leave room for. */
tufa_status *spelling_check_name(name_kind kind, str name, size_t reserve);

/* Whether the path is relative and not empty, and has no "..". */
bool spelling_stays_within(const char *path);

/* Such as "512Mi", "1.5G" or "2e9", rounded up. False if it is not one, or is negative. */
bool spelling_read_bytes(str quantity, int64_t *out);

static inline int64_t spelling_mebibytes(int64_t bytes) { return int_ceil_div(bytes, 1 << 20); }
