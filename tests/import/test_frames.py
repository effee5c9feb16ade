"""TF1's Switch, Merge and frames, against a TensorFlow session."""

import random

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from oracle import TufaError, check_graph, check_graph_def, random_array
from oracle.graphs import run_graph

v1 = tf.compat.v1
X = random_array((2, 3), np.float32)
BOTH = pytest.mark.parametrize("p", [True, False])
ALL_FOUR = pytest.mark.parametrize("p, q", [(a, b) for a in (True, False) for b in (True, False)])


@pytest.mark.usefixtures("v1_control_flow")
class TestConditionals:
    @BOTH
    def test_results_that_share_work(self, p):
        def branch(x):
            shared = tf.tanh(x)
            return shared + 1, shared * 2, tf.constant(3)

        check_graph(lambda x, p: v1.cond(p, lambda: branch(x), lambda: (x, -x, 4)), X, p)

    @BOTH
    def test_one_feeds_another_on_the_same_predicate(self, p):
        def build(x, p):
            for scale in (2.0, 3.0, 4.0):
                x = tf.sin(v1.cond(p, lambda x=x, s=scale: x * s, lambda x=x: x - 1))
            return x

        check_graph(build, X, p)

    @ALL_FOUR
    def test_nested(self, p, q):
        def build(x, p, q):
            def again():
                return v1.cond(p, lambda: x * 5, lambda: x * 7)

            return v1.cond(p, lambda: v1.cond(q, again, lambda: -x), lambda: again() + 1)

        check_graph(build, X, p, q)

    @BOTH
    def test_gradient(self, p):
        def build(x, p):
            def dropout():
                return tf.exp(x) * tf.random.uniform(X.shape, seed=1)

            return tf.gradients(tf.square(v1.cond(p, dropout, lambda: x * x)), x)

        check_graph(build, X, p)

    @BOTH
    def test_only_the_chosen_branch_has_its_effect(self, p):
        def build(p):
            counter = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32)
            start = v1.cond(
                v1.is_variable_initialized(counter), tf.no_op, lambda: v1.assign(counter, 0.0).op
            )
            with tf.control_dependencies([start]):
                return v1.cond(
                    p, lambda: v1.assign_add(counter, 1.0), lambda: v1.assign_add(counter, 10.0)
                )

        check_graph(build, p, calls=3)

    @BOTH
    def test_merge_tells_which_input_was_live(self, p):
        def build(x, p):
            false, true = tf.raw_ops.Switch(data=x, pred=p)
            with tf.control_dependencies([tf.identity(false)]):
                gated = tf.constant(X + 1)
            return list(tf.raw_ops.Merge(inputs=[true * 2, gated]))

        check_graph(build, X, p)

    def test_a_constant_predicate_needs_no_merge(self):
        check_graph(lambda x: tf.raw_ops.Switch(data=x, pred=True)[1] + 1, X)

    def test_a_tensor_within_branches_can_be_fetched_if_they_are_taken(self):
        with tf.Graph().as_default() as graph:
            x, p = v1.placeholder(tf.float32, name="x"), v1.placeholder(tf.bool, [2], "p")
            v1.cond(p[0], lambda: v1.cond(p[1], lambda: x, lambda: tf.tanh(x, "inner")), lambda: x)
        encoded, fetches = graph.as_graph_def(), ["cond/cond/inner:0", "cond/Merge:0"]
        check_graph_def(encoded, {"x:0": X, "p:0": np.array([True, False])}, fetches)
        for p in [[True, True], [False, False]]:
            with pytest.raises(TufaError, match='"cond/cond/inner".*a branch that was not taken'):
                run_graph(encoded, {"x:0": X, "p:0": np.array(p)}, fetches)

    def test_the_markers_of_branches_are_not_sinks(self):
        with tf.Graph().as_default() as graph:
            x, p = v1.placeholder(tf.float32, name="x"), v1.placeholder(tf.bool, name="p")
            tf.identity(v1.cond(p, lambda: tf.tanh(x), lambda: x), name="y")
        assert list(run_graph(graph.as_graph_def(), {"x:0": X, "p:0": True}, None)[0]) == ["y:0"]


@pytest.mark.usefixtures("v1_control_flow")
class TestLoops:
    @pytest.mark.parametrize("count", [0, 1, 5])
    def test_captures_and_an_unfetched_variable(self, count):
        def build(x, n):
            def body(i, total, unused):
                return i + 1, tf.tanh(total) + x, unused * 2

            return v1.while_loop(lambda i, *_: i < n, body, [0, x, x])[1]

        check_graph(build, X, np.int32(count))

    @BOTH
    def test_nested_in_loops_and_branches(self, p):
        def build(x, p):
            def inner(i, y):
                def step(j, z):
                    return j + 1, v1.cond(tf.equal(j % 2, 0), lambda: z + x, lambda: z * 0.5)

                return i + 1, v1.while_loop(lambda j, _: j < i, step, [0, y])[1]

            return v1.cond(
                p, lambda: v1.while_loop(lambda i, _: i < 4, inner, [0, x])[1], lambda: x
            )

        check_graph(build, X, p)

    def test_tensor_arrays(self):
        check_graph(lambda x: tf.scan(lambda a, b: a * b + 1, tf.map_fn(tf.tanh, x)), X)

    def test_gradient(self):
        def build(x):
            y = v1.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.sin(y) * x), [0, x])[1]
            return tf.gradients(y, x)

        check_graph(build, X)

    def test_a_variable_is_read_in_every_iteration(self):
        def build(n):
            total = tf.raw_ops.VariableV2(shape=[], dtype=tf.int32)

            def body(i):
                with tf.control_dependencies([v1.assign_add(total, i)]):
                    return i + 1

            with tf.control_dependencies([v1.assign(total, 100)]):
                done = v1.while_loop(lambda i: i < n, body, [0], parallel_iterations=1)
            with tf.control_dependencies([done]):
                return tf.identity(total)

        check_graph(build, np.int32(5))


def random_flow(seed, values, predicates, depth):
    """Two tensors, computed from `values` by conditionals and loops nested up to `depth` deep."""
    rng = random.Random(seed)
    values, predicates = list(values), list(predicates)

    def nested(seed, *more):
        return random_flow(seed, [*values, *more], predicates, depth - 1)

    for _ in range(rng.randint(1, 3)):
        kind, a, b = rng.random(), rng.random(), rng.random()
        x, y, count = rng.choice(values), rng.choice(values), rng.randint(0, 2)
        if kind < 0.3 and depth:
            values += v1.cond(rng.choice(predicates), lambda a=a: nested(a), lambda b=b: nested(b))
        elif kind < 0.5 and depth:
            values += v1.while_loop(
                lambda i, *_, count=count: i < count,
                lambda i, *carried, a=a: [i + 1, *nested(a, *carried)],
                [0, x, y],
            )[1:]
        elif kind < 0.6:
            predicates.append(tf.reduce_sum(x) > 0.123)
        else:
            values.append(tf.sin(x) + y / 2)
    return [values[-1], rng.choice(values)]


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(8, 70))]
)
def test_random_nesting_and_its_gradient(seed, v1_control_flow):
    def build(x, p, q):
        y = random_flow(-seed - 1, random_flow(seed + 0.5, [x], [p, q], 2), [p, q], 2)
        return y, tf.gradients(y[0] * y[1], x, unconnected_gradients="zero")

    check_graph(build, X, bool(seed & 1), bool(seed & 2))


def test_a_long_chain_of_conditionals(v1_control_flow):
    def build(x, p):
        for _ in range(120):
            x = v1.cond(p, lambda x=x: x + 1, lambda x=x: x)
        return x

    check_graph(build, X, True)


@pytest.mark.parametrize("n", [0, 1, 4])
def test_functions_that_freezing_has_lowered(n):
    scale = tf.Variable(1.5)

    @tf.function(autograph=False)
    def function(x, n):
        def body(i, y):
            y = tf.cond(i % 2 > 0, lambda: y * scale, lambda: y + x)
            return i + 1, tf.switch_case(i, [lambda: y - 1, lambda: -y, lambda: y * y])

        return tf.while_loop(lambda i, _: i < n, body, [0, x])[1]

    frozen = convert_variables_to_constants_v2(function.get_concrete_function(X, tf.constant(0)))
    graph_def = frozen.graph.as_graph_def()
    assert {"Enter", "Switch"} <= {node.op for node in graph_def.node}
    check_graph_def(graph_def, {"x:0": X, "n:0": np.int32(n)}, [frozen.outputs[0].name])


@pytest.mark.usefixtures("v1_control_flow")
class TestReadsOfAReference:
    """In TensorFlow, `v/read` shares the variable's buffer."""

    @staticmethod
    def counter(x):
        variable = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32)
        reference = v1.assign(variable, x * 1)
        return reference, tf.identity(reference)

    def test_one_that_waits_for_a_write_sees_it(self):
        def build(x):
            reference, read = self.counter(x)
            before = read * 2
            with tf.control_dependencies([before]):
                update = tf.group(v1.assign_add(reference, 1.0))
            with tf.control_dependencies([update]):
                return before, read * 2

        assert check_graph(build, np.float32(5)) == [10, 12]

    def test_a_loop_sees_its_own_writes(self):
        def build(x):
            reference, read = self.counter(x)

            def body(i, total):
                with tf.control_dependencies([total]):
                    update = v1.assign_add(reference, 1.0)
                with tf.control_dependencies([update]):
                    return i + 1, total + read

            return v1.while_loop(lambda i, _: i < 3, body, [0, x * 0])[1]

        assert check_graph(build, np.float32(0)) == [6]

    @BOTH
    @pytest.mark.parametrize("depth", [1, 2])
    def test_a_branch_sees_its_own_write(self, p, depth):
        def build(x, p):
            reference, read = self.counter(x)

            def branch():
                before = read * 2
                with tf.control_dependencies([before]):
                    update = v1.assign_add(reference, 1.0)
                with tf.control_dependencies([update]):
                    return before, read * 2, tf.identity(read)

            def nested():
                return v1.cond(x > 0, branch, lambda: (x, x, x))

            return v1.cond(p, branch if depth == 1 else nested, lambda: (read, x, -read))

        assert check_graph(build, np.float32(5), p) == ([10, 12, 6] if p else [5, 5, -5])

    def test_a_branch_in_a_loop_sees_its_own_write(self):
        def build(x):
            reference, read = self.counter(x)

            def bump(total):
                with tf.control_dependencies([tf.identity(total)]):
                    update = v1.assign_add(reference, 1.0)
                with tf.control_dependencies([update]):
                    return total + read

            def body(i, total):
                return i + 1, v1.cond(i % 2 < 1, lambda: bump(total), lambda: total * read)

            return v1.while_loop(lambda i, _: i < 3, body, [0, x * 0], parallel_iterations=1)[1]

        assert check_graph(build, np.float32(5)) == [43]

    def test_views_see_a_write_and_copies_do_not(self):
        def build(x):
            reference, read = self.counter(x)
            views = tf.reshape(read, [1, 1]), tf.stop_gradient(tf.expand_dims(reference, 0))
            copies = tf.raw_ops.Snapshot(input=read), tf.raw_ops.DeepCopy(x=read)
            with tf.control_dependencies([*views, *copies]):
                update = v1.assign_add(reference, 1.0)
            with tf.control_dependencies([update]):
                return [tensor * 2 for tensor in (*views, *copies)]

        assert [y.item() for y in check_graph(build, np.float32(5))] == [12, 12, 10, 10]

    def test_a_fetch_sees_every_write_of_the_run(self):
        def build(x):
            reference, read = self.counter(x)
            with tf.control_dependencies([read]):
                return read, v1.assign_add(reference, 1.0)

        assert check_graph(build, np.float32(5)) == [6, 6]
