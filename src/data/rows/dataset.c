/* Deciding what a row is, and stepping through the files. */
#include "base/decimal.h"
#include "base/file.h"
#include "data/rows/dataset_state.h"

void dataset_tell(const dataset *d, const char *format, ...) {
    text message = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    if (d->options->tell && !message.failed) d->options->tell(text_cstr(&message));
    text_free(&message);
}

static bool is_news(dataset *d, const char *warning) {
    for (size_t i = 0; i < COUNT_OF(d->warnings); i++) {
        const char *told = NULL;
        if (atomic_compare_exchange_strong(&d->warnings[i], &told, warning)) return true;
        if (told == warning) break;
    }
    return false;
}

void dataset_warn(dataset *d, const dataset_row *row, const char *warning) {
    if (!is_news(d, warning)) return;
    tufa_status *placed = dataset_blame(row, status_invalid("%s", warning));
    dataset_tell(d, "warning: %s. Any others are not listed", tufa_status_message(placed));
    tufa_status_free(placed);
}

tufa_status *dataset_add_string(dataset *d, field_role role, const char *name) {
    ptrdiff_t only = d->only_input ? d->only_input - d->fields.items : -1;
    TRY(LIST_PUSH(&d->arena, &d->fields,
                  (field){.role = role, .name = name, .dtype = TUFA_STRING}));
    if (only >= 0) d->only_input = &d->fields.items[only];
    return NULL;
}

static const char *shown(const char *path) {
    return strcmp(path, STREAM_STANDARD_INPUT) ? path : "standard input";
}

static bool is_table(data_kind kind) { return kind >= KIND_CSV && kind <= KIND_LINES; }
static bool is_media(data_kind kind) { return kind == KIND_PICTURE || kind == KIND_SOUND; }

static data_kind kind_of(const char *path) {
    return paths_kind_by_name(path) ?: paths_kind_of_file(path, &(const char *){0});
}

/* A pipe can be read only once, so it stays open. */
static tufa_status *kind_of_only_file(dataset *d, data_kind *out) {
    const char *path = d->paths.items[0];
    stream_window w;
    TRY(stream_open(path, &d->cursor.in));
    TRY(stream_peek(d->cursor.in, PATHS_TELLING, &w));
    data_kind by_content = paths_kind_by_content(w.bytes, &(const char *){0});
    *out = paths_kind_by_name(path);
    if (is_media(by_content) || by_content == KIND_TFRECORD || by_content == KIND_FOREIGN)
        *out = by_content;
    if (!*out && file_kind_of(path) != FILE_REGULAR) *out = KIND_CSV;
    return NULL;
}

/* Sets d->kind for rows that are files. */
static tufa_status *choose_kind(dataset *d) {
    size_t counts[KIND_FOREIGN + 1] = {0}, tables = 0;
    LIST_EACH(path, &d->paths) {
        data_kind kind = KIND_UNKNOWN;
        if (d->paths.count == 1) TRY(kind_of_only_file(d, &kind), "%s", shown(*path));
        else kind = kind_of(*path);
        counts[kind]++, tables += is_table(kind) || kind == KIND_FOREIGN;
    }
    const field *only = d->only_input;
    data_kind media = counts[KIND_SOUND] > counts[KIND_PICTURE] ? KIND_SOUND : KIND_PICTURE;
    if (d->options->kind) d->kind = d->options->kind == KIND_FILES ? KIND_FILES : KIND_UNKNOWN;
    else if (only && only->dtype == TUFA_STRING && !only->feature_count)
        d->kind = tables < d->paths.count ? KIND_FILES : KIND_UNKNOWN;
    else if (counts[media] && (only || !tables))
        d->kind = only && only->dtype == TUFA_STRING ? KIND_FILES : media;
    if (d->kind == KIND_FILES && only && only->dtype != TUFA_STRING) d->kind = media;
    return NULL;
}

/* Among several files, those of another kind are most likely notes about the data. */
static void leave_out_strays(dataset *d) {
    if (d->paths.count == 1 || d->kind == KIND_FILES || d->options->kind) return;
    size_t kept = 0;
    const char *stray = NULL;
    LIST_EACH(path, &d->paths) {
        data_kind kind = kind_of(*path);
        const char *name = basename(*path);
        bool is_shard = !kind && *name != '_' && (!strchr(name, '.') || strstr(name, ".gz"));
        if (d->kind ? kind == d->kind : is_table(kind) || kind == KIND_FOREIGN || is_shard)
            d->paths.items[kept++] = *path;
        else stray = stray ?: *path;
    }
    if (!kept || !stray) return;
    size_t others = d->paths.count - kept - 1;
    d->paths.count = kept;
    const char *wanted = !d->kind ? "tables" : d->kind == KIND_PICTURE ? "pictures" : "sound";
    if (others) dataset_tell(d, "reading only %s: left out %s and %zu more", wanted, stray, others);
    else dataset_tell(d, "reading only %s: left out %s", wanted, stray);
}

static void close_file(dataset *d) {
    stream_close(d->cursor.in);
    d->cursor = (sheet_cursor){0};
}

static tufa_status *open_next_table(dataset *d) {
    const char *path = d->paths.items[d->opened++];
    if (d->opened > 1) close_file(d);
    if (!d->cursor.in) TRY(stream_open(path, &d->cursor.in), "%s", shown(path));
    TRY(dataset_open_table(d, shown(path)), "%s", shown(path));
    return NULL;
}

static tufa_status *open_tables(dataset *d) {
    const media_options *media = &d->options->media;
    REQUIRE(!media->width && !media->mean.count && !media->scale.count && !media->colours &&
                !media->rate,
            "--size, --mean, --scale, --colors and --rate are for pictures and sound, not tables");
    while (!d->table && d->opened < d->paths.count) TRY(open_next_table(d));
    REQUIRE(d->table, "%s has no rows%s", shown(d->paths.items[0]),
            d->paths.count > 1 ? ", nor has any other file" : "");
    return NULL;
}

static tufa_status *open_dataset(dataset *d, const path_list *paths, const field *inputs,
                                 size_t count) {
    LIST_EACH(path, paths) TRY(LIST_PUSH(&d->arena, &d->paths, *path));
    size_t required = 0;
    for (size_t i = 0; i < count; i++) TRY(LIST_PUSH(&d->arena, &d->fields, inputs[i]));
    LIST_EACH(f, &d->fields) {
        field_set_batched(f, true);
        if (f->is_optional && count > 1) continue;
        d->only_input = required++ ? NULL : f;
    }
    TRY(choose_kind(d));
    leave_out_strays(d);
    return d->kind ? dataset_open_files(d) : open_tables(d);
}

tufa_status *dataset_open(const path_list *paths, const field *inputs, size_t input_count,
                          const dataset_options *options, dataset **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    (*out)->options = options;
    return open_dataset(*out, paths, inputs, input_count);
}

void dataset_close(dataset *d) {
    if (!d) return;
    close_file(d);
    arena_free(&d->arena);
    mem_free(d);
}

const field_list *dataset_fields(const dataset *d) { return &d->fields; }
const path_list *dataset_paths(const dataset *d) { return &d->paths; }
bool dataset_has_file_rows(const dataset *d) { return d->kind; }

static tufa_status *next_file(dataset *d, dataset_row *out) {
    if (d->opened == d->paths.count) return NULL;
    out->path = d->paths.items[d->opened++];
    if (d->cursor.in) TRY(stream_peek_all(d->cursor.in, &out->record), "%s", shown(out->path));
    return NULL;
}

tufa_status *dataset_next(dataset *d, mem_arena *arena, dataset_row *out) {
    *out = (dataset_row){0};
    if (d->kind) return next_file(d, out);
    for (sheet_record record = {0};;) {
        const sheet *s = &d->table->sheet;
        if (d->cursor.in) TRY(sheet_next(s, &d->cursor, &record), "%s", s->path);
        if (record.bytes.data) {
            TRY_ALLOC(record.bytes.data = arena_copy(arena, record.bytes.data, record.bytes.size));
            *out = (dataset_row){s->path, record.line, record.bytes, d->table};
            if (record.warning) dataset_warn(d, out, record.warning);
            return NULL;
        }
        close_file(d);
        if (d->opened == d->paths.count) return NULL;
        TRY(open_next_table(d));
    }
}

double dataset_progress(const dataset *d) {
    double within = d->cursor.in && !d->kind ? stream_progress(d->cursor.in) : 1;
    return within < 0 ? -1 : ((double)d->opened - 1 + within) / (double)d->paths.count;
}

static tufa_status *add_origin(const dataset *d, const dataset_row *row, field_role role,
                               mem_arena *arena, field_values *out) {
    cell origin = {CELL_TEXT, str_of(row->path)};
    if (role == FIELD_LINE) {
        char *digits;
        TRY_NEW(digits, arena, DECIMAL_ROOM);
        origin =
            (cell){CELL_JSON, {digits, (size_t)(decimal_write_int(row->line, digits) - digits)}};
    }
    TRY(cell_as_string(&origin, d->options->keeps_json, arena, &origin.text));
    return field_add_string(out, origin.text);
}

tufa_status *dataset_decode(dataset *d, const dataset_row *row, row_scratch *scratch,
                            field_values *values) {
    TRY((d->kind ? dataset_decode_file : dataset_decode_record)(d, row, scratch, values));
    for (size_t i = d->fields.count; i && d->fields.items[i - 1].role >= FIELD_PATH; i--)
        TRY(add_origin(d, row, d->fields.items[i - 1].role, &scratch->arena, &values[i - 1]));
    return NULL;
}

tufa_status *dataset_blame(const dataset_row *row, tufa_status *error) {
    if (row->table)
        return status_wrap(error, "%s: %s %" PRId64, row->path, row->table->sheet.format->unit,
                           row->line);
    bool is_named = str_starts_with(str_of(tufa_status_message(error)), str_of(row->path));
    return is_named ? error : status_wrap(error, "%s", shown(row->path));
}

str dataset_row_text(const dataset_row *row) {
    return row->table && row->table->sheet.format->is_text ? row->record : str_of("");
}
