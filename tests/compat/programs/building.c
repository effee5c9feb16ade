/* Operations that are built one by one: their attributes, edges and shapes, and what is refused. */
#include "graphs.h"

static void set_every_kind(TF_OperationDescription *d) {
    TF_Tensor *tensors[] = {number(1.5f),
                            new_tensor(TF_STRING, DIMS(2), (const char *[]){"a", "bc"})};
    TF_SetAttrInt(d, "_int", -7);
    TF_SetAttrFloat(d, "_float", 0.25f);
    TF_SetAttrBool(d, "_bool", 2);
    TF_SetAttrType(d, "_type", TF_HALF);
    TF_SetAttrString(d, "_string", "a\0b", 3);
    TF_SetAttrShape(d, "_shape", DIMS(2, -1));
    TF_SetAttrShape(d, "_any_shape", NULL, -1);
    TF_SetAttrTensor(d, "_tensor", tensors[1], s);
    TF_SetAttrFuncName(d, "_function", "fn", 2);
    TF_SetAttrPlaceholder(d, "_open", "later");
    TF_SetAttrIntList(d, "_ints", DIMS(1, -2, 3));
    TF_SetAttrFloatList(d, "_floats", ITEMS(float, 1, 2));
    TF_SetAttrBoolList(d, "_bools", ITEMS(unsigned char, 1, 0));
    TF_SetAttrTypeList(d, "_types", ITEMS(TF_DataType, TF_BOOL, TF_STRING));
    TF_SetAttrStringList(d, "_strings", (const void *[]){"one", "", "three"},
                         ITEMS(size_t, 3, 0, 5));
    TF_SetAttrShapeList(d, "_shapes", (const int64_t *[]){(int64_t[]){4, 5}, NULL, NULL},
                        ITEMS(int, 2, -1, 0));
    TF_SetAttrTensorList(d, "_tensors", tensors, 2, s);
    TF_SetAttrTensorShapeProto(d, "_shape_proto", "\x12\x02\x08\x03", 4, s);
    TF_SetAttrTensorShapeProtoList(d, "_shape_protos", (const void *[]){"\x18\x01"},
                                   ITEMS(size_t, 2), s);
    TF_SetAttrValueProto(d, "_value", "\x18\x09", 2, s);
    TF_SetAttrValueProto(d, "_corrupt", "\x12\x09", 2, s);
    show_status("corrupt value", s);
    TF_SetAttrTensorShapeProto(d, "_corrupt_shape", "\x12\x09", 2, s);
    show_status("corrupt shape", s);
    for (int i = 0; i < 2; i++) TF_DeleteTensor(tensors[i]);
}

/* Every getter on one attribute, whatever its kind. */
static void get_every_way(TF_Operation *op, const char *name) {
    int64_t ints[4] = {0}, storage[4] = {0}, *dims[3] = {0};
    float floats[2] = {0};
    unsigned char bools[2] = {0};
    TF_DataType types[2] = {0};
    char chars[8] = {0};
    void *strings[3] = {0};
    size_t lengths[3] = {0};
    int ranks[3] = {0};
    TF_Tensor *tensors[3] = {0};
    TF_Buffer *buffers[4] = {TF_NewBuffer()};
    printf("%s:", name);
#define GET(Kind, ...)                                                               \
    TF_SetStatus(s, TF_OK, ""), TF_OperationGetAttr##Kind(op, name, __VA_ARGS__, s), \
        printf(" %d", TF_GetCode(s))
    GET(Int, ints), GET(IntList, ints + 1, 2), GET(Float, floats), GET(FloatList, floats, 2);
    GET(Bool, bools), GET(BoolList, bools, 2), GET(Type, types), GET(TypeList, types, 2);
    GET(String, chars, 2), GET(StringList, strings, lengths, 3, chars, 8);
    GET(StringList, strings, lengths, 3, chars, 4), GET(Shape, ints, 4);
    GET(ShapeList, dims, ranks, 3, storage, 1), GET(ShapeList, dims, ranks, 3, storage, 4);
    GET(TensorShapeProto, buffers[0]), GET(TensorShapeProtoList, buffers + 1, 3);
    GET(Tensor, tensors), GET(TensorList, tensors + 1, 2);
    show_bytes(ints, sizeof ints), show_bytes(floats, sizeof floats),
        show_bytes(bools, sizeof bools);
    show_bytes(types, sizeof types), show_bytes(chars, sizeof chars),
        show_bytes(lengths, sizeof lengths);
    show_bytes(ranks, sizeof ranks), show_bytes(storage, sizeof storage);
    for (int i = 0; i < 4; i++)
        if (buffers[i])
            show_bytes(buffers[i]->data, buffers[i]->length), TF_DeleteBuffer(buffers[i]);
    putchar('\n');
    for (int i = 0; i < 3; i++)
        if (tensors[i]) show_tensor(" ", tensors[i]), TF_DeleteTensor(tensors[i]);
}

static void attributes(TF_Graph *g) {
    TF_OperationDescription *d = TF_NewOperation(g, "NoOp", "all");
    set_every_kind(d);
    TF_Operation *op = finish(d).oper;
    const char *names[] = {"_int",       "_float",   "_bool",     "_type",    "_string", "_shape",
                           "_any_shape", "_tensor",  "_function", "_ints",    "_floats", "_bools",
                           "_types",     "_strings", "_shapes",   "_tensors", "absent"};
    for (int i = 0; i < COUNT(names); i++) get_every_way(op, names[i]);
    TF_OperationGetAttrMetadata(op, "absent", s);
    show_status("metadata of nothing", s);
    printf("name 99: %d\n", TF_OperationGetAttrNameLength(op, 99));
    TF_OperationGetAttrName(op, 99, NULL, s);
    show_status("name 99", s);
}

static void edges(TF_Graph *g) {
    TF_Output x = source(g, "Placeholder", "x", TF_FLOAT, DIMS(-1, 4)),
              axis = constant(g, "axis", TF_INT32, SCALAR, INTS(1));
    TF_OperationDescription *d = DESCRIBE(g, "Split", "split", axis, x);
    TF_SetAttrInt(d, "num_split", 2);
    TF_SetDevice(d, "/cpu:0");
    TF_Operation *split = finish(d).oper, *controls[2];
    d = TF_NewOperation(g, "ConcatV2", "concat");
    TF_AddInputList(d, OUTPUTS({split, 1}, x, {split, 1}));
    TF_AddInput(d, axis);
    TF_AddControlInput(d, x.oper);
    TF_AddControlInput(d, x.oper);
    TF_ColocateWith(d, x.oper);
    TF_ColocateWith(d, axis.oper);
    TF_Operation *concat = finish(d).oper;
    TF_Input consumers[2];
    printf("consumers: %d", TF_OperationOutputConsumers((TF_Output){split, 1}, consumers, 2));
    for (int i = 0; i < 2; i++)
        printf(" %s %d", TF_OperationName(consumers[i].oper), consumers[i].index);
    printf("; waiting: %d", TF_OperationGetControlOutputs(x.oper, controls, 2));
    TF_Output inputs[4];
    TF_OperationAllInputs(concat, inputs, 4);
    printf(" %s; last input %s\n", TF_OperationName(controls[0]), TF_OperationName(inputs[3].oper));
    printf("lengths: %d %d %d\n", TF_OperationInputListLength(concat, "values", s),
           TF_OperationInputListLength(concat, "axis", s),
           TF_OperationOutputListLength(split, "output", s));
    printf("%d ", TF_OperationOutputListLength(split, "absent", s));
    show_status("length of nothing", s);
    size_t position = 0;
    TF_GraphNextOperation(g, &position);
    printf("first position: %zu\n", position);
    printf("by a tensor's name: %d\n", TF_GraphOperationByName(g, "x:0") != NULL);
}

static void refusals(TF_Graph *g) {
    TF_Output x = named(g, "x"), axis = named(g, "axis"), flag = placeholder(g, "flag", TF_BOOL);
    TF_Output three = constant(g, "three", TF_FLOAT, DIMS(3), FLOATS(1, 2, 3));
    show_finish(g, "no such op", TF_NewOperation(g, "NoSuchOp", "a"));
    show_finish(g, "odd name", TF_NewOperation(g, "NoOp", "const/[1 2]"));
    show_finish(g, "name in use", TF_NewOperation(g, "NoOp", "x"));
    show_finish(g, "no dtype", TF_NewOperation(g, "Placeholder", "b"));
    show_finish(g, "too few", DESCRIBE(g, "Add", "c", x));
    show_finish(g, "too many", DESCRIBE(g, "Neg", "d", x, x));
    show_finish(g, "mixed dtypes", DESCRIBE(g, "Add", "e", x, axis));
    show_finish(g, "dtype not allowed", DESCRIBE(g, "Mul", "f", flag, flag));
    show_finish(g, "fixed dtype", DESCRIBE(g, "LogicalNot", "g", x));
    show_finish(g, "one for a list", DESCRIBE(g, "AddN", "h", x));
    show_finish(g, "no reference", DESCRIBE(g, "Assign", "i", three, three));
    show_finish(g, "no broadcast", DESCRIBE(g, "Add", "j", x, three));
    show_finish(g, "no matrix", DESCRIBE(g, "MatMul", "k", x, three));
    show_finish(g, "no reshape",
                DESCRIBE(g, "Reshape", "l", three, constant(g, "two", TF_INT32, DIMS(1), INTS(2))));
    TF_OperationDescription *d = TF_NewOperation(g, "Neg", "m");
    TF_AddInputList(d, OUTPUTS(x));
    show_finish(g, "a list for one", d);
    d = TF_NewOperation(g, "AddN", "n");
    TF_AddInputList(d, NONE);
    show_finish(g, "an empty list", d);
    TF_SetAttrType(d = DESCRIBE(g, "Neg", "o", x), "T", TF_DOUBLE);
    show_finish(g, "T against its input", d);
    TF_SetAttrInt(d = DESCRIBE(g, "LeakyRelu", "p", x), "alpha", 1);
    show_finish(g, "wrong kind", d);
    TF_SetAttrString(d = DESCRIBE(g, "BiasAdd", "q", x, three), "data_format", "WHAT", 4);
    show_finish(g, "word not allowed", d);
    TF_SetAttrInt(d = DESCRIBE(g, "Neg", "r", x), "unheard_of", 1);
    show_finish(g, "unknown attribute", d);
    TF_SetAttrFloat(d = DESCRIBE(g, "LeakyRelu", "t", x), "alpha", 1);
    TF_SetAttrFloat(d, "alpha", 2);
    show_finish(g, "set twice", d);
    TF_Tensor *value = number(1);
    TF_SetAttrTensor(d = TF_NewOperation(g, "Const", "u"), "value", value, s);
    show_finish(g, "constant with no dtype", d);
    TF_DeleteTensor(value);
    show_finish(g, "a refused name is free", DESCRIBE(g, "Neg", "j", x));
}

static void shapes(TF_Graph *g) {
    TF_Output any = placeholder(g, "any", TF_FLOAT), x = named(g, "x");
    TF_GraphSetTensorShape(g, any, DIMS(-1, 3), s);
    TF_GraphSetTensorShape(g, any, DIMS(2, -1), s);
    TF_GraphSetTensorShape(g, any, NULL, -1, s);
    show_status("narrowed", s);
    TF_GraphSetTensorShape(g, any, DIMS(5, 3), s);
    show_status("another size", s);
    TF_GraphSetTensorShape(g, any, DIMS(6), s);
    show_status("another rank", s);
    TF_GraphGetTensorShape(g, any, DIMS(0, 0, 0), s);
    show_status("asked with the wrong rank", s);
    OP(g, "MatMul", "product", any, source(g, "Placeholder", "w", TF_FLOAT, DIMS(-1, 7)));
    OP(g, "Reshape", "like_x", placeholder(g, "flat", TF_FLOAT), OP(g, "Shape", "shape", x));
    OP(g, "Mean", "mean", x, named(g, "axis"));
    TF_Output variable = source(g, "VariableV2", "variable", TF_FLOAT, DIMS(2, 3));
    OP(g, "Square", "square", OP(g, "Assign", "assign", variable, any));
    show_finish(g, "assigned another shape", DESCRIBE(g, "Assign", "misfit", variable, x));
    TF_OperationDescription *d = DESCRIBE(g, "ReadVariableOp", "read",
                                          source(g, "VarHandleOp", "handle", TF_FLOAT, DIMS(5)));
    TF_SetAttrType(d, "dtype", TF_FLOAT);
    finish(d);
}

static void constants(TF_Graph *g) {
    TF_Output three = named(g, "three");
    TF_OperationDescription *d = DESCRIBE(g, "RandomUniform", "random", named(g, "two"));
    TF_SetAttrType(d, "dtype", TF_FLOAT);
    TF_Output tried[] = {three,
                         OP(g, "Exp", "exp", three),
                         named(g, "x"),
                         named(g, "shape"),
                         OP(g, "Shape", "known", named(g, "any")),
                         OP(g, "Rank", "rank", named(g, "x")),
                         named(g, "mean"),
                         named(g, "square"),
                         finish(d)};
    for (int i = 0; i < COUNT(tried); i++) {
        TF_Tensor *value = NULL;
        printf("%d ", TF_TryEvaluateConstant(g, tried[i], &value, s));
        show_results(TF_OperationName(tried[i].oper), NONE, &value, 1);
    }
}

int main(void) {
    s = TF_NewStatus();
    TF_Graph *g = TF_NewGraph();
    attributes(g);
    edges(g);
    refusals(g);
    shapes(g);
    constants(g);
    show_graph("built", g);
    write_graph("graph.pb", g);
    TF_Buffer *buffer = TF_NewBuffer();
    TF_GraphGetOpDef(g, "NoSuchOp", buffer, s);
    show_status("no such definition", s);
    TF_GraphVersions(g, buffer, s);
    show_bytes(buffer->data, buffer->length);
    TF_OperationToNodeDef(named(g, "x").oper, buffer, s);
    show_status(" into a full buffer", s);
    TF_DeleteBuffer(buffer);
    TF_DeleteGraph(g);
    TF_DeleteStatus(s);
    return 0;
}
