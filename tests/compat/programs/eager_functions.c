/* Functions, called eagerly: by name, and from attributes. */
#include "eager.h"

/* A function of one float, or of a variable, whose body is one op. */
static TF_Function *function_of(const char *name, const char *op, int operands, TF_DataType type) {
    TF_Graph *graph = TF_NewGraph();
    TF_OperationDescription *d = TF_NewOperation(graph, "Placeholder", "x");
    TF_SetAttrType(d, "dtype", type);
    TF_Output x = {TF_FinishOperation(d, status), 0};
    d = TF_NewOperation(graph, op, "y");
    while (operands--) TF_AddInput(d, x);
    if (type == TF_RESOURCE) TF_SetAttrType(d, "dtype", TF_FLOAT);
    TF_Output y = {TF_FinishOperation(d, status), 0};
    EXPECT_OK(status);
    TF_Function *f =
        TF_GraphToFunction(graph, name, 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, NULL, status);
    EXPECT_OK(status);
    TF_DeleteGraph(graph);
    return f;
}

static void add_function(const char *name, const char *op, int operands, TF_DataType type) {
    TF_Function *f = function_of(name, op, operands, type);
    TFE_ContextAddFunction(context, f, status);
    show_status(name, status);
    TF_DeleteFunction(f);
}

static void remove_function(const char *name) {
    TFE_ContextRemoveFunction(context, name, status);
    printf("%d ", TFE_ContextHasFunction(context, name));
    show_status("removed", status);
}

static void by_name(void) {
    add_function("f", "Mul", 2, TF_FLOAT);
    RUN("f", FLOATS(2, 3));
    RUN("f", FLOAT(4));
    run("another dtype", OP("f", INT(4)));
    run("too many", OP("f", FLOAT(4), FLOAT(4)));
    add_function("f", "Neg", 1, TF_FLOAT);
    add_function("f", "Mul", 2, TF_FLOAT);
    add_function("Neg", "Neg", 1, TF_FLOAT);
    for (int i = 0; i < 3; i++) remove_function("f");
    TFE_DeleteOp(TFE_NewOp(context, "f", status));
    show_status("gone", status);

    TF_Function *f = function_of("f", "Neg", 1, TF_FLOAT);
    TF_Buffer *encoded = TF_NewBuffer();
    TF_FunctionToFunctionDef(f, encoded, status);
    TFE_ContextAddFunctionDef(context, encoded->data, encoded->length - 1, status);
    show_status("cut short", status);
    TFE_ContextAddFunctionDef(context, encoded->data, encoded->length, status);
    TF_DeleteBuffer(encoded);
    TF_DeleteFunction(f);
    run("another body", OP("f", FLOATS(2, 3)));
}

static TFE_Op *call_of(const char *name, TFE_TensorHandle *selector) {
    TFE_Op *op = OP(name, selector);
    ADD_LIST(op, FLOATS(5, 6));
    TFE_OpSetAttrTypeList(op, "Tout", ITEMS(TF_DataType, TF_FLOAT));
    return op;
}

static void from_attributes(void) {
    add_function("twice", "AddV2", 2, TF_FLOAT);
    TFE_Op *f = OP("f"), *twice = OP("twice"), *op;
    for (int choice = 0; choice < 2; choice++) {
        op = call_of("If", INT(choice));
        TFE_OpSetAttrFunction(op, "then_branch", f);
        TFE_OpSetAttrFunctionName(op, "else_branch", "twice!", 5);
        run("If", op);
        op = call_of("Case", INT(choice));
        TFE_OpSetAttrFunctionList(op, "branches", ITEMS(const TFE_Op *, f, twice));
        run("Case", op);
    }
    TFE_OpSetAttrFunction(op = call_of("PartitionedCall", NULL), "f", twice);
    run("PartitionedCall", op);
    TFE_DeleteOp(f);
    TFE_DeleteOp(twice);
}

static void with_a_variable(void) {
    add_function("read", "ReadVariableOp", 1, TF_RESOURCE);
    TFE_Op *op = OP("VarHandleOp");
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TFE_OpSetAttrShape(op, "shape", SCALAR, status);
    TFE_TensorHandle *v = run("v", op);
    for (int i = 0; i < 2; i++) {
        RUN("AssignVariableOp", v, FLOAT((float)i));
        RUN("read", v);
    }
}

int main(void) {
    eager_start();
    by_name();
    from_attributes();
    with_a_variable();
    return eager_finish();
}
