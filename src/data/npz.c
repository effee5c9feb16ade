#include "data/npz.h"

#include <errno.h>
#include <unzip.h>
#include <zip.h>

#include "data/npy.h"

#define SUFFIX ".npy"

enum {
    CHUNK = 1 << 30, /* minizip counts bytes in an int */
    DEFLATE_BEST_RATIO = 1032,
    FLAG_ENCRYPTED = 1 << 0,
    FLAG_UTF8 = 1 << 11,
};

bool npz_recognise(str bytes) { return str_starts_with(bytes, str_of("PK")); }

typedef struct {
    unzFile zip;
    mem_arena *arena;
    uint64_t allowance; /* the most bytes that the members not yet read could truly hold */
} npz_reader;

static tufa_status *damaged(void) { return status_corrupt("the archive is cut short or damaged"); }

static unsigned chunk_of(size_t left) { return left < CHUNK ? (unsigned)left : CHUNK; }

static tufa_status *read_member(npz_reader *r, const unz_file_info64 *info, str *out) {
    REQUIRE(!(info->flag & FLAG_ENCRYPTED), "it is encrypted");
    REQUIRE(info->compression_method == 0 || info->compression_method == Z_DEFLATED,
            "its compression is not numpy's; use numpy.savez or numpy.savez_compressed");
    size_t size = info->uncompressed_size;
    if (size > r->allowance || unzOpenCurrentFile(r->zip) != UNZ_OK) return damaged();
    r->allowance -= size;
    char *bytes;
    TRY_NEW(bytes, r->arena, size);
    for (size_t done = 0; done < size;) {
        int got = unzReadCurrentFile(r->zip, bytes + done, chunk_of(size - done));
        if (got <= 0) return damaged();
        done += (size_t)got;
    }
    if (unzCloseCurrentFile(r->zip) != UNZ_OK) return status_corrupt("its checksum is wrong");
    *out = (str){bytes, size};
    return NULL;
}

static tufa_status *read_array(npz_reader *r, array_list *out) {
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(r->zip, &info, NULL, 0, NULL, 0, NULL, 0)) return damaged();
    char *name;
    TRY_NEW(name, r->arena, info.size_filename + 1);
    if (unzGetCurrentFileInfo64(r->zip, NULL, name, info.size_filename, NULL, 0, NULL, 0))
        return damaged();
    if (str_ends_with(str_of(name), str_of(SUFFIX))) *strrchr(name, '.') = '\0';
    str bytes;
    tufa_tensor array;
    TRY(read_member(r, &info, &bytes), "array \"%s\"", name);
    TRY(npy_decode(bytes, r->arena, &array), "array \"%s\"", name);
    array.name = name;
    return LIST_PUSH(r->arena, out, array);
}

static tufa_status *read_arrays(npz_reader *r, array_list *out) {
    unz_global_info64 archive;
    if (unzGetGlobalInfo64(r->zip, &archive) || !archive.number_entry) return damaged();
    for (uint64_t i = 0; i < archive.number_entry; i++) {
        if (i ? unzGoToNextFile(r->zip) : unzGoToFirstFile(r->zip)) return damaged();
        TRY(read_array(r, out));
    }
    return NULL;
}

/* minizip cannot open an archive of nothing, which is its closing record alone. */
static tufa_status *is_empty(const file *f, bool *out) {
    static const char empty[22] = "PK\5\6";
    char bytes[sizeof empty] = {0};
    if (f->size == sizeof empty) TRY(file_read_at(f, 0, bytes, sizeof bytes));
    *out = !memcmp(bytes, empty, sizeof empty);
    return NULL;
}

tufa_status *npz_read(const file *f, mem_arena *arena, array_list *out) {
    bool empty;
    TRY(is_empty(f, &empty));
    if (empty) return NULL;
    npz_reader reader = {unzOpen64(f->path), arena, f->size * DEFLATE_BEST_RATIO};
    if (!reader.zip) return damaged();
    tufa_status *error = read_arrays(&reader, out);
    unzClose(reader.zip);
    return error;
}

static tufa_status *written(int result) {
    return result == ZIP_OK ? NULL : status_from_errno(result == ZIP_ERRNO ? errno : EIO);
}

static tufa_status *write_bytes(zipFile zip, str bytes) {
    for (size_t done = 0; done < bytes.size; done += CHUNK)
        TRY(written(zipWriteInFileInZip(zip, bytes.data + done, chunk_of(bytes.size - done))));
    return NULL;
}

static tufa_status *write_array(zipFile zip, const tufa_tensor *array, mem_arena *arena) {
    npy_image image;
    TRY(npy_encode(array, arena, &image));
    const char *name;
    TRY_ALLOC(name = arena_printf(arena, "%s" SUFFIX, array->name));
    REQUIRE(strlen(name) <= UINT16_MAX, "its name is too long for an archive");
    /* A fixed date, so that equal arrays give equal files. */
    const zip_fileinfo info = {.tmz_date = {.tm_year = 1980, .tm_mday = 1}};
    bool is_large = image.header.size + image.body.size >= UINT32_MAX;
    TRY(written(zipOpenNewFileInZip4_64(zip, name, &info, NULL, 0, NULL, 0, NULL, 0, 0, 0, 0, 0, 0,
                                        NULL, 0, 0, FLAG_UTF8, is_large)));
    TRY(write_bytes(zip, image.header));
    TRY(write_bytes(zip, image.body));
    return written(zipCloseFileInZip(zip));
}

static tufa_status *write_arrays(zipFile zip, const array_list *arrays, mem_arena *arena) {
    LIST_EACH(array, arrays) {
        TRY(write_array(zip, array, arena), "array \"%s\"", array->name);
        arena_free(arena);
    }
    return NULL;
}

tufa_status *npz_write(const char *path, const array_list *arrays) {
    zipFile zip = zipOpen64(path, APPEND_STATUS_CREATE);
    if (!zip) return status_from_errno(errno);
    mem_arena arena = {0};
    tufa_status *error = write_arrays(zip, arrays, &arena);
    arena_free(&arena);
    int closed = zipClose(zip, NULL);
    return error ? error : written(closed);
}
