/* A file of records that have cells: CSV, JSON, TFRecord or lines of text.
 *
 * Cutting the file into records is quick and serial. Splitting a record into cells is the work, and
 * any thread may do it, since a sheet does not change once it is open. */
#pragma once

#include "data/csv.h"
#include "data/rows/cell.h"
#include "data/rows/names.h"
#include "data/stream.h"

typedef enum { HEADER_UNKNOWN, HEADER_YES, HEADER_NO } header_choice;

/* What the reader is after, which is how a header is told from a title or from data. */
typedef struct {
    name_set names;
    const field *whole; /* the input that takes every column if none has its name, or NULL */
    bool takes_numbers;
    header_choice header;
    char delimiter; /* 0 to find it */
} sheet_wish;

typedef struct sheet_format sheet_format;

typedef struct {
    const sheet_format *format;
    const char *path;
    LIST(str) columns; /* their names; empty ones if there is no header */
    bool has_header;
    bool takes_any_name; /* records name their cells, so a column may first show in any of them */
    int64_t title_lines; /* that were passed over */
    decimal_mark mark;

    csv_dialect dialect;
    map places; /* of columns, by name and by folded name */
    bool has_objects; /* of JSON: a record sets only the cells that it names */
    bool is_list; /* of JSON: the records are one list's items */
    int wrappers; /* of JSON: the objects around the records */
    bool is_by_line; /* of JSON: a record is a line */
} sheet;

/* How far cutting has come. */
typedef struct {
    stream *in;
    int64_t line;
    bool has_ended; /* whatever follows is no record */
    LIST(str) ready; /* records that were made, and stand in for those of the file */
    size_t taken;
} sheet_cursor;

typedef struct {
    str bytes; /* NULL data if there is none */
    int64_t line;
    const char *warning; /* or NULL */
} sheet_record;

/* A cell for each column, for one record after another. `sheet_cells c = {0}` is empty. A record
 * that names its cells may have few of many, and costs only as much as it has. */
typedef struct {
    cell *items;
    size_t *named; /* the places that such a record has set */
    size_t capacity, named_count;
    size_t stale; /* so many of the first may have been set by other records */
} sheet_cells;

void sheet_cells_free(sheet_cells *cells);

struct sheet_format {
    const char *unit; /* what a position counts: "line" or "record" */
    bool is_text;
    /* Finds the columns, and leaves the cursor before the first record. */
    tufa_status *(*open)(sheet *s, sheet_cursor *cursor, const sheet_wish *wish, mem_arena *arena);
    /* Takes the next record off the window. It gives none if the window holds no whole one. */
    tufa_status *(*cut)(const sheet *s, sheet_cursor *cursor, stream_window *w, sheet_record *out);
    /* Sets the cells, which may borrow from the record. */
    tufa_status *(*split)(const sheet *s, str record, mem_arena *arena, sheet_cells *cells);
};

extern const sheet_format sheet_csv, sheet_json, sheet_tfrecord, sheet_lines;

/* `s` has its format and path, and `cursor` its stream. Errors do not name the file. */
tufa_status *sheet_open(sheet *s, sheet_cursor *cursor, const sheet_wish *wish, mem_arena *arena);

/* The record is valid until the next call. After an error there are no more. */
tufa_status *sheet_next(const sheet *s, sheet_cursor *cursor, sheet_record *out);

/* Text that is not UTF-8 is taken for Windows-1252, which sets *is_legacy. */
tufa_status *sheet_split(const sheet *s, str record, mem_arena *arena, sheet_cells *cells,
                         bool *is_legacy);

typedef LIST(sheet_record) sheet_records;
enum { SHEET_SAMPLE_BYTES = 256 << 10 };

/* Some of the first records, without taking them. Valid until the cursor is next used. */
tufa_status *sheet_sample(const sheet *s, const sheet_cursor *cursor, size_t most, mem_arena *arena,
                          sheet_records *out);

/* Adds a column whose name the sheet keeps; and gives the place of one with this name, or -1. */
tufa_status *sheet_add_column(sheet *s, str name, mem_arena *arena);
tufa_status *sheet_find_column(const sheet *s, str name, mem_arena *arena, int64_t *out);

/* For the formats. */
int64_t sheet_count_lines(str s, char newline);
tufa_status *sheet_cut_line(const sheet *s, sheet_cursor *cursor, stream_window *w,
                            sheet_record *out);
tufa_status *sheet_find_layout(sheet *s, sheet_cursor *cursor, const sheet_wish *wish,
                               mem_arena *arena);
