/* Rows that are a table's records. Each file has its own layout, and the first settles the shapes.
 */
#include "data/rows/dataset_state.h"

enum { SAMPLE_ROWS = 2000, SAMPLE_CELLS = 1 << 16 };

static tufa_status *choose_format(const dataset *d, const char *path, const sheet_format **out) {
    static const sheet_format *const formats[] = {
        [KIND_CSV] = &sheet_csv,
        [KIND_JSON] = &sheet_json,
        [KIND_TFRECORD] = &sheet_tfrecord,
        [KIND_LINES] = &sheet_lines,
    };
    stream_window w;
    const char *advice;
    TRY(stream_peek(d->cursor.in, PATHS_TELLING, &w));
    data_kind by_content = paths_kind_by_content(w.bytes, &advice),
              by_name = paths_kind_by_name(path);
    REQUIRE(!advice, "%s", advice);
    REQUIRE(
        by_content != KIND_ARRAYS,
        "it is a .npy, .npz or zip file; give an array alone and by name, and unzip an archive");
    REQUIRE(by_name != KIND_FOREIGN, "tufa does not read this format; save it as CSV");
    data_kind kind = d->options->kind;
    if (!kind) kind = by_content == KIND_TFRECORD || !by_name ? by_content : by_name;
    *out = kind < COUNT_OF(formats) && formats[kind] ? formats[kind] : &sheet_csv;
    return NULL;
}

static tufa_status *wish_for(sheet_wish *wish, const field *f, mem_arena *arena) {
    for (size_t i = 0; i < f->feature_count; i++) TRY(wish_for(wish, &f->features[i], arena));
    if (f->feature_count || f->role > FIELD_KEPT) return NULL;
    wish->takes_numbers |= f->dtype != TUFA_STRING;
    int64_t number;
    LIST_EACH(name, &f->columns)
        if (!str_to_int(str_of(*name), &number)) TRY(names_add(&wish->names, *name, f, arena));
    bool has_own_name = !f->columns.count && !str_to_int(str_of(f->name), &number);
    return has_own_name ? names_add(&wish->names, f->name, f, arena) : NULL;
}

static bool keeps_all(const dataset_options *options) {
    return options->keep.count == 1 && !strcmp(options->keep.items[0], "*");
}

static tufa_status *open_sheet(dataset *d, sheet *s, mem_arena *scratch) {
    const dataset_options *o = d->options;
    const field *only = d->only_input, kept = {.role = FIELD_KEPT};
    sheet_wish wish = {.header = o->header, .delimiter = o->delimiter};
    LIST_EACH(f, &d->fields) TRY(wish_for(&wish, f, scratch));
    LIST_EACH(name, &o->keep)
        if (!str_to_int(str_of(*name), &(int64_t){0}))
            TRY(names_add(&wish.names, *name, &kept, scratch));
    if (only && !only->feature_count && (o->is_named || wish.takes_numbers)) wish.whole = only;
    TRY(choose_format(d, s->path, &s->format));
    return sheet_open(s, &d->cursor, &wish, &d->arena);
}

/* Those of "*" are optional: they are kept, and may be part of an input all the same. */
static tufa_status *add_carried_fields(dataset *d, const sheet *s) {
    const dataset_options *o = d->options;
    for (size_t i = 0; keeps_all(o) && i < s->columns.count; i++) {
        const char *name = s->columns.items[i].data;
        if (!*name) TRY_ALLOC(name = arena_printf(&d->arena, "%zu", i + 1));
        TRY(dataset_add_string(d, FIELD_KEPT, name));
        d->fields.items[d->fields.count - 1].is_optional = true;
    }
    for (size_t i = 0; !keeps_all(o) && i < o->keep.count; i++)
        TRY(dataset_add_string(d, FIELD_KEPT, o->keep.items[i]));
    if (o->keep.count || !o->names_records) return NULL;
    if (d->paths.count > 1) TRY(dataset_add_string(d, FIELD_PATH, "path"));
    return dataset_add_string(d, FIELD_LINE, s->format->unit);
}

typedef LIST(const cell *) sample_rows;

/* A bad row is reported when its turn comes. Want of memory must not change how the file is read.
 */
static tufa_status *unless_bad_row(tufa_status *error) {
    return status_unless_harmless(status_of_input(error));
}

static tufa_status *add_to_sample(const sheet *s, str record, sheet_cells *cells,
                                  mem_arena *scratch, sample_rows *out) {
    tufa_status *error = sheet_split(s, record, scratch, cells, &(bool){0});
    if (error) return unless_bad_row(error);
    const cell *copy;
    TRY_ALLOC(copy = arena_copy(scratch, cells->items, s->columns.count * sizeof *copy));
    return LIST_PUSH(scratch, out, copy);
}

/* Those of the first records that can be split. */
static tufa_status *split_sample(const sheet *s, const sheet_records *records, mem_arena *scratch,
                                 sample_rows *out) {
    sheet_cells cells = {0};
    tufa_status *error = NULL;
    for (size_t i = 0; !error && i < records->count && i * s->columns.count < SAMPLE_CELLS; i++)
        error = add_to_sample(s, records->items[i].bytes, &cells, scratch, out);
    sheet_cells_free(&cells);
    return error;
}

/* Positive for numbers that only a decimal point explains, and negative for a comma. */
static int64_t count_marks(const field *f, const binding *b, const cell *cells) {
    int64_t votes = 0;
    for (size_t i = 0; b->features && i < f->feature_count; i++)
        votes += count_marks(&f->features[i], &b->features[i], cells);
    LIST_EACH(place, &b->columns) {
        str s = cells[*place].text;
        if (f->dtype == TUFA_STRING || cells[*place].kind != CELL_TEXT) continue;
        if (memchr(s.data, '.', s.size) || memchr(s.data, ',', s.size))
            votes += number_is_written(s, MARK_POINT) - number_is_written(s, MARK_COMMA);
    }
    return votes;
}

static decimal_mark find_mark(const dataset *d, const dataset_table *t, const sample_rows *sample) {
    if (d->options->mark >= MARK_POINT) return d->options->mark;
    int64_t votes = 0;
    LIST_EACH(cells, sample)
        for (size_t i = 0; i < d->fields.count; i++)
            votes += count_marks(&d->fields.items[i], &t->bindings[i], *cells);
    return votes > 0 ? MARK_POINT : votes < 0 ? MARK_COMMA : t->sheet.mark;
}

/* The shape in which the first row that can be read gives a field's values. */
static tufa_status *find_given_shape(const dataset_table *t, const field *f, const binding *b,
                                     const sample_rows *sample, mem_arena *scratch,
                                     tensor_shape *out) {
    *out = b->features ? SHAPE_SCALAR : SHAPE((int64_t)b->columns.count);
    if (b->features || b->columns.count != 1) return NULL;
    LIST_EACH(cells, sample) {
        field_values values = {0};
        cell_reader r = {f, t->sheet.mark, scratch, &values};
        const cell *c = &(*cells)[b->columns.items[0]];
        tufa_status *error = cell_read(&r, c, out);
        mem_free(values.data);
        if (!error && !cell_is_missing(c, f->dtype)) return NULL;
        TRY(unless_bad_row(error));
    }
    *out = f->shape.rank == RANK_UNKNOWN ? SHAPE_SCALAR : f->shape;
    return NULL;
}

/* A row is one of a batch if it can be; or else the whole input; or else only part of that. */
static tufa_status *settle_shape(field *f, const binding *b, const tensor_shape *given) {
    tensor_shape row;
    if (f->shape.rank == RANK_UNKNOWN) TRY(shape_of_rank(given->rank, &f->shape));
    bool is_spread = b->columns.count > 1, fits = field_fits(&f->shape, given, &row);
    int64_t width = shape_count(given), last = shape_last(&f->declared);
    bool is_series = f->shape.rank > 1 && !dim_is_known(f->shape.dims[0]) && given->rank <= 1;
    if (fits && !(is_series && b->is_by_position && dim_compatible(width, last))) {
        if (is_spread) f->shape = row;
    } else if (!fits && (!is_spread || shape_is_static(&f->declared)) &&
               field_fits(&f->declared, given, &row)) {
        field_set_batched(f, false);
    } else if (b->is_by_position && f->declared.rank && dim_compatible(width, last)) {
        f->is_whole_table = true, f->shape = SHAPE(width);
    }
    return NULL;
}

static tufa_status *check_width(const field *f, const binding *b) {
    int64_t count = (int64_t)b->columns.count;
    REQUIRE(count <= 1 || field_fits(&f->shape, &SHAPE(count), &(tensor_shape){0}),
            "it has %" PRId64 " columns for input \"%s\", which is %s; choose columns with --map "
            "%s=COLUMN,COLUMN, or set others aside with --keep",
            count, f->name, SHAPE_TEXT(&f->declared), f->name);
    return NULL;
}

static void tell_absent_features(const dataset *d, const field *f, const binding *b) {
    text names = {0};
    for (size_t i = 0; b->features && i < f->feature_count; i++)
        if (!b->features[i].columns.count)
            text_printf(&names, "%s%s", names.size ? ", " : "", f->features[i].name);
    if (names.size)
        dataset_tell(d, "there is no column for these features, so they are left out: %s",
                     text_cstr(&names));
    text_free(&names);
}

static void tell_choices(const dataset *d, const dataset_table *t) {
    const sheet *s = &t->sheet;
    if (s->title_lines)
        dataset_tell(d, "%s: passed over %" PRId64 " line%s above the table", s->path,
                     s->title_lines, s->title_lines > 1 ? "s" : "");
    if (s->mark == MARK_COMMA && d->options->mark != MARK_COMMA)
        dataset_tell(d, "%s: reading numbers with a decimal comma", s->path);
    for (size_t i = 0; i < d->fields.count; i++) {
        const field *f = &d->fields.items[i];
        const binding *b = &t->bindings[i];
        tell_absent_features(d, f, b);
        if (!b->is_by_position) continue;
        if (s->has_header && !d->options->is_named)
            dataset_tell(d, "%s: input \"%s\" takes %zu columns, in their order", s->path, f->name,
                         b->columns.count);
        if (!s->has_header && s->format == &sheet_csv && f->dtype == TUFA_STRING &&
            !d->options->header)
            dataset_tell(d,
                         "%s: taking the first line as a row; if it is a header, say "
                         "--header yes",
                         s->path);
    }
}

static tufa_status *open_table(dataset *d, dataset_table *t, mem_arena *scratch) {
    sheet *s = &t->sheet;
    sheet_records records;
    sample_rows sample = {0};
    TRY(open_sheet(d, s, scratch));
    TRY(sheet_sample(s, &d->cursor, SAMPLE_ROWS, scratch, &records));
    if (!records.count) return sheet_next(s, &d->cursor, &(sheet_record){0});
    if (!d->table) TRY(add_carried_fields(d, s));
    binding_request request = {d->fields.items,      d->fields.count,        d->only_input,
                               d->options->is_named, records.items[0].bytes, &d->column_order};
    TRY(columns_bind(s, &request, &d->arena, &t->bindings));
    TRY(split_sample(s, &records, scratch, &sample));
    s->mark = find_mark(d, t, &sample);
    for (size_t i = 0; i < d->fields.count && d->fields.items[i].role == FIELD_INPUT; i++) {
        field *f = &d->fields.items[i];
        const binding *b = &t->bindings[i];
        bool is_bound = b->columns.count || b->features;
        if (!d->table) f->is_unfed = !is_bound;
        REQUIRE(is_bound || f->is_unfed, "there is no column for \"%s\"", f->name);
        tensor_shape given;
        TRY(find_given_shape(t, f, b, &sample, scratch, &given));
        if (!d->table && is_bound) TRY(settle_shape(f, b, &given));
        TRY(check_width(f, b));
    }
    if (!d->table) tell_choices(d, t);
    d->table = t;
    return NULL;
}

tufa_status *dataset_open_table(dataset *d, const char *path) {
    dataset_table *t;
    TRY_NEW(t, &d->arena, 1);
    t->sheet.path = path;
    mem_arena scratch = {0};
    tufa_status *error = open_table(d, t, &scratch);
    arena_free(&scratch);
    d->cursor.has_ended |= d->table != t;
    return error;
}

tufa_status *dataset_decode_record(dataset *d, const dataset_row *row, row_scratch *scratch,
                                   field_values *values) {
    const sheet *s = &row->table->sheet;
    bool is_legacy;
    TRY(sheet_split(s, row->record, &scratch->arena, &scratch->cells, &is_legacy));
    if (is_legacy) dataset_warn(d, row, "it is not UTF-8, so it is read as Windows-1252");
    row_cells record = {s, scratch->cells.items, d->options->keeps_json, scratch};
    for (size_t i = 0; i < d->fields.count && d->fields.items[i].role <= FIELD_KEPT; i++)
        TRY(columns_read(&record, &d->fields.items[i], &row->table->bindings[i], &values[i]));
    return NULL;
}
