/* Laying out what each position of a window sees along the channels, with zeros for padding. */
#include "ops/grad.h"
#include "ops/nn/window.h"

static tufa_status *patches_shape(const op_types *t) {
    window_geometry g;
    TRY(window_resolve(t->attrs, &t->in[0].shape, NULL, &g));
    int64_t size = g.channels;
    for (int i = 0; i < g.rank; i++) size = dim_mul(size, g.axes[i].window);
    t->out[0].shape = window_output_shape(&g, size);
    return NULL;
}

static tufa_status *patches_eval(op_call *call) {
    const tensor *x = &call->in[0], *y = &call->out[0];
    window_geometry g;
    window_walk w;
    TRY(window_resolve(call->attrs, &x->shape, NULL, &g));
    TRY(window_walk_start(&g, call->scratch, &w));
    size_t pixel_size = (size_t)g.channels * dtype_size(x->dtype);
    tensor_zero(y);
    while (window_next(&w)) {
        char *patch = tensor_at(y, w.pixel * shape_last(&y->shape));
        WINDOW_EACH_TAP(tap, &w)
            memcpy(patch + tap->place * pixel_size, (const char *)x->data + tap->pixel * pixel_size,
                   pixel_size);
    }
    return NULL;
}

#define PATCHES(input, rank, ...)                                                             \
    .inputs = OP_ARGS(ARG(input, DTYPES_PLAIN, ARG_T | ARG_RANK(rank))),                      \
    .outputs = OP_ARGS(ARG("patches", 0, ARG_T | ARG_RANK(rank))),                            \
    .attrs = OP_ATTRS(window_attrs, WINDOW_PLAIN, WINDOW_LIST("ksizes", ksize), __VA_ARGS__), \
    .traits = OP_SYMBOLIC, .shape = patches_shape, .eval = patches_eval, .grad = grad_by_moves

const op_def op_extract_image_patches = {
    .name = "ExtractImagePatches",
    PATCHES("images", 4, WINDOW_LIST("rates", dilations)),
};

const op_def op_extract_volume_patches = {.name = "ExtractVolumePatches", PATCHES("input", 5)};
