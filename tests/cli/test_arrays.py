"""Files that numpy wrote go in, and numpy reads what comes out."""

import io
import os
import resource
import zipfile
from pathlib import Path

import numpy as np
import pytest

from oracle.cli import assert_fails, tufa

DTYPES = {
    "HALF": "f2",
    "FLOAT": "f4",
    "DOUBLE": "f8",
    "COMPLEX64": "c8",
    "COMPLEX128": "c16",
    "BOOL": "b1",
    "STRING": "S3",
    **{f"INT{8 * size}": f"i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"u{size}" for size in (1, 2, 4, 8)},
}
CUBE = np.arange(24).reshape(2, 3, 4) * 5


def through(model, array):
    np.save("x.npy", array)
    tufa("run", model, "--input", "x.npy", "--output", "y.npy")
    return np.load("y.npy")


def assert_identical(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("order, layout", ["<C", ">F"])
@pytest.mark.parametrize("name, dtype", DTYPES.items())
def test_every_dtype(echo, name, dtype, order, layout):
    array = (CUBE * (1 + 2j) if dtype[0] == "c" else CUBE).astype(dtype)
    assert_identical(through(echo(name), array.astype(order + dtype, layout)), array)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 0, 2), (1,) * 10])
def test_shapes(echo, shape):
    array = np.ones(shape, np.float32)
    assert_identical(through(echo(), array), array)


@pytest.mark.parametrize("dtype", ["<U4", ">U4"])
def test_unicode_becomes_utf8(echo, dtype):
    words = ["", "a\0b", "né", "日本", "🪨"]
    assert through(echo("STRING"), np.array(words, dtype)).tolist() == [w.encode() for w in words]


@pytest.mark.parametrize("name, stored", [("BFLOAT16", "f4"), ("QINT8", "i1"), ("QINT32", "i4")])
def test_dtypes_that_numpy_lacks(echo, name, stored):
    assert_identical(through(echo(name), CUBE.astype(stored)), CUBE.astype(stored))


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_npy_versions(echo, version):
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, np.float32([1, 2]), version)
    assert "[1, 2]" in tufa("run", echo(), "--inputs", "x.npy").stdout


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(subtract, save, zip64, monkeypatch):
    a, b = np.arange(4000, dtype="f4").reshape(-1, 2), np.float32([1, 2])
    with monkeypatch.context() as patch:
        if zip64:
            patch.setattr(zipfile, "ZIP64_LIMIT", 100)
        save("in.npz", **{"a:0": a, "b": b})
    tufa("run", subtract, "--inputs", "in.npz", "--fetch", "y", "--fetch=b:0", "--output=out.npz")
    outputs = np.load("out.npz")
    assert list(outputs) == ["y", "b:0"]
    assert_identical(outputs["y"], a - b)
    assert_identical(outputs["b:0"], b)


def test_archive_to_a_pipe(echo):
    np.save("x.npy", [1, 2])
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        tufa("run", echo(), "--input", "x.npy", "--output", "pipe")
        assert np.load(io.BytesIO(pipe.read()))["y:0"].tolist() == [1, 2]


def test_empty_archive(subtract):
    np.savez("in.npz")
    assert_fails("run", subtract, "--inputs", "in.npz", saying=["is missing"])


@pytest.mark.parametrize(
    "array, saying",
    [
        (np.array(["a"], object), ["Python objects", 'astype("S")']),
        (np.zeros(1, "f4,i4"), ["records"]),
        (np.zeros(1, "M8[s]"), ["M8[s]"]),
        (np.zeros((1,) * 11), ["10"]),
        (np.uint32([0xD800]).view("U1"), ["U+D800"]),
    ],
)
def test_arrays_that_cannot_be_fed(echo, array, saying):
    np.savez("in.npz", x=array)
    assert_fails("run", echo(), "--inputs", "in.npz", saying=["in.npz", '"x"', *saying])


@pytest.mark.parametrize("shape", [(2**40,), (2**62, 4), (-1,)])
def test_header_that_promises_too_much(echo, shape):
    with open("x.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
    assert_fails("run", echo(), "--input", "x.npy", saying=["x.npy"])


def test_bad_checksum(echo):
    np.savez("in.npz", x=np.array(b"marker"))
    path = Path("in.npz")
    path.write_bytes(path.read_bytes().replace(b"marker", b"market"))
    assert_fails("run", echo("STRING"), "--inputs", path, saying=[path, "checksum"])


def test_file_of_another_format(echo):
    Path("x.npy").write_text("1,2\n")
    assert_fails("run", echo(), "--input", "x.npy", saying=["x.npy", "numpy.save"])


@pytest.mark.parametrize("output", ["y.npy", "y.npz"])
def test_failed_write_leaves_the_old_file(echo, output):
    model = echo()
    np.save("x.npy", np.zeros(10000, "f4"))
    Path(output).write_text("old")
    before = sorted(os.listdir())

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    words = ["run", model, "--input", "x.npy", "--output", output]
    assert_fails(*words, saying=[output, "too large"], preexec_fn=limit)
    assert Path(output).read_text() == "old" and sorted(os.listdir()) == before


def test_output_keeps_link_and_mode(echo):
    Path("real").touch(0o600)
    Path("y.npy").symlink_to("real")
    assert through(echo(), np.float32(3)) == 3
    assert Path("y.npy").is_symlink() and Path("real").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "flags, saying",
    [
        (["--output", "absent/y.npz"], ["absent/y.npz", "No such file"]),
        (["--output", "./"], ["directory"]),
        (["--output", "y.npy", "--fetch", "x", "--fetch", "y"], ["there are 2", ".npz"]),
    ],
)
def test_outputs_that_cannot_be_written(echo, flags, saying):
    np.save("x.npy", 1.0)
    assert_fails("run", echo(), "--input", "x=x.npy", *flags, saying=saying)


def test_warning_when_numpy_would_drop_bytes(graph):
    value = r'attr { key: "value" value { tensor { dtype: DT_STRING string_val: "a\0" } } }'
    done = tufa("run", graph({}, ("y", "Const", value)), "--output", "y.npy")
    assert "NUL" in done.stderr
