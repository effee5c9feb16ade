/* Running a map program over an area. */
#include "plan/map_program.h"

enum {
    ROOM = 4096, /* floats in all the slots */
    NARROW = 16, /* columns; fewer would leave much of each vector idle */
    REPEATS = 32, /* narrow rows that run as one */
};

/* An area, and where it starts in the output and in each input. */
typedef struct {
    const map_program *program;
    const kernel_set *kernels;
    int64_t rows, columns;
    float *out;
    int64_t out_step;
    map_operand in[MAP_MAX_INPUTS];
} map_job;

static int64_t element_size(const map_input *input) {
    return input->integer_size ? input->integer_size : (int64_t)sizeof(float);
}

static map_operand moved(const map_job *job, int input, int64_t row, int64_t column) {
    map_operand x = job->in[input];
    int64_t offset = row * x.step + (x.splat ? 0 : column);
    x.data = (const char *)x.data + offset * element_size(&job->program->inputs[input]);
    return x;
}

static void widen(const kernel_set *kernels, const map_block *block, int size) {
    const map_operand *in = block->in;
    for (int64_t i = 0; i < block->rows; i++) {
        float *row = block->out + i * block->out_step;
        kernels->widen((const char *)in->data + i * in->step * size, (size_t)size,
                       in->splat ? 1 : block->columns, row);
        for (int64_t j = 1; in->splat && j < block->columns; j++) row[j] = row[0];
    }
}

static void run_piece(const map_job *job, map_area piece, float *room, int64_t slot_size) {
    const map_program *program = job->program;
    const map_instruction *last = &program->instructions[program->count - 1];
    for (const map_instruction *step = program->instructions; step <= last; step++) {
        map_block block = {.rows = piece.rows, .columns = piece.columns};
        block.out = step < last ? room + step->slot * slot_size
                                : job->out + piece.row * job->out_step + piece.column;
        block.out_step = step < last ? piece.columns : job->out_step;
        for (int i = 0; i < step->arity; i++) {
            int slot = step->in[i] - MAP_MAX_INPUTS;
            block.in[i] = slot < 0 ? moved(job, step->in[i], piece.row, piece.column)
                                   : (map_operand){room + slot * slot_size, piece.columns, false};
        }
        int size = *step->in < MAP_MAX_INPUTS ? program->inputs[*step->in].integer_size : 0;
        if (size) widen(job->kernels, &block, size);
        else job->kernels->map(step->function, &block);
    }
}

static void run_job(const map_job *job) {
    _Alignas(MEM_ALIGNMENT) float room[ROOM];
    /* One instruction keeps nothing, so it takes the area whole. */
    if (job->program->count == 1 || job->rows * job->columns * job->program->slot_count <= ROOM) {
        run_piece(job, (map_area){0, job->rows, 0, job->columns}, room, job->rows * job->columns);
        return;
    }
    int64_t slot_size = ROOM / job->program->slot_count / 64 * 64;
    int64_t width = int_min(job->columns, slot_size), height = slot_size / width;
    for (int64_t i = 0; i < job->rows; i += height)
        for (int64_t j = 0; j < job->columns; j += width) {
            map_area piece = {i, int_min(height, job->rows - i), j,
                              int_min(width, job->columns - j)};
            run_piece(job, piece, room, slot_size);
        }
}

/* How many inputs are one row of floats that repeats; -1 if rows cannot be joined end to end. */
static int count_repeating(const map_job *job) {
    int count = 0;
    for (int i = 0; i < job->program->input_count; i++) {
        const map_operand *x = &job->in[i];
        if (x->step == (x->splat ? 0 : job->columns)) continue;
        if (x->step || job->program->inputs[i].integer_size) return -1;
        count++;
    }
    return job->out_step == job->columns ? count : -1;
}

/* Runs all but the last few rows as wide ones, against repeated copies of the rows that repeat. */
static void run_narrow_rows(map_job *job) {
    float repeated[FUSED_MAX_OPERANDS][REPEATS * NARROW];
    const int64_t columns = job->columns, done = job->rows - job->rows % REPEATS;
    map_job wide = *job;
    wide.rows = done / REPEATS;
    wide.columns = wide.out_step = REPEATS * columns;
    for (int i = 0, used = 0; i < job->program->input_count; i++) {
        map_operand *x = &wide.in[i];
        job->in[i] = moved(job, i, done, 0);
        x->step *= REPEATS;
        if (x->step || x->splat) continue;
        float *copies = repeated[used++];
        for (int64_t j = 0; j < wide.columns; j++)
            copies[j] = j < columns ? ((const float *)x->data)[j] : copies[j - columns];
        x->data = copies;
    }
    run_job(&wide);
    job->out += done * columns;
    job->rows -= done;
}

void map_run(const map_program *program, const plan_frame *frame, map_area area,
             const int64_t *offsets, float *out, int64_t out_step) {
    map_job job; /* most of its inputs stay unset */
    job.program = program;
    job.kernels = frame->kernels;
    job.rows = area.rows;
    job.columns = area.columns;
    job.out = out + area.row * out_step + area.column;
    job.out_step = out_step;
    for (int i = 0; i < program->input_count; i++) {
        const map_input *input = &program->inputs[i];
        const char *data = input->ref ? frame->memory[input->ref] : (const void *)&input->scalar;
        if (offsets) data += offsets[i] * element_size(input);
        job.in[i] = input->is_output ? (map_operand){out, out_step, false}
                                     : (map_operand){data, input->step, input->splat};
        job.in[i] = moved(&job, i, area.row, area.column);
    }
    int repeating = job.rows > 1 ? count_repeating(&job) : -1;
    if (repeating == 0) {
        job.columns *= job.rows;
        job.rows = 1;
    } else if (repeating > 0 && repeating <= FUSED_MAX_OPERANDS && job.columns < NARROW &&
               job.rows >= 2 * REPEATS) {
        run_narrow_rows(&job);
    }
    if (job.rows) run_job(&job);
}
