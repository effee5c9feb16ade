#include "data/arrays.h"

#include "base/file.h"
#include "data/npy.h"
#include "data/output.h"
#include "data/zip.h"

/* An .npz file is a zip archive with a member for each array: its name, and this. */
#define SUFFIX ".npy"

static tufa_status *decode_npz(str archive, mem_arena *arena, array_list *out) {
    zip_members members = {0};
    TRY(zip_read(archive, arena, &members));
    LIST_EACH(member, &members) {
        str name = str_of(member->name);
        if (str_ends_with(name, str_of(SUFFIX))) name.size -= strlen(SUFFIX);
        tufa_tensor array;
        TRY(npy_decode(member->bytes, arena, &array), "array \"%.*s\"", STR_ARGS(name));
        TRY_ALLOC(array.name = arena_copy(arena, name.data, name.size));
        TRY(LIST_PUSH(arena, out, array));
    }
    return NULL;
}

static tufa_status *decode_npy(str bytes, mem_arena *arena, array_list *out) {
    tufa_tensor array;
    TRY(npy_decode(bytes, arena, &array));
    return LIST_PUSH(arena, out, array);
}

static tufa_status *read_open_file(const file *f, mem_arena *scratch, mem_arena *arena,
                                   array_list *out) {
    char first[8];
    str start = {first, (size_t)int_min(sizeof first, (int64_t)f->size)}, bytes;
    TRY(file_read_at(f, 0, first, start.size));
    bool is_npy = npy_recognise(start);
    REQUIRE(is_npy || zip_recognise(start),
            "%s: not a .npy or .npz file; numpy.save and numpy.savez write them", f->path);
    TRY(file_read_all(f, is_npy ? arena : scratch, &bytes));
    TRY((is_npy ? decode_npy : decode_npz)(bytes, arena, out), "%s", f->path);
    return NULL;
}

tufa_status *arrays_read(const char *path, mem_arena *arena, array_list *out) {
    file *f;
    TRY(file_open(path, &f));
    mem_arena scratch = {0};
    tufa_status *error = read_open_file(f, &scratch, arena, out);
    arena_free(&scratch);
    object_release(f);
    return error;
}

arrays_format arrays_format_of(const char *path) {
    const char *extension = strrchr(path, '.');
    if (!extension || strchr(extension, '/') || !strcmp(extension, ".npz")) return ARRAYS_NPZ;
    return strcmp(extension, SUFFIX) ? ARRAYS_UNKNOWN : ARRAYS_NPY;
}

tufa_status *arrays_check_writable(const char *path, size_t count) {
    arrays_format format = arrays_format_of(path);
    REQUIRE(format != ARRAYS_UNKNOWN, "%s: the name must end in .npz or .npy", path);
    REQUIRE(format != ARRAYS_NPY || count == 1,
            "%s: a .npy file holds one array, and there are %zu; name an .npz file", path, count);
    return output_check(path);
}

static tufa_status *write_npy(FILE *stream, const void *context) {
    const array_list *arrays = context;
    mem_arena arena = {0};
    npy_image image;
    tufa_status *error = npy_encode(&arrays->items[0], &arena, &image);
    if (!error) fwrite(image.header.data, 1, image.header.size, stream);
    if (!error && image.body.size) fwrite(image.body.data, 1, image.body.size, stream);
    arena_free(&arena);
    return error;
}

static tufa_status *write_members(zip_writer *zip, const array_list *arrays, mem_arena *scratch) {
    LIST_EACH(array, arrays) {
        npy_image image;
        const char *name;
        TRY(npy_encode(array, scratch, &image), "array \"%s\"", array->name);
        TRY_ALLOC(name = arena_printf(scratch, "%s" SUFFIX, array->name));
        TRY(zip_add(zip, name, (str[]){image.header, image.body}, 2), "array \"%s\"", array->name);
        arena_free(scratch);
    }
    return zip_finish(zip);
}

static tufa_status *write_npz(FILE *stream, const void *arrays) {
    zip_writer zip = {.stream = stream};
    mem_arena scratch = {0};
    tufa_status *error = write_members(&zip, arrays, &scratch);
    arena_free(&scratch);
    text_free(&zip.directory);
    return error;
}

tufa_status *arrays_write(const char *path, const array_list *arrays) {
    TRY(arrays_check_writable(path, arrays->count));
    return output_replace(path, arrays_format_of(path) == ARRAYS_NPY ? write_npy : write_npz,
                          arrays);
}
