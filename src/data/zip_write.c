/* Sizes and offsets always take their zip64 form, so that large archives are no special case. */
#include <zlib.h>

#include "data/zip.h"
#include "data/zip_format.h"

enum { VERSION_ZIP64 = 45, FIRST_DATE = 1 << 5 | 1 /* 1 January 1980 */, END64_SIZE = 56 };

typedef struct {
    size_t size;
    uint64_t value;
} field;

static void put_fields(text *out, const char *mark, const field *fields, size_t count) {
    text_add(out, mark);
    for (const field *f = fields; f < fields + count; f++)
        for (size_t i = 0; i < f->size; i++)
            text_append(out, &(char){(char)(f->value >> 8 * i)}, 1);
}

#define PUT_RECORD(out, mark, ...) \
    put_fields(out, mark, (const field[]){__VA_ARGS__}, COUNT_OF(((const field[]){__VA_ARGS__})))

void zip_write(zip_writer *w, str bytes) {
    if (bytes.size) w->offset += fwrite(bytes.data, 1, bytes.size, w->stream);
}

typedef struct {
    const char *name;
    uint64_t checksum, size, offset;
} member;

/* The directory's entry repeats the local header, and adds where that is. */
static void put_header(text *out, const member *m, bool in_directory) {
    uint64_t wide_size = in_directory ? 24 : 16;
    PUT_RECORD(out, in_directory ? ZIP_ENTRY : ZIP_LOCAL, {in_directory ? 2 : 0, VERSION_ZIP64},
               {2, VERSION_ZIP64}, {2, ZIP_UTF8}, {2, ZIP_STORED}, {2, 0}, {2, FIRST_DATE},
               {4, m->checksum}, {4, UINT32_MAX}, {4, UINT32_MAX}, {2, strlen(m->name)},
               {2, 4 + wide_size});
    if (in_directory) PUT_RECORD(out, "", {2, 0}, {8, 0}, {4, UINT32_MAX});
    PUT_RECORD(out, m->name, {2, ZIP_EXTRA64}, {2, wide_size}, {8, m->size}, {8, m->size},
               {in_directory ? 8 : 0, m->offset});
}

void zip_measure(zip_extent *extent, str bytes) {
    if (bytes.size)
        extent->checksum = crc32_z(extent->checksum, (const Bytef *)bytes.data, bytes.size);
    extent->size += bytes.size;
}

tufa_status *zip_begin(zip_writer *w, const char *name, zip_extent extent) {
    REQUIRE(strlen(name) <= UINT16_MAX, "its name is too long for an archive");
    member m = {name, extent.checksum, extent.size, w->offset};
    text header = {0};
    put_header(&header, &m, false);
    zip_write(w, text_str(&header));
    tufa_status *error = text_status(&header);
    text_free(&header);
    put_header(&w->directory, &m, true);
    w->count++;
    return error;
}

tufa_status *zip_add(zip_writer *w, const char *name, const str *parts, size_t part_count) {
    zip_extent extent = {0};
    for (size_t i = 0; i < part_count; i++) zip_measure(&extent, parts[i]);
    TRY(zip_begin(w, name, extent));
    for (size_t i = 0; i < part_count; i++) zip_write(w, parts[i]);
    return NULL;
}

tufa_status *zip_finish(zip_writer *w) {
    text *out = &w->directory;
    uint64_t size = out->size, count = w->count, start = w->offset;
    /* numpy knows an archive of nothing only by the plain closing record at its start. */
    uint64_t see_zip64 = count ? UINT32_MAX : 0;
    if (count) {
        PUT_RECORD(out, ZIP_END64, {8, END64_SIZE - 12}, {2, VERSION_ZIP64}, {2, VERSION_ZIP64},
                   {8, 0}, {8, count}, {8, count}, {8, size}, {8, start});
        PUT_RECORD(out, ZIP_LOCATOR, {4, 0}, {8, start + size}, {4, 1});
    }
    PUT_RECORD(out, ZIP_END, {4, 0}, {2, see_zip64}, {2, see_zip64}, {4, see_zip64}, {4, see_zip64},
               {2, 0});
    zip_write(w, text_str(out));
    return text_status(out);
}
