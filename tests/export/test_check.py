"""The self-check: what it lets pass, and the inputs that it makes up."""

import tensorflow as tf

from oracle import convert, random_array
from oracle.converted import frozen


def report_on(folder, function, *specs):
    graph, names = frozen(function, *specs)
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return convert(folder / "graph.pb", *(f"--fetch={name}" for name in names)).report


def test_near_ties_pass_though_the_inputs_are_integers(tmp_path):
    items = random_array((5000, 64)) + 5

    def ranking(ids):
        return tf.nn.top_k(tf.matmul(tf.gather(items, ids), items, transpose_b=True), 4000).indices

    report = report_on(tmp_path, ranking, tf.TensorSpec([None], tf.int32))
    assert "as sensitive to rounding" in report


def test_a_source_that_refuses_one_row_is_checked_on_two(tmp_path):
    report = report_on(tmp_path, lambda x: tf.gather(x, [1]) * 2, tf.TensorSpec([None, 3]))
    assert "in 1 run on made-up inputs" in report


def test_a_guess_that_needs_gigabytes_is_given_up(tmp_path):
    def pixel_by_pixel(x):
        pixels = tf.reshape(x, [-1, 1])
        # Only 224 x 224 pixels fit this shape, and their products would take 10 GB.
        return tf.reduce_sum(tf.reshape(x, [1, 224, 224]), 0), tf.unique(
            tf.reshape(tf.matmul(pixels, pixels, transpose_b=True), [-1])
        ).y

    report = report_on(tmp_path, pixel_by_pixel, tf.TensorSpec([1, None, None]))
    assert "is unchecked; give --inputs" in report
