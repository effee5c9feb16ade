/* Moves a Pad with zeros into the explicit padding of the convolution or pool after it. */
#include "ops/lite/product.h"
#include "ops/nn/window.h"
#include "passes/passes.h"
#include "passes/support/match.h"

enum { IMAGE_PADS = 8 }; /* before and after each of four axes */

/* What was padded, with the op's own paddings and the Pad's summed in `pads`; or NULL. */
static ir_value *match_padded(const ir_op *op, double zero, int64_t *pads) {
    const window_attrs *attrs = op->attrs;
    ir_value *sequence = match_sequence_as_image(op->in[0]),
             *padded = sequence ? sequence : op->in[0];
    const ir_op *pad = ir_defined_by(padded, &op_pad_v2);
    if (!pad || !match_splat(pad->in[2], zero)) pad = zero ? NULL : ir_defined_by(padded, &op_pad);
    if (!pad || attrs->padding == PADDING_SAME || attrs->data_format != FORMAT_NHWC) return NULL;
    /* For a sequence, the batch's paddings land on the height, and must be zero too. */
    int skipped = sequence ? 2 : 0;
    if (pad->out->type.shape.rank == RANK_UNKNOWN ||
        !match_ints(pad->in[1], IMAGE_PADS - skipped, pads + skipped))
        return NULL;
    for (int i = 0; i < IMAGE_PADS; i++) {
        bool spatial = i >= 2 + skipped && i < IMAGE_PADS - 2;
        int64_t own = i < attrs->explicit_paddings.count ? attrs->explicit_paddings.items[i] : 0;
        if (pads[i] > (spatial ? INT32_MAX - own : 0)) return NULL;
        pads[i] += own;
    }
    return pad->in[0];
}

/* `attrs` is in a copy of the op's attributes, which begin with it. */
static ir_value *with_padding(ir_builder *b, const ir_op *op, window_attrs *attrs, ir_value *x,
                              const int64_t *pads) {
    attrs->padding = PADDING_EXPLICIT;
    attrs->explicit_paddings = (attr_ints){IMAGE_PADS, pads};
    if (match_sequence_as_image(op->in[0])) x = build_like(b, op->in[0]->op, NULL, x);
    return build_like(b, op, attrs, x);
}

static ir_value *into_convolution(ir_builder *b, const ir_op *op) {
    window_attrs attrs = *(const window_attrs *)op->attrs;
    int64_t pads[IMAGE_PADS] = {0};
    ir_value *x = match_padded(op, 0, pads);
    return x ? with_padding(b, op, &attrs, x, pads) : NULL;
}

/* A hybrid op's zero is a float's, and it is in every range that the op quantizes over. */
static ir_value *into_quantized_convolution(ir_builder *b, const ir_op *op) {
    lite_product_attrs attrs = *(const lite_product_attrs *)op->attrs;
    int64_t pads[IMAGE_PADS] = {0};
    ir_value *x =
        match_padded(op, attrs.dtype == TUFA_F32 ? 0 : (double)attrs.input.zero_point, pads);
    return x ? with_padding(b, op, &attrs.window, x, pads) : NULL;
}

static bool is_never_negative(const ir_value *value) {
    static const op_def *const producers[] = {&op_relu, &op_relu6, &op_sigmoid, &op_exp};
    for (size_t i = 0; i < COUNT_OF(producers); i++)
        if (ir_defined_by(value, producers[i])) return true;
    return false;
}

/* A pool ignores its own padding. So would it the zeros, if every window also holds an element and
 * no element is below them. */
static ir_value *into_max_pool(ir_builder *b, const ir_op *op) {
    window_attrs attrs = *(const window_attrs *)op->attrs;
    const attr_ints *ksize = &attrs.ksize;
    int64_t pads[IMAGE_PADS] = {0};
    ir_value *x = match_padded(op, 0, pads);
    if (!x || !is_never_negative(x) || x->type.shape.rank != 4 || ksize->items[3] != 1) return NULL;
    for (int axis = 1; axis <= 2; axis++) {
        int64_t before = pads[2 * axis], after = pads[2 * axis + 1];
        bool may_be_empty = x->type.shape.dims[axis] <= 0;
        if ((may_be_empty ? before + after : int_max(before, after)) >= ksize->items[axis])
            return NULL;
    }
    return with_padding(b, op, &attrs, x, pads);
}

static const pass_rule rules[] = {
    {&op_conv2d, into_convolution},
    {&op_depthwise_conv2d, into_convolution},
    {&op_lite_conv2d, into_quantized_convolution},
    {&op_lite_depthwise_conv2d, into_quantized_convolution},
    {&op_max_pool, into_max_pool},
};

const pass_def pass_fold_padding = PASS_OF_RULES("fold-padding", rules);
