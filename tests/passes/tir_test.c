/* Runs tests/passes/PASS.tir for each pass. A case is a function whose lines start with a blank, or
 * with "-" if they are only in the input, or "+" if they are only in the output. The output must
 * match in full, and both sides must give the same answer, or both fail, on the reference kernels.
 *
 * A case must fail if and only if "fails" is in its name. Unknown dimensions are tried at two
 * sizes. Variables "a" and "b" have values; others have none. */
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "check.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "ops/interpret.h"
#include "ops/state/variable.h"
#include "passes/passes.h"
#include "tensor/weight.h"

enum { MAX_TENSORS = 16 };

typedef struct {
    tufa_status *error;
    tensor results[MAX_TENSORS];
    int count;
} outcome;

static ir_func *parse(const char *source) {
    ir_func *func;
    tufa_status *error = ir_parse(str_of(source), op_find, &func);
    if (error) FAIL("%s, in:\n%s", tufa_status_message(error), source);
    return func;
}

static resource_table *set_variables(resource_table *resources) {
    ir_func *func = parse("func @setup() {\n"
                          "%a = VarHandleOp shared_name=\"a\", dtype=f32, shape=[2]\n"
                          "AssignVariableOp %a, [1.0,2.0]\n"
                          "%b = VarHandleOp shared_name=\"b\", dtype=f32, shape=[64,32]\n"
                          "AssignVariableOp %b, ...:f32[64,32]\n"
                          "return\n}");
    assert_ok(op_run_block(&(op_env){.resources = resources}, func->body, NULL, NULL));
    ir_func_free(func);
    return resources;
}

/* Integers count up from `trial`, and so do booleans. */
static tensor make_argument(const ir_value *param, int trial) {
    tensor_shape shape = param->type.shape.rank == RANK_UNKNOWN ? SHAPE(2, 3) : param->type.shape;
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i])) shape.dims[i] = 1 + 2 * trial;
    tensor t = {0};
    assert_ok(tensor_alloc(NULL, param->type.dtype, &shape, &t));
    for (int64_t i = 0; i < t.count && t.dtype != TUFA_STRING; i++) {
        if (dtype_in(t.dtype, DTYPES_INEXACT))
            tensor_set_real(&t, i, 2 * sin((double)(1 + 7 * i + 3 * param->index + trial)));
        else tensor_set_int(&t, i, t.dtype == TUFA_BOOL ? (i + trial) % 2 : i + 3 * trial);
    }
    return t;
}

static outcome evaluate(ir_func *func, int trial) {
    resource_table resources = RESOURCE_TABLE_EMPTY;
    tensor args[MAX_TENSORS];
    outcome got = {.count = func->body->last->in_count};
    assert_in_range(got.count + func->body->param_count, 0, MAX_TENSORS);
    assert_ok(pass_run_pipeline(pass_pipeline_reference, &(pass_context){.func = func}));
    for (int i = 0; i < func->body->param_count; i++)
        args[i] = make_argument(func->body->params[i], trial);
    op_env env = {.resources = set_variables(&resources)};
    got.error = op_run_block(&env, func->body, args, got.results);
    for (int i = 0; i < got.count && !got.error; i++) assert_ok(weight_force(&got.results[i]));
    resource_table_free(&resources);
    return got;
}

static bool is_close(const tensor *a, const tensor *b) {
    if (tensor_identical(a, b)) return true;
    if (a->dtype != TUFA_F32 || b->dtype != TUFA_F32 || !shape_same(&a->shape, &b->shape))
        return false;
    for (int64_t i = 0; i < a->count; i++) {
        double x = tensor_real(a, i), y = tensor_real(b, i);
        if (x != y && !(fabs(x - y) <= 1e-6 * (1 + fabs(x)))) return false;
    }
    return true;
}

static void compare_answers(const char *input, ir_func *output, int trial) {
    ir_func *original = parse(input);
    outcome before = evaluate(original, trial), after = evaluate(output, trial);
    if (!before.error != !after.error || !before.error == !!strstr(original->name, "fails"))
        FAIL("@%s gave \"%s\" before and \"%s\" after", output->name,
             tufa_status_message(before.error), tufa_status_message(after.error));
    for (int i = 0; i < before.count && !before.error; i++)
        if (!is_close(&before.results[i], &after.results[i]))
            FAIL("@%s changed result %d", output->name, i);
    op_release_all(before.results, before.count);
    op_release_all(after.results, after.count);
    tufa_status_free(before.error);
    tufa_status_free(after.error);
    ir_func_free(original);
}

static tufa_status *verify(void *func, const char *pass, const ir_func *unused) {
    (void)unused;
    TRY(ir_verify(func), "after %s", pass);
    return NULL;
}

static bool run_case(const pass_def *const *pipeline, const char *input, const char *expected) {
    resource_table resources = RESOURCE_TABLE_EMPTY;
    ir_func *func = parse(input);
    pass_context context = {
        .func = func, .resources = set_variables(&resources), .observer = {verify, func}};
    assert_ok(pass_run_pipeline(pipeline, &context));
    text printed = {0};
    ir_print(func, 0, &printed);
    bool matches = !strcmp(text_cstr(&printed), expected);
    if (!matches) (void)fprintf(stderr, "expected:\n%sbut got:\n%s", expected, text_cstr(&printed));
    for (int trial = 0; trial < 2; trial++) compare_answers(input, func, trial);
    text_free(&printed);
    ir_func_free(func);
    resource_table_free(&resources);
    return matches;
}

static void run_file(const char *name, const pass_def *const *pipeline) {
    mem_arena arena = {0};
    text input = {0}, expected = {0};
    str rest, line;
    int cases = 0, failures = 0;
    assert_ok(file_read_path(arena_printf(&arena, "tests/passes/%s.tir", name), &arena, &rest));
    while (str_next(&rest, '\n', &line)) {
        if (!line.size || line.data[0] == '#') continue;
        str code = str_slice(line, 1, line.size);
        if (line.data[0] != '+') text_printf(&input, "%.*s\n", STR_ARGS(code));
        if (line.data[0] != '-') text_printf(&expected, "%.*s\n", STR_ARGS(code));
        if (!str_is(line, " }")) continue;
        cases++;
        failures += !run_case(pipeline, text_cstr(&input), text_cstr(&expected));
        text_free(&input);
        text_free(&expected);
    }
    arena_free(&arena);
    assert_true(cases > 0 && input.size == 0);
    assert_int_equal(failures, 0);
}

static void one_pass(void **state) {
    const pass_def *pass = *state;
    run_file(pass->name, (const pass_def *[]){pass, NULL});
}

/* Up to where ops are grouped for the planner, whose passes have cases of their own. */
TEST(entry_pipeline) {
    const pass_def *pipeline[64] = {0};
    for (size_t i = 0; i == 0 || pipeline[i - 1] != &pass_common_subexpressions; i++)
        pipeline[i] = pass_pipeline_entry[i];
    run_file("entry", pipeline);
}

int main(void) {
    int failures = 0;
    for (size_t i = 0; pass_at(i); i++) {
        struct CMUnitTest test[] = {
            {.name = pass_at(i)->name, .test_func = one_pass, .initial_state = (void *)pass_at(i)}};
        failures += cmocka_run_group_tests(test, NULL, NULL);
    }
    const struct CMUnitTest whole[] = {cmocka_unit_test(entry_pipeline)};
    return failures + cmocka_run_group_tests(whole, NULL, NULL);
}
