"""Runs the examples of docs/python.md in order, as one session."""

import doctest
from pathlib import Path

import numpy as np
import pytest

from oracle import ROOT
from oracle.cli import DIGITS
from oracle.pages import blocks_of


@pytest.mark.filterwarnings("ignore:these features have no column")
def test_examples(readers_folder):
    names = {"picture": np.load(DIGITS / "sample.npy"), "images": np.load("x.npy")}
    for block in blocks_of(ROOT / "docs/python.md"):
        if block.text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block.text, names, block.place, None, 0)
            assert doctest.DocTestRunner().run(test).failed == 0
        elif "taxi_model" not in block.text or Path("taxi_model").exists():  # from the corpus
            exec(block.text, names)
    assert names["outputs"]["digit"].tolist() == [b"seven"]
