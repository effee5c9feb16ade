#include "data/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/mem.h"
#include "data/utf8.h"

enum { STEP = 128 << 10, LONGEST_CHARACTER = 4 };

/* It reads from `file`, or decodes the UTF-16 of `inner`. */
struct stream {
    gzFile file;
    int64_t file_size; /* 0 for a pipe */
    stream *inner;
    bool is_big_endian;

    char *buffer;
    size_t begin, end, capacity;
    bool has_ended;
};

tufa_status *stream_open(const char *path, stream **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    bool is_standard = !strcmp(path, STREAM_STANDARD_INPUT);
    int descriptor = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return status_from_errno(errno);
    struct stat facts;
    if (!fstat(descriptor, &facts) && S_ISREG(facts.st_mode)) (*out)->file_size = facts.st_size;
    if (((*out)->file = gzdopen(descriptor, "rb"))) return NULL;
    close(descriptor);
    return status_no_memory();
}

void stream_close(stream *s) {
    if (!s) return;
    if (s->file) gzclose_r(s->file);
    stream_close(s->inner);
    mem_free(s->buffer);
    mem_free(s);
}

static tufa_status *read_file(stream *s) {
    int got = gzread(s->file, s->buffer + s->end, STEP), problem;
    s->end += (size_t)int_max(got, 0);
    s->has_ended = got < STEP;
    gzerror(s->file, &problem);
    if (problem == Z_OK) return NULL;
    if (problem == Z_ERRNO) return status_from_errno(errno);
    if (problem == Z_MEM_ERROR) return status_no_memory();
    return status_corrupt("its gzip data is %s", problem == Z_BUF_ERROR ? "cut short" : "damaged");
}

static uint32_t unit_at(const stream *s, str units, size_t at) {
    const uint8_t *bytes = (const uint8_t *)units.data + at;
    return bytes[s->is_big_endian] | (uint32_t)bytes[!s->is_big_endian] << 8;
}

/* Half a surrogate pair becomes U+FFFD. */
static tufa_status *read_utf16(stream *s) {
    stream_window w;
    TRY(stream_peek(s->inner, STEP, &w));
    size_t at = 0, last = s->end + STEP - LONGEST_CHARACTER;
    while (s->end <= last && w.bytes.size - at >= (w.is_all ? 2 : 4)) {
        uint32_t code = unit_at(s, w.bytes, at);
        at += 2;
        uint32_t next = w.bytes.size - at >= 2 ? unit_at(s, w.bytes, at) : 0;
        if (code >> 10 == 0xD800 >> 10 && next >> 10 == 0xDC00 >> 10)
            code = ((code - 0xD7C0) << 10) + (next & 0x3FF), at += 2;
        s->end += utf8_put(code, s->buffer + s->end) ?: utf8_put(UTF8_INVALID, s->buffer + s->end);
    }
    stream_skip(s->inner, at);
    s->has_ended = w.is_all && w.bytes.size - at < 2;
    return s->has_ended && at < w.bytes.size ? status_corrupt("its UTF-16 is cut short") : NULL;
}

/* For a step, after the bytes that are still wanted. */
static tufa_status *make_room(stream *s) {
    if (s->begin) memmove(s->buffer, s->buffer + s->begin, s->end - s->begin);
    s->end -= s->begin, s->begin = 0;
    if (s->capacity - s->end >= STEP) return NULL;
    char *larger;
    TRY_ALLOC(larger = mem_realloc(s->buffer, 2 * s->end + STEP));
    s->buffer = larger, s->capacity = 2 * s->end + STEP;
    return NULL;
}

tufa_status *stream_peek(stream *s, size_t size, stream_window *out) {
    while (!s->has_ended && s->end - s->begin < size) {
        TRY(make_room(s));
        TRY(s->inner ? read_utf16(s) : read_file(s));
    }
    *out = (stream_window){str_slice((str){s->buffer, s->end}, s->begin, s->end), s->has_ended};
    return NULL;
}

tufa_status *stream_peek_all(stream *s, str *out) {
    stream_window w;
    TRY(stream_peek(s, SIZE_MAX, &w));
    *out = w.bytes;
    return NULL;
}

void stream_skip(stream *s, size_t size) { s->begin += size; }

/* With no mark, UTF-16 shows by the zero halves of its first characters. */
static bool is_utf16(str start, bool is_big_endian) {
    if (str_starts_with(start, str_of(is_big_endian ? "\xFE\xFF" : "\xFF\xFE"))) return true;
    if (start.size < 4) return false;
    const char *low = start.data + is_big_endian, *high = start.data + !is_big_endian;
    return low[0] && low[2] && !high[0] && !high[2];
}

tufa_status *stream_as_text(stream **s) {
    str mark = str_of("\xEF\xBB\xBF");
    stream_window w;
    TRY(stream_peek(*s, LONGEST_CHARACTER, &w));
    REQUIRE(!str_starts_with(w.bytes, (str){"\xFF\xFE\0\0", 4}) &&
                !str_starts_with(w.bytes, (str){"\0\0\xFE\xFF", 4}),
            "it is UTF-32; save it as UTF-8");
    if (is_utf16(w.bytes, false) || is_utf16(w.bytes, true)) {
        stream *decoder;
        TRY_ALLOC(decoder = mem_alloc(sizeof *decoder));
        *decoder = (stream){.inner = *s, .is_big_endian = is_utf16(w.bytes, true)};
        *s = decoder;
        TRY(stream_peek(*s, LONGEST_CHARACTER, &w));
    }
    if (str_starts_with(w.bytes, mark)) stream_skip(*s, mark.size);
    return NULL;
}

double stream_progress(const stream *s) {
    if (s->inner) return stream_progress(s->inner);
    return s->file_size ? (double)gzoffset(s->file) / (double)s->file_size : -1;
}
