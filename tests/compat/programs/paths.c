/* Writes files at paths that the program gives, and tries those that an imported graph does. */
#include "graphs.h"

#define WORD(word) \
    SCALAR, &(const char *) { word }

static void import_model(TF_Graph *g) {
    TF_Graph *model = TF_NewGraph();
    TF_Output path = constant(model, "path", TF_STRING, WORD("chosen"));
    OP(model, "WriteFile", "write", path, path);
    TF_Buffer *encoded = TF_NewBuffer();
    TF_GraphToGraphDef(model, encoded, s);
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(g, encoded, options, s);
    TF_DeleteImportGraphDefOptions(options);
    TF_DeleteBuffer(encoded);
    TF_DeleteGraph(model);
}

int main(void) {
    s = TF_NewStatus();
    TF_Graph *g = TF_NewGraph();
    import_model(g);
    TF_Session *session = new_session(g);
    TF_Output theirs = named(g, "path"), ours = constant(g, "ours", TF_STRING, WORD("built"));
    TF_Output passed_on = OP(g, "StringLower", "lower", theirs);
    const TF_Operation *write = named(g, "write").oper;
    show_run("built", session, NO_FEEDS, NONE, OP(g, "WriteFile", "a", ours, theirs).oper);
    show_run("passed on", session, NO_FEEDS, NONE, OP(g, "WriteFile", "b", passed_on, ours).oper);
    show_run("imported", session, NO_FEEDS, NONE, write);
    show_run("fed", session, OUTPUTS(theirs), TENSORS(new_tensor(TF_STRING, WORD("fed"))), NONE,
             write);

    const char *handle;
    TF_Tensor *in = new_tensor(TF_STRING, WORD("fed in part"));
    TF_SessionPRunSetup(session, &theirs, 1, NONE, &write, 1, &handle, s);
    TF_SessionPRun(session, handle, &theirs, &in, 1, NULL, NONE, &write, 1, s);
    show_results("fed in part", &in, 1, NONE);
    TF_DeletePRunHandle(handle);
    end_session(session);
    TF_DeleteGraph(g);
    TF_DeleteStatus(s);
    return 0;
}
