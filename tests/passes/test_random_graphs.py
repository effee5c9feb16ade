"""TensorFlow, the reference path and the tuned path on random graphs.

To see how often each pass fired: pytest tests/passes/test_random_graphs.py -s [-m sweep]
"""

import re
import subprocess
from collections import Counter

import numpy as np
import pytest

from oracle import TUFA, check_graph_def
from oracle.compare import noting
from oracle.graphs import written
from passes.random_graphs import TOLERANCE, traced

QUICK, SWEEP = 30, 10_000
STARTS = {"import", "scan-loops"}  # the first dump of a function has nothing before it


@pytest.fixture(scope="module")
def fired():
    counts = Counter()
    yield counts
    print("\nGraphs in which each pass changed something:")
    print("\n".join(f"{count:6}  {name}" for name, count in counts.most_common()))


def passes_that_fire(graph_def, feeds, fetches, folder):
    """For each pass that ran, whether the IR after it ever differed in more than its types."""
    np.savez(folder / "inputs.npz", **feeds)
    flags = [f"--inputs={folder}/inputs.npz", "--print-ir=all", *(f"--fetch={f}" for f in fetches)]
    with written(graph_def.SerializeToString(), ".pb") as path:
        run = subprocess.run(
            [TUFA, "run", path, *flags], capture_output=True, text=True, check=True
        )
    changes, before = Counter(), None
    dumps = re.findall(r"^// after (\S+)\n(func .*?^})$", run.stderr, re.MULTILINE | re.DOTALL)
    for name, printed in dumps:
        after = re.sub(r" -> .*|: \w+\[.*?\]", "", printed)
        if name not in STARTS:
            changes[name] |= after != before
        before = after
    return changes


def check_seed(seed, fired, folder):
    _, graph_def, feeds, fetches = traced(seed)
    check_graph_def(graph_def, feeds, fetches, **TOLERANCE)
    fired.update(passes_that_fire(graph_def, feeds, fetches, folder))


@pytest.mark.parametrize("seed", range(QUICK))
def test_random_graph(seed, fired, tmp_path):
    check_seed(seed, fired, tmp_path)


@pytest.mark.sweep
@pytest.mark.parametrize("first", range(0, SWEEP, 100))
def test_many_random_graphs(first, fired, tmp_path):
    for seed in range(first, first + 100):
        with noting(f"with seed {seed}"):
            check_seed(seed, fired, tmp_path)
