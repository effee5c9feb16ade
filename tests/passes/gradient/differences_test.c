/* Checks every gradient rule against central differences. The cases are ops.txt, functions.tir and
 * one for each elementwise op, and an op whose rule none of them has reached fails the last test.
 *
 * A case is differentiated three times: with its parameters' shapes known, with their dimensions
 * unknown, and with their ranks unknown. Each gradient runs with and without the optimising passes.
 * A single op is tried on complex numbers too, if it takes them.
 */
#include <math.h>

#include "base/file.h"
#include "check.h"
#include "ir/infer.h"
#include "ir/parse.h"
#include "ir/verify.h"
#include "ops/grad.h"
#include "ops/interpret.h"
#include "ops/math/elementwise.h"
#include "passes/gradient/gradient.h"
#include "passes/support/region.h"
#include "tensor/weight.h"

enum { MAX_TENSORS = 8 };
typedef enum { KNOWN_SHAPES, UNKNOWN_DIMS, UNKNOWN_RANKS, TYPINGS } typing;

static const op_def *const all_ops[] = {
#define OP(name) &op_##name,
#include "ops/ops.def"
};
static bool is_reached[COUNT_OF(all_ops)];

typedef struct {
    const char *source;
    ir_func *forward;
    tensor args[MAX_TENSORS], weights[MAX_TENSORS]; /* the loss is the results times the weights */
    int arg_count, result_count;
    bool is_coarse; /* something in it is float32 */
} trial;

static ir_func *parse(const char *source) {
    ir_func *func;
    tufa_status *error = ir_parse(str_of(source), op_find, &func);
    if (error) FAIL("%s, in:\n%s", tufa_status_message(error), source);
    return func;
}

static bool is_float(const tensor *t) { return dtype_in(t->dtype, DTYPES_INEXACT); }

/* A complex number varies as its two parts do. */
static tensor parts_of(const tensor *t) {
    return t->dtype == TUFA_C128 ? tensor_borrow(TUFA_F64, SHAPE(2 * t->count), t->data) : *t;
}

/* Floats are spread evenly and far apart, so that differences step over no tie. */
static tensor make_tensor(tufa_dtype dtype, const tensor_shape *shape, int *drawn, double low,
                          double high) {
    tensor t = {0};
    assert_ok(tensor_alloc(NULL, dtype, shape, &t));
    const tensor parts = parts_of(&t);
    for (int64_t i = 0; i < parts.count; i++, ++*drawn)
        if (!is_float(&t)) tensor_set_int(&t, i, dtype == TUFA_BOOL ? 1 : 3);
        else tensor_set_real(&parts, i, low + (high - low) * fmod(0.37 + 0.618034 * *drawn, 1));
    return t;
}

static void run(const trial *t, const ir_func *func, tensor *out) {
    resource_table resources = RESOURCE_TABLE_EMPTY;
    tensor args[MAX_TENSORS];
    for (int i = 0; i < t->arg_count; i++) assert_ok(tensor_copy(NULL, &t->args[i], &args[i]));
    tufa_status *error = op_run_block(&(op_env){.resources = &resources}, func->body, args, out);
    if (error) FAIL("%s, in:\n%s", tufa_status_message(error), t->source);
    for (int i = 0; i < func->body->last->in_count; i++) assert_ok(weight_force(&out[i]));
    resource_table_free(&resources);
}

static double loss(const trial *t) {
    tensor results[MAX_TENSORS];
    double sum = 0;
    run(t, t->forward, results);
    for (int r = 0; r < t->result_count; r++) {
        const tensor result = parts_of(&results[r]), weights = parts_of(&t->weights[r]);
        for (int64_t i = 0; is_float(&result) && i < result.count; i++)
            sum += tensor_real(&result, i) * tensor_real(&weights, i);
    }
    op_release_all(results, t->result_count);
    return sum;
}

static tensor differences(const trial *t, const tensor *whole) {
    const double step = t->is_coarse ? 0x1p-7 : 0x1p-20;
    tensor slopes = {0};
    assert_ok(tensor_alloc(NULL, whole->dtype == TUFA_C128 ? TUFA_C128 : TUFA_F64, &whole->shape,
                           &slopes));
    const tensor parts = parts_of(whole), *arg = &parts, each = parts_of(&slopes);
    for (int64_t i = 0; i < arg->count; i++) {
        double x = tensor_real(arg, i);
        tensor_set_real(arg, i, x + step);
        double above = loss(t);
        tensor_set_real(arg, i, x - step);
        tensor_set_real(&each, i, (above - loss(t)) / (2 * step));
        tensor_set_real(arg, i, x);
    }
    return slopes;
}

/* The forward function, as gradient_build takes it. */
static ir_func *prepare(const trial *t, typing known) {
    ir_func *func = parse(t->source);
    ir_block *body = func->body;
    ir_builder b = ir_builder_before(body->last);
    ir_value *results[3 * MAX_TENSORS];
    int count = 2 * t->result_count;
    for (int r = 0; r < t->result_count; r++) {
        results[r] = body->last->in[r];
        results[t->result_count + r] = ir_constant(&b, &t->weights[r]);
    }
    for (int i = 0; i < t->arg_count; i++) {
        tensor_shape *shape = &body->params[i]->type.shape;
        if (!is_float(&t->args[i])) continue;
        results[count++] =
            i == 0 && strstr(func->name, "a_variable") ? body->first->out : body->params[i];
        if (known != KNOWN_SHAPES) assert_ok(shape_of_rank(shape->rank, shape));
        if (known == UNKNOWN_RANKS) *shape = SHAPE_UNKNOWN;
    }
    pass_set_results(&b, body, results, count);
    assert_ok(ir_finish(&b));
    assert_ok(ir_infer_block(body));
    return func;
}

static void compare(const trial *t, const ir_func *gradient, const tensor *expected) {
    const double tolerance = t->is_coarse ? 5e-3 : 1e-7;
    tensor actual[MAX_TENSORS];
    assert_ok(ir_verify((ir_func *)gradient));
    run(t, gradient, actual);
    for (int k = 0; k < gradient->body->last->in_count; k++) {
        if (!shape_same(&actual[k].shape, &expected[k].shape))
            FAIL("gradient %d has shape %s, in:\n%s", k, SHAPE_TEXT(&actual[k].shape), t->source);
        const tensor found = parts_of(&actual[k]), slopes = parts_of(&expected[k]);
        for (int64_t i = 0; i < found.count; i++) {
            double got = tensor_real(&found, i), wanted = tensor_real(&slopes, i);
            if (!(fabs(got - wanted) <= tolerance * (1 + fabs(wanted))))
                FAIL("gradient %d[%d] is %.9g, not %.9g, in:\n%s", k, (int)i, got, wanted,
                     t->source);
        }
    }
    op_release_all(actual, gradient->body->last->in_count);
}

static void check_typing(const trial *t, typing known, const tensor *expected) {
    pass_context context = {.func = prepare(t, known)};
    tufa_status *error = gradient_build(
        &context, &(gradient_request){.output_count = t->result_count, .label = "test"});
    const char *message = tufa_status_message(error);
    if ((known == UNKNOWN_RANKS && strstr(message, "inner ellipsis")) ||
        strstr(message, "no gradient for complex"))
        tufa_status_free(error);
    else if (error) FAIL("%s, in:\n%s", tufa_status_message(error), t->source);
    else {
        compare(t, context.func, expected);
        assert_ok(pass_run_pipeline(pass_pipeline_entry, &context));
        compare(t, context.func, expected);
    }
    ir_func_free(context.func);
}

static void note_ops(const ir_block *block) {
    IR_EACH_OP(op, block) {
        for (size_t i = 0; i < COUNT_OF(all_ops); i++) is_reached[i] |= all_ops[i] == op->def;
        for (int r = 0; r < op->region_count; r++) note_ops(op->regions[r]);
    }
}

/* Does nothing if the arguments lie outside the function's domain. */
static void check_case(const char *source, double low, double high) {
    trial t = {.source = source, .forward = parse(source)};
    tensor expected[MAX_TENSORS], results[MAX_TENSORS];
    const ir_block *body = t.forward->body;
    int drawn = 0, varied = 0;
    t.result_count = body->last->in_count;
    t.is_coarse = strstr(source, "f32") && !strstr(source, "TensorArray");
    for (; t.arg_count < body->param_count; t.arg_count++) {
        const ir_type *type = &body->params[t.arg_count]->type;
        t.args[t.arg_count] = make_tensor(type->dtype, &type->shape, &drawn, low, high);
    }
    ir_func *as_written = parse(source);
    assert_ok(pass_run_pipeline(pass_pipeline_reference, &(pass_context){.func = t.forward}));
    run(&t, t.forward, results);
    for (int r = 0; r < t.result_count; r++)
        t.weights[r] = make_tensor(results[r].dtype, &results[r].shape, &drawn, -1, 1);
    if (isfinite(loss(&t))) {
        for (int i = 0; i < t.arg_count; i++)
            if (is_float(&t.args[i])) expected[varied++] = differences(&t, &t.args[i]);
        for (typing known = KNOWN_SHAPES; known < TYPINGS; known++)
            check_typing(&t, known, expected);
        note_ops(as_written->body);
    }
    op_release_all(expected, varied);
    op_release_all(results, t.result_count);
    op_release_all(t.weights, t.result_count);
    op_release_all(t.args, t.arg_count);
    ir_func_free(as_written);
    ir_func_free(t.forward);
}

/* Spells a line of ops.txt out as a function. */
static text spell(str line, const char *dtype) {
    text head = {0}, op = {0}, results = {0};
    bool counted = line.data[1] == ' ';
    for (int r = 0; r < (counted ? line.data[0] - '0' : 1); r++)
        text_printf(&results, "%s%%y%d", r ? ", " : "", r);
    text_add(&head, "func @op(");
    str rest = str_slice(line, counted ? 4 : 0, line.size), piece, type = {0};
    for (int i = 0; str_next(&rest, '$', &piece); i++) {
        if (i) {
            str_next(&piece, ']', &type);
            text_printf(&head, "%s%%x%d: %s%.*s]", i > 1 ? ", " : "", i,
                        type.data[0] == '[' ? dtype : "", STR_ARGS(type));
            text_printf(&op, "%%x%d", i);
        }
        text_printf(&op, "%.*s", STR_ARGS(piece));
    }
    text_printf(&head, ") {\n%s = %s\nreturn %s\n}", text_cstr(&results), text_cstr(&op),
                text_cstr(&results));
    text_free(&op);
    text_free(&results);
    return head;
}

static bool is_sound(const char *source) {
    ir_func *func = NULL;
    tufa_status *error = ir_parse(str_of(source), op_find, &func);
    const bool sound = !error;
    tufa_status_free(error);
    ir_func_free(func);
    return sound;
}

/* As in TensorFlow, Sign stops a gradient, though a complex one has a slope. */
static void check_line(str line, double low, double high) {
    text reals = spell(line, "f64"), complexes = spell(line, "c128");
    check_case(text_cstr(&reals), low, high);
    if (high < 2 && !str_starts_with(line, str_of("Sign ")) &&
        strcmp(text_cstr(&reals), text_cstr(&complexes)) && is_sound(text_cstr(&complexes)))
        check_case(text_cstr(&complexes), low, high);
    text_free(&reals);
    text_free(&complexes);
}

static bool takes_only_floats(const op_def *def) {
    for (int i = 0; i < def->inputs.count; i++)
        if (!dtype_in(TUFA_F64, def->inputs.args[i].dtypes)) return false;
    return def->outputs.args->flags & ARG_T;
}

TEST(elementwise_ops) {
    static const char partly_sloped[] = "Polygamma Zeta Igamma Igammac Betainc";
    static const double ranges[][2] = {{0.1, 0.9}, {1.1, 2.9}, {-0.9, 0.9}, {-8, 8}};
    for (size_t i = 0; i < COUNT_OF(all_ops); i++) {
        const op_def *def = all_ops[i];
        if (!def->grad || !(def->traits & OP_ELEMENTWISE) || !takes_only_floats(def)) continue;
        if (str_find_word(partly_sloped, str_of(def->name)) >= 0) continue;
        text line = {0};
        const char *second = def->shape == elementwise_equal_shapes ? ", $[2,1,3]" : ", $[2,1]";
        text_printf(&line, "%s $[2,1,3]%s", def->name, def->inputs.count > 1 ? second : "");
        for (size_t r = 0; r < COUNT_OF(ranges); r++)
            check_line(text_str(&line), ranges[r][0], ranges[r][1]);
        text_free(&line);
    }
}

TEST(single_ops) {
    mem_arena arena = {0};
    str rest, line;
    assert_ok(file_read_path("tests/passes/gradient/ops.txt", &arena, &rest));
    while (str_next(&rest, '\n', &line))
        if (line.size && line.data[0] != '#') check_line(line, -1, 1);
    arena_free(&arena);
}

TEST(functions) {
    mem_arena arena = {0};
    text source = {0};
    str rest, line;
    assert_ok(file_read_path("tests/passes/gradient/functions.tir", &arena, &rest));
    while (str_next(&rest, '\n', &line)) {
        if (line.size && line.data[0] != '#') text_printf(&source, "%.*s\n", STR_ARGS(line));
        if (!str_is(line, "}")) continue;
        check_case(text_cstr(&source), -1, 1);
        text_free(&source);
    }
    arena_free(&arena);
}

/* Every gradient goes through a _Watch, and a _NoGradient only refuses. */
TEST(every_rule_has_a_case) {
    for (size_t i = 0; i < COUNT_OF(all_ops); i++) {
        const op_def *def = all_ops[i];
        if (def->grad && !is_reached[i] && def != &op_watch && def != &op_no_gradient)
            FAIL("no case checks the gradient of %s", def->name);
    }
}

RUN_TESTS(cmocka_unit_test(elementwise_ops), cmocka_unit_test(single_ops),
          cmocka_unit_test(functions), cmocka_unit_test(every_rule_has_a_case))
