#include "ops/linalg/matrix.h"

#include "ops/math/wide.h"
#include "tensor/walk.h"

tufa_status *matrix_expect_square(const tensor_shape *shape) {
    REQUIRE(dim_compatible(matrix_rows(shape), shape_last(shape)),
            "the matrices of shape %s are not square", SHAPE_TEXT(shape));
    return NULL;
}

tufa_status *matrix_solution_shape(const op_types *t) {
    const tensor_shape *a = &t->in[0].shape, *b = &t->in[1].shape;
    tensor_shape a_batch = matrix_batch(*a), b_batch = matrix_batch(*b), *out = &t->out[0].shape;
    REQUIRE(dim_compatible(shape_last(a), matrix_rows(b)), "matrix %s and rhs %s differ in rows",
            SHAPE_TEXT(a), SHAPE_TEXT(b));
    TRY(shape_broadcast(&a_batch, &b_batch, out), "batch dimensions");
    return shape_append_range(out, b, b->rank - 2, b->rank);
}

tufa_status *matrix_new(matrix_job *job, int64_t rows, int64_t columns, matrix *out) {
    tensor room;
    TRY(op_scratch_tensor(&job->call, TUFA_C128, &SHAPE(rows, columns), &room));
    *out = (matrix){rows, columns, room.data};
    return NULL;
}

void matrix_assign(matrix to, matrix from) {
    int64_t columns = int_min(to.columns, from.columns);
    for (int64_t i = 0; columns && i < int_min(to.rows, from.rows); i++)
        memcpy(&AT(to, i, 0), &AT(from, i, 0), (size_t)columns * sizeof *to.data);
}

tufa_status *matrix_copy(matrix_job *job, matrix a, bool adjoint, matrix *out) {
    TRY(matrix_new(job, adjoint ? a.columns : a.rows, adjoint ? a.rows : a.columns, out));
    if (!adjoint) matrix_assign(*out, a);
    else
        for (int64_t i = 0; a.columns && i < a.rows; i++)
            for (int64_t j = 0; j < a.columns; j++) AT(*out, j, i) = conj(AT(a, i, j));
    return NULL;
}

tufa_status *matrix_product(matrix_job *job, matrix a, matrix b, matrix *out) {
    TRY(matrix_new(job, a.rows, b.columns, out));
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t k = 0; k < a.columns; k++)
            for (int64_t j = 0; j < b.columns; j++) AT(*out, i, j) += AT(a, i, k) * AT(b, k, j);
        TRY(caps_check_time());
    }
    return NULL;
}

void matrix_add_to_diagonal(matrix a, double value) {
    for (int64_t i = 0; i < int_min(a.rows, a.columns); i++) AT(a, i, i) += value;
}

void matrix_swap_rows(matrix a, int64_t i, int64_t k) {
    for (int64_t j = 0; j < a.columns; j++) {
        double complex held = AT(a, i, j);
        AT(a, i, j) = AT(a, k, j), AT(a, k, j) = held;
    }
}

void matrix_divide_row(matrix a, int64_t i, double complex divisor) {
    for (int64_t j = 0; j < a.columns; j++) AT(a, i, j) = quotient_of(AT(a, i, j), divisor);
}

void matrix_subtract_row(matrix a, int64_t i, double complex factor, int64_t k, int64_t column) {
    for (int64_t j = column; j < a.columns; j++) AT(a, i, j) -= factor * AT(a, k, j);
}

/* Room for one item of a batch: what lies past the first `batch_rank` dimensions. */
static tufa_status *new_item(matrix_job *job, const tensor_shape *shape, int batch_rank,
                             matrix *out) {
    int item_rank = shape->rank - batch_rank;
    if (shape_count(shape) == 0 && item_rank < 2) return matrix_new(job, 1, 0, out);
    return matrix_new(job, item_rank == 2 ? shape->dims[batch_rank] : 1,
                      item_rank ? shape_last(shape) : 1, out);
}

static tufa_status *run_item(matrix_job *job, int batch_rank, const tensor_walk *w, int64_t i) {
    const op_call *call = &job->call;
    for (int k = 0; k < w->views; k++) {
        TRY(new_item(job, &call->in[k].shape, call->in[k].shape.rank - 2, &job->in[k]));
        int64_t count = job->in[k].rows * job->in[k].columns;
        wide_load(WIDE_COMPLEXES, &call->in[k], (w->at[k] + i * w->step[k]) * count, count,
                  job->in[k].data);
    }
    for (int k = 0; k < call->out_count; k++)
        TRY(new_item(job, &call->out[k].shape, batch_rank, &job->out[k]));
    TRY(((const matrix_row *)call->op->def->row)->run(job));
    for (int k = 0; k < call->out_count; k++) {
        int64_t count = job->out[k].rows * job->out[k].columns;
        wide_store(WIDE_COMPLEXES, &call->out[k], (w->first + i) * count, count, job->out[k].data);
    }
    return NULL;
}

tufa_status *matrix_eval(op_call *call) {
    tensor_shape batch = SHAPE_SCALAR, batches[2];
    int operands = 0;
    for (; operands < call->in_count && ir_operand_arg(call->op, operands)->flags & ARG_T;
         operands++) {
        batches[operands] = matrix_batch(call->in[operands].shape);
        TRY(shape_broadcast(&batch, &batches[operands], &batch));
    }
    tensor_walk w = walk_over(&batch);
    for (int k = 0; k < operands; k++) walk_add_broadcast(&w, &batches[k]);
    WALK_EACH(&w)
        for (int64_t i = 0; i < w.length; i++) {
            mem_arena scratch = {0};
            matrix_job job = {.call = *call};
            job.call.scratch = &scratch;
            tufa_status *error = run_item(&job, batch.rank, &w, i);
            arena_free(&scratch);
            TRY(error, "matrix %" PRId64, w.first + i);
        }
    return NULL;
}
