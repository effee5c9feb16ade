#include "passes/passes.h"

/* clang-format off */
const pass_def *const pass_pipeline_reference[] = {
    &pass_decompose,
    NULL,
};

const pass_def *const pass_pipeline_entry[] = {
    &pass_inline,
    &pass_decompose,
    &pass_cluster,
    NULL,
};

const pass_def *const pass_pipeline_specialise[] = {
    &pass_decompose,
    &pass_fuse,
    NULL,
};
/* clang-format on */

const pass_def *pass_at(size_t index) {
    static const pass_def *const table[] = {
#define PASS(name) &pass_##name,
#include "passes/passes.def"
#undef PASS
    };
    return index < COUNT_OF(table) ? table[index] : NULL;
}
