#include <math.h>

#include "api/handles.h"
#include "base/size.h"
#include "base/suggest.h"

tufa_status *tufa_options_new(tufa_options **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    return NULL;
}

void tufa_options_free(tufa_options *options) {
    if (options) arena_free(&options->arena);
    mem_free(options);
}

void tufa_options_set_interrupt(tufa_options *options, tufa_interrupt *interrupt, void *context) {
    if (options) options->model.interrupt = (caps_interrupt){interrupt, context};
}

static tufa_status *set_tags(tufa_options *options, const char *value) {
    TRY_ALLOC(options->model.import.tags = arena_strdup(&options->arena, value));
    return NULL;
}

static tufa_status *set_readable(tufa_options *options, const char *value) {
    TRY_ALLOC(options->model.import.readable = arena_strdup(&options->arena, value));
    return NULL;
}

static tufa_status *set_signature(tufa_options *options, const char *value) {
    string_list *all = &options->export.signatures;
    TRY_ALLOC(value = arena_strdup(&options->arena, value));
    options->model.signature = all->count || !strcmp(value, "*") ? NULL : value;
    return LIST_PUSH(&options->arena, all, value);
}

static tufa_status *parse_count(const char *value, int *out) {
    int64_t count;
    REQUIRE(str_to_int(str_of(value), &count) && count >= 1 && count <= LIMIT_THREADS,
            "expected a whole number from 1 to %d", LIMIT_THREADS);
    *out = (int)count;
    return NULL;
}

static tufa_status *set_threads(tufa_options *options, const char *value) {
    return parse_count(value, &options->model.threads);
}

static tufa_status *set_devices(tufa_options *options, const char *value) {
    return parse_count(value, &options->model.devices);
}

static tufa_status *set_reference(tufa_options *options, const char *value) {
    int choice = str_find_word("false true", str_of(value));
    REQUIRE(choice >= 0, "expected true or false");
    options->model.reference = choice;
    return NULL;
}

static tufa_status *set_max_memory(tufa_options *options, const char *value) {
    int64_t size;
    TRY(size_parse(value, &size));
    options->model.max_memory = (size_t)size;
    return NULL;
}

static tufa_status *set_timeout(tufa_options *options, const char *value) {
    double seconds;
    REQUIRE(str_to_double(str_of(value), &seconds) && seconds > 0 &&
                seconds <= LIMIT_TIMEOUT_SECONDS,
            "expected a positive number of seconds, up to %d", LIMIT_TIMEOUT_SECONDS);
    options->model.timeout_ns = (int64_t)ceil(seconds * 1e9);
    return NULL;
}

static tufa_status *add_constant(tufa_options *options, const char *value) {
    REQUIRE(strchr(value, '='), "expected NAME=VALUE");
    TRY_ALLOC(value = arena_strdup(&options->arena, value));
    return LIST_PUSH(&options->arena, &options->constants, value);
}

static const struct {
    const char *name;
    tufa_status *(*set)(tufa_options *options, const char *value);
} settings[] = {
    {"tags", set_tags},           {"signature", set_signature},   {"threads", set_threads},
    {"reference", set_reference}, {"max-memory", set_max_memory}, {"timeout", set_timeout},
    {"const", add_constant},      {"allow-read", set_readable},   {"devices", set_devices},
};

tufa_status *tufa_options_set(tufa_options *options, const char *name, const char *value) {
    REQUIRE(options && name && value, "tufa_options_set was passed NULL");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strcmp(name, settings[i].name)) continue;
        TRY(settings[i].set(options, value), "%s \"%s\"", name, value);
        return NULL;
    }
    if (export_has_setting(name)) {
        TRY(export_set(&options->export, &options->arena, name, value), "%s \"%s\"", name, value);
        return NULL;
    }
    text names = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) text_printf(&names, " %s", settings[i].name);
    export_list_settings(&names);
    const suggestion near = suggest_among(text_cstr(&names), name);
    tufa_status *error = text_status(&names)
                             ?: status_invalid("there is no option \"%s\"%s; choose one of:%s",
                                               name, near.hint, text_cstr(&names));
    text_free(&names);
    return error;
}
