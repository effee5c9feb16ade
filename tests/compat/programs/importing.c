/* Importing a GraphDef, with each option; and those that are refused. */
#include "graphs.h"

static TF_Buffer *encode_example(void) {
    TF_Graph *g = TF_NewGraph();
    TF_Output x = source(g, "Placeholder", "x", TF_FLOAT, DIMS(-1, 2));
    TF_Output c = constant(g, "scope/c", TF_FLOAT, DIMS(2), FLOATS(3, 4));
    TF_OperationDescription *d = DESCRIBE(g, "Add", "sum", x, c);
    TF_AddControlInput(d, finish(TF_NewOperation(g, "NoOp", "first")).oper);
    TF_ColocateWith(d, c.oper);
    TF_SetDevice(d, "/device:CPU:0");
    OP(g, "Neg", "negated", finish(d));
    TF_Buffer *encoded = TF_NewBuffer();
    TF_GraphToGraphDef(g, encoded, s);
    TF_DeleteGraph(g);
    return encoded;
}

/* It deletes the options, and gives fresh ones. */
static TF_ImportGraphDefOptions *
show_import(const char *label, TF_Graph *g, const TF_Buffer *encoded, TF_ImportGraphDefOptions *o) {
    TF_ImportGraphDefResults *results = TF_GraphImportGraphDefWithResults(g, encoded, o, s);
    printf("%d %d ", TF_ImportGraphDefOptionsNumReturnOutputs(o),
           TF_ImportGraphDefOptionsNumReturnOperations(o));
    if (show_status(label, s)) {
        int count, *indices;
        TF_Output *outputs;
        TF_Operation **operations;
        const char **names;
        TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
        for (int i = 0; i < count; i++)
            printf("  output %s:%d\n", TF_OperationName(outputs[i].oper), outputs[i].index);
        TF_ImportGraphDefResultsReturnOperations(results, &count, &operations);
        for (int i = 0; i < count; i++) printf("  operation %s\n", TF_OperationName(operations[i]));
        TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &names, &indices);
        /* Some builds of the real library have freed the names. */
        for (int i = 0; i < count; i++) printf("  unused %d # %s\n", indices[i], names[i]);
    }
    TF_DeleteImportGraphDefResults(results);
    TF_DeleteImportGraphDefOptions(o);
    return TF_NewImportGraphDefOptions();
}

static void options(TF_Graph *g, const TF_Buffer *encoded) {
    TF_ImportGraphDefOptions *o = show_import("plain", g, encoded, TF_NewImportGraphDefOptions());
    o = show_import("the same names", g, encoded, o);
    TF_ImportGraphDefOptionsSetUniquifyNames(o, 1);
    TF_ImportGraphDefOptionsAddReturnOperation(o, "sum");
    o = show_import("unique names", g, encoded, o);
    TF_ImportGraphDefOptionsSetPrefix(o, "scope");
    TF_ImportGraphDefOptionsSetUniquifyPrefix(o, 1);
    TF_ImportGraphDefOptionsSetDefaultDevice(o, "/cpu:0");
    o = show_import("unique prefix", g, encoded, o);

    TF_ImportGraphDefOptionsSetPrefix(o, "mapped/");
    TF_ImportGraphDefOptionsAddInputMapping(o, "x", 0, named(g, "negated"));
    TF_ImportGraphDefOptionsAddInputMapping(o, "absent", 1, named(g, "x"));
    TF_ImportGraphDefOptionsAddInputMapping(o, "negated", 0, named(g, "x"));
    TF_ImportGraphDefOptionsAddInputMapping(o, "sum", 2, named(g, "x"));
    TF_ImportGraphDefOptionsRemapControlDependency(o, "first", named(g, "sum").oper);
    TF_ImportGraphDefOptionsAddControlDependency(o, named(g, "first_1").oper);
    TF_ImportGraphDefOptionsAddReturnOutput(o, "sum", 0);
    TF_ImportGraphDefOptionsAddReturnOutput(o, "x", 0);
    o = show_import("mapped", g, encoded, o);

    TF_Output output;
    TF_ImportGraphDefOptionsSetPrefix(o, "last");
    TF_ImportGraphDefOptionsAddReturnOutput(o, "negated", 0);
    TF_GraphImportGraphDefWithReturnOutputs(g, encoded, o, &output, 0, s);
    show_status("no room for the outputs", s);
    TF_GraphImportGraphDefWithReturnOutputs(g, encoded, o, &output, 1, s);
    show_status(TF_OperationName(output.oper), s);
    TF_DeleteImportGraphDefOptions(o);
}

static void bad_options(TF_Graph *g, const TF_Buffer *encoded) {
    TF_Output misfits[] = {placeholder(g, "ints", TF_INT32),
                           source(g, "Placeholder", "wide", TF_FLOAT, DIMS(3))};
    TF_ImportGraphDefOptions *o = TF_NewImportGraphDefOptions();
    for (int i = 0; i < 5; i++) {
        TF_ImportGraphDefOptionsSetPrefix(o, i == 4 ? "not a name" : "refused");
        if (i < 2) TF_ImportGraphDefOptionsAddInputMapping(o, "x", 0, misfits[i]);
        if (i == 2) TF_ImportGraphDefOptionsAddReturnOutput(o, "sum", 1);
        if (i == 3) TF_ImportGraphDefOptionsAddReturnOperation(o, "absent");
        o = show_import("refused", g, encoded, o);
    }
    TF_DeleteImportGraphDefOptions(o);
}

/* Nodes with names of one letter. */
#define NODE(size, name, rest) "\x0a" size "\x0a\x01" name rest
#define NO_OP "\x12\x04NoOp"
#define NEG(input) "\x12\x03Neg\x1a\x03" input "\x2a\x07\x0a\x01T\x12\x02\x30\x01"
#define INPUT                                  \
    NODE("\x1d", "p",                          \
         "\x12\x0bPlaceholder\x2a\x0b\x0a\x05" \
         "dtype\x12\x02\x30\x01")
#define CASE(label, bytes) \
    { label, bytes, sizeof bytes - 1 }

static void files(void) {
    static const struct {
        const char *label, *bytes;
        size_t size;
    } cases[] = {
        CASE("empty", ""),
        CASE("out of order", NODE("\x16", "a", NEG("p:0")) INPUT),
        CASE("cut short", "\x0a\x20\x0a"),
        CASE("text", "node { name: 'a' }"),
        CASE("no op", NODE("\x03", "a", "")),
        CASE("bad name", NODE("\x09", " ", NO_OP)),
        CASE("reserved name", NODE("\x09", "_", NO_OP)),
        CASE("same name", NODE("\x09", "a", NO_OP) NODE("\x09", "a", NO_OP)),
        CASE("no such input", NODE("\x16", "a", NEG("z:0"))),
        CASE("no such output", INPUT NODE("\x16", "a", NEG("p:1"))),
        CASE("cycle", NODE("\x16", "a", NEG("b:0")) NODE("\x16", "b", NEG("a:0"))),
        CASE("no attribute", INPUT NODE("\x0b", "a", "\x12\x03Neg\x1a\x01p")),
        CASE("too many inputs", INPUT NODE("\x0c", "a", NO_OP "\x1a\x01p")),
        CASE("too new", "\x22\x04\x10\xff\xff\x01"),
    };
    for (int i = 0; i < COUNT(cases); i++) {
        TF_Graph *g = TF_NewGraph();
        TF_Buffer encoded = {cases[i].bytes, cases[i].size, NULL};
        TF_DeleteImportGraphDefOptions(
            show_import(cases[i].label, g, &encoded, TF_NewImportGraphDefOptions()));
        show_graph("left", g);
        TF_DeleteGraph(g);
    }
}

int main(void) {
    s = TF_NewStatus();
    TF_Buffer *encoded = encode_example();
    TF_Graph *g = TF_NewGraph();
    options(g, encoded);
    bad_options(g, encoded);
    TF_DeleteBuffer(encoded);
    show_graph("imported", g);
    write_graph("graph.pb", g);
    TF_Session *session = new_session(g);
    show_run("run", session, OUTPUTS(named(g, "x")),
             TENSORS(new_tensor(TF_FLOAT, DIMS(1, 2), FLOATS(1, 2))),
             OUTPUTS(named(g, "mapped/negated")), NULL);
    end_session(session);
    TF_DeleteGraph(g);
    files();
    TF_DeleteStatus(s);
    return 0;
}
