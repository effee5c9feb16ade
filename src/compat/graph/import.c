/* The nodes of a GraphDef, added to a graph in order. */
#include "base/heap.h"
#include "compat/graph/importer.h"

enum { LARGEST_DECODED_IN_PLACE = 4096 }; /* bytes of a node; a larger one may hold weights */

/* ---- Mappings ---- */

static tufa_status *index_mappings(importer *im) {
    LIST_EACH(m, &im->options->mappings) {
        const char *key;
        TRY(graph_check_operation(im->graph, m->to.oper), "the mapping of \"%s\"", m->from.node);
        REQUIRE((m->from.index == CONTROL_EDGE) == (m->to.index == CONTROL_EDGE),
                "the mapping of \"%s\" is between a control edge and a tensor", m->from.node);
        TRY_ALLOC(key = arena_printf(im->scratch, "%s:%d", m->from.node, m->from.index));
        TRY(map_put(&im->mappings, im->scratch, str_of(key), m));
    }
    return NULL;
}

static tufa_status *find_mapping(importer *im, str node, int index, const input_mapping **out) {
    const char *key;
    *out = NULL;
    if (!im->mappings.count) return NULL;
    TRY_ALLOC(key = arena_printf(im->scratch, "%.*s:%d", STR_ARGS(node), index));
    *out = map_get(&im->mappings, str_of(key));
    return NULL;
}

/* ---- Heads ---- */

static tufa_status *read_string(importer *im, wire_message field, const char **out) {
    str bytes = bytes_rest(&field.bytes);
    TRY_ALLOC(*out = arena_copy(im->scratch, bytes.data, bytes.size));
    return NULL;
}

static tufa_status *read_head(importer *im, pending *node) {
    wire_message name, op;
    TRY(wire_child(node->message, "name", &name));
    TRY(wire_child(node->message, "op", &op));
    TRY(read_string(im, name, &node->name));
    node->op = bytes_rest(&op.bytes);
    REQUIRE(node->name[0] != '_', "node \"%s\" has a name that is reserved", node->name);
    REQUIRE(node->op.size, "node \"%s\" has no op", node->name);
    REQUIRE(!map_get(&im->by_name, str_of(node->name)), "several nodes are named \"%s\"",
            node->name);
    return map_put(&im->by_name, im->scratch, str_of(node->name), node);
}

/* ---- Edges ---- */

static bool is_back_edge(const pending *from, const pending *to) {
    return str_find_word("Merge RefMerge", to->op) >= 0 &&
           str_find_word("NextIteration RefNextIteration", from->op) >= 0;
}

static tufa_status *read_input(importer *im, pending *node, const char *written) {
    source_name name = source_parse_name(written);
    struct link link = {.output.index = name.index};
    const input_mapping *mapping;
    TRY(find_mapping(im, name.node, name.index, &mapping));
    if (mapping) {
        link.output = mapping->to;
        im->is_used[mapping - im->options->mappings.items] = true;
        return LIST_PUSH(im->scratch, &node->inputs, link);
    }
    link.from = name.output.size ? NULL : map_get(&im->by_name, name.node);
    REQUIRE(link.from, "there is no input \"%s\"", written);
    link.from->outputs_used = (int)int_max(link.from->outputs_used, name.index + 1);
    TRY(LIST_PUSH(im->scratch, &node->inputs, link));
    if (name.index != CONTROL_EDGE && is_back_edge(link.from, node)) return NULL;
    node->waits_for++;
    return LIST_PUSH(im->scratch, &link.from->waiting, node);
}

static tufa_status *read_inputs(importer *im, pending *node) {
    wire_messages inputs = {0};
    bool after_control = false;
    TRY(wire_children(node->message, "input", im->scratch, &inputs));
    LIST_EACH(input, &inputs) {
        const char *written;
        TRY(read_string(im, *input, &written));
        REQUIRE(!after_control || written[0] == '^', "input \"%s\" follows a control input",
                written);
        after_control = written[0] == '^';
        TRY(read_input(im, node, written));
    }
    return NULL;
}

/* Only the nodes that depend on no other new one need the options' control inputs. */
static tufa_status *draft_edges(importer *im, const pending *node, operation_draft *draft) {
    bool inherits = false;
    LIST_EACH(link, &node->inputs) {
        TF_Output from = link->output;
        bool is_control = from.index == CONTROL_EDGE;
        if (link->from && (is_control || !is_back_edge(link->from, node)))
            from.oper = link->from->made;
        inherits |= link->from && from.oper;
        TRY(is_control ? LIST_PUSH(im->scratch, &draft->control_inputs, from.oper)
                       : LIST_PUSH(im->scratch, &draft->inputs, from));
    }
    LIST_EACH(op, &im->options->control_inputs)
        if (!inherits) TRY(LIST_PUSH(im->scratch, &draft->control_inputs, *op));
    return NULL;
}

static tufa_status *connect_back_edges(const pending *node) {
    for (int i = 0; node->made && i < node->made->input_count; i++) {
        const struct link *link = &node->inputs.items[i];
        if (!node->made->inputs[i].oper)
            TRY(graph_connect((TF_Output){link->from->made, link->output.index},
                              (TF_Input){node->made, i}));
    }
    return NULL;
}

/* ---- Nodes, in order ---- */

static tufa_status *add_decoded(importer *im, pending *node, mem_arena *arena) {
    const TF_ImportGraphDefOptions *options = im->options;
    const TF_Operation *original =
        options->copy_of ? map_get(&options->copy_of->by_name, str_of(node->name)) : NULL;
    operation_draft draft = {.arena = arena,
                             .outputs_used = node->outputs_used,
                             .is_loaded = !original || original->is_loaded};
    TRY(wire_decode(node->message, arena, &draft.def));
    if (!draft.def->device[0] && options->default_device)
        TRY_ALLOC(draft.def->device = arena_strdup(arena, options->default_device));
    TRY(importer_rename(im, node, draft.def, arena));
    TRY(draft_edges(im, node, &draft));
    return graph_add(im->graph, &draft, &node->made);
}

static tufa_status *add_node(importer *im, pending *node) {
    const input_mapping *mapping = NULL;
    if (im->options->skips_mapped) TRY(find_mapping(im, str_of(node->name), 0, &mapping));
    if (mapping) return NULL;
    if (bytes_left(&node->message.bytes) <= LARGEST_DECODED_IN_PLACE)
        return add_decoded(im, node, &im->graph->arena);
    return WITH_SCRATCH(add_decoded(im, node, scratch));
}

/* Each comes after its inputs, and otherwise in the order of the file. */
static tufa_status *add_in_order(importer *im) {
    heap ready = {.stable = true};
    size_t added = 0;
    TRY_NEW(ready.items, im->scratch, im->count);
    for (size_t i = 0; i < im->count; i++)
        if (!im->nodes[i].waits_for) heap_push(&ready, (heap_item){0, (int64_t)i});
    for (; ready.count; added++) {
        pending *node = &im->nodes[heap_pop(&ready).id];
        TRY(add_node(im, node));
        LIST_EACH(next, &node->waiting)
            if (!--(*next)->waits_for) heap_push(&ready, (heap_item){0, *next - im->nodes});
    }
    REQUIRE(added == im->count, "%zu nodes are in a cycle, or follow one", im->count - added);
    for (size_t i = 0; i < im->count; i++) TRY(connect_back_edges(&im->nodes[i]));
    return NULL;
}

static tufa_status *add_nodes(importer *im, wire_message graph) {
    wire_messages messages = {0};
    TRY(wire_children(graph, "node", im->scratch, &messages));
    TRY_NEW(im->nodes, im->scratch, im->count = messages.count);
    for (size_t i = 0; i < im->count; i++) {
        im->nodes[i].message = messages.items[i];
        TRY(read_head(im, &im->nodes[i]));
    }
    TRY(importer_choose_names(im));
    for (size_t i = 0; i < im->count; i++)
        TRY(read_inputs(im, &im->nodes[i]), "node \"%s\"", im->nodes[i].name);
    return add_in_order(im);
}

/* ---- The whole ---- */

static tufa_status *add_library(importer *im, wire_message graph) {
    wire_messages functions = {0}, gradients = {0};
    TRY(wire_children(graph, "library.function", im->scratch, &functions));
    TRY(wire_children(graph, "library.gradient", im->scratch, &gradients));
    TRY(graph_add_functions(im->graph, functions, im->scratch));
    LIST_EACH(message, &gradients) {
        Tf__Pair *pair;
        TRY(wire_decode(*message, im->scratch, &pair));
        TRY(graph_add_gradient(im->graph, pair->key, pair->value));
    }
    return NULL;
}

static TF_Operation *made_of(const importer *im, const char *name) {
    const pending *node = map_get(&im->by_name, str_of(name));
    return node ? node->made : NULL;
}

static tufa_status *report_output(importer *im, named_output wanted,
                                  TF_ImportGraphDefResults *results) {
    const input_mapping *mapping;
    TRY(find_mapping(im, str_of(wanted.node), wanted.index, &mapping));
    TF_Output output = mapping ? mapping->to : (TF_Output){made_of(im, wanted.node), wanted.index};
    REQUIRE(output.oper && output.index >= CONTROL_EDGE && output.index < output.oper->output_count,
            "the GraphDef has no tensor \"%s:%d\" to return", wanted.node, wanted.index);
    return LIST_PUSH(&results->arena, &results->outputs, output);
}

static tufa_status *report(importer *im, TF_ImportGraphDefResults *results) {
    mem_arena *arena = &results->arena;
    LIST_EACH(wanted, &im->options->wanted_outputs) TRY(report_output(im, *wanted, results));
    LIST_EACH(wanted, &im->options->wanted_operations) {
        REQUIRE(made_of(im, wanted->node), "the GraphDef has no node \"%s\" to return",
                wanted->node);
        TRY(LIST_PUSH(arena, &results->operations, made_of(im, wanted->node)));
    }
    LIST_EACH(m, &im->options->mappings) {
        const TF_Operation *op = made_of(im, m->from.node);
        if (im->is_used[m - im->options->mappings.items] ||
            (op && m->from.index < op->output_count))
            continue;
        const char *name;
        TRY_ALLOC(name = arena_strdup(arena, m->from.node));
        TRY(LIST_PUSH(arena, &results->unused_names, name));
        TRY(LIST_PUSH(arena, &results->unused_indices, m->from.index));
    }
    return NULL;
}

static tufa_status *import_all(importer *im, wire_message message,
                               TF_ImportGraphDefResults *results) {
    TF_Graph *graph = im->graph;
    Tf__Versions *versions;
    TRY(wire_decode_child(message, "versions", im->scratch, &versions));
    REQUIRE(versions->min_consumer <= GRAPH_VERSION,
            "it needs version %d of the format, and this is %d", versions->min_consumer,
            GRAPH_VERSION);
    TRY_NEW(im->is_used, im->scratch, im->options->mappings.count);
    TRY(index_mappings(im));
    TRY(add_library(im, message));
    TRY(add_nodes(im, message));
    TRY(report(im, results));
    graph->source->producer = (int)int_min(graph->source->producer, versions->producer);
    graph->min_consumer = (int)int_max(graph->min_consumer, versions->min_consumer);
    return NULL;
}

tufa_status *graph_import(TF_Graph *graph, str encoded, const TF_ImportGraphDefOptions *options,
                          mem_arena *scratch, TF_ImportGraphDefResults *results) {
    if (options->failed) return status_no_memory();
    importer im = {.graph = graph,
                   .options = options,
                   .scratch = scratch,
                   .old_count = graph->operations.count};
    TRY(status_of_input(import_all(&im, wire_over(&tf__graph__descriptor, encoded), results)),
        "Invalid GraphDef");
    return NULL;
}
