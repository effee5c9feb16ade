/* Building, showing and running graphs. Each program has one status, `s`. */
#pragma once

#include "show.h"

static TF_Status *s;

#define OUTPUTS(...) ITEMS(TF_Output, __VA_ARGS__)
#define TENSORS(...) ((TF_Tensor *[]){__VA_ARGS__})
#define FLOATS(...) ((float[]){__VA_ARGS__})
#define INTS(...) ((int32_t[]){__VA_ARGS__})
#define NONE NULL, 0

static inline TF_Output finish(TF_OperationDescription *d) {
    TF_Operation *op = TF_FinishOperation(d, s);
    EXPECT_OK(s);
    return (TF_Output){op, 0};
}

static inline TF_OperationDescription *describe(TF_Graph *g, const char *op, const char *name,
                                                const TF_Output *inputs, int count) {
    TF_OperationDescription *d = TF_NewOperation(g, op, name);
    for (int i = 0; i < count; i++) TF_AddInput(d, inputs[i]);
    return d;
}

#define DESCRIBE(g, op, name, ...) describe(g, op, name, OUTPUTS(__VA_ARGS__))
#define OP(g, op, name, ...) finish(DESCRIBE(g, op, name, __VA_ARGS__))

/* A Placeholder, or a variable of either kind. */
static inline TF_Output source(TF_Graph *g, const char *op, const char *name, TF_DataType type,
                               const int64_t *dims, int rank) {
    TF_OperationDescription *d = TF_NewOperation(g, op, name);
    TF_SetAttrType(d, "dtype", type);
    TF_SetAttrShape(d, "shape", dims, rank);
    return finish(d);
}

static inline TF_Output placeholder(TF_Graph *g, const char *name, TF_DataType type) {
    return source(g, "Placeholder", name, type, NULL, -1);
}

static inline TF_Output constant(TF_Graph *g, const char *name, TF_DataType type,
                                 const int64_t *dims, int rank, const void *data) {
    TF_Tensor *value = new_tensor(type, dims, rank, data);
    TF_OperationDescription *d = TF_NewOperation(g, "Const", name);
    TF_SetAttrTensor(d, "value", value, s);
    TF_DeleteTensor(value);
    TF_SetAttrType(d, "dtype", type);
    return finish(d);
}

static inline TF_Tensor *number(float value) { return new_tensor(TF_FLOAT, SCALAR, &value); }

static inline TF_Output named(TF_Graph *g, const char *name) {
    return (TF_Output){TF_GraphOperationByName(g, name), 0};
}

static inline TF_Session *new_session(TF_Graph *g) {
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_Session *session = TF_NewSession(g, options, s);
    EXPECT_OK(s);
    TF_DeleteSessionOptions(options);
    return session;
}

static inline void end_session(TF_Session *session) {
    TF_CloseSession(session, s);
    TF_DeleteSession(session, s);
    EXPECT_OK(s);
}

/* ---- Showing ---- */

/* These two delete the tensors. */
static inline void show_results(const char *label, TF_Tensor **in, int in_count, TF_Tensor **out,
                                int out_count) {
    for (int i = 0; i < in_count; i++) TF_DeleteTensor(in[i]);
    show_status(label, s);
    for (int i = 0; i < out_count; i++) {
        show_tensor(" ", out[i]);
        TF_DeleteTensor(out[i]);
    }
}

static inline void show_run(const char *label, TF_Session *session, const TF_Output *feeds,
                            int feed_count, TF_Tensor **in, const TF_Output *fetches,
                            int fetch_count, const TF_Operation *target) {
    TF_Tensor *out[16];
    TF_SessionRun(session, NULL, feeds, in, feed_count, fetches, out, fetch_count, &target,
                  target != NULL, NULL, s);
    show_results(label, in, feed_count, out, fetch_count);
}

#define NO_FEEDS NULL, 0, NULL

static inline void show_shape(TF_Graph *g, TF_Output output) {
    int64_t dims[16];
    TF_SetStatus(s, TF_OK, ""); /* some of the real functions leave an old error in place */
    int rank = TF_GraphGetTensorNumDims(g, output, s);
    TF_GraphGetTensorShape(g, output, dims, rank, s);
    EXPECT_OK(s);
    printf(rank < 0 ? " [*" : " [");
    for (int i = 0; i < rank; i++) printf(i ? ",%" PRId64 : "%" PRId64, dims[i]);
    putchar(']');
}

static inline void show_attr(TF_Operation *op, const char *name) {
    TF_AttrMetadata facts = TF_OperationGetAttrMetadata(op, name, s);
    printf("  %s: %d %" PRId64 " %d %" PRId64, name, facts.is_list, facts.list_size, facts.type,
           facts.total_size);
    if (facts.type == TF_ATTR_TENSOR && !facts.is_list) {
        TF_Tensor *value;
        TF_OperationGetAttrTensor(op, name, &value, s);
        show_tensor("", value);
        TF_DeleteTensor(value);
        return;
    }
    TF_Buffer *proto = TF_NewBuffer();
    TF_OperationGetAttrValueProto(op, name, proto, s);
    if (facts.type != TF_ATTR_TENSOR) show_bytes(proto->data, proto->length);
    putchar('\n');
    TF_DeleteBuffer(proto);
}

/* By name, since their order is not promised. */
static inline void show_attrs(TF_Operation *op) {
    char names[32][64] = {0};
    int count = TF_OperationGetNumAttrs(op);
    for (int i = 0; i < count; i++) TF_OperationGetAttrName(op, i, names[i], s);
    qsort(names, (size_t)count, sizeof *names, (int (*)(const void *, const void *))strcmp);
    for (int i = 0; i < count; i++) show_attr(op, names[i]);
}

/* Its name, op, device, inputs and the dtypes of its outputs, with no end of line. */
static inline void show_edges(TF_Operation *op) {
    printf("%s = %s \"%s\" (", TF_OperationName(op), TF_OperationOpType(op),
           TF_OperationDevice(op));
    for (int i = 0; i < TF_OperationNumInputs(op); i++) {
        TF_Output from = TF_OperationInput((TF_Input){op, i});
        printf(" %s:%d/%d", TF_OperationName(from.oper), from.index,
               TF_OperationInputType((TF_Input){op, i}));
    }
    printf(" ) controls %d %d ->", TF_OperationNumControlInputs(op),
           TF_OperationNumControlOutputs(op));
    for (int i = 0; i < TF_OperationNumOutputs(op); i++)
        printf(" %d x%d", TF_OperationOutputType((TF_Output){op, i}),
               TF_OperationOutputNumConsumers((TF_Output){op, i}));
}

static inline void show_operation(TF_Graph *g, TF_Operation *op) {
    show_edges(op);
    for (int i = 0; i < TF_OperationNumOutputs(op); i++) show_shape(g, (TF_Output){op, i});
    TF_Operation *controls[4];
    int count = TF_OperationGetControlInputs(op, controls, COUNT(controls));
    for (int i = 0; i < count && i < COUNT(controls); i++)
        printf(" ^%s", TF_OperationName(controls[i]));
    putchar('\n');
    show_attrs(op);
}

static inline void show_graph(const char *label, TF_Graph *g) {
    TF_SetStatus(s, TF_OK, "");
    printf("%s, with %d functions\n", label, TF_GraphNumFunctions(g));
    size_t position = 0;
    for (TF_Operation *op; (op = TF_GraphNextOperation(g, &position));) show_operation(g, op);
}

static inline void show_finish(TF_Graph *g, const char *label, TF_OperationDescription *d) {
    TF_Operation *op = TF_FinishOperation(d, s);
    if (show_status(label, s)) show_operation(g, op);
}

/* For Python to read with TensorFlow's own schemas. */
static inline void write_buffer(const char *path, const TF_Buffer *buffer) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(buffer->data, 1, buffer->length, file) != buffer->length || fclose(file))
        exit(1);
}

static inline void write_graph(const char *path, TF_Graph *g) {
    TF_Buffer *encoded = TF_NewBuffer();
    TF_GraphToGraphDef(g, encoded, s);
    EXPECT_OK(s);
    write_buffer(path, encoded);
    TF_DeleteBuffer(encoded);
}
