/* Two models on the same inputs, and how far the second's outputs are from the first's. */
#include "api/model_pair.h"
#include "export/check/difference.h"
#include "export/check/examples.h"
#include "export/check/port.h"
#include "tensor/convert.h"
#include "tensor/element.h"

enum { MADE_UP_RUNS = 4 };

typedef struct {
    difference difference;
    difference_tolerance rounding; /* of the coarser side */
    bool is_text, is_unsteady; /* A gave other values when it ran again */
} output_tally;

typedef struct {
    const tooling_diff_request *request;
    mem_arena *arena, scratch; /* the second lasts for a run */
    model_pair pair;
    output_tally *tallies; /* by A's outputs */
    const tensor *compared; /* the inputs that gave these results; or NULL */
    tufa_result *a_result, *b_result;
    tooling_diff *diff;
} differ;

static const import_port *input_in_b(const differ *d, int index) {
    int partner = d->pair.inputs.of_a[index];
    return partner == PAIRING_NONE ? NULL : &d->pair.b->inputs.items[partner];
}

/* ---- One run ---- */

static port_grid grid_of(const import_port *port) {
    return (port_grid){port->dtype, port->scale, port->zero_point};
}

/* Codes stand for real values, unless the other model has plain integers there. */
static tufa_status *to_values(differ *d, const import_port *port, const import_port *other,
                              tufa_dtype other_dtype, tensor *x) {
    bool wants_values = other->scale || dtype_in(other_dtype, DTYPES_INEXACT);
    if (!port->scale || !wants_values || !dtype_in(x->dtype, DTYPES_INTEGER)) return NULL;
    return port_dequantize(grid_of(port), &d->scratch, x);
}

/* Floats for a quantized input are real values, and integers are its codes. */
static tufa_status *add_input(differ *d, const import_port *port, tensor x, tufa_tensor *list,
                              size_t *count) {
    const tensor *kept;
    if (port->scale && dtype_in(x.dtype, DTYPES_FLOAT))
        TRY(port_quantize(grid_of(port), &d->scratch, &x));
    TRY_ALLOC(kept = arena_copy(&d->scratch, &x, sizeof x));
    list[(*count)++] = (tufa_tensor){port->key, x.dtype, x.shape.rank, kept->shape.dims, x.data};
    return NULL;
}

/* `in` follows A's inputs; one of no dtype is left to its default. */
static tufa_status *run_side(differ *d, bool is_b, const tensor *in) {
    tufa_tensor *list;
    size_t count = 0;
    TRY_NEW(list, &d->scratch, d->pair.a->inputs.count);
    for (int i = 0; i < d->pair.a->inputs.count; i++) {
        const import_port *own = &d->pair.a->inputs.items[i], *port = is_b ? input_in_b(d, i) : own;
        tensor x = in[i];
        if (!port || !x.dtype) continue;
        if (is_b) TRY(to_values(d, own, port, port->dtype, &x));
        TRY(add_input(d, port, x, list, &count));
    }
    TRY(tufa_run(is_b ? d->pair.b_handle : d->request->a, list, count,
                 is_b ? &d->b_result : &d->a_result),
        "%s", is_b ? d->request->b_path : d->request->a_path);
    return NULL;
}

static tufa_dtype wide_enough(tufa_dtype a, tufa_dtype b) {
    if (a == b) return a;
    if (dtype_in(a, DTYPES_COMPLEX) || dtype_in(b, DTYPES_COMPLEX)) return TUFA_C128;
    return dtype_in(a, DTYPES_FLOAT) || dtype_in(b, DTYPES_FLOAT) ? TUFA_F64 : TUFA_I64;
}

static tufa_status *measure_output(differ *d, int i, int j) {
    const import_port *a_port = &d->pair.a->outputs.items[i],
                      *b_port = &d->pair.b->outputs.items[j];
    output_tally *tally = &d->tallies[i];
    tensor a, b;
    TRY(tensor_of_view(tufa_result_output(d->a_result, (size_t)i), &a));
    TRY(tensor_of_view(tufa_result_output(d->b_result, (size_t)j), &b));
    tally->is_text = a.dtype == TUFA_STRING;
    REQUIRE(tally->is_text == (b.dtype == TUFA_STRING), "output \"%s\" is %s in A and %s in B",
            a_port->key, dtype_name(a.dtype), dtype_name(b.dtype));
    TRY(to_values(d, a_port, b_port, b.dtype, &a));
    TRY(to_values(d, b_port, a_port, a.dtype, &b));
    bool is_b_coarser =
        difference_tolerance_of(b.dtype).share > difference_tolerance_of(a.dtype).share;
    tally->rounding = difference_tolerance_of(is_b_coarser ? b.dtype : a.dtype);
    tufa_dtype common = wide_enough(a.dtype, b.dtype);
    TRY(port_cast(common, &d->scratch, &a));
    TRY(port_cast(common, &d->scratch, &b));
    difference_add(&tally->difference, &b, &a);
    return NULL;
}

static void forget_run(differ *d) {
    tufa_result_free(d->a_result), tufa_result_free(d->b_result);
    d->a_result = d->b_result = NULL, d->compared = NULL;
    arena_free(&d->scratch);
}

/* After A has run on these inputs. */
static tufa_status *compare_with_b(differ *d, const tensor *in) {
    TRY(run_side(d, true, in));
    for (int i = 0; i < d->pair.a->outputs.count; i++)
        if (d->pair.outputs.of_a[i] != PAIRING_NONE)
            TRY(measure_output(d, i, d->pair.outputs.of_a[i]));
    d->diff->runs++, d->compared = in;
    return NULL;
}

/* ---- Inputs ---- */

static tufa_status *compare_on_batch(differ *d, const tufa_batch *batch) {
    tensor *in;
    size_t used = 0;
    forget_run(d);
    TRY_NEW(in, &d->scratch, d->pair.a->inputs.count);
    for (int i = 0; i < d->pair.a->inputs.count; i++) {
        const tufa_tensor *given = export_given_for(batch, &d->pair.a->inputs.items[i], i);
        if (given) TRY(tensor_of_view(given, &in[i]));
        used += given != NULL;
    }
    REQUIRE(used >= batch->input_count, "an array was given that is no input of A");
    TRY(run_side(d, false, in));
    return compare_with_b(d, in);
}

/* The input whose range made-up values should cover, or NULL. */
static const import_port *quantized_input(const differ *d, int index) {
    const import_port *a = &d->pair.a->inputs.items[index], *b = input_in_b(d, index);
    if (a->value) return NULL;
    if (a->scale) return !b || b->scale || dtype_in(b->dtype, DTYPES_FLOAT) ? a : NULL;
    return b && b->scale && dtype_in(a->dtype, DTYPES_FLOAT) ? b : NULL;
}

/* From [-1, 1) to the whole of the grid. */
static void spread(port_grid grid, const tensor *x) {
    double low, high;
    port_range(grid, &low, &high);
    for (int64_t i = 0; i < x->count; i++)
        tensor_set_real(x, i, low + (high - low) * (tensor_real(x, i) + 1) / 2);
}

/* They have whatever dimensions either model fixes. */
static tufa_status *make_up(differ *d, int guess, int64_t rows, tensor **out) {
    import_port *ports;
    int count = d->pair.a->inputs.count;
    TRY_NEW(ports, &d->scratch, count);
    for (int i = 0; i < count; i++) {
        const import_port *a = &d->pair.a->inputs.items[i], *b = input_in_b(d, i);
        ports[i] = *a;
        if (b && shape_compatible(&a->shape, &b->shape))
            TRY(shape_merge(&a->shape, &b->shape, &ports[i].shape));
        else if (b && a->is_resizable && !b->is_resizable) ports[i].shape = b->shape;
        if (quantized_input(d, i)) ports[i].dtype = TUFA_F32;
        REQUIRE(!dtype_in(a->dtype, DTYPES_OBJECT), "input \"%s\" cannot be fed", a->key);
    }
    TRY(example_make((import_ports){ports, count}, guess, rows, &d->scratch, out));
    for (int i = 0; i < count; i++)
        if (quantized_input(d, i)) spread(grid_of(quantized_input(d, i)), &(*out)[i]);
    return NULL;
}

/* Takes the first guess that A does, for a few batches. *rejection is the first that there was. */
static tufa_status *compare_on_guesses(differ *d, tufa_status **rejection) {
    for (int guess = 0; guess < EXAMPLE_GUESSES && !d->diff->runs; guess++)
        for (int64_t rows = 1; rows <= MADE_UP_RUNS; rows++) {
            tensor *in = NULL;
            forget_run(d);
            tufa_status *refusal =
                make_up(d, guess, rows, &in)
                    ?: EXAMPLE_TRIED(d->pair.a->model, guess, run_side(d, false, in));
            if (refusal && !*rejection && tufa_status_code(refusal) == TUFA_INVALID_ARGUMENT)
                *rejection = refusal;
            else TRY(status_unless_harmless(refusal));
            if (refusal) break;
            TRY(compare_with_b(d, in), "on made-up inputs, which A takes");
        }
    return NULL;
}

static tufa_status *compare_on_made_up(differ *d) {
    tufa_status *rejection = NULL, *error = compare_on_guesses(d, &rejection);
    if (!error && !d->diff->runs)
        error =
            status_invalid("A takes none of the inputs that were made up; give --inputs%s%s",
                           rejection ? ": " : "", rejection ? tufa_status_message(rejection) : "");
    tufa_status_free(rejection);
    return error;
}

/* ---- The verdict ---- */

static difference_tolerance tolerance_for(const differ *d, const output_tally *tally) {
    const tooling_diff_request *r = d->request;
    difference_tolerance allowed = tally->rounding;
    if (r->atol >= 0 && !tally->is_text) allowed.amount = r->atol;
    if (r->rtol >= 0 && !tally->is_text) allowed.share = r->rtol;
    return allowed;
}

static tufa_status *compare_with_itself(differ *d, const tufa_result *before) {
    TRY(run_side(d, false, d->compared));
    for (int i = 0; i < d->pair.a->outputs.count; i++) {
        tensor first, again;
        difference found = {0};
        TRY(tensor_of_view(tufa_result_output(before, (size_t)i), &first));
        TRY(tensor_of_view(tufa_result_output(d->a_result, (size_t)i), &again));
        difference_add(&found, &again, &first);
        d->tallies[i].is_unsteady = found.unequal || found.is_misshapen;
    }
    return NULL;
}

/* Random numbers or state may explain a difference. It comes last, since it may change A's state.
 */
static tufa_status *find_unsteady(differ *d) {
    bool differs = false;
    for (int i = 0; i < d->pair.a->outputs.count; i++)
        differs |=
            !difference_is_within(&d->tallies[i].difference, tolerance_for(d, &d->tallies[i]));
    if (!differs || !d->compared) return NULL;
    tufa_result *before = d->a_result;
    d->a_result = NULL;
    tufa_status *error = compare_with_itself(d, before);
    tufa_result_free(before);
    return status_unless_harmless(error);
}

static tufa_status *judge(differ *d, const output_tally *tally, tooling_difference *out) {
    const difference *found = &tally->difference;
    const difference_tolerance allowed = tolerance_for(d, tally);
    out->is_close = difference_is_within(found, allowed), out->is_compared = !found->is_misshapen;
    out->count = found->count, out->unequal = found->unequal;
    out->worst = found->worst, out->largest = found->largest;
    out->rms_share = difference_rms_share(found);
    out->allowed = allowed.amount + allowed.share * found->largest;
    text words = {0};
    if (out->is_compared && found->unequal && !tally->rounding.share)
        text_printf(&words, "%" PRId64 " of %" PRId64 " are unequal%s", found->unequal,
                    found->count, tally->is_text ? "" : ", ");
    if (!tally->is_text || !words.size) difference_describe(found, &words);
    if (!out->is_close && tally->is_unsteady) text_add(&words, "; A itself varies from run to run");
    out->words = words.failed ? NULL : arena_strdup(d->arena, text_cstr(&words));
    text_free(&words);
    return out->words ? NULL : status_no_memory();
}

static tufa_status *name_pair(differ *d, import_ports a, int i, import_ports b, int j,
                              tooling_difference *out) {
    *out = (tooling_difference){.words = j == PAIRING_NONE ? "only in A" : "only in B"};
    if (i != PAIRING_NONE) TRY_ALLOC(out->a = arena_strdup(d->arena, a.items[i].key));
    if (j != PAIRING_NONE) TRY_ALLOC(out->b = arena_strdup(d->arena, b.items[j].key));
    return NULL;
}

static tufa_status *conclude(differ *d) {
    const entry *a = d->pair.a, *b = d->pair.b;
    tooling_difference row;
    for (int i = 0; i < a->inputs.count; i++) {
        TRY(name_pair(d, a->inputs, i, b->inputs, d->pair.inputs.of_a[i], &row));
        TRY(LIST_PUSH(d->arena, &d->diff->inputs, row));
    }
    for (int i = 0; i < a->outputs.count; i++) {
        TRY(name_pair(d, a->outputs, i, b->outputs, d->pair.outputs.of_a[i], &row));
        if (row.b) TRY(judge(d, &d->tallies[i], &row));
        TRY(LIST_PUSH(d->arena, &d->diff->outputs, row));
    }
    for (int j = 0; j < b->outputs.count; j++) {
        if (d->pair.outputs.of_b[j] != PAIRING_NONE) continue;
        TRY(name_pair(d, a->outputs, PAIRING_NONE, b->outputs, j, &row));
        TRY(LIST_PUSH(d->arena, &d->diff->outputs, row));
    }
    return NULL;
}

static tufa_status *compare(differ *d) {
    const tooling_diff_request *r = d->request;
    TRY(model_pair_open(r, d->arena, &d->pair));
    TRY_NEW(d->tallies, d->arena, d->pair.a->outputs.count);
    for (size_t i = 0; i < r->batch_count; i++) TRY(compare_on_batch(d, &r->batches[i]));
    if (!r->batch_count) TRY(compare_on_made_up(d));
    TRY(find_unsteady(d));
    return conclude(d);
}

tufa_status *tooling_diff_models(const tooling_diff_request *request, mem_arena *arena,
                                 tooling_diff *out) {
    *out = (tooling_diff){0};
    differ d = {.request = request, .arena = arena, .diff = out};
    tufa_status *error = compare(&d);
    forget_run(&d);
    model_pair_close(&d.pair);
    return error;
}
