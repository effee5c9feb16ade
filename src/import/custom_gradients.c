#include "import/custom_gradients.h"

#include "ops/control/gradient_marks.h"
#include "ops/ops.h"

typedef struct {
    source_call call;
    const char *home; /* the function whose tensors it captures; NULL if it captures none */
    const char **captures; /* ends with NULL */
    LIST(int64_t) receivers; /* the node's inputs that it gives a gradient */
} custom_gradient;

typedef struct {
    const meta_graph *meta;
    wire_messages objects;
    map functions; /* what the object graph says of each, by name */
} reader;

static tufa_status *read_name(const reader *r, wire_message parent, const char *path,
                              const char **out) {
    wire_message field;
    TRY(wire_child(parent, path, &field));
    str name = bytes_rest(&field.bytes);
    TRY_ALLOC(*out = arena_copy(&r->meta->graph->arena, name.data, name.size));
    return NULL;
}

static tufa_status *read_captures(const reader *r, const Tf__Captures *saved, custom_gradient *g) {
    TRY_NEW(g->captures, &r->meta->graph->arena, saved->n_bound_inputs + 1);
    for (size_t i = 0; i < saved->n_bound_inputs; i++) {
        size_t id = (size_t)saved->bound_inputs[i];
        const char *home;
        REQUIRE(id < r->objects.count, "it captures no object");
        TRY(read_name(r, r->objects.items[id], "captured_tensor.name", &g->captures[i]));
        TRY(read_name(r, r->objects.items[id], "captured_tensor.concrete_function", &home));
        REQUIRE(home[0] && (!g->home || !strcmp(home, g->home)), "it captures from elsewhere");
        g->home = home;
    }
    return NULL;
}

/* The function returns a list with an item for each input, and those that are None take no result.
 */
static tufa_status *read_receivers(const reader *r, wire_message saved, custom_gradient *g) {
    wire_messages items = {0};
    TRY(wire_children(saved, "value.output_signature.list_value.values", r->meta->scratch, &items));
    REQUIRE(items.count, "it returns no list");
    for (size_t i = 0; i < items.count; i++) {
        Tf__Structure *item;
        TRY(wire_decode(items.items[i], r->meta->scratch, &item));
        REQUIRE(item->none_value || item->tensor_spec_value, "it returns more than tensors");
        if (item->tensor_spec_value)
            TRY(LIST_PUSH(&r->meta->graph->arena, &g->receivers, (int64_t)i));
    }
    return NULL;
}

static tufa_status *read_gradient(const reader *r, wire_message registered) {
    source_graph *graph = r->meta->graph;
    custom_gradient *g;
    const char *name;
    Tf__Captures *captures;
    TRY_NEW(g, &graph->arena, 1);
    TRY(read_name(r, registered, "registered_op_type", &name));
    TRY(read_name(r, registered, "gradient_func", &g->call.name));
    const wire_message *saved = map_get(&r->functions, str_of(g->call.name));
    REQUIRE(saved, "it is not among the objects");
    TRY(wire_decode_child(*saved, "value", r->meta->scratch, &captures));
    TRY(read_captures(r, captures, g));
    TRY(read_receivers(r, *saved, g));
    return map_put(&graph->custom_gradients, &graph->arena, str_of(name), g);
}

tufa_status *custom_gradients_read(const meta_graph *meta) {
    reader r = {.meta = meta};
    wire_messages registered = {0};
    TRY(wire_children(meta->message, "graph_def.library.registered_gradients", meta->scratch,
                      &registered));
    if (!registered.count) return NULL;
    TRY(wire_children(meta->message, "object_graph_def.nodes", meta->scratch, &r.objects));
    TRY(saved_model_concrete_functions(meta, &r.functions));
    LIST_EACH(message, &registered) TRY(status_unless_harmless(read_gradient(&r, *message)));
    return NULL;
}

static tufa_status *call_instead(const custom_gradient *g, mem_arena *arena, df_node *node) {
    const attr_dtypes *dtypes = source_attr_value(node->source_attrs, "T", ATTR_DTYPES);
    mark_attrs *attrs;
    source_attr *function;
    TRY_NEW(attrs, arena, 1);
    TRY_NEW(function, arena, 1);
    *attrs = (mark_attrs){.passed = dtypes ? dtypes->count : 0,
                          .receivers = {(int64_t)g->receivers.count, g->receivers.items}};
    *function = (source_attr){.name = "f", .form = SOURCE_CALLS, .calls = {1, &g->call}};
    node->def = &op_custom_gradient;
    node->attrs = attrs;
    node->source_attrs = (source_attrs){1, function};
    node->captures = g->captures;
    return NULL;
}

/* TensorFlow also names the ordinary gradient of each call in this way. */
static const str *override_of(const df_node *node) {
    const str *name = source_attr_value(node->source_attrs, "_gradient_op_type", ATTR_STRING);
    return name && !str_starts_with(*name, str_of("PartitionedCall")) ? name : NULL;
}

static bool calls_function_with_gradient(const source_graph *source, const df_node *node) {
    const source_attr *called = source_attr_find(node->source_attrs, str_of("f"));
    bool is_named = called && called->form == SOURCE_CALLS && called->calls.count == 1;
    const char *name = is_named ? called->calls.items->name : node->source->op->name;
    const source_function *function = map_get(&source->functions, str_of(name));
    return function && function->has_own_gradient;
}

tufa_status *custom_gradient_apply(const source_graph *source, const source_function *function,
                                   mem_arena *arena, df_node *node) {
    const str *name = override_of(node);
    const custom_gradient *g = name ? map_get(&source->custom_gradients, *name) : NULL;
    if (g && node->def == &op_identity_n &&
        (!g->home || (function && !strcmp(g->home, function->name))))
        return call_instead(g, arena, node);
    if (name)
        TRY_ALLOC(node->lost_gradient =
                      arena_printf(arena,
                                   "it has the custom gradient \"%s\", which the model does not "
                                   "hold in a form that tufa can call",
                                   name->data));
    else if (calls_function_with_gradient(source, node))
        node->lost_gradient =
            "its function has a gradient function of its own, which tufa cannot call";
    else if (!strcmp(node->source->op->name, "PreventGradient"))
        node->lost_gradient = "PreventGradient forbids a gradient here";
    return NULL;
}
