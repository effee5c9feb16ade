/* Finds a draft's sites. */
#include "export/quantize/draft.h"

typedef struct {
    quant_draft *draft;
    map variables; /* their sites, by container and name */
    bool has_stray_handle; /* which could name any variable */
} finder;

static tufa_status *add_site(quant_draft *d, const quant_rule *rule, export_node *node,
                             quant_site **out) {
    TRY_NEW(*out, &d->arena, 1);
    **out = (quant_site){rule, node, .index = d->sites.count};
    return LIST_PUSH(&d->arena, &d->sites, *out);
}

static tufa_status *reads(quant_draft *d, quant_site *s, export_tensor **place) {
    if (!*place || (*place)->dtype != TUFA_F32) return NULL;
    TRY(LIST_PUSH(&d->arena, &draft_value(d, *place)->readers, s));
    return LIST_PUSH(&d->arena, &s->sources, place);
}

static tufa_status *makes(quant_draft *d, quant_site *s, const export_tensor *t) {
    if (t->dtype != TUFA_F32) return NULL;
    draft_value(d, t)->maker = s;
    return LIST_PUSH(&d->arena, &s->results, draft_value(d, t));
}

/* Both lists end with NULL. */
static tufa_status *carry(finder *f, export_node *node, export_tensor **const *from,
                          export_tensor *const *to) {
    quant_draft *d = f->draft;
    quant_site *s;
    for (export_tensor *const *t = to; *t; t++)
        draft_value(d, *t)->variable = draft_value(d, **from)->variable;
    if ((**from)->dtype != TUFA_F32) return NULL;
    TRY(add_site(d, &quant_rule_carrier, node, &s));
    for (; *from; from++) TRY(reads(d, s, *from));
    for (; *to; to++) TRY(makes(d, s, *to));
    return NULL;
}

#define FROM(...) ((export_tensor **const[]){__VA_ARGS__, NULL})
#define TO(...) ((export_tensor *const[]){__VA_ARGS__, NULL})

static tufa_status *visit_regions(finder *f, export_node *node) {
    export_subgraph *const *all = f->draft->model->subgraphs.items;
    export_subgraph *first = all[node->options.subgraph],
                    *second = all[node->options.other_subgraph];
    export_tensor **in = node->in.items, **out = node->out.items;
    bool is_loop = node->code == TFLITE_WHILE;
    for (size_t i = 0; !is_loop && i + 1 < node->in.count; i++)
        TRY(carry(f, node, FROM(&in[i + 1]), TO(first->in.items[i], second->in.items[i])));
    for (size_t i = 0; i < node->out.count; i++) {
        export_tensor **last = &second->out.items[i];
        f->has_stray_handle |=
            out[i]->dtype == TUFA_RESOURCE && (!is_loop || *last != second->in.items[i]);
        TRY(is_loop ? carry(f, node, FROM(&in[i], last),
                            TO(out[i], first->in.items[i], second->in.items[i]))
                    : carry(f, node, FROM(&first->out.items[i], last), TO(out[i])));
    }
    return NULL;
}

static tufa_status *visit_handle(finder *f, export_node *node) {
    quant_draft *d = f->draft;
    const char *key;
    TRY_ALLOC(key = arena_printf(&d->arena, "%.*s/%.*s", STR_ARGS(node->options.container),
                                 STR_ARGS(node->options.shared_name)));
    quant_site *s = map_get(&f->variables, str_of(key));
    if (!s) TRY(add_site(d, &quant_rule_carrier, node, &s));
    draft_value(d, node->out.items[0])->variable = s;
    return map_put(&f->variables, &d->arena, str_of(key), s);
}

static tufa_status *visit_node(finder *f, export_node *node) {
    quant_draft *d = f->draft;
    if (node->code == TFLITE_WHILE || node->code == TFLITE_IF) return visit_regions(f, node);
    if (node->code == TFLITE_VAR_HANDLE) return visit_handle(f, node);
    if (node->code == TFLITE_SHAPE || node->code == TFLITE_RANK) return NULL; /* any form will do */
    bool is_access = node->code == TFLITE_READ_VARIABLE || node->code == TFLITE_ASSIGN_VARIABLE;
    quant_site *s = is_access ? draft_value(d, node->in.items[0])->variable : NULL;
    LIST_EACH(t, &node->in) f->has_stray_handle |= !s && *t && (*t)->dtype == TUFA_RESOURCE;
    if (!s) TRY(add_site(d, quant_rule_of(node->code), node, &s));
    LIST_EACH(t, &node->in) TRY(reads(d, s, t));
    LIST_EACH(t, &node->out) TRY(makes(d, s, *t));
    return NULL;
}

static tufa_status *visit_ports(quant_draft *d, export_tensors *ports, bool are_inputs) {
    LIST_EACH(t, ports) {
        quant_site *s;
        TRY(add_site(d, &quant_rule_port, NULL, &s));
        TRY(are_inputs ? makes(d, s, *t) : reads(d, s, t));
    }
    return NULL;
}

/* A subgraph comes after the one that runs it, so its handles are known when it is reached. */
tufa_status *draft_find_sites(quant_draft *d) {
    finder f = {.draft = d};
    for (size_t i = 0; i < d->model->subgraphs.count; i++) {
        export_subgraph *g = d->model->subgraphs.items[i];
        if (i < d->model->signature_count) TRY(visit_ports(d, &g->in, true));
        LIST_EACH(node, &g->nodes) TRY(visit_node(&f, *node));
        if (i < d->model->signature_count) TRY(visit_ports(d, &g->out, false));
    }
    LIST_EACH(item, &d->sites) {
        quant_site *s = *item;
        if (!s->sources.count && !s->results.count) s->verdict = FLOAT_UNCONCERNED;
        else if (s->node && s->node->code == TFLITE_VAR_HANDLE)
            s->verdict = f.has_stray_handle || !s->results.count ? FLOAT_NO_FORM : QUANTIZED;
    }
    return NULL;
}
