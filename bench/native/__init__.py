"""Compiles the benchmark's C files against the tufa that is built."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..cases import ROOT

BUILD = ROOT / os.environ.get("TUFA_BUILD", "build")
PROGRAM = BUILD / "bin/tufa"


def link_flags(include: Path, folder: Path, *libraries: str) -> list[str]:
    names = [f"-l:{library}" for library in libraries]
    return [f"-I{include}", f"-L{folder}", f"-Wl,-rpath,{folder}", *names]


TUFA = link_flags(ROOT / "include", BUILD / "lib", "libtufa.so")
STAND_IN = BUILD / "lib/tufa/libtensorflow.so.2"
STAND_IN_FLAGS = link_flags(ROOT / "include", STAND_IN.parent, STAND_IN.name)


def tensorflow_flags() -> list[str]:
    import tensorflow as tf

    # The wheel's libraries hold the whole C API, and need no Python.
    libraries = "libtensorflow_cc.so.2", "libtensorflow_framework.so.2"
    return link_flags(Path(tf.sysconfig.get_include()), Path(tf.sysconfig.get_lib()), *libraries)


def signature_nodes(model: Path, key: str | None, feed: str, fetch: str) -> list[str]:
    """The nodes behind an input and an output of a SavedModel, which that API needs."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    saved = SavedModel.FromString((model / "saved_model.pb").read_bytes())
    signature = saved.meta_graphs[0].signature_def[key]
    return [end.name.split(":")[0] for end in (signature.inputs[feed], signature.outputs[fetch])]


def compile_c(target: Path, sources: Sequence[str], flags: Sequence[str]) -> Path:
    paths = [str(Path(__file__).parent / source) for source in sources]
    subprocess.run(["cc", "-O2", "-o", str(target), *paths, *flags], check=True)
    return target
