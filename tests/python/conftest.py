import numpy as np
import pytest

import tufa
from cli.conftest import copy, echo, graph, subtract  # noqa: F401
from oracle.cli import DIGITS


@pytest.fixture
def digits():
    return tufa.load(DIGITS / "model")


@pytest.fixture
def seven():
    return np.load(DIGITS / "sample.npy")
