#include "export/flatten.h"

#include "export/lower/builtin.h"
#include "ops/control/flow.h"

typedef struct {
    export_model *model;
    const ir_block *block;
    export_subgraph *subgraph;
    export_tensor **tensors; /* by value */
} flattener;

static tufa_status *keep_name(const flattener *f, const char **name) {
    if (*name) TRY_ALLOC(*name = arena_strdup(&f->model->arena, *name));
    return NULL;
}

static tufa_status *add_tensor(const flattener *f, const ir_value *value, export_tensors *list) {
    const char *name = (value->op ? value->op->origin.node : value->name) ?: "value";
    export_tensor **t = &f->tensors[value->id];
    const tensor *constant = ir_constant_of(value);
    if (!*t) TRY(keep_name(f, &name));
    if (!*t && constant) TRY(export_new_constant(f->model, name, constant, t));
    if (!*t) TRY(export_new_tensor(f->model, name, value->type.dtype, &value->type.shape, t));
    return LIST_PUSH(&f->model->arena, list, *t);
}

static tufa_status *copy_attrs(const flattener *f, const builtin_attrs *attrs, export_node *node) {
    tflite_options *o = &node->options;
    *o = attrs->options;
    node->custom_name = attrs->custom_name, node->custom_options = attrs->custom_options;
    for (int i = 0; o->kind && i < o->kind->count; i++) {
        void *field = (char *)o + o->kind->fields[i].offset;
        attr_kind kind = o->kind->fields[i].kind;
        attr_list *list = field;
        if (kind == ATTR_STRING) TRY(tflite_copy_string(*(str *)field, &f->model->arena, field));
        if (attr_is_list(kind))
            TRY_ALLOC(list->items =
                          arena_copy(&f->model->arena, list->items,
                                     (size_t)list->count * attr_size(attr_item_kind(kind))));
    }
    TRY(keep_name(f, &node->custom_name));
    return node->custom_name
               ? tflite_copy_string(node->custom_options, &f->model->arena, &node->custom_options)
               : NULL;
}

static tufa_status *add_region(const flattener *f, const ir_op *op, int which, int64_t *index) {
    static const char *const roles[][2] = {{"then", "else"}, {"cond", "body"}};
    const char *name;
    export_subgraph *g;
    TRY_ALLOC(name = arena_printf(&f->model->arena, "%s/%s", op->origin.node ?: op->def->name,
                                  roles[op->def == &op_while][which]));
    *index = (int64_t)f->model->subgraphs.count;
    TRY(export_add_subgraph(f->model, name, &g));
    return export_flatten(f->model, op->regions[which], g);
}

static tufa_status *add_op(const flattener *f, const ir_op *op) {
    const builtin_attrs *attrs = builtin_attrs_of(op);
    int code = attrs ? attrs->code : op->def == &op_while ? TFLITE_WHILE : TFLITE_IF;
    if (code == BUILTIN_ALIAS) return NULL;
    export_node *node;
    TRY(export_add_node(f->model, f->subgraph, code, NULL, NULL, &node));
    node->origin = (ir_origin){op->origin.node, op->origin.function, NULL};
    TRY(keep_name(f, &node->origin.node));
    TRY(keep_name(f, &node->origin.function));
    unsigned omitted = attrs ? attrs->omitted : 0;
    for (int i = 0; i < op->in_count || omitted; omitted >>= 1)
        TRY(omitted & 1 || i == op->in_count
                ? LIST_PUSH(&f->model->arena, &node->in, NULL)
                : add_tensor(f, builtin_unaliased(op->in[i++]), &node->in));
    for (int i = 0; i < op->out_count; i++) TRY(add_tensor(f, &op->out[i], &node->out));
    if (attrs) return copy_attrs(f, attrs, node);
    TRY(add_region(f, op, 0, &node->options.subgraph));
    return add_region(f, op, 1, &node->options.other_subgraph);
}

/* LiteRT has no identity op, but a reshape is one. */
static tufa_status *copy_tensor(const flattener *f, export_tensor **t) {
    export_model *m = f->model;
    export_tensor *source = *t, *shape;
    export_node *node;
    tensor_shape rank = SHAPE(source->shape.rank < 0 ? DIM_UNKNOWN : source->shape.rank);
    if (shape_is_static(&source->shape)) {
        TRY(export_new_shape(m, &source->shape, &shape));
    } else {
        TRY(export_new_tensor(m, "shape", TUFA_I32, &rank, &shape));
        TRY(export_add_node(m, f->subgraph, TFLITE_SHAPE, source, shape, &node));
        node->options.result_type = tflite_type_of(TUFA_I32);
    }
    TRY(export_new_tensor(m, source->name, source->dtype, &source->shape, t));
    TRY(export_add_node(m, f->subgraph, TFLITE_RESHAPE, source, *t, &node));
    return LIST_PUSH(&m->arena, &node->in, shape);
}

/* A result needs a tensor of its own: for its name, and since LiteRT's loops and branches move
 * their results' memory about. A variable that a loop hands on untouched is the exception. */
static tufa_status *add_results(const flattener *f, const ir_op *returned) {
    export_tensors *out = &f->subgraph->out;
    const ir_op *parent = f->block->parent;
    bool is_body = parent && parent->def == &op_while && f->block == parent->regions[WHILE_BODY];
    bool *is_taken;
    TRY_NEW(is_taken, &f->model->arena, f->block->value_count);
    for (int i = 0; i < returned->in_count; i++) {
        const ir_value *value = builtin_unaliased(returned->in[i]);
        TRY(add_tensor(f, value, out));
        bool is_own = value->op ? !ir_constant_of(value) && !is_taken[value->id]
                                : is_body && value->index == i;
        is_taken[value->id] = true;
        if (!is_own && !dtype_in(value->type.dtype, DTYPES_OBJECT))
            TRY(copy_tensor(f, &out->items[i]));
        if (!parent) out->items[i]->shape = returned->in[i]->type.shape;
    }
    return NULL;
}

tufa_status *export_flatten(export_model *m, const ir_block *block, export_subgraph *g) {
    flattener f = {m, block, g, NULL};
    TRY_NEW(f.tensors, &m->arena, block->value_count);
    for (int i = 0; i < block->param_count; i++) TRY(add_tensor(&f, block->params[i], &g->in));
    IR_EACH_OP(op, block)
        if (op->def != &op_const) TRY(op->def == &op_return ? add_results(&f, op) : add_op(&f, op));
    return NULL;
}
