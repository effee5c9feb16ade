/* Each constant is read once, straight into the form that its users take: dense, float32 if it was
 * float16 only for storage, and transposed if it is a float filter. */
#include "import/tflite/builtins.h"
#include "import/tflite/graph.h"
#include "tensor/element.h"
#include "tensor/walk.h"
#include "tensor/weight.h"

const int64_t *tflite_layout_axes(tflite_layout layout) {
    static const int64_t axes[][4] = {
        [TFLITE_AS_STORED] = {0, 1, 2, 3},
        [TFLITE_AS_HWIO] = {1, 2, 3, 0},
        [TFLITE_AS_HWOI] = {1, 2, 0, 3},
    };
    return axes[layout];
}

/* An op that only unpacks a constant hands the constant's storage on to its result. */
static bool fold(const tflite_op *op) {
    const tflite_tensor *from = tflite_tensor_at(op->in, 0);
    tflite_tensor *to = tflite_tensor_at(op->out, 0);
    if (!from || !from->storage.size || op->out.count != 1 || to->storage.size) return false;
    bool passes_on = op->code == TFLITE_RESHAPE && from->storage.sparsity &&
                     shape_same(&to->declared, &from->shape);
    bool densifies = (op->code == TFLITE_DENSIFY || passes_on) && to->dtype == from->dtype;
    bool widens = op->code == TFLITE_DEQUANTIZE && from->dtype == TUFA_F16 && to->dtype == TUFA_F32;
    if (densifies || widens) to->storage = from->storage, to->shape = from->shape;
    return densifies || widens;
}

static void mark_used(tflite_tensors list) {
    for (int i = 0; i < list.count; i++)
        if (list.items[i]) list.items[i]->is_used = true;
}

static void choose_forms(tflite_subgraph *g) {
    mark_used(g->out);
    for (tflite_op *op = g->ops; op < g->ops + g->op_count; op++) {
        op->is_folded = fold(op);
        if (!op->is_folded) mark_used(op->in);
        tflite_tensor *filter = tflite_tensor_at(op->in, 1);
        if (!filter || filter->dtype != TUFA_F32 || filter->shape.rank != 4 ||
            !filter->storage.size)
            continue;
        if (op->code == TFLITE_CONV_2D) filter->layout = TFLITE_AS_HWIO;
        if (op->code == TFLITE_TRANSPOSE_CONV) filter->layout = TFLITE_AS_HWOI;
    }
}

typedef struct {
    const file *file;
    mem_budget *budget;
    mem_arena *arena;
    map loaded; /* of tflite_tensor, by recipe */
    mem_arena scratch;
} loader;

/* A step makes *to, which the caller releases even if it fails. */
typedef tufa_status *load_step(const loader *l, const tflite_tensor *t, const tensor *from,
                               tensor *to);

static tufa_status *read_stored(const loader *l, const tflite_tensor *t, tensor *to) {
    const tflite_storage *s = &t->storage;
    if (dtype_in(s->dtype, DTYPES_OBJECT))
        return status_unimplemented("a constant %s is not supported", dtype_name(s->dtype));
    tufa_dtype dtype =
        s->dtype == TUFA_STRING || s->is_int4 || s->dtype == TUFA_BOOL ? TUFA_U8 : s->dtype;
    int64_t held = (int64_t)(s->size / dtype_size(dtype)), needed = shape_count(&t->shape);
    bool takes_all = s->sparsity || s->dtype == TUFA_STRING;
    if (s->is_int4) needed = int_ceil_div(needed, 2);
    if (!takes_all && held < needed)
        return status_corrupt("%" PRIu64 " bytes are too few for %s%s", s->size,
                              dtype_name(s->dtype), SHAPE_TEXT(&t->shape));
    TRY(tensor_alloc_lasting(l->budget, dtype, &SHAPE(takes_all ? held : needed), to));
    return file_read_at(l->file, s->offset, to->data, tensor_bytes(to));
}

/* A count, the offset of each string and of the end, and then the bytes. */
static tufa_status *split_strings(const loader *l, const tflite_tensor *t, const tensor *from,
                                  tensor *to) {
    flat_reader r = flat_reader_over((str){from->data, tensor_bytes(from)});
    int64_t count = flat_read(&r, 0, FLAT_I32);
    flat_range(&r, 0, (size_t)count * 4);
    TRY(flat_finish(&r));
    REQUIRE(count == shape_count(&t->shape), "has %" PRId64 " strings for shape %s", count,
            SHAPE_TEXT(&t->shape));
    TRY(tensor_alloc(l->budget, TUFA_STRING, &t->shape, to));
    for (size_t i = 0; i < (size_t)count; i++) {
        size_t start = (size_t)flat_read(&r, 4 * i + 4, FLAT_U32);
        ((str *)to->data)[i] =
            flat_range(&r, start, (size_t)flat_read(&r, 4 * i + 8, FLAT_U32) - start);
    }
    TRY(flat_finish(&r));
    return tensor_seal(to);
}

static tufa_status *unpack_int4(const loader *l, const tflite_tensor *t, const tensor *from,
                                tensor *to) {
    TRY(tensor_alloc_lasting(l->budget, TUFA_I8,
                             t->storage.sparsity ? &SHAPE(2 * from->count) : &t->shape, to));
    for (int64_t i = 0; i < to->count; i++) {
        int nibble = (int)tensor_int(from, i / 2) >> (i % 2 * 4) & 15;
        ((int8_t *)to->data)[i] = (int8_t)((nibble ^ 8) - 8);
    }
    return NULL;
}

static tufa_status *densify(const loader *l, const tflite_tensor *t, const tensor *from,
                            tensor *to) {
    TRY(tensor_alloc_lasting(l->budget, from->dtype, &t->shape, to));
    tensor_zero(to);
    return tflite_densify(t->storage.sparsity, from, to);
}

static tufa_status *cast(const loader *l, const tflite_tensor *t, const tensor *from, tensor *to) {
    TRY(tensor_alloc_lasting(l->budget, t->dtype, &from->shape, to));
    tensor_cast(from, to);
    return NULL;
}

static tufa_status *transpose(const loader *l, const tflite_tensor *t, const tensor *from,
                              tensor *to) {
    const int64_t *axes = tflite_layout_axes(t->layout);
    int64_t strides[LIMIT_RANK], permuted[LIMIT_RANK];
    tensor_shape shape = t->shape;
    shape_strides(&t->shape, strides);
    for (int i = 0; i < 4; i++)
        shape.dims[i] = t->shape.dims[axes[i]], permuted[i] = strides[axes[i]];
    TRY(tensor_alloc_lasting(l->budget, from->dtype, &shape, to));
    walk_copy(&shape, dtype_size(to->dtype), to->data, NULL, from->data, permuted);
    return NULL;
}

static tufa_status *settle(const loader *l, const tflite_tensor *t, const tensor *from,
                           tensor *to) {
    tensor shaped = *from;
    if (t->layout == TFLITE_AS_STORED) shaped.shape = t->shape;
    return weight_settle(l->budget, &shaped, to);
}

static tufa_status *take_step(const loader *l, const tflite_tensor *t, load_step *step,
                              tensor *value) {
    tensor from = tensor_move(value);
    tufa_status *error = step(l, t, &from, value);
    tensor_release(&from);
    return error;
}

static tufa_status *make_value(const loader *l, const tflite_tensor *t, tensor *value) {
    TRY(read_stored(l, t, value));
    if (t->dtype == TUFA_STRING) return take_step(l, t, split_strings, value);
    if (t->storage.is_int4) TRY(take_step(l, t, unpack_int4, value));
    if (t->storage.sparsity) TRY(take_step(l, t, densify, value));
    if (value->dtype != t->dtype) TRY(take_step(l, t, cast, value));
    if (t->layout != TFLITE_AS_STORED) TRY(take_step(l, t, transpose, value));
    return take_step(l, t, settle, value);
}

/* The signatures of a model each have tensors of their own over the same weights. */
static const char *recipe_of(loader *l, const tflite_tensor *t) {
    const tflite_storage *s = &t->storage;
    return arena_printf(&l->scratch, "%" PRIu64 " %" PRIu64 " %d %d %d %d %p %s", s->offset,
                        s->size, s->dtype, s->is_int4, t->dtype, t->layout,
                        (const void *)s->sparsity, SHAPE_TEXT(&t->shape));
}

static tufa_status *load(loader *l, tflite_tensor *t) {
    const char *recipe = recipe_of(l, t);
    TRY_ALLOC(recipe);
    const tflite_tensor *twin = map_get(&l->loaded, str_of(recipe));
    if (twin) {
        t->value = twin->value;
        return NULL;
    }
    tensor value = {0};
    tufa_status *error = make_value(l, t, &value);
    if (!error) error = arena_hold(l->arena, value.owner);
    if (!error) t->value = value;
    tensor_release(&value);
    TRY(error);
    return map_put(&l->loaded, &l->scratch, str_of(recipe), t);
}

static tufa_status *load_all(loader *l, tflite_graph *graph) {
    for (tflite_subgraph *g = graph->subgraphs; g < graph->subgraphs + graph->subgraph_count; g++) {
        choose_forms(g);
        for (tflite_tensor *t = g->tensors; t < g->tensors + g->tensor_count; t++)
            if (t->is_used && t->storage.size) TRY(load(l, t), "tensor \"%s\"", t->name);
    }
    return NULL;
}

tufa_status *tflite_load_constants(tflite_graph *graph, const file *f, mem_budget *budget,
                                   mem_arena *arena) {
    loader l = {.file = f, .budget = budget, .arena = arena};
    tufa_status *error = load_all(&l, graph);
    arena_free(&l.scratch);
    return error;
}
