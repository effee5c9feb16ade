#include "export/settings.h"

#include "base/size.h"
#include "base/suggest.h"

/* `field` is the row's own, and `value` lasts as long as the arena. */
typedef tufa_status *setter(void *field, mem_arena *arena, const char *value);

static tufa_status *set_flag(void *field, mem_arena *arena, const char *value) {
    (void)arena;
    int choice = str_find_word("false true", str_of(value));
    REQUIRE(choice >= 0, "expected true or false");
    *(bool *)field = choice;
    return NULL;
}

static tufa_status *add_string(void *field, mem_arena *arena, const char *value) {
    return LIST_PUSH(arena, (string_list *)field, value);
}

static tufa_status *add_shape(void *field, mem_arena *arena, const char *value) {
    const char *equals = strrchr(value, '=');
    export_shape wanted = {0};
    if (equals) TRY_ALLOC(wanted.input = arena_copy(arena, value, (size_t)(equals - value)));
    for (str rest = str_of(equals ? equals + 1 : value), word; str_next(&rest, ',', &word);) {
        int64_t dim = DIM_UNKNOWN;
        REQUIRE(str_find_word("? -1 None", word) >= 0 || (str_to_int(word, &dim) && dim >= 0),
                "expected NAME=1,224,224,3, with ? for a dimension that stays open");
        TRY(shape_append(&wanted.shape, dim));
    }
    TRY(shape_check(&wanted.shape));
    return LIST_PUSH(arena, (__typeof__(((export_settings *)0)->shapes) *)field, wanted);
}

static tufa_status *set_quantization(void *field, mem_arena *arena, const char *value) {
    (void)arena;
    int choice;
    TRY(suggest_choose("float16 dynamic int8 int16", value, &choice));
    *(export_quantization *)field = EXPORT_FLOAT16 + choice;
    return NULL;
}

static tufa_status *set_port_type(void *field, mem_arena *arena, const char *value) {
    static const tufa_dtype dtypes[] = {TUFA_NO_DTYPE, TUFA_I8, TUFA_U8, TUFA_I16};
    (void)arena;
    int choice;
    TRY(suggest_choose("float32 int8 uint8 int16", value, &choice));
    *(tufa_dtype *)field = dtypes[choice];
    return NULL;
}

static tufa_status *set_share(void *field, mem_arena *arena, const char *value) {
    (void)arena;
    double share;
    REQUIRE(size_parse_share(value, &share) && share > 0,
            "expected a share above zero, such as 0.02 or 2%%");
    *(double *)field = share;
    return NULL;
}

static tufa_status *add_foreign_op(void *field, mem_arena *arena, const char *value) {
    str rest = str_of(value), name = {0};
    tufa_dtype *dtypes;
    export_foreign_op op = {0};
    str_next(&rest, '=', &name);
    REQUIRE(name.size, "expected the name of an op, or '*' for any");
    TRY_ALLOC(op.name = arena_copy(arena, name.data, name.size));
    TRY_NEW(dtypes, arena, rest.size);
    for (str word; str_next(&rest, ',', &word); op.dtypes.count++)
        REQUIRE((dtypes[op.dtypes.count] = dtype_from_name(word)),
                "expected the dtypes of the op's outputs, as in NAME=float32,int32");
    op.dtypes.items = dtypes;
    return LIST_PUSH(arena, (export_foreign_ops *)field, op);
}

static tufa_status *set_target(void *field, mem_arena *arena, const char *value) {
    (void)arena;
    int choice;
    TRY(suggest_choose("gpu micro", value, &choice));
    *(export_target *)field = TARGET_GPU + choice;
    return NULL;
}

typedef struct {
    const char *name;
    setter *set;
    size_t offset;
} setting;

#define SETTING(name, set, field) \
    { name, set, offsetof(export_settings, field) }

static const setting settings[] = {
    SETTING("feed", add_string, feeds),
    SETTING("fetch", add_string, fetches),
    SETTING("shape", add_shape, shapes),
    SETTING("quantize", set_quantization, quantization),
    SETTING("input-type", set_port_type, input_type),
    SETTING("output-type", set_port_type, output_type),
    SETTING("integer-only", set_flag, integer_only),
    SETTING("keep-float", add_string, keep_float),
    SETTING("max-error", set_share, max_error),
    SETTING("allow-float32", set_flag, allows_float32),
    SETTING("sparse", set_flag, is_sparse),
    SETTING("flex-op", add_foreign_op, flex_ops),
    SETTING("custom-op", add_foreign_op, custom_ops),
    SETTING("target", set_target, target),
    SETTING("on-gpu", add_string, on_gpu),
    SETTING("on-cpu", add_string, on_cpu),
    SETTING("no-check", set_flag, skips_check),
};

static const setting *find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!strcmp(name, settings[i].name)) return &settings[i];
    return NULL;
}

bool export_has_setting(const char *name) { return find(name); }

tufa_status *export_set(export_settings *s, mem_arena *arena, const char *name, const char *value) {
    const setting *row = find(name);
    REQUIRE(row, "there is no such setting");
    TRY_ALLOC(value = arena_strdup(arena, value));
    return row->set((char *)s + row->offset, arena, value);
}

void export_list_settings(text *out) {
    for (size_t i = 0; i < COUNT_OF(settings); i++) text_printf(out, " %s", settings[i].name);
}
