/* Finding a CSV file's delimiter and header. Its first rows are read under each delimiter, and the
 * reading that makes most sense of them wins. */
#include <strings.h>

#include "base/limits.h"
#include "data/rows/sheet.h"
#include "data/utf8.h"

enum { SAMPLE_ROWS = 100, LONGEST_NAME = 4096 };

typedef struct {
    int64_t line;
    LIST(str) cells;
    size_t width; /* up to its last cell that is not empty */
    size_t filled, numbers, matches; /* cells; NA counts as a number */
    size_t figures; /* cells with a digit and no letter first, such as 12, $3 and 4kg */
    size_t fractions;
    bool is_spaced, is_broken;
} sample_row;

/* In order of weight. */
enum { BY_MATCHES, BY_SOUND_ROWS, BY_SPLIT_HEADER, BY_FIT, BY_WIDTH, MERITS };

typedef struct {
    mem_arena arena;
    sheet sheet;
    LIST(sample_row) rows;
    size_t first; /* of the data; any header is the row before */
    size_t width;
    int64_t merits[MERITS];
} reading;

static bool is_figure(str s) {
    uint8_t first = (uint8_t)s.data[0];
    for (size_t i = 0; (unsigned)((first | 0x20) - 'a') >= 26 && i < s.size; i++)
        if ((unsigned)(s.data[i] - '0') < 10) return true;
    return false;
}

static tufa_status *survey(const sheet_wish *wish, str written, mem_arena *arena, sample_row *row) {
    str trimmed = number_trim(written);
    row->is_spaced &= !row->cells.count || !written.size || written.data[0] == ' ';
    TRY(LIST_PUSH(arena, &row->cells, trimmed));
    if (!trimmed.size) return NULL;
    bool is_number = number_is_written(trimmed, MARK_POINT) ||
                     number_is_written(trimmed, MARK_COMMA) || trimmed.data[0] == '[';
    const field *match = NULL;
    if (trimmed.size <= LONGEST_NAME) TRY(names_match(&wish->names, trimmed, arena, &match));
    row->width = row->cells.count;
    row->filled++;
    row->numbers += is_number || number_is_missing(trimmed);
    row->figures += is_figure(trimmed);
    row->matches += match != NULL;
    row->fractions += is_number && !str_to_int(trimmed, &(int64_t){0});
    return NULL;
}

static tufa_status *read_rows(reading *r, const sheet_cursor *cursor, const sheet_wish *wish) {
    mem_arena *arena = &r->arena;
    sheet_records records;
    TRY(sheet_sample(&r->sheet, cursor, SAMPLE_ROWS, arena, &records));
    LIST_EACH(record, &records) {
        sample_row row = {.line = record->line, .is_spaced = true};
        str rest = record->bytes, written;
        TRY_ALLOC(rest.data = arena_copy(arena, rest.data, rest.size));
        if (!utf8_is_valid(rest)) TRY(utf8_from_legacy(arena, &rest));
        while (rest.data) {
            tufa_status *error = csv_next_cell(&r->sheet.dialect, &rest, arena, &written);
            TRY(status_unless_harmless(error));
            if (error) row.is_broken = true, written = rest, rest = (str){0};
            /* One too many is enough to have this reading refused, if it wins. */
            if (row.cells.count == LIMIT_COLUMNS) rest = (str){0};
            TRY(survey(wish, written, arena, &row));
        }
        TRY(LIST_PUSH(arena, &r->rows, row));
    }
    return NULL;
}

static bool has_width(const sample_row *row, size_t width) {
    return row->width <= width && width <= row->cells.count;
}

static size_t count_of_width(const reading *r, size_t first, size_t width) {
    size_t count = 0;
    for (size_t i = first; i < r->rows.count; i++) count += has_width(&r->rows.items[i], width);
    return count;
}

/* Among numbers, under a row that is as wide, one name is only a cell's text. */
static bool matches_by_chance(const sample_row *row) {
    return row->matches == 1 && row->figures && row->numbers && row->width > 1 &&
           row[-1].width == row->width;
}

/* The row with the most wanted names. Of equals, the widest is the header and not a title. */
static bool find_header_by_name(reading *r) {
    const sample_row *best = r->rows.items;
    for (const sample_row *row = best + 1; row < r->rows.items + r->rows.count; row++) {
        bool is_wider = row->matches == best->matches && best->width == 1 && row->width > 1;
        if ((row->matches > best->matches || is_wider) && !matches_by_chance(row)) best = row;
    }
    r->merits[BY_MATCHES] = (int64_t)best->matches;
    r->first = (size_t)(best - r->rows.items) + 1, r->width = best->width;
    return best->matches;
}

static size_t commonest_width(const reading *r) {
    size_t width = 0, most = 0;
    LIST_EACH(row, &r->rows) {
        size_t count = count_of_width(r, 0, row->width);
        if (count > most || (count == most && row->width > width)) width = row->width, most = count;
    }
    return width;
}

/* The first of a row of consecutive numbers, or -1. pandas names columns 0, 1, 2 if they had no
 * names, after an empty cell for any index. */
static int64_t counts_from(const sample_row *row) {
    size_t start = !row->cells.items[0].size;
    int64_t first = -1, number;
    for (size_t i = start; i < row->width; i++) {
        if (!str_to_int(row->cells.items[i], &number) || number < 0) return -1;
        if (i == start) first = number;
        if (number - first != (int64_t)(i - start)) return -1;
    }
    return row->width > 1 ? first : -1;
}

/* Na and No are names too, and a title may hold a year. */
static bool has_data(const reading *r, const sample_row *row) {
    const sample_row *next = row + 1;
    if (!row->numbers || next == r->rows.items + r->rows.count) return row->numbers;
    size_t words = row->filled - row->numbers;
    bool is_header =
        !row->figures && next->figures >= next->numbers && words > next->filled - next->numbers;
    bool is_title = words && row->width < r->width && next->filled == r->width && !next->figures &&
                    next->numbers < next->filled;
    return !is_header && !is_title;
}

/* The first row of the usual width that has numbers, if they are wanted and any has. */
static size_t find_data(const reading *r, bool takes_numbers) {
    for (int needs_numbers = takes_numbers; needs_numbers >= 0; needs_numbers--)
        LIST_EACH(row, &r->rows)
            if (has_width(row, r->width) && (!needs_numbers || has_data(r, row)))
                return (size_t)(row - r->rows.items);
    return 0;
}

/* Figures that are no numbers, between a header and the data, are bad rows. */
static bool is_bad_data(const reading *r, size_t at) {
    const sample_row *row = &r->rows.items[at];
    return at && row->figures == row->filled && row[-1].width == r->width;
}

static bool is_own_header(const sample_row *row, const sheet_wish *wish) {
    bool has_unnamed_index = counts_from(row) == 0 && !row->cells.items[0].size;
    return wish->header == HEADER_YES || has_unnamed_index ||
           (wish->takes_numbers ? !row->numbers : !wish->whole);
}

/* Words right above the data are its header. With none, numbers above it are bad rows, not a title.
 */
static bool find_header_by_content(reading *r, const sheet_wish *wish) {
    const sample_row *rows = r->rows.items;
    r->width = commonest_width(r);
    size_t first = find_data(r, wish->takes_numbers);
    while (first && !rows[first - 1].numbers && is_bad_data(r, first - 1)) first--;
    const bool fits_above = first && rows[first - 1].width == r->width;
    bool has_header = fits_above && rows[first - 1].filled + 1 >= r->width;
    if (!has_header && is_own_header(&rows[first], wish)) {
        if (has_width(&rows[first], r->width)) has_header = true, first++;
        else has_header = fits_above && wish->header == HEADER_YES;
    }
    if (has_header && wish->header == HEADER_NO) has_header = false, first--;
    while (!has_header && first && rows[first - 1].numbers == rows[first - 1].filled) first--;
    r->first = first;
    return has_header;
}

static void judge(reading *r, const sheet_wish *wish) {
    bool is_named = wish->header != HEADER_NO && find_header_by_name(r) &&
                    (wish->takes_numbers || !wish->whole || r->width > 1 || r->first == 1);
    if (!is_named) r->merits[BY_MATCHES] = 0;
    r->sheet.has_header = is_named || find_header_by_content(r, wish);
    size_t rows = r->rows.count - r->first, sound = 0, spaced = 0;
    for (size_t i = r->first; i < r->rows.count; i++) {
        const sample_row *row = &r->rows.items[i];
        sound += !row->is_broken && has_width(row, r->width) &&
                 (is_named || !wish->takes_numbers || row->numbers);
        spaced += row->is_spaced;
    }
    r->sheet.dialect.skips_spaces |= r->width > 1 && spaced == rows;
    /* A few bad rows must not tell against the right delimiter. */
    r->merits[BY_SOUND_ROWS] = r->width > 1 ? 2 * sound >= rows && (sound || !rows) : sound == rows;
    r->merits[BY_SPLIT_HEADER] = r->sheet.has_header && r->width > 1;
    tensor_shape row;
    r->merits[BY_FIT] = wish->whole && wish->takes_numbers &&
                        field_fits(&wish->whole->shape, &SHAPE((int64_t)r->width), &row);
    r->merits[BY_WIDTH] = (int64_t)r->width;
    if (is_named || !wish->takes_numbers || !rows) return;
    const sample_row *last = &r->rows.items[r->rows.count - 1];
    r->merits[BY_SOUND_ROWS] += r->merits[BY_SOUND_ROWS] && 2 * last->numbers > last->filled;
}

static bool is_better(const reading *a, const reading *b) {
    int i = 0;
    while (i + 1 < MERITS && a->merits[i] == b->merits[i]) i++;
    return a->merits[i] > b->merits[i];
}

/* Excel's own first line, "sep=;". */
static tufa_status *take_declaration(sheet_cursor *cursor, char newline, char *delimiter) {
    stream_window w;
    TRY(stream_peek(cursor->in, SHEET_SAMPLE_BYTES, &w));
    str rest = w.bytes, line = {0};
    str_next(&rest, newline, &line);
    if (str_ends_with(line, str_of("\r"))) line.size--;
    if (line.size == 7 && line.data[0] == '"') line = str_slice(line, 1, 6);
    if (line.size != 5 || strncasecmp(line.data, "sep=", 4)) return NULL;
    if (!*delimiter) *delimiter = line.data[4];
    stream_skip(cursor->in, w.bytes.size - rest.size);
    cursor->line++;
    return NULL;
}

static tufa_status *choose(const sheet *s, sheet_cursor *cursor, const sheet_wish *wish,
                           reading *best) {
    char chosen[2] = {wish->delimiter};
    TRY(take_declaration(cursor, s->dialect.newline, chosen));
    const char *delimiters = *chosen ? chosen : wish->takes_numbers ? ",;\t| " : ",;\t|";
    for (const char *d = delimiters; *d; d++) {
        reading r = {.sheet = *s};
        r.sheet.dialect.delimiter = *d, r.sheet.dialect.skips_spaces = *d == ' ';
        tufa_status *error = read_rows(&r, cursor, wish);
        if (!error && r.rows.count) judge(&r, wish);
        /* Spaces are also inside cells, so they delimit only where nothing else does. */
        const bool wins =
            d == delimiters || (is_better(&r, best) && (*d != ' ' || best->width <= 1));
        arena_free(wins ? &best->arena : &r.arena);
        if (wins) *best = r;
        TRY(error);
    }
    return NULL;
}

static tufa_status *refuse_counting_row(const reading *r, const sheet_wish *wish) {
    if (r->sheet.has_header || wish->header != HEADER_UNKNOWN || r->first == r->rows.count)
        return NULL;
    const sample_row *first = &r->rows.items[r->first];
    bool has_fraction = false;
    LIST_EACH(row, &r->rows) has_fraction |= row->fractions > 0;
    enum { FIRST_YEAR = 1900, LAST_YEAR = 2100 };
    const int64_t start = counts_from(first);
    const bool has_next = r->first + 1 < r->rows.count,
               are_years = start >= FIRST_YEAR && start <= LAST_YEAR;
    const bool stands_out =
        start == 0 ? has_fraction : has_next && (are_years || first[1].fractions == first->filled);
    REQUIRE(start < 0 || !stands_out,
            "line %" PRId64 " counts from %" PRId64
            ", so it is either a header of numbers or a row of data; choose with --header yes or "
            "--header no",
            first->line, start);
    return NULL;
}

/* A header has a cell for each column, as both ways of finding it see to. */
static tufa_status *adopt(sheet *s, const reading *r, sheet_cursor *cursor, mem_arena *arena) {
    *s = r->sheet;
    s->mark = s->dialect.delimiter == ';' ? MARK_UNKNOWN : MARK_LIKELY_POINT;
    s->title_lines = (int64_t)r->first - s->has_header;
    for (size_t i = 0; i < r->width; i++)
        TRY(sheet_add_column(
            s, s->has_header ? r->rows.items[r->first - 1].cells.items[i] : str_of(""), arena));
    for (size_t i = 0; i < r->first; i++) TRY(sheet_next(s, cursor, &(sheet_record){0}));
    return NULL;
}

tufa_status *sheet_find_layout(sheet *s, sheet_cursor *cursor, const sheet_wish *wish,
                               mem_arena *arena) {
    reading best = {0};
    tufa_status *error = choose(s, cursor, wish, &best);
    if (!error) error = refuse_counting_row(&best, wish);
    if (!error) error = adopt(s, &best, cursor, arena);
    arena_free(&best.arena);
    return error;
}
