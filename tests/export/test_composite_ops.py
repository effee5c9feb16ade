"""Ops that TensorFlow's converter leaves to Flex, as models use them: with open dimensions, and
with nothing found."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check_converted, random_array


@pytest.mark.parametrize("least", [0.4, 2], ids=["some", "none"])
def test_combined_suppression_of_the_boxes_that_a_mask_leaves(least):
    def detect(boxes, scores):
        keep = tf.reduce_max(scores, [0, 2]) > least
        boxes, scores = (tf.gather(x, tf.where(keep)[:, 0], axis=1) for x in (boxes, scores))
        return list(tf.image.combined_non_max_suppression(boxes, scores, 4, 15, 0.3, 0.5))

    boxes, scores = (np.abs(random_array(shape)) % 1 for shape in [(3, 20, 1, 4), (3, 20, 3)])
    check_converted(detect, boxes, scores, shapes=[[None, None, 1, 4], [None, None, 3]])


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_crops_that_reach_the_edge_round_as_in_tensorflow(method):
    def crops(image, boxes):
        images = tf.range(tf.shape(boxes)[0]) % 2
        return [
            tf.image.crop_and_resize(image, boxes, images, size, method, 9)
            for size in ([7, 14], [1, 11])
        ]

    boxes = np.float32([[low, 1 - low, 1, 0] for low in np.linspace(-0.1, 0.9, 40)])
    image = random_array((2, 13, 30, 2))
    check_converted(crops, image, boxes, shapes=[[None, None, None, 2], [None, 4]], atol=1e-4)


@pytest.mark.parametrize("ids", [[[3, 0, 5], [0, 0, 0], [0, 2, 2]], [[0, 0], [0, 0]]])
def test_embedding_bags_that_may_be_empty(ids):
    def bags(ids):
        table = tf.constant(random_array((6, 4)))
        return tf.nn.safe_embedding_lookup_sparse(table, tf.sparse.from_dense(ids))

    check_converted(bags, np.int64(ids), shapes=[[None, None]])


@pytest.mark.parametrize("blank", [0, 99], ids=["some", "none"])
def test_greedy_decoding(blank):
    def decode(logits, lengths):
        (labels,), scores = tf.nn.ctc_greedy_decoder(logits, lengths)
        return tf.pad(tf.sparse.to_dense(labels, -1), [[0, 0], [0, 1]]), scores

    logits = random_array((9, 3, 4)) + np.float32([0, 0, 0, blank])
    check_converted(decode, logits, np.int32([9, 0, 5]), shapes=[[None, None, 4], [None]])


def test_a_block_lstm_of_any_length_and_batch():
    def lstm(x):
        state, peep = tf.zeros([tf.shape(x)[1], 5]), random_array((5,))
        weights = {"w": random_array((8, 20)), "b": random_array((20,))}
        weights |= {"wci": peep, "wcf": peep, "wco": peep}
        steps = tf.shape(x, tf.int64)[0]
        return tf.raw_ops.BlockLSTM(
            seq_len_max=steps, x=x, cs_prev=state, h_prev=state, **weights
        ).h

    check_converted(lstm, random_array((6, 2, 3)), shapes=[[None, None, 3]])
