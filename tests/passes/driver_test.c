/* The driver's bounds. Work that was quadratic or exponential in these sizes would never end. */
#include "check.h"
#include "ir/parse.h"
#include "ir/verify.h"
#include "passes/passes.h"

static ir_func *parse_and_free(text *source) {
    ir_func *func;
    assert_ok(ir_parse(text_str(source), op_find, &func));
    text_free(source);
    return func;
}

static void optimise(ir_func *func) {
    assert_ok(pass_run_pipeline(pass_pipeline_entry, &(pass_context){.func = func}));
    assert_ok(ir_verify(func));
}

TEST(a_hundred_thousand_ops) {
    text source = {0};
    text_add(&source, "func @f(%v0: f32[?0,2]) {\n%c0 = Identity 0.0\n");
    for (int i = 1; i <= 25000; i++)
        text_printf(&source,
                    "%%c%d = Neg %%c%d\n%%a%d = AddV2 %%v%d, %%c%d\n%%b%d = Sin %%v0\n"
                    "%%v%d = Mul %%a%d, %%b%d\n",
                    i, i - 1, i, i - 1, i, i, i, i, i);
    text_add(&source, "return %v25000\n}");
    ir_func *func = parse_and_free(&source);
    optimise(func);
    assert_int_equal(func->body->first->regions[0]->op_count, 1 + 25000 + 1);
    ir_func_free(func);
}

TEST(deeply_nested_loops_whose_shapes_change) {
    enum { DEPTH = 24 };
    text source = {0};
    text_add(&source, "func @f(%x: f32[1]) {\n");
    for (int i = 0; i < DEPTH; i++)
        text_add(&source, "%one = Sum %x, 0\n%fresh = Reshape %one, [1]\n"
                          "%r = While %fresh (%x: f32[?]) {\nreturn false\n} (%x: f32[?]) {\n");
    text_add(&source, "%r = Neg %x\n");
    for (int i = 0; i <= DEPTH; i++) text_add(&source, "%y = ConcatV2 %r, %x, 0\nreturn %y\n}\n");
    ir_func *func = parse_and_free(&source);
    optimise(func);
    ir_func_free(func);
}

static ir_value *build_again(ir_builder *b, const ir_op *op) {
    return IR_BUILD(b, op->def, NULL, op->in[0]);
}

TEST(rules_that_never_settle_are_stopped) {
    static const pass_rule rules[] = {{&op_neg, build_again}};
    static const pass_def endless = PASS_OF_RULES("endless", rules);
    const pass_def *const pipeline[] = {&endless, NULL};
    ir_func *func;
    assert_ok(ir_parse(str_of("func @f(%x: f32[]) {\n%y = Neg %x\nreturn %y\n}"), op_find, &func));
    assert_fails(pass_run_pipeline(pipeline, &(pass_context){.func = func}), "do not settle");
    assert_fails(CAPS_UNDER(((caps){"compiling", .deadline = 1}),
                            pass_run_pipeline(pipeline, &(pass_context){.func = func})),
                 "time limit");
    ir_func_free(func);
}

RUN_TESTS(cmocka_unit_test(a_hundred_thousand_ops),
          cmocka_unit_test(deeply_nested_loops_whose_shapes_change),
          cmocka_unit_test(rules_that_never_settle_are_stopped))
