/* The arena's layout, and its red zones. */
#include "plan/planning.h"
#include "plan/red_zones.h"

/* Every other buffer of the first half dies at once, and leaves a gap that no later one fits. */
TEST(buffers_stay_apart_among_very_many_gaps) {
    enum { HALF = 20000 };
    plan made = {.target.threads = 1};
    planner p = {.plan = &made, .arena = &made.arena};
    for (plan_ref i = 0, ref; i < 2 * HALF; i++) {
        p.clock = i >= HALF;
        assert_ok(plan_temporary(&p, i < HALF || i % 3 == 0 ? 64 : 128, &ref));
        made.buffers.items[ref].last_use = i >= HALF || i % 2;
    }
    assert_ok(plan_lay_out(&made, &made.arena));
    bool *is_taken = arena_alloc(&made.arena, (size_t)made.arena_size / 64, sizeof(bool));
    LIST_EACH(b, &made.buffers)
        for (int64_t at = b->offset; b->last_use && at < b->offset + b->size; at += 64) {
            assert_false(is_taken[at / 64]);
            is_taken[at / 64] = true;
        }
    arena_free(&made.arena);
}

#if HAS_ASAN
static void assert_guarded(char *start, int64_t size) {
    assert_null(__asan_region_is_poisoned(start, (size_t)size));
    assert_true(__asan_address_is_poisoned(start + size));
}

static int looks;

static void look_around(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    (void)first, (void)end;
    const plan_step *step = args;
    assert_guarded(frame->scratch, step->scratch);
    for (size_t ref = 0; ref < frame->plan->buffers.count; ref++) {
        const plan_buffer *b = &frame->plan->buffers.items[ref];
        if (b->kind == BUFFER_OUTPUT) assert_guarded(frame->memory[ref], 5 * 3 * sizeof(float));
        if (b->kind != BUFFER_ARENA || b->first_use > step->clock || b->last_use < step->clock)
            continue;
        assert_guarded(frame->memory[ref], b->size);
        assert_true(__asan_address_is_poisoned((char *)frame->memory[ref] - 1));
        looks++;
    }
}
#endif

TEST(each_step_finds_red_zones_around_its_buffers) {
#if HAS_ASAN
    plan *p = planned("func @f(%x: f32[5,7]) {\n"
                      "%a = MatMul %x, ...:f32[7,99]\n%b = MatMul %a, ...:f32[99,11]\n"
                      "%c = MatMul %b, ...:f32[11,33]\n%d = MatMul %c, ...:f32[33,201]\n"
                      "%y = MatMul %d, ...:f32[201,3]\nreturn %y\n}",
                      (plan_target){kernels_at(0), 1, NULL});
    LIST_EACH(step, &p->steps) step->work = look_around, step->args = step;
    tensor x = tensor_borrow(TUFA_F32, SHAPE(5, 7), (float[5 * 7]){0}), y = {0};
    assert_ok(run_plan(p, NULL, &x, &y));
    assert_int_equal(looks, 8);
    tensor_release(&y);
    object_release(p);
#else
    skip();
#endif
}

RUN_TESTS(cmocka_unit_test(buffers_stay_apart_among_very_many_gaps),
          cmocka_unit_test(each_step_finds_red_zones_around_its_buffers))
