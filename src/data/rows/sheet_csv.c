/* CSV as a sheet. csv_layout.c finds its delimiter and header. */
#include "data/rows/sheet.h"

/* A spreadsheet saves an empty row as its delimiters. */
static bool is_blank(const csv_dialect *dialect, str record) {
    for (size_t i = 0; i < record.size; i++)
        if (record.data[i] != dialect->delimiter && !strchr(" \t\r\x1A", record.data[i]))
            return false;
    return true;
}

/* Programs that write TSV seldom quote, so a quote that only begins a cell's text may be closed by
 * one that ends a later row's. Then each line has a row's worth of delimiters. */
static bool has_row_on_each_line(const sheet *s, str record) {
    for (str line; str_next(&record, s->dialect.newline, &line);)
        if (!is_blank(&s->dialect, line) &&
            sheet_count_lines(line, s->dialect.delimiter) + 1 != (int64_t)s->columns.count)
            return false;
    return true;
}

static tufa_status *csv_cut(const sheet *s, sheet_cursor *cursor, stream_window *w,
                            sheet_record *out) {
    while (w->bytes.size) {
        bool is_open;
        str record = str_slice(w->bytes, 0, csv_record_size(&s->dialect, w->bytes, &is_open));
        bool is_last = record.size == w->bytes.size;
        if (is_last && !w->is_all) break;
        REQUIRE(!is_open, "a quote is never closed");
        w->bytes = str_slice(w->bytes, record.size + !is_last, w->bytes.size);
        int64_t line = cursor->line;
        cursor->line += 1 + sheet_count_lines(record, s->dialect.newline);
        if (is_blank(&s->dialect, record)) continue;
        while (str_ends_with(record, str_of("\r"))) record.size--;
        out->bytes = s->dialect.delimiter == ' ' ? number_trim(record) : record, out->line = line;
        if (cursor->line > line + 1 && has_row_on_each_line(s, record))
            out->warning =
                "a quote joins lines into one row, though each looks like a row of its own; "
                "a quote that is part of the text is written twice, in a quoted cell";
        break;
    }
    return NULL;
}

/* Empty cells past the last column are no fault. */
static tufa_status *csv_split(const sheet *s, str record, mem_arena *arena, sheet_cells *cells) {
    size_t count = 0, filled = 0;
    for (str written; record.data; count++) {
        TRY(csv_next_cell(&s->dialect, &record, arena, &written), "column %zu", count + 1);
        if (count < s->columns.count) cells->items[count] = (cell){CELL_TEXT, written};
        else if (number_trim(written).size) filled = count + 1;
    }
    REQUIRE(count >= s->columns.count && !filled, "it has %zu cell%s, but the %s %zu%s", count,
            count == 1 ? "" : "s", s->has_header ? "header has" : "other rows have",
            s->columns.count, filled ? "; a cell that holds the delimiter needs quotes" : "");
    return NULL;
}

const sheet_format sheet_csv = {"line", true, sheet_find_layout, csv_cut, csv_split};
