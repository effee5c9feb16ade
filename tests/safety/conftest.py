from pathlib import Path

import numpy as np
import pytest

from serve.conftest import serve  # noqa: F401


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """It holds x.npy, for the input that every text graph has."""
    monkeypatch.chdir(tmp_path)
    np.save(Path("x.npy"), np.float32(1))
