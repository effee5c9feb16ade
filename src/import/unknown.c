#include "import/unknown.h"

#include "import/tflite/custom_options.h"
#include "import/tflite/options.h"
#include "ops/node_def.h"
#include "tensor/weight.h"
#include "wire/encode.h"

tufa_status *unknown_keep_signatures(const meta_graph *meta) {
    wire_message list;
    TRY(wire_child(meta->message, "meta_info_def.stripped_op_list", &list));
    return tflite_copy_string(bytes_rest(&list.bytes), &meta->graph->arena, &meta->graph->op_list);
}

static tufa_status *find_signature(const source_graph *source, const char *op, mem_arena *arena,
                                   const Tf__OpDef **out) {
    wire_messages ops = {0};
    TRY(wire_children(wire_over(&tf__op_list__descriptor, source->op_list), "op", arena, &ops));
    LIST_EACH(declared, &ops) {
        wire_message name;
        TRY(wire_child(*declared, "name", &name));
        if (str_is(bytes_rest(&name.bytes), op)) return wire_decode(*declared, arena, out);
    }
    return NULL;
}

static bool is_at_hand(const source_attr *attr) {
    return attr->form == SOURCE_VALUE &&
           (attr->value.kind != ATTR_TENSOR || !tensor_is_deferred(attr->value.data));
}

/* Names that start with an underscore are annotations. */
static bool is_annotation(const source_attr *attr) { return attr->name[0] == '_'; }

static int64_t count_results(const df_node *node) {
    int64_t count = 0;
    for (size_t i = 0; i < node->signature->n_output_arg; i++) {
        int64_t length = node_arg_length(node->proto, node->signature->output_arg[i]);
        if (length < 0 || length > LIMIT_OP_RESULTS - count) return -1;
        count += length;
    }
    return count;
}

tufa_status *unknown_decode(const source_graph *source, mem_arena *arena, df_node *node) {
    TRY(wire_new(&tf__node__descriptor, arena, &node->proto));
    node->proto->op = node->proto->name = (char *)node->source->op->name;
    for (int64_t i = 0; i < node->source_attrs.count; i++) {
        const source_attr *attr = &node->source_attrs.items[i];
        Tf__AttrValue *value;
        if (is_annotation(attr) || !is_at_hand(attr)) continue;
        TRY(signature_value(attr->value, arena, &value));
        TRY(node_add_attr(node->proto, attr->name, value, arena));
    }
    TRY(find_signature(source, node->proto->op, arena, &node->signature));
    if (!node->signature) return NULL;
    tufa_status *misfit = node_complete(node->proto, node->signature, arena);
    if (misfit || count_results(node) < 0) node->signature = NULL;
    return status_unless_harmless(misfit);
}

int64_t unknown_first_of(const df_node *node, str output) {
    int64_t first = 0;
    for (size_t i = 0; i < node->signature->n_output_arg; i++) {
        if (str_is(output, node->signature->output_arg[i]->name)) return first;
        first += node_arg_length(node->proto, node->signature->output_arg[i]);
    }
    return -1;
}

/* Handles stay untyped, since they are of no kind that tufa has. */
static void declare_dtypes(const df_node *node, tufa_dtype *out) {
    for (size_t i = 0; i < node->signature->n_output_arg; i++) {
        const Tf__Argument *arg = node->signature->output_arg[i];
        for (int64_t k = 0; k < node_arg_length(node->proto, arg); k++, out++) {
            tufa_dtype dtype = (tufa_dtype)node_arg_dtype(node->proto, arg, k);
            if (!arg->is_ref && dtype_in(dtype, DTYPES_PLAIN | DTYPE(STRING))) *out = dtype;
        }
    }
}

tufa_status *unknown_describe(const df_node *node, bool is_in_function, mem_arena *arena,
                              unsupported_attrs *out) {
    /* A function names the outputs that it uses, which alone does not tell their positions. */
    bool is_nameless = is_in_function && !node->signature;
    int64_t count = node->signature ? count_results(node) : node->used_outputs;
    tufa_dtype *dtypes;
    TRY_NEW(dtypes, arena, count);
    if (node->signature) declare_dtypes(node, dtypes);
    *out = (unsupported_attrs){.op = str_of(node->proto->op),
                               .dtypes = {count, dtypes},
                               .is_counted = node->signature || is_in_function,
                               .is_unordered = is_nameless && count > 1};
    const attr_shapes *shapes =
        source_attr_value(node->source_attrs, "_output_shapes", ATTR_SHAPES);
    if (shapes && (!is_nameless || shapes->count == 1)) out->shapes = *shapes;
    for (int64_t i = 0; i < node->source_attrs.count; i++) {
        const source_attr *attr = &node->source_attrs.items[i];
        out->is_partial |= !is_annotation(attr) && !is_at_hand(attr);
    }
    return custom_describe(node->proto, arena, out);
}
