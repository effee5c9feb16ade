#include "export/quantize/constants.h"

#include <float.h>

#include "ops/lite/quant.h"
#include "tensor/element.h"

tufa_status *constant_add_form(quant_draft *d, const export_tensor *t, tufa_dtype dtype,
                               export_tensor **out) {
    TRY(export_new_tensor(d->model, t->name, dtype, &t->shape, out));
    (*out)->id = t->id;
    TRY(tensor_alloc_lasting(NULL, dtype, &t->shape, &(*out)->value));
    TRY(arena_adopt(&d->model->arena, (*out)->value.owner));
    return LIST_PUSH(&d->arena, &draft_value(d, t)->forms, *out);
}

tufa_status *constant_as(quant_draft *d, const export_tensor *t, quant_format format,
                         export_tensor **out) {
    LIST_EACH(form, &draft_value(d, t)->forms)
        if ((*form)->scales.count == 1 && format_same(format_of(*out = *form), format)) return NULL;
    TRY(constant_add_form(d, t, format.dtype, out));
    const float *x = t->value.data;
    lite_range codes = lite_dtype_range(format.dtype);
    for (int64_t i = 0; i < t->value.count; i++)
        tensor_set_int(&(*out)->value, i,
                       lite_clamp(lite_round(x[i] / format.scale) + format.zero_point, codes));
    return format_apply(d->model, format, *out);
}

/* A channel is the first axis or the last, so its elements are evenly spaced. */
typedef struct {
    int64_t count, size, channel_stride, stride;
} channels;

static channels channels_of(const export_tensor *t, int axis) {
    int64_t count = axis == QUANT_WHOLE ? 1 : t->shape.dims[axis];
    int64_t size = t->value.count / int_max(count, 1);
    return axis > 0 ? (channels){count, size, 1, count} : (channels){count, size, size, 1};
}

/* To the nearest, for numbers below 2^22. Unlike rintf, it needs no call on older processors. */
static inline float nearest(float x) { return x + 0x1.8p23f - 0x1.8p23f; }

static bool is_on_grid(const float *x, channels c, float step) {
    for (int64_t i = 0; i < c.size; i++) {
        float code = x[i * c.stride] / step;
        if (!(fabsf(code - nearest(code)) < 0x1p-10f)) return false;
    }
    return true;
}

/* Weights that were trained on a grid keep it, and so lose nothing, even if they do not fill it. */
static float scale_of_channel(const float *x, channels c) {
    quant_range r = c.stride == 1 ? range_of_floats(x, c.size) : RANGE_NONE;
    for (int64_t i = 0; c.stride > 1 && i < c.size; i++)
        r = range_join(r, range_of_floats(x + i * c.stride, 1));
    float largest = (float)range_magnitude(r);
    if (!(largest > 0x1p-100f)) return 0;
    for (int steps = INT8_MAX; steps > INT8_MAX / 2; steps--)
        if (is_on_grid(x, c, largest / (float)steps)) return largest / (float)steps;
    return largest / INT8_MAX;
}

tufa_status *constant_filter_scales(quant_draft *d, const export_tensor *t, int axis,
                                    attr_floats *out) {
    channels c = channels_of(t, axis);
    float *scales, least = FLT_MAX;
    TRY_NEW(scales, &d->arena, c.count);
    for (int64_t i = 0; i < c.count; i++) {
        scales[i] = scale_of_channel(tensor_at(&t->value, i * c.channel_stride), c);
        if (scales[i] > 0) least = fminf(least, scales[i]);
    }
    for (int64_t i = 0; i < c.count; i++)
        if (scales[i] == 0) scales[i] = fminf(least, 0x1p-20f);
    *out = (attr_floats){c.count, scales};
    return NULL;
}

static void round_channel(const float *x, channels c, float scale, int8_t *codes) {
    float inverse = 1 / scale;
    for (int64_t i = 0; i < c.size * c.stride; i += c.stride)
        codes[i] = (int8_t)(x[i] == x[i] ? nearest(x[i] * inverse) : 0);
}

static bool has_scales(const export_tensor *t, int axis, attr_floats scales) {
    return t->scales.count == scales.count && t->quantized_axis == axis &&
           !t->zero_points.items[0] &&
           !memcmp(t->scales.items, scales.items, (size_t)scales.count * sizeof(float));
}

tufa_status *constant_by_channel(quant_draft *d, const export_tensor *t, int axis,
                                 attr_floats scales, tufa_dtype dtype, export_tensor **out) {
    channels c = channels_of(t, axis);
    axis = (int)int_max(axis, 0);
    LIST_EACH(form, &draft_value(d, t)->forms)
        if (dtype == TUFA_I8 && (*form)->dtype == dtype && has_scales(*out = *form, axis, scales))
            return NULL;
    TRY(constant_add_form(d, t, dtype, out));
    export_tensor *made = *out;
    for (int64_t i = 0; i < c.count; i++) {
        const float *x = tensor_at(&t->value, i * c.channel_stride);
        if (dtype != TUFA_I8) tensor_set_real(&made->value, i, round((double)*x / scales.items[i]));
        else round_channel(x, c, scales.items[i], tensor_at(&made->value, i * c.channel_stride));
    }
    made->quantized_axis = axis, made->scales.count = made->zero_points.count = c.count;
    TRY_NEW(made->zero_points.items, &d->model->arena, c.count);
    TRY_ALLOC(made->scales.items =
                  arena_copy(&d->model->arena, scales.items, (size_t)c.count * sizeof(float)));
    return NULL;
}
