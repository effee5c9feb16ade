/* Other spellings of ops, for a target that lacks the usual one. */
#include "export/target/target.h"
#include "ops/lite/quant.h"

static void respell(export_node *node, int code) {
    node->code = code, node->options = tflite_options_for(code);
}

/* As an op whose second operand is the shape of its result. */
static tufa_status *respell_by_shape(export_model *m, export_node *node, int code) {
    export_tensor *shape;
    TRY(export_new_shape(m, &node->out.items[0]->shape, &shape));
    respell(node, code);
    node->in.count = 1;
    return LIST_PUSH(&m->arena, &node->in, shape);
}

static bool only_broadcasts(const tensor_shape *from, const tensor_shape *to) {
    bool fits = shape_is_static(from) && shape_is_static(to);
    for (int i = 0; fits && i < from->rank; i++)
        fits = from->dims[i] == 1 || from->dims[i] == to->dims[i];
    return fits;
}

static tufa_status *split_activation(export_model *m, export_subgraph *g, export_node *node) {
    static const int codes[] = {[LITE_RELU] = TFLITE_RELU,
                                [LITE_RELU_N1_TO_1] = TFLITE_RELU_N1_TO_1,
                                [LITE_RELU6] = TFLITE_RELU6};
    export_tensor *result = node->out.items[0];
    export_node *activation;
    TRY_ALLOC(node->out.items[0] = arena_copy(&m->arena, result, sizeof *result));
    TRY(export_add_node(m, g, codes[node->options.activation], node->out.items[0], result,
                        &activation));
    activation->origin = node->origin;
    node->options.activation = 0;
    return NULL;
}

/* The node is the subgraph's last so far. */
static tufa_status *adapt(export_target target, export_model *m, export_subgraph *g,
                          export_node *node) {
    if (!node->in.count || !node->out.count) return NULL;
    const tensor_shape *first = &node->in.items[0]->shape, *result = &node->out.items[0]->shape;
    switch (node->code) {
    case TFLITE_SQUEEZE:
    case TFLITE_EXPAND_DIMS:
        return shape_is_static(result) ? respell_by_shape(m, node, TFLITE_RESHAPE) : NULL;
    case TFLITE_TILE:
        return target == TARGET_MICRO && only_broadcasts(first, result)
                   ? respell_by_shape(m, node, TFLITE_BROADCAST_TO)
                   : NULL;
    case TFLITE_TRANSPOSE_CONV:
        return target == TARGET_GPU && node->options.activation ? split_activation(m, g, node)
                                                                : NULL;
    case TFLITE_SELECT: /* The two differ only in how a vector of conditions broadcasts. */
        if (first->rank == 0 || (first->rank > 0 && first->rank == result->rank))
            respell(node, TFLITE_SELECT_V2);
        return NULL;
    default: return NULL;
    }
}

tufa_status *target_adapt(conversion *c) {
    if (!c->settings->target) return NULL;
    LIST_EACH(g, &c->model->subgraphs) {
        export_subgraph old = **g;
        memset(&(*g)->nodes, 0, sizeof old.nodes);
        LIST_EACH(node, &old.nodes) {
            TRY(LIST_PUSH(&c->model->arena, &(*g)->nodes, *node));
            TRY(adapt(c->settings->target, c->model, *g, *node));
        }
    }
    return NULL;
}
