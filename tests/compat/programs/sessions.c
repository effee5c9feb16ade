/* Feeds, fetches and targets; state; partial runs; and a session's life. */
#include "graphs.h"

static void feeds(TF_Graph *g, TF_Session *session) {
    TF_Output x = source(g, "Placeholder", "x", TF_FLOAT, DIMS(1, 2)),
              two = constant(g, "two", TF_FLOAT, SCALAR, FLOATS(2));
    TF_Output twice = OP(g, "Mul", "twice", x, two), y = OP(g, "Neg", "y", twice);
    TF_Output sum = OP(g, "Add", "sum", x, constant(g, "pair", TF_FLOAT, DIMS(2), FLOATS(1, 2)));
#define ROW(...) TENSORS(new_tensor(TF_FLOAT, DIMS(__VA_ARGS__), FLOATS(1, 2, 3, 4)))
    show_run("as declared", session, OUTPUTS(x), ROW(1, 2), OUTPUTS(y, two, y), NULL);
    show_run("fed and fetched", session, OUTPUTS(x), ROW(1, 2), OUTPUTS(y, x), NULL);
    show_run("more rows", session, OUTPUTS(x), ROW(2, 2), OUTPUTS(y), NULL);
    show_run("another rank", session, OUTPUTS(x), ROW(3), OUTPUTS(y), NULL);
    show_run("empty", session, OUTPUTS(x), ROW(0, 2), OUTPUTS(y), NULL);
    show_run("a misfit", session, OUTPUTS(x), ROW(3), OUTPUTS(sum), NULL);
    show_run("the middle", session, OUTPUTS(twice), ROW(4), OUTPUTS(y), NULL);
    show_run("a constant", session, OUTPUTS(two, x), TENSORS(number(5), number(3)), OUTPUTS(y),
             NULL);
    show_run("a needless feed", session, OUTPUTS(x), ROW(1), OUTPUTS(two), NULL);
    show_run("unfed", session, NO_FEEDS, OUTPUTS(y), NULL);
    show_run("fed twice", session, OUTPUTS(x, x), TENSORS(number(1), number(2)), OUTPUTS(y), NULL);
    show_run("another dtype", session, OUTPUTS(x), TENSORS(new_tensor(TF_INT32, SCALAR, INTS(1))),
             OUTPUTS(y), NULL);
    show_run("nothing to do", session, OUTPUTS(x), ROW(1), NONE, NULL);
    show_run("only a target", session, OUTPUTS(x), ROW(1), NONE, y.oper);
    show_run("no such fetch", session, NO_FEEDS, OUTPUTS({two.oper, 1}), NULL);
    show_run("no such feed", session, OUTPUTS({x.oper, 1}), ROW(1), OUTPUTS(two), NULL);
    TF_Output words = placeholder(g, "words", TF_STRING);
    show_run("strings", session, OUTPUTS(words),
             TENSORS(new_tensor(TF_STRING, DIMS(2),
                                (const char *[]){"Short", "Far Too Long To Be Held In Place"})),
             OUTPUTS(OP(g, "StringLower", "lower", words), OP(g, "Identity", "same", words)), NULL);
    TF_OperationDescription *d = DESCRIBE(g, "PlaceholderWithDefault", "optional", two);
    TF_SetAttrShape(d, "shape", SCALAR);
    TF_Output optional = finish(d);
    show_run("a default", session, NO_FEEDS, OUTPUTS(optional), NULL);
    show_run("not the default", session, OUTPUTS(optional), TENSORS(number(9)),
             OUTPUTS(OP(g, "Neg", "minus", optional)), NULL);
    TF_Buffer corrupt = {"\x12\x09", 2, NULL}, *metadata = TF_NewBuffer();
    const TF_Operation *target = two.oper;
    TF_SessionRun(session, &corrupt, NULL, NONE, NULL, NONE, &target, 1, NULL, s);
    show_status("corrupt options", s);
    TF_SessionRun(session, NULL, NULL, NONE, NULL, NONE, &target, 1, &corrupt, s);
    show_status("full metadata", s);
    TF_SessionRun(session, &(TF_Buffer){"\x08\x00", 2, NULL}, NULL, NONE, NULL, NONE, &target, 1,
                  metadata, s);
    show_status("options and metadata", s);
    TF_DeleteBuffer(metadata);
}

static void variables(TF_Graph *g, TF_Session *session) {
    TF_Output x = placeholder(g, "step", TF_FLOAT),
              v = source(g, "VariableV2", "v", TF_FLOAT, SCALAR);
    TF_Output set = OP(g, "Assign", "set", v, x), add = OP(g, "AssignAdd", "add", v, x),
              square = OP(g, "Square", "square", v);
    show_run("no value", session, NO_FEEDS, OUTPUTS(square), NULL);
    show_run("set", session, OUTPUTS(x), TENSORS(number(3)), NONE, set.oper);
    for (int i = 0; i < 2; i++) {
        show_run("read", session, NO_FEEDS, OUTPUTS(square, v), NULL);
        show_run("add", session, OUTPUTS(x), TENSORS(number(1)), OUTPUTS(add), NULL);
    }
    show_run("fed in its place", session, OUTPUTS(v), TENSORS(number(7)), OUTPUTS(square), NULL);
    TF_Output handle = source(g, "VarHandleOp", "handle", TF_FLOAT, SCALAR);
    TF_OperationDescription *d = DESCRIBE(g, "ReadVariableOp", "read", handle);
    TF_SetAttrType(d, "dtype", TF_FLOAT);
    TF_Output read = finish(d);
    show_run("no resource", session, NO_FEEDS, OUTPUTS(read), NULL);
    show_run("assign", session, OUTPUTS(x), TENSORS(number(4)), NONE,
             OP(g, "AssignVariableOp", "assign", handle, x).oper);
    show_run("resource", session, NO_FEEDS, OUTPUTS(read), NULL);
    TF_Session *other = new_session(g);
    show_run("another session's", other, NO_FEEDS, OUTPUTS(square), NULL);
    end_session(other);
}

static void show_step(const char *label, TF_Session *session, const char *handle,
                      const TF_Output *feeds, int feed_count, TF_Tensor **in,
                      const TF_Output *fetches, int fetch_count) {
    TF_Tensor *out[2];
    TF_SessionPRun(session, handle, feeds, in, feed_count, fetches, out, fetch_count, NONE, s);
    show_results(label, in, feed_count, out, fetch_count);
}

static void partial_runs(TF_Graph *g, TF_Session *session) {
    TF_Output a = placeholder(g, "a", TF_FLOAT), b = placeholder(g, "b", TF_FLOAT),
              v = named(g, "v");
    TF_Output counted = OP(g, "Square", "counted", OP(g, "AssignAdd", "count", v, a));
    TF_Output total = OP(g, "Add", "total", counted, b);
    const char *handle, *unused;
    TF_SessionPRunSetup(session, OUTPUTS(a, b), OUTPUTS(counted, total), NONE, &handle, s);
    TF_SessionPRunSetup(session, OUTPUTS(a), OUTPUTS(a), NONE, &unused, s);
    show_step("too early", session, handle, NO_FEEDS, OUTPUTS(counted));
    show_step("first", session, handle, OUTPUTS(a), TENSORS(number(1)), OUTPUTS(counted));
    show_step("fed again", session, handle, OUTPUTS(a), TENSORS(number(1)), OUTPUTS(total));
    show_step("fetched again", session, handle, NO_FEEDS, OUTPUTS(counted));
    show_step("not set up", session, handle, NO_FEEDS, OUTPUTS(v));
    show_step("second", session, handle, OUTPUTS(b), TENSORS(number(100)), OUTPUTS(total));
    show_step("ended", session, handle, NO_FEEDS, OUTPUTS(total));
    show_run("counted once", session, NO_FEEDS, OUTPUTS(v), NULL);
    TF_DeletePRunHandle(handle);
    TF_DeletePRunHandle(unused);
    TF_SessionPRunSetup(session, OUTPUTS(a), NONE, NONE, &handle, s);
    show_status("nothing to set up", s);
}

static void devices(TF_Session *session) {
    TF_DeviceList *list = TF_SessionListDevices(session, s);
    printf("%d %s %s %" PRId64 "\n", TF_DeviceListCount(list), TF_DeviceListName(list, 0, s),
           TF_DeviceListType(list, 0, s), TF_DeviceListMemoryBytes(list, 0, s));
    printf("%" PRId64 " ", TF_DeviceListMemoryBytes(list, 1, s));
    show_status("no such device", s);
    TF_DeleteDeviceList(list);
}

static TF_Session *configured(TF_Graph *g) {
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetTarget(options, "elsewhere");
    printf("%d ", TF_NewSession(g, options, s) != NULL);
    show_status("another target", s);
    TF_SetTarget(options, "");
    TF_SetConfig(options, "\x32\x09", 2, s);
    show_status("corrupt config", s);
    TF_SetConfig(options, "\x10\x02\x28\x01\x32\x02\x20\x01\x38\x01", 10,
                 s); /* threads, and a GPU's */
    TF_Session *session = TF_NewSession(g, options, s);
    TF_DeleteSessionOptions(options);
    return session;
}

int main(void) {
    s = TF_NewStatus();
    TF_Graph *g = TF_NewGraph();
    TF_Session *session = configured(g);
    feeds(g, session);
    variables(g, session);
    partial_runs(g, session);
    devices(session);
    TF_Output two = named(g, "two");
    TF_DeleteGraph(g);
    show_run("without the graph", session, NO_FEEDS, OUTPUTS(two), NULL);
    TF_CloseSession(session, s);
    show_run("closed", session, NO_FEEDS, OUTPUTS(two), NULL);
    end_session(session);
    TF_DeleteStatus(s);
    return 0;
}
