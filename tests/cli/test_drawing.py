"""`tufa inspect --html` and `--dot`. The sweeps hand them to Chromium and to Graphviz."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from oracle.cli import DIGITS, assert_fails, tufa

MODEL = DIGITS / "model"
HOSTILE = [
    "</script><script>document.title='lost'</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    '"]; evil [label="x',
    "\\N \\G &lt; {a|b} back\\",
    "right\u202eleft\x1b[2J\nline",
    "é\uffff" + "long" * 9000,
]


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])


def drawn(*args):
    return data_of(tufa("inspect", *args, "--html").stdout)


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture
def hostile(graph):
    names = ["".join(f"\\{byte:03o}" for byte in name.encode()) for name in HOSTILE]
    return graph({"x": ("FLOAT", [2])}, *((name, "Neg", "x") for name in names))


@pytest.fixture
def loop(graph):
    """Squares x until it is no longer less than n."""
    frame = 'attr { key: "frame_name" value { s: "f" } }'
    return graph(
        {"x": ("FLOAT", []), "n": ("FLOAT", [])},
        ("enter", "Enter", "x", frame),
        ("limit", "Enter", "n", frame, 'attr { key: "is_constant" value { b: true } }'),
        ("merge", "Merge", "enter", "next"),
        ("less", "Less", "merge", "limit"),
        ("go", "LoopCond", "less"),
        ("switch", "Switch", "merge", "go"),
        ("square", "Square", "switch:1"),
        ("next", "NextIteration", "square"),
        ("y", "Exit", "switch"),
    )


def test_both_graphs_have_shapes_and_the_compiled_one_has_steps_and_memory():
    data = drawn(MODEL)
    source = {node["name"]: node for node in data["source"] if "name" in node}
    assert source["sequential/conv2d/Relu"]["results"] == "float32[?,12,16,8]"
    assert source["sequential/dense/kernel"]["kind"] == "weight"
    nodes = data["compiled"]
    ports = [node["name"] for node in nodes if node["kind"] in ("input", "output")]
    assert ports == ["image", "digit", "probability"]
    first = next(node for node in nodes if node["fused"])
    assert [part["op"] for part in first["fused"]] == ["Conv2D", "AddV2", "Relu"]
    assert (first["results"], first["bytes"]) == ("float32[1,12,16,8]", 4 * 12 * 16 * 8)
    assert first["weights"] == 4 * (3 * 3 * 8 + 8)
    assert 4 * 3178 <= data["weights"] < 4 * 3200 and data["arena"] > 0
    assert any(step["flops"] and nodes[step["node"]] is first for step in data["steps"])
    assert not any(step["ms"] for step in data["steps"])
    assert all(o["node"] < i for i, node in enumerate(nodes) for o in node["operands"])


def test_a_profile_adds_time_for_the_given_inputs():
    np.save("x.npy", np.zeros((3, 12, 16), np.float32))
    args = MODEL, "--input", "x.npy", "--profile", "--runs", 2
    assert not tufa("inspect", *args, "--html", "--output", "page.html").stdout
    data = data_of(Path("page.html").read_text())
    assert (data["runs"], data["inputs"]) == (2, "float32[3,12,16]")
    assert sum(step["ms"] for step in data["steps"]) > 0
    assert " ms" in tufa("inspect", *args, "--dot").stdout


def test_a_loop_holds_its_nodes(loop):
    np.savez("x.npz", x=np.float32(2), n=np.float32(100))
    data = drawn(loop, "--inputs", "x.npz")
    for nodes in data["source"], data["compiled"]:
        square = next(node for node in nodes if node.get("name") == "square")
        assert "While" in nodes[square["parent"]]["op"] and square["region"] == 1
    assert [step["calls"] for step in data["steps"] if step["name"] == "square"] == [3]


def test_steps_of_earlier_plans_count_for_their_node(graph):
    """A loop doubles x's length, so each trip has a plan of its own."""
    frame = 'attr { key: "frame_name" value { s: "f" } }'
    model = graph(
        {"x": ("FLOAT", [-1]), "n": ("INT32", [])},
        ("enter", "Enter", "x", frame),
        ("limit", "Enter", "n", frame, 'attr { key: "is_constant" value { b: true } }'),
        ("merge", "Merge", "enter", "next"),
        ("size", "Size", "merge"),
        ("less", "Less", "size", "limit"),
        ("go", "LoopCond", "less"),
        ("switch", "Switch", "merge", "go"),
        ("tanh", "Tanh", "switch:1"),
        ("zero", "Sub", "limit", "limit"),
        ("twice", "ConcatV2", "tanh", "tanh", "zero"),
        ("next", "NextIteration", "twice"),
        ("y", "Exit", "switch"),
    )
    np.savez("x.npz", x=np.ones(4, np.float32), n=np.int32(32))
    data = drawn(model, "--inputs", "x.npz", "--fetch", "y")
    nodes = [step["node"] for step in data["steps"] if step["name"] == "tanh"]
    assert len(nodes) == 3 and {data["compiled"][node]["name"] for node in nodes} == {"tanh"}


def test_what_cannot_compile_or_run_is_still_drawn(graph):
    data = drawn(graph({"x": "FLOAT"}, ("y", "NoSuchOp", "x")))
    assert "NoSuchOp" in data["problem"] and not data["compiled"]
    assert [node["op"] for node in data["source"] if node["kind"] == "unsupported"] == ["NoSuchOp"]
    data = drawn(graph({"x": "FLOAT"}, ("y", "Neg", "x")))
    assert "give --inputs" in data["problem"] and not data["steps"]
    assert [node["op"] for node in data["compiled"]] == ["Input", "Neg", "Output"]


def test_names_stay_text_and_the_page_needs_nothing_else(hostile):
    page = tufa("inspect", hostile, "--html").stdout
    assert page.count("<script") == page.count("</script") == 2
    assert not re.search(r"<img|<!--|https?:|url\(|innerHTML|[\x1b\u202e]", page)
    assert set(HOSTILE[:5]) <= {node["name"] for node in data_of(page)["source"]}
    dot = tufa("inspect", hostile, "--dot").stdout
    assert not re.search("evil|script|\x1b", re.sub(r'"(\\.|[^"\\\n])*"', "", dot))


def test_wrong_usage_and_wrong_inputs():
    assert_fails("inspect", MODEL, "--html", "--dot", saying=["choose one"], status=2)
    assert_fails("inspect", MODEL, "--profile", saying=["is for --html"], status=2)
    np.save("x.npy", np.zeros(3))
    assert_fails("inspect", MODEL, "--html", "--input", "x.npy", "--output", "p", saying=["shape"])
    assert not Path("p").exists()


def graphviz_texts(*args):
    dot = tufa("inspect", *args, "--dot").stdout.encode()
    done = subprocess.run([installed("dot"), "-Tsvg"], input=dot, capture_output=True, check=True)
    assert b"Error" not in done.stderr and b"syntax" not in done.stderr
    return [text.text for text in ElementTree.fromstring(done.stdout).findall(".//{*}text")]


@pytest.mark.sweep
def test_graphviz_shows_names_as_they_are(hostile):
    assert set(HOSTILE[:5]) <= set(graphviz_texts(hostile))


@pytest.mark.sweep
def test_graphviz_shows_fused_steps_and_regions(loop):
    assert "Conv2D + AddV2 + Relu" in graphviz_texts(MODEL)
    assert any("region 1" in text for text in graphviz_texts(loop, "--timeout", 1))


def in_browser(script, *args):
    """What the script returns, after the page's own has run."""
    probe = f"<script>document.title = JSON.stringify((() => {{{script}}})())</script>"
    path = Path("page.html").resolve()
    path.write_text(tufa("inspect", *args, "--html").stdout + probe)
    flags = "--headless --no-sandbox --disable-background-networking --user-data-dir=b --dump-dom"
    dom = subprocess.check_output([installed("chromium"), *flags.split(), path.as_uri()], text=True)
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", dom, re.S)[1]))


@pytest.mark.sweep
def test_a_browser_shows_names_as_they_are(hostile):
    script = """
        const shown = data.source.map((node) => {
          goTo(node), view.draw();
          return document.querySelector("#details p").textContent;
        });
        return [shown, document.images.length, document.scripts.length]"""
    shown, images, scripts = in_browser(script, hostile)
    assert set(HOSTILE[:5]) <= set(shown) and (images, scripts) == (0, 3)


@pytest.mark.sweep
def test_a_browser_finds_a_node_among_tens_of_thousands(graph):
    nodes = [(f"n{i}", "Sub", f"n{i - 1}", f"n{i // 2}") for i in range(1, 30000)]
    script = """
        byId("source").click();
        byId("search").value = "n29998 sub", byId("search").oninput();
        document.querySelector("#found button").click(), view.draw();
        const box = view.cardAt({ offsetX: view.width / 2, offsetY: view.height / 2 });
        return [shown[box].name, new Set(view.layout.boxes.map((b) => `${b.x} ${b.y}`)).size]"""
    assert in_browser(script, graph({"n0": ("FLOAT", [2])}, *nodes)) == ["n29998", 30001]
