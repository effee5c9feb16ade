"""Whatever a model calls its parts, and whatever a table holds, no command lets that steer a
terminal, and a table of results stays the table that it is. test_drawing.py has HTML and DOT."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from oracle.cli import tufa
from oracle.server import wait_for
from oracle.text_graph import (
    STRING,
    X,
    floats,
    function,
    op,
    placeholder,
    quoted,
    strings,
    write_graph,
    write_saved_model,
)

EVIL = '=evil\x1b[2J\x07\r\x08\x7f\u009b\u202e,"<b>'
STEERING = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")


def sound():
    called = function(f"{EVIL}f", op("Neg", "a", name=f"{EVIL}n"), result=f"{EVIL}n:y:0")
    result = op("Mul", op(f"{EVIL}f", X), floats(2, name=f"{EVIL}c"), name=f"{EVIL}y")
    model = write_saved_model(Path("m"), result, functions=[called], key=EVIL)
    text = (model / "saved_model.pbtxt").read_text()
    text = text.replace('"serve"', quoted(f"{EVIL}t")).replace('"serving_default"', quoted(EVIL))
    (model / "saved_model.pbtxt").write_text(
        text.replace('op: "Mul"', f'op: "Mul" device: {quoted(EVIL)}')
    )
    return model


def unsupported():
    return write_saved_model(Path("m"), op(f"{EVIL}Op", X, name=EVIL))


def asserting():
    check = op("Assert", op("IsNan", X), strings(EVIL), name=EVIL)
    return write_graph(Path("g.pbtxt"), check, op("Neg", X, f"^{EVIL}"))


def dangling():
    return write_graph(Path("g.pbtxt"), op("Neg", EVIL))


def giving_strings():
    return write_graph(
        Path("g.pbtxt"), op("StringJoin", op("AsString", X), strings(EVIL), name=EVIL, N=2)
    )


COMMANDS = [
    "inspect",
    "inspect --json",
    "inspect --dot",
    "run --input=x.npy --print-ir=all",
    "run --input=x.npy --format=csv",
    "run --input=x.npy --format=jsonl",
    "run --input=x.npy --fetch=evil",
    "run --input=x.npy --signature=evil",
    "bench --input=x.npy --runs=1 --profile",
    "bench --input=x.npy --runs=1 --profile --json",
    "grad --input=x.npy",
    "diff {} --input=x.npy",
    "convert --output=o.tflite --input=x.npy",
    "convert --output=o.tflite --quantize=int8 --calibration=x.npy",
]


@pytest.mark.parametrize("make", [sound, unsupported, asserting, dangling, giving_strings])
def test_no_command_prints_a_control_character(make):
    model, shown = make(), ""
    for command in COMMANDS:
        name, *flags = command.format(model).split()
        done = tufa(name, model, *flags, status=(0, 1), reports=True, text=False)
        printed = (done.stdout + done.stderr).decode()
        assert not STEERING.search(printed), command
        if flags and flags[-1].endswith(("json", "jsonl")) and not done.returncode:
            json.loads(done.stdout)
        shown += printed
    assert r"=evil\x1b[2J" in shown


FORGED = "a\nforged\n  forged"


@pytest.mark.parametrize(
    "nodes, lines",
    [
        ([op("Neg", FORGED)], 1),
        (
            [
                op("Assert", op("IsNan", X), strings(FORGED), name=FORGED),
                op("Neg", X, f"^{FORGED}"),
            ],
            1,
        ),
        ([op("Neg", op(FORGED, X, name=FORGED))], 2),
    ],
    ids=["dangling", "asserting", "unsupported"],
)
def test_a_name_cannot_start_a_line_of_an_error(nodes, lines):
    graph = write_graph(Path("g.pbtxt"), *nodes)
    for command in ["run"], ["convert", "--output=o.tflite"]:
        message = tufa(*command, graph, "--input=x.npy", status=1).stderr
        assert r"a\nforged\n  forged" in message and message.count("\n") == lines


@pytest.mark.parametrize(
    "flags", ["", "--target=gpu", "--target=micro", "--quantize=int8 --calibration=x.npy"]
)
def test_a_name_cannot_start_a_line_of_a_report(flags):
    inner = op("Sin", op("Mul", X, floats(2), name=f"{FORGED}m"), name=f"{FORGED}s")
    model = write_saved_model(Path("m"), op("Floor", inner, name=FORGED), key=FORGED)
    text = (model / "saved_model.pbtxt").read_text()
    (model / "saved_model.pbtxt").write_text(text.replace('"serving_default"', quoted(FORGED)))
    words = "convert", model, "--output=o.tflite", "--input=x.npy", *flags.split()
    report = tufa(*words, reports=True).stdout
    assert r"a\nforged" in report and not re.search("^ *forged", report, re.MULTILINE)


def test_a_table_of_results_gains_no_cell_row_or_formula():
    graph = write_graph(Path("g.pbtxt"), op("Identity", placeholder("s", STRING, [-1]), name=EVIL))
    cells = [EVIL, "a,b\nc", "@SUM(A1)", "+1+1", "-2+3", '"', " =1"]
    with open("t.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["s", "=id"], *zip(cells, cells)])
    printed = tufa(
        "run", graph, "--inputs=t.csv", "--const=x=1", "--keep", "=id", text=False
    ).stdout.decode()
    rows = list(csv.reader(io.StringIO(printed, newline="")))
    assert [len(row) for row in rows] == [2] * (1 + len(cells)) and not STEERING.search(printed)
    assert not [cell for row in rows for cell in row if cell.lstrip()[0] in "=+-@"]


def test_the_servers_log_has_one_clean_line_for_each_event(serve, tmp_path):
    write_saved_model(Path("base/1"), op("Neg", X))
    server = serve(f"--model_base_path={tmp_path}/base", "--file_system_poll_wait_seconds=0.02")
    write_saved_model(Path("draft"), op("Op", X, name=f"{EVIL}\nforged")).rename("base/2")
    wait_for(lambda: "forged" in server.log)
    log = server.log_path.read_bytes().decode()
    assert not STEERING.search(log)
    assert all(re.match(r"\d{4}-", line) for line in log.splitlines())
