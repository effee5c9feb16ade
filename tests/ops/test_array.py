"""Ops that reshape, join, slice, pad and repeat tensors."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array

# One dtype of each element size, and strings.
SIZES = [np.bool_, np.float16, np.float32, np.int64, np.complex128, str]


def x(*shape, dtype=np.float32):
    return random_array(shape, dtype)


@pytest.mark.parametrize(
    "op", ["Identity", "Snapshot", "StopGradient", "PreventGradient", "DeepCopy", "GuaranteeConst"]
)
def test_identity(op):
    check(op, **{"x" if op == "DeepCopy" else "input": x(2, 3)})


def test_identity_n():
    check("IdentityN", input=[x(2), x(1, 3, dtype=str), x(dtype=np.int32)])


def test_ensure_shape():
    check("EnsureShape", input=x(2, 3), shape=[None, 3])
    check("EnsureShape", input=x(2, 3), shape=None)
    check_refused("EnsureShape", input=x(2, 3), shape=[None, 4], match="differ")


@pytest.mark.parametrize("shape", [(), (2, 0), (2, 3, 4)])
def test_shape_queries(shape):
    check("Rank", input=x(*shape))
    for out_type in [tf.int32, tf.int64]:
        check("Shape", input=x(*shape), out_type=out_type)
        check("Size", input=x(*shape), out_type=out_type)
        check("ShapeN", input=[x(*shape), x(5)], out_type=out_type)


def test_reshape():
    for shape, to in [((2, 6), [3, -1, 2]), ((1, 1), []), ((0, 4), [-1, 2]), ((0, 4), [0, -1])]:
        check("Reshape", tensor=x(*shape), shape=np.int64(to))
    for to in [[5, -1], [-1, -1], [13], [-2, -6]]:
        check_refused("Reshape", tensor=x(2, 6), shape=to)


def test_squeeze_and_expand_dims():
    for axis in [[], [0], [-2, 0], [2, 2]]:
        check("Squeeze", input=x(1, 3, 1, 0), axis=axis)
    for axis in [0, 2, -1, -3, [1]]:
        check("ExpandDims", input=x(2, 3), axis=axis)
    check_refused("Squeeze", input=x(1, 3), axis=[1], match="cannot squeeze")
    check_refused("ExpandDims", input=x(2, 3), axis=3, match="axis 3")


@pytest.mark.parametrize("dtype", SIZES)
def test_transpose(dtype):
    check("Transpose", x=x(2, 3, 1, 4, dtype=dtype), perm=[3, 0, 2, 1])
    check("ConjugateTranspose", x=x(2, 3, dtype=dtype), perm=np.int64([1, 0]))


def test_transpose_refusals():
    check_refused("Transpose", x=x(2, 3), perm=[0, 0], match="twice")
    check_refused("Transpose", x=x(2, 3), perm=[0], match="perm")


@pytest.mark.parametrize("dtype, axis", list(zip(SIZES, [0, 1, 2, -1, -2, -3])))
def test_joining_and_splitting(dtype, axis):
    def along(length):
        shape = [2, 3, 4]
        shape[axis] = length
        return x(*shape, dtype=dtype)

    check("Pack", values=[x(2, 3, dtype=dtype) for _ in range(3)], axis=axis)
    check("Unpack", value=along(3), num=3, axis=axis)
    check("ConcatV2", values=[along(1), along(0), along(3)], axis=axis)
    check("Concat", concat_dim=axis % 3, values=[along(2), along(1)])
    check("Split", axis=axis, value=along(6), num_split=3)
    check("SplitV", value=along(6), size_splits=[1, -1, 0, 2], axis=axis, num_split=4)


def test_joining_and_splitting_empty_tensors():
    check("Pack", values=[x(0, 2), x(0, 2)], axis=1)
    check("ConcatV2", values=[x(0, 2), x(0, 1)], axis=1)
    check("Split", axis=1, value=x(0, 4), num_split=2)


def test_parallel_concat():
    check_function(lambda a, b: tf.parallel_stack([a, b]), x(3), x(3))


def test_joining_and_splitting_refusals():
    check_refused("Pack", values=[x(2), x(3)], match="value 1")
    check_refused("Unpack", value=x(2, 3), num=3, match="cannot unpack")
    check_refused("ConcatV2", values=[x(2, 3), x(3, 3)], axis=1, match="value 1")
    check_refused("ConcatV2", values=[x(2, 3), x(3)], axis=0, match="value 1")
    check_refused("ConcatV2", values=[x(), x()], axis=0, match="axis")
    check_refused("Split", axis=0, value=x(5), num_split=2, match="equal parts")
    for sizes in [[2, 2], [-1, -1], [6, -1], [7, -2]]:
        check_refused("SplitV", value=x(5), size_splits=sizes, axis=0, num_split=2)


def test_slice():
    for begin, size in [([1, 0, 2], [2, -1, 1]), ([3, 4, 0], [0, -1, 5]), ([0, 0, 0], [3, 4, 5])]:
        check("Slice", input=x(3, 4, 5), begin=begin, size=size)
    check("Slice", input=x(4, dtype=str), begin=np.int64([1]), size=np.int64([2]))
    for begin, size in [([2], [2]), ([-1], [1]), ([4], [-1]), ([0], [-2]), ([0, 0], [1, 1])]:
        check_refused("Slice", input=x(3), begin=begin, size=size)


def slice_keywords(index):
    """Python's notation as the operands and masks of StridedSlice."""
    bounds = {"begin": [], "end": [], "strides": []}
    masks = {f"{name}_mask": 0 for name in ["begin", "end", "ellipsis", "new_axis", "shrink_axis"]}
    for place, term in enumerate(index if isinstance(index, tuple) else (index,)):
        if isinstance(term, slice):
            numbers = term.start or 0, term.stop or 0, 1 if term.step is None else term.step
            set_masks = ["begin"] * (term.start is None) + ["end"] * (term.stop is None)
        elif isinstance(term, int):
            numbers, set_masks = (term, term + 1, 1), ["shrink_axis"]
        else:
            numbers, set_masks = (0, 0, 1), ["new_axis" if term is None else "ellipsis"]
        for operand, number in zip(bounds.values(), numbers):
            operand.append(number)
        for name in set_masks:
            masks[f"{name}_mask"] |= 1 << place
    return {name: np.int64(operand) for name, operand in bounds.items()} | masks


SLICES = [
    np.s_[1],
    np.s_[-1, 2, -5],
    np.s_[1:, :-1, ::2],
    np.s_[::-1, 3:0:-2, -1::-1],
    np.s_[-100:100, 100:-100:-1],
    np.s_[2:1, 0:],
    np.s_[..., 1],
    np.s_[None, 1, ..., None, ::-3],
    np.s_[0, 0, 0, ..., None],
    np.s_[:, None, 1:2],
    np.s_[:: 2**40, : -(2**40) : -(2**40)],
    (),
]


@pytest.mark.parametrize("index", SLICES, ids=str)
def test_strided_slice(index):
    whole, keywords = x(3, 4, 5), slice_keywords(index)
    (part,) = check("StridedSlice", input=whole, **keywords)
    check("StridedSliceGrad", shape=np.int64(whole.shape), dy=part, **keywords)
    if index != ():
        check("TensorStridedSliceUpdate", input=whole, value=x(*part.shape), **keywords)


def test_strided_slice_of_strings_and_scalars():
    check("StridedSlice", input=x(3, 2, dtype=str), **slice_keywords(np.s_[::-1, 1]))
    check("StridedSlice", input=x(), **slice_keywords(np.s_[None, ...]))


def test_strided_slice_update_broadcasts():
    keywords = slice_keywords(np.s_[1:, None, ::2])
    for shape in [(), (2,), (2, 1, 1), (1, 1, 2, 1, 2)]:
        check("TensorStridedSliceUpdate", input=x(3, 4), value=x(*shape), **keywords)
    check_refused("TensorStridedSliceUpdate", input=x(3, 4), value=x(3), **keywords)


@pytest.mark.parametrize("index", [3, -4, (0, 0, 0), np.s_[::0], (..., ...)], ids=str)
def test_strided_slice_refusals(index):
    check_refused("StridedSlice", input=x(3, 4), **slice_keywords(index))


@pytest.mark.parametrize("dtype", SIZES)
def test_pad(dtype):
    paddings = [[1, 0], [0, 0], [2, 3]]
    check("Pad", input=x(2, 3, 4, dtype=dtype), paddings=paddings)
    check("PadV2", input=x(2, 3, 4, dtype=dtype), paddings=paddings, constant_values=x(dtype=dtype))


def test_pad_edge_cases():
    check("PadV2", input=x(0, 2), paddings=np.int64([[1, 1], [0, 1]]), constant_values=x())
    check("Pad", input=x(), paddings=np.zeros((0, 2), np.int32))
    check_refused("Pad", input=x(2), paddings=[[-1, 1]], match="negative")
    check_refused("Pad", input=x(2), paddings=[[1, 1], [1, 1]], match="paddings")


@pytest.mark.parametrize("mode, widest", [("REFLECT", 2), ("SYMMETRIC", 3)])
def test_mirror_pad(mode, widest):
    paddings = [[widest, 1], [0, 0], [2, widest]]
    (padded,) = check("MirrorPad", input=x(3, 2, 3), paddings=paddings, mode=mode)
    check("MirrorPadGrad", input=padded, paddings=paddings, mode=mode)
    check_refused("MirrorPad", input=x(3), paddings=[[0, widest + 1]], mode=mode, match="too wide")


@pytest.mark.parametrize("dtype", SIZES)
def test_repeating(dtype):
    check("Fill", dims=[2, 3], value=x(dtype=dtype))
    check("ZerosLike", x=x(2, 3, dtype=dtype))
    check("Tile", input=x(2, 1, 3, dtype=dtype), multiples=[3, 5, 2])
    check("BroadcastTo", input=x(3, 1, dtype=dtype), shape=[2, 3, 4])
    check("OneHot", indices=[2, 0], depth=3, on_value=x(dtype=dtype), off_value=x(dtype=dtype))
    if dtype is not str:
        check("OnesLike", x=x(2, 3, dtype=dtype))


def test_repeating_edge_cases():
    check("Fill", dims=np.int64([]), value=x())
    check("Empty", shape=[2, 3], dtype=tf.float32, init=True)
    check("Tile", input=x(2, 3), multiples=np.int64([0, 2]))
    check("Tile", input=x(*[2] * 7), multiples=[2] * 7)
    check("BroadcastTo", input=x(1), shape=[2, 0])
    check_refused("Fill", dims=[2, -1], value=x(), match="negative")
    check_refused("Tile", input=x(0), multiples=[-1], match="negative")
    check_refused("BroadcastTo", input=x(2, 3), shape=[3], match="cannot broadcast")
    check_refused("BroadcastTo", input=x(2), shape=[1], match="cannot broadcast")


@pytest.mark.parametrize("axis, dtype", [(-1, np.int32), (0, np.int64), (1, np.uint8)])
def test_one_hot(axis, dtype):
    indices = np.array([[0, 3, -1], [4, 1, 2]]).astype(dtype)
    check("OneHot", indices=indices, depth=4, on_value=5.0, off_value=-1.0, axis=axis)


def test_one_hot_refusals():
    check_refused("OneHot", indices=[0], depth=-1, on_value=1, off_value=0, match="negative")
    check_refused("OneHot", indices=[0], depth=1, on_value=1, off_value=0, axis=-2, match="axis")


@pytest.mark.parametrize("block", [2, 3])
def test_depth_blocks(block):
    (wide,) = check("DepthToSpace", input=x(2, 2, 3, 2 * block**2), block_size=block)
    check("SpaceToDepth", input=wide, block_size=block)
    check_refused("DepthToSpace", input=x(1, 2, 2, 5), block_size=block, match="multiple")
    check_refused("SpaceToDepth", input=x(1, 6, 5, 1), block_size=block, match="multiple")


@pytest.mark.parametrize(
    "shape, blocks, margins",
    [
        ((2, 4, 6, 3), [2, 3], [[0, 0], [0, 0]]),
        ((2, 5, 4, 1), [3, 2], [[4, 0], [1, 3]]),
        ((1, 1, 2), [4], [[2, 1]]),
        ((1, 3, 2, 3, 2), [2, 1, 2], [[0, 1], [1, 0], [1, 0]]),
    ],
)
def test_batch_blocks(shape, blocks, margins):
    (batch,) = check_function(lambda a, m: tf.space_to_batch(a, blocks, m), x(*shape), margins)
    check_function(lambda a: tf.batch_to_space(a, blocks, margins), x(*batch.shape), dynamic=True)


def test_square_batch_blocks():
    check("SpaceToBatch", input=x(1, 3, 4, 2), paddings=[[1, 0], [2, 0]], block_size=2)
    check("BatchToSpace", input=x(8, 2, 3, 2), crops=[[1, 0], [2, 0]], block_size=2)


@pytest.mark.parametrize(
    "op, shape, block, margins, fault",
    [
        ("SpaceToBatchND", (1, 3), 2, {"paddings": [[0, 0]]}, "divide"),
        ("SpaceToBatchND", (1, 2), 0, {"paddings": [[0, 0]]}, "positive"),
        ("BatchToSpaceND", (3, 2), 2, {"crops": [[0, 0]]}, "divide"),
        ("BatchToSpaceND", (2, 2), 2, {"crops": [[3, 2]]}, "negative"),
    ],
)
def test_batch_block_refusals(op, shape, block, margins, fault):
    keywords = dict(input=x(*shape), block_shape=[block], **margins)
    # A graph whose block_shape has no known rank is refused whatever its values, so run it eagerly.
    with pytest.raises(tf.errors.InvalidArgumentError):
        getattr(tf.raw_ops, op)(**keywords)
    check_refused(op, match=fault, **keywords)


def test_reverse():
    for axis in [[], [0], [-1, 1]]:
        check("ReverseV2", tensor=x(2, 3, 4), axis=np.int32(axis))
    check("Reverse", tensor=x(2, 3, dtype=str), dims=[True, False])
    check_refused("ReverseV2", tensor=x(2, 3), axis=[1, -1], match="twice")


def test_reverse_sequence():
    lengths = np.int64([0, 4, 2])
    check("ReverseSequence", input=x(3, 4, 2), seq_lengths=lengths, seq_dim=1)
    check("ReverseSequence", input=x(4, 2, 3), seq_lengths=lengths, seq_dim=0, batch_dim=2)
    check_refused("ReverseSequence", input=x(3, 3), seq_lengths=lengths, seq_dim=1, match="= 4")


def test_roll():
    for shift, axis in [(1, 0), (-7, -1), ([1, 2, 3], [0, 2, 2]), ([3, 1], [0, 1])]:
        check("Roll", input=x(3, 4, 6), shift=shift, axis=axis)
    check_refused("Roll", input=x(3), shift=1, axis=1, match="axis 1")


def test_diagonals():
    check("Diag", diagonal=x(2, 3))
    check("DiagPart", input=x(2, 3, 2, 3, dtype=np.int64))
    check_refused("DiagPart", input=x(2, 3), match="differ")


def test_bitcast():
    for dtype in [tf.uint8, tf.uint32, tf.int64]:
        check("Bitcast", input=x(3, 2), type=dtype)
    check_refused("Bitcast", input=x(3), type=tf.int64, match="last axis")


def test_shape_arithmetic_over_an_unknown_batch():
    def model(a):
        batch, *rest = tf.unstack(tf.shape(a))
        flat = tf.reshape(a, tf.stack([batch, -1]))
        ones = tf.ones(tf.concat([tf.shape(a)[:1], [2]], 0))
        tiled = tf.tile(a[:1, ::-1], [batch, 1, 2])
        return tf.concat([flat, ones], -1), tiled[:batch, :, : rest[1]], tf.size(a)

    check_function(model, x(3, 2, 4), dynamic=True)
