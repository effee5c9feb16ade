"""The agent's cache. cluster/test_scheduling.py shows what it publishes."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from oracle.build import TUFA
from oracle.cluster import eventually


@pytest.mark.sweep
def test_models_are_read_again_only_after_a_change(tmp_path):
    def bytes_read_after_a_round():
        """With no credentials, each round ends in a complaint."""
        assert "publishing" in next(line for line in agent.stderr if "error" in line)
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{agent.pid}/io").read_text())[1])

    source, cache, size = tmp_path / "source", tmp_path / "cache", 4 << 20
    (source / "m/1").mkdir(parents=True)
    (source / "m/1/model.tflite").write_bytes(b"x" * size)
    flags = [f"--model-root={source}", f"--cache={cache}", "--node=n", "--interval=1"]
    flags += ["--api-server=127.0.0.1:0", f"--credentials={tmp_path}"]
    words = [TUFA, "kube", "agent", *flags]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as agent:
        try:
            before = bytes_read_after_a_round()
            assert bytes_read_after_a_round() - before < size
            shutil.copytree(source / "m/1", source / "m/2")
            eventually((cache / "m/2/model.tflite").exists)
            (cache / "m/1/model.tflite").unlink()
            eventually((cache / "m/1/model.tflite").exists)
        finally:
            agent.terminate()
