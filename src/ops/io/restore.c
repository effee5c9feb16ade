/* Reading a checkpoint. The results are deferred, so only those that get used are ever read. */
#include "ops/ops.h"
#include "wire/checkpoint.h"

typedef struct {
    attr_dtypes dtypes;
} restore_attrs;

static tufa_status *restore_shape(const op_types *t) {
    REQUIRE(shape_count(&t->in[0].shape) == 1, "prefix has shape %s, but must be one string",
            SHAPE_TEXT(&t->in[0].shape));
    for (int i = 1; i < t->in_count; i++)
        REQUIRE(t->in[i].shape.dims[0] == t->out_count, "%s has shape %s, but there are %d dtypes",
                t->def->inputs.args[i].name, SHAPE_TEXT(&t->in[i].shape), t->out_count);
    return NULL;
}

/* "4 2 0,2:-" is, of a tensor of shape [4,2], two rows from row 0 on and all columns. */
static bool parse_part(str spec, checkpoint_part *part) {
    str word, extent, start;
    *part = (checkpoint_part){0};
    while (str_next(&spec, ' ', &word) && spec.size)
        if (part->whole.rank == LIMIT_RANK ||
            !str_to_int(word, &part->whole.dims[part->whole.rank++]))
            return false;
    part->size = part->whole;
    for (int i = 0; i < part->whole.rank; i++) {
        if (!str_next(&word, ':', &extent)) return false;
        if (str_is(extent, "-")) continue;
        if (!str_next(&extent, ',', &start) || !str_to_int(start, &part->start[i]) ||
            !str_to_int(extent, &part->size.dims[i]))
            return false;
    }
    return !word.size;
}

static tufa_status *open_checkpoint(const void *context, object **out) {
    const op_call *call = context;
    const str *prefix = call->in[0].data;
    const char *path;
    TRY_ALLOC(path = arena_copy(call->scratch, prefix->data, prefix->size));
    return checkpoint_open(call->env->folder, path, (checkpoint **)out);
}

static tufa_status *restore_eval(op_call *call) {
    const str *prefix = call->in[0].data, *keys = call->in[1].data, *specs = call->in[2].data;
    checkpoint *c; /* older graphs have a node for each tensor, so the run keeps it open */
    TRY(resource_find(&call->env->step, &checkpoint_class, str_of(""), *prefix, open_checkpoint,
                      call, (void **)&c));
    for (int i = 0; i < call->out_count; i++) {
        checkpoint_part part;
        REQUIRE(!specs[i].size || parse_part(specs[i], &part),
                "\"%.*s\" is not a shape and a slice", STR_ARGS(specs[i]));
        tufa_dtype expected = call->out[i].dtype;
        TRY(checkpoint_tensor(c, keys[i], specs[i].size ? &part : NULL, call->env->budget,
                              &call->out[i]));
        REQUIRE(call->out[i].dtype == expected,
                "checkpoint tensor \"%.*s\" is %s, but the model expects %s", STR_ARGS(keys[i]),
                dtype_name(call->out[i].dtype), dtype_name(expected));
    }
    return NULL;
}

const op_def op_restore = {
    .name = "RestoreV2",
    .inputs = OP_ARGS(ARG("prefix", DTYPE(STRING)), ARG("tensor_names", DTYPE(STRING), ARG_RANK(1)),
                      ARG("shape_and_slices", DTYPE(STRING), ARG_RANK(1))),
    .outputs = OP_ARGS(ARG("tensors", 0, ARG_LIST, ARG_DTYPES(restore_attrs, dtypes))),
    .attrs = OP_ATTRS(restore_attrs, OP_ATTR(restore_attrs, dtypes)),
    .traits = OP_DYNAMIC | OP_READS_STATE,
    .shape = restore_shape,
    .eval = restore_eval,
};
