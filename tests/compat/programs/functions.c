/* Functions made of graphs, and loops. */
#include "graphs.h"

#define OPERATIONS(...) \
    COUNT(((const TF_Operation *[]){__VA_ARGS__})), (const TF_Operation *[]) { __VA_ARGS__ }
#define ENDS(...) \
    COUNT(((TF_Output[]){__VA_ARGS__})), (TF_Output[]) { __VA_ARGS__ }
#define ALL -1, NULL
#define NO_ENDS 0, NULL

static void copy(const char *label, TF_Graph *g, TF_Function *f, const TF_Function *gradient) {
    if (show_status(label, s)) {
        TF_GraphCopyFunction(g, f, gradient, s);
        show_status(TF_FunctionName(f), s);
    }
    TF_DeleteFunction(f);
}

static void make_functions(TF_Graph *g) {
    TF_Graph *body = TF_NewGraph();
    TF_Output x = placeholder(body, "In/X", TF_FLOAT), y = placeholder(body, "2y", TF_FLOAT);
    TF_Output sum = OP(body, "Add", "sum", x, y), values = OP(body, "Mul", "product", sum, y);
    TF_Output top =
        OP(body, "TopKV2", "top", values, constant(body, "k", TF_INT32, SCALAR, INTS(1)));
    TF_Function *part = TF_GraphToFunction(body, "part", 0, OPERATIONS(values.oper), ENDS(sum, y),
                                           ENDS(values, y), NULL, NULL, NULL, s);
    copy("whole", g,
         TF_GraphToFunction(body, "whole", 0, ALL, ENDS(x, y), ENDS(sum, {top.oper, 1}),
                            (const char *[]){"total", "at"}, NULL, "Adds.", s),
         part);
    TF_FunctionSetAttrValueProto(part, "_noted", "\x18\x01", 2, s);
    TF_FunctionSetAttrValueProto(part, "_noted", "\x18\x02", 2, s);
    TF_Buffer *encoded = TF_NewBuffer(), *value = TF_NewBuffer();
    TF_FunctionToFunctionDef(part, encoded, s);
    TF_DeleteFunction(part);
    part = TF_FunctionImportFunctionDef(encoded->data, encoded->length, s);
    TF_FunctionGetAttrValueProto(part, "absent", value, s);
    show_status("no such attribute", s);
    TF_FunctionGetAttrValueProto(part, "_noted", value, s);
    show_bytes(value->data, value->length);
    copy(" changed", g, part, NULL);
    TF_DeleteBuffer(encoded), TF_DeleteBuffer(value);
    copy("corrupt", g, TF_FunctionImportFunctionDef("\x0a\x09", 2, s), NULL);
    for (int i = 0; i < 2; i++)
        copy("same", g,
             TF_GraphToFunction(body, "same", 0, 0, NULL, ENDS(x), ENDS(x), NULL, NULL, NULL, s),
             NULL);
    copy("an op's name", g,
         TF_GraphToFunction(body, "Add", 0, 0, NULL, ENDS(x), ENDS(x), NULL, NULL, NULL, s), NULL);
    copy("input twice", g,
         TF_GraphToFunction(body, "f", 0, ALL, ENDS(x, x), ENDS(x), NULL, NULL, NULL, s), NULL);
    copy("no such input", g,
         TF_GraphToFunction(body, "f", 0, ALL, ENDS({x.oper, 1}), NO_ENDS, NULL, NULL, NULL, s),
         NULL);
    copy("one of several", g,
         TF_GraphToFunction(body, "f", 0, ALL, ENDS(top), NO_ENDS, NULL, NULL, NULL, s), NULL);
    copy("input outside", g,
         TF_GraphToFunction(body, "f", 0, OPERATIONS(sum.oper), ENDS(x), NO_ENDS, NULL, NULL, NULL,
                            s),
         NULL);
    copy("output outside", g,
         TF_GraphToFunction(body, "f", 0, 0, NULL, NO_ENDS, ENDS(x), NULL, NULL, NULL, s), NULL);
    copy("names twice", g,
         TF_GraphToFunction(body, "f", 0, ALL, ENDS(x, y), ENDS(x, y), (const char *[]){"a", "a"},
                            NULL, NULL, s),
         NULL);
    TF_Function *hashed =
        TF_GraphToFunction(body, "f", 1, 0, NULL, ENDS(x), ENDS(x), NULL, NULL, NULL, s);
    printf("hashed: %.2s\n", TF_FunctionName(hashed));
    TF_DeleteFunction(hashed);
    TF_DeleteGraph(body);
}

static void make_counter(TF_Graph *g) {
    TF_Graph *body = TF_NewGraph();
    TF_Output handle = placeholder(body, "handle", TF_RESOURCE),
              step = placeholder(body, "step", TF_FLOAT);
    TF_OperationDescription *d = DESCRIBE(body, "AssignAddVariableOp", "add", handle, step);
    TF_AddControlInput(d, step.oper);
    const TF_Operation *add = finish(d).oper;
    copy("counter", g,
         TF_GraphToFunctionWithControlOutputs(body, "counter", 0, ALL, ENDS(handle, step), NO_ENDS,
                                              NULL, 1, &add, (const char *[]){"added"}, NULL, NULL,
                                              s),
         NULL);
    TF_Output reference = source(body, "VariableV2", "reference", TF_FLOAT, SCALAR);
    copy("a reference", g,
         TF_GraphToFunction(body, "f", 0, ALL, ENDS(handle, step), ENDS(reference), NULL, NULL,
                            NULL, s),
         NULL);
    TF_DeleteGraph(body);
}

static void calls(TF_Graph *g, TF_Session *session) {
    TF_Output a = constant(g, "a", TF_FLOAT, DIMS(2), FLOATS(1, 2)),
              one = constant(g, "one", TF_FLOAT, SCALAR, FLOATS(1));
    TF_Output whole = OP(g, "whole", "call", a, a);
    show_finish(g, "too few arguments", DESCRIBE(g, "whole", "few", a));
    TF_OperationDescription *d = TF_NewOperation(g, "PartitionedCall", "partitioned");
    TF_AddInputList(d, OUTPUTS(a, whole));
    TF_SetAttrTypeList(d, "Tout", ITEMS(TF_DataType, TF_FLOAT, TF_FLOAT));
    TF_SetAttrFuncName(d, "f", "part", 4);
    show_run("calls", session, NO_FEEDS, OUTPUTS(whole, {whole.oper, 1}, finish(d)), NULL);
    TF_Output handle = source(g, "VarHandleOp", "handle", TF_FLOAT, SCALAR);
    show_run("assign", session, NO_FEEDS, NONE,
             OP(g, "AssignVariableOp", "assign", handle, one).oper);
    show_run("count", session, NO_FEEDS, NONE, OP(g, "counter", "count", handle, one).oper);
    TF_SetAttrType(d = DESCRIBE(g, "ReadVariableOp", "read", handle), "dtype", TF_FLOAT);
    show_run("counted", session, NO_FEEDS, OUTPUTS(finish(d)), NULL);
    TF_Function *functions[8];
    int count = TF_GraphGetFunctions(g, functions, COUNT(functions), s);
    size_t letters = 0;
    for (int i = 0; i < count; i++)
        letters += strlen(TF_FunctionName(functions[i])), TF_DeleteFunction(functions[i]);
    printf("%d functions, with %zu letters\n", count, letters);
}

/* Multiplies x by 2 until it reaches the limit; or, from a depth of 1, until the next power of 10.
 */
static TF_Output grow(TF_Graph *g, TF_Output x, TF_Output limit, int depth) {
    TF_Output outputs[2];
    TF_WhileParams p = TF_NewWhile(g, OUTPUTS(x, limit), s);
    p.name = depth ? "outer" : "loop";
    p.cond_output = OP(p.cond_graph, "Less", "less", p.cond_inputs[0], p.cond_inputs[1]);
    TF_Output factor = constant(p.body_graph, "factor", TF_FLOAT, SCALAR, FLOATS(depth ? 10 : 2));
    TF_Output next = OP(p.body_graph, "Mul", "next", p.body_inputs[0], factor);
    p.body_outputs[0] = depth ? grow(p.body_graph, p.body_inputs[0], next, depth - 1) : next;
    p.body_outputs[1] = p.body_inputs[1];
    TF_FinishWhile(&p, s, outputs);
    EXPECT_OK(s);
    return outputs[0];
}

static void bad_loops(TF_Output x, TF_Graph *g) {
    TF_NewWhile(g, NONE, s);
    show_status("no variables", s);
    for (int fault = 0; fault < 5; fault++) {
        TF_Output output;
        TF_WhileParams p = TF_NewWhile(g, &x, 1, s);
        if (fault != 0) p.name = "bad";
        if (fault != 1)
            p.cond_output =
                OP(p.cond_graph, fault == 3 ? "Neg" : "IsNan", "test", p.cond_inputs[0]);
        if (fault != 2) p.body_outputs[0] = fault == 4 ? x : p.body_inputs[0];
        TF_FinishWhile(&p, s, &output);
        show_status("bad loop", s);
    }
    TF_WhileParams p = TF_NewWhile(g, &x, 1, s);
    TF_AbortWhile(&p);
}

static void loops(void) {
    TF_Graph *g = TF_NewGraph();
    TF_Output x = source(g, "Placeholder", "x", TF_FLOAT, SCALAR),
              limit = constant(g, "limit", TF_FLOAT, SCALAR, FLOATS(100));
    grow(g, x, limit, 0);
    show_graph("a loop", g);
    write_graph("loop.pb", g);
    TF_DeleteGraph(g);
    g = TF_NewGraph();
    x = placeholder(g, "x", TF_FLOAT), limit = constant(g, "limit", TF_FLOAT, SCALAR, FLOATS(100));
    TF_Output plain = grow(g, x, limit, 1);
    TF_Session *session = new_session(g);
    show_run("nested", session, OUTPUTS(x), TENSORS(number(3)), OUTPUTS(plain), NULL);
    show_run("no trips", session, OUTPUTS(x), TENSORS(number(300)), OUTPUTS(plain), NULL);
    TF_Buffer within_20_ms = {"\x10\x14", 2, NULL};
    TF_Tensor *zero = number(0), *result;
    TF_Output endless = grow(g, x, limit, 0);
    TF_SessionRun(session, &within_20_ms, &x, &zero, 1, &endless, &result, 1, NONE, NULL, s);
    show_results("endless", &zero, 1, &result, 1);
    end_session(session);
    bad_loops(x, g);
    TF_DeleteGraph(g);
}

int main(void) {
    s = TF_NewStatus();
    TF_Graph *g = TF_NewGraph();
    TF_Session *session = new_session(g);
    make_functions(g);
    make_counter(g);
    calls(g, session);
    show_graph("calls", g);
    write_graph("graph.pb", g);
    end_session(session);
    TF_DeleteGraph(g);
    loops();
    TF_DeleteStatus(s);
    return 0;
}
