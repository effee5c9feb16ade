"""Random ops, which must give TensorFlow's very numbers."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check, check_function, check_refused, random_array
from oracle.graphs import run_graph

FLOATS = ["float16", "bfloat16", "float32", "float64"]
SHAPE = np.int32([3, 91])
EXACT = {"rtol": 0, "atol": 0}

NODE = {"seed": -7, "seed2": 2**40, "calls": 3}
SEED = {"seed": np.int32([-1, 2])}
KEY = {"key": np.uint64([2**63 + 5]), "counter": np.uint64([2**64 - 3, 9]), "alg": 1}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "op, source",
    [
        ("RandomUniform", NODE),
        ("RandomStandardNormal", NODE),
        ("TruncatedNormal", NODE),
        ("StatelessRandomUniform", SEED),
        ("StatelessRandomNormal", SEED),
        ("StatelessTruncatedNormal", SEED),
        ("StatelessRandomUniformV2", KEY),
        ("StatelessRandomNormalV2", KEY),
        ("StatelessTruncatedNormalV2", KEY),
    ],
)
def test_reals(op, source, dtype):
    check(op, shape=SHAPE, dtype=dtype, **source, **EXACT)


@pytest.mark.parametrize("shape", [[], [0, 3], [1]])
def test_small_shapes(shape):
    check("TruncatedNormal", shape=np.int64(shape), dtype="float32", **NODE, **EXACT)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize(
    "op, source",
    [
        ("RandomUniformInt", NODE),
        ("StatelessRandomUniformInt", SEED),
        ("StatelessRandomUniformIntV2", KEY),
    ],
)
def test_integers_in_a_range(op, source, dtype):
    for low, high in np.array([[-3, 10], [np.iinfo(dtype).min, np.iinfo(dtype).max]], dtype):
        check(op, shape=SHAPE, minval=low, maxval=high, **source)
    source = {name: value for name, value in source.items() if name != "calls"}
    check(op, shape=np.int32([0]), minval=high, maxval=low, **source)
    check_refused(op, shape=SHAPE, minval=high, maxval=high, **source, match="minval")


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64"])
def test_integers_of_any_value(dtype):
    check("StatelessRandomUniformFullInt", shape=SHAPE, dtype=dtype, **SEED)
    check("StatelessRandomUniformFullIntV2", shape=SHAPE, dtype=dtype, **KEY)


def test_keys_and_counters():
    check("StatelessRandomGetKeyCounter", **SEED)
    check("StatelessRandomGetKeyCounterAlg", seed=np.int64([2**50, -9]))
    check("StatelessRandomGetAlg")


def test_refusals():
    check_refused("RandomUniform", shape=np.int32([-1]), dtype="float32")
    check_refused("StatelessRandomUniform", shape=SHAPE, seed=np.int32([1, 2, 3]), match="seed")
    check_refused("StatelessRandomUniformV2", shape=SHAPE, **KEY | {"alg": 2}, match="Philox")
    check_refused("Multinomial", logits=np.zeros([2, 0], "float32"), num_samples=1, match="class")


@pytest.mark.parametrize(
    "value",
    [
        np.arange(50),
        random_array([6, 2, 3], "float32"),
        np.array([b"a", b"b", b"c"], object),
        np.int32(1),
        np.zeros([4, 0]),
    ],
)
def test_shuffle(value):
    check("RandomShuffle", value=value, **NODE)
    check("StatelessShuffle", value=value, **KEY)


@pytest.mark.parametrize("dtype", FLOATS)
def test_multinomial(dtype):
    logits = random_array([3, 7], dtype, -2, 2)
    logits[1, 2:5] = [-np.inf, np.nan, np.inf]
    check("Multinomial", logits=logits, num_samples=9, **NODE)
    check("Multinomial", logits=logits, num_samples=0, **NODE)
    check("StatelessMultinomial", logits=logits, num_samples=5, output_dtype="int32", **SEED)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_gamma(dtype):
    alpha = np.array([[0.2, 1], [1.5, 300]], dtype)
    check("RandomGamma", shape=np.int32([50]), alpha=alpha, **NODE)
    check("StatelessRandomGammaV2", shape=np.int32([50, 2, 2]), alpha=alpha, **SEED)
    check("StatelessRandomGammaV3", shape=np.int32([50, 2, 2]), alpha=alpha, **KEY)
    check_refused("StatelessRandomGammaV2", shape=SHAPE, alpha=alpha, **SEED, match="must end in")


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
def test_poisson(dtype):
    rate = np.float32([0, 0.5, 9.9, 10, 4000])
    check("RandomPoissonV2", shape=np.int32([4, 50]), rate=rate, dtype=dtype, **NODE, **EXACT)
    check("StatelessRandomPoisson", shape=np.int32([9, 5]), lam=rate, dtype=dtype, **SEED, **EXACT)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_binomial(dtype):
    counts = np.array([[0], [7], [100], [1e6]], dtype)
    probs = np.array([0, 0.1, 0.5, 0.9, 1, np.nan], dtype)
    options = {"counts": counts, "probs": probs, "dtype": dtype, **SEED, **EXACT}
    check("StatelessRandomBinomial", shape=np.int32([60, 4, 6]), **options)


def test_parameter_that_lets_nothing_be_drawn_is_refused():
    """TensorFlow never returns from this."""
    with tf.Graph().as_default() as graph:
        drawn = tf.random.stateless_poisson([2], [1, 2], np.nan)
    with pytest.raises(TufaError, match="nothing can be drawn"):
        run_graph(graph.as_graph_def(), {}, [drawn.name])


def test_generator():
    generator = tf.random.Generator.from_state([-300, 7, 9], "philox")

    def draw(shape):
        generator.skip(3)
        drawn = [generator.normal(shape), generator.uniform(shape, 1, 9, tf.int32)]
        return [*drawn, generator.make_seeds(2), generator.state + 0]

    check_function(draw, SHAPE, calls=2)


def test_stateful_ops():
    state = tf.Variable(np.int64([-300, 7, 9]))
    raw = tf.raw_ops

    def draw(shape):
        source = {"resource": state.handle, "algorithm": 1}
        raw.RngSkip(**source, delta=5)
        return [
            raw.StatefulUniform(**source, shape=shape),
            raw.StatefulStandardNormalV2(**source, shape=shape, dtype=tf.float64),
            raw.StatefulTruncatedNormal(**source, shape=shape),
            raw.StatefulUniformFullInt(**source, shape=shape),
            raw.StatefulUniformInt(**source, shape=shape, minval=-5, maxval=5),
            raw.StatefulRandomBinomial(**source, shape=[5, 2], counts=[9.0, 90.0], probs=0.3),
            state + 0,
        ]

    check_function(draw, SHAPE, calls=2, **EXACT)


def test_unseeded_ops_differ_between_nodes_calls_and_loads():
    with tf.Graph().as_default() as graph:
        names = [tf.random.uniform([4], 0, 2**62, tf.int64).name for _ in range(2)]
    calls = [call for _ in range(2) for call in run_graph(graph.as_graph_def(), {}, names, calls=2)]
    assert len(np.unique([call[name] for call in calls for name in names])) == 32
