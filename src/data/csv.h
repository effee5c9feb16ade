/* CSV's syntax, as RFC 4180 has it and as spreadsheets bend it: any delimiter, spaces around
 * quotes, and a quote inside a bare cell is just a quote. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

typedef struct {
    char delimiter;
    char newline; /* '\n', with or without a '\r' before it; or '\r' alone */
    bool skips_spaces; /* those that begin a cell */
} csv_dialect;

/* The size of the first record, up to its newline or to the end of `data`. *is_open tells that the
 * end came inside quotes. */
size_t csv_record_size(const csv_dialect *dialect, str data, bool *is_open);

/* Takes a cell and its delimiter off the front of a record. After the last, rest->data is NULL. */
tufa_status *csv_next_cell(const csv_dialect *dialect, str *rest, mem_arena *arena, str *out);

/* Writes text as a cell between commas, such that it stays text: what a spreadsheet would take for
 * a formula gets an apostrophe before it, and what could steer a terminal is written as \xNN. */
void csv_put_text(text *out, str s);
