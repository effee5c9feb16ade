#include "export/sharing.h"

static bool is_view(const export_node *node) {
    return node && (node->code == TFLITE_RESHAPE || node->code == TFLITE_SQUEEZE ||
                    node->code == TFLITE_EXPAND_DIMS || node->code == TFLITE_BITCAST);
}

static bool overwrites(const export_node *node) {
    return node && (node->code == TFLITE_ADD || node->code == TFLITE_SUB ||
                    node->code == TFLITE_MUL || node->code == TFLITE_DIV ||
                    node->code == TFLITE_SOFTMAX || node->code == TFLITE_DYNAMIC_UPDATE_SLICE);
}

static bool is_at_risk(const export_tensor *t) {
    if (!t || t->use_count > 1) return false;
    while (t->use_count == 1 && is_view(t->producer)) t = t->producer->in.items[0];
    return t->use_count > 1 && (is_view(t->producer) || overwrites(t->producer));
}

static tufa_status *guard(export_model *m, export_subgraph *g, export_tensor *t) {
    export_tensor *unused;
    export_node *reader;
    TRY(export_new_tensor(m, "guard", TUFA_I32,
                          &SHAPE(t->shape.rank < 0 ? DIM_UNKNOWN : t->shape.rank), &unused));
    TRY(export_add_node(m, g, TFLITE_SHAPE, t, unused, &reader));
    reader->options.result_type = tflite_type_of(TUFA_I32);
    return NULL;
}

tufa_status *export_guard_views(export_model *m) {
    LIST_EACH(g, &m->subgraphs) {
        TRY(export_number(m, *g));
        for (size_t n = 0, count = (*g)->nodes.count; n < count; n++) {
            const export_node *node = (*g)->nodes.items[n];
            for (size_t i = 0; i < 2 && overwrites(node); i++) {
                export_tensor *t = export_operand(node, i);
                int64_t size = t ? shape_count(&t->shape) : 1;
                bool may_fit =
                    size != 1 && dim_compatible(size, shape_count(&node->out.items[0]->shape));
                if (may_fit && is_at_risk(t)) TRY(guard(m, *g, t));
            }
        }
    }
    return NULL;
}
