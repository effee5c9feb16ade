"""Branches, loops, assertions, tensor lists, and TF1's arrays and stacks."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check, check_function, check_graph, random_array
from oracle.graphs import run_graph, run_session

raw = tf.raw_ops
F32 = {"element_dtype": tf.float32}


def graph_of(build, *args):
    """The graph, feeds and fetches of `build` on placeholders of unknown shape."""
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(tf.convert_to_tensor(arg).dtype) for arg in args]
        fetches = [tf.identity(output).name for output in tf.nest.flatten(build(*inputs))]
    return graph.as_graph_def(), {x.name: arg for x, arg in zip(inputs, args)}, fetches


def assert_both_refuse(match, build, *args):
    case = graph_of(build, *args)
    with pytest.raises(tf.errors.OpError):
        run_session(*case)
    for reference in (True, False):
        with pytest.raises(TufaError, match=match):
            run_graph(*case, reference=reference)


def traced(function, *args):
    specs = [tf.TensorSpec(None, arg.dtype) for arg in args]
    concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
    concrete.add_to_graph()
    return concrete


@pytest.mark.parametrize("flag", [True, False])
def test_branches_may_differ_in_shape(flag):
    def function(p, x):
        return tf.cond(p, lambda: (x * 2, tf.reduce_sum(x)), lambda: (x[:1], tf.reshape(x, [-1])))

    check_function(function, flag, random_array((3, 2)))


@pytest.mark.parametrize("cond", [0, 2.5, np.nan, b"", b"x", np.zeros(2), np.zeros((0, 2))])
def test_what_counts_as_true(cond):
    check("ToBool", input=cond)

    def build(cond, x):
        branches = {"then_branch": traced(tf.negative, x), "else_branch": traced(tf.exp, x)}
        return raw.If(cond=cond, input=[x], Tout=[tf.float32], **branches)

    check_graph(build, cond, random_array(2))


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 7])
def test_case(index):
    def function(i, x):
        return tf.switch_case(i, [lambda: x + 1, lambda: -x, lambda: tf.tanh(x)])

    check_function(function, index, random_array(4))


@pytest.mark.parametrize("names", [["GPU", "CPU"], ["GPU", "TPU"]])
def test_device_index(names):
    check_graph(lambda: raw.DeviceIndex(device_names=names))


def test_a_fault_in_a_branch_matters_only_if_it_runs():
    def build(p, x):
        return tf.cond(p, lambda: tf.reshape(x, [5]), lambda: x)

    case = graph_of(build, False, random_array(4))
    np.testing.assert_equal(run_graph(*case), run_session(*case))
    assert_both_refuse("cannot reshape", build, True, random_array(4))


@pytest.mark.parametrize("count", [0, 1, 5])
def test_nested_loops_and_a_shape_that_grows(count):
    def function(n, x):
        def body(i, rows):
            _, y = tf.while_loop(lambda j, y: j < i, lambda j, y: (j + 1, tf.sin(y) + x), (0, x))
            return i + 1, tf.concat([rows, y], 0)

        shapes = (tf.TensorShape([]), tf.TensorShape([None, 3]))
        return tf.while_loop(lambda i, rows: i < n, body, (0, x), shapes)

    check_function(function, count, random_array((1, 3)))


def test_variables_are_read_and_written_in_order_within_regions():
    weight, total = tf.Variable(random_array((2, 2))), tf.Variable(tf.zeros((1, 2)))

    def function(x):
        def body(i, y):
            tf.cond(i % 2 == 0, lambda: total.assign_add(y), total.read_value)
            return i + 1, tf.tanh(y @ weight + total)

        return tf.while_loop(lambda i, y: i < 4, body, (0, x))[1], total.read_value()

    check_function(function, random_array((1, 2)), calls=3)


def test_an_endless_loop_meets_the_time_limit():
    case = graph_of(lambda x: tf.while_loop(lambda x: x > 0, lambda x: [x + 1.0], [x]), 1.0)
    with pytest.raises(TufaError, match="time limit"):
        run_graph(*case, timeout=0.05)


def test_assert_and_print():
    def build(x):
        message = raw.PrintV2(input="")
        with tf.control_dependencies([raw.Assert(condition=x[0] > 0, data=["low:", x]), message]):
            return raw.Print(input=x, data=[x], first_n=0)

    check_graph(build, [1, 2, 3, 4])
    assert_both_refuse(r"assertion failed: \[low:\] \[0 2 3\.\.\.\]", build, [0, 2, 3, 4])


@pytest.mark.parametrize("flag", [True, False])
def test_the_gradient_of_a_branch_and_a_loop(flag):
    def function(p, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cond(p, lambda: tf.sin(x * x), lambda: tf.exp(x) * x)
            _, y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.tanh(y * x)), (0, y))
        return tape.gradient(y, x)

    check_function(function, flag, random_array(3))


def test_optionals_and_fake_params():
    spec = {"output_types": [tf.float32, tf.string], "output_shapes": [[None], None]}

    def build(x, s):
        some = raw.OptionalFromValue(components=[x, s])
        present = [raw.OptionalHasValue(optional=o) for o in (some, raw.OptionalNone())]
        fake = raw.FakeParam(dtype=tf.float32, shape=[None, 2])
        return raw.OptionalGetValue(optional=some, **spec), present, fake

    check_graph(build, random_array(2), [b"a", b""])
    none = "has no value"
    assert_both_refuse(none, lambda: raw.OptionalGetValue(optional=raw.OptionalNone(), **spec))


def listed(x, shape=-1):
    return raw.TensorListFromTensor(tensor=x, element_shape=shape)


def stacked(handle, dtype=tf.float32, shape=-1, **attrs):
    return raw.TensorListStack(
        input_handle=handle, element_shape=shape, element_dtype=dtype, **attrs
    )


def item(handle, index, dtype=tf.float32):
    return raw.TensorListGetItem(
        input_handle=handle, index=index, element_shape=-1, element_dtype=dtype
    )


def reserved(count, shape=-1):
    return raw.TensorListReserve(element_shape=shape, num_elements=count, **F32)


def with_item(handle, index, x, **attrs):
    return raw.TensorListSetItem(input_handle=handle, index=index, item=x, **attrs)


def pushed(handle, x):
    return raw.TensorListPushBack(input_handle=handle, tensor=x)


def popped(handle, dtype=tf.float32):
    return raw.TensorListPopBack(input_handle=handle, element_shape=-1, element_dtype=dtype)


def empty_list(limit=-1, dtype=tf.float32):
    return raw.EmptyTensorList(element_shape=-1, max_num_elements=limit, element_dtype=dtype)


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [(tf.float32, (3, 2)), (tf.string, (3,)), (tf.complex64, (3, 0)), (tf.bool, (3, 1, 2))],
)
def test_a_list_is_a_value(dtype, shape):
    def build(x):
        old = listed(x)
        new = with_item(old, 0, item(old, 2, dtype))
        shorter, last = popped(pushed(new, x[1]), dtype)
        some = raw.TensorListGather(
            input_handle=new, indices=[2, 0, 2], element_shape=-1, element_dtype=dtype
        )
        lists = [stacked(handle, dtype) for handle in (old, new, shorter)]
        return lists, last, some, raw.TensorListLength(input_handle=shorter)

    check_graph(build, random_array(shape, dtype))


def test_items_that_were_never_set_are_zeros():
    def build(x):
        sparse = with_item(reserved(2), 3, x, resize_if_index_out_of_bounds=True)
        resized = [raw.TensorListResize(input_handle=sparse, size=n) for n in (4, 6)]
        blank = [stacked(reserved(n, [-1, 2]), shape=[3, -1]) for n in (0, 2)]
        return item(sparse, 0), [stacked(handle) for handle in resized], blank

    check_graph(build, random_array((1, 2)))


@pytest.mark.parametrize("shape", [-1, [], [-1, 2]])
def test_element_shape(shape):
    def build():
        handle = reserved(1, tf.constant(shape, tf.int64))
        return raw.TensorListElementShape(input_handle=handle, shape_type=tf.int32)

    check_graph(build)


def test_scatter_split_and_concat():
    def build(x, indices):
        given = {"tensor": x, "indices": indices}
        scattered = [
            raw.TensorListScatter(element_shape=-1, **given),
            raw.TensorListScatterV2(element_shape=[2], num_elements=7, **given),
            raw.TensorListScatterIntoExistingList(
                input_handle=listed(tf.tile(-x, [2, 1])), **given
            ),
        ]
        pieces = raw.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=[2, 0, 1])
        gapped = raw.TensorListResize(input_handle=pieces, size=4)
        return (
            [stacked(handle) for handle in scattered],
            raw.TensorListConcat(input_handle=pieces, **F32),
            raw.TensorListConcatV2(
                input_handle=gapped, element_shape=[-1, 2], leading_dims=[2, 0, 1, 3], **F32
            ),
        )

    check_graph(build, random_array((3, 2)), [4, 0, 1])


def test_batches_of_lists():
    def build(x):
        lists = tf.stack([listed(x), listed(x[:1])])
        longer = raw.TensorListPushBackBatch(input_handles=lists, tensor=x)
        joined = raw.TensorListConcatLists(input_a=longer, input_b=lists, **F32)
        return [stacked(handle) for handle in tf.unstack(joined, 2)]

    check_graph(build, random_array((2, 3)))


@pytest.mark.parametrize(
    ("match", "build"),
    [
        ("outside a list", lambda x: item(listed(x), 2)),
        ("outside a list", lambda x: stacked(with_item(listed(x), 2, x[0]))),
        ("does not suit", lambda x: stacked(with_item(listed(x, [3]), 0, x))),
        ("item 2", lambda x: stacked(pushed(listed(x), x))),
        ("has 2 items, not 3", lambda x: stacked(listed(x), num_elements=3)),
        ("no item is set", lambda x: stacked(reserved(tf.size(x)))),
        ("cannot have -6 items", lambda x: stacked(reserved(-tf.size(x), [1]))),
        ("is empty", lambda x: popped(listed(x[:0]))[1]),
        ("is full", lambda x: stacked(pushed(empty_list(limit=0), x))),
    ],
)
def test_list_refusals(match, build):
    assert_both_refuse(match, build, random_array((2, 3)))


def test_a_list_cannot_be_read_as_another_dtype():
    def build(x):
        hidden = raw.OptionalFromValue(components=[listed(x)])
        (handle,) = raw.OptionalGetValue(
            optional=hidden, output_types=[tf.variant], output_shapes=[[]]
        )
        return item(handle, 0, tf.int32)

    assert_both_refuse("holds float32, not int32", build, random_array((2, 3)))


def test_a_long_loop_changes_its_lists_in_place():
    """Copying them on each iteration would move hundreds of gigabytes."""

    def function(x):
        def body(i, out):
            return i + 1, tf.cond(i >= 0, lambda: out.write(i, source.read(i) + 1), lambda: out)

        source = tf.TensorArray(tf.int32, tf.size(x)).unstack(x)
        out = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[])
        return tf.while_loop(lambda i, out: i < tf.size(x), body, (0, out))[1].stack()

    x = np.arange(50_000, dtype=np.int32)
    (outputs,) = run_graph(*graph_of(function, x))
    np.testing.assert_array_equal(*outputs.values(), x + 1)


def test_lists_within_lists_are_bounded():
    def build(n):
        def body(i, inner):
            return i + 1, pushed(empty_list(dtype=tf.variant), inner)

        nested = tf.while_loop(lambda i, _: i < n, body, (0, empty_list(dtype=tf.variant)))[1]
        return raw.TensorListLength(input_handle=nested)

    check_graph(build, 3)
    with pytest.raises(TufaError, match="nested deeper"):
        run_graph(*graph_of(build, 1_000_000))


def test_timestamp():
    check("Timestamp", rtol=0, atol=300)


class Array:
    """A TF1 TensorArray, whose flow orders its ops."""

    def __init__(self, size, dtype=tf.float32, **attrs):
        self.handle, self.flow = raw.TensorArrayV3(size=size, dtype=dtype, **attrs)
        self.dtype = dtype

    def write(self, op=raw.TensorArrayWriteV3, **operands):
        self.flow = op(handle=self.handle, flow_in=self.flow, **operands)
        return self

    def read(self, op=raw.TensorArrayReadV3, **operands):
        result = op(handle=self.handle, flow_in=self.flow, dtype=self.dtype, **operands)
        with tf.control_dependencies(tf.nest.flatten(result)):
            self.flow = tf.identity(self.flow)
        return result


@pytest.mark.parametrize("dtype", [tf.float32, tf.string])
def test_tensor_array(dtype):
    def build(x):
        array = Array(1, dtype, dynamic_size=True, clear_after_read=False)
        array.write(raw.TensorArrayScatterV3, indices=[2, 0], value=x).write(index=1, value=x[0])
        pieces = Array(3, dtype).write(raw.TensorArraySplitV3, value=x, lengths=[1, 0, 1])
        results = [
            array.read(index=2),
            array.read(raw.TensorArrayGatherV3, indices=[1, 2, 2], element_shape=[None]),
            raw.TensorArraySizeV3(handle=array.handle, flow_in=array.flow),
            *pieces.read(raw.TensorArrayConcatV3),
        ]
        with tf.control_dependencies(results):
            closed = raw.TensorArrayCloseV3(handle=array.handle)
        with tf.control_dependencies([closed]):
            return [tf.identity(result) for result in results]

    check_graph(build, random_array((2, 3), dtype))


def test_a_gradient_array_starts_at_zero_and_accumulates():
    def build(x):
        array = Array(2).write(raw.TensorArrayScatterV3, indices=[0, 1], value=x)
        first = array.read(index=0)
        array.handle, array.flow = raw.TensorArrayGradV3(
            handle=array.handle, flow_in=array.flow, source="gradients"
        )
        array.write(index=1, value=first).write(index=1, value=x[1])
        return array.read(raw.TensorArrayGatherV3, indices=[0, 1])

    check_graph(build, random_array((2, 3)))


def read_twice(x):
    array = Array(1).write(index=0, value=x)
    return array.read(index=0), array.read(index=0)


@pytest.mark.parametrize(
    ("match", "build"),
    [
        ("cleared", read_twice),
        ("written twice", lambda x: Array(1).write(index=0, value=x).write(index=0, value=x).flow),
        ("outside a list", lambda x: Array(1).write(index=1, value=x).flow),
        ("does not suit", lambda x: Array(1, element_shape=[5]).write(index=0, value=x).flow),
        ("no item is set", lambda x: Array(tf.size(x)).read(index=0)),
    ],
)
def test_tensor_array_refusals(match, build):
    assert_both_refuse(match, build, random_array(2))


def use_stack(x, limit=-1, pops=2):
    handle = raw.StackV2(max_size=limit, elem_type=tf.float32)
    steps = [lambda: raw.StackPushV2(handle=handle, elem=x)]
    steps += [lambda: raw.StackPushV2(handle=handle, elem=x[:1])]
    steps += [lambda: raw.StackPopV2(handle=handle, elem_type=tf.float32)] * pops
    results = []
    for step in [*steps, lambda: raw.StackCloseV2(handle=handle)]:
        with tf.control_dependencies(results[-1:]):
            results.append(step())
    with tf.control_dependencies([results.pop()]):
        return [tf.identity(result) for result in results]


def test_stack():
    x = random_array(3)
    check_graph(use_stack, x)
    assert_both_refuse("is full", lambda x: use_stack(x, limit=1), x)
    assert_both_refuse("is empty", lambda x: use_stack(x, pops=3), x)


def test_the_gradient_through_lists():
    def function(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            states = tf.scan(lambda state, row: tf.tanh(state * row), x, tf.ones_like(x[0]))
            rows = tf.TensorArray(tf.float32, 3, clear_after_read=False).unstack(states)
            y = rows.read(0) * rows.read(2) + rows.stack()
        return tape.gradient(y, x)

    check_function(function, random_array((3, 2)))


def test_sums_and_zeros_of_lists():
    def build(x):
        sparse = with_item(reserved(2, [3]), 1, x[0])
        zeros = raw.ZerosLike(x=listed(x))
        return stacked(raw.AddN(inputs=[sparse, listed(x), zeros, sparse])), stacked(zeros)

    x = random_array((2, 3))
    check_graph(build, x)
    assert_both_refuse("lists of 2 ", lambda x: stacked(tf.add_n([listed(x), listed(x[:1])])), x)


def test_variables_that_a_recurrent_layer_trains():
    kernel = tf.Variable(random_array((2, 2)))

    def step(x):
        with tf.GradientTape() as tape:
            states = tf.scan(lambda h, row: tf.tanh(h @ kernel + row), x, tf.zeros((1, 2)))
            loss = tf.reduce_sum(states**2)
        kernel.assign_sub(0.1 * tape.gradient(loss, kernel))
        return loss

    check_function(step, random_array((4, 1, 2)), calls=3)
