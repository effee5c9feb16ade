"""tf.CriticalSection."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check_graph
from oracle.graphs import run_graph


@pytest.mark.parametrize("shared_name", [None, "shared"])
def test_sections_in_turn(shared_name):
    def build(x):
        section = tf.CriticalSection(shared_name=shared_name)
        first = section.execute(lambda: x + 1)
        with tf.control_dependencies([first]):
            return section.execute(lambda: first * 2)

    check_graph(build, np.float32([1, 2]), calls=3)


def test_a_run_does_not_wait_for_itself():
    with tf.Graph().as_default() as graph:
        section = tf.raw_ops.MutexV2()
        outer = tf.raw_ops.MutexLock(mutex=section)
        with tf.control_dependencies([outer]):
            inner = tf.raw_ops.ConsumeMutexLock(mutex_lock=tf.raw_ops.MutexLock(mutex=section))
        with tf.control_dependencies([inner]):
            done = tf.raw_ops.ConsumeMutexLock(mutex_lock=outer)
        with tf.control_dependencies([done]):
            tf.constant(1, name="out")
    with pytest.raises(TufaError, match="holds this mutex already"):
        run_graph(graph.as_graph_def(), {}, ["out:0"])
