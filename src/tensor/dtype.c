#include "tensor/dtype.h"

typedef struct {
    const char *name, *short_name;
    size_t size;
} dtype_facts;

static const dtype_facts table[DTYPE_COUNT] = {
    [TUFA_NO_DTYPE] = {"unknown", "any", 0},
    [TUFA_F16] = {"float16", "f16", 2},
    [TUFA_BF16] = {"bfloat16", "bf16", 2},
    [TUFA_F32] = {"float32", "f32", 4},
    [TUFA_F64] = {"float64", "f64", 8},
    [TUFA_C64] = {"complex64", "c64", 8},
    [TUFA_C128] = {"complex128", "c128", 16},
    [TUFA_I8] = {"int8", "i8", 1},
    [TUFA_I16] = {"int16", "i16", 2},
    [TUFA_I32] = {"int32", "i32", 4},
    [TUFA_I64] = {"int64", "i64", 8},
    [TUFA_U8] = {"uint8", "u8", 1},
    [TUFA_U16] = {"uint16", "u16", 2},
    [TUFA_U32] = {"uint32", "u32", 4},
    [TUFA_U64] = {"uint64", "u64", 8},
    [TUFA_QI8] = {"qint8", "qi8", 1},
    [TUFA_QU8] = {"quint8", "qu8", 1},
    [TUFA_QI16] = {"qint16", "qi16", 2},
    [TUFA_QU16] = {"quint16", "qu16", 2},
    [TUFA_QI32] = {"qint32", "qi32", 4},
    [TUFA_BOOL] = {"bool", "bool", 1},
    [TUFA_STRING] = {"string", "string", sizeof(str)},
    [TUFA_RESOURCE] = {"resource", "resource", sizeof(void *)},
    [TUFA_VARIANT] = {"variant", "variant", sizeof(void *)},
};

static const dtype_facts *facts_of(tufa_dtype dtype) {
    return &table[(unsigned)dtype < DTYPE_COUNT ? dtype : TUFA_NO_DTYPE];
}

size_t dtype_size(tufa_dtype dtype) { return facts_of(dtype)->size; }
const char *tufa_dtype_name(tufa_dtype dtype) { return facts_of(dtype)->name; }
const char *dtype_short_name(tufa_dtype dtype) { return facts_of(dtype)->short_name; }

tufa_dtype dtype_from_name(str name) {
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (str_is(name, table[dtype].name) || str_is(name, table[dtype].short_name)) return dtype;
    return TUFA_NO_DTYPE;
}
