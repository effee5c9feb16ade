"""Models that TensorFlow makes, and the records that it reads."""

import numpy as np
import pytest
import tensorflow as tf

import tufa


def test_columns_become_examples(copy):
    table = {
        "count": np.array([-1, 2**40, 300]),
        "fare": [1, 2.5, float("nan")],
        "city": ["Zürich", None, b"\xff" * 200],
        "tags": [["a", "b"], [], np.array(["c"])],
        "grid": np.arange(12, dtype=np.float32).reshape(3, 2, 2),
    }
    model = tufa.load(copy([-1], "STRING"))
    rows = [
        {
            name: list(getattr(feature, feature.WhichOneof("kind")).value)
            for name, feature in tf.train.Example.FromString(record).features.feature.items()
        }
        for record in model(x=table)["y:0"]
    ]
    city = "Zürich".encode()
    assert rows == [
        {"count": [-1], "fare": [1], "city": [city], "tags": [b"a", b"b"], "grid": [0, 1, 2, 3]},
        {"count": [2**40], "fare": [2.5], "grid": [4, 5, 6, 7]},
        {"count": [300], "city": [b"\xff" * 200], "tags": [b"c"], "grid": [8, 9, 10, 11]},
    ]
    for bad, message in [
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ({"a": [1, "x"]}, 'column "a": it has int and str'),
        ({"a": "xyz"}, 'column "a": it must have a value for each row'),
        ({"a": [2**63]}, 'column "a"'),
    ]:
        with pytest.raises(tufa.InvalidArgumentError, match=message):
            model(x=bad)


def test_signatures_share_their_variables(tmp_path):
    module = tf.Module()
    module.total = tf.Variable([1.0, 2.0])
    step = tf.TensorSpec([2], name="step")
    signatures = {
        "add": tf.function(lambda step: {"total": module.total.assign_add(step)}, [step]),
        "read": tf.function(lambda: {"total": module.total}, []),
    }
    tf.saved_model.save(module, tmp_path, signatures)
    model = tufa.load(tmp_path)
    model.signatures["add"](step=[10, 20])["total"][:] = 0
    assert model.signatures["read"]()["total"].tolist() == [11, 22]
    with pytest.raises(tufa.NotFoundError, match="no default signature; choose one of: add, read"):
        model()
    assert tufa.load(tmp_path, signature="read")()["total"].tolist() == [1, 2]
