#include "import/find_op.h"

#include "ops/ops.h"

static const op_def *const internal[] = {
#define OP(id) &op_##id,
#define NODE(name)
#define SIGNATURE(members, text)
#define STATEFUL(members, text)
#define INTERNAL(members) members
#include "ops/ops.def"
};

const op_def *import_find_op(str name) {
    const op_def *def = op_find(name);
    /* No program builds these two, but TensorFlow's optimizer leaves them in graphs. */
    if (def == &op_fused_conv2d || def == &op_fused_mat_mul) return def;
    for (size_t i = 0; i < COUNT_OF(internal); i++)
        if (def == internal[i]) return NULL;
    return def;
}
