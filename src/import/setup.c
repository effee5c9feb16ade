/* What loading a SavedModel runs: the restore op and then the init op, with its assets in place. */
#include "import/saved_model.h"
#include "import/unrestored.h"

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
    if (!out->count) TRY(saved_model_collection(meta, "saved_model_assets", &older));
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

static tufa_status *add_target(import_model *model, setup_targets *targets, const char *name) {
    TRY_ALLOC(name = arena_strdup(&model->arena, name));
    return LIST_PUSH(&model->arena, targets, name);
}

/* With no init op, TensorFlow's Python still fills the tables. */
static tufa_status *find_init_ops(const meta_graph *meta, setup_targets *out) {
    static const char *const names[] = {"saved_model_main_op", "legacy_init_op",
                                        "table_initializer"};
    if (meta->init_op) return add_target(meta->model, out, meta->init_op);
    for (size_t i = 0; i < COUNT_OF(names) && !out->count; i++) {
        const Tf__Collection *found;
        TRY(saved_model_collection(meta, names[i], &found));
        for (size_t k = 0; found && found->node_list && k < found->node_list->n_value; k++)
            TRY(add_target(meta->model, out, found->node_list->value[k]));
    }
    return NULL;
}

static void set_targets(import_entry *entry, setup_targets targets) {
    entry->targets = targets.items;
    entry->target_count = (int)targets.count;
}

static tufa_status *use_saver(import_model *model, const Tf__Saver *saver, const char *prefix,
                              import_entry *restore, setup_targets *targets) {
    import_port *port;
    TRY_NEW(port, &model->arena, 1);
    *port = (import_port){.key = "checkpoint", .dtype = TUFA_STRING};
    TRY_ALLOC(port->tensor = arena_strdup(&model->arena, saver->filename_tensor_name));
    TRY(hold_path(model, prefix, &port->value));
    TRY(add_target(model, targets, saver->restore_op_name));
    restore->inputs = (import_ports){port, 1};
    set_targets(restore, *targets);
    return NULL;
}

static tufa_status *find_restore_ops(const meta_graph *meta, import_entry *restore) {
    const char *prefix, *index;
    Tf__Saver *saver;
    setup_targets targets = {0};
    TRY_ALLOC(prefix = arena_printf(meta->scratch, "%s/variables/variables", meta->model->folder));
    TRY_ALLOC(index = arena_printf(meta->scratch, "%s.index", prefix));
    TRY(wire_decode_child(meta->message, "saver_def", meta->scratch, &saver));
    bool has_saver = saver->restore_op_name[0];
    if (file_kind_of(index) == FILE_ABSENT)
        return has_saver ? unrestored_refuse(meta, index) : NULL;
    if (has_saver) TRY(use_saver(meta->model, saver, prefix, restore, &targets));
    TRY(has_saver ? unrestored_by_object(meta, prefix, &targets)
                  : unrestored_by_name(meta, prefix, &targets));
    set_targets(restore, targets);
    return NULL;
}

tufa_status *saved_model_read_setup(const meta_graph *meta) {
    import_model *model = meta->model;
    import_entry *entries;
    setup_targets init_ops = {0};
    TRY_NEW(entries, &model->arena, 2);
    entries[0] = (import_entry){.name = "restoring variables", .is_setup = true};
    entries[1] = (import_entry){.name = "running the init op", .is_setup = true};
    model->setup = entries;
    model->setup_count = 2;
    TRY(place_assets(meta));
    TRY(find_init_ops(meta, &init_ops));
    set_targets(&entries[1], init_ops);
    TRY(find_restore_ops(meta, &entries[0]));
    if (!entries[1].target_count) model->setup_count--;
    if (!entries[0].target_count) model->setup++, model->setup_count--;
    return NULL;
}
