"""Where the things under test are."""

import functools
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TUFA_BUILD", "build")
TUFA = BUILD / "bin/tufa"
IS_SANITIZED = BUILD.name in ("asan", "tsan")
SHADOW = os.environ.get("TUFA_SHADOW")  # a sanitized build, run beside that one for its reports
CORPUS = ROOT.parent / "shared/corpus"  # published models; tests that need them skip without it

# `make test-arm` leaves an arm64 system in its build folder, and programs run under qemu in that.
ARM_ROOT = BUILD / "root"
EMULATOR = ["qemu-aarch64", "-L", ARM_ROOT] if ARM_ROOT.is_dir() else []

# oneDNN would swap TensorFlow's own kernels for ones that round and refuse differently.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@functools.cache
def op_table():
    """tufa's op definitions, as tools/op_table.c prints them."""
    return json.loads(subprocess.check_output([*EMULATOR, BUILD / "tools/op_table"]))
