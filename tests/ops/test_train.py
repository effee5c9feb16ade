"""Optimizer ops. Operands are made from the names in TensorFlow's registry."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from oracle import TufaError, check_function, check_graph, random_array
from oracle.build import op_table
from oracle.graphs import run_graph, run_session

OPS = [op["name"] for op in op_table() if "Apply" in op["name"]]
SCALARS = {
    "lr": 0.1, "alpha": 0.2, "momentum": 0.9, "rho": 0.8, "epsilon": 0.01,
    "beta1": 0.9, "beta2": 0.95, "beta1_power": 0.81, "beta2_power": 0.7,
    "l1": 0.6, "l2": 0.3, "l2_shrinkage": 0.05, "lr_power": -0.4,
}  # fmt: skip
SHAPE = (4, 50)


def initial_value(name, dtype):
    """Squares are averaged in most slots, which must exceed the square of the mean gradient."""
    bounds = (-0.5, 0.5) if name in ("var", "m", "mg", "linear") else (1, 2)
    return random_array(SHAPE, dtype, *bounds)


def make_variable(arg, value):
    if arg.is_ref:
        return tf.raw_ops.Assign(
            ref=tf.raw_ops.VariableV2(shape=SHAPE, dtype=value.dtype), value=value
        )
    return tf.compat.v1.Variable(value, use_resource=True)


def two_steps(op, gradient, dtype, scalars=SCALARS, **attrs):
    """Every variable after two steps."""
    operands, variables = {}, []
    for arg in op_def_registry.get(op).input_arg:
        if arg.is_ref or arg.type == tf.resource:
            variables.append(variable := make_variable(arg, initial_value(arg.name, dtype)))
            with tf.control_dependencies([] if arg.is_ref else [variable.initializer]):
                operands[arg.name] = variable if arg.is_ref else tf.identity(variable.handle)
        elif arg.name == "indices":
            operands[arg.name] = [3, 0, 2]
        else:
            operands[arg.name] = dtype(scalars[arg.name]) if arg.name in scalars else gradient
    with tf.control_dependencies([getattr(tf.raw_ops, op)(**operands, **attrs)]):
        with tf.control_dependencies([getattr(tf.raw_ops, op)(**operands, **attrs)]):
            return [v + 0 if tf.is_symbolic_tensor(v) else v.read_value() for v in variables]


def check_optimizer(op, dtype=np.float32, **keywords):
    gradient = random_array((3, SHAPE[1]) if "Sparse" in op else SHAPE, dtype)
    check_graph(lambda g: two_steps(op, g, dtype, **keywords), gradient)


@pytest.mark.parametrize("op", OPS)
def test_optimizer(op):
    check_optimizer(op, np.float64)
    for attr in op_def_registry.get(op).attr:
        if attr.type == "bool" and attr.name != "use_locking":
            check_optimizer(op, np.float64, **{attr.name: not attr.default_value.b})


def test_single_precision():
    check_optimizer("ResourceApplyAdam")


def test_training_lasts_between_calls():
    weights, velocity = tf.Variable(random_array((3, 2))), tf.Variable(np.zeros((3, 2), np.float32))

    def train_step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(x @ weights - y))
        gradient = tape.gradient(loss, weights)
        tf.raw_ops.ResourceApplyKerasMomentum(
            var=weights.handle, accum=velocity.handle, lr=0.1, grad=gradient, momentum=0.9
        )
        return loss

    check_function(train_step, random_array((5, 3)), random_array((5, 2)), calls=4, dynamic=True)


@pytest.mark.parametrize(
    "op, shape, changes, fault",
    [
        ("ResourceApplyAdam", (4, 49), {}, "grad has shape"),
        ("ResourceSparseApplyAdagrad", (2, 50), {}, "grad has shape"),
        ("ResourceSparseApplyFtrl", (3, 50), {"lr": 0}, "lr must be positive"),
    ],
)
def test_refusals(op, shape, changes, fault):
    with tf.Graph().as_default() as graph:
        gradient = tf.compat.v1.placeholder(tf.float32, name="gradient")
        fetch = two_steps(op, gradient, np.float32, SCALARS | changes)[0].name
    request = graph.as_graph_def(), {"gradient:0": random_array(shape)}, [fetch]
    with pytest.raises(tf.errors.InvalidArgumentError):
        run_session(*request)
    with pytest.raises(TufaError, match=fault):
        run_graph(*request)


def test_gradient_through_a_loop_and_a_branch():
    """These gradients take zeros like tensor lists, and add lists and optionals."""
    weights = tf.Variable(random_array((3, 3)))

    def train_step(sequence):
        def step(time, state, outputs):
            mixed = state @ weights + sequence[time]
            state = tf.cond(time % 2 == 0, lambda: tf.tanh(mixed), lambda: tf.sin(mixed) * mixed)
            return time + 1, state, outputs.write(time, state)

        with tf.GradientTape() as tape:
            start = 0, tf.zeros((2, 3)), tf.TensorArray(tf.float32, 4)
            *_, outputs = tf.while_loop(lambda time, *_: time < 4, step, start)
            loss = tf.reduce_sum(outputs.stack()) + tf.reduce_sum(outputs.read(1) ** 2)
        weights.assign_sub(0.01 * tape.gradient(loss, weights))
        return weights.read_value()

    check_function(train_step, random_array((4, 2, 3)), calls=2)


def test_list_arithmetic():
    def function(rows):
        full = tf.raw_ops.TensorListFromTensor(tensor=rows, element_shape=[2])
        unset = tf.raw_ops.TensorListReserve(
            element_shape=[2], num_elements=3, element_dtype=tf.float32
        )
        zeros = tf.raw_ops.ZerosLike(x=full)
        lists = zeros, tf.add_n([full, full]), tf.add_n([unset, full, zeros])
        stack = dict(element_shape=[2], element_dtype=tf.float32)
        return [tf.raw_ops.TensorListStack(input_handle=handle, **stack) for handle in lists]

    check_function(function, random_array((3, 2)))
