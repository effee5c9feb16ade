/* The names that imported nodes and frames get. */
#include "compat/graph/importer.h"
#include "wire/encode.h"

/* A name that the graph has becomes the first "name_N" that neither it nor the GraphDef has. */
static tufa_status *make_unique(importer *im, const map *old, map *all, const char **name) {
    return map_get(old, str_of(*name)) ? names_make_unique(all, im->scratch, name) : NULL;
}

tufa_status *importer_choose_names(importer *im) {
    const TF_ImportGraphDefOptions *options = im->options;
    map old = {0}, all = {0};
    if (options->uniquify_names || options->uniquify_prefix) {
        TRY(graph_names(im->graph, im->scratch, &old));
        TRY(graph_names(im->graph, im->scratch, &all));
        for (size_t i = 0; i < im->count; i++) TRY(names_add(&all, im->scratch, im->nodes[i].name));
    }
    str given = str_of(options->prefix ? options->prefix : "");
    given.size -= str_ends_with(given, str_of("/"));
    TRY_ALLOC(im->prefix = arena_copy(im->scratch, given.data, given.size));
    if (given.size && options->uniquify_prefix) TRY(make_unique(im, &old, &all, &im->prefix));
    if (given.size) TRY_ALLOC(im->prefix = arena_printf(im->scratch, "%s/", im->prefix));
    for (pending *node = im->nodes; node < im->nodes + im->count; node++) {
        node->new_name =
            given.size ? arena_printf(im->scratch, "%s%s", im->prefix, node->name) : node->name;
        TRY_ALLOC(node->new_name);
        if (options->uniquify_names) TRY(make_unique(im, &old, &all, &node->new_name));
    }
    return NULL;
}

/* A loop whose frame has the name of one in the graph would become part of that. */
static tufa_status *rename_frame(importer *im, Tf__Node *def, mem_arena *arena) {
    Tf__AttrValue *frame = (Tf__AttrValue *)node_attr(def, "frame_name");
    if (!frame || frame->is_case != TF__ATTR_VALUE__IS_S) return NULL;
    for (; im->searched_count < im->old_count; im->searched_count++) {
        const source_node *old = im->graph->operations.items[im->searched_count]->node;
        const str *name = source_attr_value(old->attrs, "frame_name", ATTR_STRING);
        if (name) TRY(map_put(&im->old_frames, im->scratch, *name, im));
    }
    if (!map_get(&im->old_frames, wire_str(frame->s))) return NULL;
    const char *renamed;
    TRY_ALLOC(renamed =
                  arena_printf(arena, "%.*s@%zu", STR_ARGS(wire_str(frame->s)), im->old_count));
    frame->s = wire_binary(str_of(renamed));
    return NULL;
}

static tufa_status *rename_colocations(const importer *im, Tf__Node *def, mem_arena *arena) {
    static const char mark[] = "loc:@";
    const Tf__AttrValue *groups = node_attr(def, "_class");
    const char *renamed;
    for (size_t i = 0; groups && node_list_of(groups) && i < node_list_of(groups)->n_s; i++) {
        str group = wire_str(groups->list->s[i]);
        if (!str_starts_with(group, str_of(mark))) continue;
        const pending *other = map_get(&im->by_name, str_slice(group, strlen(mark), group.size));
        if (!other || other->new_name == other->name) continue;
        TRY_ALLOC(renamed = arena_printf(arena, "%s%s", mark, other->new_name));
        groups->list->s[i] = wire_binary(str_of(renamed));
    }
    return NULL;
}

tufa_status *importer_rename(importer *im, const pending *node, Tf__Node *def, mem_arena *arena) {
    if (node->new_name != node->name) TRY_ALLOC(def->name = arena_strdup(arena, node->new_name));
    TRY(rename_frame(im, def, arena));
    return rename_colocations(im, def, arena);
}
