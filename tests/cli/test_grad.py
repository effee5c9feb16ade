import numpy as np
import pytest

from oracle.cli import assert_fails, tufa


@pytest.fixture
def product(graph):
    np.savez("in.npz", a=np.float32([[1, 2], [3, 4]]), b=np.float32([5, 6]), n=np.int32(1))
    return graph(
        {"a": ("FLOAT", [-1, 2]), "b": ("FLOAT", [2]), "n": "INT32"},
        ("y", "Mul", "a", "b"),
        ("held", "StopGradient", "y"),
        ("forbidden", "PreventGradient", "y"),
        ("rest", "TruncateMod", "y", "b"),
        ("m", "Neg", "n"),
    )


def gradients(model, *flags):
    tufa("grad", model, "--inputs", "in.npz", "--output", "out.npz", *flags)
    return {key: array.tolist() for key, array in np.load("out.npz").items()}


def test_of_a_sum_or_of_an_element(product):
    assert gradients(product, "--of", "y") == {"a": [[5, 6], [5, 6]], "b": [4, 6]}
    assert gradients(product, "--of", "y", "--wrt", "b:0", "--element", 2) == {"b:0": [3, 0]}
    assert gradients(product, "--of", "held", "--wrt", "b") == {"b": [0, 0]}
    assert "[4, 6]" in tufa("grad", product, "--inputs", "in.npz", "--of", "y").stdout


def test_rows_of_a_table_are_one_run(graph, tmp_path):
    square = graph({"x": ("FLOAT", [-1, 2])}, ("y", "Square", "x"))
    (tmp_path / "x.csv").write_text("".join(f"{i}.5,1\n" for i in range(3000)))
    tufa("grad", square, "--inputs", "x.csv", "--output", "d.npy")
    assert np.load("d.npy").tolist() == [[2 * i + 1, 2] for i in range(3000)]


def test_saliency(graph, copy):
    square = graph({"x": ("FLOAT", [-1, 2, 3, 3])}, ("y", "Square", "x"))
    pixels = np.zeros((2, 3, 3), np.uint8)
    pixels[0, 1], pixels[1, 2] = (0, 200, 10), (40, 0, 0)
    np.save("x.npy", pixels[None])
    tufa("grad", square, "--input", "x.npy", "--output", "saliency.png")
    tufa("run", copy([-1, 2, 3, 1]), "--inputs", "saliency.png", "--output", "seen.npy")
    assert np.load("seen.npy").ravel().tolist() == [0, 255, 0, 0, 0, 51]


@pytest.mark.parametrize(
    "words, saying",
    [
        ("", ["name the output", "held"]),
        ("--of z", ['"z"', "the outputs are"]),
        ("--of m", ['"m"', "int32"]),
        ("--of y --wrt c", ['"c"', "the inputs are"]),
        ("--of y --wrt n", ['"n" is int32']),
        ("--of y --wrt a --wrt a", ["twice"]),
        ("--of y --element 4", ["element 4", "[4]"]),
        ("--of rest", ['node "rest" (TruncateMod)', "no gradient"]),
        ("--of forbidden", ['node "forbidden"', "PreventGradient"]),
        ("--of y --output d.png", ["one gradient"]),
        ("--of y --wrt b --output d.png", ['"b"', "[2]", "pictures"]),
    ],
)
def test_refusals(product, words, saying):
    assert_fails("grad", product, "--inputs", "in.npz", *words.split(), saying=saying)
