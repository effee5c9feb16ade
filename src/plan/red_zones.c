#include "plan/red_zones.h"

/* The room may hold the zones of its earlier users. */
static void open_room(const char *start, int64_t size) {
    ASAN_UNPOISON_MEMORY_REGION(start, (size_t)size);
    ASAN_POISON_MEMORY_REGION(start + size, RED_ZONE);
}

void red_zones_place(const plan_step *step, const plan_frame *frame) {
    const plan *p = frame->plan;
    for (plan_ref ref = step->first_buffer; ref < step->end_buffer; ref++) {
        if (p->buffers.items[ref].kind != BUFFER_ARENA) continue;
        ASAN_POISON_MEMORY_REGION((const char *)frame->memory[ref] - RED_ZONE, RED_ZONE);
        open_room(frame->memory[ref], p->buffers.items[ref].size);
    }
    for (int i = 0; i < p->target.threads; i++)
        open_room((const char *)frame->scratch + i * p->scratch_size, step->scratch);
}

void red_zones_clear(const plan_frame *frame) {
    const plan *p = frame->plan;
    const char *arena = (const char *)frame->memory;
    LIST_EACH(buffer, &p->buffers) {
        if (buffer->kind != BUFFER_ARENA) continue;
        ASAN_UNPOISON_MEMORY_REGION(arena + buffer->offset - RED_ZONE, RED_ZONE);
        ASAN_UNPOISON_MEMORY_REGION(arena + buffer->offset + buffer->size, RED_ZONE);
    }
    ASAN_UNPOISON_MEMORY_REGION(frame->scratch, (size_t)(p->target.threads * p->scratch_size));
}
