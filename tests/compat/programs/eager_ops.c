/* Eager ops: attributes of every kind, inference from inputs, state, and misuse. */
#include <pthread.h>

#include "eager.h"

static void devices_and_handles(void) {
    TF_DeviceList *list = TFE_ContextListDevices(context, status);
    printf("%s %s\n", TF_DeviceListName(list, 0, status), TF_DeviceListType(list, 0, status));
    TF_DeleteDeviceList(list);
    printf("policy %d\n", TFE_ContextGetDevicePlacementPolicy(context));
    TFE_ContextSetThreadLocalDevicePlacementPolicy(context, TFE_DEVICE_PLACEMENT_EXPLICIT);
    printf("policy %d\n", TFE_ContextGetDevicePlacementPolicy(context));

    TFE_TensorHandle *h = value(TF_INT64, DIMS(1, 2), (int64_t[]){7, 8});
    printf("%d %d %" PRId64 " %" PRId64 " %s %s\n", TFE_TensorHandleDataType(h),
           TFE_TensorHandleNumDims(h, status), TFE_TensorHandleDim(h, 1, status),
           TFE_TensorHandleNumElements(h, status), TFE_TensorHandleDeviceName(h, status),
           TFE_TensorHandleBackingDeviceName(h, status));
    const char *names[] = {"CPU:0", "/job:localhost/replica:0/task:0/device:CPU:0", "/cpu:0",
                           "GPU:7", "nonsense"};
    for (int i = 0; i < COUNT(names); i++) {
        TFE_TensorHandle *copy = TFE_TensorHandleCopyToDevice(h, context, names[i], status);
        if (show_status(names[i], status)) show_handle("copy", copy);
        TFE_DeleteTensorHandle(copy);
    }
    TFE_TensorHandle *shared = TFE_TensorHandleCopySharingTensor(h, status);
    TFE_TensorDebugInfo *info = TFE_TensorHandleTensorDebugInfo(shared, status);
    printf("debug %d %" PRId64 "\n", TFE_TensorDebugInfoOnDeviceNumDims(info),
           TFE_TensorDebugInfoOnDeviceDim(info, 1));
    TFE_DeleteTensorDebugInfo(info);
    TFE_DeleteTensorHandle(shared);
    printf("%d %d\n", TFE_TensorHandleNumDims(NULL, status),
           !TFE_TensorHandleResolve(NULL, status));
    show_status("no handle", status);
}

static void attributes(void) {
    TFE_TensorHandle *m = value(TF_FLOAT, DIMS(2, 3), (float[]){1, -2, 3, -4, 5, -6});
    TFE_Op *op = OP("MatMul", m, m);
    TFE_OpSetAttrBool(op, "transpose_b", 1);
    TFE_OpSetAttrBool(op, "transpose_b", 0);
    run("the first value stays", op);
    TFE_OpSetAttrFloat(op = OP("LeakyRelu", m), "alpha", 0.5f);
    run("float", op);
    TFE_OpSetAttrInt(op = OP("Unpack", m), "num", 2);
    run("int", op);
    TFE_OpSetAttrType(op = OP("Cast", m), "SrcT", TF_UINT8);
    TFE_OpSetAttrType(op, "DstT", TF_INT64);
    run("a wrong dtype after the input", op);
    TFE_OpSetAttrFloatList(op = OP("Bucketize", m), "boundaries", ITEMS(float, -3, 0, 4));
    run("floats", op);
    TFE_OpSetAttrShape(op = OP("EnsureShape", m), "shape", DIMS(-1, 3), status);
    run("shape", op);
    TFE_OpSetAttrShape(op = OP("EnsureShape", m), "shape", DIMS(-1, 4), status);
    run("other shape", op);

    TF_Tensor *words = new_tensor(TF_STRING, DIMS(2),
                                  (const char *[]){"short", "longer than a small string can be"});
    TFE_OpSetAttrTensor(op = OP("Const"), "value", words, status);
    TFE_OpSetAttrType(op, "dtype", TF_STRING);
    TF_DeleteTensor(words);
    run("tensor", op);

    float pixels[32];
    for (int i = 0; i < COUNT(pixels); i++) pixels[i] = (float)(i * 7 % 11);
    op = OP("Conv2D", value(TF_FLOAT, DIMS(1, 4, 4, 2), pixels),
            value(TF_FLOAT, DIMS(2, 2, 2, 3), pixels));
    TFE_OpSetAttrIntList(op, "strides", DIMS(1, 2, 1, 1));
    TFE_OpSetAttrIntList(op, "explicit_paddings", NULL, 0);
    set_string(op, "padding", "SAME");
    run("ints and a string", op);

    op = OP("ParseSingleExample", STRING("\n\x0c\n\n\n\1a\x12\5\x1a\3\n\1\7"));
    ADD_LIST(op, value(TF_INT64, DIMS(1), &(int64_t){5}), FLOATS(1, 2));
    TFE_OpSetAttrInt(op, "num_sparse", 0);
    TFE_OpSetAttrStringList(op, "sparse_keys", NULL, NULL, 0);
    TFE_OpSetAttrTypeList(op, "sparse_types", NULL, 0);
    TFE_OpSetAttrStringList(op, "dense_keys", (const void *[]){"a", "bc"}, ITEMS(size_t, 1, 2));
    TFE_OpSetAttrShapeList(op, "dense_shapes", (const int64_t *[]){(int64_t[]){1}, (int64_t[]){2}},
                           ITEMS(int, 1, 1), status);
    run("lists of strings and shapes", op);
}

static void show_length(TFE_Op *op, const char *input, const char *output) {
    printf("%s: %d ", input, TFE_OpGetInputLength(op, input, status));
    show_status("input", status);
    printf("%s: %d ", output, TFE_OpGetOutputLength(op, output, status));
    show_status("output", status);
}

static void lists(void) {
    TFE_Op *op = OP("ConcatV2");
    show_length(op, "values", "output");
    ADD_LIST(op, FLOATS(1), FLOATS(2, 3));
    add(op, INT(0));
    show_length(op, "values", "absent");
    printf("%s %d %d\n", TFE_OpGetName(op, status), TFE_OpGetContext(op, status) == context,
           TFE_OpGetFlatInputCount(op, status));
    show_handle("flat", TFE_OpGetFlatInput(op, 1, status));
    run("a list", op);
    op = OP("IdentityN");
    ADD_LIST(op, FLOATS(1), STRING("x"), INTS(2, 3));
    show_length(op, "input", "output");
    run("a list of dtypes", op);
    run("an item at a time", OP("AddN", FLOAT(1), FLOAT(2)));
    TFE_OpSetAttrInt(op = OP("AddN", FLOAT(1), FLOAT(2)), "N", 2);
    TFE_OpSetAttrType(op, "T", TF_FLOAT);
    run("with its attributes", op);
    TFE_OpAddInputList(op = OP("Neg"), ITEMS(TFE_TensorHandle *, FLOAT(1)), status);
    show_status("no list", status);
    TFE_DeleteOp(op);

    const char *names[] = {"T", "strides", "padding", "use_cudnn_on_gpu", "absent"};
    for (int i = 0; i < COUNT(names); i++) {
        unsigned char is_list = 0;
        TF_AttrType type = TFE_OpNameGetAttrType(context, "Conv2D", names[i], &is_list, status);
        if (show_status(names[i], status)) printf("%d %d\n", type, is_list);
    }
}

static void shapes_and_dtypes(void) {
    RUN("AddV2", FLOATS(1, 2), FLOAT(3));
    RUN("AddV2", FLOATS(1, 2, 3), FLOAT(3));
    RUN("AddV2", INTS(1, 2), value(TF_INT32, DIMS(2, 1), (int32_t[]){10, 20}));
    RUN("AddV2", STRINGS("a", "b"), STRING("c"));
    RUN("AddV2", value(TF_FLOAT, DIMS(0, 2), NULL), FLOAT(3));
    RUN("Fill", INTS(2, 1), FLOAT(1));
    RUN("Fill", INTS(1, 3), FLOAT(2));
    RUN("Shape", STRINGS("a", "b"));
    RUN("Reshape", INTS(1, 2, 3, 4), INTS(-1, 2));
    RUN("Unique", INTS(3, 1, 3));
    RUN("TopKV2", FLOATS(3, 9, 4), INT(2));
    RUN("StringSplitV2", STRINGS("a b", ""), STRING(" "));
    RUN("NoOp");
}

static void misuse(void) {
    printf("%d ", !TFE_NewOp(context, "Absent", status));
    show_status("unknown op", status);
    run("two dtypes", OP("AddV2", FLOAT(1), INT(1)));
    run("shapes", OP("AddV2", FLOATS(1, 2), FLOATS(1, 2, 3)));
    run("ranks", OP("MatMul", FLOAT(1), FLOAT(1)));
    run("too few", OP("AddV2", FLOAT(1)));
    run("an index", OP("GatherV2", FLOATS(1), INTS(4), INT(0)));
    run("a dtype that the op lacks", OP("Sqrt", STRING("4")));
    TFE_Op *op = OP("Neg");
    TFE_OpSetAttrType(op, "T", TF_INT32);
    add(op, FLOAT(1));
    run("a wrong dtype before the input", op);
    TFE_OpSetAttrInt(op = OP("LeakyRelu", FLOAT(1)), "alpha", 1);
    run("an attribute of another kind", op);
    TFE_OpSetAttrInt(op = OP("Neg", FLOAT(1)), "absent", 1);
    run("an attribute that it lacks", op);

    TFE_OpSetDevice(op = OP("Unique", INTS(1)), "nonsense", status);
    show_status("device", status);
    TFE_OpSetDevice(op, "/device:CPU:0", status);
    puts(TFE_OpGetDevice(op, status));
    TFE_Execute(op, &handles[handle_count], &(int){1}, status);
    show_status("no room", status);
    TFE_DeleteOp(op);
}

static TFE_TensorHandle *new_variable(const char *name) {
    TFE_Op *op = OP("VarHandleOp");
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TFE_OpSetAttrShape(op, "shape", DIMS(2), status);
    set_string(op, "shared_name", name);
    return run(name, op);
}

static TFE_TensorHandle *read_variable(TFE_TensorHandle *variable) {
    TFE_Op *op = OP("ReadVariableOp", variable);
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    return run("read", op);
}

static void state(void) {
    TFE_TensorHandle *v = new_variable("v"), *start = FLOATS(1, 2);
    read_variable(v);
    RUN("AssignVariableOp", v, start);
    TFE_TensorHandle *before = read_variable(v);
    RUN("AssignAddVariableOp", v, FLOATS(10, 20));
    TFE_ContextClearCaches(context);
    read_variable(new_variable("v"));
    show_handle("what was read stays", before);
    show_handle("and what was assigned", start);
    RUN("VarIsInitializedOp", new_variable("w"));

    TFE_Op *op = OP("HashTableV2");
    TFE_OpSetAttrType(op, "key_dtype", TF_STRING);
    TFE_OpSetAttrType(op, "value_dtype", TF_INT32);
    TFE_TensorHandle *table = run("table", op);
    RUN("InitializeTableV2", table, STRINGS("a", "b"), INTS(1, 2));
    RUN("LookupTableFindV2", table, STRINGS("b", "c"), INT(-1));

    TFE_TensorHandle *list = RUN("TensorListFromTensor", FLOATS(1, 2), INT(-1));
    RUN("TensorListLength", RUN("TensorListPushBack", list, FLOAT(3)));
    RUN("TensorListLength", list);

    for (int i = 0; i < 2; i++) {
        TFE_OpSetAttrType(op = OP("RandomUniform", INTS(3)), "dtype", TF_FLOAT);
        TFE_OpSetAttrInt(op, "seed", 4);
        run("a seeded stream goes on", op);
    }
}

enum { THREADS = 8, TRIPS = 200 };

/* Reuses one op, which keeps its attributes but not its inputs. */
static void *count_up(void *operands) {
    TF_Status *own = TF_NewStatus();
    TFE_Op *op = TFE_NewOp(context, "AssignAddVariableOp", own);
    for (int i = 0; i < TRIPS; i++) {
        for (int k = 0; k < 2; k++) TFE_OpAddInput(op, ((TFE_TensorHandle **)operands)[k], own);
        TFE_Execute(op, NULL, &(int){0}, own);
        EXPECT_OK(own);
        if (i == TRIPS / 2) TFE_ContextStartStep(context), TFE_ContextEndStep(context);
    }
    TFE_DeleteOp(op);
    TF_DeleteStatus(own);
    return NULL;
}

static void threads(void) {
    TFE_TensorHandle *operands[] = {new_variable("counter"), FLOATS(1, 2)};
    RUN("AssignVariableOp", operands[0], FLOATS(0, 0));
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&all[i], NULL, count_up, operands);
    for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
    read_variable(operands[0]);
}

int main(void) {
    eager_start();
    devices_and_handles();
    attributes();
    lists();
    shapes_and_dtypes();
    misuse();
    state();
    threads();
    return eager_finish();
}
