/* TF_AddGradients: a part of the graph into IR, through the gradient pass, and back into nodes. */
#include "compat/gradient/nodes.h"
#include "compat/gradient/part.h"
#include "passes/gradient/gradient.h"

typedef struct {
    TF_Graph *graph;
    output_list y, x;
    const TF_Output *seeds; /* for each y; or NULL */
    TF_Output *gradients; /* for each x */

    node_writer writer;
    output_list sources; /* those of x that can have a gradient */
    graph_part part;
    ir_func *func;
} request;

static const TF_Output no_gradient = {NULL, -1};

static bool can_have_gradient(TF_Output output) {
    return dtype_in(output_dtype(output), DTYPES_INEXACT | DTYPES_OBJECT);
}

static tufa_status *check_ends(const request *r, mem_arena *scratch) {
    LIST_EACH(x, &r->x) TRY(graph_check_output(r->graph, *x), "x");
    for (size_t i = 0; i < r->y.count; i++) {
        TF_Output y = r->y.items[i];
        TRY(graph_check_output(r->graph, y), "y");
        if (!can_have_gradient(y))
            return status_unimplemented("\"%s\" gives %s, and only floats have gradients",
                                        y.oper->def->name, dtype_name(output_dtype(y)));
        if (!r->seeds) continue;
        TRY(graph_check_output(r->graph, r->seeds[i]), "dx");
        REQUIRE(output_dtype(r->seeds[i]) == output_dtype(y),
                "\"%s\" gives %s, but its gradient \"%s\" gives %s", y.oper->def->name,
                dtype_name(output_dtype(y)), r->seeds[i].oper->def->name,
                dtype_name(output_dtype(r->seeds[i])));
    }
    return part_check_reached(r->x, r->y, scratch);
}

/* A prefix that was asked for must be free. The default gets a number. */
static tufa_status *choose_prefix(request *r, mem_arena *scratch) {
    const char **prefix = &r->writer.prefix;
    map taken = {0};
    TRY(graph_names(r->graph, scratch, &taken));
    REQUIRE(!*prefix || !map_get(&taken, str_of(*prefix)),
            "prefix [%s] conflicts with existing node in the graph", *prefix);
    if (!*prefix) *prefix = "gradients";
    return names_make_unique(&taken, scratch, prefix);
}

static tufa_status *find_seed(request *r, size_t index, TF_Output *out) {
    *out = r->seeds ? r->seeds[index] : (TF_Output){0};
    if (r->seeds) return NULL;
    TF_OperationDescription *d = writer_describe(&r->writer, NULL, "OnesLike");
    TF_AddInput(d, r->y.items[index]);
    return description_finish(d, &out->oper);
}

/* As gradient_build takes it. It keeps the part's inner tensors, so that it is still known which
 * values the graph has. */
static tufa_status *import_forward(request *r, mem_arena *scratch) {
    output_list results = {0};
    LIST_EACH(y, &r->y) TRY(LIST_PUSH(scratch, &results, *y));
    for (size_t i = 0; i < r->y.count; i++) {
        TF_Output seed;
        TRY(find_seed(r, i, &seed));
        TRY(LIST_PUSH(scratch, &results, seed));
    }
    LIST_EACH(x, &r->x)
        if (can_have_gradient(*x))
            TRY(LIST_PUSH(scratch, &r->sources, *x) ?: LIST_PUSH(scratch, &results, *x));
    TRY(part_between(r->graph, r->sources, results, scratch, &r->part));
    LIST_EACH(inner, &r->part.inner) TRY(LIST_PUSH(scratch, &results, *inner));
    return part_import(r->graph, &r->part, results, scratch, &r->func);
}

static tufa_status *bind_forward(request *r, mem_arena *scratch) {
    const ir_block *body = r->func->body;
    for (int i = 0; i < body->param_count; i++) {
        TF_Output input = r->part.inputs.items[i];
        TRY(input.index == CONTROL_EDGE ? LIST_PUSH(scratch, &r->writer.awaited, input.oper)
                                        : writer_bind(&r->writer, body->params[i], input));
    }
    /* A variable's own node first, so that `conclude` finds its readers. */
    ir_value *const *kept = body->last->in + r->sources.count;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < r->part.inner.count; i++)
            if (pass || !r->part.inner.items[i].oper->input_count)
                TRY(writer_bind(&r->writer, kept[i], r->part.inner.items[i]));
    return NULL;
}

/* A variable's gradient waits for the new nodes that read the variable. Otherwise an update by it
 * could reach them first, and they would work from the new value. */
static tufa_status *conclude(request *r, TF_Output x, TF_Output gradient, size_t first_new,
                             TF_Output *out) {
    TF_DataType dtype = output_at(x)->dtype;
    TF_OperationDescription *d = writer_describe(&r->writer, x.oper->def->name, "Identity");
    TF_AddInput(d, gradient);
    if (dtype == TF_RESOURCE || dtype != dtype_referred_to(dtype))
        LIST_EACH(use, &output_at(x)->consumers)
            if (use->oper->position >= first_new) TF_AddControlInput(d, use->oper);
    out->index = 0;
    TRY(description_finish(d, &out->oper));
    tensor_shape *shape = &output_at(*out)->type.shape;
    const tensor_shape *like =
        dtype == TF_RESOURCE ? output_at(x)->held : &output_at(x)->type.shape;
    return like && shape_compatible(shape, like) ? shape_merge(shape, like, shape) : NULL;
}

static tufa_status *add_gradients(request *r, mem_arena *scratch) {
    size_t first_new = r->graph->operations.count;
    TRY(check_ends(r, scratch));
    TRY(choose_prefix(r, scratch));
    TRY(import_forward(r, scratch));
    gradient_request asked = {.output_count = (int)r->y.count,
                              .label = r->writer.prefix,
                              .kept_count = (int)r->part.inner.count};
    TF_Output *found;
    TRY_NEW(asked.is_connected, scratch, r->sources.count);
    TRY_NEW(found, scratch, r->sources.count);
    TRY(gradient_build(&(pass_context){.func = r->func}, &asked));
    TRY(bind_forward(r, scratch));
    TRY(writer_write(&r->writer, r->func->body, (int)r->sources.count, found));
    for (size_t i = 0, source = 0; i < r->x.count; i++) {
        r->gradients[i] = no_gradient;
        if (!can_have_gradient(r->x.items[i])) continue;
        if (asked.is_connected[source])
            TRY(conclude(r, r->x.items[i], found[source], first_new, &r->gradients[i]));
        source++;
    }
    return NULL;
}

static tufa_status *add_or_take_back(request *r, mem_arena *scratch) {
    size_t count = r->graph->operations.count;
    tufa_status *error = add_gradients(r, scratch);
    ir_func_free(r->func);
    arena_free(&r->writer.outputs.arena);
    if (!error) return NULL;
    graph_truncate(r->graph, count);
    LIST_EACH(x, &r->x) r->gradients[x - r->x.items] = no_gradient;
    if (tufa_status_code(error) != TUFA_UNIMPLEMENTED) return error;
    /* TensorFlow's code for a gradient that it lacks. */
    tufa_status *lacking = status_verbatim(TUFA_NOT_FOUND, tufa_status_message(error));
    tufa_status_free(error);
    return lacking;
}

void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int ny,
                               TF_Output *x, int nx, TF_Output *dx, TF_Status *status,
                               TF_Output *dy) {
    request r = {.graph = graph,
                 .y = {.items = y, .count = (size_t)int_max(ny, 0)},
                 .x = {.items = x, .count = (size_t)int_max(nx, 0)},
                 .seeds = dx,
                 .gradients = dy,
                 .writer = {.graph = graph, .library = graph, .prefix = prefix}};
    compat_report(status, GRAPH_LOCKED(graph, add_or_take_back(&r, scratch)));
}

void TF_AddGradients(TF_Graph *graph, TF_Output *y, int ny, TF_Output *x, int nx, TF_Output *dx,
                     TF_Status *status, TF_Output *dy) {
    TF_AddGradientsWithPrefix(graph, NULL, y, ny, x, nx, dx, status, dy);
}
