"""Checkpoints and files that a program has written for it, and those that a model may not touch."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from oracle import note_ops
from oracle.libtensorflow import check_program, run_ours

v1 = tf.compat.v1
DENIED = f"code {tf.errors.PERMISSION_DENIED}"


def read_checkpoint(prefix):
    reader = tf.train.load_checkpoint(str(prefix))
    return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_tensorflow_reads_what_eager_ops_saved():
    saved = read_checkpoint(check_program("eager_files").folder / "all")
    note_ops("WriteFile", "ShardedFilename", "SaveV2", "MergeV2Checkpoints")
    assert saved.pop("empty").shape == (0, 3)
    assert {key: np.asarray(value).tolist() for key, value in saved.items()} == {
        "words": [b"one", b"", b"a string that is far too long to be small"],
        "matrix": [[1, 2], [3, 4], [5, 6]],
        "flags": [True, False],
        "count": 7,
    }


@tf.function(autograph=False)
def imitate_the_programs_node():
    tf.io.write_file("own.txt", "x", "own")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A TF1 model with a Saver, and nodes that reach for files beside it."""
    outside = tmp_path_factory.mktemp("outside")
    (outside / "secret").write_text("secret")
    with tf.Graph().as_default() as graph, v1.Session() as session:
        step = v1.get_variable("step", initializer=1.0, use_resource=False)
        start = tf.reshape(tf.range(15.0), [5, 3])
        v1.get_variable("parts", initializer=start, partitioner=v1.fixed_size_partitioner(2))
        v1.assign_add(step, 1.0, name="bump")
        saver = v1.train.Saver(sharded=True)
        tf.identity(graph.get_tensor_by_name(saver.saver_def.save_tensor_name), "saved")
        path = v1.placeholder(tf.string, [], "path")
        tf.io.read_file(path, "read")
        tf.io.write_file(path, "fed", "write")
        tf.io.read_file(str(outside / "secret"), "read_own")
        tf.io.write_file(str(outside / "model/inside"), "x", "write_own")
        for name, suffix in [("beside", ".more"), ("under", "/file"), ("up", "_temp/../other")]:
            tf.io.write_file(path + suffix, "x", f"write_{name}")
        imitate_the_programs_node()
        session.run(v1.global_variables_initializer())
        checkpoint = saver.save(session, str(outside / "first"))
        tf.raw_ops.RestoreV2(
            prefix=checkpoint,
            tensor_names=["step"],
            shape_and_slices=[""],
            dtypes=[tf.float32],
            name="restore_own",
        )
        builder = v1.saved_model.Builder(str(outside / "model"))
        builder.add_meta_graph_and_variables(session, ["serve"], saver=saver)
        builder.save()
    return outside / "model"


def test_saver_saves_and_restores_at_a_fed_path(model):
    run = check_program(
        "file_steps",
        model,
        *("-", "", "bump"),
        *("save/Const", "two", "saved"),
        *("-", "", "bump"),
        *("save/Const", "two", "save/restore_all"),
        *("-", "", "bump"),
        *("save/Const", "absent", "save/restore_all"),
        *("path", "file", "write"),
        *("path", model.parent / "secret", "read"),
        *("-", "", "own"),
    )
    written = ["file", "own.txt", "two.data-00000-of-00001", "two.index"]
    assert files_in(run.folder) == written
    saved = read_checkpoint(run.folder / "two")
    assert saved["step"] == 2 and saved["parts"].ravel().tolist() == list(range(15))


def test_a_model_cannot_choose_a_path(model):
    before = files_in(model.parent)
    nodes = ["read_own", "write_own", "write_beside", "write_under", "write_up"]
    nodes += ["StatefulPartitionedCall", "saved", "restore_own"]
    steps = [word for node in nodes for word in ("path", "file", node)]
    run = run_ours("file_steps", model, *steps, "save/Const", "", "saved")
    codes = [line.split(" # ")[0].split(": ")[1] for line in run.lines]
    assert codes == [DENIED] * (len(nodes) + 1), run.lines
    assert not files_in(run.folder) and files_in(model.parent) == before


def test_a_saved_models_own_save_function(tmp_path):
    module = tf.Module()
    module.weights = tf.Variable(np.arange(60000, dtype=np.float32).reshape(200, 300))
    module.word = tf.Variable("word")
    tf.saved_model.save(module, tmp_path)
    saver = (
        SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes()).meta_graphs[0].saver_def
    )
    feed, save = (
        name.split(":")[0] for name in (saver.filename_tensor_name, saver.save_tensor_name)
    )
    run = check_program(
        "file_steps", tmp_path, feed, "copy", save, feed, "copy", saver.restore_op_name
    )
    assert files_in(run.folder) == ["copy.data-00000-of-00001", "copy.index"]
    restored = tf.Module()
    restored.weights, restored.word = tf.Variable(tf.zeros([200, 300])), tf.Variable("")
    tf.train.Checkpoint(restored).read(str(run.folder / "copy")).assert_existing_objects_matched()
    assert restored.word.numpy() == b"word"
    np.testing.assert_array_equal(restored.weights, module.weights)
