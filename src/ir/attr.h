/* Attributes. An op keeps them in a struct of its own, whose fields bear TensorFlow's names; a
 * table of attr_def lets import, the parser, the printer and the passes work on any such struct. */
#pragma once

#include "base/arena.h"
#include "tensor/tensor.h"

#define ATTR_LIST(type)    \
    struct {               \
        int64_t count;     \
        const type *items; \
    }
typedef ATTR_LIST(void) attr_list;
typedef ATTR_LIST(int64_t) attr_ints;
typedef ATTR_LIST(float) attr_floats;
typedef ATTR_LIST(tufa_dtype) attr_dtypes;
typedef ATTR_LIST(str) attr_strings;
typedef ATTR_LIST(tensor_shape) attr_shapes;

typedef enum {
    ATTR_INT, /* int64_t */
    ATTR_FLOAT,
    ATTR_DTYPE,
    ATTR_STRING, /* str, with a NUL byte after it */
    ATTR_SHAPE,
    ATTR_INTS, /* the lists of the five above, in the same order */
    ATTR_FLOATS,
    ATTR_DTYPES,
    ATTR_STRINGS,
    ATTR_SHAPES,
    ATTR_BOOL,
    ATTR_TENSOR,
    ATTR_ENUM, /* int: a string in the file, held as its position among the choices */
} attr_kind;

static inline bool attr_is_list(attr_kind kind) { return kind >= ATTR_INTS && kind <= ATTR_SHAPES; }
static inline attr_kind attr_item_kind(attr_kind list) { return list - ATTR_INTS; }
static inline attr_kind attr_list_kind(attr_kind item) { return item + ATTR_INTS; }
size_t attr_size(attr_kind kind);

/* A value outside any op. `data` points at the C type of its kind. */
typedef struct {
    attr_kind kind;
    const void *data;
} attr_value;

typedef struct {
    const char *name;
    attr_kind kind;
    size_t offset;
    const void *fallback; /* TensorFlow's default; NULL if the attribute is required */
    const char *choices; /* of an enum, separated by spaces */
} attr_def;

typedef struct {
    size_t size;
    const attr_def *rows;
    int count;
} attr_table;

#define OP_ATTRS(type, ...) \
    { sizeof(type), (const attr_def[]){__VA_ARGS__}, COUNT_OF(((const attr_def[]){__VA_ARGS__})) }

/* A row, with the default after the field unless the attribute is required:
 *     OP_ATTR(t, axis, -1)   OP_ATTR(t, dilations, OP_INTS(1, 1))   OP_ATTR(t, paddings, 0)
 *     OP_ATTR(t, separator, OP_STRING(" "))   OP_ENUM(t, padding, "VALID SAME") */
#define OP_ATTR(type, field, ...)                                                                  \
    {                                                                                              \
        .name = #field, .kind = ATTR_KIND_OF(((type *)0)->field), .offset = offsetof(type, field), \
        __VA_OPT__(.fallback = &(const __typeof__(((type *)0)->field)){__VA_ARGS__})               \
    }
#define OP_ENUM(type, field, words, ...)                                                      \
    {                                                                                         \
        .name = #field, .kind = ATTR_ENUM, .offset = offsetof(type, field), .choices = words, \
        __VA_OPT__(.fallback = &(const int){__VA_ARGS__})                                     \
    }
#define OP_STRING(literal) (literal), sizeof(literal) - 1
#define OP_INTS(...) COUNT_OF(((const int64_t[]){__VA_ARGS__})), ((const int64_t[]){__VA_ARGS__})

/* clang-format off */
#define ATTR_KIND_OF(field) _Generic((field),                                        \
    int64_t: ATTR_INT, float: ATTR_FLOAT, tufa_dtype: ATTR_DTYPE, str: ATTR_STRING,  \
    tensor_shape: ATTR_SHAPE, attr_ints: ATTR_INTS, attr_floats: ATTR_FLOATS,        \
    attr_dtypes: ATTR_DTYPES, attr_strings: ATTR_STRINGS, attr_shapes: ATTR_SHAPES,  \
    bool: ATTR_BOOL, tensor: ATTR_TENSOR)
/* clang-format on */

static inline const void *attr_field(const attr_def *row, const void *attrs) {
    return (const char *)attrs + row->offset;
}

/* NULL if the table has no such attribute. */
const attr_def *attr_find(const attr_table *table, str name);

/* A struct in the arena with every default set, and required attributes zero. */
tufa_status *attr_defaults(const attr_table *table, mem_arena *arena, void **out);

/* Checks the value's kind and sets the field, which borrows from the value. An empty list suits
 * any kind of list, and an enum takes a string. */
tufa_status *attr_set(const attr_def *row, void *attrs, attr_value value);

/* A copy of the struct that depends only on the arena. */
tufa_status *attr_copy(const attr_table *table, const void *attrs, mem_arena *arena, void **out);

bool attr_field_equal(attr_kind kind, const void *a, const void *b);
bool attr_equal(const attr_table *table, const void *a, const void *b);
uint64_t attr_hash(const attr_table *table, const void *attrs);
