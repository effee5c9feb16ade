#include "cli/choices.h"

#include <math.h>

#include "base/file.h"
#include "cli/progress.h"

/* Every piece between commas, of every use of the flag. */
static tufa_status *pieces_of(cli_args *args, cli_flag flag, path_list *out) {
    LIST_EACH(value, &args->values[flag]) {
        REQUIRE(**value, "--%s needs a value", flag_name(args, flag));
        for (str rest = str_of(*value), piece; str_next(&rest, ',', &piece);) {
            piece = number_trim(piece);
            TRY_ALLOC(piece.data = arena_copy(&args->arena, piece.data, piece.size));
            TRY(LIST_PUSH(&args->arena, out, piece.data));
        }
    }
    return NULL;
}

static tufa_status *parse_numbers(cli_args *args, cli_flag flag, media_numbers *out) {
    path_list pieces = {0};
    TRY(pieces_of(args, flag, &pieces));
    LIST_EACH(piece, &pieces) {
        str below = str_of(*piece), above = below;
        double top, bottom = 1;
        str_next(&below, '/', &above);
        REQUIRE(out->count < MEDIA_CHANNELS && str_to_double(above, &top) &&
                    (!strchr(*piece, '/') || str_to_double(below, &bottom)) &&
                    isfinite((float)(top / bottom)),
                "--%s \"%s\": expected a number such as 127.5 or 1/255, or one for each channel",
                flag_name(args, flag), flag_value(args, flag));
        out->values[out->count++] = (float)(top / bottom);
    }
    return NULL;
}

static tufa_status *parse_size(const char *value, media_options *out) {
    if (!value) return NULL;
    str height = str_of(value), width = height;
    str_next(&height, 'x', &width);
    bool has_height = strchr(value, 'x');
    REQUIRE(str_to_int(width, &out->width) && out->width > 0 && out->width <= LIMIT_IMAGE_SAMPLES &&
                (!has_height || (str_to_int(height, &out->height) && out->height > 0 &&
                                 out->height <= LIMIT_IMAGE_SAMPLES / out->width)),
            "--size \"%s\": expected WIDTHxHEIGHT, such as 224x224, or a number of samples", value);
    return NULL;
}

static tufa_status *parse_media(cli_args *args, media_options *out) {
    int colours;
    TRY(flag_choice(args, FLAG_COLORS, "rgb bgr gray", &colours));
    out->colours = (media_colours)colours;
    TRY(parse_size(flag_value(args, FLAG_SIZE), out));
    TRY(parse_numbers(args, FLAG_MEAN, &out->mean));
    TRY(parse_numbers(args, FLAG_SCALE, &out->scale));
    return flag_count(args, FLAG_RATE, &out->rate);
}

static tufa_status *parse_delimiter(const char *value, char *out) {
    if (!value) return NULL;
    bool is_tab = str_find_word("tab \\t", str_of(value)) >= 0;
    REQUIRE(is_tab || (strlen(value) == 1 && !strchr("\"\r\n", *value)),
            "--delimiter \"%s\": expected one character, or tab", value);
    *out = (char)(is_tab ? '\t' : *value);
    return NULL;
}

tufa_status *choices_of_rows(cli_args *args, dataset_options *out) {
    int kind, header, mark;
    TRY(flag_choice(args, FLAG_AS, "csv json tfrecord lines files", &kind));
    TRY(flag_choice(args, FLAG_HEADER, "yes no", &header));
    TRY(flag_choice(args, FLAG_DECIMAL, "point comma", &mark));
    *out = (dataset_options){.kind = kind, .header = header, .tell = progress_tell};
    out->mark = mark ? MARK_POINT + mark - 1 : MARK_UNKNOWN;
    TRY(parse_delimiter(flag_value(args, FLAG_DELIMITER), &out->delimiter));
    TRY(pieces_of(args, FLAG_KEEP, &out->keep));
    LIST_EACH(value, &args->values[FLAG_MAP])
        REQUIRE(strcspn(*value, "=") < strcspn(*value, ","), "--map \"%s\": expected NAME=COLUMN",
                *value);
    LIST_EACH(value, &args->values[FLAG_FILL])
        REQUIRE(strchr(*value, '=') || number_is_written(str_of(*value), MARK_POINT),
                "--fill \"%s\": expected a number, or NAME=VALUE", *value);
    return parse_media(args, &out->media);
}

static tufa_status *choose_rejects(cli_args *args, result_choices *out) {
    enum { SKIP = 2 };
    int on_error;
    TRY(flag_choice(args, FLAG_ON_ERROR, "stop skip", &on_error));
    out->rejects_path = flag_value(args, FLAG_REJECTS);
    REQUIRE(!out->rejects_path || on_error == SKIP, "--rejects needs --on-error skip");
    if (on_error != SKIP || out->rejects_path) return NULL;
    const char *beside = out->path && file_kind_of(out->path) != FILE_SPECIAL ? out->path : "tufa";
    const char *name = basename(beside), *end = strrchr(name, '.') ?: name + strlen(name);
    TRY_ALLOC(out->rejects_path =
                  arena_printf(&args->arena, "%.*s.rejects.csv", (int)(end - beside), beside));
    return NULL;
}

tufa_status *choices_of_results(cli_args *args, result_choices *out) {
    const char *path = flag_value(args, FLAG_OUTPUT);
    int format;
    TRY(flag_choice(args, FLAG_FORMAT, "csv tsv jsonl", &format));
    *out = (result_choices){.labels_path = flag_value(args, FLAG_LABELS)};
    out->path = path && strcmp(path, "-") ? path : NULL;
    results_format by_name = out->path ? results_format_of(path) : RESULTS_CSV;
    out->format = (results_format)format ?: by_name;
    REQUIRE(
        !path || (*path && out->format),
        "--output \"%s\": the name must end in .csv, .tsv, .jsonl, .npz or .npy, unless --format "
        "is given",
        path);
    REQUIRE(!out->path || !by_name || out->format == by_name || !strchr(basename(path), '.'),
            "--format %s does not suit the name %s", flag_value(args, FLAG_FORMAT), path);
    TRY(flag_count(args, FLAG_TOP, &out->top));
    out->needs_rows = out->top || out->labels_path || flag_value(args, FLAG_SHARD) ||
                      ((path || format) && out->format != RESULTS_NPZ);
    return choose_rejects(args, out);
}

typedef LIST(field *) field_set;

/* By its exact name, or else a folded one. */
static tufa_status *find_field(const field_set *fields, str name, mem_arena *arena, field **out) {
    str wanted, own;
    *out = NULL;
    TRY(names_fold(name, arena, &wanted));
    LIST_EACH(f, fields) {
        TRY(names_fold(str_of((*f)->name), arena, &own));
        if (str_is(name, (*f)->name) || (!*out && str_equal(own, wanted))) *out = *f;
    }
    return NULL;
}

static tufa_status *refuse_name(const char *flag, str name, const field_set *fields) {
    text message = {0};
    text_printf(&message, "--%s: the model takes no \"%.*s\"; it takes", flag, STR_ARGS(name));
    LIST_EACH(f, fields) text_printf(&message, "%s %s", f == fields->items ? "" : ",", (*f)->name);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

/* COLUMN=NAME is understood too, where it can mean nothing else. */
static tufa_status *apply_map(cli_args *args, const field_set *fields) {
    mem_arena *arena = &args->arena;
    path_list pieces = {0};
    field *f = NULL;
    TRY(pieces_of(args, FLAG_MAP, &pieces));
    LIST_EACH(piece, &pieces) {
        const char *column = *piece, *equals = strchr(*piece, '=');
        if (equals) {
            str name = {*piece, (size_t)(equals - *piece)};
            column = equals + 1;
            TRY(find_field(fields, name, arena, &f));
            if (!f) {
                TRY(find_field(fields, str_of(column), arena, &f));
                TRY_ALLOC(column = arena_copy(arena, name.data, name.size));
            }
            if (!f) return refuse_name("map", name, fields);
        }
        if (f) TRY(LIST_PUSH(arena, &f->columns, column));
    }
    return NULL;
}

static tufa_status *apply_fill(const char *setting, const field_set *fields, mem_arena *arena) {
    const char *equals = strchr(setting, '=');
    LIST_EACH(f, fields)
        if (!equals && !(*f)->fill && (*f)->dtype != TUFA_STRING) (*f)->fill = setting;
    if (!equals) return NULL;
    str name = {setting, (size_t)(equals - setting)};
    field *f;
    TRY(find_field(fields, name, arena, &f));
    if (!f) return refuse_name("fill", name, fields);
    f->fill = equals + 1;
    if (f->dtype != TUFA_STRING)
        TRY(number_read(str_of(f->fill), MARK_POINT, f->dtype, &(max_align_t){0}), "--fill %s",
            setting);
    return NULL;
}

tufa_status *choices_for_fields(cli_args *args, field *inputs, size_t count) {
    field_set fields = {0};
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i].feature_count) TRY(LIST_PUSH(&args->arena, &fields, &inputs[i]));
        for (size_t k = 0; k < inputs[i].feature_count; k++)
            TRY(LIST_PUSH(&args->arena, &fields, &inputs[i].features[k]));
    }
    LIST_EACH(setting, &args->values[FLAG_FILL]) TRY(apply_fill(*setting, &fields, &args->arena));
    return apply_map(args, &fields);
}
