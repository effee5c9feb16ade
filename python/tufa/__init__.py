"""Runs TensorFlow models without TensorFlow.

>>> model = tufa.load("examples/digits/model")
>>> model(image=np.load("examples/digits/sample.npy"))["digit"]
array([b'seven'], dtype=object)
"""

from . import _source_tree  # noqa: F401
from ._arrays import Spec
from ._convert import convert
from ._errors import (
    DeadlineExceededError,
    Error,
    InvalidArgumentError,
    NotFoundError,
    ResourceExhaustedError,
    UnimplementedError,
)
from ._model import Function, Model, load
from ._native import VERSION as _VERSION

__version__: str = _VERSION
__all__ = [
    "DeadlineExceededError",
    "Error",
    "Function",
    "InvalidArgumentError",
    "Model",
    "NotFoundError",
    "ResourceExhaustedError",
    "Spec",
    "UnimplementedError",
    "convert",
    "load",
]

# So that tracebacks, help and pickles give the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
