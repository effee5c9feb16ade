"""The shards of a job, joined in order, are the undivided job."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa


def table(rows, name="t.csv"):
    """Its quoted newlines and blank lines would mislead a count of lines."""
    text = "id,x\n" + "".join(f'"row\n{i}",{i % 97}\n' + "\n" * (i % 7 == 0) for i in range(rows))
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    return name


def parts(count, *words):
    return [tufa(*words, "--format=jsonl", f"--shard={i}/{count}").stdout for i in range(count)]


@pytest.fixture
def negate(graph):
    return ["run", graph({"x": ("FLOAT", [-1])}, ("y", "Neg", "x")), "--keep=id", "--inputs"]


@pytest.fixture
def mixing(graph):
    model = graph({"x": ("FLOAT", [-1])}, ("y", "Softmax", "x"))
    return ["run", model, "--keep=id", "--inputs", table(600)]


@pytest.mark.parametrize(
    ("rows", "sizes"), [(2, [1, 1, 0]), (10, [4, 3, 3]), (5000, [2048, 2048, 904])]
)
def test_each_row_is_in_one_shard(negate, rows, sizes):
    found = parts(3, *negate, table(rows))
    assert "".join(found) == tufa(*negate, "t.csv", "--format=jsonl").stdout
    assert [part.count("\n") for part in found] == sizes


def test_shards_span_files_and_pictures(negate):
    pictures = ["run", DIGITS / "model", "--scale=1/255", "--inputs", DIGITS / "pictures"]
    for words in [*negate, table(5), table(20, "u.csv.gz")], pictures:
        assert "".join(parts(2, *words)) == tufa(*words, "--format=jsonl").stdout


def test_a_second_attempt_replaces_the_first(negate):
    words = *negate, table(10), "--shard=1/2", "--output=part.csv"
    tufa(*words)
    first = Path("part.csv").read_text()
    tufa(*words, "--threads=1")
    assert Path("part.csv").read_text() == first and first.startswith("id,y:0\n")


def test_a_shard_may_have_no_good_row(negate):
    Path("t.csv").write_text("id,x\na,1\nb,two\n")
    tufa(*negate, "t.csv", "--shard=1/2", "--on-error=skip", "--output=part.npz")
    assert not np.load("part.npz").files and "two" in Path("part.rejects.csv").read_text()


def test_rows_that_mix_keep_their_batches(mixing):
    assert_fails(*mixing, "--shard=0/2", saying=["would change the results", "Softmax"])
    words = *mixing, "--batch-size=7"
    assert "".join(parts(4, *words)) == tufa(*words, "--format=jsonl").stdout


def test_a_pipe_is_refused(negate):
    assert_fails(*negate, "-", "--shard=0/2", input="id,x\na,1\n", saying=["not a pipe"])


@pytest.mark.parametrize("shard", ["2/2", "-1/2", "1", "0/0", "a/b", "0/2/3"])
def test_a_malformed_shard_is_wrong_usage(negate, shard):
    assert_fails(*negate, table(2), f"--shard={shard}", saying=["I/N"], status=2)
