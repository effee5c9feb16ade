/* A TFRecord file as a sheet. Its first column is the record itself; any others are the features of
 * that as a tf.Example. */
#include "base/crc32c.h"
#include "data/example.h"
#include "data/rows/sheet.h"
#include "wire/bytes.h"

enum { LENGTH_SIZE = 8, CHECKSUM_SIZE = 4, HEAD_SIZE = LENGTH_SIZE + CHECKSUM_SIZE };

/* Of bytes that end in their checksum. */
static bool is_intact(str s) {
    uint32_t stored;
    memcpy(&stored, s.data + s.size - CHECKSUM_SIZE, sizeof stored);
    return stored == crc32c_mask(crc32c_extend(0, s.data, s.size - CHECKSUM_SIZE));
}

bool sheet_is_tfrecord(str start) {
    return start.size >= HEAD_SIZE && is_intact(str_slice(start, 0, HEAD_SIZE));
}

static tufa_status *tfrecord_open(sheet *s, sheet_cursor *cursor, const sheet_wish *wish,
                                  mem_arena *arena) {
    (void)cursor, (void)wish;
    TRY(sheet_add_column(s, str_of(""), arena));
    s->has_header = s->takes_any_name = true;
    return NULL;
}

/* A record keeps its checksum until it is split, so a damaged one is just a bad row. */
static tufa_status *tfrecord_cut(const sheet *s, sheet_cursor *cursor, stream_window *w,
                                 sheet_record *out) {
    (void)s;
    bytes_reader r = bytes_over(w->bytes);
    uint64_t size = 0;
    if (bytes_left(&r) >= HEAD_SIZE) {
        REQUIRE(sheet_is_tfrecord(w->bytes), "its length is damaged, so no more can be found");
        TRY(bytes_fixed(&r, LENGTH_SIZE, &size));
        TRY(bytes_take(&r, CHECKSUM_SIZE, &(str){0}));
    }
    if (!r.pos || bytes_left(&r) < CHECKSUM_SIZE || bytes_left(&r) - CHECKSUM_SIZE < size) {
        REQUIRE(!w->is_all || !w->bytes.size, "the file is cut short");
        return NULL;
    }
    TRY(bytes_take(&r, size + CHECKSUM_SIZE, &out->bytes));
    out->line = cursor->line++;
    w->bytes = bytes_rest(&r);
    return NULL;
}

static tufa_status *tfrecord_split(const sheet *s, str record, mem_arena *arena, cell *cells) {
    REQUIRE(is_intact(record), "it is damaged: its checksum is wrong");
    record.size -= CHECKSUM_SIZE;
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

const sheet_format sheet_tfrecord = {"record", false, tfrecord_open, tfrecord_cut, tfrecord_split};
