"""SavedModels as TensorFlow 1, TensorFlow 2 and Keras write them."""

import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from oracle import TufaError, assert_same, check_saved_model, random_array, run_model
from oracle.coverage import note_ops

v1 = tf.compat.v1
X = random_array((2, 3), np.float32)
SPEC = tf.TensorSpec([None, 3], tf.float32, "x")


def save_v1(folder, build, tags=(("serve",),), as_text=False):
    """`build` is given the tags after the first, and returns the inputs and outputs by key."""
    builder = v1.saved_model.Builder(str(folder))
    for index, tag_set in enumerate(tags):
        with tf.Graph().as_default(), v1.Session() as session:
            inputs, outputs = build(*tag_set[1:])
            described = [
                {key: v1.saved_model.build_tensor_info(t) for key, t in side.items()}
                for side in (inputs, outputs)
            ]
            signature = v1.saved_model.build_signature_def(*described, "predict")
            keywords = {
                "signature_def_map": {"serving_default": signature},
                "assets_collection": v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
                "main_op": v1.tables_initializer(),
            }
            session.run(v1.global_variables_initializer())
            if index:
                builder.add_meta_graph(tag_set, **keywords)
            else:
                builder.add_meta_graph_and_variables(session, tag_set, **keywords)
    builder.save(as_text)


def check_v1(folder, inputs, tags="serve"):
    with tf.Graph().as_default(), v1.Session() as session:
        meta = v1.saved_model.load(session, tags.split(","), str(folder))
        signature = meta.signature_def["serving_default"]
        feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
        expected = session.run({key: info.name for key, info in signature.outputs.items()}, feeds)
    actual = run_model(folder, inputs, tags=tags)
    assert actual.keys() == expected.keys()
    for key in expected:
        assert_same(actual[key], expected[key])


def dense(*extra_tags, partitioner=None, use_resource=False):
    x = v1.placeholder(tf.float32, [None, 3])
    w = v1.get_variable("w", [3, 200], partitioner=partitioner, use_resource=use_resource)
    return {"x": x}, {"y": tf.matmul(x, w) + len(extra_tags)}


def save(folder, function, *specs, options=None, **tracked):
    module = tf.Module()
    for name, value in tracked.items():
        setattr(module, name, value)
    signature = tf.function(function, input_signature=specs, autograph=False)
    tf.saved_model.save(module, str(folder), signature, options)


def edit(folder, change):
    path = folder / "saved_model.pb"
    proto = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    change(proto.meta_graphs[0])
    path.write_bytes(proto.SerializeToString())


# ---- TensorFlow 1 ----


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("use_resource", [False, True])
def test_variables_and_assets(tmp_path, as_text, use_resource):
    words = tmp_path / "words.txt"
    words.write_text("zero\none\ntwo\n")

    def build():
        inputs, outputs = dense(use_resource=use_resource)
        inputs["word"] = v1.placeholder(tf.string, [None])
        source = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
        outputs["id"] = v1.lookup.StaticHashTable(source, -1).lookup(inputs["word"])
        return inputs, outputs

    save_v1(tmp_path / "model", build, as_text=as_text)
    words.unlink()
    check_v1(tmp_path / "model", {"x": X, "word": np.array([b"two", b"three"], object)})


def test_a_table_with_a_reference_for_a_handle(tmp_path):
    def build():
        table = tf.raw_ops.HashTable(key_dtype=tf.int64, value_dtype=tf.float32)
        keys = tf.constant([1, 2], tf.int64)
        fill = tf.raw_ops.InitializeTable(table_handle=table, keys=keys, values=[0.5, 2.5])
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
        key = v1.placeholder(tf.int64, [None])
        found = tf.raw_ops.LookupTableFind(table_handle=table, keys=key, default_value=-1.0)
        return {"key": key}, {"value": found}

    save_v1(tmp_path / "model", build)
    check_v1(tmp_path / "model", {"key": np.array([2, 3, 1])})


@pytest.mark.parametrize("axis", [0, 1])
def test_partitioned_variables(tmp_path, axis):
    save_v1(tmp_path / "model", lambda: dense(partitioner=v1.fixed_size_partitioner(3, axis)))
    check_v1(tmp_path / "model", {"x": X})


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_hub_module_has_no_tags_saver_or_init_op(tmp_path, use_resource):
    def build(*extra_tags):
        inputs, outputs = dense(
            *extra_tags, partitioner=v1.fixed_size_partitioner(2), use_resource=use_resource
        )
        source = tf.lookup.KeyValueTensorInitializer([1, 2], [0.5, 2.5])
        found = v1.lookup.StaticHashTable(source, -1).lookup(tf.shape(inputs["x"])[0])
        return inputs, {"y": outputs["y"] * found + v1.get_variable("b", [200])}

    def make_module(meta):
        meta.meta_info_def.ClearField("tags")
        meta.ClearField("saver_def")
        meta.collection_def.pop("saved_model_main_op", None)
        meta.signature_def.pop("__saved_model_init_op", None)

    save_v1(tmp_path / "model", build, tags=[("serve",), ("train", "more")])
    expected = run_model(tmp_path / "model", {"x": X})["y"]
    check_v1(tmp_path / "model", {"x": X})
    edit(tmp_path / "model", make_module)
    assert_same(run_model(tmp_path / "model", {"x": X})["y"], expected)


def test_setup_may_leave_out_only_what_no_signature_can_see(tmp_path):
    def build(write=False):
        iterator = v1.data.make_initializable_iterator(tf.data.Dataset.range(3))
        extra = tf.io.write_file(str(tmp_path / "written"), "x") if write else iterator.initializer
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, extra)
        return dense()

    save_v1(tmp_path / "iterator", build)
    check_v1(tmp_path / "iterator", {"x": X})
    save_v1(tmp_path / "writer", lambda: build(write=True))
    with pytest.raises(TufaError, match="WriteFile.*may not write files"):
        run_model(tmp_path / "writer", {"x": X})
    assert not (tmp_path / "written").exists()


def test_tags(tmp_path):
    folder = tmp_path / "model"
    save_v1(folder, dense, tags=[("serve", "gpu"), ("serve",)])
    check_v1(folder, {"x": X}, "gpu,serve")
    assert_same(run_model(folder, {"x": X})["y"], run_model(folder, {"x": X}, tags="serve")["y"])
    with pytest.raises(TufaError, match='"train"; choose one of: "serve,gpu" "serve"'):
        run_model(folder, {"x": X}, tags="train")


def test_sparse_ports_and_defaults(tmp_path):
    def build():
        sparse, scale = v1.sparse_placeholder(tf.float32), v1.placeholder(tf.float32, [])
        shift = v1.placeholder_with_default(10.0, [])
        return {"s": sparse, "scale": scale, "shift": shift}, {"y": sparse.values * scale + shift}

    def add_default(meta):
        meta.signature_def["serving_default"].defaults["scale"].CopyFrom(tf.make_tensor_proto(2.0))

    save_v1(tmp_path / "model", build)
    edit(tmp_path / "model", add_default)
    inputs = {"s_indices": np.array([[0], [1], [2]]), "s_values": X[0], "s_dense_shape": [4]}
    assert_same(run_model(tmp_path / "model", inputs)["y"], X[0] * 2 + 10)
    assert_same(run_model(tmp_path / "model", inputs | {"shift": 0.0})["y"], X[0] * 2)


# ---- TensorFlow 2 ----


def test_captures_of_every_kind(tmp_path):
    (tmp_path / "words.txt").write_text("zero\none\n")
    source = tf.lookup.TextFileInitializer(str(tmp_path / "words.txt"), tf.string, -2, tf.int64, -1)
    table, mutable = tf.lookup.StaticHashTable(source, -1), tf.lookup.experimental.MutableHashTable
    squares = mutable(tf.int64, tf.int64, -1)
    squares.insert(tf.constant([0, 1], tf.int64), tf.constant([7, 8], tf.int64))
    words, count = tf.Variable(["one", "", "zero"]), tf.Variable(0)
    flags, offset = tf.Variable([True, False, True]), tf.constant(X[0])

    def function(x):
        count.assign_add(1)
        return {
            "ids": squares.lookup(table.lookup(words)),
            "y": tf.where(flags, x, offset),
            "count": count.read_value(),
        }

    save(tmp_path / "model", function, SPEC, state=[table, squares, words, count, flags])
    check_saved_model(tmp_path / "model", {"x": X}, calls=2)
    note_ops("RestoreV2")


def test_shards_that_cut_variables(tmp_path):
    w = tf.Variable(random_array((3, 700), np.float32))
    names = tf.Variable([f"name {i}" for i in range(300)])
    policy = tf.train.experimental.MaxShardSizePolicy(3000)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    save(tmp_path, lambda x: [x @ w, names.value()], SPEC, options=options, w=w, names=names)
    assert len(list(tmp_path.glob("variables/*.data-*"))) > 3
    outputs = run_model(tmp_path, {"x": X})  # TensorFlow cannot read back the strings that it cut
    assert_same(outputs["output_0"], (X @ w).numpy())
    assert_same(outputs["output_1"], names.numpy())


def test_large_constants_in_the_graph_and_in_a_function(tmp_path):
    captured, inner = tf.constant(random_array((3, 30000))), random_array((3, 30000))
    save(tmp_path, lambda x: x @ captured + x @ inner, SPEC)
    check_saved_model(tmp_path, {"x": X})


def test_an_index_of_several_blocks(tmp_path):
    keys = [f"{index:04}" + "k" * 3000 for index in range(200)]
    w = tf.Variable(X)
    save(tmp_path, lambda x: x + w, SPEC, w=w, others={key: tf.Variable(1) for key in keys})
    assert (tmp_path / "variables/variables.index").stat().st_size > 1 << 19
    assert_same(run_model(tmp_path, {"x": X})["output_0"], X + X)


@pytest.mark.parametrize("how", ["export", "tf.saved_model.save"])
def test_keras_3(tmp_path, how):
    layers = [keras.layers.Dense(4), keras.layers.BatchNormalization(), keras.layers.Dropout(0.5)]
    model = keras.Sequential([keras.Input([3], name="x"), *layers, keras.layers.Dense(2)])
    model.set_weights([random_array(w.shape, np.float32, 0.5, 1) for w in model.weights])
    if how == "export":
        model.export(tmp_path, verbose=False)
    else:
        tf.saved_model.save(model, str(tmp_path))
    key = next(iter(tf.saved_model.load(str(tmp_path)).signatures["serving_default"]._arg_keywords))
    check_saved_model(tmp_path, {key: X})


# ---- Bad input ----


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    unused, w = tf.Variable([b"U" * 64]), tf.Variable(np.full((3, 2), 1.5, np.float32))
    save(folder, lambda x: x @ w, SPEC, w=w, unused=unused)
    return folder


@pytest.fixture
def model(good, tmp_path):
    return shutil.copytree(good, tmp_path / "model")


DATA, INDEX = "variables/variables.data-00000-of-00001", "variables/variables.index"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


@pytest.mark.parametrize(
    "name, change, cause",
    [
        ("saved_model.pb", lambda data: b"", "saved_model.pb is empty"),
        ("saved_model.pb", lambda data: data[:2000], r"saved_model.pb: byte \d+: cut short"),
        ("saved_model.pb", lambda data: POINTER, "git lfs pull"),
        ("saved_model.pb", None, "has no saved_model.pb"),
        (INDEX, lambda data: data[:-1], "variables.index: the file is cut short"),
        (INDEX, lambda data: data.replace(b"unused", b"Unused"), "index: .*checksum"),
        (INDEX, None, "variables.index is missing"),
        (DATA, lambda data: data[:20], "of-00001 is cut short"),
        (DATA, lambda data: data.replace(b"\xc0\x3f", b"\xc0\x3e"), '"w/.*of-00001: the checksum'),
        (DATA, lambda data: POINTER, "git lfs pull"),
        (DATA, None, "of-00001: No such file"),
    ],
)
def test_damage(model, name, change, cause):
    if change:
        (model / name).write_bytes(change((model / name).read_bytes()))
    else:
        (model / name).unlink()
    with pytest.raises(TufaError, match=cause):
        run_model(model, {"x": X})


def test_only_what_is_reached_is_read(model):
    (model / DATA).write_bytes((model / DATA).read_bytes().replace(b"UUUU", b"VVVV"))
    outputs = run_model(model / "saved_model.pb", {"x": X})
    assert_same(outputs["output_0"], X @ np.full((3, 2), 1.5, np.float32))


@pytest.mark.parametrize("part", [DATA, "saved_model.pb"])
def test_a_link_out_of_the_folder_is_refused(model, part):
    (model / part).symlink_to((model / part).rename(model.parent / "elsewhere"))
    with pytest.raises(TufaError, match="only inside its own folder"):
        run_model(model, {"x": X})
    assert run_model(model, {"x": X}, allow_read=model.parent)["output_0"].size


def test_paths_that_are_not_models(model, tmp_path):
    layers = keras.Sequential([keras.Input([3]), keras.layers.Dense(1)])
    layers.save(tmp_path / "a.keras")
    layers.save(tmp_path / "a.h5")
    tf.train.Checkpoint(w=tf.Variable(1)).save(tmp_path / "training/step")
    for version in ("9", "10"):
        shutil.copytree(model, tmp_path / "versions" / version)
    (tmp_path / "chunked").mkdir()
    (tmp_path / "chunked/saved_model.cpb").write_bytes(b"\x83")
    (tmp_path / "notes").write_text("Just some words.")
    causes = {
        "a.keras": r'load_model\(".*a.keras"\).export',
        "a.h5": r'load_model\(".*a.h5"\).export',
        "training": "is a checkpoint",
        "training/step-1": "is a checkpoint",
        "training/step-1.index": "is a checkpoint",
        "training/checkpoint": "is a checkpoint",
        "versions": "use .*versions/10 or .*versions/9",
        "model/variables": "use the folder above it",
        "chunked": "chunked SavedModel",
        "notes": "not a model",
        "absent": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(TufaError, match=cause):
            run_model(tmp_path / name, {})
