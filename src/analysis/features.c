#include "analysis/features.h"

#include "base/sort.h"
#include "ops/ops.h"
#include "ops/parse/example_spec.h"
#include "passes/passes.h"

typedef struct {
    mem_arena *arena, scratch;
    LIST(const ir_value *) reached; /* values that hold the input's strings */
    map seen, names;
    LIST(field) features;
} search;

static bool parses(const ir_op *op) {
    return op->def == &op_parse_example || op->def == &op_parse_example_v2 ||
           op->def == &op_parse_single_example;
}

static bool has_parser(const ir_block *block) {
    IR_EACH_OP(op, block) {
        if (parses(op)) return true;
        for (int r = 0; r < op->region_count; r++)
            if (has_parser(op->regions[r])) return true;
    }
    return false;
}

static tufa_status *reach(search *s, const ir_value *value) {
    str key = {NULL, sizeof value};
    TRY_ALLOC(key.data = arena_copy(&s->scratch, &value, sizeof value));
    if (map_get(&s->seen, key)) return NULL;
    TRY(map_put(&s->seen, &s->scratch, key, s));
    return LIST_PUSH(&s->scratch, &s->reached, value);
}

static tufa_status *add_features(search *s, const ir_op *op) {
    example_spec spec;
    TRY(example_spec_of_op(op, &s->scratch, &spec));
    for (const example_feature *f = spec.items; f < spec.items + spec.count; f++) {
        if (map_get(&s->names, f->key)) continue;
        TRY(map_put(&s->names, &s->scratch, f->key, s));
        bool is_dense = f->kind == FEATURE_DENSE;
        field found = {.role = FIELD_FEATURE, .dtype = f->dtype};
        found.shape = found.declared = is_dense ? *f->shape : SHAPE(DIM_UNKNOWN);
        found.is_optional = !is_dense || f->fallback->count;
        TRY_ALLOC(found.name = arena_copy(s->arena, f->key.data, f->key.size));
        TRY(LIST_PUSH(s->arena, &s->features, found));
    }
    return NULL;
}

/* Strings go unchanged through views, slices and lists, and into branches and loops. */
static tufa_status *follow(search *s, const ir_use *use) {
    const ir_op *op = use->op;
    if (parses(op)) return use->index ? NULL : status_unless_harmless(add_features(s, op));
    for (int r = 0; r < op->region_count; r++) {
        int param = use->index - (op->in_count - op->regions[r]->param_count);
        if (param >= 0) TRY(reach(s, op->regions[r]->params[param]));
    }
    bool passes_on = op->def->traits & (OP_VIEW | OP_MOVES) ||
                     op->def == &op_tensor_list_from_tensor || op->def == &op_tensor_list_get_item;
    for (int i = 0; passes_on && i < op->out_count; i++) TRY(reach(s, &op->out[i]));
    return NULL;
}

static tufa_status *search_from(search *s, const ir_value *param, field *input) {
    TRY(reach(s, param));
    for (size_t i = 0; i < s->reached.count; i++)
        IR_EACH_USE(use, s->reached.items[i]) TRY(follow(s, use));
    SORT_BY(name, s->features.items, s->features.count);
    input->features = s->features.items, input->feature_count = s->features.count;
    return NULL;
}

tufa_status *features_find(ir_func *func, mem_arena *arena, field *inputs) {
    static const pass_def *const tidy[] = {&pass_inline, &pass_fold_small_constants,
                                           &pass_sink_constants, &pass_fold_small_constants, NULL};
    if (!has_parser(func->body)) return NULL;
    TRY(pass_run_pipeline(tidy, &(pass_context){.func = func}));
    for (int i = 0; i < func->body->param_count; i++) {
        if (inputs[i].dtype != TUFA_STRING) continue;
        search s = {.arena = arena};
        tufa_status *error = search_from(&s, func->body->params[i], &inputs[i]);
        arena_free(&s.scratch);
        TRY(error);
    }
    return NULL;
}
