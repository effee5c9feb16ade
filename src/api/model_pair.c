#include "api/model_pair.h"

/* B's names for these ports of A, up to a NULL. */
static tufa_status *names_in_b(model_pair *p, import_ports ports, const char ***out) {
    TRY_NEW(*out, p->arena, ports.count + 1);
    for (int i = 0; i < ports.count; i++)
        (*out)[i] = pairing_asked(&p->request->pairs, ports.items[i].key) ?: ports.items[i].key;
    return NULL;
}

/* Whether a tensor is fed that is no input of any signature. */
static bool is_cut(const entry *e) {
    const import_model *source = e->model->source;
    for (int i = 0; i < e->inputs.count; i++) {
        bool is_declared = false;
        for (const import_entry *s = source->signatures;
             s < source->signatures + source->signature_count; s++)
            for (int k = 0; k < s->inputs.count; k++)
                is_declared |= !strcmp(s->inputs.items[k].tensor, e->inputs.items[i].tensor);
        if (!is_declared) return true;
    }
    return false;
}

/* That of A's name, unless B lacks it and one of them has no choice. */
static const char *signature_in_b(const model_pair *p) {
    const import_model *a = p->a->model->source, *b = p->b_model->model->source;
    const char *name = p->a->spec.ends.name;
    for (int i = 0; i < b->signature_count; i++)
        if (!strcmp(b->signatures[i].name, name)) return name;
    return *name && a->signature_count > 1 && b->signature_count > 1 ? name : NULL;
}

/* The signature may be meant for A alone; and so may tags, where B is of a format that has none. */
static tufa_status *load_b(model_pair *p) {
    const tooling_diff_request *r = p->request;
    tufa_options options = *r->options;
    options.model.signature = NULL;
    tufa_status *error = tufa_model_load(r->b_path, &options, &p->b_model);
    if (!error || !options.model.import.tags) return error;
    options.model.import.tags = NULL;
    tufa_status_free(tufa_model_load(r->b_path, &options, &p->b_model));
    if (!p->b_model || !strcmp(p->b_model->model->source->format, "SavedModel")) return error;
    tufa_status_free(error);
    return NULL;
}

static tufa_status *open_b(model_pair *p) {
    const tooling_diff_request *r = p->request;
    const char **feeds = NULL, **fetches = NULL;
    TRY(load_b(p));
    if (is_cut(p->a)) TRY(names_in_b(p, p->a->inputs, &feeds));
    if (r->has_fetches) TRY(names_in_b(p, p->a->outputs, &fetches));
    tufa_status *error =
        tufa_entry_open_tensors(p->b_model, signature_in_b(p), feeds, fetches, &p->b_handle);
    if (tufa_status_code(error) == TUFA_NOT_FOUND && p->a->spec.fixed_count) {
        /* B may have been converted with those inputs fixed, and so lack them. */
        tufa_status_free(error);
        p->b_model->constants = NULL;
        error =
            tufa_entry_open_tensors(p->b_model, signature_in_b(p), feeds, fetches, &p->b_handle);
    }
    TRY(error, "%s", r->b_path);
    p->b = p->b_handle->entry;
    return NULL;
}

static bool joins(const char *pair, import_ports a, import_ports b, const int *partners) {
    for (int i = 0; i < a.count; i++) {
        const char *asked = pairing_asked(&(tooling_names){&pair, 1, 1}, a.items[i].key);
        if (asked && partners[i] != PAIRING_NONE && !strcmp(asked, b.items[partners[i]].key))
            return true;
    }
    return false;
}

/* Whether it is the key of an input or an output. */
static bool has_port(const entry *e, str key, suggestion *near) {
    const import_ports sides[] = {e->inputs, e->outputs};
    *near = suggest_for(key);
    for (size_t side = 0; side < COUNT_OF(sides); side++)
        for (int i = 0; i < sides[side].count; i++) {
            if (str_is(key, sides[side].items[i].key)) return true;
            suggest_offer(near, "%s", sides[side].items[i].key);
        }
    return false;
}

/* A key may itself hold a "=", so the pair passes if any cut gives two keys. */
static tufa_status *check_pair(const model_pair *p, const char *pair) {
    suggestion near = suggest_for(str_of(pair));
    char lacking = 'A';
    for (const char *cut = strchr(pair, '='); cut; cut = strchr(cut + 1, '=')) {
        lacking = has_port(p->a, (str){pair, (size_t)(cut - pair)}, &near) ? 'B' : 'A';
        if (lacking == 'B' && has_port(p->b, str_of(cut + 1), &near)) return NULL;
    }
    return status_invalid("--pair %s: %c has no input or output \"%.*s\"%s", pair, lacking,
                          STR_ARGS(near.typed), near.hint);
}

static tufa_status *pair_ports(model_pair *p) {
    const tooling_names *pairs = &p->request->pairs;
    const entry *a = p->a, *b = p->b;
    LIST_EACH(pair, pairs) TRY(check_pair(p, *pair));
    TRY(pairing_find(a->inputs, b->inputs, pairs, "inputs", p->arena, &p->inputs));
    TRY(pairing_find(a->outputs, b->outputs, pairs, "outputs", p->arena, &p->outputs));
    LIST_EACH(pair, pairs)
        REQUIRE(joins(*pair, a->inputs, b->inputs, p->inputs.of_a) ||
                    joins(*pair, a->outputs, b->outputs, p->outputs.of_a),
                "--pair %s: these are not an input, or an output, of each model", *pair);
    for (int j = 0; j < b->inputs.count; j++)
        REQUIRE(p->inputs.of_b[j] != PAIRING_NONE || b->inputs.items[j].value,
                "input \"%s\" of B has no counterpart in A", b->inputs.items[j].key);
    return NULL;
}

tufa_status *model_pair_open(const tooling_diff_request *request, mem_arena *arena,
                             model_pair *out) {
    *out = (model_pair){.request = request, .arena = arena, .a = request->a->entry};
    TRY(open_b(out));
    return pair_ports(out);
}

void model_pair_close(model_pair *p) {
    tufa_entry_free(p->b_handle);
    tufa_model_free(p->b_model);
}
