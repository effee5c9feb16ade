/* A recurrent cell as one step. Its product holds several gates side by side, and what follows
 * combines the same column of each. A thread that takes some columns of every gate can go on to
 * that arithmetic at once, from its own cache, and the threads then meet only once a trip. */
#include "plan/columns.h"

enum { MOST_STAGES = 8 };

typedef struct {
    const void *args;
    const plan_columns *columns;
} stage;

typedef struct {
    stage stages[MOST_STAGES];
    int count;
    int64_t width; /* of a gate */
} cell;

static void cell_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const cell *c = args;
    const plan_columns *product = c->stages->columns;
    first *= product->grain, end *= product->grain;
    for (int64_t done = 0; done < product->count; done += c->width) {
        const int64_t gate = frame->backward ? product->count - c->width - done : done;
        product->work(c->stages->args, frame, gate + first, gate + end);
    }
    for (const stage *s = c->stages + 1; s < c->stages + c->count; s++)
        s->columns->work(s->args, frame, first, end);
}

static plan_buffer place_of(const plan *p, plan_ref ref) {
    const plan_buffer *buffer = &p->buffers.items[ref];
    return buffer->kind == BUFFER_PART ? *buffer : (plan_buffer){.index = ref};
}

/* True if each column of the input is older than the cell, or made by the thread that reads it. */
static bool is_at_hand(const plan *p, const cell *c, const map_input *input) {
    const plan_buffer read = place_of(p, input->ref);
    for (const stage *s = c->stages; s < c->stages + c->count; s++) {
        const plan_buffer written = place_of(p, s->columns->out);
        if (read.index == written.index &&
            (input->splat || input->step % c->width || s->columns->step % c->width ||
             (read.offset - written.offset) % (c->width * (int64_t)sizeof(float))))
            return false;
    }
    return true;
}

static bool can_follow(const plan *p, const cell *c, const plan_columns *next) {
    if (!next || !next->program || next->count != c->width || c->count == MOST_STAGES) return false;
    for (int i = 0; i < next->program->input_count; i++)
        if (!is_at_hand(p, c, &next->program->inputs[i])) return false;
    return true;
}

/* The cell that starts with the first of these steps; one stage long if there is none. */
static cell find_cell(const plan *p, const plan_step *steps, size_t count) {
    const plan_columns *product = steps->columns;
    cell c = {
        {{steps->args, product}}, 1, count > 1 && steps[1].columns ? steps[1].columns->count : 0};
    if (!product || !c.width || steps->tasks < 2 || product->program || product->count % c.width ||
        c.width % (product->grain * steps->tasks) || steps->cycles > PLAN_CYCLES_PER_LOOK)
        return c;
    for (; (size_t)c.count < count && can_follow(p, &c, steps[c.count].columns); c.count++)
        c.stages[c.count] = (stage){steps[c.count].args, steps[c.count].columns};
    return c;
}

tufa_status *plan_join_columns(planner *p, plan_steps *steps, plan_ref first_buffer) {
    size_t kept = 0;
    bool joined = false;
    for (size_t i = 0; i < steps->count;) {
        const cell found = find_cell(p->plan, &steps->items[i], steps->count - i);
        plan_step step = steps->items[i];
        i += (size_t)found.count;
        if (found.count > 1) {
            TRY_ALLOC(step.args = arena_copy(p->arena, &found, sizeof found));
            step.kernel = "cell";
            step.work = cell_work;
            step.end_buffer = steps->items[i - 1].end_buffer;
            step.units = found.width / step.columns->grain;
            joined = true;
        }
        steps->items[kept++] = step;
    }
    steps->count = kept;
    /* Stages now overlap in time, so the body's buffers must not share their room. */
    for (size_t i = (size_t)first_buffer; joined && i < p->plan->buffers.count; i++)
        p->plan->buffers.items[i].last_use = p->clock;
    return NULL;
}

int64_t plan_cell_width(const plan *p, const plan_step *step, plan_ref ref) {
    const cell *c = step->args;
    if (step->work != cell_work || !is_at_hand(p, c, &(map_input){.ref = ref})) return 0;
    return c->width * (int64_t)sizeof(float);
}
