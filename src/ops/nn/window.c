#include "ops/nn/window.h"

#include <float.h>
#include <math.h>

/* Takes the spatial items of a list that has a positive one for each axis of the input. */
static tufa_status *spatial_items(const window_geometry *g, const char *name, attr_ints list,
                                  int64_t *out) {
    int rank = g->rank + 2;
    REQUIRE(list.count == rank, "%s has %" PRId64 " items, but must have %d", name, list.count,
            rank);
    if (list.items[0] != 1 || list.items[format_channel_axis(g->format, rank)] != 1)
        return status_unimplemented("%s must be 1 for the batch and the channels", name);
    for (int i = 0; i < g->rank; i++) {
        out[i] = list.items[format_spatial_axis(g->format, i)];
        REQUIRE(out[i] > 0 && out[i] <= INT32_MAX, "%s holds %" PRId64 ", which is not in [1, %d]",
                name, out[i], INT32_MAX);
    }
    return NULL;
}

static tufa_status *check_paddings(const window_attrs *attrs, int rank) {
    attr_ints pads = attrs->explicit_paddings;
    int expected = attrs->padding == PADDING_EXPLICIT ? 2 * rank : 0;
    REQUIRE(pads.count == expected, "explicit_paddings has %" PRId64 " items, but must have %d",
            pads.count, expected);
    for (int i = 0; i < pads.count; i++) {
        bool spatial = i / 2 != 0 && i / 2 != format_channel_axis(attrs->data_format, rank);
        REQUIRE(pads.items[i] >= 0 && pads.items[i] <= (spatial ? INT32_MAX : 0),
                "axis %d cannot be padded by %" PRId64, i / 2, pads.items[i]);
    }
    return NULL;
}

/* Sets the output size and the padding. `pads` are the axis's explicit ones. */
static tufa_status *resolve_axis(window_axis *a, bool same, const int64_t *pads) {
    bool known = dim_is_known(a->input) && dim_is_known(a->window);
    a->output = same && a->stride == 1 ? a->input : DIM_UNKNOWN;
    if (!known) return NULL;
    int64_t span = dim_add(dim_mul(a->window - 1, a->dilation), 1);
    REQUIRE(a->window > 0, "the window is empty");
    REQUIRE(span <= LIMIT_ELEMENTS, "the window spans over %" PRId64 " elements", LIMIT_ELEMENTS);
    if (same) {
        a->output = int_ceil_div(a->input, a->stride);
        a->pad_before = int_max(0, (a->output - 1) * a->stride + span - a->input) / 2;
        return NULL;
    }
    /* The quotient is cut toward zero, so a window that nearly fits gives an empty output. */
    int64_t padded = a->input + pads[0] + pads[1];
    a->output = (padded - span + a->stride) / a->stride;
    a->pad_before = pads[0];
    REQUIRE(a->output >= 0, "a window that spans %" PRId64 " does not fit in a size of %" PRId64,
            span, padded);
    return NULL;
}

tufa_status *window_resolve(const window_attrs *attrs, const tensor_shape *input,
                            const int64_t *window, window_geometry *out) {
    int format = attrs->data_format, rank = input->rank - 2;
    REQUIRE(rank >= 1 && rank <= WINDOW_MAX_RANK, "shape %s does not have 1 to %d spatial axes",
            SHAPE_TEXT(input), WINDOW_MAX_RANK);
    *out = (window_geometry){.format = format,
                             .rank = rank,
                             .batch = input->dims[0],
                             .channels = format_channels(format, input)};
    int64_t strides[WINDOW_MAX_RANK], dilations[] = {1, 1, 1}, ksize[] = {1, 1, 1};
    TRY(spatial_items(out, "strides", attrs->strides, strides));
    if (attrs->dilations.count) TRY(spatial_items(out, "dilations", attrs->dilations, dilations));
    if (!window) {
        TRY(spatial_items(out, "ksize", attrs->ksize, ksize));
        TRY(shape_check(&SHAPE(ksize[0], ksize[1], ksize[2])), "ksize");
    }
    TRY(check_paddings(attrs, input->rank));

    for (int i = rank; i < WINDOW_MAX_RANK; i++) out->axes[i] = (window_axis){1, 1, 1, 1, 1, 0};
    for (int i = 0; i < rank; i++) {
        static const int64_t no_pads[2];
        int axis = format_spatial_axis(format, i);
        attr_ints pads = attrs->explicit_paddings;
        out->axes[i] = (window_axis){.input = input->dims[axis],
                                     .window = window ? window[i] : ksize[i],
                                     .stride = strides[i],
                                     .dilation = dilations[i]};
        TRY(resolve_axis(&out->axes[i], attrs->padding == PADDING_SAME,
                         pads.count ? &pads.items[2 * axis] : no_pads),
            "axis %d", axis);
    }
    return NULL;
}

tensor_shape window_output_shape(const window_geometry *g, int64_t channels) {
    tensor_shape shape = {g->rank + 2, {g->batch}};
    shape.dims[format_channel_axis(g->format, shape.rank)] = channels;
    for (int i = 0; i < g->rank; i++)
        shape.dims[format_spatial_axis(g->format, i)] = g->axes[i].output;
    return shape;
}

tufa_status *window_walk_start(const window_geometry *g, mem_arena *arena, window_walk *out) {
    *out = (window_walk){.geometry = g, .pixel = -1, .pixel_count = g->batch};
    int64_t most_taps = 1;
    for (int i = 0; i < g->rank; i++) {
        out->pixel_count *= g->axes[i].output;
        most_taps *= int_clamp(g->axes[i].input, 1, g->axes[i].window);
    }
    TRY_NEW(out->taps, arena, out->pixel_count ? most_taps : 0);
    return NULL;
}

/* Replaces each tap by those along one more axis, from the back so that it works in place. */
static void spread_taps(window_walk *w, const window_axis *a, int64_t position) {
    int64_t origin = position * a->stride - a->pad_before;
    int64_t first = int_ceil_div(int_max(0, -origin), a->dilation);
    int64_t end = int_min(a->window, int_ceil_div(int_max(0, a->input - origin), a->dilation));
    int64_t count = int_max(0, end - first);
    for (int64_t i = w->tap_count - 1; i >= 0; i--) {
        window_tap outer = w->taps[i];
        for (int64_t k = first; k < end; k++)
            w->taps[i * count + k - first] = (window_tap){
                outer.pixel * a->input + origin + k * a->dilation, outer.place * a->window + k};
    }
    w->tap_count *= count;
}

bool window_next(window_walk *w) {
    const window_geometry *g = w->geometry;
    if (++w->pixel >= w->pixel_count) return false;
    int64_t position[WINDOW_MAX_RANK], image = w->pixel;
    for (int i = g->rank - 1; i >= 0; i--) {
        position[i] = image % g->axes[i].output;
        image /= g->axes[i].output;
    }
    w->taps[0] = (window_tap){image, 0};
    w->tap_count = 1;
    for (int i = 0; i < g->rank; i++) spread_taps(w, &g->axes[i], position[i]);
    return true;
}

double window_lowest(tufa_dtype dtype) {
    switch (dtype) {
    case TUFA_F16: return -0x1.ffcp15;
    case TUFA_BF16: return -0x1.fep127;
    case TUFA_F32: return -FLT_MAX;
    case TUFA_F64: return -DBL_MAX;
    default:
        return dtype_in(dtype, DTYPES_UNSIGNED) ? 0 : -ldexp(1, (int)dtype_size(dtype) * 8 - 1);
    }
}
