/* How a generator of bindings should present each op: what its signature says, with the program's
 * own names and documentation laid over that. */
#include "compat/graph/graph.h"
#include "wire/encode.h"
#include "wire/text_format.h"

struct TF_ApiDefMap {
    pthread_mutex_t lock;
    mem_arena arena;
    map by_name;
    bool has_been_read;
};

/* ---- From signatures ---- */

static tufa_status *describe_args(Tf__Argument *const *args, size_t count, mem_arena *arena,
                                  Tf__ApiDef__Arg ***out) {
    TRY_NEW(*out, arena, count);
    for (size_t i = 0; i < count; i++) {
        TRY(wire_new(&tf__api_def__arg__descriptor, arena, &(*out)[i]));
        (*out)[i]->name = (*out)[i]->rename_to = args[i]->name;
        (*out)[i]->description = args[i]->description;
    }
    return NULL;
}

static tufa_status *describe(const Tf__OpDef *op, mem_arena *arena, Tf__ApiDef *api) {
    api->visibility = TF__API_DEF__VISIBILITY__VISIBLE;
    api->summary = op->summary, api->description = op->description;
    TRY_NEW(api->endpoint, arena, api->n_endpoint = 1);
    TRY(wire_new(&tf__api_def__endpoint__descriptor, arena, api->endpoint));
    api->graph_op_name = api->endpoint[0]->name = op->name;
    TRY(describe_args(op->input_arg, api->n_in_arg = op->n_input_arg, arena, &api->in_arg));
    TRY(describe_args(op->output_arg, api->n_out_arg = op->n_output_arg, arena, &api->out_arg));
    TRY_NEW(api->arg_order, arena, api->n_arg_order = op->n_input_arg);
    for (size_t i = 0; i < op->n_input_arg; i++) api->arg_order[i] = op->input_arg[i]->name;
    TRY_NEW(api->attr, arena, api->n_attr = op->n_attr);
    for (size_t i = 0; i < op->n_attr; i++) {
        TRY(wire_new(&tf__api_def__attr__descriptor, arena, &api->attr[i]));
        api->attr[i]->name = api->attr[i]->rename_to = op->attr[i]->name;
        api->attr[i]->default_value = op->attr[i]->default_value;
        api->attr[i]->description = op->attr[i]->description;
    }
    return NULL;
}

static tufa_status *describe_all(TF_ApiDefMap *m, str encoded) {
    Tf__OpList *list;
    TRY_ALLOC(m);
    pthread_mutex_init(&m->lock, NULL);
    TRY(status_of_input(
            wire_decode(wire_over(&tf__op_list__descriptor, encoded), &m->arena, &list)),
        "Unparseable OpList");
    for (size_t i = 0; i < list->n_op; i++) {
        Tf__ApiDef *api;
        TRY(wire_new(&tf__api_def__descriptor, &m->arena, &api));
        TRY(describe(list->op[i], &m->arena, api));
        TRY(map_put(&m->by_name, &m->arena, str_of(api->graph_op_name), api));
    }
    return NULL;
}

TF_ApiDefMap *TF_NewApiDefMap(TF_Buffer *op_list, TF_Status *status) {
    TF_ApiDefMap *m = mem_zalloc(sizeof *m);
    if (compat_report(status, describe_all(m, compat_buffer_bytes(op_list)))) return m;
    TF_DeleteApiDefMap(m);
    return NULL;
}

void TF_DeleteApiDefMap(TF_ApiDefMap *m) {
    if (!m) return;
    pthread_mutex_destroy(&m->lock);
    arena_free(&m->arena);
    mem_free(m);
}

/* ---- What the program puts ---- */

static void override(char **old, char *fresh) {
    if (fresh[0]) *old = fresh;
}

static tufa_status *unknown_name(const char *name) {
    return status_new(TUFA_FAILED_PRECONDITION, "it has no argument or attribute \"%s\"", name);
}

static tufa_status *merge_args(Tf__ApiDef__Arg **old, size_t old_count,
                               Tf__ApiDef__Arg *const *fresh, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < old_count && strcmp(old[at]->name, fresh[i]->name)) at++;
        if (at == old_count) return unknown_name(fresh[i]->name);
        override(&old[at]->rename_to, fresh[i]->rename_to);
        override(&old[at]->description, fresh[i]->description);
    }
    return NULL;
}

static tufa_status *merge_attr(Tf__ApiDef *api, const Tf__ApiDef__Attr *fresh) {
    for (size_t i = 0; i < api->n_attr; i++) {
        Tf__ApiDef__Attr *old = api->attr[i];
        if (strcmp(old->name, fresh->name)) continue;
        override(&old->rename_to, fresh->rename_to);
        override(&old->description, fresh->description);
        if (fresh->default_value) old->default_value = fresh->default_value;
        return NULL;
    }
    return unknown_name(fresh->name);
}

static tufa_status *reorder(Tf__ApiDef *api, char **order, size_t count) {
    size_t listed = 0;
    for (size_t i = 0; i < api->n_arg_order; i++) {
        size_t at = 0;
        while (at < count && strcmp(order[at], api->arg_order[i])) at++;
        listed += at < count;
    }
    if (listed != count || count != api->n_arg_order)
        return status_new(TUFA_FAILED_PRECONDITION, "arg_order must list each input once");
    api->arg_order = order;
    return NULL;
}

static tufa_status *merge(Tf__ApiDef *api, const Tf__ApiDef *fresh, mem_arena *arena) {
    if (fresh->visibility) api->visibility = fresh->visibility;
    if (fresh->n_endpoint) api->endpoint = fresh->endpoint, api->n_endpoint = fresh->n_endpoint;
    TRY(merge_args(api->in_arg, api->n_in_arg, fresh->in_arg, fresh->n_in_arg));
    TRY(merge_args(api->out_arg, api->n_out_arg, fresh->out_arg, fresh->n_out_arg));
    if (fresh->n_arg_order) TRY(reorder(api, fresh->arg_order, fresh->n_arg_order));
    for (size_t i = 0; i < fresh->n_attr; i++) TRY(merge_attr(api, fresh->attr[i]));
    override(&api->summary, fresh->summary);
    override(&api->description, fresh->description);
    const char *before = fresh->description_prefix, *after = fresh->description_suffix;
    char *whole;
    TRY_ALLOC(whole = arena_printf(arena, "%s%s%s%s%s", before, before[0] ? "\n" : "",
                                   api->description, after[0] ? "\n" : "", after));
    api->description = whole;
    return NULL;
}

/* The word after "field: <<", whose next appearance at the start of a line ends the string. */
static bool opens_long_string(str line, str *field, str *end) {
    const char *colon = memchr(line.data, ':', line.size);
    if (!colon) return false;
    *field = (str){line.data, (size_t)(colon - line.data) + 1};
    *end = str_slice(line, field->size, line.size);
    while (str_starts_with(*end, str_of(" "))) *end = str_slice(*end, 1, end->size);
    if (!str_starts_with(*end, str_of("<<"))) return false;
    *end = str_slice(*end, 2, end->size);
    return true;
}

static void quote_long_strings(str rest, text *out) {
    for (str line, field, end; str_next(&rest, '\n', &line); text_add(out, "\n")) {
        if (opens_long_string(line, &field, &end)) {
            str body = {rest.data, 0};
            while (str_next(&rest, '\n', &line) && !str_starts_with(line, end))
                body.size = (size_t)(line.data + line.size - body.data);
            text_append(out, field.data, field.size);
            text_quote(out, body);
            line = str_starts_with(line, end) ? str_slice(line, end.size, line.size) : str_of("");
        }
        text_append(out, line.data, line.size);
    }
}

static tufa_status *parse(str source, mem_arena *arena, Tf__ApiDefs **out) {
    const ProtobufCMessageDescriptor *type = &tf__api_defs__descriptor;
    text quoted = {0}, binary = {0};
    quote_long_strings(source, &quoted);
    tufa_status *error = text_status(&quoted)
                             ?: wire_from_text(type, text_str(&quoted), &binary)
                             ?: wire_decode(wire_over(type, text_str(&binary)), arena, out);
    text_free(&quoted);
    text_free(&binary);
    return error;
}

/* Ops that the map lacks are passed over. */
static tufa_status *put(TF_ApiDefMap *m, str source) {
    if (m->has_been_read)
        return status_new(TUFA_FAILED_PRECONDITION, "TF_ApiDefMapGet has been called already");
    Tf__ApiDefs *all;
    tufa_status *error = parse(source, &m->arena, &all);
    if (error) return status_of_input(error);
    for (size_t i = 0; i < all->n_op; i++) {
        Tf__ApiDef *api = map_get(&m->by_name, str_of(all->op[i]->graph_op_name));
        if (api) TRY(merge(api, all->op[i], &m->arena), "op %s", api->graph_op_name);
    }
    return NULL;
}

void TF_ApiDefMapPut(TF_ApiDefMap *m, const char *source, size_t size, TF_Status *status) {
    pthread_mutex_lock(&m->lock);
    compat_report(status, put(m, (str){source, size}));
    pthread_mutex_unlock(&m->lock);
}

/* ---- What it gets: the documentation follows each `name` that has changed ---- */

static tufa_status *replace(char **doc, const char *old, const char *fresh, mem_arena *arena) {
    const char *quoted;
    TRY_ALLOC(quoted = arena_printf(arena, "`%s`", old));
    for (const char *from = *doc, *at; (at = strstr(from, quoted));) {
        int before = (int)(at - *doc);
        TRY_ALLOC(*doc =
                      arena_printf(arena, "%.*s`%s`%s", before, *doc, fresh, at + strlen(quoted)));
        from = *doc + before + strlen(fresh) + 2;
    }
    return NULL;
}

static tufa_status *follow(Tf__ApiDef *api, const char *old, const char *fresh, mem_arena *arena) {
    if (!strcmp(old, fresh)) return NULL;
    for (size_t i = 0; i < api->n_in_arg; i++)
        TRY(replace(&api->in_arg[i]->description, old, fresh, arena));
    for (size_t i = 0; i < api->n_out_arg; i++)
        TRY(replace(&api->out_arg[i]->description, old, fresh, arena));
    for (size_t i = 0; i < api->n_attr; i++)
        TRY(replace(&api->attr[i]->description, old, fresh, arena));
    TRY(replace(&api->summary, old, fresh, arena));
    return replace(&api->description, old, fresh, arena);
}

static tufa_status *write_api(const Tf__ApiDef *kept, mem_arena *scratch, TF_Buffer *out) {
    Tf__ApiDef *api;
    TRY_ALLOC(out);
    TRY(wire_clone(&kept->base, scratch, &api));
    TRY(follow(api, api->graph_op_name, api->endpoint[0]->name, scratch));
    for (size_t i = 0; i < api->n_in_arg; i++)
        TRY(follow(api, api->in_arg[i]->name, api->in_arg[i]->rename_to, scratch));
    for (size_t i = 0; i < api->n_out_arg; i++)
        TRY(follow(api, api->out_arg[i]->name, api->out_arg[i]->rename_to, scratch));
    for (size_t i = 0; i < api->n_attr; i++)
        TRY(follow(api, api->attr[i]->name, api->attr[i]->rename_to, scratch));
    return buffer_fill_message(out, &api->base);
}

/* An unknown op gives NULL, and is no error. */
TF_Buffer *TF_ApiDefMapGet(TF_ApiDefMap *m, const char *name, size_t size, TF_Status *status) {
    pthread_mutex_lock(&m->lock);
    m->has_been_read = true;
    pthread_mutex_unlock(&m->lock);
    const Tf__ApiDef *api = map_get(&m->by_name, (str){name, size});
    TF_Buffer *buffer = api ? TF_NewBuffer() : NULL;
    if (compat_report(status, api ? WITH_SCRATCH(write_api(api, scratch, buffer)) : NULL))
        return buffer;
    TF_DeleteBuffer(buffer);
    return NULL;
}
