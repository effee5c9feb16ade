/* What the programs here share. They print what they see, and tests/oracle/libtensorflow.py
 * compares it between the real library and tufa's. They must free everything, for ASan. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* An array and its length, as two arguments. */
#define ITEMS(type, ...) ((type[]){__VA_ARGS__}), COUNT(((type[]){__VA_ARGS__}))
#define DIMS(...) ITEMS(int64_t, __VA_ARGS__)
#define SCALAR NULL, 0

/* The code is compared, and the message is not. True for TF_OK. */
static inline bool show_status(const char *label, const TF_Status *status) {
    printf("%s: code %d # ", label, TF_GetCode(status));
    for (const char *c = TF_Message(status); *c; c++) putchar(*c == '\n' ? ' ' : *c);
    putchar('\n');
    return TF_GetCode(status) == TF_OK;
}

#define EXPECT_OK(status) expect_ok(status, __FILE__, __LINE__)
static inline void expect_ok(const TF_Status *status, const char *file, int line) {
    if (TF_GetCode(status) == TF_OK) return;
    fprintf(stderr, "%s:%d: code %d: %s\n", file, line, TF_GetCode(status), TF_Message(status));
    exit(1);
}

/* As one word. */
static inline void show_bytes(const void *data, size_t size) {
    printf(" \"");
    for (const unsigned char *c = data; size--; c++)
        printf(*c > ' ' && *c < 127 ? "%c" : "\\%o", *c);
    putchar('"');
}

static inline void show_element(TF_DataType type, const void *data, int64_t i) {
    const TF_TString *string = type == TF_STRING ? (const TF_TString *)data + i : NULL;
    size_t size = TF_DataTypeSize(type);
    if (type == TF_FLOAT) printf(" ~%.9g", ((const float *)data)[i]);
    else if (type == TF_DOUBLE) printf(" ~%.17g", ((const double *)data)[i]);
    else if (type == TF_INT32) printf(" %" PRId32, ((const int32_t *)data)[i]);
    else if (type == TF_INT64) printf(" %" PRId64, ((const int64_t *)data)[i]);
    else if (type == TF_STRING)
        show_bytes(TF_TString_GetDataPointer(string), TF_TString_GetSize(string));
    else if (size) show_bytes((const char *)data + (size_t)i * size, size);
}

/* Its type, shape and elements. */
static inline void show_tensor(const char *label, const TF_Tensor *t) {
    printf("%s:", label);
    if (t) {
        printf(" type %d [", TF_TensorType(t));
        for (int i = 0; i < TF_NumDims(t); i++) printf(i ? ",%" PRId64 : "%" PRId64, TF_Dim(t, i));
        putchar(']');
        for (int64_t i = 0; i < TF_TensorElementCount(t); i++)
            show_element(TF_TensorType(t), TF_TensorData(t), i);
    }
    puts(t ? "" : " NULL");
}

/* From numbers of that type; or from C strings, which it only views. */
static inline TF_Tensor *new_tensor(TF_DataType type, const int64_t *dims, int rank,
                                    const void *data) {
    size_t count = 1, size = type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type);
    for (int i = 0; i < rank; i++) count *= (size_t)dims[i];
    TF_Tensor *t = TF_AllocateTensor(type, dims, rank, count * size);
    if (type != TF_STRING && count) memcpy(TF_TensorData(t), data, count * size);
    for (size_t i = 0; type == TF_STRING && i < count; i++) {
        TF_TString *element = (TF_TString *)TF_TensorData(t) + i;
        const char *string = ((const char *const *)data)[i];
        TF_TString_Init(element);
        TF_TString_AssignView(element, string, strlen(string));
    }
    return t;
}
