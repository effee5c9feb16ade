#include "passes/passes.h"

/* clang-format off */
const pass_def *const pass_pipeline_reference[] = {
    &pass_decompose,
    &pass_read_lists_first,
    NULL,
};

const pass_def *const pass_pipeline_drop_branches[] = {
    &pass_inline,
    &pass_fold_constants,
    &pass_sink_constants,
    &pass_fold_constants,
    &pass_read_lists_first,
    NULL,
};

/* Drops the branches that never run, so that a write in one keeps no variable from freezing. */
#define FIND_WRITES        \
    &pass_inline,          \
    &pass_decompose,       \
    &pass_simplify,        \
    &pass_fold_constants,  \
    &pass_prune_regions,   \
    &pass_sink_constants,  \
    &pass_prune_regions

/* Makes the weights constants. A product takes over a weight's transpose before that folds. */
#define FREEZE               \
    &pass_freeze_variables,  \
    &pass_simplify_moves,    \
    &pass_fold_constants,    \
    &pass_hoist_invariants,  \
    &pass_sink_constants,    \
    &pass_prune_regions,     \
    &pass_simplify,          \
    &pass_fold_constants

/* Brings products, convolutions and what surrounds them into a few forms. */
#define NORMALISE_PRODUCTS  \
    &pass_lower_einsum,     \
    &pass_fold_dilation,    \
    &pass_fold_batch_norm,  \
    &pass_channels_last,    \
    &pass_simplify_moves,   \
    &pass_fold_constants,   \
    &pass_simplify,         \
    &pass_fold_padding

const pass_def *const pass_pipeline_export_first[] = {
    FIND_WRITES,
    NULL,
};

const pass_def *const pass_pipeline_export_second[] = {
    FREEZE,
    &pass_dense_lists,
    &pass_hoist_invariants,
    &pass_sink_constants,
    &pass_prune_regions,
    NORMALISE_PRODUCTS,
    &pass_common_subexpressions,
    &pass_recognise_activations,
    NULL,
};

const pass_def *const pass_pipeline_entry[] = {
    FIND_WRITES,
    FREEZE,
    &pass_widen_halves,
    &pass_wrap_indices,
    &pass_skip_uniques,
    &pass_split_products,
    NORMALISE_PRODUCTS,
    &pass_tabulate,
    &pass_common_subexpressions,
    &pass_enclose_loops,
    &pass_cluster,
    &pass_read_lists_first,
    NULL,
};

const pass_def *const pass_pipeline_specialise[] = {
    &pass_scan_loops,
    &pass_lower_einsum,
    &pass_recognise_norms,
    &pass_recognise_activations,
    &pass_spell_powers,
    &pass_spell_fake_quant,
    &pass_tile_transposed_conv,
    &pass_fold_small_constants,
    &pass_fold_dilation,
    &pass_simplify_moves,
    &pass_simplify,
    &pass_hoist_items,
    &pass_fold_padding,
    &pass_hoist_strides,
    &pass_fuse_attention,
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
