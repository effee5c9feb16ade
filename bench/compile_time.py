"""How the time to load, compile and plan a graph grows with its size."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .graphs import SHAPES, graph_def
from .native import PROGRAM
from .table import figure, print_head, print_row

SMALL, LARGE = 10_000, 100_000


@dataclass
class Row:
    shape: str
    small_ms: float
    large_ms: float


def _milliseconds(graph: Path) -> float:
    """The first run counts, since it makes the plan."""
    command = [str(PROGRAM), "bench", str(graph), "--runs", "1", "--json"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return figures["load_ms"] + figures["first_run_ms"]


def _measure(shape: str, folder: Path, rounds: int) -> Row:
    graphs = [folder / f"{shape}-{nodes}.pb" for nodes in (SMALL, LARGE)]
    for graph, nodes in zip(graphs, (SMALL, LARGE)):
        graph.write_bytes(graph_def(shape, nodes))
    samples = [list(map(_milliseconds, graphs)) for _ in range(rounds)]
    return Row(shape, *map(min, zip(*samples)))


def report(rounds: int) -> list[Row]:
    caption = (
        f"Least milliseconds to load, compile and run once. Linear growth is {LARGE // SMALL}x."
    )
    print_head(caption, ["Graph", f"{SMALL:,} nodes", f"{LARGE:,} nodes", "Growth"])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            rows.append(row := _measure(shape, Path(folder), rounds))
            growth = row.large_ms / row.small_ms
            print_row([shape, figure(row.small_ms), figure(row.large_ms), f"{growth:.1f}x"])
    return rows
