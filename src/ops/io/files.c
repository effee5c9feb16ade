#include "ops/io/files.h"

#include "base/file.h"

tufa_status *file_grant_feeds(file_grant *grant, const tensor *in, int count, mem_arena *arena) {
    for (int i = 0; i < count; i++) {
        if (in[i].dtype != TUFA_STRING) continue;
        TRY(arena_hold(arena, in[i].owner));
        TRY(LIST_PUSH(arena, &grant->fed, (attr_strings){in[i].count, in[i].data}));
    }
    return NULL;
}

static bool skip(str *s, const char *word) {
    if (!str_starts_with(*s, str_of(word))) return false;
    *s = str_slice(*s, strlen(word), s->size);
    return true;
}

static void skip_any(str *s, const char *characters) {
    while (s->size && *s->data && strchr(characters, *s->data)) *s = str_slice(*s, 1, s->size);
}

/* A Saver writes "PREFIX_temp/part-00000-of-00001", and older ones put an id after "_temp". */
static bool is_shard_of(str path, str prefix) {
    if (!prefix.size || !str_starts_with(path, prefix)) return false;
    str rest = str_slice(path, prefix.size, path.size);
    if (skip(&rest, "_temp")) {
        skip_any(&rest, "_0123456789abcdef");
        if (!skip(&rest, "/part")) return false;
    }
    if (skip(&rest, "-")) {
        skip_any(&rest, "0123456789");
        if (!skip(&rest, "-of-")) return false;
        skip_any(&rest, "0123456789");
    }
    return !rest.size;
}

bool files_are_granted(const op_call *call, str path) {
    const file_grant *grant = call->env->grant;
    const ir_origin *origin = &call->op->origin;
    if (!grant) return false;
    if (origin->node && !origin->function && grant->is_own(grant->context, origin->node))
        return true;
    LIST_EACH(fed, &grant->fed)
        for (int64_t i = 0; i < fed->count; i++)
            if (is_shard_of(path, fed->items[i])) return true;
    return false;
}

tufa_status *files_path(const op_call *call, str path, const char **out) {
    TRY_ALLOC(*out = arena_copy(call->scratch, path.data, path.size));
    REQUIRE(strlen(*out) == path.size, "filename holds a NUL byte");
    return NULL;
}

tufa_status *files_path_to_write(const op_call *call, str path, const char **out) {
    TRY(files_path(call, path, out));
    if (files_are_granted(call, path)) return file_make_parents(*out);
    return status_new(TUFA_PERMISSION_DENIED,
                      "%s: a model may not write files, except at a path that a program feeds it "
                      "through libtensorflow's API",
                      *out);
}

const char *files_readable(const op_call *call, str path) {
    return files_are_granted(call, path) ? "/" : call->env->folder;
}

tufa_status *files_read(const op_call *call, const char *path, str *out) {
    file *f;
    TRY(file_open_within(files_readable(call, str_of(path)), path, &f));
    tufa_status *error = op_check_room(call, f->size);
    if (!error) error = file_read_all(f, call->scratch, out);
    object_release(f);
    return error;
}
