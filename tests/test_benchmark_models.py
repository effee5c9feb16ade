"""The benchmark's models give TensorFlow's outputs at more than one batch size and length."""

import numpy as np
import pytest
import tensorflow as tf

from bench.models import GROUPS, INPUT, MODELS, OUTPUT, build, export
from oracle import assert_same
from oracle.runner import run_steps

SLOW_TO_EXPORT = {"EfficientNetB0", *GROUPS["further"]}
NAMES = [
    pytest.param(name, marks=[pytest.mark.sweep] * (name in SLOW_TO_EXPORT))
    for name, model in MODELS.items()
    if not model.int8 and name not in GROUPS["overhead"]
]


@pytest.mark.parametrize("name", NAMES)
def test_outputs_match_as_timed_and_at_another_shape(name, tmp_path):
    model = MODELS[name]
    export(build(model), tmp_path)
    other_shape = (3, 37)[: model.open_axes] + model.shape[model.open_axes :]
    batches = [model.sample(), model.sample(other_shape, seed=3)]
    loaded = tf.saved_model.load(str(tmp_path))
    results = run_steps(tmp_path, [(None, {INPUT: x}) for x in batches])
    for x, result in zip(batches, results, strict=True):
        expected = loaded.serve(x).numpy()
        assert np.abs(expected).mean() > 0.1
        assert_same(result[OUTPUT], expected, rtol=1e-5, atol=2e-5)
    assert np.abs(expected[0] - expected[1]).max() > 0.01, "the outputs must depend on the input"
