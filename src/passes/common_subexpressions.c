/* Merges pure ops that have the same operands and attributes, within each block. */
#include "base/map.h"
#include "passes/passes.h"

typedef struct {
    mem_arena arena;
    map by_key;
} seen_ops;

/* A shared tensor list would have to be copied before it could be changed. */
static bool is_mergeable(const ir_op *op) {
    return op->out_count && !op->region_count && !(op->def->traits & OP_EFFECTS) &&
           op->out[0].type.dtype != TUFA_VARIANT;
}

/* The first op with the same key, which may be this one. */
static tufa_status *find_twin(seen_ops *seen, ir_op *op, ir_op **out) {
    enum { HEADER = 3 };
    uint64_t *words;
    TRY_NEW(words, &seen->arena, HEADER + op->in_count);
    words[0] = (uintptr_t)op->block;
    words[1] = (uintptr_t)op->def;
    words[2] = attr_hash(&op->def->attrs, op->attrs);
    for (int i = 0; i < op->in_count; i++) words[HEADER + i] = (uintptr_t)op->in[i];
    str key = {(const char *)words, (size_t)(HEADER + op->in_count) * sizeof *words};
    ir_op *earlier = map_get(&seen->by_key, key);
    *out = earlier ? earlier : op;
    return earlier ? NULL : map_put(&seen->by_key, &seen->arena, key, op);
}

static bool merge(pass_context *context, ir_builder *b, ir_op *op) {
    ir_op *twin = op;
    if (!is_mergeable(op) || !ir_check(b, find_twin(context->state, op, &twin))) return false;
    if (twin == op || !twin->block || !attr_equal(&op->def->attrs, op->attrs, twin->attrs))
        return false;
    for (int i = 0; i < op->out_count; i++) ir_replace(&op->out[i], &twin->out[i]);
    return true;
}

static tufa_status *run(pass_context *context) {
    seen_ops seen = {0};
    tufa_status *error = pass_sweep(&pass_common_subexpressions, context, &seen);
    arena_free(&seen.arena);
    return error;
}

const pass_def pass_common_subexpressions = {
    .name = "common-subexpressions", .visit = merge, .run = run};
