#include "export/check/examples.h"

#include <math.h>

#include "tensor/element.h"

/* For open dimensions other than the first: from the cheapest that shows much to the dearest. */
static const int64_t sizes[EXAMPLE_GUESSES / 2] = {8, 32, 3, 1, 64, 224, 1024, 16000};
enum { MOST_ELEMENTS = 1 << 22 };

/* Sizes past a picture's side are for sequences, and are not tried along two axes at once. */
static bool is_plausible(const tensor_shape *declared, int64_t size) {
    enum { LONGEST_SIDE = 224 };
    int open = 0;
    for (int i = 1; i < declared->rank; i++) open += !dim_is_known(declared->dims[i]);
    return open < 2 || size <= LONGEST_SIDE;
}

/* In [0, 1). */
static double next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 40) * 0x1p-24;
}

/* Odd guesses are tame: positive floats, and integers that are sure to be indices. */
static void fill(const tensor *t, bool is_tame, uint64_t *state) {
    for (int64_t i = 0; i < t->count; i++) {
        double x = next_random(state);
        if (t->dtype == TUFA_STRING)
            ((str *)t->data)[i] = is_tame ? str_of("") : (str){&"0123456789"[(int)(x * 10)], 1};
        else if (dtype_in(t->dtype, DTYPES_INEXACT)) tensor_set_real(t, i, is_tame ? x : 2 * x - 1);
        else if (t->dtype == TUFA_BOOL) tensor_set_int(t, i, !is_tame && t->shape.rank && x < 0.5);
        else
            tensor_set_int(
                t, i,
                is_tame ? 1 : (int64_t)(x * (t->dtype == TUFA_U8 ? 256 : 4)) + !t->shape.rank);
    }
}

static tensor_shape guess_shape(const import_port *port, int64_t size, int64_t rows) {
    tensor_shape shape = port->shape.rank == RANK_UNKNOWN ? SHAPE_SCALAR : port->shape;
    for (int i = 0; i < shape.rank; i++)
        if (!dim_is_known(shape.dims[i]))
            shape.dims[i] = i || (shape.rank == 1 && size > sizes[0]) ? size : rows;
    return shape;
}

tufa_status *example_make(import_ports inputs, int guess, int64_t rows, mem_arena *arena,
                          tensor **out) {
    uint64_t state = (uint64_t)rows;
    TRY_NEW(*out, arena, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        const import_port *port = &inputs.items[i];
        tensor *t = &(*out)[i];
        tensor_shape shape = guess_shape(port, sizes[guess / 2], rows);
        if (port->value) {
            *t = *port->value;
            continue;
        }
        REQUIRE(!guess || shape_is_static(&port->shape) ||
                    (shape_count(&shape) <= MOST_ELEMENTS &&
                     is_plausible(&port->shape, sizes[guess / 2])),
                "input \"%s\" would be too large", port->key);
        TRY(tensor_alloc(NULL, port->dtype, &shape, t));
        TRY(arena_adopt(arena, t->owner));
        fill(t, guess % 2, &state);
        TRY(tensor_seal(t));
    }
    return NULL;
}

/* The first size is not, since all of a model's weights may be read then. */
static bool is_restricted(int guess) { return guess / 2; }

tufa_status *example_enter(const model *m, int guess, caps *trying) {
    if (!is_restricted(guess)) return NULL;
    trying->budget = object_retain(m->budget);
    if (!trying->budget) TRY(mem_budget_new(SIZE_MAX, &trying->budget));
    mem_budget_restrict(trying->budget, LIMIT_GUESS_BYTES);
    caps_enter(trying);
    return NULL;
}

tufa_status *example_leave(int guess, caps *trying, tufa_status *outcome) {
    if (!is_restricted(guess)) return outcome;
    caps_swap(trying->outer);
    const bool is_greedy = mem_budget_relax(trying->budget);
    object_release(trying->budget);
    if (!is_greedy || tufa_status_code(outcome) != TUFA_RESOURCE_EXHAUSTED) return outcome;
    tufa_status_free(outcome);
    return status_invalid("made-up inputs would need too much memory");
}

tufa_status *example_jitter(const tensor *in, int count, double share, mem_arena *arena,
                            tensor **out) {
    uint64_t state = 0;
    TRY_NEW(*out, arena, count);
    for (int i = 0; i < count; i++) {
        tensor *t = &(*out)[i];
        *t = in[i];
        if (t->dtype != TUFA_F32) continue;
        TRY(tensor_copy(NULL, &in[i], t));
        TRY(arena_adopt(arena, t->owner));
        for (int64_t k = 0; k < t->count; k++)
            tensor_set_real(t, k, tensor_real(t, k) * (1 + (2 * next_random(&state) - 1) * share));
    }
    return NULL;
}
