"""The benchmark's models, converted and run in LiteRT."""

import pytest
import tensorflow as tf

from bench.models import GROUPS, INPUT, MODELS, OUTPUT, build, export
from oracle import convert


@pytest.mark.sweep
@pytest.mark.parametrize("name", [*GROUPS["large"], *GROUPS["small"], *GROUPS["further"]])
def test_litert_matches_as_timed_and_at_another_shape(name, tmp_path):
    model = MODELS[name]
    export(build(model), tmp_path)
    other_shape = (2, 37)[: model.open_axes] + model.shape[model.open_axes :]
    batches = [model.sample(), model.sample(other_shape, seed=3)]
    loaded = tf.saved_model.load(str(tmp_path))
    expected = [{OUTPUT: loaded.serve(x).numpy()} for x in batches]
    converted = convert(tmp_path, "--no-check")
    converted.check([{INPUT: x} for x in batches], expected, rtol=1e-4, atol=1e-4)
