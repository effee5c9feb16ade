/* What the formats of sheets share, and the plainest of them: a line to a record. */
#include "data/rows/sheet.h"

#include "base/limits.h"
#include "data/utf8.h"

tufa_status *sheet_open(sheet *s, sheet_cursor *cursor, const sheet_wish *wish, mem_arena *arena) {
    cursor->line = 1;
    if (s->format->is_text) {
        stream_window w;
        TRY(stream_as_text(&cursor->in));
        TRY(stream_peek(cursor->in, SHEET_SAMPLE_BYTES, &w));
        REQUIRE(!memchr(w.bytes.data, 0, (size_t)int_min((int64_t)w.bytes.size, 256)),
                "it is not text, nor a .npy, .npz, TFRecord, picture or sound file");
        bool has_only_returns =
            !memchr(w.bytes.data, '\n', w.bytes.size) && memchr(w.bytes.data, '\r', w.bytes.size);
        s->dialect.newline = has_only_returns ? '\r' : '\n';
    }
    return s->format->open(s, cursor, wish, arena);
}

static tufa_status *cut(const sheet *s, sheet_cursor *cursor, stream_window *w, sheet_record *out) {
    *out = (sheet_record){0};
    if (cursor->taken < cursor->ready.count) {
        out->bytes = cursor->ready.items[cursor->taken++];
        out->line = (int64_t)cursor->taken;
    } else if (!cursor->has_ended) {
        TRY(s->format->cut(s, cursor, w, out), "%s %" PRId64, s->format->unit, cursor->line);
    }
    return NULL;
}

tufa_status *sheet_next(const sheet *s, sheet_cursor *cursor, sheet_record *out) {
    for (size_t wanted = 1;;) {
        stream_window w;
        TRY(stream_peek(cursor->in, wanted, &w));
        size_t size = w.bytes.size;
        TRY(cut(s, cursor, &w, out));
        stream_skip(cursor->in, size - w.bytes.size);
        const bool is_done = out->bytes.data || w.is_all || cursor->has_ended;
        REQUIRE((is_done ? out->bytes.size : w.bytes.size) <= LIMIT_RECORD_BYTES,
                "%s %" PRId64 ": the row goes on for over %d MiB; is a quote left open?",
                s->format->unit, is_done ? out->line : cursor->line, LIMIT_RECORD_BYTES >> 20);
        if (is_done) return NULL;
        wanted = 2 * w.bytes.size + 1;
    }
}

/* A record that cannot be cut is reported when its turn comes. */
tufa_status *sheet_sample(const sheet *s, const sheet_cursor *cursor, size_t most, mem_arena *arena,
                          sheet_records *out) {
    *out = (sheet_records){0};
    for (size_t size = SHEET_SAMPLE_BYTES; !out->count && size < LIMIT_RECORD_BYTES; size *= 4) {
        sheet_cursor ahead = *cursor;
        stream_window w;
        TRY(stream_peek(ahead.in, size, &w));
        for (sheet_record record; out->count < most;) {
            tufa_status *error = cut(s, &ahead, &w, &record);
            tufa_status_free(error);
            if (error) return NULL;
            if (!record.bytes.data) break;
            TRY(LIST_PUSH(arena, out, record));
        }
        if (w.is_all) break;
    }
    return NULL;
}

void sheet_cells_free(sheet_cells *cells) {
    mem_free(cells->items);
    *cells = (sheet_cells){0};
}

static tufa_status *prepare_cells(const sheet *s, sheet_cells *cells) {
    const size_t count = s->columns.count;
    if (count > cells->capacity) {
        sheet_cells_free(cells);
        TRY_ALLOC(cells->items = mem_zalloc(count * (sizeof *cells->items + sizeof *cells->named)));
        cells->named = (size_t *)(cells->items + count), cells->capacity = count;
    }
    while (cells->named_count) cells->items[cells->named[--cells->named_count]] = (cell){0};
    if (s->has_objects)
        while (cells->stale) cells->items[--cells->stale] = (cell){0};
    else if (cells->stale < count) cells->stale = count;
    return NULL;
}

tufa_status *sheet_split(const sheet *s, str record, mem_arena *arena, sheet_cells *cells,
                         bool *is_legacy) {
    TRY(prepare_cells(s, cells));
    *is_legacy = s->format->is_text && !utf8_is_valid(record);
    if (*is_legacy) TRY(utf8_from_legacy(arena, &record));
    return s->format->split(s, record, arena, cells);
}

static tufa_status *put_place(sheet *s, str key, mem_arena *arena) {
    int64_t *place;
    if (map_get(&s->places, key)) return NULL;
    TRY_NEW(place, arena, 1);
    *place = (int64_t)s->columns.count;
    return map_put(&s->places, arena, key, place);
}

/* A folded name goes behind a byte that no UTF-8 has, so that it hides no exact one. */
static tufa_status *folded_key(str name, mem_arena *arena, str *out) {
    TRY(names_fold(name, arena, out));
    char *key;
    TRY_NEW(key, arena, out->size + 1);
    *(char *)mempcpy(key, out->data, out->size) = '\xFF';
    *out = (str){key, out->size + 1};
    return NULL;
}

tufa_status *sheet_add_column(sheet *s, str name, mem_arena *arena) {
    if (s->columns.count == LIMIT_COLUMNS)
        return status_new(TUFA_RESOURCE_EXHAUSTED, "it is over the limit of %d columns",
                          LIMIT_COLUMNS);
    TRY_ALLOC(name.data = arena_copy(arena, name.data, name.size));
    if (s->takes_any_name) {
        str folded;
        TRY(folded_key(name, arena, &folded));
        TRY(put_place(s, name, arena));
        TRY(put_place(s, folded, arena));
    }
    return LIST_PUSH(arena, &s->columns, name);
}

tufa_status *sheet_find_column(const sheet *s, str name, mem_arena *arena, int64_t *out) {
    const int64_t *place = map_get(&s->places, name);
    if (!place) {
        TRY(folded_key(name, arena, &name));
        place = map_get(&s->places, name);
    }
    *out = place ? *place : -1;
    return NULL;
}

int64_t sheet_count_lines(str s, char newline) {
    int64_t count = 0;
    for (const char *at = s.data; (at = memchr(at, newline, s.size - (size_t)(at - s.data))); at++)
        count++;
    return count;
}

tufa_status *sheet_cut_line(const sheet *s, sheet_cursor *cursor, stream_window *w,
                            sheet_record *out) {
    for (str rest = w->bytes, line; str_next(&rest, s->dialect.newline, &line);) {
        if (line.size == w->bytes.size && !w->is_all) break;
        w->bytes = rest;
        if (str_ends_with(line, str_of("\r"))) line.size--;
        cursor->line++;
        if (!number_trim(line).size) continue;
        *out = (sheet_record){.bytes = line, .line = cursor->line - 1};
        break;
    }
    return NULL;
}

static tufa_status *lines_open(sheet *s, sheet_cursor *cursor, const sheet_wish *wish,
                               mem_arena *arena) {
    (void)cursor, (void)wish;
    return sheet_add_column(s, str_of(""), arena);
}

static tufa_status *lines_split(const sheet *s, str record, mem_arena *arena, sheet_cells *cells) {
    (void)s, (void)arena;
    cells->items[0] = (cell){CELL_TEXT, record};
    return NULL;
}

const sheet_format sheet_lines = {"line", true, lines_open, sheet_cut_line, lines_split};
