#include "export/node_proto.h"

#include "ops/node_def.h"
#include "ops/ops.h"
#include "wire/encode.h"

typedef struct {
    const ir_op *op;
    const Tf__OpDef *signature;
    Tf__Node *node;
    mem_arena *arena;
} draft;

/* Nothing happens unless the op has such an attribute, and it is not yet set. */
static tufa_status *imply(const draft *d, const char *name, attr_value value) {
    Tf__AttrValue *proto;
    if (!signature_attr(d->signature, name) || node_attr(d->node, name)) return NULL;
    TRY(signature_value(value, d->arena, &proto));
    return node_add_attr(d->node, name, proto, d->arena);
}

/* The attributes that name the dtypes and lengths of one side's arguments. */
static tufa_status *imply_side(const draft *d, bool is_output) {
    const ir_op *op = d->op;
    const op_args *ours = is_output ? &op->def->outputs : &op->def->inputs;
    Tf__Argument *const *theirs = is_output ? d->signature->output_arg : d->signature->input_arg;
    int total = is_output ? op->out_count : op->in_count;
    tufa_dtype *dtypes;
    TRY_NEW(dtypes, d->arena, total + 1);
    for (int i = 0; i < total; i++) dtypes[i] = (is_output ? &op->out[i] : op->in[i])->type.dtype;
    for (int a = 0, next = 0; a < ours->count; a++) {
        attr_dtypes list = {0, &dtypes[next]};
        for (; next < total && op_arg_at(ours, op->attrs, total, next) == &ours->args[a]; next++)
            list.count++;
        TRY(imply(d, theirs[a]->number_attr, (attr_value){ATTR_INT, &list.count}));
        TRY(imply(d, theirs[a]->type_list_attr, (attr_value){ATTR_DTYPES, &list}));
        if (list.count) TRY(imply(d, theirs[a]->type_attr, (attr_value){ATTR_DTYPE, list.items}));
    }
    return NULL;
}

/* A few attributes only repeat what others say, and tufa's ops do without them. */
static tufa_status *imply_repeats(const draft *d) {
    static const char *const counts[][2] = {{"Ncontext_dense", "context_dense_keys"},
                                            {"Nfeature_list_dense", "feature_list_dense_keys"}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const Tf__AttrValue *keys = node_attr(d->node, counts[i][1]);
        if (keys)
            TRY(imply(d, counts[i][0],
                      (attr_value){ATTR_INT, &(int64_t){(int64_t)node_list_of(keys)->n_s}}));
    }
    bool gives_hashes =
        d->op->out_count && d->op->out[d->op->def == &op_sparse_cross].type.dtype == TUFA_I64;
    TRY(imply(d, "hashed_output", (attr_value){ATTR_BOOL, &gives_hashes}));
    return imply(d, "internal_type", (attr_value){ATTR_DTYPE, &(tufa_dtype){TUFA_I64}});
}

static tufa_status *fill(draft *d) {
    const ir_op *op = d->op;
    REQUIRE(d->signature && (int)d->signature->n_input_arg == op->def->inputs.count &&
                (int)d->signature->n_output_arg == op->def->outputs.count,
            "TensorFlow has no such op");
    TRY(wire_new(&tf__node__descriptor, d->arena, &d->node));
    d->node->op = d->node->name = d->signature->name;
    for (int i = 0; i < op->def->attrs.count; i++) {
        const attr_def *row = &op->def->attrs.rows[i];
        Tf__AttrValue *value;
        if (!signature_attr(d->signature, row->name)) continue;
        TRY(signature_field(row, op->attrs, d->arena, &value));
        TRY(node_add_attr(d->node, row->name, value, d->arena));
    }
    TRY(imply_side(d, false));
    TRY(imply_side(d, true));
    TRY(imply_repeats(d));
    return node_complete(d->node, d->signature, d->arena);
}

static tufa_status *try_name(const ir_op *op, str name, mem_arena *arena, Tf__Node **out) {
    Tf__OpDef *signature;
    TRY(signature_find(name, arena, &signature));
    draft d = {op, signature, .arena = arena};
    tufa_status *misfit = fill(&d);
    *out = misfit ? NULL : d.node;
    return status_unless_harmless(misfit);
}

/* An older name may take more dtypes, as Add does strings. */
tufa_status *export_node_proto(const ir_op *op, mem_arena *arena, Tf__Node **out) {
    *out = NULL;
    const char *name;
    for (int i = 0; !*out && (name = op_name_at(op->def, i)); i++)
        TRY(try_name(op, str_of(name), arena, out));
    return NULL;
}
