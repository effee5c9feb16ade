#include "export/foreign.h"

#include "export/lower/rules.h"
#include "export/node_proto.h"
#include "export/refusal.h"
#include "import/tflite/custom_options.h"
#include "ops/signature.h"
#include "passes/support/region.h"

static const char *name_of(const ir_op *op) {
    const unsupported_attrs *unknown = unsupported_attrs_of(op);
    return unknown ? unsupported_flex_name(unknown->op.data) ?: unknown->op.data : op->def->name;
}

static const export_foreign_op *find(const export_foreign_ops *allowed, const char *name) {
    LIST_EACH(item, allowed)
        if (!strcmp(item->name, name)) return item;
    return NULL;
}

static tufa_status *sweep_all(const pass_def *pass, ir_func *const *funcs,
                              const export_settings *s) {
    for (; *funcs && s->flex_ops.count + s->custom_ops.count; funcs++) {
        TRY(pass_sweep(pass, &(pass_context){.func = *funcs}, (void *)s));
        ir_number((*funcs)->body);
    }
    return NULL;
}

/* ---- Dtypes ---- */

static bool declare(pass_context *context, ir_builder *b, ir_op *op) {
    const export_settings *s = context->state;
    if (!unsupported_attrs_of(op)) return false;
    unsupported_attrs attrs = *unsupported_attrs_of(op);
    const export_foreign_op *given =
        find(&s->custom_ops, name_of(op)) ?: find(&s->flex_ops, name_of(op));
    if (!given || !given->dtypes.count ||
        attr_field_equal(ATTR_DTYPES, &attrs.dtypes, &given->dtypes))
        return false;
    bool fits = attrs.is_counted ? given->dtypes.count == op->out_count
                                 : given->dtypes.count >= op->out_count;
    for (int i = 0; fits && i < op->out_count; i++)
        fits = !op->out[i].type.dtype || op->out[i].type.dtype == given->dtypes.items[i];
    if (!fits)
        return ir_check(
            b, ir_blame(
                   op, status_invalid("the dtypes that are given for %s do not fit its %d output%s",
                                      given->name, op->out_count, op->out_count == 1 ? "" : "s")));
    attrs.dtypes = given->dtypes, attrs.is_counted = true;
    ir_op *typed = ir_build(b, op->def, &attrs, op->in, op->in_count);
    ir_value **results = ir_alloc(b, op->out_count, sizeof(ir_value *));
    for (int i = 0; results && i < op->out_count; i++) results[i] = ir_result(typed, i);
    return !b->error && pass_replace_op(op, results);
}

tufa_status *foreign_declare(ir_func *const *funcs, const export_settings *settings) {
    static const pass_def pass = {.name = "declare-foreign", .visit = declare};
    return sweep_all(&pass, funcs, settings);
}

/* ---- What an op could become ---- */

typedef struct {
    const char *obstacle; /* NULL if there is none */
    bool lacks_dtypes;
    Tf__Node *node; /* NULL for a custom op of a .tflite file */
} prospect;

static const char *obstacle_in(tufa_dtype dtype) {
    if (dtype == TUFA_RESOURCE) return "nor can a Flex or custom op share this state";
    return dtype && tflite_type_of(dtype) < 0 ? "a .tflite file cannot hold its dtypes" : NULL;
}

static bool is_on_codes(const ir_op *op) {
    const dtype_set codes = DTYPE(I8) | DTYPE(U8) | DTYPE(I16);
    for (int i = 0; i < op->in_count; i++)
        if (dtype_in(op->in[i]->type.dtype, codes)) return true;
    return op->out_count && dtype_in(op->out->type.dtype, codes);
}

static tufa_status *assess(const ir_op *op, mem_arena *arena, prospect *out) {
    const unsupported_attrs *unknown = unsupported_attrs_of(op);
    *out = (prospect){0};
    for (int i = 0; i < op->in_count + op->out_count && !out->obstacle; i++) {
        tufa_dtype dtype = (i < op->in_count ? op->in[i] : &op->out[i - op->in_count])->type.dtype;
        out->obstacle = obstacle_in(dtype);
        out->lacks_dtypes |= !dtype && i >= op->in_count;
    }
    if (unknown && unknown->is_unordered)
        out->obstacle = "the file does not tell the order of its outputs";
    if (op->region_count || (unknown && unknown->is_partial))
        out->obstacle = "a Flex or custom op cannot hold its attributes";
    if (out->obstacle || (unknown && !unknown->node.size)) return NULL;
    if (unknown)
        return wire_decode(wire_over(&tf__node__descriptor, unknown->node), arena, &out->node);
    TRY(export_node_proto(op, arena, &out->node));
    if (!out->node)
        out->obstacle = is_on_codes(op) ? "the source is quantized already; convert its float model"
                                        : "TensorFlow has no such op either";
    return NULL;
}

tufa_status *foreign_advise(const ir_op *op, text *out) {
    mem_arena scratch = {0};
    prospect p;
    tufa_status *error = assess(op, &scratch, &p);
    const char *name = p.node ? p.node->op : name_of(op),
               *dtypes = p.lacks_dtypes ? "=DTYPE,..." : "";
    const char *quote = strpbrk(name, "<>") ? "'" : "";
    if (p.obstacle) text_say(out, "; %s", p.obstacle);
    else text_add(out, "; allow it with");
    if (p.node) text_say(out, " --flex-op %s%s%s%s or", quote, name, dtypes, quote);
    if (!p.obstacle) text_say(out, " --custom-op %s%s%s%s", quote, name, dtypes, quote);
    arena_free(&scratch);
    return error;
}

/* ---- Writing them ---- */

/* With '*' for both kinds, the ops that are known to be TensorFlow's are the Flex ones. */
static bool wants_custom(const export_settings *s, const char *name) {
    if (find(&s->custom_ops, name)) return true;
    if (!find(&s->custom_ops, "*") || find(&s->flex_ops, name)) return false;
    return !find(&s->flex_ops, "*") || !signature_exists(str_of(name));
}

/* The Flex delegate counts the node's inputs, and ignores their names. */
static tufa_status *as_flex(Tf__Node *node, int in_count, mem_arena *arena, builtin_attrs *attrs) {
    TRY_NEW(node->input, arena, node->n_input = (size_t)in_count);
    for (int i = 0; i < in_count; i++) node->input[i] = (char *)protobuf_c_empty_string;
    TRY_ALLOC(attrs->custom_name = arena_printf(arena, "Flex%s", node->op));
    return custom_write_flex(node, arena, &attrs->custom_options);
}

static bool take(pass_context *context, ir_builder *b, ir_op *op) {
    const export_settings *s = context->state;
    mem_arena *arena = &context->func->arena;
    prospect p;
    if (export_is_lowered(op) || !ir_check(b, assess(op, arena, &p)) || p.obstacle ||
        p.lacks_dtypes)
        return false;
    const char *name = p.node ? p.node->op : name_of(op);
    bool may_flex = p.node && (find(&s->flex_ops, name) || find(&s->flex_ops, "*"));
    if (!may_flex && !find(&s->custom_ops, name) && !find(&s->custom_ops, "*")) return false;
    builtin_attrs attrs = builtin_of(TFLITE_CUSTOM);
    attrs.writes_state = op->def->traits & OP_WRITES_STATE;
    if (p.node) ir_check(b, as_flex(p.node, op->in_count, arena, &attrs));
    else attrs.custom_name = name, attrs.custom_options = unsupported_attrs_of(op)->options;
    ir_value **results = ir_alloc(b, op->out_count, sizeof(ir_value *));
    return !b->error && lower_as(b, op, &attrs, op->in, op->in_count, results) &&
           pass_replace_op(op, results);
}

tufa_status *foreign_lower(ir_func *const *funcs, const export_settings *settings) {
    static const pass_def pass = {.name = "lower-foreign", .visit = take};
    return sweep_all(&pass, funcs, settings);
}

static tufa_status *customise(export_node *node, const char *name, mem_arena *arena) {
    Tf__Node *proto;
    TRY(custom_read_flex(node->custom_options, arena, &proto));
    for (size_t i = 0; i < proto->n_attr; i++)
        REQUIRE(custom_map_holds(proto->attr[i]->value),
                "a custom op cannot hold attribute %s of %s (node \"%s\"); use --flex-op",
                proto->attr[i]->key, name, node->origin.node ?: "");
    node->custom_name = name;
    return custom_write_map(proto, arena, &node->custom_options);
}

tufa_status *foreign_customise(export_model *m, const export_settings *settings) {
    LIST_EACH(g, &m->subgraphs)
        LIST_EACH(node, &(*g)->nodes) {
            const char *name = unsupported_flex_name((*node)->custom_name ?: "");
            if (name && wants_custom(settings, name)) TRY(customise(*node, name, &m->arena));
        }
    return NULL;
}
