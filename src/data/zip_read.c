#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

#include "data/zip.h"
#include "data/zip_format.h"
#include "wire/bytes.h"

enum { DEFLATE_BEST_RATIO = 1032 };

bool zip_recognise(str bytes) {
    return str_starts_with(bytes, str_of(ZIP_LOCAL)) || str_starts_with(bytes, str_of(ZIP_END));
}

/* A little-endian number, or bytes to step over if it has no `value`. */
typedef struct {
    size_t size;
    uint64_t *value;
} field;

static tufa_status *read_fields(bytes_reader *r, const char *mark, const field *fields,
                                size_t count) {
    str taken;
    TRY(bytes_take(r, strlen(mark), &taken));
    if (!str_is(taken, mark)) return bytes_fail(r, "the archive is damaged");
    for (const field *f = fields; f < fields + count; f++)
        TRY(f->value ? bytes_fixed(r, f->size, f->value) : bytes_take(r, f->size, &taken));
    return NULL;
}

#define READ_RECORD(r, mark, ...) \
    read_fields(r, mark, (const field[]){__VA_ARGS__}, COUNT_OF(((const field[]){__VA_ARGS__})))

static tufa_status *seek(str archive, uint64_t offset, bytes_reader *out) {
    *out = bytes_over(archive);
    return bytes_take(out, offset, &(str){0});
}

/* Only a comment, whose length has 16 bits, may follow the closing record. */
static tufa_status *find_end(str archive, size_t *out) {
    for (size_t back = ZIP_END_SIZE; back <= archive.size && back <= ZIP_END_SIZE + UINT16_MAX;
         back++) {
        *out = archive.size - back;
        if (str_starts_with(str_slice(archive, *out, archive.size), str_of(ZIP_END))) return NULL;
    }
    return status_corrupt("the archive is cut short");
}

static tufa_status *find_directory(str archive, bytes_reader *out) {
    size_t end = 0;
    uint64_t size = 0, offset = 0;
    bytes_reader r;
    TRY(find_end(archive, &end));
    str before = str_slice(archive, end < ZIP_LOCATOR_SIZE ? end : end - ZIP_LOCATOR_SIZE, end);
    if (str_starts_with(before, str_of(ZIP_LOCATOR))) {
        r = bytes_over(before);
        TRY(READ_RECORD(&r, ZIP_LOCATOR, {4, NULL}, {8, &offset}));
        TRY(seek(archive, offset, &r));
        TRY(READ_RECORD(&r, ZIP_END64, {36, NULL}, {8, &size}, {8, &offset}));
    } else {
        TRY(seek(archive, end, &r));
        TRY(READ_RECORD(&r, ZIP_END, {8, NULL}, {4, &size}, {4, &offset}));
    }
    str directory;
    TRY(seek(archive, offset, &r));
    TRY(bytes_take(&r, size, &directory));
    *out = bytes_over(directory);
    return NULL;
}

typedef struct {
    str name;
    uint64_t flags, method, checksum, packed_size, size, offset;
} entry;

static tufa_status *widen(entry *e, str extras) {
    for (bytes_reader r = bytes_over(extras); bytes_left(&r);) {
        uint64_t tag = 0, size = 0;
        str extra;
        TRY(READ_RECORD(&r, "", {2, &tag}, {2, &size}));
        TRY(bytes_take(&r, size, &extra));
        bytes_reader wide = bytes_over(extra);
        uint64_t *values[] = {&e->size, &e->packed_size, &e->offset};
        for (size_t i = 0; tag == ZIP_EXTRA64 && i < COUNT_OF(values); i++)
            if (*values[i] == UINT32_MAX) TRY(bytes_fixed(&wide, 8, values[i]));
    }
    return NULL;
}

static tufa_status *read_entry(bytes_reader *r, entry *e) {
    uint64_t name_size = 0, extras_size = 0, comment_size = 0;
    TRY(READ_RECORD(r, ZIP_ENTRY, {4, NULL}, {2, &e->flags}, {2, &e->method}, {4, NULL},
                    {4, &e->checksum}, {4, &e->packed_size}, {4, &e->size}, {2, &name_size},
                    {2, &extras_size}, {2, &comment_size}, {8, NULL}, {4, &e->offset}));
    str extras;
    TRY(bytes_take(r, name_size, &e->name));
    TRY(bytes_take(r, extras_size, &extras));
    TRY(bytes_take(r, comment_size, &(str){0}));
    return widen(e, extras);
}

static tufa_status *find_data(str archive, const entry *e, str *out) {
    bytes_reader r;
    uint64_t name_size = 0, extras_size = 0;
    str name;
    TRY(seek(archive, e->offset, &r));
    TRY(READ_RECORD(&r, ZIP_LOCAL, {22, NULL}, {2, &name_size}, {2, &extras_size}));
    TRY(bytes_take(&r, name_size, &name));
    if (!str_equal(name, e->name)) return bytes_fail(&r, "its name is damaged");
    TRY(bytes_take(&r, extras_size, &(str){0}));
    return bytes_take(&r, e->packed_size, out);
}

/* zlib counts bytes in an unsigned int. */
static unsigned at_most(size_t size) { return size < UINT_MAX ? (unsigned)size : UINT_MAX; }

static tufa_status *inflate_exactly(str packed, char *to, size_t size) {
    z_stream z = {.next_in = (const Bytef *)packed.data, .next_out = (Bytef *)to};
    int state = inflateInit2(&z, -MAX_WBITS);
    while (state == Z_OK) {
        z.avail_in = at_most(packed.size - z.total_in);
        z.avail_out = at_most(size - z.total_out);
        state = inflate(&z, Z_NO_FLUSH);
    }
    inflateEnd(&z);
    if (state == Z_MEM_ERROR) return status_no_memory();
    return state == Z_STREAM_END && z.total_out == size ? NULL : status_corrupt("it is damaged");
}

static tufa_status *unpack(const entry *e, str packed, mem_arena *arena, str *out) {
    REQUIRE(!(e->flags & ZIP_ENCRYPTED), "it is encrypted");
    bool is_stored = e->method == ZIP_STORED;
    REQUIRE(is_stored || e->method == ZIP_DEFLATED, "its compression is not deflate");
    if (is_stored ? e->size != packed.size : e->size / DEFLATE_BEST_RATIO > packed.size)
        return status_corrupt("its size is damaged");
    char *bytes;
    TRY_NEW(bytes, arena, e->size);
    if (is_stored) mem_copy(bytes, packed.data, packed.size);
    else TRY(inflate_exactly(packed, bytes, e->size));
    if (crc32_z(0, (const Bytef *)bytes, e->size) != e->checksum)
        return status_corrupt("its checksum is wrong");
    *out = (str){bytes, e->size};
    return NULL;
}

static tufa_status *check_total(bytes_reader directory) {
    for (uint64_t left = LIMIT_INFLATED_ARCHIVE_BYTES; bytes_left(&directory);) {
        entry e = {0};
        TRY(read_entry(&directory, &e), "the archive's directory");
        REQUIRE(e.size <= left, "the archive inflates to over the limit of %" PRId64 " bytes",
                LIMIT_INFLATED_ARCHIVE_BYTES);
        left -= e.size;
    }
    return NULL;
}

tufa_status *zip_read(str archive, mem_arena *arena, zip_members *out) {
    bytes_reader directory;
    TRY(find_directory(archive, &directory));
    TRY(check_total(directory));
    /* Members that shared their data could make a small file unpack without bound. */
    for (size_t unclaimed = archive.size; bytes_left(&directory);) {
        entry e = {0};
        str packed = {0};
        zip_member member;
        TRY(read_entry(&directory, &e), "the archive's directory");
        TRY_ALLOC(member.name = arena_copy(arena, e.name.data, e.name.size));
        TRY(find_data(archive, &e, &packed), "%s", member.name);
        if (packed.size > unclaimed) return status_corrupt("the archive's members overlap");
        unclaimed -= packed.size;
        TRY(unpack(&e, packed, arena, &member.bytes), "%s", member.name);
        TRY(LIST_PUSH(arena, out, member));
    }
    return NULL;
}
