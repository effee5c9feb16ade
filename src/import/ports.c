#include "import/ports.h"

#include "import/dataflow.h"
#include "ops/ops.h"

enum {
    FIRST_VERSION_WITH_SCALAR_PLACEHOLDERS = 22, /* before it, an empty shape meant any shape */
    LONGEST_DTYPE_SEARCH = 8,
};

import_ports ports_sorted(port_list list) {
    import_sort_ports(list.items, list.count);
    return (import_ports){list.items, (int)list.count};
}

/* ---- What a node's attributes and definition say of its outputs ---- */

/* The types of a call's, a branch's or an iterator's results; NULL if they are not listed. */
static const attr_dtypes *listed_dtypes(const source_node *node) {
    static const char *const names[] = {"Tout", "output_types", "component_types", "T"};
    const attr_dtypes *list = NULL;
    if (node->op->def && node->op->def->outputs.count != 1) return NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !list; i++)
        list = source_attr_value(node->attrs, names[i], ATTR_DTYPES);
    return list;
}

/* The definition's view of a node whose operands are unknown. */
typedef struct {
    void *attrs; /* of the op */
    int count; /* of outputs; -1 if the definition cannot tell */
} stated_outputs;

static tufa_status *state_outputs(const source_node *node, mem_arena *scratch,
                                  stated_outputs *out) {
    const op_def *def = node->op->def;
    *out = (stated_outputs){.count = -1};
    if (!def || def->regions) return NULL;
    tufa_status *fault = source_attrs_to_struct(node->attrs, &def->attrs, scratch, &out->attrs);
    if (fault) return status_unless_harmless(fault);
    int64_t count = 0;
    for (int i = 0; i < def->outputs.count; i++)
        count += int_clamp(op_arg_length(&def->outputs.args[i], out->attrs, 0), 0, INT32_MAX);
    out->count = (int)int_min(count, LIMIT_OP_RESULTS);
    return NULL;
}

tufa_status *ports_count_outputs(source_graph *graph, const source_node *node, int *out) {
    const attr_dtypes *listed = listed_dtypes(node);
    stated_outputs stated;
    mem_arena scratch = {0};
    tufa_status *error = state_outputs(node, &scratch, &stated);
    arena_free(&scratch);
    TRY(error);
    if (stated.count >= 0) *out = stated.count;
    else if (listed) *out = (int)int_min(listed->count, LIMIT_OP_RESULTS);
    else *out = node->op->role != ROLE_NOTHING && node->op->def != &op_call_function;
    if (!node->op->function) return NULL;
    const source_function *f;
    error = source_find_function(graph, node->op->name, &f);
    *out = error ? 1 : (int)f->results.count;
    return status_unless_harmless(error);
}

static tufa_dtype dtype_by_convention(const source_node *node, int index) {
    static const char *const names[] = {"dtype", "out_type", "T"};
    const attr_dtypes *listed = listed_dtypes(node);
    if (listed) return index < listed->count ? listed->items[index] : TUFA_NO_DTYPE;
    const tensor *value = source_attr_value(node->attrs, "value", ATTR_TENSOR);
    tufa_dtype dtype = value ? value->dtype : TUFA_NO_DTYPE;
    for (size_t i = 0; i < COUNT_OF(names) && !dtype; i++)
        dtype = source_attr_dtype(node->attrs, names[i]);
    return dtype;
}

/* The data input whose dtype an output shares; NULL if there is none. */
static const char *input_like(const source_node *node, const void *attrs, const op_arg *output) {
    int count = 0;
    while (count < node->input_count && node->inputs[count][0] != '^') count++;
    for (int i = 0; i < count; i++) {
        const op_arg *arg = op_arg_at(&node->op->def->inputs, attrs, count, i);
        if (arg && arg->flags & output->flags & (ARG_T | ARG_U)) return node->inputs[i];
    }
    return NULL;
}

/* `hops` bounds the search among inputs, for a type that is stripped or goes by another name. */
static tufa_status *find_dtype(const source_graph *graph, const source_node *node, int index,
                               int hops, mem_arena *scratch, tufa_dtype *out) {
    stated_outputs stated;
    TRY(state_outputs(node, scratch, &stated));
    *out = dtype_by_convention(node, index);
    if (index >= stated.count) return NULL;
    const op_args *outputs = &node->op->def->outputs;
    const op_arg *arg = op_arg_at(outputs, stated.attrs, stated.count, index);
    if (!arg || arg->flags & ARG_REF) return NULL;
    if (arg->dtype_at || arg->dtypes_at || __builtin_popcount(arg->dtypes) == 1) {
        *out = op_stated_dtype(outputs, stated.attrs, stated.count, index);
        return NULL;
    }
    if (arg->flags & ARG_T && source_attr_dtype(node->attrs, "T")) {
        *out = source_attr_dtype(node->attrs, "T");
        return NULL;
    }
    const char *input = hops ? input_like(node, stated.attrs, arg) : NULL;
    if (!input) return NULL;
    source_name name = source_parse_name(input);
    node = map_get(&graph->body.by_name, name.node);
    return node ? find_dtype(graph, node, name.index, hops - 1, scratch, out) : NULL;
}

static tensor_shape declared_shape(const source_graph *graph, const source_node *node) {
    const tensor_shape *shape = source_attr_value(node->attrs, "shape", ATTR_SHAPE);
    if (!shape || !str_starts_with(str_of(node->op->name), str_of("Placeholder")))
        return SHAPE_UNKNOWN;
    bool means_any = !shape->rank && graph->producer < FIRST_VERSION_WITH_SCALAR_PLACEHOLDERS;
    return means_any ? SHAPE_UNKNOWN : *shape;
}

tufa_status *ports_of_output(const source_graph *graph, const source_node *node, int index,
                             mem_arena *arena, import_port *out) {
    *out = (import_port){.shape = declared_shape(graph, node)};
    TRY(caps_check_time());
    TRY_ALLOC(out->key = out->tensor = arena_printf(arena, "%s:%d", node->name, index));
    mem_arena scratch = {0};
    tufa_status *error =
        find_dtype(graph, node, index, LONGEST_DTYPE_SEARCH, &scratch, &out->dtype);
    arena_free(&scratch);
    return error;
}

/* ---- For import.h ---- */

tufa_status *ports_find_tensor(const import_model *model, const char *name, mem_arena *arena,
                               import_port *out) {
    source_graph *graph = model->graph;
    source_name parsed = source_parse_name(name);
    source_node *node;
    int count;
    if (parsed.index == CONTROL_EDGE || parsed.output.size)
        return status_new(TUFA_NOT_FOUND, "\"%s\" is not a tensor's name", name);
    TRY(source_find_node(&graph->body, parsed.node, &node));
    TRY(ports_count_outputs(graph, node, &count));
    bool is_counted = node->op->def || node->op->role == ROLE_PLACEHOLDER || !count;
    if (is_counted && parsed.index >= count)
        return status_new(TUFA_NOT_FOUND, "node \"%s\" (%s) has %d output%s", node->name,
                          node->op->name, count, count == 1 ? "" : "s");
    TRY(ports_of_output(graph, node, parsed.index, arena, out));
    TRY_ALLOC(out->key = arena_strdup(arena, name));
    return NULL;
}

void ports_offer_tensors(const import_model *model, suggestion *s) {
    const source_body *body = &((const source_graph *)model->graph)->body;
    const char *colon = memchr(s->typed.data, ':', s->typed.size);
    const size_t split = colon ? (size_t)(colon - s->typed.data) : s->typed.size;
    const str output = str_slice(s->typed, split, s->typed.size);
    const source_node *named = map_get(&body->by_name, str_slice(s->typed, 0, split));
    if (named) return suggest_offer(s, "%s:0", named->name);
    LIST_EACH(node, &body->nodes) suggest_offer(s, "%s%.*s", (*node)->name, STR_ARGS(output));
}

static tufa_status *list_unfed(source_graph *graph, const import_entry *entry, mem_arena *arena,
                               mem_arena *scratch, port_list *out) {
    df_graph reached;
    TRY(df_resolve_entry(graph, entry, scratch, &reached));
    LIST_EACH(node, &reached.nodes) {
        if ((*node)->role != ROLE_PLACEHOLDER) continue;
        import_port port;
        TRY(ports_of_output(graph, (*node)->source, 0, arena, &port));
        TRY(LIST_PUSH(arena, out, port));
    }
    return NULL;
}

tufa_status *ports_unfed(const import_model *model, const import_entry *entry, mem_arena *arena,
                         import_ports *out) {
    mem_arena scratch = {0};
    port_list unfed = {0};
    tufa_status *error = list_unfed(model->graph, entry, arena, &scratch, &unfed);
    arena_free(&scratch);
    *out = ports_sorted(unfed);
    return error;
}

size_t ports_graph_bytes(const import_model *model) {
    const source_graph *graph = model->graph;
    size_t bytes = graph->arena.total;
    LIST_EACH(function, &graph->library) bytes += (*function)->encoded.size;
    return bytes;
}
