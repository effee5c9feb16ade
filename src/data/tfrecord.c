#include "data/tfrecord.h"

#include "base/crc32c.h"
#include "wire/bytes.h"

enum { LENGTH_SIZE = 8, CHECKSUM_SIZE = 4, HEAD_SIZE = LENGTH_SIZE + CHECKSUM_SIZE };

/* Of bytes that end in their checksum. */
static bool is_intact(str s) {
    uint32_t stored;
    if (s.size < CHECKSUM_SIZE) return false;
    memcpy(&stored, s.data + s.size - CHECKSUM_SIZE, sizeof stored);
    return stored == crc32c_mask(crc32c_extend(0, s.data, s.size - CHECKSUM_SIZE));
}

bool tfrecord_is_start(str bytes) {
    return bytes.size >= HEAD_SIZE && is_intact(str_slice(bytes, 0, HEAD_SIZE));
}

tufa_status *tfrecord_cut(str *rest, bool is_all, str *out) {
    bytes_reader r = bytes_over(*rest);
    uint64_t size = 0;
    *out = (str){0};
    if (bytes_left(&r) >= HEAD_SIZE) {
        REQUIRE(tfrecord_is_start(*rest), "its length is damaged, so no more can be found");
        TRY(bytes_fixed(&r, LENGTH_SIZE, &size));
        TRY(bytes_take(&r, CHECKSUM_SIZE, &(str){0}));
    }
    if (!r.pos || bytes_left(&r) < CHECKSUM_SIZE || bytes_left(&r) - CHECKSUM_SIZE < size) {
        REQUIRE(!is_all || !rest->size, "the file is cut short");
        return NULL;
    }
    TRY(bytes_take(&r, size + CHECKSUM_SIZE, out));
    *rest = bytes_rest(&r);
    return NULL;
}

tufa_status *tfrecord_check(str *record) {
    REQUIRE(is_intact(*record), "it is damaged: its checksum is wrong");
    record->size -= CHECKSUM_SIZE;
    return NULL;
}
