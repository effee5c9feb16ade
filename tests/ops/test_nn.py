"""Convolutions, pools, normalizations and the other ops of tf.nn."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_gives, check_graph, check_refused, random_array

each = pytest.mark.parametrize
FLOATS = [tf.float16, tf.bfloat16, tf.float32, tf.float64]
ONES = [1, 1, 1, 1]
PADS = [0, 0, 2, 1, 0, 1, 0, 0]
WINDOWS = [
    dict(strides=ONES, padding="VALID"),
    dict(strides=ONES, padding="SAME"),
    dict(strides=[1, 2, 2, 1], padding="SAME"),
    dict(strides=[1, 3, 3, 1], padding="VALID"),
    dict(strides=[1, 2, 2, 1], padding="EXPLICIT", explicit_paddings=PADS),
]
VOLUMES = [
    dict(strides=[1, 1, 1, 1, 1], padding="SAME"),
    dict(strides=[1, 2, 1, 3, 1], padding="SAME"),
    dict(strides=[1, 1, 2, 2, 1], padding="VALID"),
]


def whole(shape, dtype=np.float32):
    """Small whole numbers, whose sums are exact in any order, and whose maxima tie."""
    return random_array(shape, np.int32, -3, 4).astype(tf.as_dtype(dtype).as_numpy_dtype)


def like(outputs):
    """Random values in the shape of a check's first output."""
    return whole(outputs[0].shape)


@each("window", WINDOWS)
@each("op", ["Conv2D", "DepthwiseConv2dNative"])
def test_convolution_and_its_gradients(op, window):
    x, w = whole([2, 8, 7, 3]), whole([3, 2, 3, 5])
    dy = like(check(op, input=x, filter=w, **window))
    check(f"{op}BackpropInput", input_sizes=list(x.shape), filter=w, out_backprop=dy, **window)
    check(f"{op}BackpropFilter", input=x, filter_sizes=list(w.shape), out_backprop=dy, **window)


@each("window", VOLUMES)
def test_conv3d_and_its_gradients(window):
    x, w = whole([2, 4, 5, 6, 2]), whole([2, 3, 2, 2, 3])
    dy = like(check("Conv3D", input=x, filter=w, **window))
    check("Conv", input=x, filter=w, **window)
    window = dict(window, out_backprop=dy)
    check("Conv3DBackpropInputV2", input_sizes=list(x.shape), filter=w, **window)
    check("Conv3DBackpropFilterV2", input=x, filter_sizes=list(w.shape), **window)


@each("padding", ["SAME", "VALID"])
def test_convolution_with_groups_dilations_and_unequal_strides(padding):
    x = whole([1, 9, 10, 6])
    for w in whole([3, 3, 2, 6]), whole([2, 3, 6, 4]):
        check("Conv2D", input=x, filter=w, strides=[1, 2, 3, 1], padding=padding)
        check("Conv2D", input=x, filter=w, strides=ONES, dilations=[1, 2, 3, 1], padding=padding)
    check("Conv", input=x, filter=w, strides=ONES, padding=padding)


def test_dilated_depthwise_convolution():
    given = dict(input=whole([1, 7, 8, 3]), dilations=[1, 2, 3, 1], **WINDOWS[1])
    for w in whole([3, 3, 3, 1]), whole([3, 3, 3, 2]):
        grouped = check("Conv2D", filter=w.reshape([3, 3, 1, -1]), **given)
        check_gives("DepthwiseConv2dNative", grouped, filter=w, **given)


@each("dtype", [*FLOATS, tf.int32])
def test_convolution_dtypes(dtype):
    check(
        "Conv2D", input=whole([1, 4, 4, 2], dtype), filter=whole([2, 2, 2, 3], dtype), **WINDOWS[1]
    )


def test_convolution_of_empty_tensors():
    w = whole([3, 3, 2, 4])
    check("Conv2D", input=whole([0, 5, 5, 2]), filter=w, **WINDOWS[1])
    check("Conv2D", input=whole([1, 2, 5, 2]), filter=w, **WINDOWS[0])


def test_transposed_convolution():
    w, dy = whole([3, 3, 2, 4]), whole([2, 3, 3, 4])
    check("Conv2DBackpropInput", input_sizes=[5, 6], filter=w, out_backprop=dy, **WINDOWS[2])
    check_function(lambda y: tf.nn.conv2d_transpose(y, w, [tf.shape(y)[0], 6, 6, 2], 2), dy)


def test_convolution_refusals():
    x, w = whole([1, 5, 5, 4]), whole([3, 3, 4, 2])
    for wrong, match in [
        (dict(filter=whole([3, 3, 3, 2])), "4 channels"),
        (dict(filter=whole([3, 3, 1, 6])), "groups"),
        (dict(filter=whole([8, 3, 4, 2])), "does not fit"),
        (dict(strides=[1, 0, 1, 1]), "strides"),
        (dict(strides=[2, 1, 1, 1]), "batch"),
        (dict(dilations=[1, 1]), "dilations"),
        (dict(explicit_paddings=PADS), "explicit_paddings"),
        (dict(padding="EXPLICIT", explicit_paddings=[0, 0, -1, 0, 0, 0, 0, 0]), "padded by -1"),
    ]:
        check_refused("Conv2D", match=match, **dict(input=x, filter=w, **WINDOWS[0]) | wrong)
    gradient = dict(filter=w, out_backprop=whole([1, 4, 4, 2]), **WINDOWS[0])
    check_refused("Conv2DBackpropInput", input_sizes=[1, 5, 5, 4], match="out_backprop", **gradient)


@each("window", WINDOWS)
def test_max_pool_and_its_gradients(window):
    x, window = whole([2, 8, 7, 3]), dict(window, ksize=[1, 3, 2, 1])
    y = check("MaxPool", input=x, **window)[0]
    gradient = dict(orig_input=x, orig_output=y, grad=whole(y.shape), **window)
    check("MaxPoolGrad", **gradient)
    if window["padding"] != "EXPLICIT":
        check("MaxPoolV2", input=x, **window)
        check("MaxPoolGradV2", **gradient)
        check("MaxPoolGradGrad", **dict(gradient, grad=whole(x.shape)))


@each("include_batch_in_index", [False, True])
def test_max_pool_with_argmax(include_batch_in_index):
    x = whole([2, 6, 5, 3])
    window = dict(WINDOWS[2], ksize=[1, 3, 2, 1], include_batch_in_index=include_batch_in_index)
    y, argmax = check("MaxPoolWithArgmax", input=x, **window)
    check("MaxPoolGradWithArgmax", input=x, grad=whole(y.shape), argmax=argmax, **window)


@each("window", WINDOWS[:4])
def test_average_pool_and_its_gradient(window):
    x, window = random_array([2, 8, 7, 3]), dict(window, ksize=[1, 3, 4, 1])
    dy = like(check("AvgPool", value=x, **window))
    check("AvgPoolGrad", orig_input_shape=list(x.shape), grad=dy, **window)


@each("window", VOLUMES)
def test_3d_pools_and_their_gradients(window):
    x, window = whole([2, 4, 5, 6, 2]), dict(window, ksize=[1, 2, 3, 2, 1])
    y = check("MaxPool3D", input=x, **window)[0]
    check("MaxPool3DGrad", orig_input=x, orig_output=y, grad=whole(y.shape), **window)
    check("AvgPool3D", input=x, **window)
    check("AvgPool3DGrad", orig_input_shape=list(x.shape), grad=whole(y.shape), **window)


@each("dtype", [*FLOATS, tf.int8, tf.uint8, tf.int32, tf.int64])
def test_max_pool_dtypes(dtype):
    check("MaxPool", input=random_array([1, 4, 4, 2], dtype), ksize=[1, 2, 2, 1], **WINDOWS[1])


def test_max_pool_corner_cases():
    x = whole([2, 4, 4, 6])
    check("MaxPool", input=x, ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID")
    check("MaxPool", input=x, ksize=[1, 100, 100, 1], **WINDOWS[1])
    check("MaxPool", input=x[:0], ksize=[1, 2, 2, 1], **WINDOWS[1])
    check("MaxPool", input=np.full_like(x, -np.inf), ksize=[1, 2, 2, 1], **WINDOWS[1])
    check_refused("MaxPool", input=x, ksize=ONES, match="less than", **WINDOWS[4])
    check_refused("MaxPool", input=x, ksize=[1, 0, 2, 1], match="ksize", **WINDOWS[0])
    check_refused("MaxPool", input=x, ksize=[1, 1, 1, 4], strides=[1, 1, 1, 4], padding="VALID")
    check_refused("AvgPool", value=x, ksize=[2, 1, 1, 1], match="batch", **WINDOWS[0])


def test_max_pool_of_nan():
    x = whole([1, 4, 4, 16])
    x[0, 1, 2] = np.nan
    check("MaxPool", input=x, ksize=[1, 2, 2, 1], **WINDOWS[2])


def channels_first(name, value):
    if name in ("strides", "ksize", "dilations", "input_sizes", "orig_input_shape"):
        return [value[0], value[-1], *value[1:-1]]
    if name == "explicit_paddings":
        return [*value[:2], *value[-2:], *value[2:-2]]
    return value if name in ("filter", "padding") else np.moveaxis(value, -1, 1)


def test_channels_first():
    x, dy, w = whole([2, 7, 6, 3]), whole([2, 4, 3, 3]), whole([3, 2, 3, 3])
    pool = dict(WINDOWS[2], ksize=[1, 3, 2, 1])
    for op, given in [
        ("Conv2D", dict(WINDOWS[4], input=x, filter=w, dilations=[1, 2, 1, 1])),
        ("DepthwiseConv2dNative", dict(WINDOWS[2], input=x, filter=w)),
        ("Conv2DBackpropInput", dict(WINDOWS[2], input_sizes=x.shape, filter=w, out_backprop=dy)),
        ("Conv3D", dict(VOLUMES[1], input=x[None], filter=w[None])),
        ("MaxPool", dict(pool, input=x)),
        ("AvgPool", dict(pool, value=x)),
        ("AvgPoolGrad", dict(pool, orig_input_shape=x.shape, grad=dy)),
    ]:
        expected = [np.moveaxis(y, -1, 1) for y in check(op, **given)]
        moved = {name: channels_first(name, value) for name, value in given.items()}
        check_gives(op, expected, data_format="NCDHW" if "3D" in op else "NCHW", **moved)


@each("window", WINDOWS[:4])
def test_dilation_and_patches(window):
    x, rates = whole([2, 8, 9, 3]), [1, 2, 1, 1]
    check("Dilation2D", input=x, filter=whole([3, 2, 3]), rates=rates, **window)
    check("ExtractImagePatches", images=x, ksizes=[1, 3, 2, 1], rates=rates, **window)


@each("window", VOLUMES)
def test_volume_patches(window):
    x = whole([2, 4, 5, 6, 2], np.int16)
    check("ExtractVolumePatches", input=x, ksizes=[1, 2, 3, 2, 1], **window)


@each("dtype", [*FLOATS, tf.int8, tf.int64, tf.complex64])
def test_bias_add(dtype):
    x, bias = random_array([2, 3, 4, 3], dtype), random_array([3], dtype)
    check("BiasAdd", value=x, bias=bias)
    check("BiasAdd", value=x, bias=bias, data_format="NCHW")


def test_bias_corner_cases():
    x = whole([2, 3, 4])
    check("BiasAddV1", value=x, bias=whole([4]))
    check("BiasAdd", value=x[:0], bias=whole([4]))
    for data_format in "NHWC", "NCHW":
        check("BiasAddGrad", out_backprop=x, data_format=data_format)
    check("BiasAddGrad", out_backprop=x[:0])
    check_refused("BiasAdd", value=x, bias=whole([1]), match="bias has shape")
    check_refused("BiasAdd", value=whole([4]), bias=whole([4]), match="rank 2")


def statistics(channels):
    vectors = {name: random_array([channels]) for name in ["scale", "offset", "mean"]}
    return dict(vectors, variance=random_array([channels], low=0.5, high=2))


@each("is_training", [False, True])
@each("data_format", ["NHWC", "NCHW"])
@each("version", ["", "V2", "V3"])
def test_batch_norm_and_its_gradient(version, data_format, is_training):
    x, given = random_array([2, 3, 4, 3]), statistics(3)
    mode = dict(x=x, epsilon=0.01, data_format=data_format, is_training=is_training)
    defined = range(5 if is_training else 3)
    outputs = check(f"FusedBatchNorm{version}", only=defined, **mode, **given)
    if data_format == "NCHW" and not is_training:
        return  # TensorFlow has no such gradient
    saved = outputs[3:] or [given["mean"], given["variance"]]
    saved += [np.float32(0)] * (version == "V3")
    spaces = {f"reserve_space_{i}": space for i, space in enumerate(saved, 1)}
    gradient = dict(mode, y_backprop=random_array(x.shape), scale=given["scale"], **spaces)
    check(f"FusedBatchNormGrad{version}", only=range(3), **gradient)


def test_batch_norm_corner_cases():
    x, given, nothing = random_array([2, 3, 4, 3]), statistics(3), np.float32([])
    check("FusedBatchNormV3", x=x, exponential_avg_factor=0.25, **given)
    check("FusedBatchNormV3", x=x, **dict(given, mean=nothing, variance=nothing))
    check("FusedBatchNormV3", x=x[:0], only=range(3), **given)
    check("FusedBatchNormV3", x=x[None], data_format="NDHWC", **given)
    check("FusedBatchNormV3", x=x.astype(np.float16), is_training=False, only=[0], **given)
    check_refused("FusedBatchNormV3", x=x, is_training=False, match="scale", **statistics(4))


@each("scaled", [False, True])
def test_batch_norm_with_global_normalization(scaled):
    vectors = dict(zip(["gamma", "beta", "m", "v"], statistics(3).values()))
    attrs = dict(variance_epsilon=0.01, scale_after_normalization=scaled)
    check("BatchNormWithGlobalNormalization", t=random_array([2, 3, 4, 3]), **vectors, **attrs)


@each("attrs", [{}, dict(depth_radius=2, bias=2.0, alpha=0.1, beta=0.75), dict(depth_radius=0)])
def test_lrn_and_its_gradient(attrs):
    x = random_array([2, 2, 3, 9])
    y = check("LRN", input=x, **attrs)[0]
    check("LRNGrad", input_grads=whole(x.shape), input_image=x, output_image=y, **attrs)


@each("op", ["Softmax", "LogSoftmax"])
def test_softmax(op):
    for dtype in FLOATS:
        check(op, logits=random_array([2, 3, 5], dtype))
    check(op, logits=np.float32([[1e4, 9999, 0], [-np.inf, 0, 1], [np.nan, 0, 1], [np.inf, 0, 1]]))
    check(op, logits=whole([7]))
    check(op, logits=whole([3, 0]))
    check_refused(op, logits=np.float32(1), match="rank 1")


def test_losses():
    logits, labels = random_array([4, 5], low=-5, high=5), random_array([4, 5], low=0)
    check("SoftmaxCrossEntropyWithLogits", features=logits, labels=labels)
    check("SoftmaxCrossEntropyWithLogits", features=logits, labels=labels[0])
    sparse = "SparseSoftmaxCrossEntropyWithLogits"
    check(sparse, features=logits, labels=np.int64([0, 4, 2, 2]))
    check_refused(sparse, features=logits, labels=[0, 5, 2, 2], match="label 5")
    for t in logits, logits[0, 0], logits[:0]:
        check("L2Loss", t=t)


def test_data_format():
    for formats in [{}, dict(src_format="NCDHW", dst_format="NWHDC")]:
        rank = 5 if formats else 4
        check("DataFormatDimMap", x=np.arange(-rank, rank), **formats)
        for shape in [rank], [rank, 2], [rank - 2]:
            check("DataFormatVecPermute", x=random_array(shape, np.int32), **formats)
    check_refused("DataFormatDimMap", x=0, dst_format="NNHW", match="orders")
    check_refused("DataFormatVecPermute", x=[1, 2, 3], match="shape")


@each(
    "fused_ops",
    [["BiasAdd"], ["BiasAdd", "Relu6"], ["BiasAdd", "LeakyRelu"], ["BiasAdd", "Elu"]],
    ids="+".join,
)
def test_fused_by_tensorflow(fused_ops):
    fused = dict(args=[random_array([4])], fused_ops=fused_ops, leakyrelu_alpha=0.3)
    check("_FusedMatMul", a=whole([3, 5]), b=whole([4, 5]), transpose_b=True, **fused)
    x, w = whole([1, 5, 5, 2]), whole([3, 3, 2, 4])
    check("_FusedConv2D", input=x, filter=w, host_args=[], num_args=1, **fused, **WINDOWS[2])


def test_fused_convolutions():
    conv = dict(input=whole([1, 5, 5, 2]), filter=whole([3, 3, 2, 4]), **WINDOWS[2])
    norm = dict(args=statistics(4).values(), num_args=4, fused_ops=["FusedBatchNorm", "Relu"])
    check("_FusedConv2D", host_args=[], epsilon=0.01, **norm, **conv)

    def padded(x, w):
        given = dict(input=x, filter=w, paddings=[[0, 0], [1, 2], [2, 0], [0, 0]], **WINDOWS[2])
        resize = dict(size=[9, 9], resize_align_corners=True)
        return (
            tf.raw_ops.FusedPadConv2D(mode="REFLECT", **given),
            tf.raw_ops.FusedResizeAndPadConv2D(mode="SYMMETRIC", **resize, **given),
        )

    check_graph(padded, conv["input"], conv["filter"])


@each("attrs", [{}, dict(use_peephole=True, cell_clip=0.3)])
def test_lstm_blocks(attrs):
    shapes = dict(cs_prev=[2, 3], h_prev=[2, 3], w=[7, 12], wci=[3], wcf=[3], wco=[3], b=[12])
    cell = {name: random_array(shape) for name, shape in shapes.items()} | attrs
    x = random_array([5, 2, 4])
    check("LSTMBlockCell", x=x[0], forget_bias=0.5, **cell)
    for op in "BlockLSTM", "BlockLSTMV2":
        check(op, seq_len_max=5, x=x, **cell)
        check(op, seq_len_max=3, x=x, only=[1, 6], **cell)
    check_refused("BlockLSTM", seq_len_max=5, x=x[..., :3], match="w has shape", **cell)


def test_gru_block():
    shapes = dict(x=[2, 4], h_prev=[2, 3], w_ru=[7, 6], w_c=[7, 3], b_ru=[6], b_c=[3])
    check("GRUBlockCell", **{name: random_array(shape) for name, shape in shapes.items()})


@each("merge_repeated", [False, True])
def test_ctc_decoders(merge_repeated):
    logits = random_array([12, 3, 5], low=-3, high=3)
    given = dict(inputs=logits, sequence_length=[12, 7, 2], merge_repeated=merge_repeated)
    check("CTCGreedyDecoder", **given)
    check("CTCGreedyDecoder", blank_index=0, **dict(given, sequence_length=[0, 12, 1]))
    for beam_width, top_paths in (1, 1), (3, 2), (100, 4):
        check("CTCBeamSearchDecoder", beam_width=beam_width, top_paths=top_paths, **given)
    check_refused("CTCGreedyDecoder", match="13", **dict(given, sequence_length=[13, 1, 1]))
    check_refused("CTCBeamSearchDecoder", beam_width=2, top_paths=3, match="top_paths", **given)


@pytest.mark.parametrize("op", ["FractionalAvgPool", "FractionalMaxPool"])
@pytest.mark.parametrize("pseudo_random", [False, True])
@pytest.mark.parametrize(("overlapping", "dtype"), [(False, np.float32), (True, np.int32)])
def test_fractional_pool(op, pseudo_random, overlapping, dtype):
    pool = {"value": random_array((2, 17, 23, 3), dtype, -50, 50), "overlapping": overlapping}
    seeded = {"deterministic": True, "seed": 3, "seed2": 5, "pseudo_random": pseudo_random}
    check(op, pooling_ratio=[1, 1.44, 2.3, 1], calls=2, **pool, **seeded)
    check_refused(op, pooling_ratio=[1, 18, 2, 1], **pool)


def ctc_problem(labels, lengths):
    labels = tf.ragged.constant(labels, tf.int32).to_sparse()
    return {
        "inputs": random_array((7, len(lengths), 5), np.float32, -3, 3),
        "labels_indices": labels.indices,
        "labels_values": labels.values,
        "sequence_length": lengths,
    }


@pytest.mark.parametrize("collapse", [False, True])
@pytest.mark.parametrize("merge", [False, True])
def test_ctc_loss(collapse, merge):
    check(
        "CTCLoss",
        **ctc_problem([[0, 1, 1, 2], [3], [2, 2], [1, 2, 3], [1, 4]], [7, 4, 2, 2, 5]),
        preprocess_collapse_repeated=collapse,
        ctc_merge_repeated=merge,
        ignore_longer_outputs_than_inputs=True,
    )


@pytest.mark.parametrize(
    ("labels", "length"), [([1, 2], 1), ([4, 1], 5), ([-1], 5), ([1], 8), ([], 3)]
)
def test_ctc_loss_refusals(labels, length):
    check_refused("CTCLoss", **ctc_problem([labels], [length]))
