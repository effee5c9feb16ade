#include "import/import.h"

#include "base/sort.h"
#include "import/misfit.h"
#include "import/proto_file.h"
#include "import/tflite/tflite.h"

/* The first that recognises a file reads it, so those with the surest signs come first. */
static const import_format *const formats[] = {
    &import_tflite,
    &import_saved_model,
    &import_graph_def,
};

/* ---- Opening ---- */

static tufa_status *open_file(const import_request *request, const char *given, mem_arena *scratch,
                              import_model *model) {
    const file *f = request->file;
    char *bytes;
    size_t size = (size_t)int_min((int64_t)f->size, IMPORT_HEAD_SIZE);
    TRY_NEW(bytes, scratch, size);
    TRY(file_read_at(f, 0, bytes, size));
    str head = {bytes, size};
    TRY(file_refuse_lfs_pointer(f));
    TRY(misfit_known_file(f->path, head));
    for (size_t i = 0; i < COUNT_OF(formats) && !model->reader; i++)
        if (formats[i]->recognise(head)) model->reader = formats[i];
    /* A writer may leave out the version that a SavedModel is otherwise known by. */
    if (strcmp(given, f->path)) model->reader = &import_saved_model;
    if (!model->reader) return misfit_unknown_file(f->path, head);
    model->format = model->reader->name;
    TRY(model->reader->open(request, model), "%s", f->path);
    return NULL;
}

/* A folder stands for the file that describes its SavedModel. */
static tufa_status *find_file(const char *path, mem_arena *scratch, const char **out) {
    static const char *const names[] = {"saved_model.pb", "saved_model.pbtxt"};
    file_kind kind = file_kind_of(*out = path);
    if (kind != FILE_FOLDER) return kind == FILE_ABSENT ? misfit_absent(path, scratch) : NULL;
    const char *slash = str_ends_with(str_of(path), str_of("/")) ? "" : "/";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        TRY_ALLOC(*out = arena_printf(scratch, "%s%s%s", path, slash, names[i]));
        if (file_kind_of(*out) != FILE_ABSENT) return NULL;
    }
    return misfit_folder(path, scratch);
}

static tufa_status *open_path(const char *path, const import_options *options, mem_arena *scratch,
                              import_model *model) {
    import_request request = {
        .tags = options->tags, .keeper = options->keeper, .budget = model->budget};
    const char *found;
    TRY(arena_hold(&model->arena, model->budget));
    if (options->readable)
        TRY(file_absolute_path(options->readable, &model->arena, &model->readable));
    request.file = object_retain(options->opened);
    if (!request.file) {
        REQUIRE(!strstr(path, "://") || file_kind_of(path) != FILE_ABSENT,
                "%s is a URL, and tufa reads only local files; download the model first", path);
        TRY(find_file(path, scratch, &found));
        if (found == path) TRY(file_open(found, &request.file));
        else TRY(file_open_within(model->readable ?: path, found, &request.file));
    }
    tufa_status *error = open_file(&request, path, scratch, model);
    object_release(request.file);
    return error;
}

tufa_status *import_open(const char *path, const import_options *options, mem_budget *budget,
                         import_model **out) {
    TRY_ALLOC(*out = mem_alloc(sizeof **out));
    **out = (import_model){.tags = "", .budget = budget};
    mem_arena scratch = {0};
    tufa_status *error = open_path(path, options, &scratch, *out);
    arena_free(&scratch);
    if (error) {
        import_free(*out);
        *out = NULL;
    }
    return status_locate_no_memory(error, path);
}

tufa_status *import_of_graph(struct source_graph *graph, import_model **out) {
    const import_format *reader = &import_graph_def;
    import_model model = {.format = reader->name, .tags = "", .reader = reader, .graph = graph};
    TRY(arena_hold(&model.arena, graph));
    if ((*out = mem_alloc(sizeof model))) **out = model;
    else arena_free(&model.arena);
    TRY_ALLOC(*out);
    return NULL;
}

void import_free(import_model *model) {
    if (model) arena_free(&model->arena);
    mem_free(model);
}

size_t import_bytes(const import_model *model) {
    return model->arena.total +
           (model->reader->graph_bytes ? model->reader->graph_bytes(model) : 0);
}

/* ---- Entries ---- */

void import_sort_ports(import_port *ports, size_t count) { SORT_BY(key, ports, count); }

tufa_status *import_find_tensor(const import_model *model, const char *name, mem_arena *arena,
                                import_port *out) {
    return model->reader->find_tensor(model, name, arena, out);
}

void import_offer_tensors(const import_model *model, suggestion *s) {
    model->reader->offer_tensors(model, s);
}

tufa_status *import_unfed(const import_model *model, const import_entry *entry, mem_arena *arena,
                          import_ports *out) {
    return model->reader->unfed(model, entry, arena, out);
}

tufa_status *import_find_variables(const import_model *model, const import_entry *entry,
                                   mem_arena *arena, import_variables *out) {
    return model->reader->variables ? model->reader->variables(model, entry, arena, out) : NULL;
}

tensor_shape import_accepted_shape(const import_port *port) {
    tensor_shape shape = port->shape;
    for (int i = 0; port->is_resizable && i < shape.rank; i++) shape.dims[i] = DIM_UNKNOWN;
    return shape;
}

static tufa_status *add_input(ir_func *func, const import_port *port, int *symbols) {
    REQUIRE(port->dtype, "its dtype is not stated, or not supported");
    ir_type type = {.dtype = port->dtype, .shape = import_accepted_shape(port)};
    TRY(shape_check(&type.shape));
    for (int i = 0; i < type.shape.rank; i++)
        if (type.shape.dims[i] == DIM_UNKNOWN) type.shape.dims[i] = dim_symbol((*symbols)++);
    ir_value *param;
    TRY(ir_add_param(func->body, type, &param));
    TRY_ALLOC(param->name = arena_strdup(&func->arena, port->key));
    return NULL;
}

static tufa_status *build(const import_model *model, const import_entry *entry, ir_func *func) {
    int symbols = 0;
    for (int i = 0; i < entry->inputs.count; i++) {
        const import_port *port = &entry->inputs.items[i];
        TRY(add_input(func, port, &symbols), "input \"%s\"", port->key);
    }
    return model->reader->build(model, entry, func);
}

tufa_status *import_to_ir(const import_model *model, const import_entry *entry, ir_func **out) {
    TRY(ir_func_new(entry->name, model->budget, out));
    tufa_status *error = build(model, entry, *out);
    if (error) {
        ir_func_free(*out);
        *out = NULL;
    }
    return error;
}
