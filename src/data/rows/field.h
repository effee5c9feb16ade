/* What is wanted from each row of a user's data, and the values that rows have given. */
#pragma once

#include "base/list.h"
#include "tensor/tensor.h"

typedef enum {
    FIELD_INPUT,
    FIELD_FEATURE, /* of an input that takes serialized tf.Example */
    FIELD_KEPT, /* a column that is carried to the results as a string */
    FIELD_PATH, /* and the two that say where a row came from */
    FIELD_LINE,
} field_role;

typedef struct field {
    const char *name;
    field_role role;
    tufa_dtype dtype;
    tensor_shape declared; /* an input's includes any batch axis */
    bool is_optional; /* a row may lack it */
    struct field *features;
    size_t feature_count;

    /* The user's choices. */
    LIST(const char *) columns; /* in place of the one that has its name */
    const char *fill; /* for a missing value */

    /* These follow from the data. */
    tensor_shape shape; /* of one row, with DIM_UNKNOWN where rows may differ */
    bool has_batch_axis; /* or else each row is the whole input */
    bool is_unfed; /* an optional input that has no column */
    bool is_whole_table; /* rows are `shape`, but only all of them together are an input */
} field;

/* The elements of one row after another. `field_values v = {0}` is empty. */
typedef struct {
    char *data;
    size_t size, capacity;
    tensor_shape shape; /* of the last row; set only if the field's is open */
} field_values;

tufa_status *field_grow(field_values *values, size_t extra);

/* Adds `size` bytes, for the caller to fill; NULL if memory ran out. */
static inline void *field_extend(field_values *values, size_t size) {
    if (size >= values->capacity - values->size) {
        tufa_status *error = field_grow(values, size);
        tufa_status_free(error);
        if (error) return NULL;
    }
    values->size += size;
    return values->data + values->size - size;
}

/* The string is borrowed. */
tufa_status *field_add_string(field_values *values, str string);

/* Whether values that came in shape `given` can be one of shape `wanted`, which *out then is. A
 * plain run of values takes any shape of their number; axes of one element come and go. */
bool field_fits(const tensor_shape *wanted, const tensor_shape *given, tensor_shape *out);

/* Sets the shape of a row, for an input with or without a batch axis. */
void field_set_batched(field *f, bool has_batch_axis);
