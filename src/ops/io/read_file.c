/* Files that a model reads by name. Only those in the model's own folder are granted. */
#include "ops/io/read_file.h"

#include "base/file.h"
#include "ops/ops.h"
#include "ops/string/strings.h"

tufa_status *read_granted_file(const op_call *call, const char *path, str *out) {
    file *f;
    TRY(file_open_within(call->env->folder, path, &f));
    tufa_status *error = op_check_room(call, f->size);
    if (!error) error = file_read_all(f, call->scratch, out);
    object_release(f);
    return error;
}

static tufa_status *read_file_eval(op_call *call) {
    str name = strings_of(&call->in[0])[0];
    const char *path;
    TRY_ALLOC(path = arena_copy(call->scratch, name.data, name.size));
    REQUIRE(strlen(path) == name.size, "filename holds a NUL byte");
    return read_granted_file(call, path, strings_of(&call->out[0]));
}

const op_def op_read_file = {
    .name = "ReadFile",
    .inputs = OP_ARGS(ARG("filename", DTYPE(STRING), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("contents", DTYPE(STRING), ARG_RANK(0))),
    .traits = OP_READS_STATE,
    .eval = read_file_eval,
};
