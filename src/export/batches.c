/* The user's examples, as the inputs of runs. */
#include "export/conversion.h"
#include "tensor/convert.h"

const tufa_tensor *export_given_for(const tufa_batch *batch, const import_port *port,
                                    int position) {
    for (size_t i = 0; i < batch->input_count; i++) {
        const char *name = batch->inputs[i].name;
        if (name ? !strcmp(name, port->key) || !strcmp(name, port->tensor) : i == (size_t)position)
            return &batch->inputs[i];
    }
    return NULL;
}

/* NULL if the batch has every input that the signature needs. */
static const import_port *first_missing(const tufa_batch *batch, import_ports ports) {
    for (int i = 0; i < ports.count; i++)
        if (!ports.items[i].value && !export_given_for(batch, &ports.items[i], i))
            return &ports.items[i];
    return NULL;
}

/* An array as some pieces of one shape, which lie one after another. */
typedef struct {
    tensor first;
    int64_t count;
} pieces;

/* An array that does not fit may be a stack of inputs, or more rows than the model takes at once.
 */
static tufa_status *cut(const import_port *port, tensor whole, pieces *out) {
    tensor_shape piece = whole.shape;
    bool fits = shape_compatible(&piece, &port->shape);
    int64_t rows = piece.rank ? piece.dims[0] : 0,
            taken = port->shape.rank > 0 ? port->shape.dims[0] : 0;
    *out = (pieces){whole, 1};
    if (fits) return NULL;
    if (piece.rank == port->shape.rank + 1) shape_remove(&piece, 0), out->count = rows;
    else if (taken > 0 && rows >= taken) piece.dims[0] = taken, out->count = rows / taken;
    REQUIRE(shape_compatible(&piece, &port->shape), "it has shape %s, but the model takes %s",
            SHAPE_TEXT(&whole.shape), SHAPE_TEXT(&port->shape));
    out->first = tensor_borrow(whole.dtype, piece, whole.data);
    return NULL;
}

static tufa_status *accept(conversion *c, const import_port *port, const tufa_tensor *given,
                           pieces *out) {
    tensor whole;
    if (!given) return cut(port, *port->value, out);
    TRY(tensor_of_view(given, &whole));
    if (whole.dtype != port->dtype) {
        tensor view = whole;
        TRY(tensor_convert(c->source->budget, &view, port->dtype, &whole));
        TRY(arena_adopt(&c->arena, whole.owner));
    }
    return cut(port, whole, out);
}

/* An array of one piece goes into every run. */
static tensor piece_at(const pieces *p, int64_t index) {
    const tensor *first = &p->first;
    return tensor_borrow(first->dtype, first->shape,
                         tensor_at(first, p->count > 1 ? index * first->count : 0));
}

static tufa_status *cut_labels(const tufa_tensor *given, int64_t runs, pieces *out) {
    tensor whole;
    TRY(tensor_of_view(given, &whole));
    REQUIRE(whole.shape.rank && whole.shape.dims[0] >= runs, "there are fewer than the examples");
    if (runs) whole.shape.dims[0] /= runs;
    *out = (pieces){tensor_borrow(whole.dtype, whole.shape, whole.data), runs};
    return NULL;
}

static tufa_status *add_runs(conversion *c, import_ports ports, const tufa_batch *batch,
                             export_runs *runs) {
    pieces *cuts, labels = {0};
    int64_t count = 1;
    TRY_NEW(cuts, &c->arena, ports.count);
    for (int i = 0; i < ports.count; i++) {
        const import_port *port = &ports.items[i];
        TRY(accept(c, port, export_given_for(batch, port, i), &cuts[i]), "input \"%s\"", port->key);
        REQUIRE(count == 1 || cuts[i].count == 1 || cuts[i].count == count,
                "input \"%s\" is enough for %" PRId64 " runs, but another for %" PRId64, port->key,
                cuts[i].count, count);
        if (cuts[i].count != 1) count = cuts[i].count;
    }
    if (batch->labels) TRY(cut_labels(batch->labels, count, &labels), "labels");
    for (int64_t at = 0; at < count; at++) {
        export_run run = {.labels = batch->labels ? piece_at(&labels, at) : (tensor){0}};
        TRY_NEW(run.in, &c->arena, ports.count);
        for (int i = 0; i < ports.count; i++) run.in[i] = piece_at(&cuts[i], at);
        TRY(LIST_PUSH(&c->arena, runs, run));
    }
    return NULL;
}

static tufa_status *refuse_missing(const tufa_batch *batch, import_ports ports) {
    text message = {0};
    text_printf(&message, "input \"%s\" is missing", first_missing(batch, ports)->key);
    for (size_t i = 0; i < batch->input_count; i++)
        text_printf(&message, "%s\"%s\"", i ? ", " : " among ", batch->inputs[i].name ?: "");
    text_add(&message, "; the inputs are: ");
    select_describe_ports(ports, &message);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

/* Signatures may share keys and differ in shapes, so it is enough that one takes the batch. */
static tufa_status *bind(conversion *c, const tufa_batch *batch) {
    REQUIRE(batch->inputs || !batch->input_count, "its inputs are NULL");
    tufa_status *refusal = NULL;
    bool is_taken = false;
    LIST_EACH(s, &c->signatures) {
        if (first_missing(batch, s->inputs)) continue;
        tufa_status *error = add_runs(
            c, s->inputs, batch, batch->use == TUFA_FOR_CHECKING ? &s->checks : &s->calibration);
        is_taken |= !error;
        if (refusal) tufa_status_free(error);
        else refusal = error;
    }
    if (is_taken) return status_unless_harmless(refusal);
    return refusal ?: refuse_missing(batch, c->signatures.items->inputs);
}

tufa_status *export_bind_batches(conversion *c) {
    for (size_t i = 0; i < c->request->batch_count; i++) {
        const tufa_batch *batch = &c->request->batches[i];
        TRY(bind(c, batch),
            batch->use == TUFA_FOR_CHECKING ? "the data to check on" : "calibration data");
    }
    return NULL;
}
