/* What pictures and sound share: their range, and their dtype. */
#include "data/rows/media.h"

#include <math.h>

#include "tensor/element.h"

enum { FEWEST_LEVELS = 8 }; /* the scales that float models are trained with leave under 5 */

static tufa_status *spread(media_numbers *numbers, const char *flag, int channels, float usual) {
    REQUIRE(numbers->count <= 1 || numbers->count == channels,
            "--%s has %d numbers, but the input has %d channel%s", flag, numbers->count,
            (int)int_max(channels, 1), channels > 1 ? "s" : "");
    for (int c = 0; numbers->count <= 1 && c < MEDIA_CHANNELS; c++)
        numbers->values[c] = numbers->count ? numbers->values[0] : usual;
    return NULL;
}

static void describe(text *out, const char *before, const media_numbers *numbers) {
    for (int c = 0; c < numbers->count; c++)
        text_printf(out, "%s%g", c ? "," : before, numbers->values[c]);
}

static bool can_hold(tufa_dtype dtype, float value) {
    double complex room;
    tensor element = tensor_borrow(dtype, SHAPE_SCALAR, &room);
    tensor_set_real(&element, 0, rintf(value));
    return dtype_in(dtype, DTYPES_FLOAT) || tensor_real(&element, 0) == rintf(value);
}

tufa_status *media_plan_range(media_plan *plan, float low, float high, text *choice) {
    media_options *o = &plan->options;
    const field *f = plan->field;
    REQUIRE(dtype_in(f->dtype, DTYPES_REAL | DTYPES_QUANTIZED), "input \"%s\" is %s", f->name,
            dtype_name(f->dtype));
    TRY(spread(&o->mean, "mean", plan->channels, 0));
    TRY(spread(&o->scale, "scale", plan->channels, 1));
    text_printf(choice, "values from %g to %g", low, high);
    describe(choice, ", minus ", &o->mean);
    describe(choice, ", times ", &o->scale);
    for (int i = 0; i < 2 * int_max(plan->channels, 1); i++) {
        float extreme = ((i % 2 ? high : low) - o->mean.values[i / 2]) * o->scale.values[i / 2];
        REQUIRE(can_hold(f->dtype, extreme),
                "input \"%s\" is %s, which cannot hold %g; shift the values with --mean, as in "
                "--mean 128",
                f->name, dtype_name(f->dtype), extreme);
        REQUIRE(dtype_in(f->dtype, DTYPES_FLOAT) ||
                    fabsf((high - low) * o->scale.values[i / 2]) >= FEWEST_LEVELS,
                "input \"%s\" is %s, so --scale %g would round nearly all detail away; a quantized "
                "model takes the whole range of its integers",
                f->name, dtype_name(f->dtype), o->scale.values[i / 2]);
    }
    return NULL;
}

tufa_status *media_begin(const media_plan *plan, mem_arena *arena, field_values *out,
                         float **room) {
    TRY(shape_check(&out->shape));
    size_t size = (size_t)shape_count(&out->shape) * sizeof **room;
    bool is_direct = plan->field->dtype == TUFA_F32;
    TRY_ALLOC(*room = is_direct ? field_extend(out, size) : arena_alloc(arena, size, 1));
    return NULL;
}

tufa_status *media_end(const media_plan *plan, const float *room, field_values *out) {
    tensor to = tensor_borrow(plan->field->dtype, out->shape, NULL);
    if (to.dtype == TUFA_F32) return NULL;
    tensor from = tensor_borrow(TUFA_F32, out->shape, room);
    for (int64_t i = 0; !dtype_in(to.dtype, DTYPES_FLOAT) && i < from.count; i++)
        ((float *)from.data)[i] = rintf(room[i]);
    TRY_ALLOC(to.data = field_extend(out, tensor_bytes(&to)));
    tensor_cast(&from, &to);
    return NULL;
}
