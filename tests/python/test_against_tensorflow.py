"""Models that TensorFlow makes, and the records that it reads."""

import numpy as np
import pytest
import tensorflow as tf

import tufa

FEATURES = {
    "count": tf.io.FixedLenFeature([], tf.int64),
    "fare": tf.io.FixedLenFeature([], tf.float32, -1),
    "city": tf.io.FixedLenFeature([], tf.string, "nowhere"),
    "grid": tf.io.FixedLenFeature([2, 2], tf.float32, np.zeros((2, 2))),
}
TABLE = {
    "count": np.array([-1.0, 2.0**40, 300.0]),
    "fare": [1, 2.5, float("nan")],
    "city": ["Zürich", None, b"\xff" * 200],
    "grid": [np.eye(2), [], [1, 2, 3, 4]],
}
PARSED = {
    "count": [-1, 2**40, 300],
    "fare": [1, 2.5, -1],
    "city": ["Zürich".encode(), b"nowhere", b"\xff" * 200],
    "grid": [[[1, 0], [0, 1]], [[0, 0], [0, 0]], [[1, 2], [3, 4]]],
}


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def parse(examples):
        return {"records": examples, **tf.io.parse_example(examples, FEATURES)}

    tf.saved_model.save(tf.Module(), folder := tmp_path_factory.mktemp("parser"), parse)
    return tufa.load(folder)


def test_columns_become_examples(parser):
    assert parser.features["examples"]["grid"] == tufa.Spec("float32", (2, 2))
    wider = TABLE | {"id": [object()] * 3}
    for outputs in [parser(wider), parser(examples=wider), parser(**TABLE)]:
        records = outputs.pop("records")
        for parsed in [outputs, tf.io.parse_example(records, FEATURES)]:
            assert {name: np.array(x).tolist() for name, x in parsed.items()} == PARSED
    assert parser(records)["count"].tolist() == PARSED["count"]


def test_a_feature_with_no_column_is_told_of(parser):
    with pytest.warns(match="left out: city, fare, grid") as caught:
        assert parser({"count": [1], "Fare": [2]})["fare"] == -1
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "change, message",
    [
        ({"count": [1]}, "differ in length"),
        ({"count": [1, 2.5, 3]}, 'column "count": row 1 is 2.5, but int64 is needed'),
        ({"count": [2**63, 0, 0]}, "row 0"),
        ({"fare": [1, 1e39, "3"]}, "row 1"),
        ({"city": [7, 8, 9]}, "row 0 is 7, but string is needed"),
        ({"city": "abc"}, "a value for each row"),
        ({"Fare": [1, 2, 3]}, '"Fare" does not exist.* or these columns: city: string'),
    ],
)
def test_bad_columns(parser, change, message):
    with pytest.raises(tufa.InvalidArgumentError, match=message):
        parser(**TABLE | change)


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
