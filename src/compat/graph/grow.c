/* Adding operations and edges to a graph, and taking them back. */
#include "compat/graph/graph.h"
#include "import/ports.h"
#include "wire/encode.h"

enum { LARGEST_KEPT_TWICE = 4096 }; /* bytes of a constant, in its node as well as in the source */

/* ---- Edges ---- */

/* Of every tensor of these arguments of a complete node. */
static tufa_status *node_dtypes(const Tf__Node *def, Tf__Argument *const *args, size_t count,
                                mem_arena *arena, dtype_list *out) {
    for (size_t i = 0; i < count; i++) {
        const Tf__Argument *arg = args[i];
        int64_t length = node_arg_length(def, arg);
        REQUIRE(length >= 0 && length <= LIMIT_OP_RESULTS - (int64_t)out->count,
                "%s has no length, or too many tensors", arg->name);
        for (int64_t k = 0; k < length; k++) {
            int dtype = (int)node_arg_dtype(def, arg, k);
            REQUIRE(dtype > 0 && dtype < 2 * REFERENCE_OFFSET, "%s has no dtype", arg->name);
            TRY(LIST_PUSH(arena, out, (TF_DataType)(dtype + (arg->is_ref ? REFERENCE_OFFSET : 0))));
        }
    }
    return NULL;
}

static char *input_name(mem_arena *arena, TF_Output from) {
    if (!from.oper) return "";
    char *name = from.oper->def->name;
    return from.index ? arena_printf(arena, "%s:%d", name, from.index) : name;
}

static tufa_status *check_edge(TF_Output from, TF_Input to) {
    TRY(graph_check_operation(to.oper->graph, from.oper), "input %d", to.index);
    REQUIRE(from.index >= 0 && from.index < from.oper->output_count,
            "input %d: node \"%s\" has no output %d", to.index, from.oper->def->name, from.index);
    TF_DataType wanted = to.oper->input_dtypes[to.index], given = output_at(from)->dtype;
    bool is_guessed = !from.oper->signature || !to.oper->signature;
    REQUIRE(is_guessed || wanted == given || wanted == dtype_referred_to(given),
            "input %d must be %s%s, but \"%s\" gives %s", to.index,
            wanted == dtype_referred_to(wanted) ? "" : "a reference to ",
            dtype_name((tufa_dtype)dtype_referred_to(wanted)), from.oper->def->name,
            dtype_name(output_dtype(from)));
    return NULL;
}

static void unlink_input(TF_Input to) {
    TF_Output from = to.oper->inputs[to.index];
    if (!from.oper) return;
    __typeof__(output_at(from)->consumers) *consumers = &output_at(from)->consumers;
    size_t at = --consumers->count;
    while (consumers->items[at].oper != to.oper || consumers->items[at].index != to.index) at--;
    memmove(&consumers->items[at], &consumers->items[at + 1], (consumers->count - at) * sizeof to);
    to.oper->inputs[to.index].oper = NULL;
}

static tufa_status *link_input(TF_Output from, TF_Input to) {
    TRY(check_edge(from, to));
    TRY(LIST_PUSH(&to.oper->graph->arena, &output_at(from)->consumers, to));
    to.oper->inputs[to.index] = from;
    to.oper->follows_loaded |= from.oper->follows_loaded;
    to.oper->follows_switch |= from.oper->follows_switch;
    return NULL;
}

tufa_status *graph_connect(TF_Output from, TF_Input to) {
    unlink_input(to);
    TRY(link_input(from, to), "node \"%s\"", to.oper->def->name);
    /* The source's node has the same list. */
    TRY_ALLOC(to.oper->def->input[to.index] = input_name(&to.oper->graph->source->arena, from));
    return NULL;
}

static tufa_status *link_control(TF_Operation *from, TF_Operation *to) {
    mem_arena *arena = &to->graph->arena;
    operation_list *waiting = &from->control_outputs;
    if (waiting->count && waiting->items[waiting->count - 1] == to) return NULL;
    to->follows_switch |= from->follows_switch;
    TRY(LIST_PUSH(arena, &to->control_inputs, from));
    return LIST_PUSH(arena, waiting, to);
}

static tufa_status *link_all(TF_Operation *op, const operation_draft *draft) {
    for (int i = 0; i < op->input_count; i++)
        if (draft->inputs.items[i].oper) TRY(link_input(draft->inputs.items[i], (TF_Input){op, i}));
    LIST_EACH(from, &draft->control_inputs) {
        TRY(graph_check_operation(op->graph, *from));
        TRY(link_control(*from, op));
    }
    return NULL;
}

static tufa_status *name_inputs(const TF_Operation *op, mem_arena *arena) {
    Tf__Node *def = op->def;
    TRY_NEW(def->input, arena, (size_t)op->input_count + op->control_inputs.count);
    for (def->n_input = 0; def->n_input < (size_t)op->input_count; def->n_input++)
        TRY_ALLOC(def->input[def->n_input] = input_name(arena, op->inputs[def->n_input]));
    LIST_EACH(from, &op->control_inputs)
        TRY_ALLOC(def->input[def->n_input++] = arena_printf(arena, "^%s", (*from)->def->name));
    return NULL;
}

/* ---- Types ---- */

static tufa_status *type_inputs(TF_Operation *op, const operation_draft *draft) {
    mem_arena *arena = &op->graph->arena;
    dtype_list dtypes = {0};
    if (op->signature)
        TRY(node_dtypes(op->def, op->signature->input_arg, op->signature->n_input_arg, arena,
                        &dtypes));
    else
        LIST_EACH(from, &draft->inputs)
            TRY(LIST_PUSH(arena, &dtypes, dtype_referred_to(TF_OperationOutputType(*from))));
    REQUIRE(dtypes.count == draft->inputs.count, "it has %zu inputs, but takes %zu",
            draft->inputs.count, dtypes.count);
    op->input_dtypes = dtypes.items;
    TRY_NEW(op->inputs, arena, dtypes.count);
    op->input_count = (int)dtypes.count;
    return NULL;
}

/* By the usual names of attributes, and by what other nodes take from it. */
static tufa_status *guess_outputs(const TF_Operation *op, int outputs_used, mem_arena *scratch,
                                  dtype_list *out) {
    int count;
    TRY(ports_count_outputs(op->graph->source, op->node, &count));
    if (op->stated_shapes)
        count = (int)int_min((int64_t)op->stated_shapes->n_shape, LIMIT_OP_RESULTS);
    for (int i = 0; i < int_max(count, outputs_used); i++) {
        import_port port;
        TRY(ports_of_output(op->graph->source, op->node, i, scratch, &port));
        TRY(LIST_PUSH(scratch, out, (TF_DataType)port.dtype));
    }
    return NULL;
}

static tufa_status *type_outputs(TF_Operation *op, int outputs_used, mem_arena *scratch) {
    const Tf__OpDef *signature = op->signature;
    dtype_list dtypes = {0};
    TRY(signature
            ? node_dtypes(op->def, signature->output_arg, signature->n_output_arg, scratch, &dtypes)
            : guess_outputs(op, outputs_used, scratch, &dtypes));
    TRY_NEW(op->outputs, &op->graph->arena, dtypes.count);
    LIST_EACH(dtype, &dtypes) op->outputs[op->output_count++].dtype = *dtype;
    return NULL;
}

/* ---- The node that is kept ---- */

static void empty_large_constants(const TF_Operation *op) {
    for (size_t i = 0; i < op->def->n_attr; i++) {
        Tf__AttrValue *value = op->def->attr[i]->value;
        if (value && value->is_case == TF__ATTR_VALUE__IS_TENSOR &&
            source_attr_value(op->node->attrs, op->def->attr[i]->key, ATTR_TENSOR) &&
            protobuf_c_message_get_packed_size(&value->tensor->base) > LARGEST_KEPT_TWICE)
            value->is_case = TF__ATTR_VALUE__IS__NOT_SET;
    }
}

/* As in TensorFlow, a file's shapes serve inference and are then no attribute. */
static void take_stated_shapes(TF_Operation *op) {
    Tf__Node *def = op->def;
    size_t kept = 0;
    for (size_t i = 0; i < def->n_attr; i++) {
        const Tf__AttrValue *value = def->attr[i]->value;
        if (strcmp(def->attr[i]->key, "_output_shapes") || !value ||
            value->is_case != TF__ATTR_VALUE__IS_LIST)
            def->attr[kept++] = def->attr[i];
        else op->stated_shapes = value->list;
    }
    def->n_attr = kept;
}

static tufa_status *keep_def(TF_Operation *op, const operation_draft *draft) {
    if (draft->arena != &op->graph->arena) {
        empty_large_constants(op);
        TRY(wire_clone(&op->def->base, &op->graph->arena, &op->def));
    }
    op->def->input = (char **)op->node->inputs;
    if (op->is_loaded) take_stated_shapes(op);
    if (str_starts_with(str_of(op->def->op), str_of("Placeholder")))
        op->declared = source_attr_value(op->node->attrs, "shape", ATTR_SHAPE);
    return NULL;
}

/* As in TensorFlow, only imports are strict. Any name must still be told from an input's. */
static bool is_valid_name(const char *name, bool is_loaded) {
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-/>";
    if (!is_loaded) return name[0] && name[0] != '^' && !strchr(name, ':');
    return name[0] && !strchr("-/>", name[0]) && !name[strspn(name, letters)];
}

static tufa_status *fill(TF_Operation *op, const operation_draft *draft, mem_arena *scratch) {
    TF_Graph *graph = op->graph;
    REQUIRE(is_valid_name(op->def->name, op->is_loaded),
            "its name has characters that are not allowed");
    REQUIRE(!map_get(&graph->by_name, str_of(op->def->name)), "the graph has a node of this name");
    TRY(graph_signature(graph, op->def->op, &op->signature));
    if (op->signature) TRY(node_complete(op->def, op->signature, draft->arena));
    TRY(type_inputs(op, draft));
    TRY(link_all(op, draft));
    TRY(name_inputs(op, scratch));
    source_node *node;
    TRY(source_add_node(graph->source, op->def, &node));
    op->node = node;
    op->follows_switch |= node->op->role >= ROLE_SWITCH;
    TRY(keep_def(op, draft));
    TRY(type_outputs(op, draft->outputs_used, scratch));
    return map_put(&graph->by_name, &graph->arena, str_of(node->name), op);
}

tufa_status *graph_add(TF_Graph *graph, const operation_draft *draft, TF_Operation **out) {
    TF_Operation *op;
    TRY_NEW(op, &graph->arena, 1);
    *op = (TF_Operation){.graph = graph,
                         .def = draft->def,
                         .position = graph->operations.count,
                         .source_count = graph->source->body.nodes.count,
                         .is_loaded = draft->is_loaded,
                         .follows_loaded = draft->is_loaded};
    TRY(LIST_PUSH(&graph->arena, &graph->operations, op));
    TRY(WITH_SCRATCH(fill(op, draft, scratch)), "node \"%s\" (%s)", draft->def->name,
        draft->def->op);
    *out = op;
    return NULL;
}

void graph_truncate(TF_Graph *graph, size_t count) {
    while (graph->operations.count > count) {
        TF_Operation *op = graph->operations.items[--graph->operations.count];
        for (int i = op->input_count; i-- > 0;) unlink_input((TF_Input){op, i});
        LIST_EACH(from, &op->control_inputs) {
            operation_list *waiting = &(*from)->control_outputs;
            waiting->count -= waiting->count && waiting->items[waiting->count - 1] == op;
        }
        if (op->node) map_clear(&graph->by_name, str_of(op->node->name));
        source_truncate(graph->source, op->source_count);
    }
    graph->typed_count = (size_t)int_min((int64_t)graph->typed_count, (int64_t)count);
}
