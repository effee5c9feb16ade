/* A weight is cut into rows along its last axis, and each row into blocks. The file holds the
 * blocks that are not all zeros, and their positions. */
#include "export/sparse.h"

#include "export/write_sparsity.h"

/* Roughly what the tables of one sparse tensor take, with a DENSIFY op and its result. */
enum { OVERHEAD_BYTES = 400 };

typedef struct {
    export_subgraph *subgraph;
    export_tensor *tensor;
    tensor dense;
    unsigned direct_widths; /* those of blocks that all its users can read; each is a power of 2 */
    bool must_hide; /* from XNNPACK */
} weight;

typedef struct {
    export_model *model;
    mem_arena scratch;
    LIST(weight) weights;
    size_t encoded, bytes_before, bytes_after;
} sparsifier;

/* ---- Finding weights ---- */

static bool is_weight_of(const export_node *node, size_t operand) {
    switch (node->code) {
    case TFLITE_DEQUANTIZE:
    case TFLITE_GATHER: return operand == 0;
    case TFLITE_BATCH_MATMUL: /* XNNPACK fails on its integers, unless the file holds them plainly
                               */
        return operand == 1 && node->in.items[1]->dtype != TUFA_I8;
    case TFLITE_CONV_2D:
    case TFLITE_CONV_3D:
    case TFLITE_DEPTHWISE_CONV_2D:
    case TFLITE_EMBEDDING_LOOKUP:
    case TFLITE_FULLY_CONNECTED:
    case TFLITE_TRANSPOSE_CONV: return operand == 1;
    default: return false;
    }
}

static unsigned direct_widths_of(const export_node *node) {
    if (node->code != TFLITE_FULLY_CONNECTED) return 0;
    tufa_dtype x = node->in.items[0]->dtype, w = node->in.items[1]->dtype;
    return x != w ? 0 : w == TUFA_F32 ? 1 | 4 : w == TUFA_I8 ? 16 : 0;
}

/* XNNPACK does the work of a DENSIFY itself, as it loads the model, and gets two cases wrong. It
 * refuses the whole model if some kinds of op then take the integers. */
static bool confuses_xnnpack(const export_node *node) {
    if (node->code == TFLITE_DEQUANTIZE || node->code == TFLITE_GATHER ||
        node->code == TFLITE_EMBEDDING_LOOKUP || node->in.items[1]->dtype != TUFA_I8)
        return false;
    tufa_dtype result = node->out.items[0]->dtype;
    return result == TUFA_F32 || (result == TUFA_I8 && node->code == TFLITE_FULLY_CONNECTED);
}

/* And after a DEQUANTIZE too, an op that it does not take is left to read garbage. */
static bool xnnpack_surely_takes(const export_node *node) {
    if (node->code != TFLITE_CONV_2D && node->code != TFLITE_DEPTHWISE_CONV_2D &&
        node->code != TFLITE_FULLY_CONNECTED)
        return false;
    const export_tensor *x = node->in.items[0], *bias = export_operand(node, 2);
    if (bias && bias->producer && bias->producer->code == TFLITE_DEQUANTIZE)
        bias = bias->producer->in.items[0];
    return x && x->shape.rank >= 2 && x->shape.rank <= 4 && shape_count(&x->shape) &&
           (!bias || export_is_constant(bias));
}

static tufa_status *find_weights(sparsifier *s, export_subgraph *g) {
    struct {
        int count;
        unsigned ruled_out;
        bool must_hide;
    } * uses;
    TRY(export_number(s->model, g));
    TRY_NEW(uses, &s->scratch, g->tensors.count);
    LIST_EACH(node, &g->nodes)
        for (size_t i = 0; i < (*node)->in.count; i++) {
            const export_tensor *t = (*node)->in.items[i];
            if (t && t->producer && t->producer->code == TFLITE_DEQUANTIZE)
                uses[t->producer->in.items[0]->id].must_hide |=
                    i != 1 || !xnnpack_surely_takes(*node);
            if (!t || !is_weight_of(*node, i)) continue;
            uses[t->id].must_hide |= confuses_xnnpack(*node);
            uses[t->id].count++;
            uses[t->id].ruled_out |= ~direct_widths_of(*node);
        }
    LIST_EACH(item, &g->tensors) {
        export_tensor *t = *item;
        if (dtype_in(t->value.dtype, DTYPE(F32) | DTYPE(F16) | DTYPE(I8)) && t->shape.rank >= 2 &&
            t->value.count && uses[t->id].count == t->use_count)
            TRY(LIST_PUSH(&s->scratch, &s->weights,
                          (weight){g, t, t->value, ~uses[t->id].ruled_out, uses[t->id].must_hide}));
    }
    return NULL;
}

/* ---- Choosing a form ---- */

/* A mask leaves -0 where the weight was negative. */
static bool is_zero(const tensor *t, int64_t index) {
    if (t->dtype == TUFA_F32) return !(((const uint32_t *)t->data)[index] << 1);
    if (t->dtype == TUFA_F16) return !(((const uint16_t *)t->data)[index] & 0x7fff);
    return !((const int8_t *)t->data)[index];
}

/* The first always is, since a tensor with no bytes would not be a constant. */
static bool is_stored(const tensor *t, int64_t block, int64_t width) {
    for (int64_t i = 0; i < width; i++)
        if (!is_zero(t, block * width + i)) return true;
    return block == 0;
}

typedef struct {
    int64_t width, blocks;
    size_t value_bytes, index_bytes;
} form;

static form measure(const tensor *t, int64_t width) {
    form f = {.width = width};
    int64_t columns = shape_last(&t->shape), rows = t->count / columns;
    for (int64_t block = 0; block < t->count / width; block++)
        f.blocks += is_stored(t, block, width);
    f.value_bytes = (size_t)(f.blocks * width) * dtype_size(t->dtype);
    f.index_bytes = (size_t)f.blocks * sparsity_index_size(columns / width - 1) +
                    (size_t)(rows + 1) * sparsity_index_size(f.blocks) + OVERHEAD_BYTES;
    return f;
}

/* Equal weights share their values in the file, but each has indices of its own. */
static size_t count_copies(const sparsifier *s, const tensor *dense) {
    size_t copies = 0;
    LIST_EACH(other, &s->weights) copies += tensor_identical(&other->dense, dense);
    return copies;
}

/* Of width 0 if dense is smallest. No kernel for floats reads blocks of 16. */
static form smallest_form(const sparsifier *s, const tensor *dense) {
    int64_t widest = dense->dtype == TUFA_F32 ? 4 : 16;
    form best = {0};
    size_t least = tensor_bytes(dense), copies = count_copies(s, dense);
    for (int64_t width = 1; width <= widest && shape_last(&dense->shape) % width == 0; width *= 4) {
        form f = measure(dense, width);
        size_t size = f.value_bytes + copies * f.index_bytes;
        if (size < least) best = f, least = size;
    }
    return best;
}

/* ---- Encoding ---- */

static tufa_status *describe_levels(const tensor_shape *shape, int64_t width, tflite_level rows,
                                    mem_arena *arena, const tflite_sparsity **out) {
    int last = shape->rank - 1, has_blocks = width > 1, count = shape->rank + has_blocks;
    tflite_sparsity *s;
    int64_t *order;
    TRY_NEW(s, arena, 1);
    TRY_NEW(order, arena, count);
    for (int i = 0; i < count; i++) {
        order[i] = i;
        s->levels[i] =
            i == last ? rows
                      : (tflite_level){.is_dense = true, .size = i < last ? shape->dims[i] : width};
    }
    s->order = (attr_ints){count, order};
    s->block_axes = (attr_ints){has_blocks, &order[last]};
    *out = s;
    return NULL;
}

static tufa_status *encode(mem_arena *arena, const tensor *dense, form f, export_tensor *t) {
    int64_t columns = shape_last(&dense->shape), rows = dense->count / columns;
    int64_t across = columns / f.width, *segments, *indices, taken = 0;
    TRY_NEW(segments, arena, rows + 1);
    TRY_NEW(indices, arena, f.blocks);
    TRY(tensor_alloc(NULL, dense->dtype, &SHAPE(f.blocks * f.width), &t->value));
    TRY(arena_adopt(arena, t->value.owner));
    for (int64_t block = 0; block < rows * across; block++) {
        if (is_stored(dense, block, f.width)) {
            memcpy(tensor_at(&t->value, taken * f.width), tensor_at(dense, block * f.width),
                   (size_t)f.width * dtype_size(dense->dtype));
            indices[taken++] = block % across;
        }
        segments[block / across + 1] = taken;
    }
    tflite_level level = {.segments = {rows + 1, segments}, .indices = {taken, indices}};
    return describe_levels(&t->shape, f.width, level, arena, &t->sparsity);
}

/* Makes *t the result of a new first op, and then points it at that op's operand. */
static tufa_status *derive(export_model *m, export_subgraph *g, int code, export_tensor **t,
                           export_node **out) {
    export_tensor *result = *t;
    TRY_ALLOC(*t = arena_copy(&m->arena, result, sizeof *result));
    result->value = (tensor){0};
    TRY(export_add_node(m, g, code, *t, result, out));
    export_run_first(g);
    return NULL;
}

/* A RESHAPE that changes nothing hides a weight, whose users then run on LiteRT's own kernels. */
static tufa_status *add_densify(export_model *m, const weight *w, export_tensor **t) {
    export_node *node;
    if (w->must_hide) {
        export_tensor *shape;
        TRY(export_new_shape(m, &(*t)->shape, &shape));
        TRY(derive(m, w->subgraph, TFLITE_RESHAPE, t, &node));
        TRY(LIST_PUSH(&m->arena, &node->in, shape));
    }
    return derive(m, w->subgraph, TFLITE_DENSIFY, t, &node);
}

static tufa_status *sparsify(sparsifier *s) {
    LIST_EACH(g, &s->model->subgraphs) TRY(find_weights(s, *g));
    LIST_EACH(w, &s->weights) {
        form f = smallest_form(s, &w->dense);
        if (!f.width) continue;
        export_tensor *stored = w->tensor;
        if (!(w->direct_widths & f.width)) TRY(add_densify(s->model, w, &stored));
        TRY(encode(&s->model->arena, &w->dense, f, stored));
        s->encoded++;
        s->bytes_before += tensor_bytes(&w->dense);
        s->bytes_after += f.value_bytes + f.index_bytes;
    }
    return NULL;
}

tufa_status *export_sparsify(export_model *m, text *report) {
    sparsifier s = {.model = m};
    tufa_status *error = sparsify(&s);
    if (s.encoded)
        text_printf(report, "Sparse: %zu of %zu weights, in %.0f%% of their dense size\n",
                    s.encoded, s.weights.count,
                    100.0 * (double)s.bytes_after / (double)s.bytes_before);
    else text_add(report, "Sparse: no weight has enough zeros to gain from it\n");
    arena_free(&s.scratch);
    return error;
}
