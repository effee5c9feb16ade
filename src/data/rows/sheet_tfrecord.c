/* A TFRecord file as a sheet. Its first column is the record itself; any others are the features of
 * that as a tf.Example. */
#include "data/example.h"
#include "data/rows/sheet.h"
#include "data/tfrecord.h"

static tufa_status *open_records(sheet *s, sheet_cursor *cursor, const sheet_wish *wish,
                                 mem_arena *arena) {
    (void)cursor, (void)wish;
    TRY(sheet_add_column(s, str_of(""), arena));
    s->has_header = s->takes_any_name = true;
    return NULL;
}

/* A record keeps its checksum until it is split, so a damaged one is just a bad row. */
static tufa_status *cut_record(const sheet *s, sheet_cursor *cursor, stream_window *w,
                               sheet_record *out) {
    (void)s;
    TRY(tfrecord_cut(&w->bytes, w->is_all, &out->bytes));
    if (out->bytes.size) out->line = cursor->line++;
    return NULL;
}

static tufa_status *split_record(const sheet *s, str record, mem_arena *arena, sheet_cells *out) {
    cell *cells = out->items;
    TRY(tfrecord_check(&record));
    cells[0] = (cell){CELL_TEXT, record};
    map wanted = {0};
    for (size_t i = 1; i < s->columns.count; i++) {
        cells[i] = (cell){CELL_FEATURE, {0}};
        TRY(map_put(&wanted, arena, s->columns.items[i], &cells[i].text));
    }
    if (wanted.count)
        TRY(example_index(record, EXAMPLE_FEATURES, &wanted, 0), "it is not a tf.Example");
    return NULL;
}

const sheet_format sheet_tfrecord = {"record", false, open_records, cut_record, split_record};
