/* The .tflite format as import.h sees it: names, signatures and the setup entry. */
#include "import/tflite/tflite.h"

#include "base/sort.h"
#include "import/tflite/builtins.h"
#include "import/tflite/lower.h"

static bool recognise(str head) { return head.size >= 8 && str_is(str_slice(head, 4, 8), "TFL3"); }

/* A name that is empty or taken gains "#subgraph.tensor". */
static tufa_status *claim_name(tflite_graph *graph, mem_arena *arena, tflite_tensor *t) {
    for (;;) {
        const tflite_tensor *holder = map_get(&graph->by_name, str_of(t->name));
        if (holder == t) return NULL;
        if (!holder && *t->name) return map_put(&graph->by_name, arena, str_of(t->name), t);
        TRY_ALLOC(t->name = arena_printf(arena, "%s#%td.%d", t->name,
                                         t->subgraph - graph->subgraphs, tflite_index_of(t)));
    }
}

static tufa_status *claim_names(tflite_graph *graph, mem_arena *arena, tflite_subgraph *g) {
    for (int i = 0; i < g->in.count; i++) TRY(claim_name(graph, arena, g->in.items[i]));
    for (int i = 0; i < g->out.count; i++) TRY(claim_name(graph, arena, g->out.items[i]));
    for (int i = 0; i < g->tensor_count; i++) TRY(claim_name(graph, arena, &g->tensors[i]));
    return NULL;
}

/* A handle does not state its variable's dtype, but an assignment shows it. */
static tufa_status *note_variable(tflite_graph *graph, mem_arena *arena, const tflite_op *op) {
    tflite_tensor *handle = tflite_tensor_at(op->in, 0), *value = tflite_tensor_at(op->in, 1);
    if (op->code != TFLITE_ASSIGN_VARIABLE || !handle || !handle->producer || !value) return NULL;
    return map_put(&graph->variables, arena, handle->producer->options.shared_name, value);
}

static tufa_status *link_subgraph(import_model *model, tflite_subgraph *g) {
    static const char *const targets[] = {"state"};
    static const import_entry setup = {
        .name = "initializing", .targets = targets, .target_count = 1};
    bool has_state = false;
    TRY(claim_names(model->graph, &model->arena, g));
    for (int i = 0; i < g->tensor_count; i++) has_state |= g->tensors[i].is_variable;
    for (int i = 0; i < g->op_count; i++) {
        has_state |= g->ops[i].code == TFLITE_CALL_ONCE;
        TRY(note_variable(model->graph, &model->arena, &g->ops[i]));
    }
    if (has_state) model->setup = &setup, model->setup_count = 1;
    return NULL;
}

static import_port port_of(const tflite_tensor *t, const char *key) {
    bool is_quantized = t->scales.count == 1 && dtype_in(t->dtype, DTYPES_INTEGER);
    return (import_port){.key = key ? key : t->name,
                         .tensor = t->name,
                         .dtype = t->dtype,
                         .shape = t->declared,
                         .is_resizable = true,
                         .scale = is_quantized ? t->scales.items[0] : 0,
                         .zero_point = is_quantized ? t->zero_points.items[0] : 0};
}

static tufa_status *make_ports(mem_arena *arena, tflite_ports from, import_ports *out) {
    import_port *ports;
    int count = 0;
    TRY_NEW(ports, arena, from.tensors.count);
    for (int i = 0; i < from.tensors.count; i++)
        ports[i] = port_of(from.tensors.items[i], from.keys ? from.keys[i] : NULL);
    import_sort_ports(ports, (size_t)from.tensors.count);
    /* A subgraph may give one tensor twice. */
    for (int i = 0; i < from.tensors.count; i++)
        if (!count || strcmp(ports[i].key, ports[count - 1].key)) ports[count++] = ports[i];
    *out = (import_ports){ports, count};
    return NULL;
}

/* A model without signatures gets one: its first subgraph, with tensors' names as keys. */
static tufa_status *make_signatures(import_model *model) {
    const tflite_graph *graph = model->graph;
    tflite_signature implied = {
        "serving_default", {.tensors = graph->subgraphs->in}, {.tensors = graph->subgraphs->out}};
    const tflite_signature *from = graph->signature_count ? graph->signatures : &implied;
    int count = (int)int_max(graph->signature_count, 1);
    import_entry *entries;
    TRY_NEW(entries, &model->arena, count);
    for (int i = 0; i < count; i++) {
        entries[i].name = from[i].name;
        TRY(make_ports(&model->arena, from[i].in, &entries[i].inputs));
        TRY(make_ports(&model->arena, from[i].out, &entries[i].outputs));
    }
    SORT_BY(name, entries, (size_t)count);
    model->signatures = entries, model->signature_count = count;
    return NULL;
}

/* The file's bytes are let go before the constants are read, so the two never share memory. */
static tufa_status *read_structure(const file *f, mem_arena *arena, tflite_graph *graph) {
    mem_arena scratch = {0};
    str bytes;
    tufa_status *error = file_read_all(f, &scratch, &bytes);
    if (!error) error = tflite_parse(bytes, arena, graph);
    arena_free(&scratch);
    return error;
}

static tufa_status *open_model(const import_request *request, import_model *model) {
    tflite_graph *graph;
    TRY_NEW(graph, &model->arena, 1);
    model->graph = graph;
    REQUIRE(!request->tags, "a .tflite model has no tags; only a SavedModel does");
    TRY(read_structure(request->file, &model->arena, graph));
    for (int i = 0; i < graph->subgraph_count; i++) TRY(link_subgraph(model, &graph->subgraphs[i]));
    TRY(tflite_load_constants(graph, request->file, request->budget, &model->arena));
    model->signature_defs = graph->signature_defs;
    return make_signatures(model);
}

static tufa_status *find_tensor(const import_model *model, const char *name, mem_arena *arena,
                                import_port *out) {
    (void)arena;
    const tflite_tensor *t;
    TRY(tflite_find_tensor(model->graph, name, &t));
    *out = port_of(t, NULL);
    return NULL;
}

static void offer_tensors(const import_model *model, suggestion *s) {
    const map *names = &((const tflite_graph *)model->graph)->by_name;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].value) suggest_offer(s, "%.*s", STR_ARGS(names->slots[i].key));
}

static tufa_status *unfed(const import_model *model, const import_entry *entry, mem_arena *arena,
                          import_ports *out) {
    tflite_ports missing = {0};
    TRY(tflite_unfed(model->graph, entry, arena, &missing.tensors));
    return make_ports(arena, missing, out);
}

static tufa_status *build(const import_model *model, const import_entry *entry, ir_func *func) {
    if (entry->target_count) return tflite_lower_setup(model->graph, func);
    return tflite_lower_entry(model->graph, entry, func);
}

const import_format import_tflite = {
    .name = "TFLite",
    .recognise = recognise,
    .open = open_model,
    .find_tensor = find_tensor,
    .offer_tensors = offer_tensors,
    .unfed = unfed,
    .build = build,
};
