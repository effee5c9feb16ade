"""Compares tufa with real TensorFlow and LiteRT.

    check("Conv2D", input=x, filter=w, strides=[1, 1, 1, 1], padding="SAME")
    check_refused("GatherV2", params=x, indices=i, axis=a, match="out of range")
    check_function(lambda x, y: tf.cond(...), x, y, calls=3)
    check_graph(lambda x: tf.compat.v1.while_loop(...), x)
    check_saved_model(path, {"x": x})
    check_lite(path_or_bytes, {"x": x})
    check_converted(lambda x: tf.nn.relu(x), x, shapes=[[None, 3]])

Every check also takes the keywords of `Comparison` (rtol, atol, canonical) and returns the oracle's
outputs. `run_model` runs tufa alone. TUFA_BUILD names the build folder under test.
"""

import importlib

from .build import BUILD, CORPUS, ROOT, TUFA
from .coverage import note_ops
from .library import TufaError

# These import TensorFlow, which takes seconds, so only the tests that use them pay for it.
_LAZY = {
    "arrays": ["random_array"],
    "compare": ["assert_same"],
    "converted": ["check_converted", "convert"],
    "graphs": ["check_graph", "check_graph_def"],
    "lite": ["check_lite"],
    "models": ["check_function", "check_saved_model"],
    "ops": ["check", "check_gives", "check_refused"],
    "runner": ["run_model"],
}

__all__ = ["BUILD", "CORPUS", "ROOT", "TUFA", "TufaError", "note_ops"]


def __getattr__(name):
    for module, names in _LAZY.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(name)
