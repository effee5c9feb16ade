/* What the user asks of a conversion. */
#pragma once

#include "base/list.h"
#include "base/text.h"
#include "ir/attr.h"

typedef LIST(const char *) string_list;

typedef struct {
    const char *input; /* NULL for the only one */
    tensor_shape shape;
} export_shape;

typedef enum {
    EXPORT_FLOAT,
    EXPORT_FLOAT16,
    EXPORT_DYNAMIC,
    EXPORT_INT8,
    EXPORT_INT16
} export_quantization;

/* An op that may be a Flex or a custom one. */
typedef struct {
    const char *name; /* or "*" */
    attr_dtypes dtypes; /* of its outputs, if the user gives them */
} export_foreign_op;
typedef LIST(export_foreign_op) export_foreign_ops;

typedef enum { TARGET_ANY, TARGET_GPU, TARGET_MICRO } export_target;

/* `export_settings s = {0}` has the defaults. */
typedef struct {
    string_list signatures, feeds, fetches;
    LIST(export_shape) shapes;

    export_quantization quantization;
    tufa_dtype input_type, output_type; /* none for float */
    string_list keep_float;
    double max_error; /* 0 for no bound */
    bool integer_only;

    bool skips_check, allows_float32;

    bool is_sparse;
    export_foreign_ops flex_ops, custom_ops;
    export_target target;
    string_list on_gpu, on_cpu;
} export_settings;

/* Settings have the names of the flags of `tufa convert`. The value is copied into the arena. */
bool export_has_setting(const char *name);
tufa_status *export_set(export_settings *s, mem_arena *arena, const char *name, const char *value);

/* Appends each name, after a space. */
void export_list_settings(text *out);
