/* Reading and writing checkpoints. */
#include <errno.h>
#include <libgen.h>
#include <unistd.h>

#include "base/file.h"
#include "data/output.h"
#include "ops/io/files.h"
#include "ops/ops.h"
#include "ops/string/strings.h"
#include "tensor/weight.h"
#include "wire/checkpoint.h"
#include "wire/checkpoint_write.h"

typedef struct {
    attr_dtypes dtypes;
} checkpoint_attrs;

enum { PREFIX, KEYS, SPECS, FIRST_SAVED };

#define CHECKPOINT_INPUTS                                                          \
    ARG("prefix", DTYPE(STRING)), ARG("tensor_names", DTYPE(STRING), ARG_RANK(1)), \
        ARG("shape_and_slices", DTYPE(STRING), ARG_RANK(1))
#define CHECKPOINT_TENSORS ARG("tensors", 0, ARG_LIST, ARG_DTYPES(checkpoint_attrs, dtypes))

static tufa_status *checkpoint_shape(const op_types *t) {
    int64_t count = ((const checkpoint_attrs *)t->attrs)->dtypes.count;
    REQUIRE(shape_count(&t->in[PREFIX].shape) == 1, "prefix has shape %s, but must be one string",
            SHAPE_TEXT(&t->in[PREFIX].shape));
    for (int i = KEYS; i <= SPECS; i++)
        REQUIRE(t->in[i].shape.dims[0] == count,
                "%s has shape %s, but there are %" PRId64 " dtypes", t->def->inputs.args[i].name,
                SHAPE_TEXT(&t->in[i].shape), count);
    return NULL;
}

/* Sets *out to `room`, or to NULL for a whole tensor. */
static tufa_status *read_part(const op_call *call, int index, checkpoint_part *room,
                              const checkpoint_part **out) {
    str spec = strings_of(&call->in[SPECS])[index];
    *out = spec.size ? room : NULL;
    REQUIRE(!spec.size || checkpoint_parse_part(spec, room), "\"%.*s\" is not a shape and a slice",
            STR_ARGS(spec));
    return NULL;
}

/* ---- Restoring ---- */

static tufa_status *open_checkpoint(const void *context, object **out) {
    const op_call *call = context;
    str prefix = *strings_of(&call->in[PREFIX]);
    const char *path;
    TRY(files_path(call, prefix, &path));
    return checkpoint_open(files_readable(call, prefix), path, (checkpoint **)out);
}

/* A model's own tensors are deferred, so that only those that get used are ever read. A program
 * that names a checkpoint hears of its faults now, and may then do as it likes with the files. */
static tufa_status *restore_eval(op_call *call) {
    const str *prefix = call->in[PREFIX].data, *keys = call->in[KEYS].data;
    bool is_granted = files_are_granted(call, *prefix);
    checkpoint *c; /* older graphs have a node for each tensor, so the run keeps it open */
    TRY(resource_find(&call->env->step, &checkpoint_class, str_of(is_granted ? "granted" : ""),
                      *prefix, open_checkpoint, call, (void **)&c));
    for (int i = 0; i < call->out_count; i++) {
        checkpoint_part room;
        const checkpoint_part *part;
        TRY(read_part(call, i, &room, &part));
        tufa_dtype expected = call->out[i].dtype;
        TRY(checkpoint_tensor(c, keys[i], part, call->env->budget, &call->out[i]));
        REQUIRE(call->out[i].dtype == expected,
                "checkpoint tensor \"%.*s\" is %s, but the model expects %s", STR_ARGS(keys[i]),
                dtype_name(call->out[i].dtype), dtype_name(expected));
        if (is_granted) TRY(weight_force(&call->out[i]));
    }
    return NULL;
}

const op_def op_restore = {
    .name = "RestoreV2",
    .inputs = OP_ARGS(CHECKPOINT_INPUTS),
    .outputs = OP_ARGS(CHECKPOINT_TENSORS),
    .attrs = OP_ATTRS(checkpoint_attrs, OP_ATTR(checkpoint_attrs, dtypes)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .shape = checkpoint_shape,
    .eval = restore_eval,
};

/* ---- Saving ---- */

static tufa_status *write_index(FILE *stream, const void *index) {
    return checkpoint_write_index(index, stream);
}

static tufa_status *replace_index(const checkpoint_index *index, const char *prefix) {
    const char *path;
    TRY_ALLOC(path = checkpoint_index_path(index->arena, prefix));
    return output_replace(path, write_index, index);
}

typedef struct {
    const op_call *call;
    checkpoint_index *index;
} saving;

static tufa_status *write_shard(FILE *stream, const void *context) {
    const saving *s = context;
    const str *keys = s->call->in[KEYS].data;
    for (int i = 0; i < s->call->in_count - FIRST_SAVED; i++) {
        checkpoint_part room;
        const checkpoint_part *part;
        TRY(read_part(s->call, i, &room, &part));
        TRY(checkpoint_put(s->index, keys[i], part, &s->call->in[FIRST_SAVED + i], stream),
            "tensor \"%.*s\"", STR_ARGS(keys[i]));
    }
    return NULL;
}

static tufa_status *save_eval(op_call *call) {
    checkpoint_index index = {.arena = call->scratch, .shard_count = 1};
    const char *prefix, *shard;
    TRY(files_path_to_write(call, *strings_of(&call->in[PREFIX]), &prefix));
    TRY_ALLOC(shard = checkpoint_shard_path(call->scratch, prefix, 0, 1));
    TRY(output_replace(shard, write_shard, &(saving){call, &index}));
    return replace_index(&index, prefix);
}

const op_def op_save = {
    .name = "SaveV2",
    .inputs = OP_ARGS(CHECKPOINT_INPUTS, CHECKPOINT_TENSORS),
    .attrs = OP_ATTRS(checkpoint_attrs, OP_ATTR(checkpoint_attrs, dtypes)),
    .traits = OP_DYNAMIC | OP_WRITES_STATE,
    .shape = checkpoint_shape,
    .eval = save_eval,
};

/* ---- Merging: the shards are renamed, under one new index ---- */

typedef struct {
    bool delete_old_dirs, allow_missing_files;
} merge_attrs;

typedef struct {
    const char *prefix, *index_path;
    int first_shard, shard_count;
} merged;

typedef LIST(merged) merged_list;

static tufa_status *take_in(const op_call *call, str prefix, checkpoint_index *index,
                            merged_list *sources) {
    merged m = {.first_shard = index->shard_count};
    str contents;
    TRY(files_path_to_write(call, prefix, &m.prefix));
    TRY_ALLOC(m.index_path = checkpoint_index_path(call->scratch, m.prefix));
    if (file_kind_of(m.index_path) == FILE_ABSENT) {
        REQUIRE(((const merge_attrs *)call->attrs)->allow_missing_files, "%s does not exist",
                m.index_path);
        return NULL;
    }
    TRY(file_read_path(m.index_path, call->scratch, &contents));
    TRY(checkpoint_merge(index, contents), "%s", m.index_path);
    m.shard_count = index->shard_count - m.first_shard;
    return LIST_PUSH(call->scratch, sources, m);
}

static tufa_status *move_shards(const merged *m, const checkpoint_index *index,
                                const char *prefix) {
    for (int i = 0; i < m->shard_count; i++) {
        const char *from, *to;
        TRY_ALLOC(from = checkpoint_shard_path(index->arena, m->prefix, i, m->shard_count));
        TRY_ALLOC(to = checkpoint_shard_path(index->arena, prefix, m->first_shard + i,
                                             index->shard_count));
        if (rename(from, to))
            return status_wrap(status_from_errno(errno), "moving %s to %s", from, to);
    }
    return NULL;
}

static tufa_status *merge_eval(op_call *call) {
    const merge_attrs *attrs = call->attrs;
    checkpoint_index index = {.arena = call->scratch};
    merged_list sources = {0};
    const char *prefix;
    TRY(files_path_to_write(call, *strings_of(&call->in[1]), &prefix));
    for (int64_t i = 0; i < call->in[0].count; i++)
        TRY(take_in(call, strings_of(&call->in[0])[i], &index, &sources));
    REQUIRE(sources.count, "none of the checkpoints to merge exists");
    LIST_EACH(m, &sources) TRY(move_shards(m, &index, prefix));
    LIST_EACH(m, &sources) unlink(m->index_path); /* first, since one may be the new index's path */
    TRY(replace_index(&index, prefix));
    /* A folder that still holds anything stays. */
    if (attrs->delete_old_dirs)
        LIST_EACH(m, &sources) rmdir(dirname((char *)m->index_path));
    return NULL;
}

const op_def op_merge_checkpoints = {
    .name = "MergeV2Checkpoints",
    .inputs = OP_ARGS(ARG("checkpoint_prefixes", DTYPE(STRING), ARG_RANK(1)),
                      ARG("destination_prefix", DTYPE(STRING), ARG_RANK(0))),
    .attrs = OP_ATTRS(merge_attrs, OP_ATTR(merge_attrs, delete_old_dirs, true),
                      OP_ATTR(merge_attrs, allow_missing_files, false)),
    .traits = OP_WRITES_STATE,
    .eval = merge_eval,
};
