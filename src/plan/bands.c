/* Chains of steps that take turns over bands of rows, so that what one hands to the next stays in
 * the cache of the core that made it: an expanding product, a depthwise convolution and a
 * projection, say.
 *
 * Each thread has a window on each buffer inside the chain. It slides down as the thread goes from
 * one band to the next, so rows that two bands share are made once. */
#include <math.h>

#include "base/caps.h"
#include "plan/planner.h"
#include "plan/red_zones.h"

enum {
    MOST_STAGES = 6,
    CACHE_SIZE = 384 << 10, /* the share of L2 that a chain may fill */
    MOST_WEIGHTS = 1536 << 10,
    SMALLEST_WORTH_A_WINDOW = 192 << 10,
    BYTES_PER_CYCLE = 12, /* of a buffer that is written and read again beyond L2 */
    FEWEST_ROWS = 24, /* in a band */
    MOST_ROWS = 256,
    ROWS_FOR_FAR_WEIGHTS = 96,
    BANDS_PER_THREAD = 3,
    MOST_BANDS_HELD = 32, /* in a window, which moves them all as it slides */
    MOST_UNITS = 1 << 18, /* sizing the windows looks at each */
};

typedef struct {
    const void *args;
    plan_band band;
    int64_t capacity, offset; /* of the window on its output: rows, and bytes into the scratch */
} stage;

typedef struct {
    stage stages[MOST_STAGES];
    int last;
    int64_t grain, units; /* a unit is a grain of rows of the last stage */
    int64_t band_units, bands, scratch_size;
} chain;

/* The start of a thread's scratch. */
typedef struct {
    int64_t started;
    row_span held[MOST_STAGES];
} windows;

/* The whole lines of stage `index - 1` that these rows of stage `index` need. */
static row_span needed(const chain *c, int index, row_span made) {
    const stage *s = &c->stages[index];
    const row_span read = s->band.reads ? s->band.reads(s->args, made) : made;
    const int64_t line = s[-1].band.line;
    return (row_span){read.first / line * line, int_round_up(read.end, line)};
}

static char *row_zero(const stage *s, const plan_frame *frame, row_span held) {
    return (char *)frame->scratch + s->offset - held.first * s->band.out_row_size;
}

/* Makes room for the wanted rows, and gives those that are not there yet. */
static row_span slide(const stage *s, const plan_frame *frame, row_span *held, row_span wanted) {
    if (wanted.first < held->first || wanted.first >= held->end)
        *held = (row_span){wanted.first, wanted.first};
    if (wanted.end - held->first > s->capacity) {
        const int64_t size = s->band.out_row_size;
        memmove((char *)frame->scratch + s->offset, row_zero(s, frame, *held) + wanted.first * size,
                (size_t)((held->end - wanted.first) * size));
        held->first = wanted.first;
    }
    const row_span missing = {held->end, wanted.end};
    held->end = int_max(held->end, wanted.end);
    return missing;
}

/* The band that starts at a unit, and ends by another. */
static row_span band_at(const chain *c, int64_t unit, int64_t end) {
    return (row_span){unit * c->grain, int_min(int_min(unit + c->band_units, end) * c->grain,
                                               c->stages[c->last].band.rows)};
}

static void run_band(const chain *c, const plan_frame *frame, row_span band) {
    row_span *held = ((windows *)frame->scratch)->held, made[MOST_STAGES];
    int first = c->last;
    for (made[first] = band; first > 0; first--) {
        made[first - 1] =
            slide(&c->stages[first - 1], frame, &held[first - 1], needed(c, first, made[first]));
        if (made[first - 1].first >= made[first - 1].end) break;
    }
    for (int i = first; i <= c->last; i++) {
        const stage *s = &c->stages[i];
        s->band.work(
            s->args, frame, i ? row_zero(s - 1, frame, held[i - 1]) : frame->memory[s->band.in],
            i < c->last ? row_zero(s, frame, held[i]) : frame->memory[s->band.out], made[i]);
    }
}

static void place_red_zones(const chain *c, const char *scratch) {
    for (const stage *s = c->stages; s < c->stages + c->last; s++)
        ASAN_POISON_MEMORY_REGION(scratch + s->offset + s->capacity * s->band.out_row_size,
                                  RED_ZONE);
}

static void chain_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const chain *c = args;
    windows *w = frame->scratch;
    if (!w->started) *w = (windows){.started = true};
    if (HAS_ASAN) place_red_zones(c, frame->scratch);
    for (int64_t unit = first; unit < end; unit += c->band_units)
        run_band(c, frame, band_at(c, unit, end));
}

/* Sizes the windows for bands of so many units. Choosing a chain looks only at a band in the
 * middle.
 */
static void size_windows(chain *c, int64_t band_units, bool every_band) {
    c->band_units = band_units;
    c->bands = int_ceil_div(c->units, band_units);
    for (int i = 0; i < c->last; i++) c->stages[i].capacity = 0;
    for (int64_t unit = every_band ? 0 : int_min(c->bands - 1, 2) * band_units; unit < c->units;
         unit += every_band ? 1 : c->units) {
        row_span span = band_at(c, unit, c->units);
        for (int i = c->last; i > 0 && span.first < span.end; i--) {
            span = needed(c, i, span);
            c->stages[i - 1].capacity = int_max(c->stages[i - 1].capacity, span.end - span.first);
        }
    }
    c->scratch_size = int_round_up(sizeof(windows), MEM_ALIGNMENT);
    for (stage *s = c->stages; s < c->stages + c->last; s++) {
        s->offset = c->scratch_size;
        c->scratch_size +=
            int_round_up(s->capacity * s->band.out_row_size, MEM_ALIGNMENT) + RED_ZONE;
    }
}

/* The least band that is whole lines of the last stage, and of a stage whose rows it maps one to
 * one. */
static int64_t band_grain(const chain *c) {
    const stage *s = &c->stages[c->last];
    while (s > c->stages && s->band.line == 1 && s[-1].band.rows == s->band.rows) s--;
    return int_round_up(FEWEST_ROWS, s->band.line);
}

/* Gives the cycles that running these steps as a chain would save, which may be negative. */
static double try_chain(const plan *p, const plan_step *steps, int count, chain *c) {
    int64_t weight_size = 0;
    double cycles = 0;
    c->last = count - 1;
    for (int i = 0; i < count; i++) {
        c->stages[i] = (stage){steps[i].args, .band = *steps[i].band};
        weight_size += steps[i].band->weight_size;
        cycles += steps[i].cycles;
    }
    const int64_t grain = band_grain(c), threads = p->target.threads;
    const int64_t most =
        int_min(MOST_ROWS, c->stages[c->last].band.rows / (threads * BANDS_PER_THREAD));
    c->grain = grain;
    c->units = int_ceil_div(c->stages[c->last].band.rows, grain);
    int64_t grains = int_max(most / grain, 1);
    /* Weights that do not stay in L2 are read again for each band, which must then be tall. */
    const int64_t fewest =
        weight_size > CACHE_SIZE / 2 ? int_ceil_div(ROWS_FOR_FAR_WEIGHTS, grain) : 1;
    if (weight_size > MOST_WEIGHTS || grains < fewest || c->units > MOST_UNITS ||
        cycles > (double)c->units * PLAN_CYCLES_PER_LOOK)
        return -1;
    do size_windows(c, grains, false);
    while (c->scratch_size + weight_size > CACHE_SIZE && grains-- > fewest);
    if (c->bands < 2 * threads) return -1;

    /* A thread that starts in the middle makes again the rows that two bands share. */
    double saved = 0;
    for (int i = 0; i < c->last; i++) {
        const plan_band *band = steps[i].band;
        const double shared =
            fmax((double)c->stages[i].capacity / (double)band->rows - 1 / (double)c->bands, 0);
        saved += (double)(band->rows * band->out_row_size) / BYTES_PER_CYCLE -
                 (double)(threads - 1) * shared * steps[i].cycles;
    }
    return c->scratch_size + weight_size > CACHE_SIZE ? saved / 2 : saved;
}

/* True if only the second step reads what the first one writes, and it reads that in bands. */
static bool are_linked(const plan *p, const plan_step *first, const plan_step *second) {
    const plan_band *from = first->band, *to = second->band;
    if (!from || !to || from->out != to->in || from->out_row_size != to->in_row_size) return false;
    const plan_buffer *buffer = &p->buffers.items[from->out];
    return buffer->kind == BUFFER_ARENA && buffer->reads == 1 &&
           buffer->size == from->rows * from->out_row_size &&
           buffer->size >= SMALLEST_WORTH_A_WINDOW;
}

/* The best way to divide the steps up to one. */
typedef struct {
    double saved;
    int count; /* in the chain that ends there */
} division;

static void divide(const plan *p, division *best) {
    const plan_step *steps = p->steps.items;
    chain c;
    for (size_t end = 1; end <= p->steps.count; end++) {
        best[end] = (division){best[end - 1].saved, 1};
        for (int count = 2; count <= MOST_STAGES && (size_t)count <= end &&
                            are_linked(p, &steps[end - count], &steps[end - count + 1]);
             count++) {
            const double saved =
                best[end - count].saved + try_chain(p, &steps[end - count], count, &c);
            if (saved > best[end].saved) best[end] = (division){saved, count};
        }
    }
}

/* False if a dilation or padding makes some window far taller than a band. */
static bool slides_cheaply(const chain *c) {
    for (const stage *s = c->stages; s < c->stages + c->last; s++)
        if (s->capacity > MOST_BANDS_HELD * int_ceil_div(s->band.rows, c->bands)) return false;
    return true;
}

/* `lasts_until` gives each clock the end of the chain that it is in, since all its steps run at
 * once. */
static tufa_status *join(plan *p, const plan_step *steps, const chain *sized, int *lasts_until,
                         plan_step *out) {
    const int count = sized->last + 1;
    chain *c;
    TRY_ALLOC(c = arena_copy(&p->arena, sized, sizeof *sized));
    plan_step joined = {steps->op,       "bands",        c, chain_work, c->units,
                        c->scratch_size, .resumes = true};
    joined.first_buffer = steps->first_buffer, joined.end_buffer = steps[count - 1].end_buffer;
    const plan_step *largest = steps;
    for (int i = 0; i < count; i++) {
        if (steps[i].flops >= largest->flops) joined.op = (largest = &steps[i])->op;
        joined.cycles += steps[i].cycles;
        joined.flops += steps[i].flops;
        joined.tasks = int_min(int_max(joined.tasks, steps[i].tasks),
                               int_round_up(c->bands, p->target.threads));
        if (i < count - 1) p->buffers.items[steps[i].band->out].size = 0;
    }
    for (int clock = steps->clock; clock < steps[count - 1].clock; clock++)
        lasts_until[clock] = steps[count - 1].clock;
    p->scratch_size = int_max(p->scratch_size, c->scratch_size);
    *out = joined;
    return NULL;
}

tufa_status *plan_join_bands(plan *p, mem_arena *scratch) {
    if (p->steps.count < 2) return NULL;
    plan_step *steps = p->steps.items;
    const int clocks = steps[p->steps.count - 1].clock;
    division *best;
    int *lasts_until;
    TRY_NEW(best, scratch, p->steps.count + 1);
    TRY_NEW(lasts_until, scratch, clocks);
    divide(p, best);

    size_t kept = p->steps.count;
    for (size_t end = kept; end > 0; end -= (size_t)best[end].count) {
        const int count = best[end].count;
        const plan_step *first = &steps[end - (size_t)count];
        chain c;
        if (count > 1) {
            TRY(caps_check_time());
            try_chain(p, first, count, &c);
            size_windows(&c, c.band_units, true);
        }
        if (count > 1 && slides_cheaply(&c)) TRY(join(p, first, &c, lasts_until, &steps[--kept]));
        else
            for (int i = count - 1; i >= 0; i--) steps[--kept] = first[i];
    }
    p->steps.count -= kept;
    memmove(steps, steps + kept, p->steps.count * sizeof *steps);
    LIST_EACH(buffer, &p->buffers)
        if (buffer->last_use < clocks)
            buffer->last_use = (int)int_max(buffer->last_use, lasts_until[buffer->last_use]);
    return NULL;
}
