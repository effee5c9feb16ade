"""--max-memory, --timeout and Ctrl-C, against small models that ask for endless work."""

import gzip
import os
import signal
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

from oracle.build import BUILD, EMULATOR, IS_SANITIZED, ROOT, TUFA
from oracle.cli import assert_fails, tufa
from oracle.encoding import field, masked_crc32c
from oracle.server import wait_for
from oracle.text_graph import (
    FLOAT,
    INT32,
    INT64,
    LOOP_FUNCTIONS,
    STRING,
    Raw,
    X,
    doubling_calls,
    endless,
    filled,
    floats,
    func,
    function,
    init_op,
    ints,
    op,
    placeholder,
    strings,
    write_graph,
    write_saved_model,
)

INPUT = "--input=x:0=x.npy"
ONES = [1, 1, 1, 1]
SLIDING = {"strides": ONES, "padding": "SAME"}
LONG = 1 << 18


def graph(*sinks, functions=LOOP_FUNCTIONS):
    return write_graph(Path("g.pbtxt"), *sinks, functions=functions)


def indices(shape):
    return op("Cast", filled(shape), DstT=INT32)


def expanding():
    call, functions = doubling_calls(19)
    return graph(call, functions=functions)


def with_init_op(node):
    init = op("Assert", op("IsNan", node), node)
    return write_saved_model(
        Path("m"), op("Neg", X), init, more=init_op(init), functions=LOOP_FUNCTIONS
    )


def convolution(make):
    return op("Conv2D", make([1, 1, 4 * LONG, 1]), make([1, 2 * LONG, 1, 1]), **SLIDING)


def crossing(out_type):
    """Each of a million crosses is of 20,000 columns."""
    columns = [strings("", [1, 2])] * 20 + [strings("", [1, 1])] * 20000
    types = {"dense_types": [STRING] * len(columns), "out_type": out_type}
    return op("SparseCross", *columns, N=0, num_buckets=9, hash_key=1, **types)


def parsing(count=20000):
    """Every feature is the same one, which is mostly fields to step over."""
    feature = field(2, field(9, 0) * 4 * LONG)
    record = field(1, field(1, field(1, b"k") + field(2, feature)))
    types = {"sparse_types": [FLOAT] * count, "Tdense": [], "dense_shapes": []}
    return op("ParseExample", strings([record]), strings([]), *[strings("k")] * count, **types)


def tokenizing(kind):
    """From each of its bytes on, the text is nearly a long SentencePiece of this kind."""
    text = b"a" * 16 * LONG
    pieces = [field(1, b"?") + field(3, 2), field(1, text + b"b") + field(3, kind)]
    model = op("SentencepieceOp", model=b"".join(field(1, piece) for piece in pieces))
    no = op("IsNan", X)
    return op("SentencepieceTokenizeOp", model, strings([text]), ints(0), X, no, no, no)


# ---- Time ----

# Each is one op that would take a minute or more, on little memory.
LONG_OPS = {
    "Conv2D": convolution(filled),
    "MaxPool": op("MaxPool", filled([1, 1, 4 * LONG, 1]), ksize=[1, 1, 2 * LONG, 1], **SLIDING),
    "AddN": op("AddN", *[filled([8 * LONG])] * 10000, N=10000),
    "DynamicStitch": op(
        "DynamicStitch", *[indices([LONG])] * 9000, *[filled([LONG])] * 9000, N=9000
    ),
    "SparseSegmentSum": op("SparseSegmentSum", filled([2, LONG]), *[indices([LONG])] * 2),
    "LRN": op("LRN", filled([1, 1, 1, LONG]), depth_radius=LONG),
    "AudioSpectrogram": op("AudioSpectrogram", filled([LONG + 99, 1]), window_size=LONG, stride=1),
    "Betainc": op("Betainc", *[op("Mul", filled([4 * LONG]), floats(1e9))] * 2, floats(0.5)),
    "StringJoin": op("StringJoin", *[strings("", [4 * LONG])] * 20000, N=20000),
    "StringNGrams": op(
        "StringNGrams",
        strings("", [LONG]),
        ints([0, LONG]),
        ngram_widths=[LONG // 2],
        pad_width=0,
        preserve_short_sequences=False,
        **dict.fromkeys(["separator", "left_pad", "right_pad"], ""),
    ),
    "SparseCross, hashed": crossing(INT64),
    "SparseCross": crossing(STRING),
    "StringFormat": op(
        "StringFormat", *[filled([LONG // 16])] * 20000, template="%s" * 20000, summarize=-1
    ),
    "ParseExample": parsing(),
    "SentencepieceTokenizeOp, segmenting": tokenizing(kind=1),
    "SentencepieceTokenizeOp, normalizing": tokenizing(kind=4),
    "Substr": op(
        "Substr", strings("a" * LONG), ints(LONG, [LONG]), ints(0, [LONG]), unit="UTF8_CHAR"
    ),
    "NonMaxSuppressionV2": op(
        "NonMaxSuppressionV2", filled([LONG, 4]), filled([LONG]), ints(LONG), floats(0.5)
    ),
}


def assert_ends_by_itself(*words, saying):
    """The command's watchdog, which a program that calls the library lacks, must not be needed."""
    message = tufa(*words, status=1).stderr
    assert f"{saying} passed its time limit" in message and "cut off" not in message


@pytest.mark.parametrize("path", ["--threads=1", "--reference"])
@pytest.mark.parametrize("name", LONG_OPS)
def test_one_long_op_ends_at_the_deadline(name, path):
    assert_ends_by_itself("run", graph(LONG_OPS[name]), INPUT, path, "--timeout=0.1", saying="")


@pytest.mark.parametrize(
    "make, work",
    [
        (lambda: graph(endless(X)), "the run"),
        (lambda: with_init_op(endless(floats(1))), "loading"),
        (lambda: graph(convolution(lambda shape: floats(1, shape))), "compiling"),
        (expanding, "compiling"),
    ],
    ids=["loop", "init op", "folding", "inlining"],
)
def test_each_stage_ends_at_the_deadline(make, work):
    assert_ends_by_itself("run", make(), INPUT, "--timeout=0.4", saying=work)
    assert_ends_by_itself("convert", make(), INPUT, "--output=o.tflite", "--timeout=0.1", saying="")
    assert not Path("o.tflite").exists()


def test_calls_that_would_pass_the_limit_are_refused_before_they_take_much():
    call, functions = doubling_calls(60)
    words = "run", graph(call, functions=functions), INPUT, "--max-memory=200M"
    assert_fails(*words, saying=["calls expand to over 4000000 nodes"])


def test_inspecting_has_the_caps_too():
    assert_ends_by_itself("inspect", expanding(), "--timeout=0.05", saying="loading")
    assert_fails("inspect", expanding(), "--max-memory=5M", saying=["memory limit"])


@pytest.mark.sweep
def test_the_command_cuts_off_work_that_never_looks_at_the_clock():
    byte = op("Cast", X, DstT=Raw("type: DT_UINT8"))
    order = op("RandomShuffle", op("Fill", ints([1 << 29]), byte))
    words = "run", graph(order), INPUT, "--output=y.npy"
    # The deadline must not come before the shuffle has begun.
    messages = (tufa(*words, f"--timeout={seconds}", status=1).stderr for seconds in (1, 2, 4, 8))
    assert "tufa: the run passed its time limit, and was cut off\n" in messages
    assert not Path("y.npy").exists()


# ---- Memory ----


def repeating(*nodes, result):
    """An endless loop over these nodes, which have effects."""
    body = function(
        "body", *nodes, op("Identity", "a", f"^{result}", name="b"), result="b:output:0"
    )
    loop = op("While", X, T=[FLOAT], cond=func("same"), body=func("body"))
    return graph(loop, functions=[*LOOP_FUNCTIONS, body])


def growing_table():
    int64 = Raw("type: DT_INT64")
    return repeating(
        op("MutableHashTableV2", name="t", key_dtype=int64, value_dtype=int64, shared_name="t"),
        ints([1000], name="count"),
        op("RandomUniform", "count:output:0", name="r", dtype=Raw("type: DT_DOUBLE")),
        op("Bitcast", "r:output:0", name="k", type=int64),
        op("LookupTableInsertV2", "t:table_handle:0", "k:output:0", "k:output:0", name="put"),
        result="put",
    )


def doubling(step, start):
    for _ in range(60):
        start = step(start)
    return graph(start)


def sparse_file():
    with open("g.pb", "wb") as file:
        file.write(b"\x0a\x09\x0a\x01x\x12\x04NoOp")
        file.truncate(1 << 36)
    return "g.pb"


def empty_messages():
    Path("g.pb").write_bytes(
        b"\x0a\x8e\x80\x80\x02\x0a\x06x00000\x12\x04NoOp" + b"\x2a\0" * (1 << 21)
    )
    return "g.pb"


GREEDY = {
    "tensor": lambda: graph(op("Exp", filled([1 << 30]))),
    "constant": lambda: graph(op("Mul", X, floats(1, [1 << 15, 1 << 15]))),
    "init op": lambda: with_init_op(
        op("Max", op("RandomUniform", ints([1 << 30]), dtype=FLOAT), ints(0))
    ),
    "inlining": expanding,
    "folding": lambda: doubling(lambda s: op("StringJoin", s, s, N=2), strings("ab")),
    "rewriting": lambda: doubling(
        lambda s: op("RegexReplace", s, strings(".+"), strings(r"\0" * 99)), strings("ab")
    ),
    "table": growing_table,
    "file": sparse_file,
    "parsing": empty_messages,
}


def assert_stays_near_the_cap(*words):
    words = "run", *words, "--max-memory=20M", "--threads=1"
    done = subprocess.run(
        ["/usr/bin/time", "--format=%M", TUFA, *words], capture_output=True, text=True
    )
    assert done.returncode == 1 and "memory limit" in done.stderr
    assert IS_SANITIZED or int(done.stderr.split()[-1]) < 40 << 10


@pytest.mark.parametrize("name", GREEDY)
def test_the_process_stays_near_the_memory_cap(name):
    assert_stays_near_the_cap(GREEDY[name](), INPUT)


def bomb(start, piece):
    """A gigabyte of `piece`, in a megabyte."""
    return gzip.compress(start) + gzip.compress(piece * ((1 << 20) // len(piece))) * 1024


def archive():
    with zipfile.ZipFile("packed", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("v:0.npy", bytes(50 << 20))
    return Path("packed").read_bytes()


RECORD_SIZE = struct.pack("<Q", 200 << 20)
GREEDY_INPUTS = {
    "long.csv.gz": lambda: bomb(b"v\n", b"1"),
    "wide.csv": lambda: b"v" + b",a" * LONG + b"\n1" + b"," * LONG,
    "wide.jsonl": lambda: b'{"v":1' + b"".join(b',"%d":0' % i for i in range(LONG)) + b"}",
    "list.jsonl.gz": lambda: bomb(b"[", b"1,"),
    "columns.json.gz": lambda: bomb(b'{"v":[', b"1,"),
    "record.tfrecord.gz": lambda: bomb(RECORD_SIZE + masked_crc32c(RECORD_SIZE), b"\0"),
    "arrays.npz": archive,
}


@pytest.mark.parametrize("name", GREEDY_INPUTS)
def test_inputs_have_the_cap_too(name):
    Path(name).write_bytes(GREEDY_INPUTS[name]())
    model = graph(op("Neg", placeholder("v", shape=[-1]), name="y"))
    assert_stays_near_the_cap(model, "--inputs", name, "--const=x=1", "--fetch=y:0")


def test_a_long_table_is_scored_within_a_small_cap():
    Path("t.csv.gz").write_bytes(gzip.compress(b"v,other\n" + (b"1," + b"a" * 99 + b"\n") * LONG))
    model = graph(op("Neg", placeholder("v", shape=[-1]), name="y"))
    words = "--inputs=t.csv.gz", "--const=x=1", "--fetch=y:0", "--max-memory=1M", "--threads=2"
    assert tufa("run", model, *words).stdout == "y:0\n" + "-1\n" * LONG


@pytest.mark.parametrize(
    "pixels, cap, outcome",
    [
        (64, [], "Checked"),
        (64, ["--max-memory=20M"], "memory limit"),
        (224, [], "is unchecked"),
        (224, ["--max-memory=20M"], "is unchecked"),
    ],
)
def test_only_a_guess_that_is_too_large_for_any_cap_leaves_a_file_unchecked(pixels, cap, outcome):
    """Only a square of this side fits the model, which multiplies each pixel by each."""
    square = op("Reshape", placeholder("v", shape=[1, -1, -1]), ints([pixels * pixels, 1]))
    products = op("Softmax", op("MatMul", square, square, transpose_b=True))
    model = graph(op("Sum", products, ints([0, 1]), name="y"))
    done = tufa("convert", model, "--fetch=y:0", "--output=o.tflite", *cap, status=(0, 1))
    assert outcome in done.stdout + done.stderr
    assert Path("o.tflite").exists() == (outcome != "memory limit")


def saved(result, functions=()):
    return write_saved_model(Path("m"), result, functions=functions)


GREEDY_VERSIONS = {
    "init op": GREEDY["init op"],
    "inlining": lambda: saved(*doubling_calls(19)),
    "indices": lambda: saved(op("Gather", filled([2]), ints(1, [1 << 14, 1 << 14]))),
    "a run": lambda: saved(op("RandomUniform", ints([1 << 28]), dtype=FLOAT)),
}


@pytest.mark.parametrize("name", GREEDY_VERSIONS)
def test_a_server_rehearses_within_its_budget(serve, tmp_path, name):
    Path("base").mkdir()
    GREEDY_VERSIONS[name]().rename("base/1")
    server = serve(f"--model_base_path={tmp_path}/base", "--max_memory=20M")
    assert "its budget is 20.0 MiB" in server.versions("default")[1][2]
    assert IS_SANITIZED or server.memory("VmHWM") < 50 << 20


# ---- Ctrl-C ----


@pytest.mark.parametrize("output", ["y.npz", "y.csv"])
def test_ctrl_c_leaves_the_old_output(output):
    Path(output).write_text("old")
    Path("t.csv").write_text("row\n0\n1\n")
    model = graph(
        op(
            "Reshape",
            endless(op("Sum", placeholder("row", shape=[1]), ints(0))),
            ints([1]),
            name="y",
        )
    )
    before = sorted(os.listdir())
    words = "run", model, "--input=row:0=t.csv", "--fetch=y:0", "--output", output
    with subprocess.Popen(
        [*EMULATOR, TUFA, *words], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            wait_for(lambda: has_a_draft(process))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    assert sorted(os.listdir()) == before and Path(output).read_text() == "old"


def has_a_draft(process):
    assert process.poll() is None
    listing = subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True).stdout
    return b"(deleted)" in listing or b".tufa-" in listing


@pytest.mark.sweep
def test_every_allocation_may_fail_under_the_sanitizers():
    test = BUILD / "asan/tests/api_faults_test"
    if not test.exists():
        pytest.skip("there is no sanitized build")
    subprocess.run([test], env=os.environ | {"TUFA_EVERY_FAULT": "1"}, cwd=ROOT, check=True)
