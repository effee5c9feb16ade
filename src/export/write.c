#include "export/write.h"

#include "export/buffers.h"
#include "export/versions.h"
#include "export/write_sparsity.h"
#include "import/tflite/schema.h"

enum { LAST_OLD_CODE = 127 };

/* Each pair of an op and a version is listed once in the file. */
typedef struct {
    int code, version;
    const char *custom_name;
} op_kind;

typedef struct {
    export_model *model;
    flat_writer flat;
    export_buffers buffers;
    mem_arena scratch;
    LIST(op_kind) kinds;
    map names; /* of the tensors in one subgraph, each with the last number put after it */
} writer;

static tufa_status *unique_name(writer *w, const char *wanted, const char **out) {
    int64_t *last = map_get(&w->names, str_of(*out = wanted));
    while (last && map_get(&w->names, str_of(*out)))
        TRY_ALLOC(*out = arena_printf(&w->scratch, "%s;%" PRId64, wanted, ++*last));
    TRY_NEW(last, &w->scratch, 1);
    return map_put(&w->names, &w->scratch, str_of(*out), last);
}

static tufa_status *name_tensors(writer *w, const export_tensors *list, const char **names) {
    LIST_EACH(t, list)
        if (!names[(*t)->id]) TRY(unique_name(w, (*t)->name, &names[(*t)->id]));
    return NULL;
}

static void write_shape(writer *w, flat_slot slot, tensor_shape shape) {
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) shape.dims[i] = -1;
    flat_write_ints(&w->flat, slot, FLAT_I32, shape.dims, int_max(shape.rank, 0));
}

static void write_quantization(writer *w, flat_slot slot, const export_tensor *t) {
    flat_record r = {0};
    flat_reserve(&r, QUANT_SCALES);
    flat_reserve(&r, QUANT_ZERO_POINTS);
    flat_set_int(&r, QUANT_AXIS, FLAT_I32, t->quantized_axis, 0);
    flat_write_table(&w->flat, slot, &r);
    flat_write_floats(&w->flat, r.slots[QUANT_SCALES], t->scales.items, t->scales.count);
    flat_write_ints(&w->flat, r.slots[QUANT_ZERO_POINTS], FLAT_I64, t->zero_points.items,
                    t->zero_points.count);
}

static tufa_status *check_tensor(const export_tensor *t) {
    REQUIRE(tflite_type_of(t->dtype) >= 0, "a .tflite file cannot hold %s", dtype_name(t->dtype));
    for (int i = 0; i < t->shape.rank; i++)
        REQUIRE(t->shape.dims[i] <= INT32_MAX, "shape %s is too large", SHAPE_TEXT(&t->shape));
    return NULL;
}

static tufa_status *write_tensor(writer *w, flat_slot slot, const export_tensor *t,
                                 const char *name) {
    bool has_rank = t->shape.rank != RANK_UNKNOWN;
    bool is_open = has_rank && !shape_is_static(&t->shape);
    int64_t buffer = 0;
    TRY(check_tensor(t), "tensor \"%s\"", name);
    if (export_is_constant(t)) TRY(export_buffers_add(&w->buffers, &t->value, &buffer));
    flat_record r = {0};
    flat_reserve(&r, TENSOR_SHAPE);
    flat_set_int(&r, TENSOR_TYPE, FLAT_I8, tflite_type_of(t->dtype), 0);
    flat_set_int(&r, TENSOR_BUFFER, FLAT_U32, buffer, 0);
    flat_reserve(&r, TENSOR_NAME);
    if (t->scales.count) flat_reserve(&r, TENSOR_QUANT);
    if (t->sparsity) flat_reserve(&r, TENSOR_SPARSITY);
    if (is_open) flat_reserve(&r, TENSOR_SIGNATURE);
    flat_set_int(&r, TENSOR_HAS_RANK, FLAT_U8, has_rank, 0);
    flat_write_table(&w->flat, slot, &r);
    write_shape(w, r.slots[TENSOR_SHAPE], export_closed(t->shape, t->open_size));
    flat_write_string(&w->flat, r.slots[TENSOR_NAME], str_of(name));
    if (t->scales.count) write_quantization(w, r.slots[TENSOR_QUANT], t);
    if (t->sparsity) sparsity_write(&w->flat, r.slots[TENSOR_SPARSITY], t->sparsity);
    if (is_open) write_shape(w, r.slots[TENSOR_SIGNATURE], t->shape);
    return NULL;
}

static tufa_status *write_ids(writer *w, flat_slot slot, const export_tensors *list) {
    int64_t *ids;
    TRY_NEW(ids, &w->scratch, list->count);
    for (size_t i = 0; i < list->count; i++) ids[i] = list->items[i] ? list->items[i]->id : -1;
    flat_write_ints(&w->flat, slot, FLAT_I32, ids, (int64_t)list->count);
    return NULL;
}

static void write_options(writer *w, flat_slot slot, const tflite_options *options) {
    const tflite_option *fields = options->kind->fields;
    flat_record r = {0};
    for (int i = 0; i < options->kind->count; i++) {
        const tflite_option *f = &fields[i];
        const void *value = (const char *)options + f->offset;
        if (!f->name) continue;
        if (f->kind == ATTR_INT) flat_set_int(&r, i, f->type, *(const int64_t *)value, f->fallback);
        else if (f->kind == ATTR_BOOL)
            flat_set_int(&r, i, f->type, *(const bool *)value, f->fallback);
        else if (f->kind == ATTR_FLOAT) flat_set_float(&r, i, *(const float *)value);
        else flat_reserve(&r, i);
    }
    flat_write_table(&w->flat, slot, &r);
    for (int i = 0; i < options->kind->count; i++) {
        const void *value = (const char *)options + fields[i].offset;
        const attr_ints *ints = value;
        const attr_floats *floats = value;
        if (fields[i].kind == ATTR_STRING)
            flat_write_string(&w->flat, r.slots[i], *(const str *)value);
        if (fields[i].kind == ATTR_INTS)
            flat_write_ints(&w->flat, r.slots[i], fields[i].type, ints->items, ints->count);
        if (fields[i].kind == ATTR_FLOATS)
            flat_write_floats(&w->flat, r.slots[i], floats->items, floats->count);
    }
}

static tufa_status *find_kind(writer *w, const export_node *node, int64_t *out) {
    op_kind wanted = {node->code, export_op_version(node), node->custom_name};
    for (*out = 0; *out < (int64_t)w->kinds.count; ++*out) {
        const op_kind *kind = &w->kinds.items[*out];
        if (kind->code == wanted.code && kind->version == wanted.version &&
            !strcmp(kind->custom_name ?: "", wanted.custom_name ?: ""))
            return NULL;
    }
    return LIST_PUSH(&w->scratch, &w->kinds, wanted);
}

static tufa_status *write_node(writer *w, flat_slot slot, const export_node *node) {
    const tflite_options_kind *options = node->options.kind;
    int64_t kind;
    TRY(find_kind(w, node, &kind));
    flat_record r = {0};
    flat_set_int(&r, NODE_CODE, FLAT_U32, kind, 0);
    flat_reserve(&r, NODE_INPUTS);
    flat_reserve(&r, NODE_OUTPUTS);
    flat_set_int(&r, NODE_OPTIONS_TAG, FLAT_U8, options ? options->tag : 0, 0);
    if (options) flat_reserve(&r, NODE_OPTIONS);
    if (node->custom_options.size) flat_reserve(&r, NODE_CUSTOM_OPTIONS);
    flat_write_table(&w->flat, slot, &r);
    if (options) write_options(w, r.slots[NODE_OPTIONS], &node->options);
    if (node->custom_options.size)
        flat_write_string(&w->flat, r.slots[NODE_CUSTOM_OPTIONS], node->custom_options);
    TRY(write_ids(w, r.slots[NODE_INPUTS], &node->in));
    return write_ids(w, r.slots[NODE_OUTPUTS], &node->out);
}

static tufa_status *write_subgraph(writer *w, flat_slot slot, export_subgraph *g) {
    const char **names;
    TRY(export_number(w->model, g));
    TRY_NEW(names, &w->scratch, g->tensors.count);
    w->names = (map){0};
    TRY(name_tensors(w, &g->in, names));
    TRY(name_tensors(w, &g->out, names));
    TRY(name_tensors(w, &g->tensors, names));

    flat_record r = {0};
    for (int field = 0; field <= SUBGRAPH_NAME; field++) flat_reserve(&r, field);
    flat_write_table(&w->flat, slot, &r);
    flat_write_string(&w->flat, r.slots[SUBGRAPH_NAME], str_of(g->name));
    TRY(write_ids(w, r.slots[SUBGRAPH_INPUTS], &g->in));
    TRY(write_ids(w, r.slots[SUBGRAPH_OUTPUTS], &g->out));
    flat_slot first = flat_write_slots(&w->flat, r.slots[SUBGRAPH_TENSORS], g->tensors.count);
    for (size_t i = 0; i < g->tensors.count; i++)
        TRY(write_tensor(w, flat_slot_at(first, i), g->tensors.items[i], names[i]));
    first = flat_write_slots(&w->flat, r.slots[SUBGRAPH_OPS], g->nodes.count);
    for (size_t i = 0; i < g->nodes.count; i++)
        TRY(write_node(w, flat_slot_at(first, i), g->nodes.items[i]));
    return NULL;
}

static void write_ports(writer *w, flat_slot slot, const export_tensors *ports) {
    flat_slot first = flat_write_slots(&w->flat, slot, ports->count);
    for (size_t i = 0; i < ports->count; i++) {
        flat_record r = {0};
        flat_reserve(&r, PORT_KEY);
        flat_set_int(&r, PORT_TENSOR, FLAT_U32, ports->items[i]->id, 0);
        flat_write_table(&w->flat, flat_slot_at(first, i), &r);
        flat_write_string(&w->flat, r.slots[PORT_KEY], str_of(ports->items[i]->name));
    }
}

static void write_signature(writer *w, flat_slot slot, size_t index) {
    const export_subgraph *g = w->model->subgraphs.items[index];
    flat_record r = {0};
    for (int field = 0; field <= SIGNATURE_KEY; field++) flat_reserve(&r, field);
    flat_set_int(&r, SIGNATURE_SUBGRAPH, FLAT_U32, (int64_t)index, 0);
    flat_write_table(&w->flat, slot, &r);
    flat_write_string(&w->flat, r.slots[SIGNATURE_KEY], str_of(g->name));
    write_ports(w, r.slots[SIGNATURE_INPUTS], &g->in);
    write_ports(w, r.slots[SIGNATURE_OUTPUTS], &g->out);
}

static void write_kind(writer *w, flat_slot slot, const op_kind *kind) {
    flat_record r = {0};
    flat_set_int(&r, CODE_OLD_NUMBER, FLAT_I8, int_min(kind->code, LAST_OLD_CODE), 0);
    flat_set_int(&r, CODE_NUMBER, FLAT_I32, kind->code, 0);
    flat_set_int(&r, CODE_VERSION, FLAT_I32, kind->version, 1);
    if (kind->custom_name) flat_reserve(&r, CODE_CUSTOM_NAME);
    flat_write_table(&w->flat, slot, &r);
    if (kind->custom_name)
        flat_write_string(&w->flat, r.slots[CODE_CUSTOM_NAME], str_of(kind->custom_name));
}

static tufa_status *write_metadata(writer *w, flat_slot slot, const char *name, str bytes) {
    tensor value = tensor_borrow(TUFA_U8, SHAPE((int64_t)bytes.size), bytes.data);
    int64_t buffer;
    TRY(export_buffers_add(&w->buffers, &value, &buffer));
    flat_record r = {0};
    flat_reserve(&r, METADATA_NAME);
    flat_set_int(&r, METADATA_BUFFER, FLAT_U32, buffer, 0);
    flat_write_table(&w->flat, flat_write_slots(&w->flat, slot, 1), &r);
    flat_write_string(&w->flat, r.slots[METADATA_NAME], str_of(name));
    return NULL;
}

static tufa_status *write_model(writer *w, FILE *stream) {
    const export_model *m = w->model;
    flat_record r = {0};
    flat_set_int(&r, MODEL_VERSION, FLAT_U32, SCHEMA_VERSION, 0);
    for (int field = MODEL_CODES; field <= MODEL_BUFFERS; field++) flat_reserve(&r, field);
    if (m->placement.size) flat_reserve(&r, MODEL_METADATA);
    flat_reserve(&r, MODEL_SIGNATURES);
    flat_write_table(&w->flat, flat_writer_start(&w->flat, "TFL3"), &r);
    flat_write_string(&w->flat, r.slots[MODEL_DESCRIPTION], str_of("tufa " TUFA_VERSION));
    flat_slot first = flat_write_slots(&w->flat, r.slots[MODEL_SUBGRAPHS], m->subgraphs.count);
    for (size_t i = 0; i < m->subgraphs.count; i++)
        TRY(write_subgraph(w, flat_slot_at(first, i), m->subgraphs.items[i]));
    first = flat_write_slots(&w->flat, r.slots[MODEL_SIGNATURES], m->signature_count);
    for (size_t i = 0; i < m->signature_count; i++) write_signature(w, flat_slot_at(first, i), i);
    first = flat_write_slots(&w->flat, r.slots[MODEL_CODES], w->kinds.count);
    for (size_t i = 0; i < w->kinds.count; i++)
        write_kind(w, flat_slot_at(first, i), &w->kinds.items[i]);
    if (m->placement.size)
        TRY(write_metadata(w, r.slots[MODEL_METADATA], "placement", m->placement));
    return export_buffers_finish(&w->buffers, &w->flat, r.slots[MODEL_BUFFERS], stream);
}

tufa_status *export_write(FILE *stream, const void *model) {
    writer w = {.model = (export_model *)model};
    tufa_status *error = write_model(&w, stream);
    flat_writer_free(&w.flat);
    arena_free(&w.buffers.arena);
    arena_free(&w.scratch);
    return error;
}
