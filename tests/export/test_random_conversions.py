"""Random graphs, converted and run in LiteRT."""

import pytest

from oracle.compare import noting
from oracle.converted import tensorflow_converts
from oracle.graphs import run_session
from oracle.lowering import check_form
from passes.random_graphs import TOLERANCE, traced

QUICK, SWEEP, SHARE = 24, 2000, 100


def is_missed(seed):
    """True if tufa refuses a graph that TensorFlow's converter takes."""
    function, graph_def, feeds, fetches = traced(seed)
    (expected,) = run_session(graph_def, feeds, fetches)
    with noting(f"with seed {seed}"):
        converted = check_form(graph_def, feeds, expected, **TOLERANCE)
    return not converted and tensorflow_converts(function)


@pytest.mark.parametrize("seed", range(QUICK))
def test_random_graph(seed):
    assert not is_missed(seed)


@pytest.mark.sweep
@pytest.mark.parametrize("first", range(0, SWEEP, SHARE))
def test_many_random_graphs(first):
    assert [seed for seed in range(first, first + SHARE) if is_missed(seed)] == []
