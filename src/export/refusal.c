#include "export/refusal.h"

#include "export/foreign.h"
#include "export/lower/rules.h"
#include "ir/infer.h"
#include "ops/control/unsupported.h"
#include "runtime/unsupported.h"

bool export_is_lowered(const ir_op *op) {
    return op->def == &op_const || op->def == &op_return || op->def == &op_if ||
           op->def == &op_while || builtin_attrs_of(op);
}

static bool is_unknown(const ir_op *op) {
    return op->def == &op_unsupported || op->def == &op_unsupported_effect;
}

static void describe_operands(const ir_op *op, text *out) {
    enum { MOST_SHOWN = 4 };
    for (int i = 0; i < op->in_count && i < MOST_SHOWN; i++)
        text_printf(out, "%s %s%s", i ? "," : " on", dtype_name(op->in[i]->type.dtype),
                    SHAPE_TEXT(&op->in[i]->type.shape));
}

static tufa_status *add_line(const ir_op *op, export_refusals *found) {
    const char *name =
        is_unknown(op) ? ((const unsupported_attrs *)op->attrs)->op.data : op->def->name;
    if (map_get(&found->seen, str_of(name))) return NULL;
    TRY_ALLOC(name = arena_strdup(&found->arena, name));
    TRY(map_put(&found->seen, &found->arena, str_of(name), found));
    text_say(&found->lines, "\n  %s", name);
    if (op->origin.node) text_say(&found->lines, " (node \"%s\")", op->origin.node);
    if (!is_unknown(op)) describe_operands(op, &found->lines);
    else if (unsupported_reason(name)) text_say(&found->lines, ": %s", unsupported_reason(name));
    TRY(foreign_advise(op, &found->lines));
    return text_status(&found->lines);
}

tufa_status *export_find_refusals(const ir_block *block, export_refusals *found) {
    IR_EACH_OP(op, block) {
        if (op->faulty) TRY(ir_fault(op));
        for (int r = 0; r < op->region_count; r++) TRY(export_find_refusals(op->regions[r], found));
        if (is_unknown(op) || !(export_is_lowered(op) || lower_lacks_dtype(op)))
            TRY(add_line(op, found));
    }
    return NULL;
}

tufa_status *export_refuse(export_refusals *found) {
    size_t count = found->seen.count;
    tufa_status *error =
        count ? status_append(status_unimplemented("%zu op%s no built-in form:", count,
                                                   count > 1 ? "s have" : " has"),
                              text_cstr(&found->lines))
              : NULL;
    text_free(&found->lines);
    arena_free(&found->arena);
    return error;
}
