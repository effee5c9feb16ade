#include "ops/ops.h"

static const op_def *const table[] = {
    &op_const,
#define OP(name) &op_##name,
#include "ops/ops.def"
#undef OP
};

const op_def *op_find(str name) {
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const op_def *def = table[i];
        if (str_is(name, def->name) || (def->aliases && str_find_word(def->aliases, name) >= 0))
            return def;
    }
    return NULL;
}
