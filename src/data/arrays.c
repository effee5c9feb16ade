#include "data/arrays.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "data/npy.h"
#include "data/npz.h"
#include "data/output.h"

static tufa_status *read_open_file(const file *f, mem_arena *arena, array_list *out) {
    char first[8];
    str start = {first, (size_t)int_min(sizeof first, (int64_t)f->size)}, bytes;
    TRY(file_read_at(f, 0, first, start.size));
    if (npz_recognise(start)) {
        TRY(npz_read(f, arena, out), "%s", f->path);
        return NULL;
    }
    REQUIRE(npy_recognise(start),
            "%s: not a .npy or .npz file; numpy.save and numpy.savez write them", f->path);
    tufa_tensor array;
    TRY(file_read_all(f, arena, &bytes));
    TRY(npy_decode(bytes, arena, &array), "%s", f->path);
    return LIST_PUSH(arena, out, array);
}

tufa_status *arrays_read(const char *path, mem_arena *arena, array_list *out) {
    file *f;
    TRY(file_open(path, &f));
    tufa_status *error = read_open_file(f, arena, out);
    object_release(f);
    return error;
}

arrays_format arrays_format_of(const char *path) {
    const char *extension = strrchr(path, '.');
    if (!extension || strchr(extension, '/') || !strcmp(extension, ".npz")) return ARRAYS_NPZ;
    return strcmp(extension, ".npy") ? ARRAYS_UNKNOWN : ARRAYS_NPY;
}

tufa_status *arrays_check_writable(const char *path, size_t count) {
    arrays_format format = arrays_format_of(path);
    REQUIRE(format != ARRAYS_UNKNOWN, "%s: the name must end in .npz or .npy", path);
    REQUIRE(format != ARRAYS_NPY || count == 1,
            "%s: a .npy file holds one array, and there are %zu; name an .npz file", path, count);
    return output_check(path);
}

static tufa_status *write_image(const char *path, const npy_image *image) {
    FILE *stream = fopen(path, "wbe");
    if (!stream) return status_from_errno(errno);
    bool written = fwrite(image->header.data, image->header.size, 1, stream) &&
                   (!image->body.size || fwrite(image->body.data, image->body.size, 1, stream));
    return !fclose(stream) && written ? NULL : status_from_errno(errno);
}

static tufa_status *write_npy(const char *path, const void *context) {
    const array_list *arrays = context;
    mem_arena arena = {0};
    npy_image image;
    tufa_status *error = npy_encode(&arrays->items[0], &arena, &image);
    if (!error) error = write_image(path, &image);
    arena_free(&arena);
    return error;
}

static tufa_status *write_npz(const char *path, const void *arrays) {
    return npz_write(path, arrays);
}

tufa_status *arrays_write(const char *path, const array_list *arrays) {
    TRY(arrays_check_writable(path, arrays->count));
    return output_replace(path, arrays_format_of(path) == ARRAYS_NPY ? write_npy : write_npz,
                          arrays);
}
