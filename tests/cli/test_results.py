"""Batches, bad rows, and the forms that results take."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from oracle.build import EMULATOR, ROOT, TUFA
from oracle.cli import assert_fails, tufa
from oracle.tables import column, constant, rows_of, scored


def numbers(count, name="t.csv"):
    Path(name).write_text("id,x\n" + "".join(f"r{i},{i}\n" for i in range(count)))
    return name


@pytest.fixture
def centre(graph):
    """Subtracts the mean of the batch."""
    nodes = constant("axis", "INT32", [0]), ("m", "Mean", "x", "axis"), ("y", "Sub", "x", "m")
    return lambda batch=-1: graph({"x": ("FLOAT", [batch])}, *nodes)


@pytest.fixture
def pick(graph):
    """Looks x up in a table of ten, and fails on any other."""
    table = constant("table", "FLOAT", range(0, 100, 10), [10])
    nodes = table, constant("axis", "INT32", [0]), ("y", "GatherV2", "table", "x", "axis")
    return graph({"x": ("INT32", [-1])}, *nodes)


@pytest.mark.parametrize("batch", [-1, 1, 7])
def test_order_is_kept_on_any_threads(copy, batch):
    words = ["run", copy([batch]), "--inputs", numbers(9000), "--keep", "id"]
    one, many = tufa(*words, "--threads=1"), tufa(*words, "--threads=5")
    assert one.stdout == many.stdout == Path("t.csv").read_text().replace(",x", ",y:0")
    assert not many.stderr


def test_length_does_not_count_against_memory(graph):
    model = graph({"x": ("FLOAT", [-1])}, ("y", "Neg", "x"))
    rows = scored(model, "--inputs", numbers(600_000), "--max-memory=3M", "--threads=2")
    assert column(rows, "y:0") == [-i for i in range(600_000)]


def test_rows_that_mix_run_whole(centre):
    done = tufa("run", centre(), "--inputs", numbers(3001))
    assert column(rows_of(done.stdout), "y:0") == list(range(-1500, 1501))
    assert "one batch" in done.stderr and 'Mean at node "m"' in done.stderr
    done = tufa("run", centre(), "--inputs", numbers(5), "--batch-size=3")
    assert column(rows_of(done.stdout), "y:0") == [-1, 0, 1, -0.5, 0.5]
    assert "3 at a time" in done.stderr


def test_fixed_batch_that_mixes_is_not_padded(centre):
    assert column(scored(centre(3), "--inputs", numbers(6)), "y:0") == [-1, 0, 1] * 2
    assert_fails("run", centre(3), "--inputs", numbers(7), saying=["exactly 3", "1 over", "Mean"])


def test_outputs_without_rows(centre):
    words = [centre(), "--inputs", numbers(3), "--fetch=m"]
    assert scored(*words) == [{"m": "1"}]
    assert column(scored(*words, "--fetch=y"), "m") == [1, 1, 1]
    tufa("run", *words, "--fetch=y", "--output=out.npz")
    assert {key: value.tolist() for key, value in np.load("out.npz").items()} == {
        "m": 1,
        "y": [-1, 0, 1],
    }


def test_row_that_the_model_refuses(pick):
    assert_fails("run", pick, "--inputs", numbers(3000), saying=["t.csv: line 12", "10"])


def test_skip(pick):
    cells = [str(i % 10) for i in range(3000)]
    bad = {5: "ten", 1024: "-1", 1025: "10", 2999: ""}
    Path("t.csv").write_text("x,y\n" + "".join(f"{bad.get(i, x)},y\n" for i, x in enumerate(cells)))
    done = tufa("run", pick, "--inputs=t.csv", "--on-error=skip", "--output=out.csv", "--threads=3")
    assert "scored 2,996 rows" in done.stderr and "skipped 4, listed in out.rejects" in done.stderr
    rows, rejects = (rows_of(Path(name).read_text()) for name in ("out.csv", "out.rejects.csv"))
    assert column(rows, "line") == [i + 2 for i in range(3000) if i not in bad]
    assert column(rows, "y:0") == [i % 10 * 10 for i in range(3000) if i not in bad]
    assert column(rejects, "line") == [i + 2 for i in bad]
    assert rejects[0]["row"] == "ten,y" and '"ten" is not a number' in rejects[0]["error"]

    tufa("run", pick, "--inputs", numbers(3), "--on-error=skip", "--output=out.csv")
    assert rows_of(Path("out.rejects.csv").read_text()) == []
    Path("t.csv").write_text("x\n11\n12\n")
    assert_fails("run", pick, "--inputs=t.csv", "--on-error=skip", saying=["tufa.rejects.csv"])


def test_formats(copy):
    Path("t.jsonl").write_text('{"id": 7, "x": [[1, 2], [3, 4]]}\n{"id": "b", "x": [5, 6, 7, 8]}')
    words = ["run", copy([-1, 2, 2]), "--inputs=t.jsonl", "--keep=id"]
    csv = "id,y:0_0_0,y:0_0_1,y:0_1_0,y:0_1_1\n7,1,2,3,4\nb,5,6,7,8\n"
    assert tufa(*words).stdout == tufa(*words, "--output=-").stdout == csv
    for name in ("o.tsv", "o.jsonl", "o.npz"):
        tufa(*words, "--output", name)
    assert Path("o.tsv").read_text() == csv.replace(",", "\t")
    lines = '{"id":7,"y:0":[[1,2],[3,4]]}\n{"id":"b","y:0":[[5,6],[7,8]]}\n'
    assert Path("o.jsonl").read_text() == lines
    assert np.load("o.npz")["id"].tolist() == [b"7", b"b"]
    assert np.load("o.npz")["y:0"].tolist() == np.arange(1, 9).reshape(2, 2, 2).tolist()


def test_long_npz(copy):
    tufa("run", copy([-1], "INT64"), "--inputs", numbers(20_000), "--keep=*", "--output=o.npz")
    saved = np.load("o.npz")
    assert saved["id"].tolist() == [f"r{i}".encode() for i in range(20_000)]
    np.testing.assert_array_equal(saved["y:0"], np.arange(20_000), strict=True)


def test_floats_read_back_exactly(copy):
    bits = np.random.default_rng(0).integers(0, 2**32, 50_000, np.uint32)
    values = np.concatenate([bits.view(np.float32), 2 ** np.arange(-149, 128, dtype=np.float32)])
    values = values[np.isfinite(values)]
    np.save("x.npy", values)
    tufa("run", copy([-1]), "--input=x.npy", "--output=o.csv")
    np.testing.assert_array_equal(np.loadtxt("o.csv", np.float32, skiprows=1), values)
    tufa("run", copy([-1]), "--input=o.csv", "--output=y.npy", "--threads=2")
    assert np.load("y.npy").tobytes() == values.tobytes()


def test_text_stays_text(copy):
    cells = {
        "=1+1": "'=1+1",
        " @SUM(A1)": "' @SUM(A1)",
        "-2+3": "'-2+3",
        "+cmd|x": "'+cmd|x",
        "\t=1": "'\t=1",
        "-2.5": "-2.5",
        "a;=1": "a;=1",
        "\x1b[2J\r\u009b\u202e": r"\x1b[2J\x0d\xc2\x9b\xe2\x80\xae",
        'a,"b"\nc': 'a,"b"\nc',
        "": "",
    }
    Path("t.json").write_text(json.dumps([{"x": cell, "=id": [cell]} for cell in cells]))
    words = ["run", copy([-1], "STRING"), "--inputs=t.json", "--keep==id"]
    table, lines = tufa(*words).stdout, tufa(*words, "--format=jsonl").stdout
    assert column(rows_of(table), "y:0", str) == list(cells.values())
    assert table.startswith("'=id,") and '"a;=1"' in table and lines.isascii()
    assert [json.loads(line) for line in lines.splitlines()] == [
        {"=id": [cell], "y:0": cell} for cell in cells
    ]


def test_top_and_labels(copy):
    Path("t.csv").write_text("1,3,2\n5,5,nan\n")
    Path("labels.txt").write_text("cat\r\nbig, dog\r\nowl\r\n\r\n", "utf-8-sig")
    words = ["run", copy([-1, 3]), "--input=t.csv", "--fill=nan"]
    assert tufa(*words, "--top=1").stdout == "label_1,score_1\n1,3\n0,5\n"
    assert tufa(*words, "--top=99", "--labels=labels.txt").stdout.splitlines()[1:] == [
        '"big, dog",3,owl,2,cat,1',
        'cat,5,"big, dog",5,owl,nan',
    ]
    assert tufa(*words, "--labels=labels.txt").stdout.startswith('y:0_cat,"y:0_big, dog",y:0_owl')
    Path("labels.txt").write_text("cat\ndog")
    assert_fails(*words, "--labels=labels.txt", saying=["2 labels", '"y:0" has 3'])
    assert_fails("run", copy([-1]), "--inputs", numbers(2), "--top=1", saying=["each class"])


def test_output_that_is_also_an_input(copy):
    Path("link.csv").symlink_to(numbers(3))
    assert_fails("run", copy([-1]), "--inputs=t.csv", "--output=link.csv", saying=["also an input"])
    assert Path("t.csv").read_text().startswith("id,x")


def test_results_and_rejects_are_two_files(copy):
    words = ["--inputs", numbers(3), "--on-error=skip", "--output=y.csv", "--rejects=./y.csv"]
    assert_fails("run", copy([-1]), *words, saying=["cannot hold both"])


def test_closed_pipe_ends_it_quietly(copy):
    command = [*EMULATOR, TUFA, "run", copy([-1]), "--inputs", numbers(100_000), "--threads=3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(30_000)
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == -signal.SIGPIPE


def test_interruption_leaves_the_old_file(copy):
    Path("out.csv").write_text("old")
    command = [*EMULATOR, TUFA, "run", copy([-1]), "--inputs=-", "--output=out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"x\n" + b"1\n" * 500_000)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
        process.stdin = None
    assert sorted(os.listdir()) == ["graph.pbtxt", "out.csv"]
    assert Path("out.csv").read_text() == "old"


def test_progress_on_a_terminal(copy):
    screen, terminal = pty.openpty()
    command = [*EMULATOR, TUFA, "run", copy([-1]), "--inputs", numbers(2000), "--output=out.csv"]
    subprocess.run(command, stderr=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    assert "] 100%" in shown and shown.endswith(" \rtufa: scored 2,000 rows into out.csv\r\n")
    assert "\x1b" not in shown


def test_bench_takes_a_table(copy):
    done = tufa("bench", copy([-1]), "--inputs", numbers(5), "--runs=3", "--json")
    assert json.loads(done.stdout)["runs"] == 3 and "of 5 rows" in done.stderr


@pytest.mark.parametrize(
    "words, saying",
    [
        ("--top 0", ["--top", "from 1"]),
        ("--size 3by4", ["WIDTHxHEIGHT"]),
        ("--scale 1/0", ["1/255"]),
        ("--as excel", ["csv json"]),
        ("--map x", ["NAME=COLUMN"]),
        ("--fill much", ["a number"]),
        ("--delimiter ab", ["one character"]),
        ("--rejects r.csv", ["--on-error skip"]),
        ("--output o.json", [".jsonl"]),
        ("--output o.csv --format jsonl", ["does not suit"]),
    ],
)
def test_wrong_usage(words, saying):
    assert_fails("run", "m", "--inputs=t.csv", *words.split(), saying=saying, status=2)


def test_flags_for_rows_are_not_ignored():
    assert_fails("run", "m", "--input=x.npy", "--scale=2", saying=["--scale"], status=2)


def test_example_of_the_docs():
    docs = (ROOT / "docs/scoring.md").read_text()
    command, *shown = docs.split("$ build/bin/tufa ")[1].split("```")[0].splitlines()
    done = tufa(*command.split(), cwd=ROOT)
    assert (done.stderr + done.stdout).startswith("\n".join(shown)[:-3])
