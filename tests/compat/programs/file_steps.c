/* file_steps SAVED_MODEL [FEED STRING NODE]...
 *
 * Each step feeds a string, unless FEED is "-", and runs a node. The graph gains a node "own" that
 * writes the file "own.txt", whose name is computed. */
#include "show.h"

static TF_Output add_node(TF_OperationDescription *d, TF_Status *status) {
    TF_Output output = {TF_FinishOperation(d, status), 0};
    EXPECT_OK(status);
    return output;
}

static void add_writer(TF_Graph *graph, TF_Status *status) {
    TF_Tensor *t = new_tensor(TF_STRING, SCALAR, &(const char *){"OWN.TXT"});
    TF_OperationDescription *d = TF_NewOperation(graph, "Const", "own/upper");
    TF_SetAttrTensor(d, "value", t, status);
    TF_SetAttrType(d, "dtype", TF_STRING);
    TF_DeleteTensor(t);
    TF_Output upper = add_node(d, status);
    TF_AddInput(d = TF_NewOperation(graph, "StringLower", "own/lower"), upper);
    TF_Output lower = add_node(d, status);
    TF_AddInput(d = TF_NewOperation(graph, "WriteFile", "own"), lower);
    TF_AddInput(d, upper);
    add_node(d, status);
}

static void step(TF_Session *session, TF_Graph *graph, char **words, TF_Status *status) {
    TF_Output feed = {TF_GraphOperationByName(graph, words[0]), 0};
    TF_Output fetch = {TF_GraphOperationByName(graph, words[2]), 0};
    const TF_Operation *target = fetch.oper;
    TF_Tensor *in = new_tensor(TF_STRING, SCALAR, &words[1]), *out = NULL;
    TF_SessionRun(session, NULL, &feed, &in, feed.oper != NULL, &fetch, &out,
                  TF_OperationNumOutputs(fetch.oper) > 0, &target, 1, NULL, status);
    show_status(words[2], status);
    if (out) show_tensor(words[2], out);
    TF_DeleteTensor(in);
    TF_DeleteTensor(out);
}

int main(int count, char **words) {
    TF_Status *status = TF_NewStatus();
    TF_Graph *graph = TF_NewGraph();
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_Session *session = TF_LoadSessionFromSavedModel(
        options, NULL, words[1], ITEMS(const char *, "serve"), graph, NULL, status);
    EXPECT_OK(status);
    add_writer(graph, status);
    for (int i = 2; i + 3 <= count; i += 3) step(session, graph, &words[i], status);
    TF_DeleteSession(session, status);
    TF_DeleteSessionOptions(options);
    TF_DeleteGraph(graph);
    TF_DeleteStatus(status);
    return 0;
}
