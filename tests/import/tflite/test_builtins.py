"""Built-in ops that become TensorFlow's, and the forms that tensors are stored in."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from flatbuffers import flexbuffers

from oracle import check_lite, random_array
from oracle.lite_graph import LiteGraph, make, schema, type_number

F32, I8, I32, I64, BOOL = np.float32, np.int8, np.int32, np.int64, np.bool_


def fused(activation, **options):
    return {"fused_activation_function": activation} | options


def test_elementwise():
    g = LiteGraph()
    x, y = g.input(random_array([3, 5], F32, -7, 7)), g.input(random_array([5], F32, 0.5, 2))
    for name in """FLOOR CEIL ROUND NEG ABS SIGN SIN COS SQUARE EXP TANH LOGISTIC ELU RELU RELU6
                   RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH LOG_SOFTMAX ZEROS_LIKE""".split():
        g.op(name, x)
    for name in "SQRT RSQRT LOG".split():
        g.op(name, y)
    for name in "MAXIMUM MINIMUM SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD PRELU".split():
        g.op(name, x, y)
    g.op("POW", y, x)
    g.op("ATAN2", x, g.input(random_array([3, 5])))
    g.op("ADD_N", x, x, x)
    i, j = g.input(random_array([3, 5], I32, -99, 99)), g.input(I32([1, -2, 3, 7, -5]))
    for name, activation, operands in itertools.product(
        ["Add", "Sub", "Mul", "Div"], range(4), [(x, y), (i, j)]
    ):
        g.op(name.upper(), *operands, **{name: fused(activation)})
    for name in "FLOOR_DIV FLOOR_MOD BITWISE_XOR".split():
        g.op(name, i, j)
    g.op("RIGHT_SHIFT", i, [0, 1, 2, 3, 4])
    tests = "LESS LESS_EQUAL GREATER GREATER_EQUAL EQUAL NOT_EQUAL".split()
    flags = [g.op(name, x, y, out=BOOL) for name in tests]
    g.op("LOGICAL_OR", flags[0], flags[4])
    g.op("LOGICAL_AND", flags[0], g.op("LOGICAL_NOT", flags[4]))
    g.op("SELECT", [True, False, True], x, g.op("NEG", x), out=F32)
    g.op("SELECT", g.input([False]), F32(1), F32(2), out=F32)
    g.op("SELECT_V2", flags[0], x, y, out=F32)
    g.op("WHERE", flags[0], out=I64)
    for dtype in I32, I64, BOOL, np.complex64:
        g.op("CAST", x, out=dtype)
    g.op("BITCAST", x, out=I32)
    for flag in False, True:
        g.op("GELU", x, Gelu={"approximate": flag})
        g.op("FAKE_QUANT", x, FakeQuant={"min": -3.0, "max": 5.0, "num_bits": 4 + flag})
    g.op("LEAKY_RELU", x, LeakyRelu={"alpha": 0.3})
    g.op("SOFTMAX", x, Softmax={"beta": 0.6})
    g.op("L2_NORMALIZATION", g.input(F32([[3, 4], [0, 0]])), L2Norm={})
    g.op("BUCKETIZE", x, out=I32, Bucketize={"boundaries": [-2.0, 0.0, 3.0]})
    g.check(optimized=True)


def test_reductions():
    g = LiteGraph()
    x = g.input(random_array([4, 3, 5]))
    for axes, keep in itertools.product([[0, 2], [-1], I32(1), [2, -1, 0]], [False, True]):
        for name in "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN".split():
            g.op(name, x, axes, Reducer={"keep_dims": keep})
        for name in "REDUCE_ANY", "REDUCE_ALL":
            g.op(name, g.input(random_array([4, 3, 5], BOOL)), axes, Reducer={"keep_dims": keep})
    g.op("ARG_MAX", x, [1], out=I32, ArgMax={"output_type": type_number(I32)})
    g.op("ARG_MIN", x, I32(-1), out=I64, ArgMin={"output_type": type_number(I64)})
    g.op("TOPK_V2", x, [2], out=[F32, I32])
    for flag in False, True:
        g.op("CUMSUM", x, I32(1), Cumsum={"exclusive": flag, "reverse": not flag})
    options = {"radius": 1, "bias": 2.0, "alpha": 0.5, "beta": 0.7}
    g.op(
        "LOCAL_RESPONSE_NORMALIZATION",
        g.op("EXPAND_DIMS", x, [0]),
        LocalResponseNormalization=options,
    )
    g.op("SEGMENT_SUM", x, [0, 0, 1, 2])
    for name in "SUM PROD MAX MIN".split():
        g.op(f"UNSORTED_SEGMENT_{name}", x, [2, 0, -1, 2], [3])
    g.op("UNIQUE", g.input([3, 1, 3, 2]), out=[I32, I64], Unique={"idx_out_type": type_number(I64)})
    g.check(optimized=True)


@pytest.mark.parametrize(("dtype", "quant"), [(F32, None), (I8, (0.1, 7)), (np.uint8, (0.1, 7))])
def test_movers(dtype, quant):
    g = LiteGraph()
    x = g.input(random_array([2, 4, 6, 4], dtype), quant)

    def op(name, *operands, out=dtype, **options):
        return g.op(name, *operands, out=out, quant=quant, **options)

    op("RESHAPE", x, [-1, 3])
    op("RESHAPE", x, Reshape={"new_shape": [8, -1]})
    op("SQUEEZE", op("EXPAND_DIMS", x, [-2]), Squeeze={"squeeze_dims": [3]})
    op("TRANSPOSE", x, [3, 0, 2, 1])
    op("CONCATENATION", x, x, Concatenation={"axis": -2})
    op("PACK", x, x, Pack={"values_count": 2, "axis": 1})
    op("UNPACK", x, out=[dtype] * 4, Unpack={"num": 4, "axis": -1})
    op("SPLIT", [2], x, out=[dtype] * 3, Split={"num_splits": 3})
    op("SPLIT_V", x, [1, -1], I32(1), out=[dtype] * 2, SplitV={"num_splits": 2})
    op("SLICE", x, [1, 0, 2, 1], [1, -1, 3, 2])
    masks = {"begin_mask": 1, "end_mask": 2, "shrink_axis_mask": 4}
    op("STRIDED_SLICE", x, [1, -1, 2, 0], [2, 0, 3, 4], [1, -2, 1, 3], StridedSlice=masks)
    op(
        "STRIDED_SLICE",
        x,
        [0, 0, 1],
        [0, 0, 3],
        [1, 1, 1],
        StridedSlice={"ellipsis_mask": 1, "new_axis_mask": 2},
    )
    op("STRIDED_SLICE", x, [1, 1, 2, 0], [1, 2, 3, 4], [1] * 4, StridedSlice={"offset": True})
    paddings = [[0, 0], [1, 2], [2, 0], [0, 1]]
    op("PAD", x, paddings)
    op("PADV2", x, paddings, g.const(dtype([3]), quant))
    for mode in 0, 1:
        op("MIRROR_PAD", x, paddings, MirrorPad={"mode": mode})
    op("TILE", x, [1, 2, 1, 2])
    op("BROADCAST_TO", x, [2, 2, 4, 6, 4])
    op("REVERSE_V2", x, [2])
    op("GATHER", x, [[1, 0], [3, 3]], Gather={"axis": 2, "batch_dims": 1})
    op("GATHER_ND", x, [[1, 0], [0, 3]])
    op("DEPTH_TO_SPACE", x, DepthToSpace={"block_size": 2})
    op("SPACE_TO_DEPTH", x, SpaceToDepth={"block_size": 2})
    batched = op("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 1], [0, 3]])
    op("BATCH_TO_SPACE_ND", batched, [2, 3], [[0, 1], [1, 1]])
    op("MATRIX_DIAG", x)
    op("MATRIX_SET_DIAG", x, g.input(random_array([2, 4, 4], dtype), quant))
    op("MAXIMUM", x, op("REVERSE_V2", x, [0]))
    op("REDUCE_MAX", x, [1], Reducer={})
    g.op("SHAPE", x, out=I64, Shape={"out_type": type_number(I64)})
    g.op("RANK", x, out=I32)
    if dtype == np.uint8:
        other = g.input(random_array([2, 4, 6, 4], dtype, 0, 256), (0.037, 100))
        op("CONCATENATION", x, other, Concatenation={"axis": 0})
    g.check()


def test_int16_parts_are_joined_as_they_are():
    g = LiteGraph()
    parts = [g.input(random_array([3], np.int16), (scale, 0)) for scale in (0.1, 0.3)]
    g.op("CONCATENATION", *parts, quant=(0.1, 0), Concatenation={})
    g.check()


@pytest.mark.parametrize("adjoint", [False, True])
def test_a_product_of_plain_bytes_in_int32(adjoint):
    g = LiteGraph()
    x, y = (g.input(random_array([2, 9, 9], I8, -128, 128)) for _ in range(2))
    g.op("BATCH_MATMUL", x, y, out=I32, BatchMatMul={"adj_y": adjoint})
    g.check()


def test_generators_and_indexing():
    g = LiteGraph()
    x = g.input(random_array([3, 4]))
    g.op("FILL", g.input([2, 3]), F32(1.5), out=F32)
    g.op("RANGE", g.input(F32(1)), F32(4), F32(0.5))
    g.op("ONE_HOT", g.input([1, -1, 2]), I32(3), F32(5), F32(-1), out=F32, OneHot={"axis": 0})
    g.op("BROADCAST_ARGS", g.input([3, 1]), [2, 1, 4])
    g.op("SCATTER_ND", [[1], [3], [1]], x, [5, 4], out=F32)
    g.op(
        "SPARSE_TO_DENSE",
        [[0, 1], [2, 0]],
        [3, 2],
        g.input(F32([7, 8])),
        F32(-1),
        out=F32,
        SparseToDense={},
    )
    g.op("REVERSE_SEQUENCE", x, [2, 4, 0], ReverseSequence={"seq_dim": 1})
    ids = g.input([2, 0, 2])
    g.op("EMBEDDING_LOOKUP", ids, x, out=F32)
    for scales in 0.1, [0.1, 0.2, 0.3]:
        g.op("EMBEDDING_LOOKUP", ids, g.const(random_array([3, 4], I8), (scales, 0)), out=F32)
    g.op("GATHER", ["", "a\0b", "three"], ids, Gather={})
    z = g.input(random_array([3], np.complex64))
    for name in "REAL", "IMAG", "COMPLEX_ABS":
        g.op(name, z, out=F32)
    g.op("RANDOM_UNIFORM", [2, 3], out=F32, Random={"seed": 3, "seed2": 4})
    g.op("RANDOM_STANDARD_NORMAL", [2, 3], out=F32, Random={"seed": 3, "seed2": 4})
    g.check()


@pytest.mark.parametrize("activation", range(4))
def test_float_windows_and_products(activation):
    g = LiteGraph()
    x, volume = g.input(random_array([2, 7, 6, 4])), g.input(random_array([1, 4, 7, 6, 2]))
    bias = random_array([8])
    window = fused(activation, padding=activation % 2, stride_h=2, stride_w=1)
    dilated = window | {"stride_h": 1, "dilation_h_factor": 2}
    for options in window, dilated:
        for weights in g.const(random_array([8, 3, 2, 2])), g.input(random_array([8, 3, 2, 4])):
            g.op("CONV_2D", x, weights, bias, Conv2D=options)
        g.op("DEPTHWISE_CONV_2D", x, random_array([1, 3, 2, 8]), bias, DepthwiseConv2D=options)
        g.op(
            "CONV_3D", volume, random_array([2, 3, 2, 2, 8]), bias, Conv3D=options | {"stride_d": 2}
        )
    depth, height, width = (5, 15, 7) if window["padding"] else (4, 14, 6)
    shared = g.const(random_array([8, 3, 2, 4]))
    g.op("TRANSPOSE_CONV", [2, height, width, 8], shared, x, bias, out=F32, TransposeConv=window)
    g.op("CONV_2D", x, shared, bias, Conv2D=window)
    g.op("NEG", shared)
    operands = [1, depth, height, width, 8], random_array([2, 3, 2, 8, 2]), volume, bias
    g.op("CONV_3D_TRANSPOSE", *operands, out=F32, Conv3D=window | {"stride_d": 1})
    for name in "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D":
        g.op(name, x, Pool2D=window | {"filter_height": 3, "filter_width": 2})
    for keep, width in (True, 4), (False, 12):
        options = fused(activation, keep_num_dims=keep)
        g.op(
            "FULLY_CONNECTED",
            x,
            random_array([8, width]),
            bias if keep else None,
            FullyConnected=options,
        )
    g.op("BATCH_MATMUL", x, random_array([5, 6]), BatchMatMul={"adj_x": True, "adj_y": True})
    g.op("RESIZE_BILINEAR", x, [9, 4], ResizeBilinear={"half_pixel_centers": True})
    g.check()


class Cells:
    """Operands of recurrent layers with 5 inputs and 6 units, in float or hybrid form."""

    def __init__(self, hybrid):
        self.g, self.hybrid = LiteGraph(), hybrid

    def weights(self, *shape):
        if self.hybrid:
            return self.g.const(random_array(shape, I8, -127, 128), (0.005, 0))
        return self.g.const(random_array(shape))

    def lstm(self, extras):
        """The weights, the states and the normalization. `extras` turns every variation on."""
        outputs = 4 if extras else 6

        def gates(make, count=4):
            return [None if extras and gate == 0 else make() for gate in range(count)]

        weights = [
            *gates(lambda: self.weights(6, 5)),
            *gates(lambda: self.weights(6, outputs)),
            *gates(lambda: self.weights(6) if extras else None, 3),
            *gates(lambda: random_array([6])),
            *([self.weights(4, 6), random_array([4])] if extras else [None, None]),
        ]
        states = [self.g.state([3, outputs]), self.g.state([3, 6])]
        return weights, states, gates(lambda: random_array([6]) if extras else None)

    def rnn(self):
        return self.weights(6, 5), self.weights(6, 6), random_array([6]), self.g.state([3, 6])


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("variant", [False, True])
def test_recurrent_layers_keep_their_state(hybrid, variant):
    cells = Cells(hybrid)
    g = cells.g
    step, sequence = (
        g.input(random_array([3, 5])),
        g.input(random_array([4, 3, 5] if variant else [3, 4, 5])),
    )
    plain = fused(1 if variant else 4, asymmetric_quantize_inputs=variant)
    clips = plain | ({"cell_clip": 0.8, "proj_clip": 0.9} if variant else {})
    order = {"time_major": variant}
    merge, results = order | {"merge_outputs": variant}, [F32] * (2 - variant)
    g.op("LSTM", step, *itertools.chain(*cells.lstm(variant)), LSTM=clips)
    operands = itertools.chain(*cells.lstm(variant))
    g.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        sequence,
        *operands,
        UnidirectionalSequenceLSTM=clips | order,
    )
    forward, backward = cells.lstm(variant), cells.lstm(variant)
    operands = *forward[0], *backward[0], *forward[1], *backward[1], *[None] * 9
    g.op(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        sequence,
        *operands,
        out=results,
        BidirectionalSequenceLSTM=clips | merge,
    )
    g.op("RNN", step, *cells.rnn(), RNN=plain)
    g.op("UNIDIRECTIONAL_SEQUENCE_RNN", sequence, *cells.rnn(), SequenceRNN=plain | order)
    operands = *cells.rnn(), *cells.rnn(), *[None] * 3
    if not (hybrid and variant):  # with time first, LiteRT runs this sequence once for each step
        g.op(
            "BIDIRECTIONAL_SEQUENCE_RNN",
            sequence,
            *operands,
            out=results,
            BidirectionalSequenceRNN=plain | merge,
        )
    g.check(calls=2)


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("rank", [1, 2])
def test_svdf(hybrid, rank):
    cells = Cells(hybrid)
    g, bias = cells.g, random_array([6 // rank]) if rank > 1 else None
    operands = cells.weights(6, 5), cells.weights(6, 3), bias, g.state([2, 18])
    options = fused(rank - 1, rank=rank, asymmetric_quantize_inputs=rank > 1)
    g.op("SVDF", g.input(random_array([2, 5])), *operands, SVDF=options)
    g.check(calls=4)


def test_integer_svdf():
    g = LiteGraph()
    operands = [
        g.input(random_array([9, 20], I8, -128, 128), (0.031, -7)),
        g.const(random_array([64, 20], I8, -127, 128), (0.0043, 0)),
        g.const(random_array([64, 3], np.int16, -512, 513), (0.0017, 0)),
        g.const(random_array([32], I32, -99999, 99999), (0.0017 * 0.00023, 0)),
        g.state([9, 192], np.int16, (0.00023, 0)),
    ]
    g.op("SVDF", *operands, quant=(0.071, -20), SVDF=fused(1, rank=2))
    g.check(calls=4)


def test_mediapipes_ops():
    """Their options are C structs, in which padding is 1 for SAME and 2 for VALID."""

    def op(name, *operands, shape, options, **keywords):
        raw = list(I32(options).tobytes())
        return g.op(name, *operands, shape=shape, custom_options=raw, **keywords)

    g = LiteGraph()
    x = g.input(random_array([2, 4, 6, 3]))
    for window, padding, size in ((2, 2), 1, (8, 12)), ((4, 3), 1, (8, 12)), ((3, 4), 2, (9, 14)):
        operands = x, random_array([5, *window, 3]), random_array([5])
        op("Convolution2DTransposeBias", *operands, shape=[2, *size, 5], options=[padding, 2, 2])
    pool = [1, 3, 2, 3, 2, *[0] * 5]
    pooled, indices = op(
        "MaxPoolingWithArgmax2D", x, shape=[2, 2, 2, 3], options=pool, out=[F32] * 2, fetch=False
    )
    op("MaxUnpooling2D", pooled, indices, shape=[2, 4, 6, 3], options=pool)
    g.check(optimized="xnnpack")


@pytest.mark.parametrize("flag", [False, True])
def test_subgraphs_take_conditions_of_one_element(flag):
    g = LiteGraph()
    branches, condition, body = [g.subgraph(), g.subgraph()], g.subgraph(), g.subgraph()
    x = random_array([3])
    for branch, name in zip(branches, ["NEG", "EXP"]):
        branch.op(name, branch.input(x))
    condition.op("LESS", condition.input([0]), [3], out=BOOL, shape=[1])
    condition.input(x)
    body.op("ADD", body.input([0]), [1], Add={})
    grown = body.input(x)
    body.op("CONCATENATION", grown, grown, Concatenation={})
    options = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    chosen = g.op("IF", g.input([flag]), g.input(x), out=F32, If=options)
    options = {"cond_subgraph_index": 3, "body_subgraph_index": 4}
    g.op("WHILE", g.input([0]), chosen, out=[I32, F32], While=options)
    g.check()


def test_a_composite_runs_its_decomposition():
    g = LiteGraph()
    body, x = g.subgraph(), random_array([3])
    body.op("EXP", body.input(x), shape=[3])
    options = make(
        "StableHLOCompositeOptions",
        name="my.exp",
        decomposition_subgraph_index=1,
        composite_attributes=[0],
    )
    tag = schema.BuiltinOptions2.StableHLOCompositeOptions
    g.op(
        "STABLEHLO_COMPOSITE",
        g.input(x),
        shape=[3],
        builtin_options2=options,
        builtin_options2_type=tag,
    )
    g.check()


def test_audio_features():
    g = LiteGraph()
    options = {"window_size": 128, "stride": 50, "magnitude_squared": True}
    wave = g.input(random_array([400, 1]))
    spectra = g.op("AudioSpectrogram", wave, custom_options=list(flexbuffers.Dumps(options)))
    options = {"lower_frequency_limit": 100, "upper_frequency_limit": 3500}
    options |= {"filterbank_channel_count": 12, "dct_coefficient_count": 5}
    g.op("Mfcc", spectra, [8000], custom_options=list(flexbuffers.Dumps(options)))
    g.check()


def test_a_variable_is_initialized_once():
    g = LiteGraph()
    init, name = g.subgraph(), {"VarHandle": {"shared_name": "total"}}
    init.op("ASSIGN_VARIABLE", init.handle("VAR_HANDLE", **name), I32([1, 2]), out=[])
    g.op("CALL_ONCE", out=[], CallOnce={"init_subgraph_index": 1})
    handle = g.handle("VAR_HANDLE", **name)
    before = g.op("READ_VARIABLE", handle, out=I32, shape=[2], fetch=False)
    g.op("ASSIGN_VARIABLE", handle, g.op("ADD", before, g.input([10, 20]), Add={}), out=[])
    (total,) = g.check(calls=3).values()
    assert total.tolist() == [31, 62]


def test_stored_forms():
    g = LiteGraph()
    x = g.input(random_array([2, 8]))
    dense = random_array([5, 8]) * random_array([5, 2], BOOL).repeat(4, 1)
    halves = g.op("DENSIFY", g.sparse(np.float16(dense), 1), fetch=False)
    for weights in g.sparse(dense, 4), g.op("DEQUANTIZE", halves, out=F32, shape=[5, 8]):
        g.op("FULLY_CONNECTED", x, weights, None, FullyConnected={})
    packed = random_array([20], I8, -128, 128)
    nibbles = g.const(packed, (0.1, 0), [5, 8], type=schema.TensorType.INT4)
    g.op("FULLY_CONNECTED", x, nibbles, None, FullyConnected={})
    g.op("CONCATENATION", x, np.zeros([0, 8], F32), Concatenation={})
    g.check()


def test_weights_after_the_flatbuffer():
    g = LiteGraph()
    weights = random_array([4])
    g.op("MUL", g.input(random_array([4])), weights, Mul={})
    g.model.buffers[-1] = make("Buffer", offset=4096, size=weights.nbytes)
    check_lite(g.file().ljust(4096, b"\0") + weights.tobytes(), g.feeds)


def test_resized_inputs():
    g = LiteGraph()
    x = g.input(random_array([1, 4, 4, 2]))
    y = g.op(
        "CONV_2D",
        x,
        random_array([3, 2, 2, 2]),
        random_array([3]),
        Conv2D={"stride_h": 1, "stride_w": 1},
    )
    g.op("FULLY_CONNECTED", y, random_array([2, 3]), None, FullyConnected={"keep_num_dims": True})
    check_lite(g.file(), [tf.ones([3, 6, 5, 2])])
