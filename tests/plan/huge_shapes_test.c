/* What plans make of shapes and attributes that no real model has. Most are never run. */
#include <math.h>

#include "base/caps.h"
#include "plan/planning.h"

#define FUNC(params, body) "func @f(" params ") {\n" body "\nreturn %y\n}"
#define SLIDING "strides=[1,1,1,1], padding=SAME"
#define QUANTIZED ", filter_scales=[1e-6], dtype=i8"

static plan *planned_for(const char *source, int threads) {
    return planned(source, (plan_target){kernels_at(0), threads, NULL});
}

static bool has_kernel(const plan *p, const char *kernel) {
    LIST_EACH(step, &p->steps)
        if (!strcmp(step->kernel, kernel)) return true;
    return false;
}

TEST(no_unit_outlasts_a_look_at_the_clock) {
    static const char *const sources[] = {
        FUNC("%x: i8[1,99,99,4096], %w: i8[4096,9,9,4096]",
             "%y = LiteConv2D %x, %w, " SLIDING QUANTIZED),
        FUNC("%x: i8[1,1,99999999,1], %w: i8[1,1,9999999,1]",
             "%y = LiteConv2D %x, %w, " SLIDING QUANTIZED),
        FUNC("%x: i8[1,9999999,9,32], %w: i8[1,16,16,32]",
             "%y = LiteDepthwiseConv2D %x, %w, " SLIDING QUANTIZED),
        FUNC("%x: i8[99,99999], %w: i8[99999,99999]", "%y = LiteMatMul %x, %w" QUANTIZED),
        FUNC("%x: f32[1,1,1999999,1], %w: f32[1,999999,1,256]",
             "%y = Conv2D %x, %w, strides=[1,1,1,1], padding=VALID"),
        FUNC("%x: f32[999,19999999], %w: f32[19999999,16]", "%y = MatMul %x, %w"),
        FUNC("%x: f32[1,99,99,999999], %w: f32[3,3,999999,16]", "%y = Conv2D %x, %w, " SLIDING),
        FUNC("%x: f32[1,999,999,64]", "%y = MaxPool %x, ksize=[1,999,999,1], " SLIDING),
        /* The product is shared out by columns, and what follows would take them for its own. */
        FUNC(
            "%a: f32[2,999], %b: f32[999,256], %x: f32[1,9999,2,256]",
            "%c = MatMul %a, %b\n%d = AddV2 %x, %c\n%y = MaxPool %d, ksize=[1,9999,2,1], " SLIDING),
        /* In bands, one row of the pool would need a quarter of the product. */
        FUNC("%x: f32[1,4000,24,500], %w: f32[1,1,500,500]",
             "%c = Conv2D %x, %w, " SLIDING
             "\n%y = MaxPool %c, ksize=[1,1000,1,1], strides=[1,1000,1,1], padding=VALID"),
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        for (int threads = 1; threads <= 2; threads++) {
            plan *p = planned_for(sources[i], threads);
            assert_false(has_kernel(p, "reference"));
            LIST_EACH(step, &p->steps)
                if (step->flops > 0 &&
                    step->cycles > 2.0 * PLAN_CYCLES_PER_LOOK * (double)step->units)
                    FAIL("a unit of %s takes %g cycles, in:\n%s", step->kernel,
                         step->cycles / (double)step->units, sources[i]);
            assert_true(p->scratch_size < 64 << 20);
            object_release(p);
        }
}

TEST(kernels_decline_what_does_not_suit_them) {
    static const struct {
        const char *kernel, *source;
    } cases[] = {
        {"depthwise",
         FUNC("%x: f32[1,4,4,16], %w: f32[3,3,16,1]",
              "%y = DepthwiseConv2dNative %x, %w, dilations=[1,999999999,1,1], " SLIDING)},
        {"int gemm",
         FUNC("%x: i8[1,4,4,16], %w: i8[16,3,3,16]",
              "%y = LiteConv2D %x, %w, dilations=[1,999999999,1,1], " SLIDING QUANTIZED)},
        {"patches", FUNC("%x: f32[1,1,9999999,1], %w: f32[1,999999,1,1]",
                         "%y = Conv2DBackpropInput [1,1,9999999,1], %w, %x, " SLIDING)},
        {"int patches",
         FUNC("%x: i8[1,1,99999,1], %w: i8[1,1,9999,1]",
              "%y = LiteTransposedConv2D %x, %w, [1,1,99999,1], " SLIDING QUANTIZED)},
        {"bands",
         FUNC(
             "%x: f32[1,200000,24,8], %w: f32[3,1,8,1]",
             "%r = Tanh %x\n%y = DepthwiseConv2dNative %r, %w, dilations=[1,50000,1,1], " SLIDING)},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        plan *p = planned_for(cases[i].source, 1);
        if (has_kernel(p, cases[i].kernel)) FAIL("%s took:\n%s", cases[i].kernel, cases[i].source);
        object_release(p);
    }
}

static tensor filled(const ir_value *param, float value) {
    tensor t;
    assert_ok(tensor_alloc(NULL, TUFA_F32, &param->type.shape, &t));
    for (int64_t i = 0; i < t.count; i++) ((float *)t.data)[i] = value;
    return t;
}

TEST(long_sums_do_not_drift) {
    static const struct {
        double wanted;
        const char *source;
    } cases[] = {
        {0.1, FUNC("%x: f32[1,2000,1000,1]",
                   "%y = AvgPool %x, ksize=[1,2000,1000,1], strides=[1,1,1,1], padding=VALID")},
        {30000, FUNC("%x: f32[1,3000000]", "%y = MatMul %x, %x, transpose_b=true")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        plan *p = planned_for(cases[i].source, 1);
        tensor x = filled(p->func->body->params[0], 0.1F), y = {0};
        assert_ok(run_plan(p, NULL, &x, &y));
        assert_true(fabs(*(float *)y.data / cases[i].wanted - 1) < 1e-4);
        tensor_release(&x), tensor_release(&y);
        object_release(p);
    }
}

/* Its one step is trifling, so it would copy for minutes unless that counted too. */
TEST(a_loop_that_only_swaps_its_variables_meets_its_deadline) {
    plan *p = planned_for(
        "func @f(%x: f32[4000000], %n: f32[]) {\n"
        "%p, %q, %y = _Scan %x, %x, %n, trips=99999, window=99999, carried=3 () {\nreturn\n"
        "} (%a: f32[4000000], %b: f32[4000000], %c: f32[]) {\n"
        "%d = Neg %c\nreturn %b, %a, %d\n}\nreturn %y\n}",
        1);
    tensor in[] = {filled(p->func->body->params[0], 1), filled(p->func->body->params[1], 1)},
           y = {0};
    tufa_status *error = CAPS_UNDER(((caps){"the run", .deadline = 1}), run_plan(p, NULL, in, &y));
    assert_fails(error, "time limit");
    tensor_release(&in[0]), tensor_release(&in[1]), tensor_release(&y);
    object_release(p);
}

RUN_TESTS(cmocka_unit_test(no_unit_outlasts_a_look_at_the_clock),
          cmocka_unit_test(kernels_decline_what_does_not_suit_them),
          cmocka_unit_test(long_sums_do_not_drift),
          cmocka_unit_test(a_loop_that_only_swaps_its_variables_meets_its_deadline))
