#include "export/quantize/draft.h"

/* ---- The copy ---- */

static tufa_status *copy_list(quant_draft *d, size_t first, export_tensors *list) {
    export_tensors original = *list;
    *list = (export_tensors){0};
    LIST_EACH(t, &original)
        TRY(LIST_PUSH(&d->model->arena, list,
                      *t ? d->values.items[first + (size_t)(*t)->id].tensor : NULL));
    return NULL;
}

static tufa_status *copy_subgraph(quant_draft *d, const export_subgraph *original) {
    mem_arena *arena = &d->model->arena;
    size_t first = d->values.count;
    export_subgraph *g;
    TRY(export_add_subgraph(d->model, original->name, &g));
    LIST_EACH(t, &original->tensors) {
        quant_value v = {0};
        TRY_ALLOC(v.tensor = arena_copy(arena, *t, sizeof **t));
        v.tensor->id = (int)d->values.count, v.tensor->producer = NULL;
        TRY(LIST_PUSH(&d->arena, &d->values, v));
    }
    LIST_EACH(item, &original->nodes) {
        export_node *node;
        TRY_ALLOC(node = arena_copy(arena, *item, sizeof **item));
        TRY(copy_list(d, first, &node->in));
        TRY(copy_list(d, first, &node->out));
        LIST_EACH(t, &node->out) (*t)->producer = node;
        TRY(LIST_PUSH(arena, &g->nodes, node));
    }
    g->in = original->in, g->out = original->out;
    TRY(copy_list(d, first, &g->in));
    return copy_list(d, first, &g->out);
}

tufa_status *draft_copy(const export_model *original, quant_draft *d) {
    d->model->signature_count = original->signature_count;
    LIST_EACH(g, &original->subgraphs) TRY(copy_subgraph(d, *g));
    return NULL;
}

/* ---- Changes ---- */

tufa_status *draft_new_form(quant_draft *d, const export_tensor *like, quant_format format,
                            export_tensor **out) {
    TRY(export_new_tensor(d->model, like->name, format.dtype, &like->shape, out));
    (*out)->id = like->id;
    return format_apply(d->model, format, *out);
}

tufa_status *draft_follow(quant_draft *d, quant_value *v, int code, export_tensor *operand,
                          export_tensor *result, export_node **out) {
    export_subgraph aside = {0};
    TRY(export_add_node(d->model, &aside, code, operand, result, out));
    if (v->tensor->producer) (*out)->origin = v->tensor->producer->origin;
    return LIST_PUSH(&d->arena, &v->followers, *out);
}

static tufa_status *add_node(quant_draft *d, export_node *node, export_subgraph *g);

static tufa_status *add_followers(quant_draft *d, const export_tensors *list, export_subgraph *g) {
    LIST_EACH(t, list) {
        if (!*t) continue;
        quant_nodes followers = draft_value(d, *t)->followers;
        draft_value(d, *t)->followers.count = 0;
        LIST_EACH(node, &followers) TRY(add_node(d, *node, g));
    }
    return NULL;
}

/* A constant has no maker to follow, so its followers go just before their first use. */
static tufa_status *add_node(quant_draft *d, export_node *node, export_subgraph *g) {
    TRY(add_followers(d, &node->in, g));
    if (node->code != DRAFT_DROPPED) TRY(LIST_PUSH(&d->model->arena, &g->nodes, node));
    return add_followers(d, &node->out, g);
}

static tufa_status *finish_subgraph(quant_draft *d, export_subgraph *g) {
    __typeof__(g->nodes) nodes = g->nodes;
    g->nodes = (__typeof__(nodes)){0};
    TRY(add_followers(d, &g->in, g));
    LIST_EACH(node, &nodes) TRY(add_node(d, *node, g));
    return NULL;
}

tufa_status *draft_finish(quant_draft *d) {
    LIST_EACH(g, &d->model->subgraphs) TRY(finish_subgraph(d, *g));
    return NULL;
}
