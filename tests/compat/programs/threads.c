/* Eight threads on one session: while it compiles, while its graph grows and its variables are
 * written, and after the graph has been deleted. Each thread checks its own answers. */
#include <pthread.h>

#include "graphs.h"

enum { THREADS = 8, ROUNDS = 24, WIDTH = 64, MOST_ROWS = 5 };

static TF_Graph *g;
static TF_Session *session;
static TF_Output x, y, word, lower, step, old_count, new_count;
static const TF_Operation *bumps[2];

typedef struct {
    pthread_t thread;
    TF_Status *status;
    int id, round, wrong;
} worker;

/* Consumes the input. */
static TF_Tensor *run(worker *w, TF_Output feed, TF_Tensor *in, TF_Output fetch) {
    TF_Tensor *out;
    TF_SessionRun(session, NULL, &feed, &in, 1, &fetch, &out, 1, NONE, NULL, w->status);
    EXPECT_OK(w->status);
    TF_DeleteTensor(in);
    return out;
}

static void expect(worker *w, TF_Tensor *out, float value) {
    for (int64_t i = 0; i < TF_TensorElementCount(out); i++)
        w->wrong += ((float *)TF_TensorData(out))[i] != value;
    TF_DeleteTensor(out);
}

static TF_Tensor *filled(int rows, float value) {
    float data[MOST_ROWS * WIDTH];
    for (int i = 0; i < COUNT(data); i++) data[i] = value;
    return new_tensor(TF_FLOAT, DIMS(rows, WIDTH), data);
}

/* Each batch size needs a plan of its own. */
static void infer(worker *w) {
    float value = (float)(w->id + w->round);
    expect(w, run(w, x, filled(1 + w->round % MOST_ROWS, value), y), value * WIDTH);
    TF_Tensor *out = run(w, word, new_tensor(TF_STRING, SCALAR, &(const char *){"WORD"}), lower);
    w->wrong += memcmp(TF_TString_GetDataPointer(TF_TensorData(out)), "word", 4) != 0;
    TF_DeleteTensor(out);
}

/* The first write comes after runs that took the variables for constants. */
static void count(worker *w) {
    TF_Tensor *one = number(1);
    TF_SessionRun(session, NULL, &step, &one, 1, NULL, NONE, bumps, 2, NULL, w->status);
    EXPECT_OK(w->status);
    TF_DeleteTensor(one);
}

static void read_counts(worker *w, int least) {
    TF_Tensor *out[2];
    TF_SessionRun(session, NULL, NULL, NONE, (TF_Output[]){old_count, new_count}, out, 2, NONE,
                  NULL, w->status);
    EXPECT_OK(w->status);
    for (int i = 0; i < 2; i++) {
        w->wrong += *(float *)TF_TensorData(out[i]) < (float)least;
        TF_DeleteTensor(out[i]);
    }
}

static void grow(worker *w) {
    char name[32];
    snprintf(name, sizeof name, "negated_%d_%d", w->id, w->round);
    TF_Output added = {TF_FinishOperation(DESCRIBE(g, "Neg", name, y), w->status), 0};
    EXPECT_OK(w->status);
    w->wrong += TF_GraphOperationByName(g, name) != added.oper;
    w->wrong += TF_GraphGetTensorNumDims(g, added, w->status) != 2;
    expect(w, run(w, x, filled(2, 1), added), -WIDTH);
}

static void run_in_parts(worker *w) {
    const char *handle;
    TF_Tensor *in = filled(1, 2), *out;
    TF_SessionPRunSetup(session, &x, 1, &y, 1, NONE, &handle, w->status);
    TF_SessionPRun(session, handle, &x, &in, 1, &y, &out, 1, NONE, w->status);
    EXPECT_OK(w->status);
    expect(w, out, 2 * WIDTH);
    TF_DeleteTensor(in);
    TF_DeletePRunHandle(handle);
}

static void *work(void *context) {
    worker *w = context;
    for (w->round = 0; w->round < ROUNDS; w->round++) {
        infer(w);
        read_counts(w, w->round / 2);
        if (w->round % 2) count(w);
        if (w->round % 4 == w->id % 4) run_in_parts(w);
        if (g && w->round % 6 == w->id % 6) grow(w);
    }
    return NULL;
}

static void show_work(const char *label) {
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.status = TF_NewStatus(), .id = i};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i])) exit(1);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        printf("%d wrong\n", workers[i].wrong);
        TF_DeleteStatus(workers[i].status);
    }
    show_run(label, session, NO_FEEDS, OUTPUTS(old_count, new_count), NULL);
}

static TF_Output read_of(const char *name, TF_Output handle) {
    TF_OperationDescription *d = DESCRIBE(g, "ReadVariableOp", name, handle);
    TF_SetAttrType(d, "dtype", TF_FLOAT);
    return finish(d);
}

static void build(void) {
    static float ones[WIDTH * WIDTH];
    for (int i = 0; i < COUNT(ones); i++) ones[i] = 1;
    x = source(g, "Placeholder", "x", TF_FLOAT, DIMS(-1, WIDTH));
    TF_Output weights = source(g, "VariableV2", "weights", TF_FLOAT, DIMS(WIDTH, WIDTH));
    y = OP(g, "Relu", "y", OP(g, "MatMul", "product", x, weights));
    lower = OP(g, "StringLower", "lower", word = placeholder(g, "word", TF_STRING));

    step = placeholder(g, "step", TF_FLOAT);
    TF_Output zero = constant(g, "zero", TF_FLOAT, SCALAR, FLOATS(0)),
              reference = source(g, "VariableV2", "reference", TF_FLOAT, SCALAR),
              handle = source(g, "VarHandleOp", "handle", TF_FLOAT, SCALAR);
    TF_OperationDescription *d = DESCRIBE(g, "AssignAdd", "bump_old", reference, step);
    TF_SetAttrBool(d, "use_locking", 1);
    bumps[0] = finish(d).oper;
    bumps[1] = OP(g, "AssignAddVariableOp", "bump_new", handle, step).oper;
    old_count = OP(g, "Abs", "old_count", reference), new_count = read_of("new_count", handle);

    TF_Output first = constant(g, "ones", TF_FLOAT, DIMS(WIDTH, WIDTH), ones);
    d = TF_NewOperation(g, "NoOp", "init");
    TF_AddControlInput(d, OP(g, "Assign", "set_weights", weights, first).oper);
    TF_AddControlInput(d, OP(g, "Assign", "set_old", reference, zero).oper);
    TF_AddControlInput(d, OP(g, "AssignVariableOp", "set_new", handle, zero).oper);
    finish(d);
}

int main(void) {
    s = TF_NewStatus();
    g = TF_NewGraph();
    build();
    session = new_session(g);
    show_run("init", session, NO_FEEDS, NONE, named(g, "init").oper);
    show_work("growing");
    TF_DeleteGraph(g);
    g = NULL;
    show_work("without the graph");
    end_session(session);
    TF_DeleteStatus(s);
    return 0;
}
