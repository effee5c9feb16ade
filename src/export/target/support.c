#include "export/target/support.h"

#include "export/versions.h"

static int highest_rank(const export_tensors *list) {
    int64_t rank = 0;
    LIST_EACH(t, list) rank = int_max(rank, *t ? (*t)->shape.rank : 0);
    return (int)rank;
}

static bool computes_any(const export_node *node, unsigned operands) {
    for (size_t i = 0; operands; i++, operands >>= 1)
        if (operands & 1 && export_operand(node, i) && !export_is_constant(node->in.items[i]))
            return true;
    return false;
}

void target_object(const target_op *table, size_t count, const export_node *node, text *out) {
    const target_op *row =
        (size_t)node->code < count && table[node->code].dtypes ? &table[node->code] : NULL;
    if (!row) {
        text_add(out, "there is no such op");
        return;
    }
    const export_tensor *x = export_operand(node, (size_t)row->operand);
    int rank = (int)int_max(highest_rank(&node->in), highest_rank(&node->out));
    int version = row->most_version ? export_op_version(node) : 0;
    if (x && !dtype_in(x->dtype, row->dtypes))
        text_printf(out, "it does not take %s", dtype_name(x->dtype));
    else if (row->most_rank && rank > row->most_rank)
        text_printf(out, "rank %d is over %d", rank, row->most_rank);
    else if (computes_any(node, row->constants))
        text_add(out, "it needs a constant where this has a computed operand");
    else if (row->objection && row->objection(node)) text_add(out, row->objection(node));
    else if (version > row->most_version)
        text_printf(out, "version %d is over %d", version, row->most_version);
}

static tufa_status *note(const export_node *node, const char *cause, mem_arena *arena,
                         target_gaps *gaps) {
    LIST_EACH(gap, gaps) {
        if (strcmp(export_op_name(gap->first), export_op_name(node)) || strcmp(gap->cause, cause))
            continue;
        gap->count++;
        return NULL;
    }
    TRY_ALLOC(cause = arena_strdup(arena, cause));
    return LIST_PUSH(arena, gaps, (target_gap){node, cause, 1});
}

tufa_status *target_try(target_objector *objector, const export_node *node, mem_arena *arena,
                        target_gaps *gaps, bool *is_lacking) {
    text cause = {0};
    objector(node, &cause);
    *is_lacking = cause.size;
    tufa_status *error = text_status(&cause);
    if (!error && cause.size) error = note(node, text_cstr(&cause), arena, gaps);
    text_free(&cause);
    return error;
}

void target_describe_gaps(const target_gaps *gaps, text *out) {
    LIST_EACH(gap, gaps) {
        text_say(out, "\n  %s (node \"%s\"", export_op_name(gap->first),
                 export_node_name(gap->first));
        if (gap->count > 1) text_printf(out, " and %zu more", gap->count - 1);
        text_say(out, "): %s", gap->cause);
    }
}

tufa_status *target_refuse(const char *heading, const target_gaps *gaps) {
    if (!gaps->count) return NULL;
    text message = {0};
    text_say(&message, "%s", heading);
    target_describe_gaps(gaps, &message);
    return text_to_long_error(&message, TUFA_UNIMPLEMENTED);
}
