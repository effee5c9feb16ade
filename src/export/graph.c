#include "export/graph.h"

#include "tensor/weight.h"

tensor_shape export_closed(tensor_shape shape, int64_t size) {
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) shape.dims[i] = i ? int_max(size, 1) : 1;
    return shape;
}

tufa_status *export_new_tensor(export_model *m, const char *name, tufa_dtype dtype,
                               const tensor_shape *shape, export_tensor **out) {
    TRY_NEW(*out, &m->arena, 1);
    **out = (export_tensor){.name = name, .dtype = dtype, .shape = *shape};
    return NULL;
}

tufa_status *export_new_constant(export_model *m, const char *name, const tensor *value,
                                 export_tensor **out) {
    TRY(export_new_tensor(m, name, value->dtype, &value->shape, out));
    tensor *kept = &(*out)->value;
    TRY(tensor_is_deferred(value) ? weight_read(value, kept) : tensor_keep(NULL, value, kept));
    return arena_adopt(&m->arena, kept->owner);
}

tufa_status *export_new_shape(export_model *m, const tensor_shape *shape, export_tensor **out) {
    int32_t dims[LIMIT_RANK];
    for (int i = 0; i < shape->rank; i++) dims[i] = (int32_t)shape->dims[i];
    tensor value = tensor_borrow(TUFA_I32, SHAPE(shape->rank), dims);
    return export_new_constant(m, "shape", &value, out);
}

tufa_status *export_add_node(export_model *m, export_subgraph *g, int code, export_tensor *operand,
                             export_tensor *result, export_node **out) {
    export_node *node;
    TRY_NEW(node, &m->arena, 1);
    *node = (export_node){.code = code, .options = tflite_options_for(code)};
    if (operand) TRY(LIST_PUSH(&m->arena, &node->in, operand));
    if (result) TRY(LIST_PUSH(&m->arena, &node->out, result));
    return LIST_PUSH(&m->arena, &g->nodes, *out = node);
}

void export_run_first(export_subgraph *g) {
    export_node *last = g->nodes.items[g->nodes.count - 1];
    memmove(g->nodes.items + 1, g->nodes.items, (g->nodes.count - 1) * sizeof(export_node *));
    g->nodes.items[0] = last;
}

tufa_status *export_add_subgraph(export_model *m, const char *name, export_subgraph **out) {
    TRY_NEW(*out, &m->arena, 1);
    (*out)->name = name;
    return LIST_PUSH(&m->arena, &m->subgraphs, *out);
}

static tufa_status *enlist(export_model *m, export_subgraph *g, const export_tensors *list,
                           int uses, export_node *producer) {
    LIST_EACH(item, list) {
        export_tensor *t = *item;
        if (!t) continue;
        if ((size_t)t->id >= g->tensors.count || g->tensors.items[t->id] != t) {
            t->id = (int)g->tensors.count, t->use_count = 0, t->producer = producer;
            TRY(LIST_PUSH(&m->arena, &g->tensors, t));
        }
        t->use_count += uses;
    }
    return NULL;
}

tufa_status *export_number(export_model *m, export_subgraph *g) {
    g->tensors.count = 0;
    TRY(enlist(m, g, &g->in, 0, NULL));
    LIST_EACH(node, &g->nodes) {
        TRY(enlist(m, g, &(*node)->in, 1, NULL));
        TRY(enlist(m, g, &(*node)->out, 0, *node));
    }
    return enlist(m, g, &g->out, 1, NULL);
}
