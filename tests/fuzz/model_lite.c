/* Changes to a .tflite file, which the importer reads and the converter's writer writes back. That
 * has no state tensors, so they become inputs. */
#include <stdlib.h>

#include "export/write.h"
#include "fuzz/model_edit.h"
#include "import/tflite/builtins.h"
#include "import/tflite/graph.h"
#include "ops/lite/quant.h"

enum { LAST_CODE = TFLITE_RIGHT_SHIFT, LARGEST_CONSTANT = 8 << 10 /* bytes */ };

/* ---- Reading ---- */

static export_tensors copy_list(editor *e, tflite_tensors from, export_tensor *copies) {
    export_tensors list = {0};
    for (int i = 0; i < from.count; i++)
        fuzz_must(LIST_PUSH(&e->arena, &list,
                            from.items[i] ? &copies[tflite_index_of(from.items[i])] : NULL));
    return list;
}

/* A constant's value is its bytes as the file has them, whatever its dtype and shape. */
static export_tensor copy_tensor(editor *e, const tflite_tensor *t, str bytes) {
    export_tensor copy = {.name = "t",
                          .dtype = t->dtype,
                          .shape = t->declared,
                          .scales = t->scales,
                          .zero_points = t->zero_points,
                          .quantized_axis = t->quantized_axis,
                          .sparsity = t->storage.sparsity};
    const size_t size = t->storage.size;
    if (!size) return copy;
    copy.shape = t->shape;
    copy.value = tensor_borrow(TUFA_U8, SHAPE((int64_t)size),
                               edit_room(e, size, bytes.data + t->storage.offset, size));
    return copy;
}

static tufa_status *copy_subgraph(editor *e, const tflite_subgraph *from, str bytes,
                                  export_subgraph *g) {
    export_tensor *tensors;
    TRY_NEW(tensors, &e->arena, from->tensor_count);
    g->in = copy_list(e, from->in, tensors), g->out = copy_list(e, from->out, tensors);
    for (int i = 0; i < from->tensor_count; i++) {
        tensors[i] = copy_tensor(e, &from->tensors[i], bytes);
        if (from->tensors[i].is_variable) TRY(LIST_PUSH(&e->arena, &g->in, &tensors[i]));
    }
    for (int i = 0; i < from->op_count; i++) {
        const tflite_op *op = &from->ops[i];
        export_node *node;
        TRY_NEW(node, &e->arena, 1);
        *node = (export_node){.code = (int)op->code,
                              .options = op->options,
                              .custom_name = op->custom_name,
                              .custom_options = op->custom_options,
                              .in = copy_list(e, op->in, tensors),
                              .out = copy_list(e, op->out, tensors)};
        TRY(LIST_PUSH(&e->arena, &g->nodes, node));
    }
    return NULL;
}

/* ---- Tensors ---- */

static bool has_elements(const export_tensor *t) {
    return export_is_constant(t) && dtype_in(t->dtype, DTYPES_NUMBER) && !t->sparsity;
}

static edit_sample sample_of(const export_tensor *t) {
    const int64_t count = has_elements(t) ? t->value.count / (int64_t)dtype_size(t->dtype) : 0;
    const tufa_dtype dtype = dtype_in(t->dtype, DTYPES_OBJECT) ? TUFA_I32 : t->dtype;
    return (edit_sample){export_closed(t->shape, 1),
                         tensor_borrow(dtype, SHAPE(count), t->value.data)};
}

static void make_input(editor *e, export_subgraph *g, export_tensor *t) {
    t->value = (tensor){0};
    fuzz_must(LIST_PUSH(&e->arena, &g->in, t));
}

static void make_constant(editor *e, export_subgraph *g, export_tensor *t, edit_sample sample) {
    const int64_t count = shape_count(&sample.shape), size = (int64_t)dtype_size(t->dtype);
    if (count < 0 || count > LARGEST_CONSTANT / size || !dtype_in(t->dtype, DTYPES_PLAIN)) {
        make_input(e, g, t);
        return;
    }
    t->shape = sample.shape;
    t->value = tensor_borrow(TUFA_U8, SHAPE(count * size),
                             edit_refill(e, &sample.first, t->dtype, count).data);
}

static void set_sample(editor *e, export_subgraph *g, export_tensor *t, edit_sample sample) {
    const bool had_elements = has_elements(t);
    if (tflite_type_of(sample.first.dtype) >= 0 && !dtype_in(t->dtype, DTYPES_OBJECT))
        t->dtype = sample.first.dtype;
    for (int i = 0; i < sample.shape.rank; i++)
        sample.shape.dims[i] = int_min(sample.shape.dims[i], INT32_MAX);
    t->shape = sample.shape;
    if (had_elements) make_constant(e, g, t, sample);
}

/* Changes, drops or adds an item. */
static void change_ints(editor *e, attr_ints *list) {
    const size_t size = (size_t)list->count * sizeof(int64_t);
    int64_t *items = edit_room(e, size + sizeof(int64_t), list->items, size);
    if (!list->count || edit_one_in(e, 8)) list->count++;
    int64_t *item = &items[edit_below(e, (size_t)list->count)];
    *item = edit_int(e, *item);
    *list = (attr_ints){list->count - edit_one_in(e, 8), items};
}

static void change_floats(editor *e, attr_floats *list) {
    if (!list->count) EDIT_PUSH(e, list->items, list->count, 0.1f);
    float *item = (float *)&list->items[edit_below(e, (size_t)list->count)];
    *item = (float)edit_real(e, *item);
}

static void set_scale_count(editor *e, export_tensor *t, int64_t count) {
    while (t->scales.count < int_min(count, 512))
        EDIT_PUSH(e, t->scales.items, t->scales.count, 0.05f);
    while (t->zero_points.count < t->scales.count)
        EDIT_PUSH(e, t->zero_points.items, t->zero_points.count, 0);
    t->zero_points.count = t->scales.count = int_clamp(count, 0, t->scales.count);
}

static void change_quantization(editor *e, export_tensor *t) {
    const size_t choice = t->scales.count ? edit_below(e, 8) : 0;
    if (choice == 0) set_scale_count(e, t, edit_one_in(e, 2) ? 1 : t->shape.dims[edit_below(e, 4)]);
    else if (choice == 1) t->quantized_axis = edit_int(e, t->quantized_axis);
    else if (choice < 4) change_ints(e, &t->zero_points);
    else change_floats(e, &t->scales);
    set_scale_count(e, t, t->scales.count);
}

static void change_tensor(editor *e, export_subgraph *g, export_tensor *t) {
    edit_sample sample = sample_of(t);
    if (t->sparsity && t->sparsity->order.count && !edit_one_in(e, 4)) {
        tflite_sparsity *s = (tflite_sparsity *)t->sparsity;
        tflite_level *level = &s->levels[edit_below(e, (size_t)s->order.count)];
        attr_ints *lists[] = {&s->block_axes, &level->segments, &level->indices};
        change_ints(e, EDIT_PICK(e, lists));
    } else if (!edit_one_in(e, 5)) {
        edit_change_sample(e, &sample);
        set_sample(e, g, t, sample);
    } else if (export_is_constant(t)) {
        make_input(e, g, t);
    } else {
        t->shape = edit_open(e, t->shape);
    }
}

static export_tensor *new_tensor(editor *e, const export_tensor *like) {
    export_tensor *t = edit_room(e, sizeof *t, like, sizeof *t);
    t->value = (tensor){0}, t->sparsity = NULL;
    return t;
}

/* Either data like `like`, or a few integers. */
static export_tensor *new_constant(editor *e, export_subgraph *g, const export_tensor *like) {
    export_tensor *t = new_tensor(e, like);
    t->shape = export_closed(t->shape, 1);
    if (edit_one_in(e, 2))
        *t = (export_tensor){.name = "t",
                             .dtype = TUFA_I32,
                             .shape = {(int)edit_below(e, 3), {int_max(t->shape.rank, 1), 2}}};
    make_constant(e, g, t, edit_new_sample(e, sample_of(t).first.dtype, t->shape));
    return t;
}

static void swap_all(editor *e, export_model *m, const export_tensor *example) {
    const edit_sample seen = sample_of(example);
    edit_swap swap = edit_choose_swap(e, seen.first.dtype, &seen.shape);
    if (swap.dtype && example->scales.count)
        swap.new_dtype = edit_dtype(e, DTYPES_LITE | DTYPE(F32));
    LIST_EACH(g, &m->subgraphs) {
        LIST_EACH(t, &(*g)->tensors) {
            edit_sample sample = sample_of(*t);
            edit_swap_sample(e, &swap, &sample);
            set_sample(e, *g, *t, sample);
            if (swap.size > 1 && (*t)->scales.count == swap.size)
                set_scale_count(e, *t, swap.new_size);
            if (!(*t)->scales.count && (*t)->dtype == swap.new_dtype) set_scale_count(e, *t, 1);
        }
    }
}

/* ---- Ops ---- */

static void set_code(export_node *node, int code) {
    tflite_options *o = &node->options;
    o->kind = tflite_options_for(node->code = code).kind;
    int64_t *positive[] = {&o->stride_d,   &o->stride_h,   &o->stride_w,
                           &o->dilation_d, &o->dilation_h, &o->dilation_w,
                           &o->window_h,   &o->window_w,   &o->num_split};
    for (size_t i = 0; i < COUNT_OF(positive); i++) *positive[i] = *positive[i] ?: 1;
}

static void change_option(editor *e, export_node *node) {
    if (node->custom_name) node->custom_options = edit_string(e, node->custom_options);
    if (!node->options.kind) set_code(node, node->code);
    const tflite_options_kind *kind = node->options.kind;
    const tflite_option *field = kind ? &kind->fields[edit_below(e, (size_t)kind->count)] : NULL;
    if (!field || !field->name) return;
    void *value = (char *)&node->options + field->offset;
    switch (field->kind) {
    case ATTR_INT: *(int64_t *)value = edit_int(e, *(int64_t *)value); break;
    case ATTR_BOOL: *(bool *)value = !*(bool *)value; break;
    case ATTR_FLOAT: *(float *)value = (float)edit_real(e, *(float *)value); break;
    case ATTR_INTS: change_ints(e, value); break;
    case ATTR_FLOATS: change_floats(e, value); break;
    default: *(str *)value = edit_string(e, *(str *)value);
    }
}

static export_tensor *any_tensor(editor *e, const export_subgraph *g) {
    return g->tensors.items[edit_below(e, g->tensors.count)];
}

static void change_edge(editor *e, export_subgraph *g, export_node *node) {
    export_tensor *t = any_tensor(e, g);
    const size_t at = edit_below(e, node->in.count);
    switch (node->in.count ? edit_below(e, 8) : 0) {
    case 0: fuzz_must(LIST_PUSH(&e->arena, &node->in, new_constant(e, g, t))); break;
    case 1: fuzz_must(LIST_PUSH(&e->arena, &node->out, new_tensor(e, t))); break;
    case 2: fuzz_must(LIST_PUSH(&e->arena, &g->out, t)); break;
    case 3: node->in.count--; break;
    case 4: node->in.items[at] = NULL; break;
    case 5: node->in.items[at] = new_constant(e, g, node->in.items[at] ?: t); break;
    default: node->in.items[at] = t;
    }
}

static void add_op(editor *e, export_model *m, export_subgraph *g, int code,
                   export_tensor *source) {
    export_tensor *result = new_tensor(e, source);
    export_node *node;
    fuzz_must(export_add_node(m, g, code, source, result, &node));
    set_code(node, code);
    for (size_t n = edit_below(e, 5) % 3; n; n--)
        fuzz_must(LIST_PUSH(&e->arena, &node->in, new_constant(e, g, source)));
    fuzz_must(LIST_PUSH(&e->arena, &g->out, result));
}

/* Single changes would seldom arrive at a quantized window that is both sound and odd. */
static void add_window(editor *e, export_model *m, export_subgraph *g) {
    static const int codes[] = {TFLITE_CONV_2D, TFLITE_DEPTHWISE_CONV_2D, TFLITE_MAX_POOL_2D,
                                TFLITE_AVERAGE_POOL_2D};
    const int code = EDIT_PICK(e, codes);
    export_tensor *x =
        new_tensor(e, &(export_tensor){.name = "x", .dtype = TUFA_I8, .shape = edit_image(e)});
    set_scale_count(e, x, 1);
    make_input(e, g, x);
    export_tensor *filter = new_tensor(e, x), *result = new_tensor(e, x);
    const tensor_shape like = edit_image(e);
    const tensor_shape shape = SHAPE(code == TFLITE_CONV_2D ? like.dims[3] : 1,
                                     1 + (int64_t)edit_below(e, 5), like.dims[2], x->shape.dims[3]);
    export_node *node;
    fuzz_must(export_add_node(m, g, code, x, result, &node));
    tflite_options *o = &node->options;
    int64_t *reaches[] = {&o->stride_h,   &o->stride_w, &o->dilation_h,
                          &o->dilation_w, &o->window_h, &o->window_w};
    for (size_t i = 0; i < COUNT_OF(reaches); i++) *reaches[i] = edit_reach(e);
    set_code(node, code);
    fuzz_must(LIST_PUSH(&e->arena, &g->out, result));
    if (code != TFLITE_CONV_2D && code != TFLITE_DEPTHWISE_CONV_2D) return;
    filter->shape = shape;
    make_constant(e, g, filter, edit_new_sample(e, TUFA_I8, shape));
    fuzz_must(LIST_PUSH(&e->arena, &node->in, filter));
}

/* ---- The whole model ---- */

static tufa_status *change_model(editor *e, export_model *m) {
    REQUIRE(m->subgraphs.count, "there is no subgraph");
    LIST_EACH(g, &m->subgraphs) TRY(export_number(m, *g));
    export_subgraph *g = m->subgraphs.items[edit_below(e, m->subgraphs.count)];
    if (!g->nodes.count || !g->tensors.count) return NULL;
    export_node *node = g->nodes.items[edit_below(e, g->nodes.count)];
    export_tensor *t = any_tensor(e, g);
    for (int tries = 0; tries < 4 && t->producer; tries++) t = any_tensor(e, g);
    const size_t choice = edit_below(e, 20);
    if (edit_one_in(e, 40)) add_window(e, m, g);
    else if (choice < 4) change_option(e, node);
    else if (choice < 5) set_code(node, (int)edit_below(e, LAST_CODE + 1));
    else if (choice < 6) change_edge(e, g, node);
    else if (choice < 8) add_op(e, m, g, (int)edit_below(e, LAST_CODE + 1), any_tensor(e, g));
    else if (choice < 12) swap_all(e, m, t);
    else if (choice < 15 && t->scales.count) change_quantization(e, any_tensor(e, g));
    else change_tensor(e, g, t);
    return NULL;
}

static tufa_status *write_model(export_model *m, text *out) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    TRY_ALLOC(stream);
    tufa_status *error = export_write(stream, m);
    fclose(stream);
    text_append(out, bytes, size);
    free(bytes);
    return error;
}

static tufa_status *rewrite(editor *e, str bytes, export_model *m, text *out) {
    tflite_graph graph = {0};
    TRY(tflite_parse(bytes, &e->arena, &graph));
    for (int i = 0; i < graph.subgraph_count; i++) {
        export_subgraph *g;
        TRY(export_add_subgraph(m, "g", &g));
        TRY(copy_subgraph(e, &graph.subgraphs[i], bytes, g));
    }
    do TRY(change_model(e, m));
    while (edit_one_in(e, 6));
    return write_model(m, out);
}

tufa_status *edit_lite(editor *e, str bytes, text *out) {
    export_model m = {0};
    tufa_status *error = rewrite(e, bytes, &m, out);
    arena_free(&m.arena);
    return error;
}

bool edit_new_lite(editor *e, size_t op, text *out) {
    if (op / 2 > LAST_CODE) return false;
    export_model m = {0};
    export_subgraph *g;
    export_tensor x = {
        .name = "x", .dtype = op % 2 ? TUFA_I8 : TUFA_F32, .shape = SHAPE(1, 2, 2, 2)};
    set_scale_count(e, &x, (int64_t)op % 2);
    fuzz_must(export_add_subgraph(&m, "g", &g));
    make_input(e, g, &x);
    add_op(e, &m, g, (int)(op / 2), &x);
    fuzz_must(write_model(&m, out));
    arena_free(&m.arena);
    return true;
}
