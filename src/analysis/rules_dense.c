/* Rules for ops that compute. Most only check that they do not work along the rows' axis: if one
 * does, its own shape rule mostly loses the extent, which makes the result mixed. */
#include "analysis/facts.h"
#include "ops/linalg/einsum.h"
#include "ops/math/reduce.h"

/* Whether an operand, aligned from the right, has this extent `depth` axes from the end; or is
 * shared and is repeated along that axis. */
static bool lines_up(const site *s, int operand, int depth, int64_t extent) {
    const tensor_shape *shape = site_shape(s, operand);
    int axis = shape->rank - depth;
    if (site_is(s, operand, FACT_SHARED))
        return shape->rank != RANK_UNKNOWN && (axis < 0 || shape->dims[axis] == 1);
    return axis >= 0 && site_axis(s, operand) == axis &&
           size_counts_same(s->sizes, shape->dims[axis], extent);
}

/* The first operand that is plain rows, or -1. */
static int first_rows(const site *s) {
    for (int i = 0; i < s->op->in_count; i++)
        if (site_is(s, i, FACT_ROWS)) return i;
    return -1;
}

bool rowwise_each_element(const site *s) {
    int lead = first_rows(s);
    if (lead < 0) return false;
    tensor_shape shape = *site_shape(s, lead);
    int depth = shape.rank - site_axis(s, lead);
    int64_t extent = shape.dims[shape.rank - depth];
    for (int i = 0; i < s->op->in_count; i++) {
        if (!lines_up(s, i, depth, extent)) return false;
        tufa_status *error = shape_broadcast(&shape, site_shape(s, i), &shape);
        tufa_status_free(error);
        if (error) return false;
    }
    shape.dims[shape.rank - depth] = extent;
    *site_result(s, 0) = shape;
    return true;
}

/* The other operands are settings. Positions stay so while their dtype can hold them. */
static bool maps_first(const site *s) {
    const ir_type *type = &s->op->out->type;
    if (!site_shares_from(s, 1)) return false;
    *site_result(s, 0) = *site_shape(s, 0);
    if (s->detail && dtype_in(type->dtype, DTYPES_INDEX) && site_fact(s, 0)->kind > FACT_ROWS)
        s->out[0] = *site_fact(s, 0);
    return site_is(s, 0, s->out[0].kind);
}

/* Select's condition may also be a vector along the first axis. */
static bool selects(const site *s) {
    if (site_shape(s, 0)->rank != 1 || site_shape(s, 1)->rank <= 1) return rowwise_each_element(s);
    int axis = site_axis(s, 1);
    return axis >= 0 && axis == site_axis(s, 2) &&
           size_counts_same(s->sizes, site_shape(s, 1)->dims[axis], site_shape(s, 2)->dims[axis]) &&
           (axis ? site_is(s, 0, FACT_SHARED) : lines_up(s, 0, 1, site_shape(s, 1)->dims[0]));
}

static bool follows_shape_rule(const site *s) {
    return site_is(s, 0, FACT_ROWS) && site_shares_from(s, 1);
}

/* The results have the operand's extent on the same axis. A shape rule that needs numbers is asked
 * about one row. */
static bool keep_extent(const site *s, int operand, int axis) {
    int64_t *dim = &s->op->in[operand]->type.shape.dims[axis], extent = *dim;
    if (!(s->op->def->traits & OP_SYMBOLIC)) {
        *dim = 1;
        tufa_status_free(rowwise_retype(s->op));
        *dim = extent;
    }
    for (int i = 0; i < s->op->out_count; i++) {
        if (site_result(s, i)->rank <= axis) return false;
        site_result(s, i)->dims[axis] = extent;
    }
    return true;
}

static bool works_on_last_axes(const site *s) {
    int axis = site_axis(s, 0);
    return follows_shape_rule(s) && axis < site_shape(s, 0)->rank - s->detail &&
           keep_extent(s, 0, axis);
}

static bool works_on_images(const site *s) {
    return follows_shape_rule(s) && site_axis(s, 0) == 0 && site_shape(s, 0)->rank > 1 &&
           keep_extent(s, 0, 0);
}

static bool works_on_named_axes(const site *s) {
    const tensor *axes = s->op->in[s->detail]->type.value;
    unsigned mask = 0;
    if (!follows_shape_rule(s) || !axes) return false;
    tufa_status *error = reduce_axes_mask(axes, site_shape(s, 0)->rank, &mask);
    tufa_status_free(error);
    return !error && !(mask >> site_axis(s, 0) & 1) && keep_extent(s, 0, site_axis(s, 0));
}

static bool normalises(const site *s) {
    for (int i = 1; i < s->op->out_count; i++) s->out[i].kind = FACT_MIXED;
    return follows_shape_rule(s) && site_axis(s, 0) == 0 && !site_attr(s, "is_training");
}

static bool transposes_convolution(const site *s) {
    tensor_shape asked = site_sizes(s, 0);
    if (site_axis(s, 2) != 0 || !site_is(s, 1, FACT_SHARED) || asked.rank < 3) return false;
    int64_t extent = site_shape(s, 2)->dims[0];
    if (asked.dims[0] == s->analysis->fixed_batch && extent == s->analysis->rows)
        asked.dims[0] = extent;
    *site_result(s, 0) = asked;
    return asked.dims[0] == extent && rowwise_axis(s->sizes, &asked) == 0;
}

static int64_t count_blocks(const site *s) {
    tensor_shape block = site_sizes(s, 1);
    bool is_sound = follows_shape_rule(s) && site_axis(s, 0) == 0 && site_result(s, 0)->rank > 0;
    return is_sound && block.rank > 0 ? size_product(s->sizes, &block, 0, block.rank) : DIM_UNKNOWN;
}

static bool makes_blocks(const site *s) {
    if (count_blocks(s) == DIM_UNKNOWN) return false;
    blocked_rows made = {size_new(s->sizes, SIZE_EXTENT), site_shape(s, 0)->dims[0],
                         count_blocks(s)};
    site_result(s, 0)->dims[0] = made.extent;
    tufa_status *error = LIST_PUSH(&s->analysis->arena, &s->analysis->blocked, made);
    tufa_status_free(error);
    return !error;
}

static bool joins_blocks(const site *s) {
    LIST_EACH(made, &s->analysis->blocked) {
        if (made->extent != site_shape(s, 0)->dims[0] || made->blocks != count_blocks(s)) continue;
        site_result(s, 0)->dims[0] = made->rows;
        return true;
    }
    return false;
}

static bool reverses_sequences(const site *s) {
    int axis = site_axis(s, 0);
    return axis >= 0 && axis == site_attr(s, "batch_dim") &&
           lines_up(s, 1, 1, site_shape(s, 0)->dims[axis]) && site_is(s, 1, FACT_ROWS) &&
           keep_extent(s, 0, axis);
}

/* The rows are a batch axis of both factors, or a free axis of one. */
static bool multiplies(const site *s) {
    static const char *const flags[2][2] = {{"transpose_a", "transpose_b"}, {"adj_x", "adj_y"}};
    int lead = first_rows(s), result_rank = site_result(s, 0)->rank;
    if (lead < 0 || result_rank < 2) return false;
    const tensor_shape *shape = site_shape(s, lead);
    int depth = shape->rank - site_axis(s, lead);
    int64_t extent = shape->dims[shape->rank - depth];
    if (depth > 2) {
        site_result(s, 0)->dims[result_rank - depth] = extent;
        return lines_up(s, 0, depth, extent) && lines_up(s, 1, depth, extent);
    }
    bool is_free = (depth == 2) == (site_attr(s, flags[s->detail][lead]) == lead);
    return is_free && site_is(s, !lead, FACT_SHARED);
}

/* The rows have one label, which the result keeps and no shared operand has. */
static bool contracts(const site *s) {
    ir_type types[2];
    einsum_spec spec;
    int lead = first_rows(s), count = s->op->in_count;
    for (int i = 0; i < count && count <= 2; i++)
        if ((types[i] = s->op->in[i]->type).shape.rank == RANK_UNKNOWN) return false;
    if (lead < 0 || count > 2) return false;
    tufa_status *error = einsum_resolve(s->op->attrs, types, count, &spec);
    tufa_status_free(error);
    if (error) return false;
    int label = spec.in[lead].labels[site_axis(s, lead)];
    for (int i = 0; i < count; i++) {
        int own = site_axis(s, i);
        if (own < 0 && !site_is(s, i, FACT_SHARED)) return false;
        for (int axis = 0; axis < spec.in[i].rank; axis++)
            if ((spec.in[i].labels[axis] == label) != (axis == own)) return false;
    }
    return einsum_has(einsum_labels_of(&spec.out), label);
}

/* LiteRT's fully connected layer, and its product of batches. */
static bool multiplies_by_weights(const site *s) {
    return works_on_images(s) && site_shape(s, 1)->rank == 2;
}

const rowwise_rule rowwise_dense_rules[] = {
    {"AddN Equal NotEqual ApproximateEqual SelectV2 ClipByValue StringJoin LiteBinary",
     rowwise_each_element, 0, false},
    {"Select", selects, 0, false},
    {"Cast Identity StopGradient EnsureShape Print", maps_first, true, false},
    {"AsString Bucketize CheckNumerics DecodeBase64 EncodeBase64 RegexFullMatch RegexReplace "
     "StaticRegexFullMatch StaticRegexReplace StringLength StringLower StringStrip "
     "StringToHashBucket StringToHashBucketFast StringToHashBucketStrong StringToNumber "
     "StringUpper CaseFoldUTF8 NormalizeUTF8 "
     "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars LiteUnary LiteQuantize LiteDequantize",
     maps_first, false, false},
    {"Mean Max Min Any All EuclideanNorm ArgMax ArgMin ReduceJoin LiteReduce Transpose "
     "OneHot Unpack SplitV Pad PadV2 MirrorPad",
     follows_shape_rule, 0, false},
    {"Softmax LogSoftmax TopKV2 LRN FFT IFFT RFFT IRFFT RGBToHSV HSVToRGB LiteNormalize "
     "FakeQuantWithMinMaxVarsPerChannel",
     works_on_last_axes, 1, false},
    {"MatrixBandPart FFT2D IFFT2D RFFT2D IRFFT2D", works_on_last_axes, 2, false},
    {"AdjustContrastv2", works_on_last_axes, 3, false},
    {"Conv2D Conv3D DepthwiseConv2dNative Dilation2D MaxPool MaxPool3D AvgPool AvgPool3D "
     "DepthToSpace SpaceToDepth ExtractImagePatches ResizeBilinear ResizeNearestNeighbor "
     "ResizeBicubic ResizeArea ScaleAndTranslate LiteConv2D LiteDepthwiseConv2D LitePool "
     "LiteResizeBilinear BiasAdd AdjustHue AdjustSaturation",
     works_on_images, 0, false},
    {"LiteMatMul", multiplies_by_weights, 0, false},
    {"Cumsum Cumprod CumulativeLogsumexp ReverseV2", works_on_named_axes, 1, false},
    {"Roll", works_on_named_axes, 2, false},
    {"FusedBatchNormV2 FusedBatchNormV3", normalises, 0, false},
    {"Conv2DBackpropInput Conv3DBackpropInputV2", transposes_convolution, 0, false},
    {"SpaceToBatchND", makes_blocks, 0, false},
    {"BatchToSpaceND", joins_blocks, 0, false},
    {"ReverseSequence", reverses_sequences, 0, false},
    {"MatMul", multiplies, 0, false},
    {"BatchMatMulV2 BatchMatMulV3", multiplies, 1, false},
    {"Einsum", contracts, 0, false},
    {0},
};
