"""The benchmark's models give TensorFlow's logits at more than one batch size."""

import numpy as np
import pytest
import tensorflow as tf

from bench.models import INPUT, MODELS, export, sample
from oracle import assert_same
from oracle.runner import run_steps


@pytest.mark.parametrize("name", MODELS)
def test_logits_match_at_batch_1_and_3(name, tmp_path):
    shape = export(name, tmp_path)
    batches = [sample((size, *shape), seed=size) for size in (1, 3)]
    loaded = tf.saved_model.load(str(tmp_path))
    results = run_steps(tmp_path, [(None, {INPUT: x}) for x in batches])
    for x, result in zip(batches, results):
        expected = loaded.serve(x).numpy()
        assert expected.std() > 0.1
        assert_same(result["output_0"], expected, rtol=1e-5, atol=2e-5)
    assert np.abs(expected[0] - expected[1]).max() > 0.01, "the logits must depend on the image"
