#include "export/check/chance.h"

#include "export/lower/builtin.h"
#include "ops/control/unsupported.h"
#include "ops/ops.h"

static bool is_random(const export_node *node) {
    const char *flex_name = unsupported_flex_name(node->custom_name ?: "");
    const op_def *def = flex_name ? op_find(str_of(flex_name)) : NULL;
    if (def) return def->traits & OP_EFFECTS;
    return builtin_is_random(node->code);
}

static bool has_regions(const export_node *node) {
    return node->code == TFLITE_WHILE || node->code == TFLITE_IF;
}

/* Whether a node, or one within it, passes a test. */
static bool holds(const export_model *m, const export_node *node,
                  bool (*test)(const export_node *)) {
    for (int r = 0; r < 2 && has_regions(node); r++) {
        const export_subgraph *g =
            m->subgraphs.items[r ? node->options.other_subgraph : node->options.subgraph];
        LIST_EACH(inner, &g->nodes)
            if (holds(m, *inner, test)) return true;
    }
    return test(node);
}

static bool reads_variable(const export_node *node) { return node->code == TFLITE_READ_VARIABLE; }

/* If anything in the model is random, any variable may hold it. */
static bool has_chance(const export_model *m) {
    LIST_EACH(g, &m->subgraphs)
        LIST_EACH(node, &(*g)->nodes)
            if (is_random(*node)) return true;
    return false;
}

tufa_status *chance_of_outputs(export_model *m, size_t signature, mem_arena *arena, bool **out) {
    export_subgraph *g = m->subgraphs.items[signature];
    bool *by_tensor;
    TRY(export_number(m, g));
    TRY_NEW(by_tensor, arena, g->tensors.count);
    TRY_NEW(*out, arena, g->out.count);
    if (!has_chance(m)) return NULL;
    LIST_EACH(node, &g->nodes) {
        bool is_chance = holds(m, *node, is_random) || holds(m, *node, reads_variable);
        LIST_EACH(t, &(*node)->in)
            is_chance |= *t && by_tensor[(*t)->id] && (*node)->code != TFLITE_SHAPE;
        LIST_EACH(t, &(*node)->out) by_tensor[(*t)->id] = is_chance;
    }
    for (size_t i = 0; i < g->out.count; i++) (*out)[i] = by_tensor[g->out.items[i]->id];
    return NULL;
}
