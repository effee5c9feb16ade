"""Exported models that preprocess text and categories, as their libraries write them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from oracle import check_saved_model

columns = tf.feature_column

SENTENCES = np.array(
    [[b"The cat sat; the DOG didn't!"], [b""], ["naïve café, the\tend".encode()], [b"unseen cat"]],
    object,
)
WORDS = np.array([[b"cat"], [b""], [b"dog"], [b"emu"]], object)
NUMBERS = np.int64([[12], [-1], [36], [2**40]])


def check_exported(library, layer, folder, *arrays):
    inputs = [
        library.Input(x.shape[1:], dtype=tf.as_dtype(x.dtype).name, name=f"x{i}")
        for i, x in enumerate(arrays)
    ]
    model = library.Model(inputs, layer(inputs if len(inputs) > 1 else inputs[0]))
    if library is keras:
        model.export(folder, verbose=False)
    else:
        tf.saved_model.save(model, folder)
    check_saved_model(folder, {f"x{i}": x for i, x in enumerate(arrays)})


@pytest.mark.parametrize(
    "library, options",
    [
        (keras, {"output_sequence_length": 5}),
        (keras, {"output_mode": "tf_idf", "ngrams": 2}),
        (tf_keras, {"split": "character"}),
        (tf_keras, {"output_mode": "count", "max_tokens": 6, "pad_to_max_tokens": True}),
    ],
)
def test_text_vectorization(tmp_path, library, options):
    layer = library.layers.TextVectorization(**options)
    layer.adapt(SENTENCES[:3])
    check_exported(library, layer, tmp_path, SENTENCES)


@pytest.mark.parametrize(
    "library, name, options, arrays",
    [
        (keras, "StringLookup", {"vocabulary": ["cat"], "num_oov_indices": 3}, [WORDS]),
        (tf_keras, "StringLookup", {"vocabulary": ["a", "b"], "invert": True}, [NUMBERS]),
        (keras, "IntegerLookup", {"vocabulary": [36, 12], "output_mode": "multi_hot"}, [NUMBERS]),
        (keras, "Hashing", {"num_bins": 97, "salt": [3, 4], "mask_value": ""}, [WORDS]),
        (tf_keras, "Hashing", {"num_bins": 9, "output_mode": "one_hot"}, [NUMBERS]),
        (keras, "HashedCrossing", {"num_bins": 1000}, [WORDS, NUMBERS]),
    ],
)
def test_categorical_layer(tmp_path, library, name, options, arrays):
    check_exported(library, getattr(library.layers, name)(**options), tmp_path, *arrays)


def record(**values):
    example = tf.train.Example()
    for name, items in values.items():
        kind = {bytes: "bytes_list", int: "int64_list", float: "float_list"}[type(items[0])]
        getattr(example.features.feature[name], kind).value.extend(items)
    return example.SerializeToString()


def test_feature_columns(tmp_path):
    (tmp_path / "pets.txt").write_text("cat\ndog\n")
    age = columns.numeric_column("age", default_value=30.0)
    decade = columns.bucketized_column(age, [20, 30, 40])
    pet = columns.categorical_column_with_vocabulary_file(
        "pet", str(tmp_path / "pets.txt"), num_oov_buckets=2
    )
    tag = columns.categorical_column_with_hash_bucket("tag", 11, tf.int64)
    floor = columns.categorical_column_with_identity("floor", 4, default_value=0)
    size = columns.categorical_column_with_vocabulary_list("size", [3, 5])
    used = [
        age,
        decade,
        columns.embedding_column(columns.weighted_categorical_column(pet, "love"), 3),
        columns.embedding_column(tag, 2, combiner="sqrtn"),
        *map(columns.indicator_column, [floor, size, columns.crossed_column([decade, pet], 13)]),
    ]
    module = tf.Module()
    module.layer = tf_keras.layers.DenseFeatures(used)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "x")], autograph=False)
    def serve(x):
        return module.layer(tf.io.parse_example(x, columns.make_parse_example_spec(used)))

    tf.saved_model.save(module, tmp_path, signatures=serve.get_concrete_function())
    records = [
        record(age=[41.0], pet=[b"dog", b"emu"], love=[1.0, 0.5], tag=[7, -8], floor=[9], size=[5]),
        record(),
        record(pet=[b"cat"], love=[2.0], floor=[1, 2], size=[4]),
    ]
    check_saved_model(tmp_path, {"x": np.array(records, object)})
