"""Seeded random graphs, with fan-out, control flow and shapes that depend on data.

A graph is a list of steps over a growing pool of float32 values. Each step is first tried eagerly,
and kept only if TensorFlow accepts it and its result is small and tame. Ops that jump, such as
floor and comparisons, see only exact values, so that rounding cannot excuse a different answer.
"""

import functools
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

LARGEST_VALUE, LARGEST_SIZE, LARGEST_RANK = 32, 1500, 5
GRID = 256  # an exact value is a multiple of one over this

# Values reach 32, and their rounding errors pass through up to 16 further steps.
TOLERANCE = {"rtol": 1e-4, "atol": 1e-4}


@dataclass
class Kind:
    make: Callable  # (rng, shape of the first operand) -> a function of `arity` tensors
    arity: int
    needs_exact: bool
    keeps_exact: bool


KINDS = []


def kind(arity=1, needs_exact=False, keeps_exact=False, weight=1):
    def register(make):
        KINDS.extend([Kind(make, arity, needs_exact, keeps_exact)] * weight)

    return register


def constant(rng, shape, low=-1, high=1):
    values = [rng.randint(8 * low, 8 * high) / 8 for _ in range(int(np.prod(shape)))]
    return np.array(values, np.float32).reshape(shape)


def broadcasting(rng, shape, **bounds):
    tail = shape[rng.randint(0, len(shape)) :]
    return constant(rng, [rng.choice([1, n, n]) for n in tail], **bounds)


def any_axis(rng, shape):
    return rng.randrange(-len(shape), len(shape))


def floats(x):
    return tf.cast(x, tf.float32)


def whole(x):
    return tf.cast(x * 4, tf.int32)


SMOOTH = [
    *(tf.tanh, tf.sigmoid, tf.sin, tf.cos, tf.atan, tf.asinh, tf.math.erf, tf.math.erfc),
    *(tf.nn.elu, tf.nn.selu, tf.nn.softplus, tf.nn.softsign, tf.nn.silu, tf.nn.leaky_relu),
    *(tf.nn.softmax, tf.nn.log_softmax, tf.nn.gelu, lambda x: tf.nn.gelu(x, approximate=True)),
    lambda x: x * tf.nn.relu6(x + 3) / 6,
    lambda x: tf.nn.relu(x) - 0.25 * tf.nn.relu(-x),
]
OF_POSITIVES = [tf.sqrt, tf.math.rsqrt, tf.math.log, tf.math.log1p, tf.math.reciprocal]
OF_FRACTIONS = [tf.exp, tf.math.expm1, tf.tan, tf.asin, tf.acos, tf.atanh, tf.sinh, tf.cosh]
PIECEWISE = [tf.abs, tf.negative, tf.nn.relu, tf.nn.relu6, tf.identity, tf.stop_gradient]
ARITHMETIC = [tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum]
COMPARISONS = [tf.less, tf.less_equal, tf.greater, tf.greater_equal, tf.equal, tf.not_equal]
OF_INTEGERS = [tf.math.floordiv, tf.math.floormod, tf.truncatediv, tf.bitwise.bitwise_xor]


@kind(weight=2)
def smooth(rng, shape):
    return rng.choice(SMOOTH)


@kind()
def within_domain(rng, shape):
    f, g = rng.choice(OF_POSITIVES), rng.choice(OF_FRACTIONS)
    return rng.choice([lambda x: f(tf.square(x) + 1), lambda x: g(tf.sin(x) / 2)])


@kind(keeps_exact=True, weight=2)
def piecewise(rng, shape):
    return rng.choice(PIECEWISE)


@kind(arity=2, keeps_exact=True, weight=4)
def arithmetic(rng, shape):
    return rng.choice([*ARITHMETIC, tf.math.squared_difference, lambda x, y: tf.add_n([x, y])])


@kind(keeps_exact=True, weight=4)
def with_constant(rng, shape):
    f = rng.choice(ARITHMETIC)
    c = rng.choice([0.0, 1.0, *[broadcasting(rng, shape, low=-2, high=2)] * 4])
    return rng.choice([lambda x: f(x, c), lambda x: f(c, x)])


@kind()
def divide(rng, shape):
    c = broadcasting(rng, shape, low=1, high=4)
    return lambda x: x / c


@kind(needs_exact=True, keeps_exact=True)
def jump(rng, shape):
    f, g, axis = rng.choice(OF_INTEGERS), rng.choice([tf.argmax, tf.argmin]), any_axis(rng, shape)
    choices = [lambda x: floats(f(whole(x), 3)), lambda x: floats(g(x, axis))]
    return rng.choice([tf.floor, tf.math.ceil, tf.round, tf.sign, *choices])


@kind(arity=2, needs_exact=True, keeps_exact=True)
def select(rng, shape):
    compare, join = rng.choice(COMPARISONS), rng.choice([tf.logical_and, tf.logical_or])
    return lambda x, y: tf.where(join(compare(x, y), ~(x > 0)), x, y)


@kind(needs_exact=True, keeps_exact=True)
def sized_by_data(rng, shape):
    return rng.choice(
        [
            lambda x: tf.boolean_mask(tf.reshape(x, [-1]), tf.reshape(x > 0, [-1])),
            lambda x: tf.unique(tf.reshape(x, [-1]))[0],
            lambda x: tf.tile(
                x[None], tf.pad([whole(tf.reduce_max(x)) % 2], [[0, len(shape)]]) + 1
            ),
            lambda x: floats(tf.one_hot(whole(x) % 3, 3)),
        ]
    )


@kind(keeps_exact=True)
def casts(rng, shape):
    return lambda x: floats(tf.cast(x, tf.float64))


@kind(weight=2)
def reduce(rng, shape):
    f = rng.choice([tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min])
    axes, keep = rng.sample(range(len(shape)), rng.randint(1, len(shape))), rng.random() < 0.7
    return rng.choice([lambda x: f(x, axes, keep), lambda x: tf.cumsum(x, axes[0], keep)])


@kind(keeps_exact=True, weight=3)
def transpose(rng, shape):
    perm = rng.sample(range(len(shape)), len(shape))
    return rng.choice([lambda x: tf.transpose(x, perm), tf.linalg.matrix_transpose])


@kind(keeps_exact=True, weight=3)
def reshape(rng, shape):
    axis = rng.randrange(len(shape) + 1)
    return rng.choice(
        [
            lambda x: tf.expand_dims(x, axis),
            lambda x: tf.squeeze(x, axis),
            lambda x: tf.reshape(x, [-1, shape[-1]]),
            lambda x: tf.reshape(x, [tf.shape(x)[0], tf.reduce_prod(tf.shape(x)[1:])]),
            lambda x: tf.reshape(x, tf.concat([tf.shape(x)[:axis], [-1]], 0)),
            lambda x: tf.reshape(x, tf.reverse(tf.shape(x), [0])),
        ]
    )


@kind(keeps_exact=True, weight=3)
def move(rng, shape):
    axis = any_axis(rng, shape) % len(shape)
    parts = [slice(None), slice(None), slice(1, None), slice(None, -1), slice(None, None, -2)]
    index = tuple(rng.choice(parts) for _ in shape)
    pads, mode = [[rng.randint(0, 1), rng.randint(0, 1)] for _ in shape], rng.random() < 0.7
    rows, times = [rng.randrange(shape[axis]) for _ in range(3)], [p[0] + 1 for p in pads]
    return rng.choice(
        [
            lambda x: x[index],
            lambda x: tf.pad(x, pads, "CONSTANT" if mode else "SYMMETRIC"),
            lambda x: tf.gather(x, rows, axis=axis),
            lambda x: tf.tile(x, times),
            lambda x: tf.reverse(x, [axis]),
            lambda x: tf.roll(x, 1, axis),
            lambda x: tf.subtract(*tf.split(x, 2, axis)),
            lambda x: tf.unstack(x, shape[axis], axis)[-1],
            lambda x: tf.nn.depth_to_space(x, 2),
            lambda x: tf.nn.space_to_depth(x, 2),
        ]
    )


@kind(arity=2, keeps_exact=True, weight=2)
def join(rng, shape):
    f, axis = rng.choice([tf.concat, tf.stack]), any_axis(rng, shape)
    return rng.choice(
        [
            lambda x, y: f([x, y], axis),
            lambda x, y: tf.broadcast_to(x, tf.shape(y)),
            lambda x, y: x + tf.fill(tf.shape(y), 0.5) - tf.ones_like(x),
        ]
    )


@kind(arity=2)
def product(rng, shape):
    return rng.choice([tf.matmul, lambda x, y: tf.matmul(x, y, transpose_b=True)])


@kind(weight=2)
def dense(rng, shape):
    units = rng.choice([1, 3, 8, 19])
    w, bias = constant(rng, [shape[-1], units]) / shape[-1], constant(rng, [units])
    f = rng.choice([tf.matmul, lambda x, w: tf.einsum("...i,ij->...j", x, w)])
    return lambda x: tf.nn.bias_add(f(x, w), bias)


def window(rng):
    """The strides and padding, and a Pad to go before."""
    pads = [[0, 0], *([rng.randint(0, 1), rng.randint(0, 1)] for _ in range(2)), [0, 0]]
    pad = rng.choice([tf.identity, lambda x: tf.pad(x, pads)])
    return [1, *[rng.choice([1, 1, 2])] * 2, 1], rng.choice(["SAME", "VALID"]), pad


@kind(weight=4)
def convolution(rng, shape):
    strides, padding, pad = window(rng)
    f, most = rng.choice([(tf.nn.conv2d, 9), (tf.nn.depthwise_conv2d, 2)])
    w = constant(rng, [rng.randint(1, 3), rng.randint(1, 3), shape[-1], rng.randint(1, most)]) / 4
    dilated = [lambda x: tf.nn.atrous_conv2d(x, w, 2, padding)]
    return rng.choice([lambda x: f(pad(x), w, strides, padding)] * 4 + dilated)


@kind(weight=1)
def subsampled_block(rng, shape):
    size, stride = rng.randint(1, 3), rng.randint(2, 3)
    w, v = (constant(rng, [n, n, shape[-1], shape[-1]]) / 4 for n in (size, 1))

    def block(x):
        y = x + tf.nn.conv2d(tf.nn.relu(tf.nn.conv2d(x, w, 1, "SAME")), v, 1, "VALID")
        return tf.nn.conv2d(y, v, stride, "SAME") + tf.nn.max_pool2d(y, 1, stride, "VALID")

    return block


@kind(weight=2)
def pool(rng, shape):
    strides, padding, pad = window(rng)
    f, size = rng.choice([tf.nn.max_pool2d, tf.nn.avg_pool2d]), rng.randint(1, 3)
    before = rng.choice([tf.identity, tf.nn.relu])
    return lambda x: f(pad(before(x)), size, strides, padding)


@kind(weight=2)
def batch_norm(rng, shape):
    layout = rng.choice(["NHWC", "NCHW"])
    channels = [dict(zip(layout, shape, strict=True))["C"]]
    statistics = [constant(rng, channels) for _ in range(3)] + [constant(rng, channels, 1, 2)]
    norm = tf.compat.v1.nn.fused_batch_norm
    return lambda x: norm(x, *statistics, data_format=layout, is_training=False)[0]


@kind(weight=2)
def norm(rng, shape):
    axes = rng.choice([[-1], [-1], [-2, -1], [any_axis(rng, shape)]])
    gain, offset = broadcasting(rng, shape), broadcasting(rng, shape)

    def layer(x):
        return tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keepdims=True), offset, gain, 1)

    def rms(x):
        return x / tf.sqrt(tf.reduce_mean(x * x, axes, keepdims=True) + 1) * gain

    return rng.choice([layer, rms])


@kind(arity=2, weight=2)
def attention(rng, shape):
    scale, bias = rng.choice([1, 0.125]), constant(rng, [*shape[-2:-1], 1])
    return lambda x, y: tf.nn.softmax(tf.matmul(tf.tanh(x), y, False, True) * scale + bias) @ y


@kind()
def through_channels_first(rng, shape):
    f = rng.choice(PIECEWISE + SMOOTH)
    return lambda x: tf.transpose(f(tf.transpose(x, [0, 3, 1, 2])) * 0.5, [0, 2, 3, 1])


@dataclass
class Value:
    tensor: tf.Tensor
    exact: bool


def run(steps, pool):
    pool = list(pool)
    for function, operands in steps:
        pool.append(function(*(pool[i] for i in operands)))
    return pool


@kind(needs_exact=True, keeps_exact=True)
def lookup_from_either_end(rng, shape):
    table = constant(rng, [4])

    def function(x):
        i = whole(x) % 8 - 4
        return tf.gather(table, tf.where(i < 0, i + 4, i))

    return function


@kind(weight=2)
def recurrence(rng, shape):
    """A cell over the first axis, as Keras or as TF1 writes it."""
    width, joined = shape[-1], rng.random() < 0.5
    w, bias = constant(rng, [2 * width, width]) / width, constant(rng, [width])

    def cell(h, x):
        return tf.tanh((tf.concat([x, h], 1) @ w if joined else x @ w[:width] + h) + bias)

    def function(x):
        steps = tf.reshape(x, [tf.shape(x)[0], -1, width])
        return tf.reshape(tf.scan(cell, steps, steps[0]), tf.shape(x))

    return function


def region(rng, pool, depth):
    """Maps the pool to a value of the shape of its last, through steps of its own."""
    steps = grow(rng, list(pool), rng.randint(1, 3), depth + 1)

    def function(*values):
        x, y = values[-1], run(steps, values)[-1]
        same = steps and run_shape == pool[-1].tensor.shape
        return tf.reshape(tf.tanh(x + (y if same else tf.reduce_mean(y))) / 2, tf.shape(x))

    run_shape = run(steps, [value.tensor for value in pool])[-1].shape
    return function


def control_flow(rng, operands, depth):
    """A function of three values. The first, which is exact, steers; the last is carried."""
    seen = [*operands[:-1], Value(operands[-1].tensor, exact=False)]
    bodies = [region(rng, seen, depth) for _ in range(3)]
    fixed = rng.choice([None, None, None, 0, 2])

    def steer(x):
        return whole(tf.reduce_max(x)) % 4 if fixed is None else tf.identity(fixed)

    def branches(*values):
        return [functools.partial(body, *values) for body in bodies]

    def cond(*values):
        return tf.cond(steer(values[0]) > 1, *branches(*values)[:2])

    def case(*values):
        return tf.switch_case(steer(values[0]), branches(*values))

    def loop(key, other, x):
        def body(i, x, unused, history):
            x = tf.ensure_shape(bodies[0](key, other, x), x.shape)
            return i + 1, x, unused * 2, history.write(i + 1, x)

        count = steer(key)
        history = tf.TensorArray(tf.float32, count + 1, clear_after_read=False).write(0, x)
        _, x, _, history = tf.while_loop(lambda i, *_: i < count, body, (0, x, other, history))
        return history.stack() if keeps_history else x

    def call(*values):
        return tf.function(bodies[0], autograph=False)(*values)

    keeps_history = rng.random() < 0.3
    return rng.choice([cond, case, loop, loop, call])


def propose(rng, pool, depth):
    """A step, and whether it keeps exact values exact."""

    def pick(needs_exact):
        allowed = [i for i, value in enumerate(pool) if value.exact or not needs_exact]
        return rng.choice(allowed + allowed[-2:] * 4)

    if depth < 2 and rng.random() < 0.05:
        operands = [pick(True), pick(False), pick(False)]
        return control_flow(rng, [pool[i] for i in operands], depth), operands, False
    chosen = rng.choice(KINDS)
    operands = [pick(chosen.needs_exact) for _ in range(chosen.arity)]
    return chosen.make(rng, list(pool[operands[0]].tensor.shape)), operands, chosen.keeps_exact


def grow(rng, pool, count, depth=0):
    """Adds `count` values to the pool, and returns the steps that make them."""
    steps = []
    while len(steps) < count:
        try:
            function, operands, keeps_exact = propose(rng, pool, depth)
            result = function(*(pool[i].tensor for i in operands))
        except (tf.errors.OpError, ValueError, IndexError):
            continue
        array = result.numpy()
        tame = np.all(np.abs(array) <= LARGEST_VALUE)
        if tame and 0 < array.size <= LARGEST_SIZE and array.ndim <= LARGEST_RANK:
            exact = keeps_exact and all(pool[i].exact for i in operands)
            pool.append(Value(result, exact and not np.any(array * GRID % 1)))
            steps.append((function, operands))
    return steps


def random_graph(seed):
    """Returns a function and its arguments."""
    rng = random.Random(seed)
    image = [rng.randint(1, 2), rng.randint(2, 7), rng.randint(2, 7), rng.choice([1, 3, 4, 9])]
    shapes = [image[rng.randint(0, 3) :], image]
    args = [constant(rng, shape, -2, 2) for shape in shapes]
    pool = [Value(tf.constant(arg), exact=True) for arg in args]
    steps = grow(rng, pool, rng.randint(4, 16))
    used = {i for _, operands in steps for i in operands}
    results = [i for i in range(len(args), len(pool)) if i not in used or rng.random() < 0.1]

    def function(*inputs):
        values = run(steps, inputs)
        return [values[i] for i in results]

    return function, args


def traced(seed):
    """The concrete function, its GraphDef, feeds and fetches. Odd seeds leave dimensions open."""
    function, args = random_graph(seed)
    specs = [
        tf.TensorSpec([None] * (x.ndim - 1) + [x.shape[-1]] if seed % 2 else x.shape) for x in args
    ]
    concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
    feeds = {tensor.name: arg for tensor, arg in zip(concrete.inputs, args, strict=True)}
    return concrete, concrete.graph.as_graph_def(), feeds, [t.name for t in concrete.outputs]
