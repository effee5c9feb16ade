/* From the FlatBuffer to a tflite_graph. */
#include "import/tflite/builtins.h"
#include "import/tflite/graph.h"
#include "import/tflite/schema.h"
#include "wire/encode.h"
#include "wire/flexbuffer.h"

typedef struct {
    flat_reader *reader;
    mem_arena *arena;
    tflite_graph *graph;
    flat_vector codes, buffers;
} parser;

static tufa_status *check_index(int64_t index, int64_t count, const char *what) {
    if (index >= 0 && index < count) return NULL;
    return status_corrupt("there is no %s %" PRId64 ", since there are %" PRId64, what, index,
                          count);
}

/* Room for what a vector of tables is read into. */
#define TRY_NEW_FOR(p, pointer, count_field, vector)                                \
    do {                                                                            \
        REQUIRE((vector).count <= LIMIT_NODES, "has over %d entries", LIMIT_NODES); \
        TRY_NEW(pointer, (p)->arena, (vector).count);                               \
        (count_field) = (int)(vector).count;                                        \
    } while (0)

static tufa_status *read_name(const parser *p, flat_table table, int field, const char **out) {
    str name = flat_string(table, field);
    TRY_ALLOC(*out = arena_copy(p->arena, name.data, name.size));
    return NULL;
}

/* An offset above 1 leads to bytes that follow the FlatBuffer. */
static str inside_or_after(flat_table table, int data_field, int offset_field) {
    uint64_t offset = (uint64_t)flat_int(table, offset_field, FLAT_U64, 0);
    if (offset <= 1) return flat_string(table, data_field);
    return flat_range(table.reader, offset, (size_t)flat_int(table, offset_field + 1, FLAT_U64, 0));
}

static tufa_status *read_shape(flat_vector dims, bool may_be_open, tensor_shape *out) {
    TRY(shape_of_rank((int64_t)dims.count, out));
    for (int i = 0; i < out->rank; i++) {
        int64_t dim = flat_int_at(dims, (size_t)i);
        if (dim != -1 || !may_be_open) out->dims[i] = dim;
    }
    return shape_check(out);
}

static tufa_status *read_quantization(const parser *p, flat_table table, tflite_tensor *t) {
    if (flat_int(table, QUANT_DETAILS_TAG, FLAT_U8, 0))
        return status_unimplemented("blockwise and custom quantization are not supported");
    TRY(tflite_copy_floats(flat_items(table, QUANT_SCALES, FLAT_F32), p->arena, &t->scales));
    flat_vector given = flat_items(table, QUANT_ZERO_POINTS, FLAT_I64);
    REQUIRE(given.count <= 1 || !t->scales.count || (int64_t)given.count == t->scales.count,
            "has %" PRId64 " scales but %zu zero points", t->scales.count, given.count);
    int64_t *zero_points;
    TRY_NEW(zero_points, p->arena, t->scales.count);
    for (int64_t i = 0; given.count && i < t->scales.count; i++)
        zero_points[i] = flat_int_at(given, given.count > 1 ? (size_t)i : 0);
    t->zero_points = (attr_ints){t->scales.count, zero_points};
    t->quantized_axis = flat_int(table, QUANT_AXIS, FLAT_I32, 0);
    return NULL;
}

/* A union of tables that each hold a vector of one type. */
static tufa_status *read_indices(const parser *p, flat_table level, int tag_field, attr_ints *out) {
    static const flat_type types[] = {FLAT_I32, FLAT_I32, FLAT_U16, FLAT_U8};
    int64_t tag = flat_int(level, tag_field, FLAT_U8, 0);
    TRY(check_index(tag, COUNT_OF(types), "type of sparse index"));
    return tflite_copy_ints(flat_items(flat_child(level, tag_field + 1), 0, types[tag]), p->arena,
                            out);
}

static tufa_status *read_sparsity(const parser *p, flat_table table, const tflite_sparsity **out) {
    if (!table.at) return NULL;
    tflite_sparsity *s;
    TRY_NEW(s, p->arena, 1);
    TRY(tflite_copy_ints(flat_items(table, SPARSITY_ORDER, FLAT_I32), p->arena, &s->order));
    TRY(tflite_copy_ints(flat_items(table, SPARSITY_BLOCK_AXES, FLAT_I32), p->arena,
                         &s->block_axes));
    flat_vector levels = flat_items(table, SPARSITY_LEVELS, FLAT_TABLE);
    REQUIRE(levels.count <= COUNT_OF(s->levels) && (int64_t)levels.count == s->order.count,
            "is sparse with %zu levels for %" PRId64 " axes", levels.count, s->order.count);
    for (size_t i = 0; i < levels.count; i++) {
        flat_table level = flat_child_at(levels, i);
        int64_t format = flat_int(level, LEVEL_FORMAT, FLAT_I8, 0);
        TRY(check_index(format, 2, "sparse format"));
        s->levels[i].is_dense = format == 0;
        s->levels[i].size = flat_int(level, LEVEL_SIZE, FLAT_I32, 0);
        TRY(read_indices(p, level, LEVEL_SEGMENTS_TAG, &s->levels[i].segments));
        TRY(read_indices(p, level, LEVEL_INDICES_TAG, &s->levels[i].indices));
    }
    *out = s;
    return NULL;
}

static tufa_status *read_storage(const parser *p, flat_table table, tflite_storage *out) {
    int64_t index = flat_int(table, TENSOR_BUFFER, FLAT_U32, 0);
    if (index == 0) return NULL;
    TRY(check_index(index, (int64_t)p->buffers.count, "buffer"));
    /* Nothing is copied here, and many tensors may share a buffer, so it costs no allowance. */
    size_t allowance = p->reader->allowance;
    str bytes =
        inside_or_after(flat_child_at(p->buffers, (size_t)index), BUFFER_DATA, BUFFER_OFFSET);
    p->reader->allowance = allowance;
    out->size = bytes.size;
    out->offset = bytes.size ? (uint64_t)(bytes.data - p->reader->bytes.data) : 0;
    return read_sparsity(p, flat_child(table, TENSOR_SPARSITY), &out->sparsity);
}

static tufa_status *read_tensor(const parser *p, flat_table table, tflite_tensor *t) {
    int64_t type = flat_int(table, TENSOR_TYPE, FLAT_I8, 0);
    t->dtype = t->storage.dtype = tflite_dtype(type);
    t->storage.is_int4 = type == TFLITE_INT4;
    t->is_variable = flat_int(table, TENSOR_IS_VARIABLE, FLAT_U8, 0);
    if (!t->dtype)
        return status_unimplemented("its type, number %" PRId64 ", is not supported", type);
    REQUIRE(!t->is_variable || dtype_in(t->dtype, DTYPES_PLAIN), "a state tensor cannot be %s",
            dtype_name(t->dtype));
    if (flat_has_from(table, TENSOR_FIELD_COUNT))
        return status_unimplemented("it uses a newer feature, such as weights in another file");

    flat_vector open = flat_items(table, TENSOR_SIGNATURE, FLAT_I32);
    TRY(read_shape(flat_items(table, TENSOR_SHAPE, FLAT_I32), false, &t->shape));
    t->declared = t->shape;
    if (open.count) TRY(read_shape(open, true, &t->declared));
    if (!t->declared.rank && !flat_int(table, TENSOR_HAS_RANK, FLAT_U8, 0))
        t->declared = SHAPE_UNKNOWN;
    TRY(read_quantization(p, flat_child(table, TENSOR_QUANT), t));
    return read_storage(p, table, &t->storage);
}

static tufa_status *read_tensors(const parser *p, const tflite_subgraph *g, flat_table table,
                                 int field, bool may_be_absent, tflite_tensors *out) {
    flat_vector indices = flat_items(table, field, FLAT_I32);
    REQUIRE(indices.count <= LIMIT_OP_RESULTS, "lists over %d tensors", LIMIT_OP_RESULTS);
    TRY_NEW(out->items, p->arena, indices.count);
    for (; out->count < (int)indices.count; out->count++) {
        int64_t index = flat_int_at(indices, (size_t)out->count);
        if (index == -1 && may_be_absent) continue;
        TRY(check_index(index, g->tensor_count, "tensor"));
        out->items[out->count] = &g->tensors[index];
    }
    return NULL;
}

static tufa_status *read_code(const parser *p, int64_t index, tflite_op *op) {
    TRY(check_index(index, (int64_t)p->codes.count, "operator code"));
    flat_table code = flat_child_at(p->codes, (size_t)index);
    op->code = int_max(flat_int(code, CODE_OLD_NUMBER, FLAT_I8, 0),
                       flat_int(code, CODE_NUMBER, FLAT_I32, 0));
    return op->code == TFLITE_CUSTOM ? read_name(p, code, CODE_CUSTOM_NAME, &op->custom_name)
                                     : NULL;
}

static tufa_status *read_op(const parser *p, const tflite_subgraph *g, flat_table table,
                            tflite_op *op) {
    TRY(read_code(p, flat_int(table, NODE_CODE, FLAT_U32, 0), op));
    TRY(read_tensors(p, g, table, NODE_INPUTS, true, &op->in));
    TRY(read_tensors(p, g, table, NODE_OUTPUTS, false, &op->out));
    TRY(read_tensors(p, g, table, NODE_INTERMEDIATES, true, &op->intermediates));
    for (int i = 0; i < op->out.count; i++) op->out.items[i]->producer = op;

    bool is_second = flat_int(table, NODE_SECOND_OPTIONS_TAG, FLAT_U8, 0);
    int field = is_second ? NODE_SECOND_OPTIONS_TAG : NODE_OPTIONS_TAG;
    int tag = (int)flat_int(table, field, FLAT_U8, 0) + (is_second ? TFLITE_SECOND_UNION : 0);
    TRY(tflite_read_options(tag, flat_child(table, field + 1), p->arena, &op->options));
    str custom = inside_or_after(table, NODE_CUSTOM_OPTIONS, NODE_CUSTOM_OFFSET);
    flat_spend(p->reader, table.at, custom.size);
    return p->reader->error ? NULL : tflite_copy_string(custom, p->arena, &op->custom_options);
}

static tufa_status *read_subgraph(const parser *p, flat_table table, tflite_subgraph *g) {
    flat_vector tensors = flat_items(table, SUBGRAPH_TENSORS, FLAT_TABLE);
    TRY_NEW_FOR(p, g->tensors, g->tensor_count, tensors);
    for (int i = 0; i < g->tensor_count; i++) {
        flat_table fields = flat_child_at(tensors, (size_t)i);
        tflite_tensor *t = &g->tensors[i];
        t->subgraph = g;
        TRY(read_name(p, fields, TENSOR_NAME, &t->name));
        TRY(read_tensor(p, fields, t), "tensor \"%s\"", t->name);
    }
    TRY(read_tensors(p, g, table, SUBGRAPH_INPUTS, false, &g->in), "inputs");
    TRY(read_tensors(p, g, table, SUBGRAPH_OUTPUTS, false, &g->out), "outputs");
    flat_vector ops = flat_items(table, SUBGRAPH_OPS, FLAT_TABLE);
    TRY_NEW_FOR(p, g->ops, g->op_count, ops);
    for (int i = 0; i < g->op_count; i++)
        TRY(read_op(p, g, flat_child_at(ops, (size_t)i), &g->ops[i]), "operator %d", i);
    return NULL;
}

static tufa_status *read_ports(const parser *p, const tflite_subgraph *g, flat_vector ports,
                               tflite_ports *out) {
    TRY_NEW_FOR(p, out->tensors.items, out->tensors.count, ports);
    TRY_NEW(out->keys, p->arena, ports.count);
    for (size_t i = 0; i < ports.count; i++) {
        flat_table port = flat_child_at(ports, i);
        int64_t index = flat_int(port, PORT_TENSOR, FLAT_U32, 0);
        TRY(check_index(index, g->tensor_count, "tensor"));
        out->tensors.items[i] = &g->tensors[index];
        TRY(read_name(p, port, PORT_KEY, &out->keys[i]));
    }
    return NULL;
}

static tufa_status *read_signature(const parser *p, flat_table table, tflite_signature *s) {
    int64_t index = flat_int(table, SIGNATURE_SUBGRAPH, FLAT_U32, 0);
    TRY(check_index(index, p->graph->subgraph_count, "subgraph"));
    const tflite_subgraph *g = &p->graph->subgraphs[index];
    TRY(read_name(p, table, SIGNATURE_KEY, &s->name));
    TRY(read_ports(p, g, flat_items(table, SIGNATURE_INPUTS, FLAT_TABLE), &s->in));
    return read_ports(p, g, flat_items(table, SIGNATURE_OUTPUTS, FLAT_TABLE), &s->out);
}

/* Before the format had signatures, SignatureDefs went in a FlexBuffer map among the metadata.
 * Running needs none of it, so a damaged map counts as absent. */
static tufa_status *read_signature_defs(const parser *p, flat_table metadata) {
    size_t index = (size_t)flat_int(metadata, METADATA_BUFFER, FLAT_U32, 0);
    if (index >= p->buffers.count) return NULL;
    flat_reader reader = flat_reader_over(
        inside_or_after(flat_child_at(p->buffers, index), BUFFER_DATA, BUFFER_OFFSET));
    flex_value defs = flex_root(&reader);
    text all = {0};
    for (size_t i = 0; i < flex_length(defs) && !reader.error; i++) {
        size_t entry = wire_begin(&all, 1);
        wire_put_bytes(&all, &tf__named_signature__descriptor, "key", flex_key(defs, i));
        wire_put_bytes(&all, &tf__named_signature__descriptor, "value",
                       flex_string(flex_item(defs, i)));
        wire_end(&all, entry);
        if (all.size > 2 * reader.bytes.size + 64) flat_fail(&reader, 0, "items are shared");
    }
    if (reader.error) text_free(&all);
    tufa_status_free(flat_finish(&reader));
    return wire_finish(&all, p->arena, &p->graph->signature_defs);
}

static tufa_status *read_model(parser *p) {
    tflite_graph *graph = p->graph;
    flat_table model = flat_root(p->reader);
    int64_t version = flat_int(model, MODEL_VERSION, FLAT_U32, 0);
    if (version != SCHEMA_VERSION)
        return status_unimplemented("the schema's version is %" PRId64 ", not %d", version,
                                    SCHEMA_VERSION);
    p->codes = flat_items(model, MODEL_CODES, FLAT_TABLE);
    p->buffers = flat_items(model, MODEL_BUFFERS, FLAT_TABLE);

    flat_vector subgraphs = flat_items(model, MODEL_SUBGRAPHS, FLAT_TABLE);
    REQUIRE(subgraphs.count, "the model has no subgraph");
    TRY_NEW_FOR(p, graph->subgraphs, graph->subgraph_count, subgraphs);
    for (int i = 0; i < graph->subgraph_count; i++)
        TRY(read_subgraph(p, flat_child_at(subgraphs, (size_t)i), &graph->subgraphs[i]),
            "subgraph %d", i);

    flat_vector signatures = flat_items(model, MODEL_SIGNATURES, FLAT_TABLE);
    TRY_NEW_FOR(p, graph->signatures, graph->signature_count, signatures);
    for (int i = 0; i < graph->signature_count; i++)
        TRY(read_signature(p, flat_child_at(signatures, (size_t)i), &graph->signatures[i]),
            "signature %d", i);

    flat_vector metadata = flat_items(model, MODEL_METADATA, FLAT_TABLE);
    for (size_t i = 0; i < metadata.count && !signatures.count; i++)
        if (str_is(flat_string(flat_child_at(metadata, i), METADATA_NAME),
                   "signature_defs_metadata"))
            return read_signature_defs(p, flat_child_at(metadata, i));
    return NULL;
}

tufa_status *tflite_parse(str bytes, mem_arena *arena, tflite_graph *out) {
    flat_reader reader = flat_reader_over(bytes);
    tufa_status *error = read_model(&(parser){.reader = &reader, .arena = arena, .graph = out});
    /* Whatever followed from the zeros that a failed reader gives is beside the point. */
    if (!reader.error) return error;
    tufa_status_free(error);
    return flat_finish(&reader);
}
