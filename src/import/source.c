#include "import/source.h"

#include "import/find_op.h"
#include "ops/ops.h"
#include "wire/tensor_proto.h"

/* ---- Nodes ---- */

source_name source_parse_name(const char *name) {
    if (name[0] == '^') return (source_name){str_of(name + 1), {0}, CONTROL_EDGE};
    source_name parsed = {0};
    str rest = str_of(name), index;
    str_next(&rest, ':', &parsed.node);
    uint64_t number = 0;
    if (!str_to_uint(rest, &number)) {
        str_next(&rest, ':', &parsed.output);
        index = rest.size ? rest : str_of("0");
        if (!str_to_uint(index, &number)) return (source_name){str_of(name), {0}, 0};
    }
    parsed.index = number < LIMIT_OP_RESULTS ? (int)number : LIMIT_OP_RESULTS;
    return parsed;
}

tufa_status *source_find_node(const source_body *body, str name, source_node **out) {
    if (!(*out = map_get(&body->by_name, name)))
        return status_new(TUFA_NOT_FOUND, "there is no node \"%.*s\"", STR_ARGS(name));
    REQUIRE(!(*out)->is_ambiguous, "several nodes are named \"%.*s\"", STR_ARGS(name));
    return NULL;
}

static tufa_status *find_op(source_graph *g, const char *name, const source_op **out) {
    if ((*out = map_get(&g->ops, str_of(name)))) return NULL;
    source_op *op;
    TRY_NEW(op, &g->arena, 1);
    TRY_ALLOC(op->name = arena_strdup(&g->arena, name));
    if ((op->function = map_get(&g->functions, str_of(name)))) op->def = &op_call_function;
    else if ((op->structural = structural_find(str_of(name)))) op->def = op->structural->def;
    else op->def = import_find_op(str_of(name));
    op->role = op->structural ? op->structural->role : op->def ? ROLE_OP : ROLE_UNKNOWN;
    *out = op;
    return map_put(&g->ops, &g->arena, str_of(op->name), op);
}

static tufa_status *fill_node(source_graph *g, source_node *node, const char *op,
                              const char *const *inputs, size_t input_count) {
    const char **copies;
    TRY_NEW(copies, &g->arena, input_count);
    for (size_t i = 0; i < input_count; i++)
        TRY_ALLOC(copies[i] = arena_strdup(&g->arena, inputs[i]));
    node->inputs = copies;
    node->input_count = (int)input_count;
    node->attrs = (source_attrs){0};
    return find_op(g, op, &node->op);
}

static tufa_status *add_node(source_graph *g, source_body *body, const char *name,
                             source_node **out) {
    if (body->nodes.count == LIMIT_NODES)
        RETURN_MADE(status_new(TUFA_RESOURCE_EXHAUSTED, "over the limit of %d nodes", LIMIT_NODES));
    source_node *node;
    TRY_NEW(node, &g->arena, 1);
    *node = (source_node){.device = "", .index = (int)body->nodes.count};
    TRY_ALLOC(node->name = arena_strdup(&g->arena, name));
    node->is_ambiguous = map_get(&body->by_name, str_of(name));
    TRY(LIST_PUSH(&g->arena, &body->nodes, *out = node));
    return map_put(&body->by_name, &g->arena, str_of(node->name), node);
}

static tufa_status *add_decoded(source_graph *g, source_body *body, const Tf__Node *proto,
                                source_node **out) {
    TRY(add_node(g, body, proto->name, out));
    source_node *node = *out;
    TRY(fill_node(g, node, proto->op, (const char *const *)proto->input, proto->n_input));
    if (proto->device[0]) TRY_ALLOC(node->device = arena_strdup(&g->arena, proto->device));
    TRY(source_attrs_read(proto->attr, proto->n_attr, node->op->role == ROLE_UNKNOWN, g->budget,
                          &g->arena, &node->attrs),
        "node \"%s\"", node->name);
    return NULL;
}

tufa_status *source_add_node(source_graph *g, const Tf__Node *proto, source_node **out) {
    return add_decoded(g, &g->body, proto, out);
}

/* Each node is decoded on its own, so that protobuf's copy of a constant does not outlast it. */
static tufa_status *read_nodes(source_graph *g, source_body *body, wire_message parent,
                               const char *field, mem_arena *scratch) {
    wire_messages nodes = {0};
    TRY(wire_children(parent, field, scratch, &nodes));
    LIST_EACH(message, &nodes) {
        mem_arena decoded = {0};
        Tf__Node *proto;
        source_node *node;
        tufa_status *error = wire_decode(*message, &decoded, &proto);
        if (!error) error = add_decoded(g, body, proto, &node);
        arena_free(&decoded);
        TRY(error);
        /* A function's bytes stay, since decoding it may fail for now and be tried again. */
        if (body == &g->body)
            mem_discard(bytes_rest(&message->bytes).data, bytes_left(&message->bytes));
    }
    return NULL;
}

static tufa_status *set_only_attr(source_graph *g, source_node *node, const char *name,
                                  attr_kind kind, const void *data) {
    source_attr *attr;
    TRY_NEW(attr, &g->arena, 1);
    *attr = (source_attr){.name = name, .value.kind = kind};
    TRY_ALLOC(attr->value.data = arena_copy(&g->arena, data, attr_size(kind)));
    node->attrs = (source_attrs){1, attr};
    return NULL;
}

tufa_status *source_put_node(source_graph *g, const char *name, const char *op,
                             const char *const *inputs, int input_count, source_node **out) {
    const source_node *old = map_get(&g->body.by_name, str_of(name));
    if (old) {
        TRY_ALLOC(*out = arena_copy(&g->arena, old, sizeof *old));
        TRY(map_put(&g->body.by_name, &g->arena, str_of(old->name), *out));
        g->body.nodes.items[old->index] = *out;
    } else TRY(add_node(g, &g->body, name, out));
    return fill_node(g, *out, op, inputs, (size_t)input_count);
}

tufa_status *source_put_constant(source_graph *g, const char *name, const tensor *value) {
    source_node *node;
    TRY(arena_hold(&g->arena, value->owner));
    TRY(source_put_node(g, name, "Const", NULL, 0, &node));
    return set_only_attr(g, node, "value", ATTR_TENSOR, value);
}

/* ---- Functions ---- */

static tufa_status *check_single(const Tf__Argument *arg) {
    if (!arg->number_attr[0] && !arg->type_list_attr[0]) return NULL;
    return status_unimplemented("argument \"%s\" is a list, which is not supported", arg->name);
}

static tufa_status *read_param(source_graph *g, source_function *f, const Tf__Argument *arg) {
    source_node *node;
    tufa_dtype dtype;
    TRY(check_single(arg));
    TRY(wire_dtype(arg->type, &dtype), "argument \"%s\"", arg->name);
    TRY(add_node(g, &f->body, arg->name, &node));
    TRY(fill_node(g, node, "Placeholder", NULL, 0));
    f->param_count++;
    return set_only_attr(g, node, "dtype", ATTR_DTYPE, &dtype);
}

/* Maps each key to its value, which is copied into the graph. */
static tufa_status *read_pairs(source_graph *g, wire_message parent, const char *field,
                               mem_arena *scratch, map *out) {
    wire_messages pairs = {0};
    TRY(wire_children(parent, field, scratch, &pairs));
    LIST_EACH(message, &pairs) {
        Tf__Pair *pair;
        char *value;
        TRY(wire_decode(*message, scratch, &pair));
        TRY_ALLOC(value = arena_strdup(&g->arena, pair->value));
        TRY(map_put(out, scratch, str_of(pair->key), value));
    }
    return NULL;
}

static tufa_status *read_function(source_graph *g, source_function *f, mem_arena *scratch) {
    wire_message message = wire_over(&tf__function__descriptor, f->encoded);
    Tf__OpDef *signature;
    TRY(wire_decode_child(message, "signature", scratch, &signature));
    for (size_t i = 0; i < signature->n_input_arg; i++)
        TRY(read_param(g, f, signature->input_arg[i]));
    TRY(read_nodes(g, &f->body, message, "node_def", scratch));

    map results = {0};
    TRY(read_pairs(g, message, "ret", scratch, &results));
    for (size_t i = 0; i < signature->n_output_arg; i++) {
        const Tf__Argument *arg = signature->output_arg[i];
        TRY(check_single(arg));
        source_result result = {.tensor = map_get(&results, str_of(arg->name))};
        REQUIRE(result.tensor, "nothing is returned for \"%s\"", arg->name);
        TRY_ALLOC(result.name = arena_strdup(&g->arena, arg->name));
        TRY(LIST_PUSH(&g->arena, &f->results, result));
    }
    wire_messages targets = {0};
    TRY(wire_children(message, "control_ret.value", scratch, &targets));
    LIST_EACH(target, &targets) {
        const str name = bytes_rest(&target->bytes);
        const char *copy;
        TRY_ALLOC(copy = arena_copy(&g->arena, name.data, name.size));
        TRY(LIST_PUSH(&g->arena, &f->targets, copy));
    }
    return NULL;
}

/* Called with the lock held. */
static tufa_status *decode_function(source_graph *g, source_function *f) {
    source_function decoded = {.name = f->name,
                               .encoded = f->encoded,
                               .is_decoded = true,
                               .has_own_gradient = f->has_own_gradient};
    mem_arena scratch = {0};
    tufa_status *error = read_function(g, &decoded, &scratch);
    arena_free(&scratch);
    TRY(error);
    if (!g->is_exported) mem_free((void *)f->encoded.data), decoded.encoded = (str){0};
    *f = decoded;
    return NULL;
}

tufa_status *source_find_function(source_graph *g, const char *name, const source_function **out) {
    pthread_mutex_lock(&g->lock);
    source_function *f = map_get(&g->functions, str_of(name));
    tufa_status *error = f && !f->is_decoded ? decode_function(g, f) : NULL;
    pthread_mutex_unlock(&g->lock);
    REQUIRE(f, "the model does not define it");
    *out = f;
    return error;
}

/* Keras saves recurrent layers twice, as functions that name the same interface. */
typedef struct {
    source_function *function;
    str interface; /* empty for most functions */
    bool for_gpu;
} implementation;

static tufa_status *read_implementation(wire_message function, mem_arena *scratch,
                                        implementation *out) {
    wire_messages attrs = {0};
    TRY(wire_children(function, "attr", scratch, &attrs));
    bool is_gradient = false; /* those have other results */
    LIST_EACH(attr, &attrs) {
        wire_message key, value;
        TRY(wire_child(*attr, "key", &key));
        TRY(wire_child(*attr, "value.s", &value));
        str name = bytes_rest(&key.bytes), word = bytes_rest(&value.bytes);
        if (str_is(name, "api_implements")) {
            out->interface = (str){arena_copy(scratch, word.data, word.size), word.size};
            TRY_ALLOC(out->interface.data);
        }
        if (str_is(name, "api_preferred_device")) out->for_gpu = str_is(word, "GPU");
        is_gradient |= str_find_word("forward_function_name backward_function_name", name) >= 0;
    }
    if (is_gradient) out->interface.size = 0;
    return NULL;
}

static tufa_status *add_function(source_graph *g, wire_message message, source_function **out) {
    wire_message name;
    source_function *f;
    TRY(wire_child(message, "signature.name", &name));
    TRY_NEW(f, &g->arena, 1);
    TRY_ALLOC(f->name =
                  arena_copy(&g->arena, bytes_rest(&name.bytes).data, bytes_left(&name.bytes)));
    TRY(LIST_PUSH(&g->arena, &g->library, f));
    str encoded = bytes_rest(&message.bytes);
    char *copy;
    TRY_ALLOC(copy = mem_alloc(encoded.size));
    mem_copy(copy, encoded.data, encoded.size);
    if (!g->is_exported) mem_discard(encoded.data, encoded.size);
    f->encoded = (str){copy, encoded.size};
    *out = f;
    map_clear(&g->ops, str_of(f->name)); /* it may have stood for an unknown op */
    return map_put(&g->functions, &g->arena, str_of(f->name), f);
}

/* The name of a function that was written for a GPU comes to stand for its twin for the CPU. */
tufa_status *source_add_functions(source_graph *g, wire_messages functions, mem_arena *scratch) {
    LIST(implementation) for_gpu = {0};
    map for_cpu = {0};
    LIST_EACH(message, &functions) {
        implementation found = {0};
        TRY(read_implementation(*message, scratch, &found));
        TRY(add_function(g, *message, &found.function));
        if (!found.interface.size) continue;
        if (found.for_gpu) TRY(LIST_PUSH(scratch, &for_gpu, found));
        else TRY(map_put(&for_cpu, scratch, found.interface, found.function));
    }
    LIST_EACH(found, &for_gpu) {
        source_function *twin = map_get(&for_cpu, found->interface);
        if (twin) TRY(map_put(&g->functions, &g->arena, str_of(found->function->name), twin));
    }
    return NULL;
}

static tufa_status *note_own_gradients(source_graph *g, wire_message graph, mem_arena *scratch) {
    wire_messages names = {0};
    TRY(wire_children(graph, "library.gradient.key", scratch, &names));
    LIST_EACH(name, &names) {
        source_function *f = map_get(&g->functions, bytes_rest(&name->bytes));
        if (f) f->has_own_gradient = true;
    }
    return NULL;
}

/* ---- Graphs ---- */

static void graph_destroy(object *self) {
    source_graph *g = (source_graph *)self;
    LIST_EACH(f, &g->library) mem_free((void *)(*f)->encoded.data);
    arena_free(&g->arena);
    pthread_mutex_destroy(&g->lock);
    mem_free(g);
}

static const object_class graph_class = {"graph", graph_destroy};

tufa_status *source_graph_new(mem_budget *budget, mem_arena *owner, source_graph **out) {
    source_graph *g;
    TRY_ALLOC(*out = g = mem_alloc(sizeof *g));
    *g = (source_graph){.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, .budget = budget};
    object_init(&g->base, &graph_class);
    TRY(arena_adopt(owner, g));
    return arena_hold(&g->arena, budget);
}

static tufa_status *read_graph(source_graph *g, wire_message message, mem_arena *scratch) {
    Tf__Versions *versions;
    wire_messages functions = {0};
    TRY(wire_decode_child(message, "versions", scratch, &versions));
    g->producer = versions->producer;
    TRY(wire_children(message, "library.function", scratch, &functions));
    TRY(source_add_functions(g, functions, scratch));
    TRY(note_own_gradients(g, message, scratch));
    TRY(read_nodes(g, &g->body, message, "node", scratch));
    REQUIRE(g->body.nodes.count, "the graph has no nodes");
    return NULL;
}

tufa_status *source_graph_read(wire_message message, mem_budget *budget, mem_arena *owner,
                               source_graph **out) {
    TRY(source_graph_new(budget, owner, out));
    mem_arena scratch = {0};
    tufa_status *error = read_graph(*out, message, &scratch);
    arena_free(&scratch);
    return error;
}

void source_truncate(source_graph *g, size_t node_count) {
    while (g->body.nodes.count > node_count)
        map_clear(&g->body.by_name, str_of(g->body.nodes.items[--g->body.nodes.count]->name));
}
