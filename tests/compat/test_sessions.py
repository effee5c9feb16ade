"""Sessions, used as TF1 programs use them."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef

from oracle.libtensorflow import check_program, run_ours
from oracle.script import Script

v1 = tf.compat.v1
ROWS = np.float32([[1, 2], [3, 5], [-1, 0]])


def codes(run):
    return [int(line.split(": code ")[1].split()[0]) for line in run.lines if ": code " in line]


def test_feeds_fetches_state_and_partial_runs():
    check_program("sessions")


def test_eight_threads():
    assert check_program("threads").lines.count("0 wrong") == 16


@pytest.mark.parametrize("use_resource", [False, pytest.param(True, marks=pytest.mark.sweep)])
def test_training_saving_and_restoring(use_resource, tmp_path):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 2], "x")
        w = v1.get_variable("w", initializer=[[0.5], [-1.0]], use_resource=use_resource)
        loss = tf.reduce_mean(tf.square(tf.matmul(x, w, name="y") - 1), name="loss")
        v1.train.AdamOptimizer(0.1).minimize(loss, name="train")
        v1.global_variables_initializer(), v1.train.Saver()
    script, rows = Script(tmp_path).add(graph), {"x": ROWS}
    script.run(["loss"], rows).run(targets=["init"])
    for step in range(3):
        script.run(["loss"], rows).run([], rows, ["train"])
        script.run(["save/control_dependency"], {"save/Const": f"step{step}"})
    for path in ["step0", "absent", "step1"]:
        script.run([], {"save/Const": path}, ["save/restore_all"]).run(["y"], rows)
    script.run(["loss"], {"y": ROWS}).run(targets=["init"]).run(["y"], rows)
    failures = [code for code in codes(script.check()) if code]
    assert failures == [tf.errors.FAILED_PRECONDITION, tf.errors.NOT_FOUND]


def test_tables_and_strings(tmp_path):
    with tf.Graph().as_default() as graph:
        pairs = tf.lookup.KeyValueTensorInitializer(["a", "b" * 40], np.int64([1, 2]))
        words = v1.placeholder(tf.string, [None], "words")
        ids = tf.identity(v1.lookup.StaticHashTable(pairs, -1).lookup(words), "ids")
        seen = tf.lookup.experimental.MutableHashTable(tf.int64, tf.string, "none")
        tf.group(seen.insert(ids, words), name="note"), tf.identity(seen.lookup(ids), "noted")
        path = v1.placeholder(tf.string, [], "path")
        listed = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
        tf.raw_ops.InitializeTableFromTextFileV2(
            table_handle=listed, filename=path, key_index=-2, value_index=-1, name="read"
        )
        tf.raw_ops.LookupTableFindV2(
            table_handle=listed, keys=words, default_value=np.int64(-1), name="lines"
        )
        v1.tables_initializer()
    (tmp_path / "lines").write_text("c\na\n")
    script, fed = (
        Script(tmp_path).add(graph),
        {"words": np.array([b"b" * 40, b"a\0", b"a"], object)},
    )
    script.run(["ids"], fed).run(targets=["init_all_tables"]).run(["ids", "noted"], fed)
    script.run([], fed, ["note"]).run(["noted"], fed).run(targets=["init_all_tables"])
    script.run([], {"path": str(tmp_path / "lines")}, ["read"]).run(["lines"], fed)
    assert [code for code in codes(script.check()) if code] == [tf.errors.FAILED_PRECONDITION]


@pytest.fixture(scope="module")
def frames():
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.float32, [], "x")
            grown = v1.while_loop(lambda y: y < 50, lambda y: tf.multiply(y, x, "inside"), [x])
            chosen = tf.cond(x > 2, lambda: tf.sqrt(grown, "yes"), lambda: tf.exp(x, "no"))
            tf.identity(chosen, "y")
        return graph.as_graph_def()
    finally:
        v1.enable_control_flow_v2()


def test_tensors_in_branches_and_loops(frames, tmp_path):
    script, x = Script(tmp_path).add(frames), {"x": np.float32(3)}
    script.run(["y", "while/Exit"], x).run(["cond/yes"], x).run(["cond/no"], x)
    script.run(["y"], x | {"while/Exit": np.float32(4)}).run(["cond/Merge:1"], x)
    script.run([], x, ["cond/no"]).run(["cond/Switch:1"], x).check()


def test_a_graph_that_grows_between_runs(frames, tmp_path):
    feeds = {"x": np.float32(3), "again/x": np.float32(64)}
    script = Script(tmp_path).add(frames).run(["y"], {"x": feeds["x"]}).add(frames, "again")
    alone = script.run(["y"], feeds).run(["again/y"], feeds).check()
    assert not any(codes(alone))
    # TensorFlow takes the two loops for one, since their frames have the same name.
    together = run_ours("script", *script.run(["y", "again/y"], feeds).words)
    assert together.lines[-2:] == alone.lines[-3::2]


def test_loading_a_saved_model(tmp_path):
    module = tf.Module()
    module.total = tf.Variable(ROWS[0])
    add = tf.function(module.total.assign_add).get_concrete_function(tf.TensorSpec([2], name="x"))
    tf.saved_model.save(module, tmp_path / "model", signatures=add)
    (tmp_path / "corrupt").mkdir()
    (tmp_path / "corrupt/saved_model.pb").write_bytes(b"\xff" * 256)
    script = Script(tmp_path).load(tmp_path / "absent").load(tmp_path).load(tmp_path / "corrupt")
    for tags in [[], ["train"], ["serve", "gpu"], ["serve"]]:
        script.load(tmp_path / "model", tags)
    for _ in range(2):
        script.run(["StatefulPartitionedCall"], {"serving_default_x": ROWS[1]})
    run = script.check()
    assert codes(run)[-4:] == [tf.errors.NOT_FOUND, 0, 0, 0]
    meta_graph = MetaGraphDef.FromString((run.folder / "meta_graph.pb").read_bytes())
    assert meta_graph.signature_def["serving_default"].inputs["x"].name == "serving_default_x:0"


def test_a_path_is_granted_only_if_it_comes_from_the_program():
    run = run_ours("paths")
    assert codes(run) == [0, tf.errors.PERMISSION_DENIED, tf.errors.PERMISSION_DENIED, 0, 0]
    assert sorted(path.name for path in run.folder.iterdir()) == ["built", "fed", "fed in part"]
