/* JSON as a sheet. Its records are values one after another, as in JSON Lines; or the items of a
 * list, which may be a member of an object; or they are made from an object of columns. A record is
 * an object of cells, or any other value as one cell. */
#include "base/limits.h"
#include "data/json.h"
#include "data/rows/paths.h"
#include "data/rows/sheet.h"
#include "data/utf8.h"

enum { SAMPLE_ROWS = 100 };

static void advance(const sheet *s, sheet_cursor *cursor, str *from, str to) {
    cursor->line +=
        sheet_count_lines(str_slice(*from, 0, from->size - to.size), s->dialect.newline);
    *from = to;
}

/* After its records, a file may have only the rest of the objects that held them. */
static tufa_status *check_end(const sheet *s, str rest) {
    json_items items = {'}', true};
    for (int open = s->wrappers; open;) {
        bool more;
        REQUIRE(json_peek(&rest), "the JSON is cut short");
        TRY(json_more(&rest, &items, &more));
        if (more) TRY(json_take_key(&rest, &(str){0}));
        if (more) TRY(json_take_value(&rest, &(str){0}));
        open -= !more;
    }
    REQUIRE(!json_peek(&rest),
            "more follows the first JSON value; if each line is a row, name the file .jsonl");
    return NULL;
}

static tufa_status *json_cut(const sheet *s, sheet_cursor *cursor, stream_window *w,
                             sheet_record *out) {
    if (s->is_by_line) return sheet_cut_line(s, cursor, w, out);
    str rest = w->bytes;
    while (json_peek(&rest) == ',') rest = str_slice(rest, 1, rest.size);
    advance(s, cursor, &w->bytes, rest);
    if (s->is_list && json_peek(&rest) == ']') {
        cursor->has_ended = w->is_all;
        return w->is_all ? check_end(s, str_slice(rest, 1, rest.size)) : NULL;
    }
    size_t size = json_value_size(rest);
    if (!size || (size == rest.size && !w->is_all)) {
        REQUIRE(!w->is_all || (!rest.size && !s->is_list), "the JSON is cut short");
        return NULL;
    }
    *out = (sheet_record){.bytes = str_slice(rest, 0, size), .line = cursor->line};
    advance(s, cursor, &w->bytes, str_slice(rest, size, rest.size));
    return NULL;
}

typedef struct {
    str key, value; /* the first is text, and the second as it is written */
} member;

/* Gives NULL data as the key after the last member. */
static tufa_status *next_key(str *rest, json_items *items, mem_arena *arena, str *key) {
    bool more;
    *key = (str){0};
    TRY(json_more(rest, items, &more));
    if (more) TRY(json_take_key(rest, key));
    return more ? json_unquote(*key, arena, key) : NULL;
}

static tufa_status *next_member(str *rest, json_items *items, mem_arena *arena, member *out) {
    TRY(next_key(rest, items, arena, &out->key));
    return out->key.data ? json_take_value(rest, &out->value) : NULL;
}

static tufa_status *split_object(const sheet *s, str *rest, mem_arena *arena, sheet_cells *cells) {
    REQUIRE(json_peek(rest) == '{', "this is not a JSON object, as the other rows are");
    json_items items = json_enter(rest);
    member m;
    for (int64_t at = 0;; at++) {
        TRY(next_member(rest, &items, arena, &m));
        if (!m.key.data) return NULL;
        if (at >= (int64_t)s->columns.count || !str_equal(m.key, s->columns.items[at]))
            TRY(sheet_find_column(s, m.key, arena, &at));
        if (at < 0) continue;
        REQUIRE(!cells->items[at].text.data, "\"%.*s\" is given twice", STR_ARGS(m.key));
        cells->named[cells->named_count++] = (size_t)at;
        TRY(cell_of_json(m.value, arena, &cells->items[at]));
    }
}

static tufa_status *json_split(const sheet *s, str record, mem_arena *arena, sheet_cells *cells) {
    if (s->has_objects) TRY(split_object(s, &record, arena, cells));
    else {
        TRY(json_take_value(&record, &cells->items->text));
        TRY(cell_of_json(cells->items->text, arena, cells->items));
    }
    if (json_peek(&record) == ',') record = str_slice(record, 1, record.size);
    REQUIRE(!json_peek(&record), "this is not JSON: more follows the row's value");
    return NULL;
}

/* ---- An object of columns ---- */

typedef struct {
    str name, rest;
    str row_key; /* of the last value, if it has keys */
    json_items items;
} column;

/* A column is a list, or as pandas writes it an object with a key for each row. */
static tufa_status *next_in_column(column *c, str *value) {
    bool more;
    *value = (str){0};
    TRY(json_more(&c->rest, &c->items, &more));
    if (more && c->items.closer == '}') TRY(json_take_key(&c->rest, &c->row_key));
    return more ? json_take_value(&c->rest, value) : NULL;
}

/* A row is the list of its cells, since names could be far longer. It is empty after the last. */
static tufa_status *make_row(column *columns, size_t count, text *row) {
    for (size_t i = 0; i < count; i++) {
        str value;
        TRY(next_in_column(&columns[i], &value));
        REQUIRE(!i || !value.data == !row->size, "\"%.*s\" and \"%.*s\" differ in length",
                STR_ARGS(columns[0].name), STR_ARGS(columns[i].name));
        if (!value.data) continue;
        str key = columns[i].row_key, first_key = columns[0].row_key;
        REQUIRE(!key.data || !first_key.data || str_equal(key, first_key),
                "\"%.*s\" has row %.*s where \"%.*s\" has row %.*s; put them in one order",
                STR_ARGS(columns[i].name), STR_ARGS(key), STR_ARGS(columns[0].name),
                STR_ARGS(first_key));
        text_add(row, i ? "," : "[");
        text_append(row, value.data, value.size);
        text_add(row, i + 1 == count ? "]" : "");
    }
    return text_status(row);
}

static tufa_status *transpose(sheet *s, str whole, sheet_cursor *cursor, mem_arena *arena,
                              text *row) {
    LIST(column) columns = {0};
    json_items items = json_enter(&whole);
    for (member m;;) {
        TRY(next_member(&whole, &items, arena, &m));
        if (!m.key.data) break;
        if (m.value.data[0] != '[' && m.value.data[0] != '{') continue;
        json_items cells = json_enter(&m.value);
        TRY(LIST_PUSH(arena, &columns, (column){m.key, m.value, .items = cells}));
        TRY(sheet_add_column(s, m.key, arena));
    }
    TRY(check_end(s, whole));
    for (cursor->has_ended = true;; row->size = 0) {
        TRY(make_row(columns.items, columns.count, row));
        if (!row->size) return NULL;
        const char *copy;
        TRY_ALLOC(copy = arena_copy(arena, row->data, row->size));
        TRY(LIST_PUSH(arena, &cursor->ready, (str){copy, row->size}));
    }
}

static tufa_status *split_made_row(const sheet *s, str record, mem_arena *arena, sheet_cells *out) {
    cell *cells = out->items;
    memset(cells, 0, s->columns.count * sizeof *cells);
    json_items items = json_enter(&record);
    for (cell *c = cells; c < cells + s->columns.count; c++) {
        bool more;
        TRY(json_more(&record, &items, &more));
        if (!more) break;
        TRY(json_take_value(&record, &c->text) ?: cell_of_json(c->text, arena, c));
    }
    return NULL;
}

/* Its records have no lines of their own. */
static const sheet_format json_columns = {"row", true, NULL, json_cut, split_made_row};

/* ---- Finding the records ---- */

typedef struct {
    sheet *sheet;
    sheet_cursor *cursor;
    const sheet_wish *wish;
    mem_arena *arena;
    stream_window w;
} opener;

static void skip_to(opener *o, str rest) {
    stream_skip(o->cursor->in, o->w.bytes.size - rest.size);
    advance(o->sheet, o->cursor, &o->w.bytes, rest);
}

/* A value is a row, and so is the end of one that has lost its start. */
static bool is_title(str line) {
    line = number_trim(line);
    bool is_value = number_is_written(line, MARK_POINT) || str_is(line, "null") ||
                    (line.data[0] == '"' && json_value_size(line) == line.size);
    return !is_value && !str_ends_with(line, str_of("}"));
}

static void skip_title(opener *o) {
    str rest = o->w.bytes, line;
    int64_t lines = 0;
    for (char first; (first = json_peek(&rest)) && first != '{' && first != '['; lines++) {
        str after = rest;
        str_next(&after, o->sheet->dialect.newline, &line);
        if (!is_title(line)) break;
        rest = after;
    }
    if (!rest.size) return;
    o->sheet->title_lines = lines;
    skip_to(o, rest);
}

/* Whether a wanted member holds a value for each of many rows. */
static bool is_column(const field *f, str value) {
    int depth = 0;
    for (str rest = value; json_peek(&rest) == '['; depth++) json_enter(&rest);
    return json_peek(&value) == '{' || depth > int_max(f->shape.rank, 0) ||
           (depth && shape_count(&f->shape) == 1);
}

static tufa_status *read_columns(opener *o, size_t offset) {
    str all;
    TRY(stream_peek_all(o->cursor->in, &all));
    all = str_slice(all, offset, all.size);
    if (!utf8_is_valid(all)) TRY(utf8_from_legacy(o->arena, &all));
    o->sheet->format = &json_columns;
    o->sheet->has_header = o->sheet->takes_any_name = true;
    text row = {0};
    tufa_status *error = transpose(o->sheet, all, o->cursor, o->arena, &row);
    text_free(&row);
    return error;
}

static tufa_status *find_records(opener *o);

static tufa_status *look_further(opener *o) {
    TRY(stream_peek(o->cursor->in, 4 * o->w.bytes.size, &o->w));
    o->sheet->wrappers = 0; /* they are counted afresh */
    return find_records(o);
}

/* The file is one object: a row, an object of columns, or a wrapper such as {"instances": [...]}.
 */
static tufa_status *open_object(opener *o, str whole, bool is_inner) {
    str rest = whole, key, wrapped = {0};
    json_items items = json_enter(&rest);
    for (;;) {
        tufa_status *error = next_key(&rest, &items, o->arena, &key);
        TRY(status_unless_harmless(error));
        if (error || !key.data) break;
        const field *wanted;
        TRY(names_match(&o->wish->names, key, o->arena, &wanted));
        char first = json_peek(&rest);
        if (wanted && wanted->role != FIELD_KEPT) {
            if (!is_inner && !is_column(wanted, rest)) return NULL;
            return read_columns(o, o->w.bytes.size - whole.size);
        }
        if (!wrapped.data && (first == '[' || (first == '{' && !is_inner)) &&
            str_find_word("instances inputs data rows records", key) >= 0)
            wrapped = rest;
        size_t size = json_value_size(rest);
        if (!size && !wrapped.data && !o->w.is_all) return look_further(o);
        if (!size) break;
        rest = str_slice(rest, size, rest.size);
    }
    if (!wrapped.data) return NULL;
    o->sheet->wrappers++;
    if (wrapped.data[0] == '{') return open_object(o, wrapped, true);
    o->sheet->is_list = true;
    skip_to(o, str_slice(wrapped, 1, wrapped.size));
    return NULL;
}

static bool is_named_for_lines(const char *path) {
    return strcasestr(path, ".jsonl") || strcasestr(path, ".ndjson");
}

/* No row is a list of objects. */
static bool may_be_row(str rest) {
    if (json_peek(&rest) != '[') return true;
    json_enter(&rest);
    return json_peek(&rest) != '{';
}

/* Only what follows the first line tells a long row from a file that is one value. A file that is
 * named for the second is soon believed, so that it is read in little memory. */
static tufa_status *see_past_first_line(opener *o) {
    enum { LONGEST_ROW_OF_MISNAMED = 16 << 20 };
    const char *path = o->sheet->path;
    if (is_named_for_lines(path) || !may_be_row(o->w.bytes)) return NULL;
    const size_t most =
        paths_kind_by_name(path) == KIND_JSON ? LONGEST_ROW_OF_MISNAMED : LIMIT_RECORD_BYTES;
    while (!o->w.is_all && o->w.bytes.size < most) {
        str rest = o->w.bytes;
        json_peek(&rest);
        str_next(&rest, o->sheet->dialect.newline, &(str){0});
        if (json_peek(&rest)) break;
        TRY(stream_peek(o->cursor->in,
                        (size_t)int_min(2 * (int64_t)o->w.bytes.size + 1, (int64_t)most), &o->w));
    }
    return NULL;
}

static tufa_status *find_records(opener *o) {
    sheet *s = o->sheet;
    str rest = o->w.bytes;
    char first = json_peek(&rest);
    size_t size = json_value_size(rest);
    str after = str_slice(rest, size ?: rest.size, rest.size);
    bool is_only_value = !json_peek(&after) && !is_named_for_lines(s->path);
    if (is_only_value && first == '{') return open_object(o, rest, false);
    s->is_list = is_only_value && first == '[';
    if (s->is_list) skip_to(o, str_slice(rest, 1, rest.size));
    else s->is_by_line = !sheet_count_lines(str_slice(rest, 0, size), s->dialect.newline);
    return NULL;
}

/* A key that only differs from an earlier record's by case or spaces is the same column. */
static tufa_status *add_keys(sheet *s, str record, mem_arena *arena) {
    bool is_first = !s->columns.count;
    if (!utf8_is_valid(record)) TRY(utf8_from_legacy(arena, &record));
    json_items items = json_enter(&record);
    for (member m;;) {
        int64_t place = -1;
        TRY(next_member(&record, &items, arena, &m));
        if (!m.key.data) return NULL;
        if (!is_first) TRY(sheet_find_column(s, m.key, arena, &place));
        if (place < 0) TRY(sheet_add_column(s, m.key, arena));
    }
}

static tufa_status *json_open(sheet *s, sheet_cursor *cursor, const sheet_wish *wish,
                              mem_arena *arena) {
    opener o = {s, cursor, wish, arena, {{0}, false}};
    TRY(stream_peek(cursor->in, SHEET_SAMPLE_BYTES, &o.w));
    skip_title(&o);
    TRY(see_past_first_line(&o));
    TRY(find_records(&o));
    if (s->format == &json_columns) return NULL;
    sheet_records sample;
    TRY(sheet_sample(s, cursor, SAMPLE_ROWS, arena, &sample));
    LIST_EACH(record, &sample) {
        if (json_peek(&record->bytes) != '{') continue;
        s->has_header = s->takes_any_name = s->has_objects = true;
        TRY(status_unless_harmless(add_keys(s, record->bytes, arena)));
    }
    return s->has_header ? NULL : sheet_add_column(s, str_of(""), arena);
}

const sheet_format sheet_json = {"line", true, json_open, json_cut, json_split};
