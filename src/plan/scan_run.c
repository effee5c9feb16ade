/* Running a counted loop. Rows are read where they are, by moving the address of the buffer that
 * stands for them. Results are copied out after each trip, so the body's other buffers stay put. */
#include <sched.h>

#include "base/cpu.h"
#include "plan/scan.h"

enum { SPINS_PER_YIELD = 1024, MOST_PREFETCHED = 16 << 10 };

/* A team cuts each trip into a share for each member, and exchanges nothing but these marks and
 * the carried variables. Handing each trip out through the pool would take a dozen cache misses. */
typedef struct {
    int64_t first, end, window_start; /* trips */
    struct {
        _Alignas(MEM_ALIGNMENT) _Atomic int64_t mark; /* twice the next trip, plus one if taken */
    } shares[];
} meeting;

int64_t scan_meeting_size(int64_t members) { return (members + 1) * MEM_ALIGNMENT; }

static char *row_at(const moving_row *r, const plan_frame *frame, int64_t trip, int64_t row) {
    return (char *)frame->memory[r->whole] + (r->alternates ? trip & 1 : row) * r->size;
}

static char *result_at(const moving_row *r, const plan_frame *frame, int64_t trip) {
    return row_at(r, frame, trip + 1, trip);
}

static void move_rows(const scan_stage *stage, const plan_frame *frame, int64_t trip, int64_t row) {
    void **memory = (void **)frame->memory;
    LIST_EACH(r, &stage->rows) memory[r->row] = row_at(r, frame, trip, row);
    LIST_EACH(part, &stage->parts) {
        const plan_buffer *buffer = &frame->plan->buffers.items[*part];
        memory[*part] = (char *)memory[buffer->index] + buffer->offset;
    }
}

static tufa_status *run_trip(const scan_step *s, plan_frame *frame, int64_t trip, int64_t start) {
    frame->backward = trip & 1;
    move_rows(&s->body, frame, trip, trip - start);
    TRY(plan_run_steps(&s->body.steps, frame));
    LIST_EACH(r, &s->results)
        mem_copy(result_at(r, frame, trip), frame->memory[r->row], (size_t)r->size);
    frame->env->unwatched_cycles += s->copy_cycles;
    return s->body.steps.count ? NULL : caps_check_time();
}

/* Much of what a share reads was made on another core: all of a carried variable, and its own
 * columns of a row. */
static void prefetch_rows(const scan_step *s, const plan_frame *frame, int64_t offset,
                          int64_t size) {
    LIST_EACH(r, &s->body.rows) {
        const char *row = frame->memory[r->row];
        const int64_t first = r->alternates ? 0 : offset, length = r->alternates ? s->width : size;
        for (int64_t run = first; run + length <= int_min(r->size, MOST_PREFETCHED);
             run += s->width)
            for (int64_t i = 0; i < length; i += MEM_ALIGNMENT) __builtin_prefetch(row + run + i);
    }
}

static void run_share(const scan_step *s, plan_frame *frame, int64_t trip, int64_t start,
                      int64_t share) {
    const plan_step *cell = s->body.steps.items;
    const int64_t units = cell->units / cell->tasks, size = s->width / cell->tasks;
    frame->backward = trip & 1;
    move_rows(&s->body, frame, trip, trip - start);
    prefetch_rows(s, frame, share * size, size);
    cell->work(cell->args, frame, share * units, (share + 1) * units);
    LIST_EACH(r, &s->results)
        for (int64_t at = share * size; at < r->size; at += s->width)
            memcpy(result_at(r, frame, trip) + at, (char *)frame->memory[r->row] + at,
                   (size_t)size);
}

/* Waits until the share is done or free; true if it was free, and is now the caller's. */
static bool take_share(_Atomic int64_t *mark, int64_t trip) {
    for (unsigned spins = 1;; spins++) {
        int64_t seen = atomic_load_explicit(mark, memory_order_acquire);
        if (seen > 2 * trip + 1) return false;
        if (seen == 2 * trip && atomic_compare_exchange_strong(mark, &seen, seen + 1)) return true;
        if (spins % SPINS_PER_YIELD) cpu_relax();
        else sched_yield();
    }
}

/* A member keeps its own share once it has it, and also does those of members that have not come.
 * So nobody waits for a thread to wake, and one member alone finishes the work. */
void scan_team_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    (void)end;
    const scan_step *s = args;
    meeting *m = frame->memory[s->meeting];
    const int64_t members = s->team.items->units;
    plan_frame own = *frame; /* with addresses of its own to move */
    own.memory = memcpy(frame->scratch, frame->memory, (size_t)s->meeting * sizeof(void *));
    bool keeps = false;
    for (int64_t trip = m->first; trip < m->end; trip++)
        for (int64_t i = 0; i < members; i++) {
            const int64_t share = (first + i) % members;
            _Atomic int64_t *mark = &m->shares[share].mark;
            if (!(i == 0 && keeps) && !take_share(mark, trip)) continue;
            run_share(s, &own, trip, m->window_start, share);
            keeps |= i == 0;
            atomic_store_explicit(mark, 2 * (trip + 1) + (i == 0), memory_order_release);
        }
}

static tufa_status *run_team(const scan_step *s, const plan_frame *frame, int64_t first,
                             int64_t end, int64_t start) {
    meeting *m = frame->memory[s->meeting];
    m->first = first, m->end = end, m->window_start = start;
    for (int64_t i = 0; i < s->team.items->units; i++) atomic_init(&m->shares[i].mark, 2 * first);
    return plan_run_steps(&s->team, frame);
}

tufa_status *scan_call(const void *args, const plan_frame *frame) {
    const scan_step *s = args;
    const bool as_team = s->team.count && frame->pool;
    plan_frame turning = *frame;
    for (int64_t trip = 0; trip < s->attrs.trips;) {
        const int64_t start = scan_window_start(&s->attrs, trip), end = start + s->attrs.window;
        move_rows(&s->ahead, frame, 0, start);
        TRY(plan_run_steps(&s->ahead.steps, frame));
        for (int64_t next; trip < end; trip = next) {
            next = as_team ? int_min(trip + SCAN_TRIPS_PER_MEETING, end) : trip + 1;
            TRY(as_team ? run_team(s, frame, trip, next, start)
                        : run_trip(s, &turning, trip, start));
        }
    }
    return NULL;
}
