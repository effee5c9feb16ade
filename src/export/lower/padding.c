#include "export/lower/padding.h"

static bool same_places(const window_axis *a, const window_axis *b) {
    return a->output == b->output && a->pad_before == b->pad_before;
}

/* With a stride of one the padding does not depend on the size, so any size stands for all. */
static bool pads_as(const window_attrs *attrs, int padding, tensor_shape image,
                    const int64_t *sizes) {
    window_attrs other = *attrs;
    other.padding = padding, other.explicit_paddings.count = 0;
    bool is_unpadded = true;
    for (int64_t i = 0; i < attrs->explicit_paddings.count; i++)
        is_unpadded &= !attrs->explicit_paddings.items[i];
    if (is_unpadded && padding == PADDING_VALID) return true;
    for (int i = 1; i < image.rank - 1; i++) {
        if (dim_is_known(image.dims[i])) continue;
        if (attrs->strides.items[i] != 1) return false;
        image.dims[i] = INT32_MAX;
    }
    window_geometry ours, theirs;
    tufa_status *error = window_resolve(attrs, &image, sizes, &ours);
    if (!error) error = window_resolve(&other, &image, sizes, &theirs);
    bool is_same = !error;
    tufa_status_free(error);
    for (int i = 0; is_same && i < ours.rank; i++)
        is_same = dim_is_known(ours.axes[i].window) && same_places(&ours.axes[i], &theirs.axes[i]);
    return is_same;
}

bool padding_options(ir_builder *b, const window_attrs *attrs, const tensor_shape *image,
                     const int64_t *sizes, tflite_options *out) {
    window_geometry g;
    if (!ir_check(b, window_resolve(attrs, image, sizes, &g))) return true;
    const window_axis *h = &g.axes[g.rank - 2], *w = &g.axes[g.rank - 1];
    out->stride_d = g.axes->stride, out->stride_h = h->stride, out->stride_w = w->stride;
    out->dilation_d = g.axes->dilation, out->dilation_h = h->dilation,
    out->dilation_w = w->dilation;
    out->window_h = h->window, out->window_w = w->window;
    bool is_explicit = attrs->padding == PADDING_EXPLICIT;
    out->padding = attrs->padding == PADDING_SAME ? TFLITE_SAME : TFLITE_VALID;
    if (!is_explicit || pads_as(attrs, PADDING_VALID, *image, sizes)) return true;
    if (!pads_as(attrs, PADDING_SAME, *image, sizes)) return false;
    out->padding = TFLITE_SAME;
    return true;
}

ir_value *padding_operand(ir_builder *b, const window_attrs *attrs) {
    attr_ints pads = attrs->explicit_paddings;
    return ir_ints(b, TUFA_I32, SHAPE(pads.count / 2, 2), pads.items);
}
