/* Changes to a GraphDef and its functions. A placeholder has a `value` too, which it is fed. */
#include "fuzz/model_edit.h"
#include "ops/node_def.h"
#include "ops/ops.h"
#include "ops/signature.h"
#include "wire/encode.h"
#include "wire/tensor_proto.h"

enum { MOST_LISTED = 256 }; /* elements that are kept of a list */

static const op_def *const ops[] = {
#define OP(id) &op_##id,
#include "ops/ops.def"
};

/* Passes and plans treat these by what is around them. */
static const op_def *const fusing_ops[] = {
    &op_add,         &op_mul,           &op_sub,       &op_real_div, &op_maximum, &op_relu,
    &op_tanh,        &op_cast,          &op_transpose, &op_reshape,  &op_slice,   &op_strided_slice,
    &op_concat,      &op_split,         &op_pack,      &op_pad,      &op_tile,    &op_gather,
    &op_expand_dims, &op_broadcast_to,  &op_shape,     &op_sum,      &op_mean,    &op_softmax,
    &op_mat_mul,     &op_batch_mat_mul, &op_conv2d,    &op_max_pool};

/* The top graph, or one function. */
typedef struct {
    Tf__Graph *graph;
    Tf__Node **nodes;
    size_t count;
} body;

static body body_at(Tf__Graph *g, size_t index) {
    if (index == 0) return (body){g, g->node, g->n_node};
    const Tf__Function *f = g->library->function[index - 1];
    return (body){g, f->node_def, f->n_node_def};
}

static size_t count_bodies(const Tf__Graph *g) {
    return 1 + (g->library ? g->library->n_function : 0);
}

static Tf__Node *any_node(editor *e, body b) { return b.nodes[edit_below(e, b.count)]; }

static bool succeeds(tufa_status *status) {
    tufa_status_free(status);
    return !status;
}

/* ---- Tensors and shapes ---- */

static Tf__Shape *shape_proto(editor *e, tensor_shape shape) {
    Tf__Shape *proto;
    fuzz_must(wire_shape_proto(shape.dims, shape.rank, &e->arena, &proto));
    return proto;
}

static tensor_shape shape_of(const Tf__Shape *proto) {
    tensor_shape shape;
    return succeeds(wire_shape(proto, &shape)) ? shape : SHAPE_UNKNOWN;
}

static edit_sample sample_of(editor *e, const Tf__Tensor *proto) {
    edit_sample sample = {.shape = shape_of(proto->tensor_shape)};
    Tf__Tensor flat = *proto;
    if (!flat.tensor_content.len)
        flat.tensor_shape = shape_proto(e, SHAPE(int_min(shape_count(&sample.shape), MOST_LISTED)));
    if (!succeeds(wire_tensor(&flat, NULL, &sample.first)))
        return edit_new_sample(e, TUFA_F32, SHAPE(2));
    fuzz_must(arena_adopt(&e->arena, sample.first.owner));
    return sample;
}

/* The last element that is listed stands for the rest. */
static Tf__Tensor *tensor_proto(editor *e, edit_sample sample) {
    text bytes = {0};
    Tf__Tensor *proto;
    wire_put_tensor(&bytes, &sample.first, false);
    fuzz_must(wire_decode(wire_over(&tf__tensor__descriptor, text_str(&bytes)), &e->arena, &proto));
    text_free(&bytes);
    proto->tensor_shape = shape_proto(e, sample.shape);
    return proto;
}

static Tf__Tensor *value_of(const Tf__Node *node) {
    const Tf__AttrValue *value = node_attr(node, "value");
    return value && value->is_case == TF__ATTR_VALUE__IS_TENSOR ? value->tensor : NULL;
}

static void set_attr(editor *e, Tf__Node *node, const char *name, Tf__AttrValue value) {
    Tf__AttrValue *copy = edit_room(e, sizeof value, &value, sizeof value);
    copy->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&tf__attr_value__descriptor);
    for (size_t i = 0; i < node->n_attr; i++)
        if (!strcmp(node->attr[i]->key, name)) node->attr[i--] = node->attr[--node->n_attr];
    fuzz_must(node_add_attr(node, name, copy, &e->arena));
}

#define SET_ATTR(e, node, name, KIND, ...) \
    set_attr(e, node, name, (Tf__AttrValue){.is_case = TF__ATTR_VALUE__IS_##KIND, __VA_ARGS__})

static void set_value(editor *e, Tf__Node *node, edit_sample sample, tensor_shape declared) {
    SET_ATTR(e, node, "value", TENSOR, .tensor = tensor_proto(e, sample));
    SET_ATTR(e, node, "dtype", TYPE, .type = (Tf__DataType)sample.first.dtype);
    SET_ATTR(e, node, "shape", SHAPE, .shape = shape_proto(e, declared));
}

static void change_constant(editor *e, Tf__Node *node) {
    edit_sample sample = sample_of(e, value_of(node));
    if (edit_one_in(e, 5)) node->op = strcmp(node->op, "Const") ? "Const" : "Placeholder";
    if (!edit_one_in(e, 5)) edit_change_sample(e, &sample);
    set_value(e, node, sample, edit_one_in(e, 3) ? edit_open(e, sample.shape) : sample.shape);
}

/* ---- Attributes ---- */

static str any_word(editor *e, const char *words) {
    size_t at = edit_below(e, strlen(words));
    while (at && words[at - 1] != ' ') at--;
    return (str){words + at, strcspn(words + at, " ")};
}

static void change_call(editor *e, const Tf__Graph *g, Tf__Call *call) {
    const size_t count = count_bodies(g) - 1;
    const Tf__OpDef *other = count ? g->library->function[edit_below(e, count)]->signature : NULL;
    if (other) call->name = other->name;
}

/* Drops an item, repeats one, or puts `changed`, an expression of *item, in its place. */
#define CHANGE_LIST(e, list, field, changed)                                               \
    do {                                                                                   \
        if (!(list)->n_##field) break;                                                     \
        __typeof__((list)->field) item = &(list)->field[edit_below(e, (list)->n_##field)]; \
        if (edit_one_in(e, 8)) *item = (list)->field[--(list)->n_##field];                 \
        else if (edit_one_in(e, 8)) EDIT_PUSH(e, (list)->field, (list)->n_##field, *item); \
        else *item = (changed);                                                            \
    } while (0)

static void change_list(editor *e, const Tf__Graph *g, Tf__AttrList *list) {
    const char *kind;
    if (!node_list_size(list, &kind)) EDIT_PUSH(e, list->i, list->n_i, 1);
    CHANGE_LIST(e, list, i, edit_int(e, *item));
    CHANGE_LIST(e, list, f, (float)edit_real(e, *item));
    CHANGE_LIST(e, list, s, wire_binary(edit_string(e, wire_str(*item))));
    CHANGE_LIST(e, list, type, (Tf__DataType)edit_dtype(e, DTYPES_ANY));
    CHANGE_LIST(e, list, shape, shape_proto(e, edit_shape(e, shape_of(*item))));
    CHANGE_LIST(e, list, func, (change_call(e, g, *item), *item));
}

static void change_value(editor *e, const Tf__Graph *g, Tf__AttrValue *v, const char *choices) {
    switch (v->is_case) {
    case TF__ATTR_VALUE__IS_I: v->i = edit_int(e, v->i); break;
    case TF__ATTR_VALUE__IS_F: v->f = (float)edit_real(e, v->f); break;
    case TF__ATTR_VALUE__IS_B: v->b = !v->b; break;
    case TF__ATTR_VALUE__IS_TYPE: v->type = (Tf__DataType)edit_dtype(e, DTYPES_ANY); break;
    case TF__ATTR_VALUE__IS_FUNC: change_call(e, g, v->func); break;
    case TF__ATTR_VALUE__IS_LIST: change_list(e, g, v->list); break;
    case TF__ATTR_VALUE__IS_S:
        v->s = wire_binary(choices ? any_word(e, choices) : edit_string(e, wire_str(v->s)));
        break;
    case TF__ATTR_VALUE__IS_SHAPE:
        v->shape =
            shape_proto(e, (edit_one_in(e, 3) ? edit_open : edit_shape)(e, shape_of(v->shape)));
        break;
    default: break;
    }
}

/* Gives the node each attribute of the op that it lacks, and returns what it would have given. */
static const void *complete(editor *e, Tf__Node *node, const op_def *def, tufa_dtype dtype) {
    static const int64_t ones[] = {1, 1, 1, 1, 1};
    const tufa_dtype *dtypes = edit_room(e, sizeof dtype, &dtype, sizeof dtype);
    void *attrs;
    fuzz_must(attr_defaults(&def->attrs, &e->arena, &attrs));
    for (int i = 0; i < def->attrs.count; i++) {
        const attr_def *row = &def->attrs.rows[i];
        void *field = (char *)attrs + row->offset;
        const attr_kind guessed = row->fallback ? ATTR_BOOL : row->kind;
        if (guessed == ATTR_INT) *(int64_t *)field = 1 + (int64_t)edit_below(e, 2);
        if (guessed == ATTR_DTYPE)
            *(tufa_dtype *)field = strstr(row->name, "key") ? TUFA_I64 : dtype;
        if (guessed == ATTR_SHAPE) *(tensor_shape *)field = SHAPE_UNKNOWN;
        if (guessed == ATTR_DTYPES) *(attr_dtypes *)field = (attr_dtypes){1, dtypes};
        if (guessed == ATTR_INTS)
            *(attr_ints *)field = (attr_ints){4 + !!strstr(def->name, "3D"), ones};
        if (node_attr(node, row->name) || row->kind == ATTR_TENSOR) continue;
        Tf__AttrValue *value;
        fuzz_must(signature_field(row, attrs, &e->arena, &value));
        fuzz_must(wire_clone(&value->base, &e->arena, &value));
        set_attr(e, node, row->name, *value);
    }
    return attrs;
}

static void change_attr(editor *e, body b, Tf__Node *node) {
    const op_def *def = op_find(str_of(node->op));
    const attr_def *row = NULL;
    if (def && def->attrs.count) {
        complete(e, node, def, TUFA_F32);
        row = &def->attrs.rows[edit_below(e, (size_t)def->attrs.count)];
    }
    const char *choices = row ? row->choices : NULL;
    for (size_t i = 0, chosen = edit_below(e, node->n_attr); i < node->n_attr; i++) {
        const bool is_chosen =
            row && !def->regions ? !strcmp(node->attr[i]->key, row->name) : i == chosen;
        if (is_chosen && node->attr[i]->value)
            change_value(e, b.graph, node->attr[i]->value, choices);
    }
}

/* ---- Nodes and edges ---- */

/* To one with as many inputs, mostly from nearby in the table. */
static void change_op(editor *e, Tf__Node *node) {
    const op_def *old = op_find(str_of(node->op));
    size_t at = 0;
    while (at < COUNT_OF(ops) && ops[at] != old) at++;
    at += edit_one_in(e, 4) ? edit_below(e, COUNT_OF(ops)) : COUNT_OF(ops) - 12 + edit_below(e, 24);
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        const op_def *def = ops[(at + i) % COUNT_OF(ops)];
        if (def == old || def->inputs.count != (old ? old->inputs.count : 1)) continue;
        node->op = (char *)def->name;
        complete(e, node, def, edit_dtype(e, 0));
        return;
    }
}

/* A function spells its tensors in a way of its own, so names are taken from other edges. */
static void change_edge(editor *e, body b, Tf__Node *node) {
    const Tf__Node *other = any_node(e, b);
    char *name = other->n_input ? other->input[edit_below(e, other->n_input)] : other->name;
    if (edit_one_in(e, 8)) name = arena_printf(&e->arena, "%s:%zu", other->name, edit_below(e, 3));
    if (edit_one_in(e, 8))
        EDIT_PUSH(e, node->input, node->n_input, arena_printf(&e->arena, "^%s", other->name));
    else CHANGE_LIST(e, node, input, name);
}

static Tf__Node *add_node(editor *e, Tf__Graph *g, const char *op) {
    Tf__Node *node;
    fuzz_must(wire_new(&tf__node__descriptor, &e->arena, &node));
    node->name = arena_printf(&e->arena, "n%zu", g->n_node);
    node->op = (char *)op;
    EDIT_PUSH(e, g->node, g->n_node, node);
    return node;
}

/* What a new op's operands are like, unless it says otherwise. */
typedef struct {
    tufa_dtype dtype;
    tensor_shape shape;
} guess;

static tensor_shape small_shape(editor *e, int rank) {
    tensor_shape shape = {.rank = rank};
    for (int i = 0; i < rank; i++)
        shape.dims[i] = edit_one_in(e, 4) ? 1 + (int64_t)edit_below(e, 4) : 2;
    return shape;
}

static char *add_constant(editor *e, Tf__Graph *g, const op_arg *arg, guess like) {
    const dtype_set allowed = arg->dtypes & ~DTYPES_OBJECT;
    const int stated = (int)(arg->flags >> 8 & 0xff) - 1, least = (int)(arg->flags >> 16);
    const bool is_like = !allowed || dtype_in(like.dtype, allowed);
    if (!is_like) like.dtype = edit_dtype(e, allowed);
    if (stated >= 0) like.shape = small_shape(e, stated);
    else if (!is_like || like.shape.rank < least || edit_one_in(e, 8))
        like.shape = small_shape(e, least + (int)edit_below(e, 2));
    Tf__Node *node = add_node(e, g, g->n_node ? "Const" : "Placeholder");
    set_value(e, node, edit_new_sample(e, like.dtype, like.shape), like.shape);
    return node->name;
}

static Tf__Node *add_op(editor *e, Tf__Graph *g, const op_def *def, char *source, guess like);

static void wait_for(editor *e, Tf__Node *node, const Tf__Node *earlier) {
    EDIT_PUSH(e, node->input, node->n_input, arena_printf(&e->arena, "^%s", earlier->name));
}

/* A list, table or the like if the user's name asks for one, or else a variable with a value. */
static char *add_object(editor *e, Tf__Graph *g, const op_def *user, guess like) {
    static const struct {
        const char *word;
        const op_def *maker;
    } kinds[] = {{"TensorList", &op_tensor_list_from_tensor},
                 {"TensorArray", &op_tensor_array},
                 {"Stack", &op_stack},
                 {"Optional", &op_optional_from_value},
                 {"Table", &op_mutable_hash_table}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(user->name, kinds[i].word))
            return add_op(e, g, kinds[i].maker, NULL, like)->name;
    char *handle = add_op(e, g, &op_var_handle, NULL, like)->name;
    const Tf__Node *assign = add_op(e, g, &op_assign_variable, handle, like);
    Tf__Node *assigned = add_op(e, g, &op_identity, handle, like);
    wait_for(e, assigned, assign);
    return assigned->name;
}

/* Its first operand of data is `source`, if that is not NULL. */
static Tf__Node *add_op(editor *e, Tf__Graph *g, const op_def *def, char *source, guess like) {
    Tf__Node draft = TF__NODE__INIT;
    const void *attrs = complete(e, &draft, def, like.dtype);
    for (int i = 0; i < def->inputs.count; i++) {
        const op_arg *arg = &def->inputs.args[i];
        const bool is_data = !arg->dtypes || arg->dtypes & ~DTYPES_INDEX;
        const bool is_object =
            arg->flags & ARG_REF || (arg->dtypes && !(arg->dtypes & ~DTYPES_OBJECT));
        for (int64_t n = op_arg_length(arg, attrs, 2); n > 0; n--) {
            char *input = source && is_data ? source
                          : is_object       ? add_object(e, g, def, like)
                                            : add_constant(e, g, arg, like);
            EDIT_PUSH(e, draft.input, draft.n_input, input);
            if (input == source && (is_object || edit_one_in(e, 2))) source = NULL;
        }
    }
    Tf__Node *node = add_node(e, g, def->name);
    draft.name = node->name, draft.op = node->op;
    *node = draft;
    return node;
}

/* An op with no result runs only if an output waits for it. */
static char *add_fetched_op(editor *e, Tf__Graph *g, const op_def *def, char *source) {
    const guess like = {edit_one_in(e, 4) ? edit_dtype(e, 0) : TUFA_F32,
                        small_shape(e, (int)edit_below(e, 4))};
    Tf__Node *node = add_op(e, g, def, source, like);
    if (def->outputs.count) return node->name;
    char *done = add_constant(e, g, &(op_arg){0}, like);
    wait_for(e, g->node[g->n_node - 1], node);
    return done;
}

static char *add_floats(editor *e, Tf__Graph *g, const char *op, tensor_shape shape) {
    Tf__Node *node = add_node(e, g, op);
    set_value(e, node, edit_new_sample(e, TUFA_F32, shape), shape);
    return node->name;
}

/* Single changes would seldom arrive at a window that is both sound and odd. */
static void add_window(editor *e, Tf__Graph *g) {
    static const op_def *const defs[] = {&op_conv2d, &op_depthwise_conv2d, &op_max_pool,
                                         &op_avg_pool};
    const op_def *def = EDIT_PICK(e, defs);
    const tensor_shape image = edit_image(e), like = edit_image(e);
    const tensor_shape filter = SHAPE(1 + (int64_t)edit_below(e, 5), like.dims[2], image.dims[3],
                                      def == &op_conv2d ? like.dims[3] : like.dims[0]);
    Tf__Node *node = add_node(e, g, def->name);
    EDIT_PUSH(e, node->input, node->n_input, add_floats(e, g, "Placeholder", image));
    if (def->inputs.count > 1)
        EDIT_PUSH(e, node->input, node->n_input, add_floats(e, g, "Const", filter));
    SET_ATTR(e, node, "padding", S, .s = wire_binary(str_of("SAME")));
    complete(e, node, def, TUFA_F32);
    for (size_t i = 0; i < node->n_attr; i++) {
        const Tf__AttrValue *v = node->attr[i]->value;
        if (v->is_case == TF__ATTR_VALUE__IS_LIST && v->list->n_i == 4)
            v->list->i[1] = edit_reach(e), v->list->i[2] = edit_reach(e);
    }
}

/* After a node, or into one of its edges. */
static void grow(editor *e, Tf__Graph *g) {
    Tf__Node *node = any_node(e, body_at(g, 0));
    const op_def *def = edit_one_in(e, 2) ? EDIT_PICK(e, ops) : EDIT_PICK(e, fusing_ops);
    char **edge = node->n_input ? &node->input[edit_below(e, node->n_input)] : NULL;
    if (edge && edit_one_in(e, 2)) *edge = add_fetched_op(e, g, def, *edge);
    else add_fetched_op(e, g, def, edit_one_in(e, 8) ? NULL : node->name);
}

/* ---- The whole graph ---- */

static void swap_dtype(const edit_swap *swap, Tf__DataType *type) {
    if (*type == (Tf__DataType)swap->dtype) *type = (Tf__DataType)swap->new_dtype;
}

static void swap_in_value(editor *e, const edit_swap *swap, Tf__AttrValue *v) {
    if (v->is_case == TF__ATTR_VALUE__IS_TYPE) swap_dtype(swap, &v->type);
    for (size_t i = 0; v->is_case == TF__ATTR_VALUE__IS_LIST && i < v->list->n_type; i++)
        swap_dtype(swap, &v->list->type[i]);
    if (v->is_case == TF__ATTR_VALUE__IS_SHAPE) {
        tensor_shape shape = shape_of(v->shape);
        edit_swap_shape(swap, &shape);
        v->shape = shape_proto(e, shape);
    } else if (v->is_case == TF__ATTR_VALUE__IS_TENSOR) {
        edit_sample sample = sample_of(e, v->tensor);
        edit_swap_sample(e, swap, &sample);
        v->tensor = tensor_proto(e, sample);
    }
}

static void swap_all(editor *e, Tf__Graph *g, const Tf__Tensor *example) {
    const edit_sample sample = sample_of(e, example);
    const edit_swap swap = edit_choose_swap(e, sample.first.dtype, &sample.shape);
    for (size_t index = 0; index < count_bodies(g); index++) {
        const body b = body_at(g, index);
        for (Tf__Node **node = b.nodes; node && node < b.nodes + b.count; node++)
            for (size_t i = 0; i < (*node)->n_attr; i++)
                if ((*node)->attr[i]->value) swap_in_value(e, &swap, (*node)->attr[i]->value);
        const Tf__OpDef *signature = index ? g->library->function[index - 1]->signature : NULL;
        for (size_t i = 0; signature && i < signature->n_input_arg; i++)
            swap_dtype(&swap, &signature->input_arg[i]->type);
    }
}

static Tf__Node *any_op(editor *e, body b) {
    Tf__Node *node = any_node(e, b);
    for (int tries = 0; tries < 8 && (value_of(node) || !strcmp(node->op, "Identity")); tries++)
        node = any_node(e, b);
    return node;
}

static void change_graph(editor *e, Tf__Graph *g) {
    body b = body_at(g, edit_below(e, count_bodies(g)));
    if (!b.count) b = body_at(g, 0);
    Tf__Node *constant = any_node(e, b);
    for (int tries = 0; tries < 8 && !value_of(constant); tries++) constant = any_node(e, b);
    const size_t choice = edit_below(e, value_of(constant) ? 20 : 9);
    if (edit_one_in(e, 40)) add_window(e, g);
    else if (choice < 4) change_attr(e, b, any_op(e, b));
    else if (choice < 5) change_op(e, any_op(e, b));
    else if (choice < 6) change_edge(e, b, any_op(e, b));
    else if (choice < 9) grow(e, g);
    else if (choice < 13) swap_all(e, g, value_of(constant));
    else change_constant(e, constant);
}

tufa_status *edit_graph(editor *e, str file, text *out) {
    Tf__Graph *g;
    TRY(wire_decode(wire_over(&tf__graph__descriptor, file), &e->arena, &g));
    REQUIRE(g->n_node, "there are no nodes");
    do change_graph(e, g);
    while (edit_one_in(e, 6));
    wire_put_message(out, &g->base);
    return NULL;
}

bool edit_new_graph(editor *e, size_t op, text *out) {
    if (op >= COUNT_OF(ops)) return false;
    Tf__Graph g = TF__GRAPH__INIT;
    add_fetched_op(e, &g, ops[op], NULL);
    wire_put_message(out, &g.base);
    return true;
}
