"""Values on their way in and out."""

import gc
import pickle
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tufa

DTYPES = {
    **{name.upper(): name for name in "bool int8 int16 int32 int64 complex64 complex128".split()},
    **{name.upper(): name for name in "uint8 uint16 uint32 uint64".split()},
    **{"HALF": "float16", "FLOAT": "float32", "DOUBLE": "float64", "QINT8": "int8"},
    "QUINT16": "uint16",
}
NUMBERS = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def through(model, value):
    return tufa.load(model)(x=value)["y:0"]


@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_and_rank(echo, name):
    model = tufa.load(echo(name))
    for x in [NUMBERS, np.array(1), np.zeros((3, 0))]:
        x = x.astype(DTYPES[name])
        assert_array_equal(model(x)["y:0"], x, strict=True)


def test_bfloat16_comes_out_as_float32(echo):
    x = np.array([1.5, -3e38, np.inf, np.nan], ml_dtypes.bfloat16)
    assert_array_equal(through(echo("BFLOAT16"), x), x.astype(np.float32), strict=True)


def misaligned(x):
    return np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        misaligned,
        memoryview,
        np.ndarray.tolist,
        list,
        lambda x: x.repeat(2, axis=2)[..., ::2],
        lambda x: x.view(np.recarray),
        lambda x: pickle.loads(pickle.dumps(x)),
        *(lambda x, t=t: x.astype(t) for t in [">f4", "f8", np.longlong, np.longdouble, object]),
    ],
)
def test_any_form_of_the_same_numbers(echo, form):
    assert_array_equal(through(echo(), form(NUMBERS)), NUMBERS, strict=True)


@pytest.mark.parametrize(
    "dtype, value, message",
    [
        ("INT32", [1, 2.5], "element 1 is 2.5, but int32 needs a whole number"),
        ("UINT8", 256, "out of range for uint8"),
        ("FLOAT", [1.0, None], "needs numbers, but has None"),
        ("FLOAT", "1.5", "needs numbers, but has .*'1.5'"),
        ("FLOAT", np.array(["1"], object), "needs numbers"),
        ("FLOAT", np.datetime64("2020"), "needs numbers, but has datetime64"),
        ("FLOAT", [[1], [1, 2]], "inhomogeneous"),
        ("FLOAT", np.ma.array([1.0, 2.0], mask=[0, 1]), "masked"),
        ("STRING", ["a", 7], "element 1 is 7, and not a string"),
        ("STRING", np.array(["a", None], object), "element 1 is None"),
        ("STRING", np.zeros(2), "not a string"),
    ],
)
def test_a_value_that_would_change_is_refused(echo, dtype, value, message):
    with pytest.raises(tufa.InvalidArgumentError, match=f'input "x:0": .*{message}'):
        through(echo(dtype), value)


def test_strings(echo):
    model = tufa.load(echo("STRING"))
    texts = [["", "naïve"], ["a\0b", "☃"]]
    encoded = np.char.encode(texts).astype(object)
    for value in [texts, np.array(texts), np.char.encode(texts), encoded, encoded.T.copy().T]:
        assert_array_equal(model(value)["y:0"], encoded, strict=True)
    assert model("one")["y:0"].item() == b"one"
    assert model([b"\xff\0", bytearray(b"z")])["y:0"].tolist() == [b"\xff\0", b"z"]
    assert model([])["y:0"].shape == (0,)
    with pytest.raises(UnicodeEncodeError):
        model(["\ud800"])


def test_python_allocates_nothing_for_large_arrays(echo):
    model, x = tufa.load(echo()), np.ones(1 << 20, np.float32)
    tracemalloc.start()
    y = model(x=x)["y:0"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 100 and not y.flags.owndata and not np.shares_memory(x, y)


def test_outputs_are_the_callers_to_change_and_keep(graph):
    value = "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: 3 }"
    constant = f'attr {{ key: "value" value {{ {value} }} }}'
    dtype = 'attr { key: "dtype" value { type: DT_FLOAT } }'
    nodes = [("n", "Neg", "x"), ("a", "Identity", "n"), ("b", "Identity", "n")]
    model = tufa.load(graph({"x": "FLOAT"}, ("c", "Const", constant, dtype), *nodes))
    first = model([1, 2])
    first["a:0"] *= 10
    first["c:0"] *= 10
    assert model([5, 6])["c:0"].tolist() == [3, 3]
    del model
    gc.collect()
    assert [first[f"{key}:0"].tolist() for key in "abc"] == [[-10, -20], [-1, -2], [30, 30]]


def test_no_reference_is_kept(graph):
    model = tufa.load(graph({"s": "STRING", "x": ("FLOAT", [1])}, ("y", "Identity", "s")))
    text = "".join(["not", "interned"])
    s, good, bad = np.array([text], object), np.zeros(1, np.float32), np.zeros(2, np.float32)
    watched = [text, s, good, bad, s.dtype, good.dtype]
    model(s=s, x=good)
    before = list(map(sys.getrefcount, watched))
    for names in 10 * [("s", "x"), ("s:0", "x:0")]:
        model(dict(zip(names, [s, good])))
        try:
            model(dict(zip(names, [s, bad])))
        except tufa.Error:
            continue
    assert list(map(sys.getrefcount, watched)) == before
