/* What loading a SavedModel runs: the restore op and then the init op, with its assets in place. */
#include "import/saved_model.h"
#include "import/unrestored.h"

/* NULL if the metagraph has no such collection. */
static tufa_status *find_collection(const meta_graph *meta, const char *name,
                                    const Tf__Collection **out) {
    wire_messages collections = {0};
    *out = NULL;
    TRY(wire_children(meta->message, "collection_def", meta->scratch, &collections));
    LIST_EACH(collection, &collections) {
        wire_message key;
        TRY(wire_child(*collection, "key", &key));
        if (str_is(bytes_rest(&key.bytes), name))
            return wire_decode_child(*collection, "value", meta->scratch, out);
    }
    return NULL;
}

/* A string scalar that the model holds. */
static tufa_status *hold_path(import_model *model, const char *path, const tensor **out) {
    TRY_ALLOC(path);
    str element = str_of(path);
    tensor borrowed = tensor_borrow(TUFA_STRING, SHAPE_SCALAR, &element), kept = {0};
    TRY(tensor_copy(NULL, &borrowed, &kept));
    tufa_status *error = arena_hold(&model->arena, kept.owner);
    *out = arena_copy(&model->arena, &kept, sizeof kept);
    tensor_release(&kept);
    TRY(error);
    TRY_ALLOC(*out);
    return NULL;
}

/* ---- Assets ---- */

static tufa_status *list_assets(const meta_graph *meta, wire_messages *out) {
    const Tf__Collection *older = NULL;
    TRY(wire_children(meta->message, "asset_file_def", meta->scratch, out));
    if (!out->count) TRY(find_collection(meta, "saved_model_assets", &older));
    for (size_t i = 0; older && older->any_list && i < older->any_list->n_value; i++) {
        str encoded = wire_str(older->any_list->value[i]->value);
        TRY(LIST_PUSH(meta->scratch, out, wire_over(&tf__asset_file_def__descriptor, encoded)));
    }
    return NULL;
}

/* Each asset's node becomes a constant that holds its path, for every entry that reaches it. */
static tufa_status *place_assets(const meta_graph *meta) {
    wire_messages assets = {0};
    TRY(list_assets(meta, &assets));
    LIST_EACH(message, &assets) {
        Tf__AssetFileDef *asset;
        TRY(wire_decode(*message, meta->scratch, &asset));
        if (!asset->tensor_info) continue;
        str name = source_parse_name(asset->tensor_info->name).node;
        const source_node *node = map_get(&meta->graph->body.by_name, name);
        const tensor *path;
        if (!node) continue;
        TRY(hold_path(
            meta->model,
            arena_printf(meta->scratch, "%s/assets/%s", meta->model->folder, asset->filename),
            &path));
        TRY(source_put_constant(meta->graph, node->name, path));
    }
    return NULL;
}

/* ---- Entries ---- */

static tufa_status *find_init_op(meta_graph *meta) {
    static const char *const names[] = {"saved_model_main_op", "legacy_init_op"};
    for (size_t i = 0; i < COUNT_OF(names) && !meta->init_op; i++) {
        const Tf__Collection *collection;
        TRY(find_collection(meta, names[i], &collection));
        if (!collection) continue;
        REQUIRE(collection->node_list && collection->node_list->n_value == 1,
                "collection \"%s\" must hold exactly one node", names[i]);
        meta->init_op = collection->node_list->value[0];
    }
    return NULL;
}

static tufa_status *add_entry(import_model *model, import_entry *entries, const char *name,
                              const char *target) {
    const char **targets;
    TRY_NEW(targets, &model->arena, 1);
    TRY_ALLOC(*targets = arena_strdup(&model->arena, target));
    entries[model->setup_count++] =
        (import_entry){.name = name, .targets = targets, .target_count = 1};
    return NULL;
}

static tufa_status *add_restore(import_model *model, import_entry *entries, const Tf__Saver *saver,
                                const char *prefix) {
    import_port *port;
    TRY_NEW(port, &model->arena, 1);
    *port = (import_port){.key = "checkpoint", .dtype = TUFA_STRING};
    TRY_ALLOC(port->tensor = arena_strdup(&model->arena, saver->filename_tensor_name));
    TRY(hold_path(model, prefix, &port->value));
    TRY(add_entry(model, entries, "restoring variables", saver->restore_op_name));
    entries[model->setup_count - 1].inputs = (import_ports){port, 1};
    return NULL;
}

tufa_status *saved_model_read_setup(meta_graph *meta) {
    import_model *model = meta->model;
    import_entry *entries;
    const char *prefix, *index;
    Tf__Saver *saver;
    TRY_NEW(entries, &model->arena, 2);
    model->setup = entries;
    TRY_ALLOC(prefix = arena_printf(meta->scratch, "%s/variables/variables", model->folder));
    TRY_ALLOC(index = arena_printf(meta->scratch, "%s.index", prefix));
    TRY(wire_decode_child(meta->message, "saver_def", meta->scratch, &saver));
    TRY(place_assets(meta));
    TRY(find_init_op(meta));

    bool has_saver = saver->restore_op_name[0], has_index = file_kind_of(index) != FILE_ABSENT;
    if (has_saver && has_index) TRY(add_restore(model, entries, saver, prefix));
    if (meta->init_op) TRY(add_entry(model, entries, "running the init op", meta->init_op));
    if (!has_saver) return NULL;
    return has_index ? unrestored_recover(meta, prefix, entries) : unrestored_refuse(meta, index);
}
