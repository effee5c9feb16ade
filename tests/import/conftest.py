import pytest
import tensorflow as tf


@pytest.fixture
def v1_control_flow():
    """Makes tf.cond and tf.while_loop build Switch and Merge nodes."""
    tf.compat.v1.disable_control_flow_v2()
    yield
    tf.compat.v1.enable_control_flow_v2()
