"""Models, and the ways through them."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from itertools import count
from types import MappingProxyType
from typing import Any, NamedTuple

from . import _native
from ._arrays import Array, Spec
from ._errors import InvalidArgumentError, as_plain_text
from ._inputs import arrange, describe
from ._options import Path, as_names, make_options


class _Signature(NamedTuple):
    name: str
    inputs: Mapping[str, Spec]
    outputs: Mapping[str, Spec]

    def __str__(self) -> str:
        ports = f"({describe(self.inputs)}) -> {{{describe(self.outputs)}}}"
        return as_plain_text(self.name + ports)


def _specs(ports: "list[_native.Port]", without: Iterable[str] = ()) -> Mapping[str, Spec]:
    hidden = {key for name in without for key in (name, f"{name}:0")}
    return MappingProxyType(
        {
            name: Spec(dtype, None if shape is None else tuple(None if n < 0 else n for n in shape))
            for name, dtype, shape in ports
            if name not in hidden
        }
    )


def _signature(described: "_native.Signature", fixed: Iterable[str] = ()) -> _Signature:
    name, inputs, outputs = described
    return _Signature(name, _specs(inputs, without=fixed), _specs(outputs))


class Function(_native.Runner):
    """A way through a model. Call it with its inputs by name, and it gives a dict of arrays.

    An input may be an array, a list, a number, a string, or anything else that numpy can make an
    array of. The one unnamed argument may be a dict or a data frame of inputs, or the only input.
    Any number of threads may call it at once.
    """

    def __init__(self, compiled: "Callable[[], _native.Entry]", declared: _Signature | None):
        self._open, self._declared = compiled, declared
        self._features: Mapping[str, Mapping[str, Spec]] | None = None

    @property
    def _signature(self) -> _Signature:
        if self._declared is None:
            self._declared = _signature(_native.entry_signature(self._open()))
        return self._declared

    @property
    def inputs(self) -> Mapping[str, Spec]:
        return self._signature.inputs

    @property
    def outputs(self) -> Mapping[str, Spec]:
        return self._signature.outputs

    @property
    def features(self) -> Mapping[str, Mapping[str, Spec]]:
        """For each input that takes serialized tf.Example, what the model parses from a record."""
        if self._features is None:
            entry = self._open()
            _, inputs, _ = _native.entry_signature(entry)
            found = {port[0]: _native.entry_features(entry, i) for i, port in enumerate(inputs)}
            self._features = {name: _specs(ports) for name, ports in found.items() if ports}
        return self._features

    def grad(
        self,
        of: str | None = None,
        wrt: str | Iterable[str] | None = None,
        *,
        element: int | None = None,
    ) -> "Function":
        """A function of the same inputs, which gives a gradient under each name in `wrt`.

        of: an output. Default: the only one.
        wrt: inputs, or any tensors or variables. Default: every input that holds floats.
        element: which of the output's, in row-major order. Default: their sum.
        """
        if element is not None and element < 0:
            raise InvalidArgumentError(f"element is {element}, but must not be negative")
        index = -1 if element is None else element
        entry = _native.entry_open_gradient(self._open(), of, index, as_names(wrt))
        return Function(lambda: entry, None)

    def _arrange(self, unnamed: tuple[Any, ...], named: dict[str, Any] | None) -> dict[str, Array]:
        return arrange(self, unnamed, named or {})

    def __repr__(self) -> str:
        return f"<tufa.Function {self._signature}>"

    def __reduce__(self) -> Any:
        raise TypeError("a model cannot be pickled or copied; call tufa.load in each process")


class Model(Function):
    """What `load` gives. Calling it calls its default signature.

    `signatures` has a Function for each name. Each is compiled at its first call.
    """

    def __init__(self, path: str, handle: "_native.Model", default: str | None, fixed: list[str]):
        self._path, self._handle = path, handle
        functions = {}
        for index in count():
            if (described := _native.model_signature(handle, index)) is None:
                break
            declared = _signature(described, fixed)
            functions[declared.name] = Function(self._opener(declared.name), declared)
        self.signatures: Mapping[str, Function] = MappingProxyType(functions)
        only = next(iter(functions)) if len(functions) == 1 else "serving_default"
        if chosen := functions.get(default or only):
            super().__init__(chosen._open, chosen._declared)
        else:  # the library then says what the choices are
            super().__init__(self._opener(default), None)

    def _opener(
        self, signature: str | None, feeds: Any = None, fetches: Any = None
    ) -> "Callable[[], _native.Entry]":
        ends = as_names(feeds), as_names(fetches)
        return cache(partial(_native.entry_open, self._handle, signature, *ends))

    def function(
        self,
        signature: str | None = None,
        *,
        feeds: str | Iterable[str] | None = None,
        fetches: str | Iterable[str] | None = None,
    ) -> Function:
        """Compiles a signature now, with other inputs or outputs if they are given. Each is one of
        the signature's keys, or a tensor's name such as "dense/Relu:0"."""
        compiled = self._opener(signature, feeds, fetches)
        return Function(compiled, _signature(_native.entry_signature(compiled())))

    def __repr__(self) -> str:
        lines = "".join(f"\n  {function._signature}" for function in self.signatures.values())
        return f"<tufa.Model {self._path!r}{lines}>"


def load(
    path: Path,
    *,
    signature: str | None = None,
    tags: str | Iterable[str] | None = None,
    const: Mapping[str, Any] | None = None,
    threads: int | None = None,
    devices: int | None = None,
    max_memory: int | str | None = None,
    timeout: float | None = None,
    allow_read: Path | None = None,
    reference: bool = False,
) -> Model:
    """Opens a SavedModel folder, or a .pb, .pbtxt or .tflite file.

    signature: the default one, and the only one whose weights are read now.
    tags: which graph of a SavedModel. Default: the only one, or "serve".
    const: inputs to fix, so that their branches fold away, as in {"is_training": False}.
    threads: for one run. Default: the cores that affinity and the cgroup quota allow.
    devices: divides those threads into devices that each run a share of a batch's rows.
    max_memory: a cap on all that the model takes, in bytes or as "512M".
    timeout: a cap on loading, on compiling and on each run, in seconds.
    allow_read: the folder that the model may read. Default: its own.
    reference: runs plain kernels with no optimising pass.
    """
    options = make_options(
        signature=signature,
        tags=tags,
        const=const,
        threads=threads,
        devices=devices,
        max_memory=max_memory,
        timeout=timeout,
        allow_read=allow_read,
        reference=reference,
    )
    handle = _native.model_load(os.fsencode(path), options)
    return Model(os.fsdecode(path), handle, signature, list(const or {}))
