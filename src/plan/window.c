/* Depthwise convolutions and pools: a window over each channel. A unit is one output row. */
#include "ops/nn/window.h"

#include "ops/ops.h"
#include "plan/lower.h"

typedef struct {
    void (*kernel)(const window_rows *rows);
    window_rows rows; /* the geometry */
    plan_ref image, filter;
    plan_epilogue epilogue;
} window_step;

static void window_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const window_step *s = args;
    window_rows r = s->rows;
    r.filter = frame->memory[s->filter];
    for (int64_t unit = first; unit < end; unit++) {
        int64_t image = unit / r.y.output, first_pixel = image * r.y.output * r.x.output;
        r.first_row = unit % r.y.output;
        r.end_row = r.first_row + 1;
        r.image = (const float *)frame->memory[s->image] + image * r.y.input * r.x.input * r.channels;
        r.out = epilogue_output(&s->epilogue, frame, first_pixel, 0);
        r.finish = epilogue_finish(&s->epilogue, frame, first_pixel, 0);
        s->kernel(&r);
        epilogue_run_rest(&s->epilogue, frame, (map_area){unit * r.x.output, r.x.output, 0, r.channels});
    }
}

bool takes_window(const ir_op *op) {
    const window_attrs *attrs = op->attrs;
    bool across_channels = attrs->ksize.count == 4 && attrs->ksize.items[3] != 1;
    return !format_channels_first(attrs->data_format) && !across_channels &&
           shape_last(&op->in[0]->type.shape) == shape_last(&op->out->type.shape);
}

static kernel_axis axis_of(const window_axis *a) {
    return (kernel_axis){a->input, a->output, a->window, a->stride, a->dilation, a->pad_before};
}

tufa_status *lower_window(planner *p, const ir_op *op, plan_chain chain) {
    const kernel_set *kernels = p->plan->target.kernels;
    bool depthwise = op->def == &op_depthwise_conv2d;
    window_geometry g;
    TRY(window_resolve(op->attrs, &op->in[0]->type.shape,
                       depthwise ? op->in[1]->type.shape.dims : NULL, &g));
    window_step *s;
    TRY_NEW(s, p->arena, 1);
    s->kernel = op->def == &op_max_pool ? kernels->max_pool : kernels->average_pool;
    s->rows = (window_rows){axis_of(&g.axes[0]), axis_of(&g.axes[1]), .channels = g.channels};
    TRY(plan_read(p, op->in[0], &s->image));
    if (depthwise) {
        s->kernel = kernels->depthwise;
        TRY(plan_read(p, op->in[1], &s->filter));
    }
    TRY(epilogue_plan(p, op, chain, &s->epilogue));
    double taps = (double)g.axes[0].window * (double)g.axes[1].window;
    double cycles = (double)shape_count(&op->out->type.shape) * (taps / 8 + s->epilogue.rest.cycles);
    return plan_add_step(p, op, window_work, s, g.batch * g.axes[0].output, cycles);
}
