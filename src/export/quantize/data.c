/* The user's examples, made ready for calibrating and judging. */
#include "export/quantize/quantizer.h"
#include "tensor/element.h"

/* Every tensor of a run is alive at once while it is watched. */
enum { MOST_BYTES = 256 << 10 };

static tufa_status *check_values(const tensor *t, size_t run, size_t runs) {
    REQUIRE(t->count, "it is empty, with shape %s", SHAPE_TEXT(&t->shape));
    for (int64_t i = 0; dtype_in(t->dtype, DTYPES_FLOAT) && i < t->count; i++) {
        double x = t->dtype == TUFA_F32 ? ((const float *)t->data)[i] : tensor_real(t, i);
        if (isfinite(x)) continue;
        tufa_status *error = status_invalid("element %" PRId64 " is %s, which is not finite", i,
                                            isnan(x) ? "NaN" : "infinite");
        return runs > 1 ? status_wrap(error, "batch %zu", run) : error;
    }
    return NULL;
}

/* How many pieces a run is better cut into. It is not if its inputs disagree on the rows. */
static int64_t count_pieces(import_ports ports, const export_run *run, int64_t *rows) {
    size_t bytes = 0;
    bool has_table = false;
    *rows = run->labels.dtype ? run->labels.shape.dims[0] : 0;
    for (int i = 0; i < ports.count; i++) {
        const tensor_shape *declared = &ports.items[i].shape;
        if (!declared->rank || (declared->rank > 0 && dim_is_known(declared->dims[0]))) continue;
        if (declared->rank < 0 || (*rows && *rows != run->in[i].shape.dims[0])) return 1;
        *rows = run->in[i].shape.dims[0], bytes += tensor_bytes(&run->in[i]);
        has_table |= declared->rank > 1;
    }
    return has_table ? int_clamp((int64_t)bytes / MOST_BYTES, 1, int_max(*rows, 1)) : 1;
}

static tensor rows_of(const tensor *t, int64_t first, int64_t end) {
    tensor_shape shape = t->shape;
    shape.dims[0] = end - first;
    return tensor_borrow(t->dtype, shape, tensor_at(t, first * (t->count / t->shape.dims[0])));
}

static tufa_status *cut_run(mem_arena *arena, import_ports ports, const export_run *run,
                            export_runs *out) {
    int64_t rows, pieces = count_pieces(ports, run, &rows);
    if (pieces == 1) return LIST_PUSH(arena, out, *run);
    for (int64_t at = 0; at < pieces; at++) {
        int64_t first = rows * at / pieces, end = rows * (at + 1) / pieces;
        export_run piece = {0};
        TRY_NEW(piece.in, arena, ports.count);
        for (int i = 0; i < ports.count; i++) {
            const tensor_shape *declared = &ports.items[i].shape;
            bool is_cut = declared->rank && !dim_is_known(declared->dims[0]);
            piece.in[i] = is_cut ? rows_of(&run->in[i], first, end) : run->in[i];
        }
        if (run->labels.dtype) piece.labels = rows_of(&run->labels, first, end);
        TRY(LIST_PUSH(arena, out, piece));
    }
    return NULL;
}

static tufa_status *cut_runs(mem_arena *arena, import_ports ports, export_runs *runs) {
    export_runs whole = *runs;
    *runs = (export_runs){0};
    LIST_EACH(run, &whole) TRY(cut_run(arena, ports, run, runs));
    return NULL;
}

static tufa_status *check_calibration(const export_signature *s) {
    for (size_t run = 0; run < s->calibration.count; run++)
        for (int i = 0; i < s->inputs.count; i++)
            TRY(check_values(&s->calibration.items[run].in[i], run, s->calibration.count),
                "calibration data: input \"%s\"", s->inputs.items[i].key);
    return NULL;
}

tufa_status *quant_accept_data(quantizer *q) {
    conversion *c = q->conversion;
    LIST_EACH(s, &c->signatures) {
        TRY(check_calibration(s));
        TRY(cut_runs(&c->arena, s->inputs, &s->calibration));
        TRY(cut_runs(&c->arena, s->inputs, &s->checks));
        q->is_calibrated |= s->calibration.count > 0;
    }
    for (size_t i = 0; i < c->request->batch_count; i++)
        REQUIRE(q->is_calibrated || c->request->batches[i].use != TUFA_FOR_CALIBRATION,
                "calibration data: it is empty");
    return NULL;
}
