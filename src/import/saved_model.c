/* A SavedModel's saved_model.pb or saved_model.pbtxt, and the choice among its metagraphs. */
#include "import/saved_model.h"

#include <stdlib.h>

#include "import/custom_gradients.h"
#include "import/emit.h"
#include "import/proto_file.h"
#include "import/unknown.h"
#include "import/variables.h"
#include "wire/text_format.h"

static bool recognise(str head) {
    if (wire_is_text(head)) return wire_field(&tf__saved_model__descriptor, wire_first_name(head));
    return str_starts_with(head, str_of("\x08\x01")); /* the schema's version, which is 1 */
}

/* The tags of a metagraph, with commas between. */
static tufa_status *read_tags(wire_message meta, mem_arena *arena, const char **out) {
    wire_messages tags = {0};
    TRY(wire_children(meta, "meta_info_def.tags", arena, &tags));
    text joined = {0};
    LIST_EACH(tag, &tags)
        text_printf(&joined, "%s%.*s", joined.size ? "," : "", STR_ARGS(bytes_rest(&tag->bytes)));
    *out = joined.failed ? NULL : arena_strdup(arena, text_cstr(&joined));
    text_free(&joined);
    TRY_ALLOC(*out);
    return NULL;
}

static bool has_all(const char *tags, const char *wanted) {
    for (str left = str_of(wanted), tag; str_next(&left, ',', &tag);) {
        bool found = false;
        for (str rest = str_of(tags), other; !found && str_next(&rest, ',', &other);)
            found = str_equal(tag, other);
        if (!found) return false;
    }
    return true;
}

/* TensorFlow Hub's first format has no tags on the metagraph that is meant for inference. */
static const char *default_tags(const char *const *tags, size_t count) {
    const char *fallback = count == 1 ? tags[0] : "serve";
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(tags[i], "serve")) return tags[i];
        if (!tags[i][0]) fallback = tags[i];
    }
    return fallback;
}

static tufa_status *choose(wire_messages metas, const char *wanted, meta_graph *out) {
    const char **tags;
    TRY_NEW(tags, out->scratch, metas.count);
    for (size_t i = 0; i < metas.count; i++) TRY(read_tags(metas.items[i], out->scratch, &tags[i]));
    if (!wanted) wanted = default_tags(tags, metas.count);
    for (size_t i = 0; i < metas.count; i++) {
        if (wanted != tags[i] && !(has_all(tags[i], wanted) && has_all(wanted, tags[i]))) continue;
        out->message = metas.items[i];
        TRY_ALLOC(out->model->tags = arena_strdup(&out->model->arena, tags[i]));
        return NULL;
    }
    text message = {0};
    text_printf(&message, "no metagraph has the tags \"%s\"; choose one of:", wanted);
    for (size_t i = 0; i < metas.count; i++) text_printf(&message, " \"%s\"", tags[i]);
    return text_to_error(&message, TUFA_NOT_FOUND);
}

tufa_status *saved_model_collection(const meta_graph *meta, const char *name,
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

tufa_status *saved_model_concrete_functions(const meta_graph *meta, map *out) {
    wire_messages functions = {0};
    TRY(wire_children(meta->message, "object_graph_def.concrete_functions", meta->scratch,
                      &functions));
    LIST_EACH(function, &functions) {
        wire_message key;
        TRY(wire_child(*function, "key", &key));
        TRY(map_put(out, meta->scratch, bytes_rest(&key.bytes), function));
    }
    return NULL;
}

/* A file under any other name may be taken for a frozen graph, and lie among the user's own. */
static bool owns_its_folder(const char *name) {
    return str_find_word("saved_model.pb saved_model.pbtxt", str_of(name)) >= 0;
}

static tufa_status *find_folder(const char *path, import_model *model, mem_arena *scratch) {
    const char *slash = strrchr(path, '/'), *parent = ".";
    if (slash) TRY_ALLOC(parent = arena_copy(scratch, path, (size_t)(slash - path) + 1));
    TRY(file_absolute_path(parent, &model->arena, &model->folder));
    if (!model->readable && owns_its_folder(slash ? slash + 1 : path))
        model->readable = model->folder;
    return NULL;
}

static tufa_status *read_graph(const import_request *request, meta_graph *meta) {
    mem_arena *owner = &meta->model->arena;
    if (request->keeper) {
        TRY(request->keeper->read(request->keeper, bytes_rest(&meta->message.bytes), &meta->graph));
        return arena_hold(owner, meta->graph);
    }
    wire_message graph;
    TRY(wire_child(meta->message, "graph_def", &graph));
    return source_graph_read(graph, request->budget, owner, &meta->graph);
}

static tufa_status *read_model(const import_request *request, wire_message message,
                               mem_arena *scratch, import_model *model) {
    meta_graph meta = {.model = model, .scratch = scratch};
    wire_messages metas = {0};
    TRY(wire_children(message, "meta_graphs", scratch, &metas));
    if (!metas.count) return status_corrupt("the file is cut short: it holds no metagraph");
    TRY(choose(metas, request->tags, &meta));
    TRY(find_folder(request->file->path, model, scratch));
    TRY(read_graph(request, &meta));
    model->graph = meta.graph;
    TRY(unknown_keep_signatures(&meta));
    TRY(custom_gradients_read(&meta));
    TRY(saved_model_read_signatures(&meta));
    return saved_model_read_setup(&meta);
}

static tufa_status *open_model(const import_request *request, import_model *model) {
    return proto_file_read(request, &tf__saved_model__descriptor, read_model, model);
}

const import_format import_saved_model = {
    "SavedModel", recognise,         open_model,        ports_find_tensor,  ports_unfed,
    emit_entry,   variables_reached, ports_graph_bytes, ports_offer_tensors};
