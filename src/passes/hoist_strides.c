/* Where every reader of an image skips the same pixels, as a ResNet's 1x1 convolutions of stride
 * two do, the convolutions that make it skip them too. */
#include "ops/nn/window.h"
#include "passes/passes.h"
#include "passes/support/match.h"

enum { DEEPEST = 16 }; /* ops followed upward */

static bool is_convolution(const ir_op *op) {
    return op->def == &op_conv2d || op->def == &op_depthwise_conv2d;
}

/* True for a sound window over a channels-last image of static shape. */
static bool find_geometry(const ir_op *op, window_geometry *g) {
    if (op->faulty || !(is_convolution(op) || op->def == &op_max_pool || op->def == &op_avg_pool))
        return false;
    const window_attrs *attrs = op->attrs;
    if (attrs->data_format != FORMAT_NHWC || !shape_is_static(&op->in[0]->type.shape) ||
        !shape_is_static(&op->out->type.shape) || !shape_count(&op->out->type.shape) ||
        (is_convolution(op) ? !shape_is_static(&op->in[1]->type.shape)
                            : attrs->ksize.items[3] != 1))
        return false;
    tufa_status *error = window_resolve(attrs, &op->in[0]->type.shape,
                                        is_convolution(op) ? op->in[1]->type.shape.dims : NULL, g);
    const bool resolves = !error;
    tufa_status_free(error);
    return resolves;
}

/* The stride of a window that is one pixel with no padding, if it is the same on both axes; else 0.
 */
static int64_t sampling_stride(const ir_op *op) {
    window_geometry g;
    if (!find_geometry(op, &g)) return 0;
    for (const window_axis *a = g.axes; a < g.axes + 2; a++)
        if (a->window != 1 || a->pad_before || a->stride != g.axes->stride ||
            a->output != int_ceil_div(a->input, a->stride))
            return 0;
    return g.axes->stride;
}

static bool is_same_at_every_pixel(const ir_value *value) {
    const tensor_shape *s = &value->type.shape;
    return shape_is_static(s) && (s->rank < 2 || s->dims[s->rank - 2] == 1) &&
           (s->rank < 3 || s->dims[s->rank - 3] == 1);
}

static bool is_pixelwise(const ir_op *op) {
    for (int i = 0; i < op->in_count; i++)
        if (!is_same_at_every_pixel(op->in[i]) &&
            !shape_same(&op->in[i]->type.shape, &op->out->type.shape))
            return false;
    return op->def->traits & OP_ELEMENTWISE && !op->faulty && op->out_count == 1;
}

static bool is_unit_convolution(const ir_op *op, window_geometry *g) {
    return is_convolution(op) && find_geometry(op, g) && g->axes[0].stride == 1 &&
           g->axes[1].stride == 1 && g->axes[0].dilation == 1 && g->axes[1].dilation == 1;
}

/* True if skipping pixels of a value, which nothing else reads, would spare a convolution work. */
static bool reaches_convolution(const ir_value *value, int depth) {
    const ir_op *op = value->op;
    window_geometry g;
    if (!op || depth == DEEPEST || (depth && !ir_sole_user(value))) return false;
    if (is_unit_convolution(op, &g)) return true;
    for (int i = 0; is_pixelwise(op) && i < op->in_count; i++)
        if (!is_same_at_every_pixel(op->in[i]) && reaches_convolution(op->in[i], depth + 1))
            return true;
    return false;
}

static ir_value *slice_pixels(ir_builder *b, ir_value *image, int64_t stride) {
    return IR_BUILD(b, &op_strided_slice, NULL, image,
                    ir_ints(b, TUFA_I64, SHAPE(4), (int64_t[4]){0}),
                    ir_ints(b, TUFA_I64, SHAPE(4), image->type.shape.dims),
                    ir_ints(b, TUFA_I64, SHAPE(4), (int64_t[]){1, stride, stride, 1}));
}

static ir_value *stride_convolution(ir_builder *b, const ir_op *op, const window_geometry *g,
                                    int64_t stride) {
    window_attrs attrs = *(const window_attrs *)op->attrs;
    int64_t pads[8] = {0};
    for (int i = 0; i < 2; i++) {
        const window_axis *a = &g->axes[i];
        pads[2 + 2 * i] = a->pad_before;
        pads[3 + 2 * i] = a->output + a->window - 1 - a->input - a->pad_before;
    }
    attrs.strides = (attr_ints){4, (int64_t[]){1, stride, stride, 1}};
    attrs.padding = PADDING_EXPLICIT;
    attrs.explicit_paddings = (attr_ints){COUNT_OF(pads), pads};
    return build_like(b, op, &attrs, op->in[0]);
}

/* Every `stride`th pixel of a value. What is built keeps the name of the node that it stands for.
 */
static ir_value *subsample(ir_builder *b, ir_value *value, int64_t stride, int depth) {
    if (!reaches_convolution(value, depth)) return slice_pixels(b, value, stride);
    const ir_op *op = value->op;
    window_geometry g;
    const bool convolves = is_unit_convolution(op, &g);
    const bool ends_here =
        convolves && !(sampling_stride(op) && reaches_convolution(op->in[0], depth + 1));
    ir_value **in = ir_alloc(b, op->in_count, sizeof *in);
    for (int i = 0; in && !ends_here && i < op->in_count; i++)
        in[i] = (convolves ? i > 0 : is_same_at_every_pixel(op->in[i]))
                    ? op->in[i]
                    : subsample(b, op->in[i], stride, depth + 1);
    b->origin = op->origin;
    if (ends_here) return stride_convolution(b, op, &g, stride);
    return in ? ir_result(ir_build(b, op->def, op->attrs, in, op->in_count), 0) : NULL;
}

static bool visit(pass_context *context, ir_builder *b, ir_op *op) {
    (void)context;
    const int64_t stride = sampling_stride(op);
    if (stride < 2) return false;
    ir_value *image = op->in[0];
    if (!reaches_convolution(image, 0)) return false;
    int readers = 0;
    IR_EACH_USE(use, image)
        if (++readers > DEEPEST || use->index || sampling_stride(use->op) != stride) return false;

    ir_builder before_readers = ir_builder_before(image->op->next);
    ir_value *sampled = subsample(&before_readers, image, stride, 0);
    if (!ir_check(b, ir_finish(&before_readers))) return false;
    static const int64_t ones[] = {1, 1, 1, 1};
    for (window_attrs *attrs; image->uses && (attrs = ir_alloc(b, 1, sizeof *attrs));) {
        ir_op *reader = image->uses->op;
        *attrs = *(const window_attrs *)reader->attrs;
        attrs->strides = (attr_ints){4, ones};
        attrs->padding = PADDING_VALID;
        attrs->explicit_paddings = (attr_ints){0};
        reader->attrs = attrs;
        ir_set_operand(reader, 0, sampled);
    }
    return true;
}

const pass_def pass_hoist_strides = {.name = "hoist-strides", .visit = visit};
