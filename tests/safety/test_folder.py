"""A model reads only inside its own folder, and writes nowhere."""

import shutil
from pathlib import Path

import pytest

from oracle.cli import DIGITS, assert_fails, tufa
from oracle.text_graph import (
    FLOAT,
    INT64,
    STRING,
    X,
    init_op,
    op,
    placeholder,
    quoted,
    strings,
    write_graph,
    write_saved_model,
)

REFUSAL = "a model may read only inside its own folder"
SHARD = "variables/variables.data-00000-of-00001"


@pytest.fixture(autouse=True)
def surroundings():
    """The model's folder is "m". The name of the one outside it starts the same."""
    for folder in "m/assets", "more":
        Path(folder).mkdir(parents=True)
        Path(folder, "words").write_text("hidden\n")
    Path("m/assets/link").symlink_to("../../more/words")
    Path("m/assets/folder").symlink_to("../../more")
    Path("m/assets/chain").symlink_to("link")
    Path("m/assets/within").symlink_to("../assets/words")


def run(model, *flags, **keywords):
    return tufa("run", model, "--input=x:0=x.npy", *flags, **keywords)


def table_from(path):
    table = op("HashTableV2", key_dtype=STRING, value_dtype=INT64, shared_name="t")
    return op("InitializeTableFromTextFileV2", table, path, key_index=-2, value_index=-1)


def restoring(prefix):
    return op("RestoreV2", prefix, strings(["v"]), strings([""]), dtypes=[FLOAT])


def at_load(node, more=""):
    return write_saved_model(Path("m"), op("Neg", X), node, more=init_op(node) + more)


def with_asset(name):
    asset = f'asset_file_def {{ tensor_info {{ name: "a:0" }} filename: {quoted(name)} }}'
    return at_load(table_from(placeholder("a", STRING)), asset)


@pytest.mark.parametrize(
    "name", ["../../more/words", "link", "chain", "folder/words", "folder/absent", "../../absent/a"]
)
def test_an_assets_name_cannot_lead_outside(name):
    message = run(with_asset(name), status=1).stderr
    assert f"assets/{name}: {REFUSAL}" in message


def test_what_stays_inside_or_is_granted_is_read():
    for name in "words", "within", "../assets/words":
        run(with_asset(name))
    assert "assets/absent: No such file" in run(with_asset("absent"), status=1).stderr
    run(with_asset("link"), "--allow-read=.")
    Path("alias").symlink_to(with_asset("words"))
    run("alias")


READERS = {
    "ReadFile": lambda path: write_saved_model(Path("m"), op("ReadFile", path)),
    "InitializeTableFromTextFileV2": lambda path: at_load(table_from(path)),
    "RestoreV2": lambda path: write_saved_model(Path("m"), restoring(path)),
}


@pytest.mark.parametrize("kind", READERS)
def test_an_op_cannot_read_outside(kind, tmp_path):
    for path in "more/words", tmp_path / "more/words", "m/../more/words", "m/assets/folder/words":
        message = run(READERS[kind](strings(path)), status=1).stderr
        assert all(str(part) in message for part in (kind, path, REFUSAL))


@pytest.mark.parametrize(
    "part", ["variables", "variables/variables.index", SHARD, "saved_model.pb"]
)
def test_no_part_of_a_model_may_be_a_link_to_outside(part):
    model = shutil.copytree(DIGITS / "model", Path("digits"))
    (model / part).symlink_to((model / part).rename("moved").resolve())
    assert_fails("run", model, "--input", DIGITS / "sample.npy", saying=[model / part, REFUSAL])


def test_a_lone_file_has_no_folder_even_if_it_is_a_saved_model_in_disguise():
    reading = op("ReadFile", strings("m/assets/words"))
    disguised = Path("m/frozen.pbtxt")
    disguised.write_text((write_saved_model(Path("m"), reading) / "saved_model.pbtxt").read_text())
    assert "hidden" in run("m/saved_model.pbtxt").stdout
    for lone in disguised, write_graph(Path("m/graph.pbtxt"), reading):
        assert f"m/assets/words: {REFUSAL}" in run(lone, status=1).stderr
        assert "hidden" in run(lone, "--allow-read=m").stdout


def everything():
    return {path: path.lstat().st_mtime_ns for path in Path().rglob("*")}


WRITERS = {
    "WriteFile": lambda path: op("WriteFile", path, strings("new")),
    "SaveV2": lambda path: op(
        "SaveV2", path, strings(["v"]), strings([""]), strings("v"), dtypes=[STRING]
    ),
    "MergeV2Checkpoints": lambda path: op("MergeV2Checkpoints", strings(["more/words"]), path),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("path", ["more/words", "m/assets/words", "new/folder/file"])
def test_a_model_writes_nowhere(kind, path):
    model = at_load(WRITERS[kind](strings(path)))
    before = everything()
    message = run(model, "--allow-read=.", status=1).stderr
    assert kind in message and f"{path}: a model may not write files" in message
    assert everything() == before


def test_printing_cannot_write_a_file():
    model = at_load(op("PrintV2", strings("new"), output_stream="file://printed"))
    run(model, status=(0, 1))
    assert not Path("printed").exists()
