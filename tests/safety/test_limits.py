"""The command at each limit on models, data and options, and just past it."""

import gzip
import struct
import zlib
from pathlib import Path

import pytest

from oracle.cli import DIGITS, tufa
from oracle.encoding import field, masked_crc32c, varint
from oracle.limits import LIMITS
from oracle.text_graph import (
    FLOAT,
    INT32,
    STRING,
    X,
    filled,
    floats,
    function,
    graph_text,
    ints,
    op,
    placeholder,
    strings,
    write_graph,
    write_saved_model,
)

CASES = []


def case(limit, refusal, later=None, step=1, marks=()):
    """For a function from a size to the command's words. At the limit the command succeeds, or
    gets as far as the `later` fault. `step` past it, it gives the refusal."""

    def add(make):
        CASES.append(pytest.param(make, limit, step, refusal, later, id=make.__name__, marks=marks))
        return make

    return add


def running(*sinks, functions=()):
    return ["run", write_graph(Path("g.pbtxt"), *sinks, functions=functions), "--input=x:0=x.npy"]


# ---- Models ----


@case("RANK", "a rank of 11 is over the limit of 10")
def rank(size):
    return running(op("Neg", filled([1] * size)))


@case("ELEMENTS", f"over the limit of {LIMITS['ELEMENTS']} elements", later="memory limit")
def declared_size(size):
    return [*running(op("Mul", X, floats(1, [size]))), "--max-memory=10M"]


@case("EMPTY_EXTENT", "the other axes of the empty shape")
def empty_operand(size):
    return running(op("Sum", filled([0, size]), ints([0, 1])))


@case("NESTING", "nested deeper than 100")
def functions_in_functions(size):
    callers = [
        function(f"f{i + 1}", op(f"f{i}", "a", name="n"), result="n:b:0") for i in range(size)
    ]
    return running(op(f"f{size - 1}", X), functions=[function("f0", result="a"), *callers])


@case("NESTING", "less nesting")
def messages_in_text(size):
    Path("g.pbtxt").write_text(graph_text(op("Neg", X)) + "other {" * size + "}" * size)
    return ["run", "g.pbtxt", "--input=x.npy"]


@case("OP_RESULTS", "65536")
def results_of_one_op(size):
    return running(op("Neg", op("Unpack", filled([size]), num=size)))


@case("NODES", "over the limit of 4000000 nodes", marks=pytest.mark.sweep)
def nodes(size):
    dtype = field(5, field(1, b"dtype") + field(2, field(6, 1)))
    first = field(1, field(1, b"x") + field(2, b"Placeholder") + dtype)
    others = (b"\x0a\x0e\x0a\x06%06x\x12\x04NoOp" % i for i in range(size - 1))
    Path("g.pb").write_bytes(first + b"".join(others))
    return ["run", "g.pb", "--input=x:0=x.npy", "--fetch=x:0"]


@case("OPS", "over the limit of 4000000 ops", step=2000, marks=pytest.mark.sweep)
def expanded_calls(size):
    """Each call is 2000 ops, with its own and its return."""
    chain = [op("Neg", f"n{i - 1}:y:0" if i else "a", name=f"n{i}") for i in range(1998)]
    last = X
    for _ in range(size // 2000 - 1):
        last = op("f", last)
    last = op("f", last) if size > LIMITS["OPS"] else last
    return [*running(last, functions=[function("f", *chain, result="n1997:y:0")]), "--reference"]


@case("INDEX_GROWTH", "shares too much", later="has no such entry")
def shared_prefixes(size):
    def block(entries):
        body = entries + struct.pack("<II", 0, 1) + b"\0"
        return body + masked_crc32c(body)

    entries, keys = b"\0" + varint(1000) + b"\0" + bytes(1000), 1000
    while keys < (size - 0.75) * len(entries) + 1001:
        entries += varint(1000) + b"\1\0" + bytes([keys // 1000])
        keys += 1001
    data = block(entries)
    handle = b"\0" + varint(len(data) - 5)
    index = block(b"\0\1" + varint(len(handle)) + b"z" + handle)
    footer = (b"\0\0" + varint(len(data)) + varint(len(index) - 5)).ljust(40, b"\0")
    restored = op("RestoreV2", strings("m/c"), strings(["v"]), strings([""]), dtypes=[FLOAT])
    write_saved_model(Path("m"), restored)
    Path("m/c.index").write_bytes(data + index + footer + struct.pack("<Q", 0xDB4775248B80FB57))
    return ["run", "m", "--input=x.npy"]


# ---- Data ----


@case("IMAGE_SAMPLES", "over the limit of 536870912", later="memory limit", step=1 << 14)
def picture(size):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">II5B", 1 << 14, size >> 14, 8, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(b"\0"))
    return [*running(op("DecodePng", strings(png))), "--max-memory=10M"]


@case("JPEG_SCANS", "over 500 scans")
def progressive_picture(size):
    def segment(marker, body):
        return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body

    tables = segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC4, b"\0\1" + bytes(16))
    frame = segment(0xC2, b"\x08\0\x08\0\x08\1\1\x11\0")
    scan = segment(0xDA, b"\1\1\0\0\0\0") + b"\x7f"
    jpeg = b"\xff\xd8" + tables + frame + scan * size + b"\xff\xd9"
    return running(op("DecodeJpeg", strings(jpeg)))


@case("INFLATED_STRING_BYTES", "inflates to over the limit", marks=pytest.mark.sweep)
def inflated_string(size):
    packed = gzip.compress(bytes(1 << 20)) * (size >> 20) + gzip.compress(bytes(size % (1 << 20)))
    return running(
        op("StringLength", op("DecodeCompressed", strings(packed), compression_type="GZIP"))
    )


@case("INFLATED_ARCHIVE_BYTES", "inflates to over the limit", later="its size is damaged")
def inflated_archive(size):
    local = b"PK\3\4" + bytes(22) + struct.pack("<HH", 5, 0) + b"x.npy"
    sizes = struct.pack("<HIIIIHHH", 8, 0, 0, 0, 0xFFFFFFFF, 5, 12, 0)
    entry = b"PK\1\2" + bytes(6) + sizes + bytes(12) + b"x.npy" + struct.pack("<HHQ", 1, 8, size)
    end = b"PK\5\6" + bytes(8) + struct.pack("<IIH", len(entry), len(local), 0)
    Path("x.npz").write_bytes(local + entry + end)
    return [*running(op("Neg", X))[:2], "--inputs=x.npz"]


@case("RECORD_BYTES", "the row goes on for over 256 MiB", marks=pytest.mark.sweep)
def row(size):
    Path("t.csv").write_bytes(b"s\nshort\n" + b"a" * size + b"\n")
    graph = write_graph(
        Path("g.pbtxt"), op("StringLength", placeholder("s", STRING, [-1]), name="y")
    )
    return ["run", graph, "--input=s:0=t.csv", "--fetch=y:0"]


def scoring(name, content):
    Path(name).write_text(content)
    graph = write_graph(Path("g.pbtxt"), op("Neg", placeholder("n", shape=[-1]), name="y"))
    return ["run", graph, f"--inputs={name}", "--const=x=1", "--fetch=y:0"]


@case("COLUMNS", "over the limit of 1000000 columns", marks=pytest.mark.sweep)
def csv_columns(size):
    return scoring("t.csv", "n" + ",a" * (size - 1) + "\n1" + "," * (size - 1))


@case("COLUMNS", "over the limit of 1000000 columns", marks=pytest.mark.sweep)
def json_keys(size):
    return scoring("t.jsonl", '{"n":1' + "".join(f',"k{i}":0' for i in range(size - 1)) + "}")


@case("NUMBER_BYTES", "is not a number")
def long_number(size):
    return scoring("t.csv", "n\n" + "0.1".ljust(size, "1"))


@case("FIELD_WIDTH", "must not pass 1000000")
def number_as_text(size):
    return running(op("AsString", X, width=size))


@case("REGEX_BYTES", "longer than 65536 bytes")
def pattern(size):
    return running(op("RegexFullMatch", strings("a"), strings(f"[{'a' * (size - 2)}]")))


# PCRE2 does the counting for these two, so they stand a twentieth to either side.


@case("REGEX_STEPS", "match limit", step=LIMITS["REGEX_STEPS"] // 10)
def backtracking(size):
    """`(a+)+` fails on n letters after 2 ** (n + 1) steps, so each branch adds a bit of `steps`."""
    steps, letters = size * 19 // 20, 30
    bits = [bit for bit in range(16, letters) if steps >> bit & 1]
    branches = "|".join(f"a{{{letters + 1 - bit}}}(a+)+[bc]" for bit in bits)
    return running(op("RegexFullMatch", strings("a" * letters), strings(branches)))


@case("REGEX_KIB", "heap limit", step=LIMITS["REGEX_KIB"] // 10, marks=pytest.mark.sweep)
def backtracking_memory(size):
    """Each letter keeps two frames of 144 bytes."""
    letters = size * 1024 * 19 // 20 // 288
    return running(op("RegexFullMatch", strings("a" * letters), strings("(a|b)*[cd]?")))


@case("GUESS_BYTES", "takes none of the inputs", step=1 << 20, marks=pytest.mark.sweep)
def made_up_inputs(size):
    """It takes only 32 values, and then needs `size` bytes, less half a step for all the rest."""
    total = op("Sum", op("Reshape", placeholder("v", shape=[1, -1]), ints([32])), ints(0))
    one = op("Cast", op("Less", total, floats(99)), DstT=INT32)
    huge = op("Empty", op("Mul", one, ints([(size - (1 << 19)) // 4])), dtype=FLOAT, init=True)
    graph = write_graph(Path("g.pbtxt"), op("Gather", huge, one, name="y"))
    return ["diff", graph, graph, "--fetch=y:0"]


@case("FOLDER_DEPTH", "nested more than 200 deep")
def folders(size):
    (deepest := Path(f"in{size}", *["a"] * (size - 1))).mkdir(parents=True)
    (deepest / "file").touch()
    return ["sync", f"in{size}", f"out{size}"]


# ---- Options ----


@case("THREADS", "from 1 to 256")
def threads(size):
    return [*running(op("Neg", X)), f"--threads={size}"]


@case("TIMEOUT_SECONDS", "up to 1000000000")
def timeout(size):
    return [*running(op("Neg", X)), f"--timeout={size}"]


@case("BENCH_RUNS", "from 1 to 100000000", later="absent.pb")
def runs(size):
    return ["bench", "absent.pb", f"--runs={size}"]


@case("SHARDS", "the most is 10000")
def shards(size):
    job = "--job", "--inputs=t.csv", "--data-claim=data", f"--shards={size}"
    return ["kube", "manifests", DIGITS / "model", "--name=m", "--image=tufa", *job]


@pytest.mark.parametrize("make, limit, step, refusal, later", CASES)
def test_at_the_limit_and_past_it(make, limit, step, refusal, later):
    assert (later or "") in tufa(*make(LIMITS[limit]), status=1 if later else 0).stderr
    assert refusal in tufa(*make(LIMITS[limit] + step), status=(1, 2)).stderr
