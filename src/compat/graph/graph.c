/* A graph's life, and what it knows by name. */
#include "compat/graph/graph.h"

#include "wire/encode.h"

enum { FIRST_VERSION_WITH_FUNCTIONS = 12 };

static void graph_destroy(object *self) {
    TF_Graph *graph = (TF_Graph *)self;
    ir_func_free(graph->typing);
    arena_free(&graph->arena);
    mem_free(graph);
}

static const object_class graph_class = {"graph", graph_destroy};

static tufa_status *graph_start(TF_Graph *graph) {
    TRY(source_graph_new(NULL, &graph->arena, &graph->source));
    graph->source->producer = GRAPH_VERSION;
    graph->source->is_exported = true;
    return ir_func_new("types", NULL, &graph->typing);
}

TF_Graph *TF_NewGraph(void) {
    TF_Graph *graph = mem_zalloc(sizeof *graph);
    if (!graph) return NULL;
    object_init(&graph->base, &graph_class);
    if (compat_report(NULL, graph_start(graph))) return graph;
    object_release(graph);
    return NULL;
}

void TF_DeleteGraph(TF_Graph *graph) { object_release(graph); }

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name) {
    pthread_mutex_lock(&graph->source->lock);
    TF_Operation *op = map_get(&graph->by_name, str_of(name));
    pthread_mutex_unlock(&graph->source->lock);
    return op;
}

/* Programs print the position, which in TensorFlow is the id of the node. */
TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position) {
    enum { FIRST_NODE_ID = 2 };
    pthread_mutex_lock(&graph->source->lock);
    const operation_list *all = &graph->operations;
    *position = *position ? *position + 1 : FIRST_NODE_ID;
    TF_Operation *op =
        *position - FIRST_NODE_ID < all->count ? all->items[*position - FIRST_NODE_ID] : NULL;
    if (!op) --*position;
    pthread_mutex_unlock(&graph->source->lock);
    return op;
}

tufa_dtype output_dtype(TF_Output output) {
    tufa_dtype dtype = (tufa_dtype)dtype_referred_to(output_at(output)->dtype);
    return dtype_in(dtype, DTYPES_ANY) ? dtype : TUFA_NO_DTYPE;
}

tufa_status *output_name(TF_Output output, mem_arena *arena, const char **out) {
    const char *node = output.oper->def->name;
    TRY_ALLOC(*out = output.index == CONTROL_EDGE
                         ? arena_printf(arena, "^%s", node)
                         : arena_printf(arena, "%s:%d", node, output.index));
    return NULL;
}

tufa_status *graph_check_operation(const TF_Graph *graph, const TF_Operation *op) {
    REQUIRE(op, "an operation is NULL");
    REQUIRE(op->graph == graph, "node \"%s\" belongs to another graph", op->def->name);
    return NULL;
}

tufa_status *graph_check_output(const TF_Graph *graph, TF_Output output) {
    TRY(graph_check_operation(graph, output.oper));
    if (output.index >= 0 && output.index < output.oper->output_count) return NULL;
    return status_new(TUFA_OUT_OF_RANGE, "node \"%s\" has no output %d; it has %d",
                      output.oper->def->name, output.index, output.oper->output_count);
}

/* ---- Names ---- */

tufa_status *names_add(map *taken, mem_arena *arena, const char *name) {
    for (const char *end = name + strlen(name); end;
         end = memrchr(name, '/', (size_t)(end - name))) {
        str scope = {name, (size_t)(end - name)};
        if (map_get(taken, scope)) break;
        TRY(map_put(taken, arena, scope, taken));
    }
    return NULL;
}

tufa_status *names_make_unique(map *taken, mem_arena *arena, const char **name) {
    const char *stem = *name;
    for (int i = 1; map_get(taken, str_of(*name)); i++)
        TRY_ALLOC(*name = arena_printf(arena, "%s_%d", stem, i));
    return names_add(taken, arena, *name);
}

tufa_status *graph_names(const TF_Graph *graph, mem_arena *arena, map *taken) {
    LIST_EACH(op, &graph->operations) TRY(names_add(taken, arena, (*op)->def->name));
    return NULL;
}

/* ---- Signatures and functions ---- */

tufa_status *graph_signature(TF_Graph *graph, const char *name, const Tf__OpDef **out) {
    if ((*out = map_get(&graph->signatures, str_of(name)))) return NULL;
    const source_function *f = map_get(&graph->functions, str_of(name));
    Tf__OpDef *found;
    if (!f) TRY(signature_find(str_of(name), &graph->arena, &found));
    else
        TRY(wire_decode_child(wire_over(&tf__function__descriptor, f->encoded), "signature",
                              &graph->arena, &found));
    *out = found;
    return found ? map_put(&graph->signatures, &graph->arena, str_of(found->name), found) : NULL;
}

tufa_status *graph_known_signature(TF_Graph *graph, const char *name, const Tf__OpDef **out) {
    TRY(graph_signature(graph, name, out));
    if (*out) return NULL;
    RETURN_MADE(status_new(TUFA_NOT_FOUND, "Op type not registered '%s'", name));
}

tufa_status *graph_add_functions(TF_Graph *graph, wire_messages functions, mem_arena *scratch) {
    wire_messages fresh = {0};
    LIST_EACH(function, &functions) {
        wire_message field;
        TRY(wire_child(*function, "signature.name", &field));
        str name = bytes_rest(&field.bytes);
        const source_function *known = map_get(&graph->functions, name);
        if (known) {
            REQUIRE(str_equal(known->encoded, bytes_rest(&function->bytes)),
                    "the graph has a different function named \"%s\"", known->name);
            continue;
        }
        /* The many functions of a SavedModel need no search: TensorFlow names them "__...". */
        REQUIRE(str_starts_with(name, str_of("__")) || !signature_exists(name),
                "function \"%.*s\" has the name of an op", STR_ARGS(name));
        map_clear(&graph->signatures, name);
        TRY(LIST_PUSH(scratch, &fresh, *function));
    }
    source_graph *source = graph->source;
    size_t first = source->library.count;
    TRY(source_add_functions(source, fresh, scratch));
    for (size_t i = first; i < source->library.count; i++) {
        source_function *f = source->library.items[i];
        TRY(map_put(&graph->functions, &graph->arena, str_of(f->name), f));
        graph->min_consumer = (int)int_max(graph->min_consumer, FIRST_VERSION_WITH_FUNCTIONS);
    }
    return NULL;
}

tufa_status *graph_add_gradient(TF_Graph *graph, const char *function, const char *gradient) {
    LIST_EACH(known, &graph->gradients) {
        if (strcmp((*known)->key, function)) continue;
        REQUIRE(!strcmp((*known)->value, gradient),
                "function \"%s\" already has the gradient \"%s\"", function, (*known)->value);
        return NULL;
    }
    source_function *f = map_get(&graph->functions, str_of(function));
    if (f) f->has_own_gradient = true;
    Tf__Pair pair = TF__PAIR__INIT, *kept;
    pair.key = (char *)function, pair.value = (char *)gradient;
    TRY(wire_clone(&pair.base, &graph->arena, &kept));
    return LIST_PUSH(&graph->arena, &graph->gradients, kept);
}
