/* Trains a small network to compute XOR, and saves it as "trained". Its first layer is a resource
 * variable, and the others are references. */
#include <math.h>

#include "graphs.h"

enum { HIDDEN = 8, STEPS = 400, WEIGHTS = 3 };

static TF_Graph *g;
static const char *const names[WEIGHTS] = {"first", "bias", "second"};
static TF_Output variables[WEIGHTS], values[WEIGHTS];
static const TF_Operation *initializers[WEIGHTS], *updates[WEIGHTS];

static const char *part(const char *name, const char *what) {
    static char joined[32];
    snprintf(joined, sizeof joined, "%s/%s", name, what);
    return joined;
}

static TF_Output with_dtype(TF_OperationDescription *d) {
    TF_SetAttrType(d, "dtype", TF_FLOAT);
    return finish(d);
}

static void add_weight(int i, const int64_t *dims, int rank) {
    float numbers[2 * HIDDEN];
    for (int k = 0; k < COUNT(numbers); k++) numbers[k] = sinf((float)(7 * k * k + 3 * i + 1));
    TF_Output start = constant(g, part(names[i], "start"), TF_FLOAT, dims, rank, numbers);
    TF_Output v = source(g, i ? "VariableV2" : "VarHandleOp", names[i], TF_FLOAT, dims, rank);
    initializers[i] =
        OP(g, i ? "Assign" : "AssignVariableOp", part(names[i], "init"), v, start).oper;
    values[i] = i ? v : with_dtype(DESCRIBE(g, "ReadVariableOp", "read", v));
    variables[i] = v;
}

static TF_Output add_loss(TF_Output x, TF_Output wanted) {
    TF_Output sums = OP(g, "BiasAdd", "sums", OP(g, "MatMul", "in", x, values[0]), values[1]);
    TF_Output y = OP(g, "MatMul", "y", OP(g, "Tanh", "hidden", sums), values[2]);
    return OP(g, "Mean", "loss", OP(g, "SquaredDifference", "errors", y, wanted),
              constant(g, "axes", TF_INT32, DIMS(2), INTS(0, 1)));
}

/* The real library lets an update race with the other gradients, unless it is told to wait. */
static void add_updates(TF_Output loss, bool wait) {
    TF_Output gradients[WEIGHTS], rate = constant(g, "rate", TF_FLOAT, SCALAR, FLOATS(0.1F));
    TF_AddGradients(g, &loss, 1, variables, WEIGHTS, NULL, s, gradients);
    EXPECT_OK(s);
    for (int i = 0; i < WEIGHTS; i++) {
        TF_OperationDescription *d =
            DESCRIBE(g, i ? "ApplyGradientDescent" : "ResourceApplyGradientDescent",
                     part(names[i], "update"), variables[i], rate, gradients[i]);
        for (int k = 0; k < WEIGHTS && wait; k++) TF_AddControlInput(d, gradients[k].oper);
        updates[WEIGHTS - 1 - i] = finish(d).oper; /* the order that would do most harm */
    }
}

static const TF_Operation *add_saver(TF_Output prefix) {
    TF_OperationDescription *d =
        DESCRIBE(g, "SaveV2", "save", prefix, constant(g, "names", TF_STRING, DIMS(WEIGHTS), names),
                 constant(g, "slices", TF_STRING, DIMS(WEIGHTS), (const char *[]){"", "", ""}));
    TF_AddInputList(d, values, WEIGHTS);
    return finish(d).oper;
}

static void run_all(TF_Session *session, const TF_Operation *const *targets) {
    TF_SessionRun(session, NULL, NULL, NULL, 0, NULL, NULL, 0, targets, WEIGHTS, NULL, s);
    EXPECT_OK(s);
}

/* Any argument means that updates do not wait. */
int main(int count, char **words) {
    (void)words;
    s = TF_NewStatus();
    g = TF_NewGraph();
    add_weight(0, DIMS(2, HIDDEN));
    add_weight(1, DIMS(HIDDEN));
    add_weight(2, DIMS(HIDDEN, 1));
    TF_Output loss =
        add_loss(constant(g, "x", TF_FLOAT, DIMS(4, 2), FLOATS(0, 0, 0, 1, 1, 0, 1, 1)),
                 constant(g, "wanted", TF_FLOAT, DIMS(4, 1), FLOATS(0, 1, 1, 0)));
    add_updates(loss, count == 1);
    TF_Output prefix = placeholder(g, "prefix", TF_STRING);
    const TF_Operation *save = add_saver(prefix);

    TF_Session *session = new_session(g);
    run_all(session, initializers);
    for (int step = 0; step < STEPS; step++) {
        if (step < 3 || step % 100 == 0) show_run("loss", session, NO_FEEDS, &loss, 1, NULL);
        run_all(session, updates);
    }
    show_run("save", session, &prefix, 1,
             TENSORS(new_tensor(TF_STRING, SCALAR, &(const char *){"trained"})), NONE, save);
    end_session(session);
    TF_DeleteGraph(g);
    TF_DeleteStatus(s);
    return 0;
}
