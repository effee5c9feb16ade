#include "runtime/parallel.h"

#include "ops/interpret.h"
#include "runtime/device.h"

typedef struct {
    int64_t first, count; /* of its rows */
    tensor *in, *out;
    tufa_status *error;
} slice;

typedef struct {
    program *program;
    const parallel_rows *rows;
    run_terms terms;
    const tensor *in;
    slice *slices;
    int64_t row_count, slice_count;
} divided_run;

/* 0 unless the inputs are as the analysis took them, all with one number of rows. */
static int64_t count_rows(const parallel_rows *rows, const tensor *in) {
    int64_t count = -1;
    for (int i = 0; i < rows->input_count; i++) {
        if (!shape_compatible(&in[i].shape, &rows->inputs[i].shape) || !in[i].data) return 0;
        if (!rows->inputs[i].has_rows) continue;
        if (count >= 0 && count != in[i].shape.dims[0]) return 0;
        count = in[i].shape.dims[0];
    }
    return count;
}

static tensor rows_of(const tensor *whole, const slice *s) {
    const int64_t each = whole->count / whole->shape.dims[0];
    tensor part = *whole;
    part.data = tensor_at(whole, s->first * each);
    part.shape.dims[0] = s->count, part.count = s->count * each;
    return part;
}

/* On the part of whichever leader took it, which is another's if that one was late. */
static void run_slice(const void *context, int64_t index, int leader) {
    const divided_run *run = context;
    slice *s = &run->slices[index];
    for (int i = 0; i < run->rows->input_count; i++) {
        const tensor whole = tensor_share(&run->in[i]);
        s->in[i] = run->rows->inputs[i].has_rows ? rows_of(&whole, s) : whole;
    }
    s->error = program_run_on_part(run->program, leader, run->terms, s->in, s->out);
}

static tufa_status *join(const divided_run *run, int index, mem_budget *budget, tensor *out) {
    tensor *first = &run->slices[0].out[index];
    if (run->rows->is_shared[index]) {
        *out = tensor_move(first);
        return NULL;
    }
    tensor_shape shape = first->shape;
    shape.dims[0] = run->row_count;
    TRY(tensor_alloc(budget, first->dtype, &shape, out));
    for (const slice *s = run->slices; s < run->slices + run->slice_count; s++) {
        const tensor room = rows_of(out, s), *part = &s->out[index];
        REQUIRE(part->data && shape_same(&part->shape, &room.shape), "the rows differ in shape");
        mem_copy(room.data, part->data, tensor_bytes(part));
    }
    return tensor_seal(out);
}

/* Frees what the slices hold. */
static tufa_status *collect(const divided_run *run, mem_budget *budget, tensor *out) {
    const int outputs = run->rows->output_count;
    tufa_status *error = NULL;
    for (int64_t i = 0; i < run->slice_count; i++)
        if (error) tufa_status_free(run->slices[i].error);
        else error = run->slices[i].error;
    for (int i = 0; i < outputs; i++) out[i] = (tensor){0};
    for (int i = 0; i < outputs && !error; i++) error = join(run, i, budget, &out[i]);
    for (int64_t i = 0; i < run->slice_count; i++) op_release_all(run->slices[i].out, outputs);
    if (error) op_release_all(out, outputs);
    return error;
}

static tufa_status *divide(const model *m, divided_run *run, tensor *out) {
    const int inputs = run->rows->input_count, tensors = inputs + run->rows->output_count;
    const int64_t count = run->slice_count;
    TRY_ALLOC(run->slices =
                  mem_zalloc((size_t)count * (sizeof(slice) + (size_t)tensors * sizeof(tensor))));
    for (int64_t i = 0; i < count; i++) {
        tensor *in = (tensor *)(run->slices + count) + i * tensors;
        const int64_t first = run->row_count * i / count, end = run->row_count * (i + 1) / count;
        run->slices[i] = (slice){first, end - first, in, in + inputs, NULL};
    }
    pool_for(m->device->leaders, count, run_slice, run);
    tufa_status *error = collect(run, m->budget, out);
    mem_free(run->slices);
    return error;
}

tufa_status *parallel_run(const model *m, program *p, const parallel_rows *rows, run_terms terms,
                          tensor *in, tensor *out) {
    const device *d = m->device;
    const int64_t count = count_rows(rows, in);
    if (count < 2 || m->profiler || !pool_try_acquire(d->leaders))
        return program_run_under(p, terms, in, out);
    divided_run run = {p, rows, terms, in, NULL, count, int_min(count, d->part_count)};
    const caps shared = {.work = "the run",
                         .interrupt = m->options.interrupt}; /* ends every part */
    tufa_status *error = CAPS_UNDER(shared, divide(m, &run, out));
    pool_release(d->leaders);
    /* A slice's message would count rows from its own first, so the whole batch finds the fault. */
    if (error && !(error = status_unless_harmless(error)))
        return program_run_under(p, terms, in, out);
    op_release_all(in, rows->input_count);
    return error;
}
