/* Neither a damaged GraphDef nor a lack of memory may do worse than give an error. */
#include "base/mem.h"
#include "faults.h"
#include "tensorflow/c/c_api.h"
#include "wire/text_format.h"

#define INTS "attr { key: 'T' value { type: DT_INT32 } }"

/* It doubles `a`, by a call in a branch, and assigns that to a variable. */
static const char good[] =
    "node { name: 'a' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT32 } } }\n"
    "node { name: 'b' op: 'Const' attr { key: 'dtype' value { type: DT_INT32 } }\n"
    "    attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: 9 } } } }\n"
    "node { name: 'c' op: 'Less' input: ['a', 'b', '^b'] " INTS " }\n"
    "node { name: 'd' op: 'Switch' input: ['a', 'c'] " INTS " }\n"
    "node { name: 'e' op: 'F' input: 'd:1' }\n"
    "node { name: 'f' op: 'Merge' input: ['d', 'e'] attr { key: 'N' value { i: 2 } } " INTS " }\n"
    "node { name: 'g' op: 'VariableV2' attr { key: 'dtype' value { type: DT_INT32 } }\n"
    "    attr { key: 'shape' value { shape {} } }\n"
    "    attr { key: '_output_shapes' value { list { shape {} } } } }\n"
    "node { name: 'h' op: 'Assign' input: ['g', 'f'] " INTS "\n"
    "    attr { key: '_class' value { list { s: 'loc:@g' } } } }\n"
    "library { function { signature { name: 'F' input_arg { name: 'p' type: DT_INT32 }\n"
    "    output_arg { name: 'r' type: DT_INT32 } }\n"
    "    node_def { name: 'q' op: 'AddV2' input: ['p', 'p'] } ret { key: 'r' value: 'q:z:0' } } }";

/* All that a program holds. */
typedef struct {
    TF_Status *status;
    TF_Graph *graph;
    TF_ImportGraphDefOptions *import;
    TF_SessionOptions *options;
    TF_Session *session;
    TF_Function *function;
    TF_Buffer *exported;
    TF_Tensor *in, *out[2];
    const char *handle;
    TF_Output x, y;
} program;

#define STEP(call)                               \
    do {                                         \
        call;                                    \
        if (TF_GetCode(p->status)) return false; \
    } while (0)

static bool import(program *p, str encoded) {
    TF_ImportGraphDefOptionsSetPrefix(p->import, "m");
    TF_ImportGraphDefOptionsAddReturnOutput(p->import, "a", 0);
    STEP(TF_GraphImportGraphDef(p->graph, &(TF_Buffer){encoded.data, encoded.size, NULL}, p->import,
                                p->status));
    size_t position = 0;
    for (TF_Operation *op; (op = TF_GraphNextOperation(p->graph, &position));)
        for (int i = 0; i < TF_OperationNumOutputs(op); i++)
            STEP(TF_GraphGetTensorNumDims(p->graph, (TF_Output){op, i}, p->status));
    p->x.oper = TF_GraphOperationByName(p->graph, "m/a");
    p->y.oper = TF_GraphOperationByName(p->graph, "m/h");
    return true;
}

/* A loop that makes no trip, and a function. */
static bool build(program *p) {
    TF_WhileParams loop = TF_NewWhile(p->graph, &p->y, 1, p->status);
    if (TF_GetCode(p->status)) return false;
    TF_OperationDescription *d = TF_NewOperation(loop.cond_graph, "Less", "never");
    for (int i = 0; i < 2; i++) TF_AddInput(d, loop.cond_inputs[0]);
    loop.cond_output = (TF_Output){TF_FinishOperation(d, p->status), 0};
    loop.body_outputs[0] = loop.body_inputs[0], loop.name = "loop";
    if (TF_GetCode(p->status)) TF_AbortWhile(&loop);
    else TF_FinishWhile(&loop, p->status, &p->y);
    if (TF_GetCode(p->status)) return false;
    STEP(p->function = TF_GraphToFunction(p->graph, "same", 1, 0, NULL, 1, &p->x, 1, &p->x, NULL,
                                          NULL, NULL, p->status));
    STEP(TF_GraphCopyFunction(p->graph, p->function, NULL, p->status));
    STEP(TF_GraphToGraphDef(p->graph, p->exported, p->status));
    return true;
}

static bool run(program *p) {
    *(int32_t *)TF_TensorData(p->in) = 4;
    STEP(TF_SetConfig(p->options, "\x10\x01", 2, p->status)); /* one thread */
    STEP(p->session = TF_NewSession(p->graph, p->options, p->status));
    STEP(TF_SessionRun(p->session, NULL, &p->x, &p->in, 1, &p->y, p->out, 1, NULL, 0, NULL,
                       p->status));
    STEP(TF_SessionPRunSetup(p->session, &p->x, 1, &p->y, 1, NULL, 0, &p->handle, p->status));
    STEP(TF_SessionPRun(p->session, p->handle, &p->x, &p->in, 1, &p->y, p->out + 1, 1, NULL, 0,
                        p->status));
    return true;
}

/* Sets *sum, to that of both results, only if it gives TF_OK. */
static TF_Code live(str encoded, int *sum) {
    program p = {TF_NewStatus(),
                 TF_NewGraph(),
                 TF_NewImportGraphDefOptions(),
                 TF_NewSessionOptions(),
                 .exported = TF_NewBuffer(),
                 .in = TF_AllocateTensor(TF_INT32, NULL, 0, sizeof(int32_t))};
    bool began = p.status && p.graph && p.import && p.options && p.exported && p.in;
    if (began && import(&p, encoded) && build(&p) && run(&p) && sum)
        *sum = *(int32_t *)TF_TensorData(p.out[0]) + *(int32_t *)TF_TensorData(p.out[1]);
    TF_Code code = began ? TF_GetCode(p.status) : TF_RESOURCE_EXHAUSTED;
    if (code == TF_INTERNAL) FAIL("%s", TF_Message(p.status));
    TF_DeletePRunHandle(p.handle);
    TF_DeleteTensor(p.in), TF_DeleteTensor(p.out[0]), TF_DeleteTensor(p.out[1]);
    TF_DeleteBuffer(p.exported);
    TF_DeleteFunction(p.function);
    TF_DeleteSession(p.session, p.status);
    TF_DeleteSessionOptions(p.options);
    TF_DeleteImportGraphDefOptions(p.import);
    TF_DeleteGraph(p.graph);
    TF_DeleteStatus(p.status);
    return code;
}

static text encode(void) {
    text binary = {0};
    assert_ok(wire_from_text(&tf__graph__descriptor, str_of(good), &binary));
    return binary;
}

static tufa_code trial(void *binary) {
    int sum = 16;
    const TF_Code code = live(text_str(binary), &sum);
    assert_int_equal(sum, 16);
    return (tufa_code)code;
}

TEST(any_allocation_may_fail) {
    text binary = encode();
    fault_each(FAULT_ONE_ALLOCATION, INT64_MAX, trial, &binary);
    text_free(&binary);
}

/* With one-letter names, a small change of a byte often rewires the graph. */
TEST(a_graph_may_be_cut_or_changed_at_any_byte) {
    static const char changes[] = {1, 2, 7, 12, -128};
    text binary = encode();
    for (size_t at = 0; at < binary.size; at++) {
        assert_int_not_equal(live((str){binary.data, at}, NULL), TF_OK);
        for (size_t i = 0; i < COUNT_OF(changes); i++) {
            binary.data[at] ^= changes[i];
            live(text_str(&binary), NULL);
            binary.data[at] ^= changes[i];
        }
    }
    text_free(&binary);
}

RUN_TESTS(cmocka_unit_test(any_allocation_may_fail),
          cmocka_unit_test(a_graph_may_be_cut_or_changed_at_any_byte))
