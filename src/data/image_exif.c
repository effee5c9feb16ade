/* The orientation that a camera records beside a JPEG's pixels. */
#include "data/image.h"

/* An unsigned number; 0 past the end. */
static size_t number_at(str s, size_t at, size_t size, bool is_big_endian) {
    size_t number = 0;
    for (size_t i = 0; at <= s.size && size <= s.size - at && i < size; i++)
        number = number << 8 | (uint8_t)s.data[at + (is_big_endian ? i : size - 1 - i)];
    return number;
}

static size_t orientation_in(str tiff) {
    enum { ENTRY_SIZE = 12, VALUE_AT = 8, ORIENTATION = 0x112 };
    bool big = str_starts_with(tiff, str_of("MM"));
    size_t directory = number_at(tiff, 4, 4, big), entry = directory + 2;
    for (size_t left = number_at(tiff, directory, 2, big); left; left--, entry += ENTRY_SIZE)
        if (number_at(tiff, entry, 2, big) == ORIENTATION)
            return number_at(tiff, entry + VALUE_AT, 2, big);
    return 0;
}

bool image_is_turned(str file) {
    enum { APP0 = 0xFFE0, APP1, HEAD_SIZE = 4 };
    str mark = {"Exif\0", 6};
    if (image_format_of(file) != IMAGE_JPEG) return false;
    for (size_t at = 2, marker; (marker = number_at(file, at, 2, true)) >= APP0;) {
        size_t body = at + HEAD_SIZE;
        at += 2 + number_at(file, at + 2, 2, true);
        if (at < body || at > file.size) break;
        if (marker == APP1 && str_starts_with(str_slice(file, body, at), mark))
            return orientation_in(str_slice(file, body + mark.size, at)) > 1;
    }
    return false;
}
