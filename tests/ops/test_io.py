"""Ops that read files."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import TufaError, check_saved_model, run_model


@pytest.fixture
def reader(tmp_path):
    module = tf.Module()
    module.read = tf.function(lambda path: tf.io.read_file(path))
    signature = module.read.get_concrete_function(tf.TensorSpec([], tf.string))
    tf.saved_model.save(module, str(tmp_path / "model"), signature)
    return tmp_path / "model"


def named(path):
    return {"path": np.array(str(path).encode(), object)}


@pytest.mark.parametrize("contents", [b"", b"a\r\n\0b"])
def test_read_file(reader, contents):
    path = reader / "assets" / "data"
    path.write_bytes(contents)
    check_saved_model(reader, named(path))


def test_read_file_stays_in_the_models_folder(reader):
    outside = reader.parent / "outside"
    outside.write_text("text")
    (reader / "link").symlink_to(outside)
    for path in [outside, reader / ".." / "outside", reader / "link"]:
        with pytest.raises(TufaError, match="folder"):
            run_model(reader, named(path))
    with pytest.raises(TufaError, match="NUL"):
        run_model(reader, named(f"{reader}/saved_model.pb\0"))
