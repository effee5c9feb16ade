/* CSV as a sheet. csv_layout.c finds its delimiter and header. */
#include "data/rows/sheet.h"

/* A spreadsheet saves an empty row as its delimiters. */
static bool is_blank(const csv_dialect *dialect, str record) {
    for (size_t i = 0; i < record.size; i++)
        if (record.data[i] != dialect->delimiter && !strchr(" \t\r\x1A", record.data[i]))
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
        *out = (sheet_record){s->dialect.delimiter == ' ' ? number_trim(record) : record, line};
        break;
    }
    return NULL;
}

/* Empty cells past the last column are no fault. */
static tufa_status *csv_split(const sheet *s, str record, mem_arena *arena, cell *cells) {
    size_t count = 0, filled = 0;
    for (str written; record.data; count++) {
        TRY(csv_next_cell(&s->dialect, &record, arena, &written), "column %zu", count + 1);
        if (count < s->columns.count) cells[count] = (cell){CELL_TEXT, written};
        else if (number_trim(written).size) filled = count + 1;
    }
    REQUIRE(count >= s->columns.count && !filled, "it has %zu cell%s, but the %s %zu%s", count,
            count == 1 ? "" : "s", s->has_header ? "header has" : "other rows have",
            s->columns.count, filled ? "; a cell that holds the delimiter needs quotes" : "");
    return NULL;
}

const sheet_format sheet_csv = {"line", true, sheet_find_layout, csv_cut, csv_split};
