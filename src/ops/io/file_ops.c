/* Whole files, and their names. */
#include "data/output.h"
#include "ops/io/files.h"
#include "ops/ops.h"
#include "ops/string/strings.h"

#define STRING_SCALAR(name) ARG(name, DTYPE(STRING), ARG_RANK(0))

static tufa_status *read_file_eval(op_call *call) {
    const char *path;
    TRY(files_path(call, *strings_of(&call->in[0]), &path));
    return files_read(call, path, strings_of(&call->out[0]));
}

const op_def op_read_file = {
    .name = "ReadFile",
    .inputs = OP_ARGS(STRING_SCALAR("filename")),
    .outputs = OP_ARGS(STRING_SCALAR("contents")),
    .traits = OP_READS_STATE,
    .eval = read_file_eval,
};

static tufa_status *write_contents(FILE *stream, const void *context) {
    const str *contents = context;
    if (contents->size) fwrite(contents->data, 1, contents->size, stream);
    return NULL;
}

static tufa_status *write_file_eval(op_call *call) {
    const char *path;
    TRY(files_path_to_write(call, *strings_of(&call->in[0]), &path));
    return output_replace(path, write_contents, strings_of(&call->in[1]));
}

const op_def op_write_file = {
    .name = "WriteFile",
    .inputs = OP_ARGS(STRING_SCALAR("filename"), STRING_SCALAR("contents")),
    .traits = OP_WRITES_STATE,
    .eval = write_file_eval,
};

static tufa_status *write_shard_name(const op_call *call, const void *context, int64_t index,
                                     text *out) {
    (void)context, (void)index;
    const str *base = strings_of(&call->in[0]);
    text_append(out, base->data, base->size);
    text_printf(out, "-%05d-of-%05d", *(int32_t *)call->in[1].data, *(int32_t *)call->in[2].data);
    return NULL;
}

static tufa_status *sharded_filename_eval(op_call *call) {
    return string_fill(call, write_shard_name, NULL);
}

const op_def op_sharded_filename = {
    .name = "ShardedFilename",
    .inputs = OP_ARGS(STRING_SCALAR("basename"), ARG("shard", DTYPE(I32), ARG_RANK(0)),
                      ARG("num_shards", DTYPE(I32), ARG_RANK(0))),
    .outputs = OP_ARGS(STRING_SCALAR("filename")),
    .eval = sharded_filename_eval,
};
