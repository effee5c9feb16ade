#include "plan/window_axes.h"

#include "ops/ops.h"

window_geometry plan_window_of(const ir_op *op) {
    const ir_value *image = op->def == &op_conv2d_backprop_input ? op->out : op->in[0];
    const int64_t *filter = op->in_count > 1 ? op->in[1]->type.shape.dims : NULL;
    window_geometry g = {0};
    tufa_status_free(window_resolve(op->attrs, &image->type.shape, filter, &g));
    return g;
}

bool plan_window_stays_near(const window_geometry *g) {
    enum { MOST_REACH = 4096 }; /* times the image's size */
    for (const window_axis *a = g->axes; a < g->axes + g->rank; a++)
        if (a->output * a->stride + a->window * a->dilation > MOST_REACH * a->input) return false;
    return true;
}

bool plan_patches_are_few(const window_geometry *g) {
    enum { MOST_GROWTH = 1024, FREE_ELEMENTS = 1 << 22 };
    double patches = (double)g->batch * (double)g->channels, results = patches;
    for (const window_axis *a = g->axes; a < g->axes + g->rank; a++)
        patches *= (double)a->output * (double)a->window, results *= (double)a->input;
    return patches <= MOST_GROWTH * results + FREE_ELEMENTS;
}

static kernel_axis axis_of(const window_axis *a) {
    return (kernel_axis){a->input, a->output, a->window, a->stride, a->dilation, a->pad_before};
}

void plan_window_axes(const window_geometry *g, kernel_axis *y, kernel_axis *x) {
    const window_axis *width = &g->axes[1];
    bool on_end =
        width->input == 1 && width->output == 1 && width->window == 1 && !width->pad_before;
    *y = axis_of(&g->axes[on_end]), *x = axis_of(&g->axes[!on_end]);
}
