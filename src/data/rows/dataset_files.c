/* Rows that are files: pictures, sound, or any bytes for a string. */
#include "base/file.h"
#include "data/example.h"
#include "data/rows/dataset_state.h"
#include "data/wav.h"

/* The feature that takes a file: the only string, or else the only one that is required. */
static const field *feature_for_files(const field *input) {
    for (int only_required = 0; only_required <= 1; only_required++) {
        const field *found = NULL;
        size_t count = 0;
        for (const field *f = input->features; f < input->features + input->feature_count; f++)
            if (f->dtype == TUFA_STRING && !(only_required && f->is_optional)) found = f, count++;
        if (count == 1) return found;
    }
    return NULL;
}

static tufa_status *plan_strings(field *f, const media_options *media, text *choice) {
    REQUIRE(
        !media->width && !media->mean.count && !media->scale.count && !media->colours,
        "input \"%s\" takes a file's bytes, so --size, --mean, --scale and --colors do not apply",
        f->name);
    const field *feature = f->feature_count ? feature_for_files(f) : NULL;
    REQUIRE(feature || !f->feature_count,
            "input \"%s\" takes tf.Example, and has no single string feature to hold a file; "
            "give it a table of its features",
            f->name);
    REQUIRE(field_fits(&f->shape, &SHAPE_SCALAR, &(tensor_shape){0}),
            "input \"%s\" is %s, which one file does not fill", f->name, SHAPE_TEXT(&f->declared));
    tensor_shape row = f->shape;
    field_fits(&row, &SHAPE_SCALAR, &f->shape);
    text_printf(choice, "each file's bytes are one string of \"%s\"", (feature ?: f)->name);
    return NULL;
}

/* That of the first file that can be read. */
static tufa_status *find_rate(dataset *d, int64_t *rate) {
    tufa_status *first_error = NULL;
    for (size_t i = 0; !*rate && i < d->paths.count; i++) {
        mem_arena scratch = {0};
        str bytes;
        wav_audio audio = {0};
        tufa_status *error = d->cursor.in ? stream_peek_all(d->cursor.in, &bytes)
                                          : file_read_path(d->paths.items[i], &scratch, &bytes);
        if (!error) error = wav_parse(bytes, &audio);
        arena_free(&scratch);
        if (!error) *rate = audio.rate;
        else if (first_error) tufa_status_free(error);
        else first_error = dataset_blame(&(dataset_row){.path = d->paths.items[i]}, error);
    }
    if (!*rate) return first_error;
    tufa_status_free(first_error);
    return NULL;
}

static tufa_status *plan(dataset *d, text *choice) {
    media_options media = d->options->media;
    if (d->kind == KIND_FILES) return plan_strings(d->only_input, &media, choice);
    if (d->kind == KIND_PICTURE) return picture_plan(d->only_input, &media, &d->media, choice);
    TRY(find_rate(d, &media.rate));
    return sound_plan(d->only_input, &media, &d->media, choice);
}

tufa_status *dataset_open_files(dataset *d) {
    REQUIRE(
        d->only_input,
        "the model takes several inputs, and a file gives one; name it with --input NAME=%s, and "
        "give the others with --input or --const",
        d->paths.items[0]);
    LIST_EACH(name, &d->options->keep)
        REQUIRE(!strcmp(*name, "path"), "--keep %s: files have no columns; their rows have a path",
                *name);
    /* A regular file is read as it is, and not inflated. */
    if (file_kind_of(d->paths.items[0]) == FILE_REGULAR) {
        stream_close(d->cursor.in);
        d->cursor.in = NULL;
    }
    LIST_EACH(f, &d->fields) f->is_unfed = f != d->only_input;
    if (d->options->names_files) TRY(dataset_add_string(d, FIELD_PATH, "path"));
    text choice = {0};
    tufa_status *error = plan(d, &choice);
    if (d->kind == KIND_FILES && d->paths.count == 1 && !d->options->kind)
        text_add(&choice, "; for a row from each line, say --as lines");
    if (!error) dataset_tell(d, "%s", text_cstr(&choice));
    text_free(&choice);
    return error;
}

static tufa_status *add_bytes(const field *input, str bytes, row_scratch *scratch,
                              field_values *out) {
    if (!input->feature_count) return field_add_string(out, bytes);
    scratch->example.size = 0;
    example_put(&scratch->example, str_of(feature_for_files(input)->name), TUFA_STRING, &bytes, 1);
    TRY(example_finish(&scratch->example, &scratch->arena, &bytes));
    return field_add_string(out, bytes);
}

static tufa_status *decode_media(dataset *d, const dataset_row *row, mem_arena *arena,
                                 field_values *out) {
    str bytes = row->record;
    const char *warning = NULL;
    if (!bytes.data) TRY(file_read_path(row->path, arena, &bytes));
    REQUIRE(bytes.size, "the file is empty");
    REQUIRE(paths_kind_by_content(bytes, &warning) != KIND_FOREIGN, "%s", warning);
    TRY((d->kind == KIND_PICTURE ? picture_read : sound_read)(&d->media, bytes, arena, out,
                                                              &warning));
    if (warning) dataset_warn(d, row, warning);
    return NULL;
}

tufa_status *dataset_decode_file(dataset *d, const dataset_row *row, row_scratch *scratch,
                                 field_values *values) {
    field_values *out = &values[d->only_input - d->fields.items];
    if (d->kind == KIND_FILES) {
        str bytes = row->record;
        if (!bytes.data) TRY(file_read_path(row->path, &scratch->arena, &bytes));
        return add_bytes(d->only_input, bytes, scratch, out);
    }
    mem_arena arena = {0};
    tufa_status *error = decode_media(d, row, &arena, out);
    arena_free(&arena);
    return error;
}
