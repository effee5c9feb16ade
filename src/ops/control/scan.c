#include "ops/control/scan.h"

#include "ops/contents.h"
#include "ops/control/list.h"
#include "ops/interpret.h"
#include "ops/ops.h"
#include "tensor/weight.h"

static int invariant_count(const ir_op *op) {
    const scan_attrs *attrs = op->attrs;
    return op->in_count - (int)(attrs->carried + attrs->sequences);
}

static tufa_status *check_counts(const ir_op *op) {
    const scan_attrs *a = op->attrs;
    REQUIRE(op->region_count == 2, "needs two functions, not %d", op->region_count);
    const ir_block *ahead = op->regions[SCAN_AHEAD], *body = op->regions[SCAN_BODY];
    REQUIRE(a->window > 0 && a->window <= a->trips, "the window does not suit the trips");
    REQUIRE(a->carried >= 0 && a->stacked >= 0 && a->stacked <= op->out_count - a->carried &&
                a->sequences >= 0 && a->sequences <= op->in_count - a->carried &&
                ahead->param_count == op->in_count - a->carried &&
                body->param_count == a->carried + ahead->last->in_count + invariant_count(op),
            "the operands and results do not suit the functions");
    return NULL;
}

/* The type of `rows` rows of a tensor, or of one of them if that is 0. */
static ir_type part_of(const ir_value *whole, int64_t rows) {
    ir_type type = ir_type_plain(&whole->type);
    if (type.shape.rank < 1) type.shape = SHAPE_UNKNOWN;
    else if (rows) type.shape.dims[0] = rows;
    else shape_remove(&type.shape, 0);
    return type;
}

static tufa_status *infer_regions(const ir_op *op) {
    const scan_attrs *a = op->attrs;
    ir_block *ahead = op->regions[SCAN_AHEAD], *body = op->regions[SCAN_BODY];
    for (int i = 0; i < ahead->param_count; i++) {
        const ir_value *operand = op->in[a->carried + i];
        ahead->params[i]->type =
            i < a->sequences ? part_of(operand, a->window) : ir_type_plain(&operand->type);
    }
    TRY(op_infer_block(ahead));
    ir_value **param = body->params;
    for (int i = 0; i < a->carried; i++) (*param++)->type = ir_type_plain(&op->in[i]->type);
    for (int i = 0; i < ahead->last->in_count; i++)
        (*param++)->type = part_of(ahead->last->in[i], 0);
    for (int i = (int)a->sequences; i < ahead->param_count; i++)
        (*param++)->type = ahead->params[i]->type;
    return op_infer_block(body);
}

/* The body is typed for the first trip. That holds for the rest only if no carried shape changes,
 * so until that is sure the results' shapes are unknown. */
static tufa_status *scan_infer(ir_op *op) {
    const scan_attrs *a = op->attrs;
    TRY(check_counts(op));
    TRY(infer_regions(op));
    ir_value *const *results = op->regions[SCAN_BODY]->last->in;
    bool steady = true;
    for (int i = 0; i < a->carried; i++)
        steady &= shape_same(&op->in[i]->type.shape, &results[i]->type.shape);
    for (int i = 0; i < op->out_count; i++) {
        ir_type *type = &op->out[i].type;
        *type = ir_type_plain(&results[i]->type);
        if (!steady || type->shape.rank == LIMIT_RANK) type->shape = SHAPE_UNKNOWN;
        if (i >= op->out_count - a->stacked && type->shape.rank != RANK_UNKNOWN)
            TRY(shape_insert(&type->shape, 0, a->trips));
    }
    return NULL;
}

/* What a run holds besides its operands and outputs. */
typedef struct {
    tensor *args, *windows, *results;
    int window_count;
} scan_run;

static tufa_status *run_region(op_call *call, int which, tensor *args, tensor *results) {
    const ir_block *region = call->op->regions[which];
    for (int i = 1; i <= invariant_count(call->op); i++)
        args[region->param_count - i] = tensor_share(&call->in[call->in_count - i]);
    op_release_all(results, region->last->in_count);
    TRY(op_run_block(call->env, region, args, results));
    for (int i = 0; i < region->last->in_count; i++) TRY(weight_force(&results[i]));
    return NULL;
}

static tufa_status *run_ahead(op_call *call, const scan_run *run, int64_t start) {
    const scan_attrs *a = call->attrs;
    const tensor *sequences = call->in + a->carried;
    for (int i = 0; i < a->sequences; i++)
        REQUIRE(sequences[i].shape.rank > 0 && sequences[i].shape.dims[0] == a->trips,
                "sequence %d has shape %s", i, SHAPE_TEXT(&sequences[i].shape));
    for (int i = 0; i < a->sequences; i++) {
        tensor rows = list_rows(&sequences[i], start, a->window);
        run->args[i] = tensor_share(&rows);
    }
    TRY(run_region(call, SCAN_AHEAD, run->args, run->windows));
    for (const tensor *t = run->windows; t < run->windows + run->window_count; t++)
        REQUIRE(t->shape.rank > 0 && t->shape.dims[0] == a->window, "a window has shape %s",
                SHAPE_TEXT(&t->shape));
    return NULL;
}

static tufa_status *stack_result(op_call *call, int index, int64_t trip, const tensor *result) {
    tensor_shape shape = result->shape;
    TRY(shape_insert(&shape, 0, ((const scan_attrs *)call->attrs)->trips));
    call->out[index].dtype = result->dtype;
    if (trip == 0) TRY(op_allocate(call, index, &shape));
    REQUIRE(shape_same(&shape, &call->out[index].shape), "result %d changes its shape", index);
    mem_copy(list_row(&call->out[index], trip).data, result->data, tensor_bytes(result));
    return NULL;
}

static tufa_status *run_trip(op_call *call, const scan_run *run, int64_t trip) {
    const scan_attrs *a = call->attrs;
    int64_t start = scan_window_start(a, trip);
    if (trip % a->window == 0) TRY(run_ahead(call, run, start));
    for (int i = 0; i < a->carried; i++)
        run->args[i] = tensor_share(trip ? &run->results[i] : &call->in[i]);
    for (int i = 0; i < run->window_count; i++) {
        tensor row = list_row(&run->windows[i], trip - start);
        run->args[a->carried + i] = tensor_share(&row);
    }
    TRY(run_region(call, SCAN_BODY, run->args, run->results));
    for (int i = 0; i < call->out_count; i++) {
        const tensor *result = &run->results[i];
        REQUIRE(i >= a->carried || shape_same(&result->shape, &call->in[i].shape),
                "variable %d changes its shape", i);
        if (i >= call->out_count - a->stacked) TRY(stack_result(call, i, trip, result));
        else if (trip == a->trips - 1) call->out[i] = tensor_share(result);
    }
    return NULL;
}

static tufa_status *scan_eval(op_call *call) {
    scan_run run = {.window_count = call->op->regions[SCAN_AHEAD]->last->in_count};
    int held = run.window_count + call->out_count;
    TRY_NEW(run.args, call->scratch, call->in_count + run.window_count);
    TRY_NEW(run.windows, call->scratch, held);
    run.results = run.windows + run.window_count;
    tufa_status *error = NULL;
    for (int64_t trip = 0; trip < ((const scan_attrs *)call->attrs)->trips && !error; trip++)
        error = run_trip(call, &run, trip);
    op_release_all(run.windows, held);
    return error;
}

const op_def op_scan = {
    .name = "_Scan",
    .inputs = OP_ARGS(ARG("args", DTYPES_PLAIN, ARG_LIST)),
    .outputs = OP_ARGS(ARG("output", 0, ARG_LIST)),
    .attrs = OP_ATTRS(scan_attrs, OP_ATTR(scan_attrs, trips), OP_ATTR(scan_attrs, window),
                      OP_ATTR(scan_attrs, carried, 0), OP_ATTR(scan_attrs, sequences, 0),
                      OP_ATTR(scan_attrs, stacked, 0)),
    .regions = "ahead body",
    .traits = OP_DYNAMIC,
    .infer_regions = scan_infer,
    .eval = scan_eval,
};
