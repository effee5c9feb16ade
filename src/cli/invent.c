#include "cli/invent.h"

#include <stdlib.h>

#include "cli/show.h"
#include "command/command.h"
#include "tensor/element.h"

/* Floats lie in [0, 1), and bytes take any value. Wider integers are often indices, so they are
 * 0 or 1. Strings are empty, which is also an empty tf.Example. */
static void fill_randomly(const tensor *t, unsigned short seed[3]) {
    bool is_byte = dtype_size(t->dtype) == 1 && t->dtype != TUFA_BOOL;
    for (int64_t i = 0; i < t->count; i++) {
        if (t->dtype == TUFA_STRING) ((str *)t->data)[i] = str_of("");
        else if (dtype_in(t->dtype, DTYPES_INEXACT)) tensor_set_real(t, i, erand48(seed));
        else tensor_set_int(t, i, (int64_t)(erand48(seed) * (is_byte ? 256 : 2)));
    }
}

static tufa_status *invent_input(tufa_tensor *input, unsigned short seed[3], mem_arena *arena) {
    REQUIRE(input->rank >= 0, "its rank is open; give it with --input %s=FILE", input->name);
    REQUIRE(dtype_in(input->dtype, DTYPES_PLAIN | DTYPE(STRING)), "%s cannot be fed",
            dtype_name(input->dtype));
    tensor_shape *shape;
    TRY_NEW(shape, arena, 1);
    for (int i = 0; i < input->rank; i++)
        TRY(shape_append(shape, input->shape[i] < 0 ? 1 : input->shape[i]));
    TRY(shape_check(shape));
    input->shape = shape->dims;
    TRY_ALLOC(input->data =
                  arena_alloc(arena, (size_t)shape_count(shape), dtype_size(input->dtype)));
    tensor t = tensor_borrow(input->dtype, *shape, input->data);
    fill_randomly(&t, seed);
    return NULL;
}

static void tell_of(const array_list *inputs) {
    text note = {0};
    LIST_EACH(input, inputs) {
        text_printf(&note, "%s %s ", note.size ? "," : "using random inputs:", input->name);
        show_type(&note, input);
    }
    if (note.size) command_tell("%s", text_cstr(&note));
    text_free(&note);
}

tufa_status *invent_inputs(const tufa_entry *entry, mem_arena *arena, array_list *out) {
    const tufa_signature *signature = tufa_entry_signature(entry);
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < signature->input_count; i++) {
        tufa_tensor input = signature->inputs[i];
        TRY(invent_input(&input, seed, arena), "making up input \"%s\"", input.name);
        TRY(LIST_PUSH(arena, out, input));
    }
    tell_of(out);
    return NULL;
}
