/* Running eager ops in few words. */
#pragma once

#include "show.h"
#include "tensorflow/c/eager/c_api.h"

static TF_Status *status;
static TFE_Context *context;

/* Every handle that is made here lasts until eager_finish. */
static TFE_TensorHandle *handles[4096];
static int handle_count;

static inline void eager_start(void) {
    status = TF_NewStatus();
    TFE_ContextOptions *options = TFE_NewContextOptions();
    TFE_ContextOptionsSetConfig(options, "\x10\x02\x28\x01", 4, status); /* thread counts */
    EXPECT_OK(status);
    context = TFE_NewContext(options, status);
    EXPECT_OK(status);
    TFE_DeleteContextOptions(options);
}

static inline int eager_finish(void) {
    while (handle_count) TFE_DeleteTensorHandle(handles[--handle_count]);
    TFE_DeleteContext(context);
    TF_DeleteStatus(status);
    return 0;
}

static inline TFE_TensorHandle *value(TF_DataType type, const int64_t *dims, int rank,
                                      const void *data) {
    TF_Tensor *t = new_tensor(type, dims, rank, data);
    TFE_TensorHandle *h = handles[handle_count++] = TFE_NewTensorHandle(t, status);
    EXPECT_OK(status);
    TF_DeleteTensor(t);
    return h;
}

#define VECTOR(dtype, type, ...) \
    value(dtype, DIMS(COUNT(((type[]){__VA_ARGS__}))), (type[]){__VA_ARGS__})
#define FLOATS(...) VECTOR(TF_FLOAT, float, __VA_ARGS__)
#define INTS(...) VECTOR(TF_INT32, int32_t, __VA_ARGS__)
#define STRINGS(...) VECTOR(TF_STRING, const char *, __VA_ARGS__)
#define FLOAT(x) value(TF_FLOAT, SCALAR, &(float){x})
#define INT(x) value(TF_INT32, SCALAR, &(int32_t){x})
#define STRING(x) value(TF_STRING, SCALAR, &(const char *){x})

static inline void add(TFE_Op *op, TFE_TensorHandle *input) {
    TFE_OpAddInput(op, input, status);
    EXPECT_OK(status);
}

#define ADD_LIST(op, ...) \
    (TFE_OpAddInputList(op, ITEMS(TFE_TensorHandle *, __VA_ARGS__), status), EXPECT_OK(status))

static inline TFE_Op *new_op(const char *name, TFE_TensorHandle *const *inputs) {
    TFE_Op *op = TFE_NewOp(context, name, status);
    EXPECT_OK(status);
    while (*inputs) add(op, *inputs++);
    return op;
}

/* With its first inputs. */
#define OP(name, ...) new_op(name, (TFE_TensorHandle *[]){__VA_ARGS__ __VA_OPT__(, ) NULL})

static inline void show_handle(const char *label, TFE_TensorHandle *h) {
    TF_Tensor *t =
        TFE_TensorHandleDataType(h) == TF_RESOURCE || TFE_TensorHandleDataType(h) == TF_VARIANT
            ? NULL
            : TFE_TensorHandleResolve(h, status);
    show_tensor(label, t);
    TF_DeleteTensor(t);
}

/* Runs the op, shows what came of it, and deletes it. Gives the first result. */
static inline TFE_TensorHandle *run(const char *label, TFE_Op *op) {
    TFE_TensorHandle **results = &handles[handle_count];
    int count = 16;
    TFE_Execute(op, results, &count, status);
    TFE_DeleteOp(op);
    if (!show_status(label, status)) return NULL;
    handle_count += count;
    for (int i = 0; i < count; i++) show_handle(label, results[i]);
    return count ? *results : NULL;
}

#define RUN(name, ...) run(name, OP(name, __VA_ARGS__))

static inline void set_string(TFE_Op *op, const char *name, const char *string) {
    TFE_OpSetAttrString(op, name, string, strlen(string));
}
