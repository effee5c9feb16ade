#include "ops/ops.h"

static const op_def *const table[] = {
#define OP(id) &op_##id,
#include "ops/ops.def"
};

static const struct {
    const op_def *def;
    const char *name;
} aliases[] = {
#define OP(id)
#define ALIAS(id, name) {&op_##id, name},
#include "ops/ops.def"
};

const op_def *op_find(str name) {
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (str_is(name, table[i]->name)) return table[i];
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (str_is(name, aliases[i].name)) return aliases[i].def;
    return NULL;
}

const char *op_name_at(const op_def *def, int index) {
    if (index == 0) return def->name;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (aliases[i].def == def && --index == 0) return aliases[i].name;
    return NULL;
}
