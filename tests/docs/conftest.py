"""Small stand-ins for the models and files that the docs' examples name."""

import shutil
import wave
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from oracle import BUILD, CORPUS, ROOT
from oracle.cli import DIGITS, tufa
from oracle.graph_text import graph_text, shape_text
from oracle.server import model_list
from oracle.tables import constant
from oracle.trees import write_tree

CLASSES = 300
PUBLISHED = {"taxi_model": "tfx_taxi_estimator", "half/1": "serving_half_plus_two_v1"}


def write_saved_model(folder, inputs, outputs, *nodes):
    """Inputs and outputs go by key, and each is (node, dtype, shape)."""

    def ports(side, declared):
        return " ".join(
            f'{side} {{ key: "{key}" value {{ name: "{node}:0" dtype: DT_{dtype} '
            f"tensor_shape {{ {shape_text(shape)} }} }} }}"
            for key, (node, dtype, shape) in declared.items()
        )

    graph = graph_text({node: (dtype, shape) for node, dtype, shape in inputs.values()}, *nodes)
    signature = f"{ports('inputs', inputs)} {ports('outputs', outputs)}"
    Path(folder).mkdir(parents=True)
    Path(folder, "saved_model.pbtxt").write_text(
        f'meta_graphs {{ meta_info_def {{ tags: "serve" }} graph_def {{ {graph} }} '
        f'signature_def {{ key: "serving_default" value {{ {signature} }} }} }}'
    )


def floats(node, *shape):
    return node, "FLOAT", [-1, *shape]


def write_models():
    layer = "dense/MatMul;dense/BiasAdd"
    dense = [constant("w", "FLOAT", [0.5, 0.25], [2, 1]), (layer, "MatMul", "x", "w")]
    dense += [("logits", "Tanh", layer)]
    features = {"features": floats("x", 2)}
    write_saved_model("saved_model", features, {"price": floats("logits", 1)}, *dense)
    write_saved_model("new_model", features, {"scores": floats("logits", 1)}, *dense)
    Path("old.pb").write_text(graph_text({"x": ("FLOAT", [-1, 2])}, *dense))
    write_saved_model(
        "for_customers",
        {"age": floats("age", 1), "city": ("city", "STRING", [-1, 1])},
        {"score": floats("y", 1)},
        ("y", "Tanh", "age"),
    )
    write_saved_model(
        "for_sound", {"sound": floats("x", -1)}, {"y": floats("y", -1)}, ("y", "Abs", "x")
    )
    write_saved_model(
        "classifier",
        {"image": floats("x", -1, -1, 3)},
        {"scores": floats("y", CLASSES)},
        constant("axes", "INT32", [1, 2], [2]),
        constant("w", "FLOAT", [0.5], [3, CLASSES]),
        ("color", "Mean", "x", "axes"),
        ("y", "MatMul", "color", "w"),
    )
    frozen = graph_text(
        {"x": "FLOAT"},
        constant("no", "BOOL", [False]),
        ("is_training", "PlaceholderWithDefault", "no"),
        ("conv1/Relu", "Relu", "x"),
        ("logits", "SelectV2", "is_training", "x", "conv1/Relu"),
        ("loss", "L2Loss", "logits"),
    )
    Path("frozen.pb").write_text(frozen)


def write_data():
    rows = np.array([[0, 0.5], [1, 0.25], [0.75, 1]], np.float32)
    for name in "in", "batch", "examples":
        np.savez(name, **{"x:0": rows})
    np.save("x", rows)
    np.save("image", np.ones([1, 8, 8, 3], np.float32))
    for name in "customers.csv", "big.csv":
        Path(name).write_text("id,age,city\n1,30,Oslo\n2,40,Lima\n3,50,Pune\n")
    Path("labels.txt").write_text("".join(f"class {i}\n" for i in range(CLASSES)))
    shutil.copytree(DIGITS / "pictures", "photos")
    shutil.copy(DIGITS / "pictures/seven.png", "cat.jpg")
    Path("clips").mkdir()
    with wave.open("clips/a.wav", "w") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(16))


def write_model_folders():
    """`root` stands for the root of the file system."""
    for version in "models/ranker/1", "models/ranker/2", "root/models/digits/1":
        shutil.copytree(DIGITS / "model" if "digits" in version else "saved_model", version)
    for name in "my_saved_model", "my_new_model":
        shutil.copytree("saved_model", name)
    shutil.copytree("root/models", "staging")
    write_tree(Path(), ["staging/ranker/8/saved_model.pb", "root/models/ranker/7/saved_model.pb"])
    Path("root/mnt").mkdir()
    Path("models.config").write_text(model_list(("ranker", Path("models/ranker").resolve())))
    Path("half").mkdir()
    for name, published in PUBLISHED.items():
        if (CORPUS / published).is_dir():
            Path(name).symlink_to(CORPUS / published / "model")


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand_ins")
    with chdir(folder):
        write_models(), write_data(), write_model_folders()
        convert = ["convert", "old.pb", "--output"]
        tufa(*convert, "model.tflite")
        tufa(*convert, "int8.tflite", "--quantize", "int8", "--calibration", "examples.npz")
        Path("build").symlink_to(BUILD)
        Path("examples").symlink_to(ROOT / "examples")
    return folder


@pytest.fixture
def readers_folder(stand_ins, tmp_path, monkeypatch):
    """A copy of the stand-ins, as the current folder."""
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "reader", symlinks=True))
