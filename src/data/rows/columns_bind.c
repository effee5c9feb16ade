/* Finding each field's columns: by its exact name, else by one that folds to the same, else as
 * NAME_0, NAME_1 and so on; and for a model's only input, else by position. */
#include "data/example.h"
#include "data/rows/columns.h"

enum { LISTED = 30 };

typedef struct {
    int64_t place, index;
} namesake;
typedef LIST(namesake) namesakes;

typedef struct {
    sheet *sheet;
    const binding_request *request;
    mem_arena *arena, scratch;
    map exact, folded, stems; /* namesakes, by name */
    map claimed; /* the fields' own names: such a column is no other field's by a looser rule */
    size_t column_count, found;
    text missing;
} binder;

static tufa_status *enter(binder *b, map *index, str key, namesake column) {
    namesakes *list = map_get(index, key);
    if (!list) {
        TRY_NEW(list, &b->scratch, 1);
        TRY(map_put(index, &b->scratch, key, list));
    }
    return LIST_PUSH(&b->scratch, list, column);
}

static tufa_status *claim(binder *b, const field *fields, size_t count) {
    for (const field *f = fields; count && f < fields + count; f++) {
        if (f->role <= FIELD_FEATURE) TRY(map_put(&b->claimed, &b->scratch, str_of(f->name), b));
        TRY(claim(b, f->features, f->feature_count));
    }
    return NULL;
}

static tufa_status *index_columns(binder *b) {
    TRY(claim(b, b->request->fields, b->request->count));
    b->column_count = b->sheet->columns.count;
    for (size_t i = 0; i < b->column_count; i++) {
        str name = b->sheet->columns.items[i], key;
        namesake column = {(int64_t)i, 0};
        TRY(enter(b, &b->exact, name, column));
        if (map_get(&b->claimed, name)) continue;
        TRY(names_fold(name, &b->scratch, &key));
        if (key.size) TRY(enter(b, &b->folded, key, column));
        if (!names_split_index(name, &key, &column.index)) continue;
        TRY(names_fold(key, &b->scratch, &key));
        if (key.size) TRY(enter(b, &b->stems, key, column));
    }
    return NULL;
}

static tufa_status *look_up(binder *b, const map *index, const char *name, const namesakes **out) {
    str key;
    TRY(names_fold(str_of(name), &b->scratch, &key));
    *out = map_get(index, key);
    return NULL;
}

static tufa_status *bind_column(binder *b, const char *name, binding *out) {
    const namesakes *found = map_get(&b->exact, str_of(name));
    if (!found) TRY(look_up(b, &b->folded, name, &found));
    if (!found) return NULL;
    int64_t first = found->items[0].place, last = found->items[found->count - 1].place;
    REQUIRE(first == last,
            "\"%s\" could be column %" PRId64 ", \"%.*s\", or column %" PRId64 ", \"%.*s\"; rename "
            "one, or choose with --map %s=%" PRId64,
            name, first + 1, STR_ARGS(b->sheet->columns.items[first]), last + 1,
            STR_ARGS(b->sheet->columns.items[last]), name, last + 1);
    return LIST_PUSH(b->arena, &out->columns, first);
}

/* They count from 0 or from 1, in any order. */
static tufa_status *bind_numbered(binder *b, const char *name, binding *out) {
    const namesakes *found;
    TRY(look_up(b, &b->stems, name, &found));
    if (!found) return NULL;
    int64_t least = 1, count = (int64_t)found->count;
    LIST_EACH(column, found) {
        least = int_min(least, column->index);
        TRY(LIST_PUSH(b->arena, &out->columns, -1));
    }
    LIST_EACH(column, found) {
        int64_t at = column->index - least;
        REQUIRE(
            at < count && out->columns.items[at] < 0,
            "the numbers of the columns for \"%s\" have a gap or a repeat, as at \"%.*s\"; list "
            "them with --map %s=COLUMN,COLUMN",
            name, STR_ARGS(b->sheet->columns.items[column->place]), name);
        out->columns.items[at] = column->place;
    }
    return NULL;
}

/* For a name that later records may have. */
static tufa_status *bind_unseen(binder *b, const char *name, binding *out) {
    TRY(LIST_PUSH(b->arena, &out->columns, (int64_t)b->sheet->columns.count));
    return sheet_add_column(b->sheet, str_of(name), b->arena);
}

static void note_missing(binder *b, const char *name) {
    text_printf(&b->missing, "%s\"%s\"", b->missing.size ? ", " : "", name);
}

/* A column that the user named, or numbered from 1. */
static tufa_status *bind_chosen(binder *b, const char *name, binding *out) {
    size_t before = out->columns.count;
    int64_t number;
    if (b->sheet->format == &sheet_tfrecord) return bind_unseen(b, name, out);
    TRY(bind_column(b, name, out));
    if (out->columns.count > before) return NULL;
    if (str_to_int(str_of(name), &number) && number >= 1 && number <= (int64_t)b->column_count)
        return LIST_PUSH(b->arena, &out->columns, number - 1);
    note_missing(b, name);
    return NULL;
}

/* Every column but those that are kept, and the nameless index that pandas and R write first. */
static tufa_status *bind_rest(binder *b, const binding *all, binding *out) {
    bool *is_kept;
    TRY_NEW(is_kept, &b->scratch, b->column_count);
    for (size_t i = 0; i < b->request->count; i++)
        if (b->request->fields[i].role == FIELD_KEPT && !b->request->fields[i].is_optional)
            LIST_EACH(place, &all[i].columns) is_kept[*place] = true;
    is_kept[0] |= b->sheet->has_header && !b->sheet->columns.items[0].size;
    *out = (binding){.is_by_position = true};
    for (size_t i = 0; i < b->column_count; i++)
        if (!is_kept[i]) TRY(LIST_PUSH(b->arena, &out->columns, (int64_t)i));
    return NULL;
}

/* The values that columns could give an input: a row's, or all of a vector that has no batch. */
static int64_t width_of(const field *f) {
    return f->declared.rank == 1 && f->declared.dims[0] > 1 ? f->declared.dims[0]
                                                            : shape_count(&f->shape);
}

/* The first header sets the order for later files that have the same names. */
static tufa_status *keep_order(binder *b, binding *rest) {
    name_list *order = b->request->order;
    if (!order->count) {
        LIST_EACH(place, &rest->columns)
            TRY(LIST_PUSH(b->arena, order, b->sheet->columns.items[*place].data));
        return NULL;
    }
    binding named = {.is_by_position = true};
    LIST_EACH(name, order) TRY(status_unless_harmless(bind_column(b, *name, &named)));
    if (named.columns.count == order->count && order->count == rest->columns.count) *rest = named;
    return NULL;
}

/* `out` has the columns that bear the input's name, if any do. */
static tufa_status *bind_only_input(binder *b, const field *f, const binding *all, binding *out) {
    binding rest;
    TRY(bind_rest(b, all, &rest));
    int64_t count = (int64_t)rest.columns.count;
    bool fits = count == width_of(f) || field_fits(&f->shape, &SHAPE(count), &(tensor_shape){0});
    bool is_better;
    if (out->columns.count)
        is_better = b->request->is_named && fits && out->columns.count == 1 &&
                    b->sheet->format == &sheet_csv && f->dtype != TUFA_STRING;
    else
        is_better =
            b->request->is_named || !b->sheet->has_header || (count > 1 && count == width_of(f));
    if (is_better) *out = rest;
    return is_better && b->sheet->has_header ? keep_order(b, out) : NULL;
}

/* A string input takes whole records, unless they have a feature of its name. */
static tufa_status *takes_records(binder *b, const field *f, bool *out) {
    *out = f->feature_count;
    if (*out || f != b->request->only_input || f->dtype != TUFA_STRING) return NULL;
    map wanted = {0};
    str feature = {0};
    TRY(map_put(&wanted, &b->scratch, str_of(f->name), &feature));
    tufa_status_free(example_index(b->request->first_record, EXAMPLE_FEATURES, &wanted, 0));
    *out = !feature.data;
    return NULL;
}

static tufa_status *bind_input(binder *b, const field *f, const binding *all, binding *out) {
    LIST_EACH(name, &f->columns) TRY(bind_chosen(b, *name, out));
    b->found += out->columns.count;
    if (f->columns.count || f->is_unfed) return NULL;
    if (b->sheet->format == &sheet_tfrecord) {
        bool is_whole;
        TRY(takes_records(b, f, &is_whole));
        if (is_whole) return LIST_PUSH(b->arena, &out->columns, 0);
        return f->is_optional ? NULL : bind_unseen(b, f->name, out);
    }
    if (f->feature_count) {
        size_t found = b->found;
        TRY_NEW(out->features, b->arena, f->feature_count);
        for (size_t i = 0; i < f->feature_count; i++)
            TRY(bind_input(b, &f->features[i], all, &out->features[i]));
        for (size_t i = 0; found == b->found && i < f->feature_count; i++)
            if (f->features[i].is_optional) note_missing(b, f->features[i].name);
        return NULL;
    }
    TRY(bind_column(b, f->name, out));
    if (!out->columns.count && width_of(f) != 1) TRY(bind_numbered(b, f->name, out));
    if (f == b->request->only_input && b->column_count) TRY(bind_only_input(b, f, all, out));
    b->found += out->columns.count;
    if (out->columns.count) return NULL;
    if (b->sheet->takes_any_name && (f->fill || (f->is_optional && f->role == FIELD_FEATURE)))
        return bind_unseen(b, f->name, out);
    if (!f->is_optional) note_missing(b, f->name);
    return NULL;
}

static tufa_status *refuse_missing(const binder *b, bool is_kept) {
    text message = {0};
    text_printf(&message, "there is no column for %s; ", text_cstr(&b->missing));
    if (!b->sheet->has_header) {
        text_printf(&message, "no header was found, so add one or number the columns, as in %s",
                    is_kept ? "--keep 1" : "--map NAME=1");
        return text_to_error(&message, TUFA_INVALID_ARGUMENT);
    }
    text_add(&message, "the columns are");
    for (size_t i = 0; i < b->column_count && i < LISTED; i++)
        text_printf(&message, "%s \"%.*s\"", i ? "," : "", STR_ARGS(b->sheet->columns.items[i]));
    if (b->column_count > LISTED) text_printf(&message, " and %zu more", b->column_count - LISTED);
    text_printf(&message, ". Choose with %s", is_kept ? "--keep COLUMN" : "--map NAME=COLUMN");
    const field *only = is_kept ? NULL : b->request->only_input;
    if (only && only->dtype == TUFA_STRING && !only->feature_count)
        text_add(&message, ", or give the model whole files with --as files");
    else if (only && !only->feature_count)
        text_add(&message, ", or set aside those that are not the input's with --keep");
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

static tufa_status *bind_all(binder *b, binding *all) {
    const field *fields = b->request->fields;
    TRY(index_columns(b));
    /* A column may be both kept and fed. */
    for (size_t i = 0; i < b->request->count; i++)
        if (fields[i].role == FIELD_KEPT) TRY(bind_chosen(b, fields[i].name, &all[i]));
    if (b->missing.size) return refuse_missing(b, true);
    for (size_t i = 0; i < b->request->count; i++)
        if (fields[i].role == FIELD_INPUT) TRY(bind_input(b, &fields[i], all, &all[i]));
    TRY(text_status(&b->missing));
    return b->missing.size ? refuse_missing(b, false) : NULL;
}

tufa_status *columns_bind(sheet *s, const binding_request *request, mem_arena *arena,
                          binding **out) {
    TRY_NEW(*out, arena, request->count);
    binder b = {.sheet = s, .request = request, .arena = arena};
    tufa_status *error = bind_all(&b, *out);
    arena_free(&b.scratch);
    text_free(&b.missing);
    return error;
}
