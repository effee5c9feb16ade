/* A new batch size or sequence length makes a new plan over the very same packed weights. */
#include "check.h"
#include "ir/parse.h"
#include "ops/ops.h"
#include "passes/passes.h"
#include "plan/step.h"
#include "runtime/plan_cache.h"

enum { MOST_WEIGHTS = 16, SMALLEST_SHARED = 8192 /* bytes; a plan may keep its own of less */ };

typedef struct {
    const void *addresses[MOST_WEIGHTS];
    int count;
} packs;

static void note_packs(const plan *p, packs *seen) {
    LIST_EACH(buffer, &p->buffers) {
        if (!buffer->layout || buffer->constant.count < SMALLEST_SHARED) continue;
        int at = 0;
        while (at < seen->count && seen->addresses[at] != buffer->constant.data) at++;
        assert_in_range(at, 0, MOST_WEIGHTS - 1);
        seen->addresses[at] = buffer->constant.data;
        seen->count += at == seen->count;
    }
}

/* The cache keeps every plan, so no address is used twice. */
static int count_packs(const ir_block *cluster, const kernel_set *kernels) {
    static const int64_t sizes[] = {1, 2, 3, 16, 50, 300};
    mem_arena arena = {0};
    plan_cache cache;
    packs seen = {0};
    assert_ok(plan_cache_init(&cache, cluster, &arena));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        tensor in = {TUFA_F32, .shape = cluster->params[0]->type.shape};
        for (int axis = 0; axis < in.shape.rank; axis++)
            if (!dim_is_known(in.shape.dims[axis]))
                in.shape.dims[axis] = sizes[(i + 2 * (size_t)axis) % COUNT_OF(sizes)];
        op_call call = {.in = &in, .in_count = 1, .env = &(op_env){0}, .scratch = &arena};
        plan *p;
        assert_ok(plan_cache_get(&cache, &call, &(plan_target){kernels, .threads = 2},
                                 (pass_observer){0}, false, &p));
        assert_non_null(p);
        note_packs(p, &seen);
        object_release(p);
    }
    plan_cache_free(&cache);
    arena_free(&arena);
    return seen.count;
}

static void assert_packs(const char *source, int weights) {
    for (size_t i = 0; kernels_at(i); i++) {
        ir_func *func;
        assert_ok(ir_parse(str_of(source), op_find, &func));
        assert_ok(pass_run_pipeline(pass_pipeline_entry, &(pass_context){.func = func}));
        assert_int_equal(count_packs(func->body->first->regions[0], kernels_at(i)), weights);
        ir_func_free(func);
    }
}

TEST(dense_layers) {
    assert_packs("func @f(%x: f32[?0,?1,96]) {\n"
                 "%a = BatchMatMulV2 %x, ...:f32[96,600]\n"
                 "%b = Einsum %a, ...:f32[600,4,32], equation=\"btd,dhk->bthk\"\n"
                 "%c = Einsum %b, ...:f32[4,32,64], equation=\"bthk,hkd->btd\"\n"
                 "%d = BatchMatMulV2 %c, ...:f32[2048,64], adj_y=true\n"
                 "%e = BatchMatMulV2 %d, ...:f32[2048,2]\n"
                 "return %e\n}",
                 5);
}

TEST(convolutions_on_either_side_of_winograds_threshold) {
    assert_packs("func @f(%x: f32[?0,?1,12,48]) {\n"
                 "%a = Conv2D %x, ...:f32[3,3,48,48], strides=[1,1,1,1], padding=SAME\n"
                 "%b = Conv2D %a, ...:f32[3,3,48,24], strides=[1,1,1,1], padding=SAME\n"
                 "%c = Conv2D %b, ...:f32[1,1,24,128], strides=[1,1,1,1], padding=SAME\n"
                 "return %c\n}",
                 3);
}

RUN_TESTS(cmocka_unit_test(dense_layers),
          cmocka_unit_test(convolutions_on_either_side_of_winograds_threshold))
