/* TF_AddGradients where the real library has rules too: seeds, stops, names and errors. */
#include "graphs.h"

static TF_Graph *g;
static TF_Session *session;
static TF_Output a, b;

/* Only the scope of a name is promised. */
static void show_gradients(const char *label, const char *prefix, TF_Output *y, int ny,
                           TF_Output *x, int nx, TF_Output *seeds) {
    TF_Output dy[4];
    TF_SetStatus(s, TF_OK, ""); /* the real function leaves an old error in place */
    TF_AddGradientsWithPrefix(g, prefix, y, ny, x, nx, seeds, s, dy);
    if (!show_status(label, s)) return;
    for (int i = 0; i < nx; i++) {
        if (!dy[i].oper) {
            printf(" none %d\n", dy[i].index);
            continue;
        }
        const char *name = TF_OperationName(dy[i].oper);
        printf(" in %.*s", (int)(strrchr(name, '/') ? strcspn(name, "/") : 0), name);
        show_shape(g, dy[i]);
        show_run("", session, OUTPUTS(a, b),
                 TENSORS(new_tensor(TF_FLOAT, DIMS(2, 2), FLOATS(1, -2, 3, 0.5F)),
                         new_tensor(TF_FLOAT, DIMS(2), FLOATS(0.25F, 2))),
                 &dy[i], 1, NULL);
    }
}

static void arithmetic(void) {
    TF_Output product = OP(g, "Mul", "product", a, b), y = OP(g, "Tanh", "y", product);
    TF_Output square = OP(g, "MatMul", "square", a, a);
    TF_Output seed = constant(g, "seed", TF_FLOAT, DIMS(2, 2), FLOATS(1, 2, 3, 4));
    show_gradients("ones", NULL, OUTPUTS(y), OUTPUTS(a, b), NULL);
    show_gradients("seeded", NULL, OUTPUTS(y), OUTPUTS(b, a), &seed);
    show_gradients("seeded by itself", "own", OUTPUTS(y), OUTPUTS(a), &y);
    show_gradients("two outputs", "two", OUTPUTS(y, square), OUTPUTS(a), (TF_Output[]){seed, a});
    show_gradients("inner tensor", NULL, OUTPUTS(y), OUTPUTS(product, a), NULL);
    show_gradients("of nothing", "nothing", OUTPUTS(y), NONE, NULL);
    show_gradients("of itself", NULL, OUTPUTS(y), OUTPUTS(y), NULL);
    show_gradients("a constant", NULL, OUTPUTS(OP(g, "Mul", "scaled", seed, a)), OUTPUTS(seed),
                   NULL);
    show_gradients("prefix of a node", "product", OUTPUTS(y), OUTPUTS(a), NULL);
    show_gradients("prefix of a scope", "own", OUTPUTS(y), OUTPUTS(a), NULL);
    show_gradients("start of a name", "prod", OUTPUTS(y), OUTPUTS(a), NULL);
    show_gradients("unreachable", "lost", OUTPUTS(square), OUTPUTS(a, b), NULL);

    TF_Output first;
    TF_AddGradients(g, OUTPUTS(OP(g, "Sin", "wave", product)), OUTPUTS(a), &seed, s, &first);
    show_gradients("second order", "second", OUTPUTS(first), OUTPUTS(a, b), NULL);
}

static void stops(void) {
    TF_Output stopped = OP(g, "StopGradient", "stopped", a);
    TF_Output y = OP(g, "Mul", "partly", stopped, b);
    show_gradients("stopped", "stop", OUTPUTS(y), OUTPUTS(a, b), NULL);
    show_gradients("one path stopped", "half", OUTPUTS(OP(g, "Mul", "both", stopped, a)),
                   OUTPUTS(a), NULL);
    TF_Output axis = constant(g, "axis", TF_INT32, SCALAR, INTS(1));
    show_gradients("an axis", "sum", OUTPUTS(OP(g, "Sum", "total", a, axis)), OUTPUTS(a, axis),
                   NULL);
    show_gradients("no rule", "none", OUTPUTS(OP(g, "Lu", "factors", a)), OUTPUTS(a), NULL);
}

/* The gradient takes the graph's own tensors: what is fed there, and the same random numbers. */
static void shared_tensors(void) {
    TF_Output inner = OP(g, "Exp", "inner", a), y = OP(g, "Square", "outer", inner), dy;
    TF_AddGradients(g, &y, 1, &a, 1, NULL, s, &dy);
    show_run("fed within", session, &inner, 1,
             TENSORS(new_tensor(TF_FLOAT, DIMS(2, 2), FLOATS(1, 2, 3, 4))), &dy, 1, NULL);

    TF_OperationDescription *d =
        DESCRIBE(g, "RandomUniform", "noise", constant(g, "shape", TF_INT32, DIMS(1), INTS(2)));
    TF_SetAttrType(d, "dtype", TF_FLOAT);
    TF_Output noise = finish(d);
    TF_AddGradients(g, OUTPUTS(OP(g, "Mul", "noisy", b, noise)), &b, 1, NULL, s, &dy);
    show_run("same noise", session, &b, 1, TENSORS(new_tensor(TF_FLOAT, DIMS(2), FLOATS(1, 2))),
             OUTPUTS(OP(g, "Equal", "same", dy, noise)), NULL);
}

/* The real library adds nodes for this that it cannot run. */
static void loop(void) {
    TF_Output start = placeholder(g, "start", TF_FLOAT), end, dy;
    TF_WhileParams p = TF_NewWhile(g, &start, 1, s);
    p.name = "loop";
    p.cond_output = OP(p.cond_graph, "Less", "less", *p.cond_inputs,
                       constant(p.cond_graph, "ten", TF_FLOAT, SCALAR, FLOATS(10)));
    *p.body_outputs = OP(p.body_graph, "Square", "square", *p.body_inputs);
    TF_FinishWhile(&p, s, &end);
    TF_AddGradients(g, &end, 1, &start, 1, NULL, s, &dy);
    EXPECT_OK(s);
    show_run("two trips", session, &start, 1, TENSORS(number(2)), &dy, 1, NULL);
    show_run("no trips", session, &start, 1, TENSORS(number(11)), &dy, 1, NULL);
}

/* Any argument asks for the loop instead. */
int main(int count, char **words) {
    (void)words;
    s = TF_NewStatus();
    session = new_session(g = TF_NewGraph());
    a = source(g, "Placeholder", "a", TF_FLOAT, DIMS(2, 2));
    b = source(g, "Placeholder", "b", TF_FLOAT, DIMS(2));
    if (count > 1) loop();
    else arithmetic(), stops(), shared_tensors();
    end_session(session);
    TF_DeleteGraph(g);
    TF_DeleteStatus(s);
    return 0;
}
