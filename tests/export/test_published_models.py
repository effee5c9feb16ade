"""The corpus's models, converted and run in LiteRT."""

import numpy as np
import pytest

from oracle import TufaError, convert
from oracle.converted import KERNELS
from test_corpus import NAMES, assert_matches, read_conversion

# Those without strings that cannot be converted, and an op that the refusal must name.
REFUSED = {"mtcnn": "TensorArrayConcatV3", "vespa_float64_text": "float64"}


@pytest.mark.parametrize("name", NAMES)
def test_litert_gives_tensorflows_outputs(name):
    case, words, expected, path = read_conversion(name)
    inputs = np.load(path)
    has_strings = any(x.dtype.kind == "S" for x in (*inputs.values(), *expected.values()))
    try:
        converted = convert(*words, "--inputs", path)
    except TufaError as refusal:
        may_be_refused = has_strings or case["format"] == "tflite"
        assert (may_be_refused and "no built-in form" in str(refusal)) or REFUSED[name] in str(
            refusal
        )
        return
    for kernels in KERNELS:
        assert_matches(*converted.run([inputs], kernels=kernels), expected, case)
