/* After lowering, some nodes are spelt anew: marks if activations stay float, and otherwise those
 * ops that have no integer form while others that do can stand for them. */
#include "export/quantize/format.h"
#include "export/quantize/quantize.h"

/* Each adds to `g` whatever must run first, and changes the node into the last step. */
typedef tufa_status *respelling(export_model *m, export_subgraph *g, export_node *node);

static void become(export_node *node, int code) {
    node->code = code, node->options = tflite_options_for(code);
}

/* Puts an op on the node's first operand, and gives the node that op's result instead. */
static tufa_status *precede(export_model *m, export_subgraph *g, export_node *node, int code,
                            export_node **out) {
    export_tensor *x = node->in.items[0], *between;
    TRY(export_new_tensor(m, node->out.items[0]->name, TUFA_F32, &x->shape, &between));
    TRY(export_add_node(m, g, code, x, between, out));
    (*out)->origin = node->origin, node->in.items[0] = between;
    return NULL;
}

static tufa_status *mark_as_pair(export_model *m, export_subgraph *g, export_node *node) {
    export_node *first;
    if (node->code != TFLITE_FAKE_QUANT) return NULL;
    TRY(precede(m, g, node, TFLITE_QUANTIZE, &first));
    TRY(format_apply(m, format_of_mark(node), node->in.items[0]));
    become(node, TFLITE_DEQUANTIZE);
    return NULL;
}

static tufa_status *as_sums(export_model *m, export_subgraph *g, export_node *node) {
    while (node->in.count > 2) {
        export_node *sum;
        TRY(precede(m, g, node, TFLITE_ADD, &sum));
        TRY(LIST_PUSH(&m->arena, &sum->in, node->in.items[--node->in.count]));
    }
    become(node, TFLITE_ADD);
    return NULL;
}

static tufa_status *for_integers(export_model *m, export_subgraph *g, export_node *node) {
    if (!node->out.count || node->out.items[0]->dtype != TUFA_F32) return NULL;
    if (node->code == TFLITE_ADD_N) return as_sums(m, g, node);
    if (node->code != TFLITE_SQUARE && node->code != TFLITE_NEG) return NULL;
    export_tensor *factor = node->in.items[0];
    tensor minus_one = tensor_borrow(TUFA_F32, SHAPE_SCALAR, &(float){-1});
    if (node->code == TFLITE_NEG) TRY(export_new_constant(m, "minus_one", &minus_one, &factor));
    become(node, TFLITE_MUL);
    return LIST_PUSH(&m->arena, &node->in, factor);
}

tufa_status *quantize_respell(const export_settings *settings, export_model *m) {
    respelling *respell =
        quantize_activation_dtype(settings) == TUFA_F32 ? mark_as_pair : for_integers;
    LIST_EACH(g, &m->subgraphs) {
        __typeof__((*g)->nodes) nodes = (*g)->nodes;
        (*g)->nodes = (__typeof__(nodes)){0};
        LIST_EACH(node, &nodes) {
            TRY(respell(m, *g, *node));
            TRY(LIST_PUSH(&m->arena, &(*g)->nodes, *node));
        }
    }
    return NULL;
}
