/* A 3-D transposed convolution whose window equals its stride, as in a V-Net, gives each voxel a
 * block of its own. That is one product, and a transpose to lay the blocks out. */
#include "ops/linalg/mat_mul.h"
#include "ops/nn/window.h"
#include "passes/passes.h"
#include "passes/support/match.h"

static ir_value *product_of_blocks(ir_builder *b, const ir_op *op) {
    const window_attrs *attrs = op->attrs;
    const tensor_shape *out = &op->out->type.shape, *filter = &op->in[1]->type.shape,
                       *in = &op->in[2]->type.shape;
    if (format_channels_first(attrs->data_format) || !shape_is_static(out) ||
        !shape_is_static(filter) || !shape_is_static(in) || !shape_count(out) || !shape_count(in) ||
        filter->dims[3] != shape_last(out))
        return NULL;
    const int64_t *k = filter->dims, *n = in->dims;
    for (int axis = 1; axis <= 3; axis++)
        if (attrs->strides.items[axis] != k[axis - 1] || out->dims[axis] != n[axis] * k[axis - 1] ||
            (attrs->dilations.count && attrs->dilations.items[axis] != 1))
            return NULL;
    ir_value *voxels = build_reshape(b, op->in[2], &SHAPE(shape_product(in, 0, 4), n[4]));
    ir_value *weights = build_reshape(b, op->in[1], &SHAPE(shape_product(filter, 0, 4), n[4]));
    ir_value *blocks =
        IR_BUILD(b, &op_mat_mul, &(mat_mul_attrs){.transpose_b = true}, voxels, weights);
    blocks = build_reshape(b, blocks, &SHAPE(n[0] * n[1], n[2], n[3], k[0], k[1], k[2] * k[3]));
    return build_reshape(b, build_transpose(b, blocks, &(permutation){6, {0, 3, 1, 4, 2, 5}}), out);
}

static const pass_rule rules[] = {{&op_conv3d_backprop_input, product_of_blocks}};
const pass_def pass_tile_transposed_conv = PASS_OF_RULES("tile-transposed-conv", rules);
