/* TensorFlow's Python code spells a dilated convolution as SpaceToBatchND, a plain convolution and
 * BatchToSpaceND. This makes it one op again. */
#include "ops/nn/window.h"
#include "passes/passes.h"
#include "passes/support/match.h"

static bool all_ones(attr_ints list) {
    for (int64_t i = 0; i < list.count; i++)
        if (list.items[i] != 1) return false;
    return true;
}

static const ir_op *plain_convolution(const ir_value *value) {
    const ir_op *op = ir_defined_by(value, &op_conv2d);
    if (!op) op = ir_defined_by(value, &op_depthwise_conv2d);
    if (!op || !ir_sole_user(value)) return NULL;
    const window_attrs *attrs = op->attrs;
    bool plain = attrs->padding == PADDING_VALID && attrs->data_format == FORMAT_NHWC &&
                 all_ones(attrs->strides) && all_ones(attrs->dilations);
    return plain ? op : NULL;
}

/* The dilations and paddings of the last `axes` spatial axes. The sizes must be known, since only
 * then is it known that they divide into blocks. */
static bool read_geometry(const ir_op *split, const ir_op *join, int axes, int64_t *dilations,
                          int64_t *paddings) {
    int64_t blocks[2], joined[2], pads[4], crops[4];
    if (!match_ints(split->in[1], axes, blocks) || !match_ints(join->in[1], axes, joined) ||
        !match_ints(split->in[2], 2 * axes, pads) || !match_ints(join->in[2], 2 * axes, crops) ||
        split->in[0]->type.shape.rank != axes + 2 || join->out->type.shape.rank != axes + 2)
        return false;
    for (int i = 0; i < 2 * axes; i++) {
        int axis = 3 - axes + i / 2;
        dilations[axis] = blocks[i / 2];
        paddings[2 * axis + i % 2] = pads[i] - crops[i];
        if (blocks[i / 2] != joined[i / 2] || pads[i] < crops[i] || pads[i] > INT32_MAX ||
            join->out->type.shape.dims[1 + i / 2] <= 0)
            return false;
    }
    return true;
}

static ir_value *dilate(ir_builder *b, const ir_op *join) {
    ir_value *image = match_image_as_sequence(join->in[0]);
    const ir_op *conv = plain_convolution(image ? image : join->in[0]);
    if (!conv || !ir_sole_user(join->in[0])) return NULL;
    ir_value *blocks = image ? match_sequence_as_image(conv->in[0]) : conv->in[0];
    const ir_op *split = blocks ? ir_defined_by(blocks, &op_space_to_batch_nd) : NULL;
    int64_t dilations[] = {1, 1, 1, 1}, paddings[8] = {0};
    if (!split || !read_geometry(split, join, image ? 1 : 2, dilations, paddings)) return NULL;

    window_attrs attrs = *(const window_attrs *)conv->attrs;
    attrs.dilations = (attr_ints){COUNT_OF(dilations), dilations};
    attrs.explicit_paddings = (attr_ints){COUNT_OF(paddings), paddings};
    attrs.padding = PADDING_EXPLICIT;
    b->origin = conv->origin;
    if (!image) return build_like(b, conv, &attrs, split->in[0]);
    const ir_op *squeeze = join->in[0]->op;
    ir_value *x = build_like(b, conv->in[0]->op, NULL, split->in[0]);
    return build_like(b, squeeze, squeeze->attrs, build_like(b, conv, &attrs, x));
}

static const pass_rule rules[] = {{&op_batch_to_space_nd, dilate}};

const pass_def pass_fold_dilation = PASS_OF_RULES("fold-dilation", rules);
