"""Variables: each update is run twice, so that it is seen to last."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import (
    TufaError,
    check_function,
    check_graph,
    check_saved_model,
    random_array,
    run_model,
)

ops = tf.raw_ops


def check_resource_update(update, initial, *args):
    variable = tf.Variable(initial)

    def function(*tensors):
        before = variable.read_value()
        update(variable.handle, *tensors)
        return before, variable.read_value()

    check_function(function, *args, calls=2)


def new_reference(initial):
    ref = ops.VariableV2(shape=initial.shape, dtype=initial.dtype)
    return ops.Assign(ref=ref, value=initial)


def check_ref_update(update, initial, *args):
    def build(value, *tensors):
        return update(update(new_reference(value), *tensors), *tensors)

    check_graph(build, initial, *args)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.complex64])
@pytest.mark.parametrize("kind", ["", "Add", "Sub"])
def test_assign(kind, dtype):
    initial, value = random_array((2, 3), dtype), random_array((2, 3), dtype)
    resource_op, ref_op = getattr(ops, f"Assign{kind}VariableOp"), getattr(ops, f"Assign{kind}")
    check_resource_update(lambda v, x: resource_op(resource=v, value=x), initial, value)
    if kind:
        check_ref_update(lambda v, x: ref_op(ref=v, value=x), initial, value)


def check_scatter(name, first, initial, indices, updates):
    def update(op, keyword):
        return lambda v, i, u: getattr(ops, op)(**{keyword: v}, indices=i, updates=u)

    check_resource_update(update(f"Resource{name}", first), initial, indices, updates)
    check_ref_update(update(name, "ref"), initial, indices, updates)


@pytest.mark.parametrize("kind", ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"])
def test_scatter(kind):
    initial, updates = random_array((4, 3)), random_array((2, 2, 3), np.float32, 0.5, 1)
    check_scatter(f"Scatter{kind}", "resource", initial, [[3, 0], [1, 3]], updates)


def test_scatter_of_integers_and_scalars():
    initial = random_array((4, 3), np.int32, -100, 100)
    check_scatter("ScatterDiv", "resource", initial, np.int64([2, 0]), np.int32(-3))


def test_scatter_of_strings():
    def update(v, i, u):
        return ops.ResourceScatterUpdate(resource=v, indices=i, updates=u)

    check_resource_update(update, random_array((3,), str), [2, 0], random_array((2,), str))


@pytest.mark.parametrize("kind", ["Update", "Add", "Sub", "Min", "Max"])
def test_scatter_nd(kind):
    initial, updates = random_array((2, 3, 2)), random_array((3, 2))
    check_scatter(f"ScatterNd{kind}", "ref", initial, [[1, 2], [0, 0], [1, 2]], updates)


def test_strided_slice_assign():
    def update(op):
        bounds = dict(begin=[1, 0], end=[2, 0], strides=[1, -2], begin_mask=2, end_mask=2)
        return lambda v, x: op(ref=v, value=x, shrink_axis_mask=1, **bounds)

    initial, value = random_array((3, 4)), random_array((2,))
    check_resource_update(update(ops.ResourceStridedSliceAssign), initial, value)
    check_ref_update(update(ops.StridedSliceAssign), initial, value)


def test_reading_parts():
    variable = tf.Variable(random_array((3, 4, 2)))

    def function(indices):
        common = dict(resource=variable.handle, indices=indices, dtype=tf.float32)
        ops.DisableCopyOnRead(resource=variable.handle)
        return (
            ops.ResourceGather(**common),
            ops.ResourceGather(batch_dims=1, **common),
            ops.ResourceGatherNd(**common),
            ops.VariableShape(input=variable.handle, out_type=tf.int64),
        )

    check_function(function, [[2, 0], [1, 1], [0, 2]])


def test_count_up_to():
    def count_resource(start):
        handle = ops.VarHandleOp(dtype=tf.int64, shape=[], shared_name="counter")
        with tf.control_dependencies([ops.AssignVariableOp(resource=handle, value=start)]):
            before = ops.ResourceCountUpTo(resource=handle, limit=9, T=tf.int64)
        with tf.control_dependencies([before]):
            return before, ops.ReadVariableOp(resource=handle, dtype=tf.int64)

    check_graph(count_resource, np.int64(3))
    check_graph(lambda start: ops.CountUpTo(ref=new_reference(start), limit=9), 8)


def test_destroying_a_variable():
    def build(value):
        handle = ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="v")
        with tf.control_dependencies([ops.AssignVariableOp(resource=handle, value=value)]):
            before = ops.VarIsInitializedOp(resource=handle)
        with tf.control_dependencies([before]):
            destroyed = ops.DestroyResourceOp(resource=handle)
        with tf.control_dependencies([destroyed]):
            return before, ops.VarIsInitializedOp(resource=handle)

    check_graph(build, 1.0, calls=2)


def test_temporary_variable():
    def build(value):
        ref = ops.TemporaryVariable(shape=[2], dtype=tf.float32, var_name="sum")
        ref = ops.AssignAdd(ref=ops.Assign(ref=ref, value=value), value=value)
        return ops.DestroyTemporaryVariable(ref=ref, var_name="sum")

    check_graph(build, random_array((2,)), calls=2)


class Ledger(tf.Module):
    def __init__(self):
        self.totals = tf.Variable([1.0, 2.0, 3.0])

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32), tf.TensorSpec([None])])
    def write(self, rows, amounts):
        self.totals.scatter_add(tf.IndexedSlices(amounts, rows))
        return {"count": tf.size(rows)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def read(self, rows):
        return {"totals": 2 * tf.gather(self.totals, rows)}


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    folder, module = tmp_path_factory.mktemp("ledger"), Ledger()
    tf.saved_model.save(module, str(folder), {"write": module.write, "read": module.read})
    return folder


def test_one_signature_reads_what_another_wrote(ledger):
    read, write = ("read", {"rows": [2, 0]}), ("write", {"rows": [0, 0], "amounts": [1.0, 4.0]})
    outputs = check_saved_model(ledger, [read, write, read, write, read])
    assert list(outputs["totals"]) == [6, 22]


@pytest.mark.parametrize(
    "rows, amounts, fault",
    [([0, 3], [1.0, 1.0], r"indices\[1\] = 3"), ([0], [1.0, 1.0], "updates has shape")],
)
def test_bad_updates_are_refused(ledger, rows, amounts, fault):
    loaded = tf.saved_model.load(str(ledger))
    with pytest.raises(tf.errors.InvalidArgumentError):
        loaded.write(rows, amounts)
    with pytest.raises(TufaError, match=fault):
        run_model(ledger, {"rows": rows, "amounts": amounts}, "write")
