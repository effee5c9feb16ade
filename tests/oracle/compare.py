"""When two answers are the same."""

from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from .arrays import dtype_of, plain

# (rtol, atol): room for another order of summation, and no more. Other dtypes must be equal.
TOLERANCES = {
    "bfloat16": (2**-6, 2**-7),
    "float16": (2**-9, 2**-10),
    "float32": (1e-5, 5e-6),
    "complex64": (1e-5, 5e-6),
    "float64": (1e-11, 1e-12),
    "complex128": (1e-11, 1e-12),
}


def assert_same(actual, expected, rtol=None, atol=None):
    """Dtype, shape and values. NaN equals NaN; integers may differ only by a whole `atol`."""
    dtype = dtype_of(expected)
    assert dtype_of(actual) == dtype, f"dtype {dtype_of(actual).name}, expected {dtype.name}"
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    actual, expected = plain(actual), plain(expected)
    if dtype.name in TOLERANCES:
        usual_rtol, usual_atol = TOLERANCES[dtype.name]
        rtol, atol = usual_rtol if rtol is None else rtol, usual_atol if atol is None else atol
        wide = np.complex128 if dtype.is_complex else np.float64
        actual, expected = actual.astype(wide), expected.astype(wide)
        np.testing.assert_allclose(actual, expected, rtol, atol)
    elif expected.dtype.kind in "iu" and (atol or 0) >= 1:
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), 0, atol)
    else:
        np.testing.assert_array_equal(actual, expected)


@contextmanager
def noting(where):
    try:
        yield
    except Exception as error:
        error.add_note(where)
        raise


@dataclass
class Comparison:
    rtol: float | None = None
    atol: float | None = None
    # For answers that are not unique, such as singular vectors: takes the outputs as arguments and
    # returns the arrays to compare in their place.
    canonical: Callable | None = None

    def check(self, actual, expected):
        """Each is a list of calls, and a call is a dict of outputs."""
        for call, (ours, theirs) in enumerate(zip(actual, expected, strict=True), 1):
            assert set(ours) == set(theirs), f"outputs {list(ours)}, expected {list(theirs)}"
            if self.canonical:
                ours, theirs = (self._canonical(side, theirs) for side in (ours, theirs))
            for name, array in theirs.items():
                with noting(f"in output {name} of call {call}"):
                    assert_same(ours[name], array, self.rtol, self.atol)

    def _canonical(self, outputs, names):
        arrays = self.canonical(*(outputs[name] for name in names))
        arrays = arrays if isinstance(arrays, list | tuple) else [arrays]
        return {index: np.asarray(array) for index, array in enumerate(arrays)}
