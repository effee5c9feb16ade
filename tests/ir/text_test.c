/* The printer and the parser, against each other. */
#include "check.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ops/ops.h"

static const char sample[] =
    "func @sample(%x: f32[?0,4,?,2], %any: i64[*], %p: bool[]) {\n"
    "  %w = Const value=...:f32[3,3,2,2] -> f32[3,3,2,2]\n"
    "  %c = Conv2D %x, %w, strides=[1,2,1,1], padding=SAME -> f32[?0,2,?,2]\n"
    "  %a, %b = Split -1, %c, num_split=2 -> f32[?0,2,?,1], f32[?0,2,?,1]\n"
    "  %r = If %p, %a (%t: f32[?0,2,?,1]) {\n"
    "    %l = LeakyRelu %t, alpha=0.1 -> f32[?0,2,?,1]\n"
    "    return %l\n"
    "  } (%e: f32[?0,2,?,1]) {\n"
    "    return %e\n"
    "  } -> f32[?0,2,?,1]\n"
    "  %v = VarHandleOp shared_name=\"a\\\"\\x00\\n\", dtype=f16, shape=[?,2] -> resource[]\n"
    "  %i = DeviceIndex device_names=[\"GPU\",\"CPU\"] -> i32[]\n"
    "  return %r, [[1,2],[3,4]]:u8, [-0.0,nan,inf,1e-30], 0.5:f64, [true], \"#\", ...:i32[0,2]\n"
    "}\n";

static void assert_prints(const ir_func *func, unsigned flags, const char *expected) {
    text printed = {0};
    ir_print(func, flags, &printed);
    assert_string_equal(text_cstr(&printed), expected);
    text_free(&printed);
}

TEST(what_is_printed_reads_back) {
    ir_func *func;
    assert_ok(ir_parse(str_of(sample), op_find, &func));
    assert_prints(func, IR_PRINT_TYPES, sample);
    ir_func_free(func);
}

TEST(names_are_made_unique_and_origins_are_comments) {
    ir_func *func;
    assert_ok(ir_parse(str_of("func @f(%x: f32[]) {\n%a = Neg %x\n%b = Neg %a\nreturn %b\n}"),
                       op_find, &func));
    ir_op *first = func->body->first;
    first->out->name = first->next->out->name = "dense/y:0";
    first->origin = (ir_origin){.node = "dense/y", .function = "forward"};
    assert_prints(func, IR_PRINT_ORIGINS,
                  "func @f(%x: f32[]) {\n"
                  "  %dense_y_0 = Neg %x  # \"dense/y\" in \"forward\"\n"
                  "  %dense_y_0.0 = Neg %dense_y_0\n"
                  "  return %dense_y_0.0\n"
                  "}\n");
    ir_func_free(func);
}

TEST(errors_give_the_place_and_the_cause) {
    static const char *const cases[][2] = {
        {"%y = Nonesuch %x", "2:14: there is no op \"Nonesuch\""},
        {"%y = Neg %z", "2:12: %z is not defined"},
        {"%x = Neg %x", "%x is defined twice"},
        {"%y, %z = Neg %x", "Neg has 1 results, not 2"},
        {"%y = Neg %x, alpha=1", "Neg has no attribute \"alpha\""},
        {"%y = Cast %x", "Cast needs the attribute DstT"},
        {"%y = BiasAdd %x, %x, data_format=HWC", "must be one of: NHWC NCHW"},
        {"%y = AddV2 %x, 1", "must be float32"},
        {"return [[1],[2,3]]", "differ in length"},
        {"return [1,[2]]", "not evenly nested"},
        {"return 300:u8", "\"300\" is not a valid uint8"},
        {"return \"open", "the string does not end"},
        {"return ...:f32[100000,100000]", "cannot have shape"},
        {"return ...:u8[3000000], ...:u8[3000000]", "cannot have shape"},
        {"return [[[[[[[[[[[1]]]]]]]]]]]", "over the limit"},
        {"%y = If true () {\nreturn %x", "3:10: %x is not defined"},
        {"%y = If true () {\nreturn 1\n} () {\nreturn 1.0\n}", "int32 in one branch, and float32"},
        {"%y = While 1 (%i: i32[]) {\nreturn true\n} (%i: i32[]) {\nreturn 1.0\n}",
         "enters the loop as int32, but the body gives float32"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text source = {0};
        ir_func *func;
        text_printf(&source, "func @f(%%x: f32[2]) {\n%s\nreturn\n}", cases[i][0]);
        assert_fails(ir_parse(text_str(&source), op_find, &func), cases[i][1]);
        text_free(&source);
    }
}

TEST(text_that_is_cut_anywhere_is_refused) {
    ir_func *func;
    for (size_t size = 0; size < strlen(sample) - 1; size++)
        assert_fails(ir_parse((str){sample, size}, op_find, &func), ": ");
}

TEST(nesting_is_bounded) {
    text source = {0};
    ir_func *func;
    text_add(&source, "func @f() {\n");
    for (int i = 0; i < 100000; i++) text_add(&source, "PartitionedCall () {\n");
    assert_fails(ir_parse(text_str(&source), op_find, &func), "nested deeper");
    text_free(&source);
}

RUN_TESTS(cmocka_unit_test(what_is_printed_reads_back),
          cmocka_unit_test(names_are_made_unique_and_origins_are_comments),
          cmocka_unit_test(errors_give_the_place_and_the_cause),
          cmocka_unit_test(text_that_is_cut_anywhere_is_refused),
          cmocka_unit_test(nesting_is_bounded))
