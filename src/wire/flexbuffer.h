/* Reading FlexBuffers, the schemaless relative of FlatBuffers, through the same checked reader.
 * A value of the wrong kind is an error of the reader. */
#pragma once

#include "wire/flatbuffer.h"

/* A vector whose items have one type is numbered FLEX_VECTOR higher than they are. */
enum {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_FLOAT = 3,
    FLEX_KEY = 4,
    FLEX_STRING = 5,
    FLEX_MAP = 9,
    FLEX_VECTOR = 10,
    FLEX_INT_PAIR = 16,
    FLEX_BLOB = 25,
    FLEX_BOOL = 26,
    FLEX_BOOLS = FLEX_VECTOR + FLEX_BOOL,
};

typedef struct {
    flat_reader *reader;
    size_t at, width; /* of the slot that holds the value, or the distance back to it */
    int type; /* 0 for null */
    size_t inner_width; /* of the numbers that the slot leads to */
} flex_value;

flex_value flex_root(flat_reader *r);

bool flex_is_vector(flex_value v);
size_t flex_length(flex_value vector);
flex_value flex_item(flex_value vector, size_t index);

/* The key of a map's item. */
str flex_key(flex_value map, size_t index);

/* Null if the key is absent. */
flex_value flex_find(flex_value map, const char *key);

static inline bool flex_is_null(flex_value v) { return v.type == 0; }

/* Of an integer, a float or a bool. */
double flex_number(flex_value v);

/* Of an integer or a bool, exactly. */
int64_t flex_integer(flex_value v);

/* Of a string or a blob. */
str flex_string(flex_value v);
