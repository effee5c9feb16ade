/* Random chains of ops with odd shapes, windows and quantization, on every set of kernels against
 * the reference kernels. TUFA_TRIALS asks for more of them. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "ops/interpret.h"
#include "plan/planning.h"
#include "tensor/element.h"

enum { TRIALS = 400, MOST_OPS = 6, MOST_ELEMENTS = 80000, THREADS = 3 };

/* `$x` is the latest value, `$e` an earlier one, `$y` the result and `$t` a temporary. The other
 * letters are those of choose_words. */
static const char *const float_ops[] = {
    "$y = Conv2D $x, ...:f32[$K,$L,$C,$N], $W, $D",
    "$y = Conv2D $x, ...:f32[3,3,$C,$N], strides=[1,1,1,1], $P, $D",
    "$y = Conv2D $x, ...:f32[1,1,$C,$N], strides=[1,1,1,1], padding=VALID",
    "$y = Conv2D $x, ...:f32[$K,$L,$G,$M], $W, $D",
    "$y = DepthwiseConv2dNative $x, ...:f32[$K,$L,$C,$U], $W, $D",
    "$y = DepthwiseConv2dNative $x, ...:f32[$K,$L,$C,1], $W",
    ("$t = Conv2D $x, ...:f32[$K,$L,$C,$N], $W\n"
     "$y = Conv2DBackpropInput $X, ...:f32[$K,$L,$C,$N], $t, $W"),
    "$y = MaxPool $x, $Z, $W",
    "$y = AvgPool $x, $Z, $S, padding=SAME",
    "$y = BatchMatMulV2 $x, ...:f32[$C,$N]",
    "$t = BatchMatMulV2 $x, $e, adj_y=true\n$y = Tanh $t",
    "$t = AddV2 $x, ...:f32[$C]\n$y = Relu $t",
    "$t = Mul $x, $e\n$y = Tanh $t",
    "$y = AddV2 $x, $e",
    "$y = Softmax $x",
    "$y = Mean $x, [$A,$B], keep_dims=true",
    "$y = ResizeBilinear $x, [$N,$M], half_pixel_centers=$F",
};

static const char *const integer_ops[] = {
    "$t = Fill [$N], $Y\n$y = LiteConv2D $x, ...:$V[$N,$K,$L,$C], $t, $W, $D, $Q, $R",
    "$y = LiteConv2D $x, ...:$V[$M,$K,$L,$G], $W, $D, $Q, $R",
    "$y = LiteDepthwiseConv2D $x, ...:$V[1,$K,$L,$C], $W, $D, $Q, $R",
    "$y = LiteDepthwiseConv2D $x, ...:$V[1,$K,$L,$M], $W, $D, $Q, $R",
    ("$t = LiteConv2D $x, ...:$V[$N,$K,$L,$C], $W, $Q, $R\n"
     "$y = LiteTransposedConv2D $t, ...:$V[$C,$K,$L,$N], $X, $W, $Q, $R"),
    "$y = LiteMatMul $x, ...:$V[$N,$C], $Q, $R",
    "$y = LitePool $x, $Z, $S, padding=SAME, function=MAX",
    "$y = LitePool $x, $Z, $S, padding=SAME, function=AVERAGE, activation=RELU6, output_scale=$O",
    "$y = LiteReduce $x, [$A,$B], function=MEAN, keep_dims=true, $Q",
    "$y = LiteReduce $x, [$A], function=SUM, keep_dims=true, $Q",
    "$y = LiteBinary $x, $e, function=$H, x_scale=$I, y_scale=$J, output_scale=$O, by_shifts=$F",
    "$y = LiteNormalize $x, function=SOFTMAX, input_scale=$I, dtype=$T",
    "$y = LiteResizeBilinear $x, [$N,$M], half_pixel_centers=$F",
};

static const char *const moves[] = {
    "$y = ConcatV2 $x, $e, $A",
    "$y = ConcatV2 $e, $x, $x, 3",
    "$y = Transpose $x, $E",
    "$y = ReverseV2 $x, [$A]",
    "$y = StridedSlice $x, [0,$A,0,$B], [9,99,99,99], [1,$U,$K,1]",
    "$y = Tile $x, [1,$U,$K,1]",
    "$y = MirrorPad $x, [[0,0],[$A,0],[0,$B],[0,0]], mode=SYMMETRIC",
    "$y = Reshape $x, [1,-1,$U,$C]",
};

typedef struct {
    uint64_t random;
    mem_arena arena;
    tufa_dtype dtype;
    bool is_large; /* enough for bands and threads; the attributes are then tame */
    tensor_shape shape; /* of the latest value */
    int count; /* of values after the input */
    const char *body, *words[128];
} trial;

static int64_t below(trial *t, size_t bound) {
    t->random = t->random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (int64_t)((t->random >> 33) % bound);
}

#define PICK(t, type, ...) ((type[]){__VA_ARGS__}[below(t, COUNT_OF(((type[]){__VA_ARGS__})))])
#define WORD(letter, ...) (t->words[letter] = arena_printf(&t->arena, __VA_ARGS__))

static int any_size(trial *t) { return PICK(t, int, 1, 1, 2, 3, 5, 7, 8, 9, 16, 17, 24, 33, 70); }

static int any_reach(trial *t) {
    if (t->is_large || below(t, 3)) return PICK(t, int, 1, 1, 1, 1, 2, 2, 3);
    return PICK(t, int, 4, 7, 40, 300, 4000, 1 << 16, 1 << 30, INT32_MAX);
}

static double any_scale(trial *t) {
    return ldexp(1 + (double)below(t, 4) / 4,
                 (int)(below(t, 4) ? below(t, 5) - 6 : below(t, 90) - 45));
}

static void choose_window(trial *t) {
    WORD('K', "%d", PICK(t, int, 1, 2, 3, 3, 3, 5));
    WORD('L', "%d", t->is_large ? PICK(t, int, 1, 3, 3) : PICK(t, int, 1, 2, 3, 3, 5, 7, 8, 60));
    WORD('Z', "ksize=[1,%d,%d,1]", any_reach(t), any_reach(t));
    WORD('S', "strides=[1,%d,%d,1]", any_reach(t), any_reach(t));
    WORD('D', "dilations=[1,%d,%d,1]", any_reach(t), any_reach(t));
    if (below(t, 3)) WORD('P', "padding=%s", below(t, 4) ? "SAME" : "VALID");
    else
        WORD('P', "padding=EXPLICIT, explicit_paddings=[0,0,%d,%d,%d,%d,0,0]", any_reach(t) - 1,
             any_reach(t) - 1, any_reach(t) - 1, any_reach(t) - 1);
    WORD('W', "%s, %s", t->words['S'], t->words['P']);
}

static void choose_quantization(trial *t) {
    const int low = t->dtype == TUFA_U8 ? 0 : -128, has_zero = t->dtype != TUFA_I16;
    t->words['T'] = dtype_short_name(t->dtype);
    WORD('Y', "%d", PICK(t, int, 0, 999, -999, INT32_MAX, INT32_MIN));
    t->words['V'] = t->dtype == TUFA_U8 ? "u8" : "i8";
    t->words['H'] = PICK(t, const char *, "ADD", "SUB", "SQUARED_DIFFERENCE", "MUL", "PRELU");
    for (const char *letter = "IJO"; *letter; letter++) WORD((int)*letter, "%e", any_scale(t));
    WORD('Q', "input_scale=%s, input_zero_point=%d, output_scale=%s, output_zero_point=%d",
         t->words['I'], has_zero * (low + (int)below(t, 256)), t->words['O'],
         has_zero * (low + PICK(t, int, 0, 0, 100, 255)));
    WORD('R', "filter_scales=[%e], filter_zero_point=%d, activation=%s, wide=%s, dtype=%s",
         any_scale(t) / 16, low + PICK(t, int, 0, 128, 128, 255), below(t, 2) ? "NONE" : "RELU",
         below(t, 4) ? "false" : "true", t->words['T']);
}

static void choose_words(trial *t) {
    const int channels = (int)shape_last(&t->shape), part = channels % 2 ? 1 : PICK(t, int, 1, 2);
    const int copies = PICK(t, int, 1, 1, 2, 3, 9);
    WORD('x', "%%v%d", t->count), WORD('e', "%%v%d", (int)below(t, (size_t)t->count + 1));
    WORD('y', "%%v%d", t->count + 1), WORD('t', "%%t%d", t->count);
    WORD('X', "%s", SHAPE_TEXT(&t->shape)), WORD('C', "%d", channels);
    WORD('N', "%d", t->is_large ? PICK(t, int, 16, 17, 24) : any_size(t));
    WORD('G', "%d", part), WORD('U', "%d", copies), WORD('M', "%d", channels * copies);
    WORD('A', "%d", (int)below(t, 4)), WORD('B', "%d", (int)below(t, 4));
    t->words['E'] = PICK(t, const char *, "[0,2,1,3]", "[0,1,3,2]", "[0,3,1,2]", "[1,0,2,3]");
    t->words['F'] = below(t, 4) ? "false" : "true";
    choose_window(t);
    choose_quantization(t);
}

static const char *with_op(trial *t, const char *form) {
    text body = {0};
    text_add(&body, t->body);
    for (const char *c = form; *c; c++)
        if (*c == '$') text_add(&body, t->words[(int)*++c]);
        else text_append(&body, c, 1);
    const char *kept = arena_printf(&t->arena, "%.*s\n", STR_ARGS(text_str(&body)));
    text_free(&body);
    return kept;
}

static bool is_sound_and_small(const ir_func *func) {
    IR_EACH_OP(op, func->body) {
        const int64_t count = op->out_count ? shape_count(&op->out->type.shape) : 1;
        if (op->faulty || count < 1 || count > MOST_ELEMENTS) return false;
    }
    return true;
}

static void try_to_grow(trial *t) {
    choose_words(t);
    const char *form = !below(t, 4)           ? moves[below(t, COUNT_OF(moves))]
                       : t->dtype == TUFA_F32 ? float_ops[below(t, COUNT_OF(float_ops))]
                                              : integer_ops[below(t, COUNT_OF(integer_ops))];
    const char *body = with_op(t, form);
    ir_func *func = parsed(arena_printf(&t->arena, "%sreturn %s\n}", body, t->words['y']));
    if (is_sound_and_small(func))
        t->body = body, t->count++, t->shape = func->body->last->in[0]->type.shape;
    ir_func_free(func);
}

static double largest_of(const tensor *t) {
    double largest = 0;
    for (int64_t i = 0; i < t->count; i++) largest = fmax(largest, fabs(tensor_real(t, i)));
    return largest;
}

static void check_plan(const char *source, plan_target target, tensor input, const tensor *wanted) {
    plan *p = planned(source, target);
    tensor got[2] = {0};
    assert_true(!target.pool || pool_try_acquire(target.pool));
    assert_ok(run_plan(p, target.pool, &input, got));
    if (target.pool) pool_release(target.pool);
    for (int r = 0; r < 2; r++) {
        const double margin = input.dtype == TUFA_F32 ? 1e-3 * fmax(largest_of(&wanted[r]), 1) : 0;
        for (int64_t i = 0; i < wanted[r].count; i++)
            if (!(fabs(tensor_real(&got[r], i) - tensor_real(&wanted[r], i)) <= margin))
                FAIL("%s on %d threads: element %d of result %d is %g, not %g, in:\n%s",
                     target.kernels->name, target.threads, (int)i, r, tensor_real(&got[r], i),
                     tensor_real(&wanted[r], i), source);
        tensor_release(&got[r]);
    }
    object_release(p);
}

static tensor start(trial *t) {
    t->dtype = PICK(t, tufa_dtype, TUFA_F32, TUFA_F32, TUFA_F32, TUFA_I8, TUFA_U8, TUFA_I16);
    t->is_large = !below(t, 12);
    t->shape = t->is_large ? SHAPE(1, 60 + below(t, 9), 54, 16)
                           : SHAPE(1 + below(t, 2), any_size(t) % 24 + 1, any_size(t), any_size(t));
    choose_quantization(t);
    t->body =
        arena_printf(&t->arena, "func @f(%%v0: %s%s) {\n", t->words['T'], SHAPE_TEXT(&t->shape));
    tensor input;
    assert_ok(tensor_alloc(NULL, t->dtype, &t->shape, &input));
    for (int64_t i = 0; i < input.count; i++)
        if (t->dtype == TUFA_F32) tensor_set_real(&input, i, (double)below(t, 201) / 100 - 1);
        else tensor_set_int(&input, i, below(t, 1 << 16));
    return input;
}

static void run_trial(int seed, thread_pool *pool) {
    trial *t = &(trial){.random = (uint64_t)seed * UINT64_C(0x9e3779b97f4a7c15)};
    tensor input = start(t), wanted[2] = {0};
    for (int64_t tries = 2 + below(t, MOST_OPS); tries > 0; tries--) try_to_grow(t);
    const char *source = arena_printf(&t->arena, "%sreturn %%v%d, %%v%d\n}", t->body, t->count,
                                      (int)below(t, (size_t)t->count + 1));
    ir_func *func = parsed(source);
    tensor argument = tensor_share(&input);
    assert_ok(op_run_block(&(op_env){0}, func->body, &argument, wanted));
    for (size_t i = 0; kernels_at(i); i++) {
        const bool has_threads = ((size_t)seed + i) % 2;
        check_plan(
            source,
            (plan_target){kernels_at(i), has_threads ? THREADS : 1, has_threads ? pool : NULL},
            input, wanted);
    }
    op_release_all(wanted, 2);
    tensor_release(&input);
    ir_func_free(func);
    arena_free(&t->arena);
}

TEST(plans_give_what_the_reference_kernels_do) {
    const char *asked = getenv("TUFA_TRIALS");
    thread_pool *pool;
    assert_ok(pool_new(THREADS, &pool));
    for (int seed = 0; seed < (asked ? strtol(asked, NULL, 10) : TRIALS); seed++)
        run_trial(seed, pool);
    pool_free(pool);
}

RUN_TESTS(cmocka_unit_test(plans_give_what_the_reference_kernels_do))
