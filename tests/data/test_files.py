"""Pictures, sound, TFRecord and tf.Example, against TensorFlow doing the same."""

import json
import struct
import wave
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from oracle import CORPUS, ROOT
from oracle.cli import assert_fails, tufa
from oracle.tables import column, rows_of, scored

rng = np.random.default_rng(0)


def pixels(height, width, channels=3, dtype=np.uint8):
    return rng.integers(0, np.iinfo(dtype).max, (height, width, channels), dtype)


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.numpy())
    return path


def decoded(path, channels=3):
    return tf.io.decode_image(tf.io.read_file(path), channels, expand_animations=False)


def outputs(*words):
    tufa("run", *words, "--output", "out.npz")
    return np.load("out.npz")


def turned(jpeg):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHII", 8, 1, 0x112, 3, 1, 6)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


@pytest.fixture
def photos():
    """The pictures of a folder that has other things too, in the order of their rows."""
    contents = {
        "B.JPG": tf.io.encode_jpeg(pixels(40, 30)),
        "a/alpha.png": tf.io.encode_png(pixels(9, 9, 4)),
        "a/deep.png": tf.io.encode_png(pixels(20, 50, 3, np.uint16)),
        "a/grey.jpg": tf.io.encode_jpeg(pixels(33, 17, 1)),
        "a/grey_alpha.png": tf.io.encode_png(pixels(12, 16, 2)),
        "no_extension": tf.io.encode_png(pixels(1, 1)),
        "png_within.jpg": tf.io.encode_png(pixels(12, 16)),
        "progressive.jpeg": tf.io.encode_jpeg(pixels(64, 64), progressive=True),
        "turned.jpg": turned(tf.io.encode_jpeg(pixels(20, 10)).numpy()),
    }
    for name in (".DS_Store", "._B.JPG", ".cache/c.jpg", "notes.txt"):
        write(f"photos/{name}", b"x")
    return [write(f"photos/{name}", content) for name, content in contents.items()]


def resized(paths, channels=3):
    return np.stack([tf.image.resize(decoded(path, channels), (12, 16)) for path in paths])


def test_folder_through_a_classifier(photos):
    layers = keras.layers
    model = keras.Sequential(
        [keras.Input((12, 16, 3)), layers.Conv2D(4, 3), layers.BatchNormalization()]
        + [layers.Flatten(), layers.Dense(5, "softmax")]
    )
    model.export("model", verbose=False)
    Path("labels.txt").write_text("\n".join("abcde"))
    words = ["run", "model", "--inputs", "photos", "--mean=127.5", "--scale=1/127.5"]
    assert_fails(*words, saying=["photos/B.JPG", "is 30x40", "--size 16x12"])
    done = tufa(*words, "--size=16x12", "--top=2", "--labels=labels.txt", "--threads=3")
    for told in (
        "RGB",
        "16x12",
        "minus 127.5",
        "left out photos/notes.txt",
        "turned.jpg: its EXIF",
    ):
        assert told in done.stderr
    rows, best = rows_of(done.stdout), tf.math.top_k(model(resized(photos) / 127.5 - 1), 2)
    assert column(rows, "path", str) == photos and "one batch" not in done.stderr
    assert column(rows, "label_2", str) == ["abcde"[i] for i in best.indices[:, 1]]
    np.testing.assert_allclose(column(rows, "score_1"), best.values[:, 0], 1e-4)


@pytest.mark.parametrize(
    "shape, flags, channels, arrange",
    [
        ([-1, 12, 16, 3], [], 3, lambda x: x),
        ([4, -1, -1, -1], [], 3, lambda x: x),
        ([12, 16, 3], ["--colors=bgr"], 3, lambda x: x[..., ::-1]),
        ([1, 3, 12, 16], ["--mean=1,2,3"], 3, lambda x: (x - [1, 2, 3]).transpose(0, 3, 1, 2)),
        ([-1, 12, 16], [], 1, lambda x: x[..., 0]),
        ([-1, 192], ["--scale=0.5"], 1, lambda x: x.reshape(-1, 192) / 2),
    ],
)
def test_pixels_are_those_of_tensorflow(copy, photos, shape, flags, channels, arrange):
    actual = outputs(copy(shape), "--inputs=photos", "--size=16x12", *flags)["y:0"]
    np.testing.assert_array_equal(actual, arrange(resized(photos, channels)).astype(np.float32))


def test_pictures_of_their_own_sizes(copy, photos):
    words = ["run", copy([-1, -1, -1, 3], "UINT8"), "--inputs=photos", "--format=jsonl"]
    rows = [json.loads(line) for line in tufa(*words).stdout.splitlines()]
    assert rows == [{"path": path, "y:0": decoded(path).numpy().tolist()} for path in photos]
    assert_fails("run", copy([1, 9, 9, 3], "INT8"), "--inputs", photos[1], saying=["--mean 128"])


def test_integers_are_not_scaled_away(copy, photos):
    words = ["run", copy([1, 9, 9, 3], "UINT8"), "--inputs", photos[1], "--size=9", "--scale=1/255"]
    assert_fails(*words, saying=["uint8", "--scale", "quantized"])


def test_results_among_the_pictures_are_replaced(copy, photos):
    for size in (1, 2):
        model = copy([-1, size, size, 3])
        tufa("run", model, "--inputs=photos", f"--size={size}", "--output=photos/y.csv")
        assert len(rows_of(Path("photos/y.csv").read_text())[0]) == 1 + 3 * size * size


def test_patterns(copy, photos):
    def paths(*words):
        return column(scored(copy([-1, 1, 1, 3]), "--size=1", *words), "path", str)

    assert paths("--inputs", "photos/a/*.png") == [photos[1], photos[2], photos[4]]
    assert paths("--input", "x=photos/**/*.jpg") == [photos[3], photos[6], photos[8]]
    assert paths("--inputs", photos[3], photos[0]) == [photos[3], photos[0]]
    assert_fails("run", copy([-1]), "--inputs=photos/*.bmp", saying=["no file matches"])


def test_bad_pictures(copy, photos):
    write("photos/a/cut.jpg", Path(photos[0]).read_bytes()[:700])
    write("photos/empty.png", b"")
    write("photos/new.webp", b"RIFF\0\0\0\0WEBPVP8 ")
    words = ["run", copy([-1, 2, 2, 3]), "--inputs=photos", "--size=2"]
    assert_fails(*words, saying=["photos/a/cut.jpg: decoding a JPEG"])
    assert column(rows_of(tufa(*words, "--on-error=skip").stdout), "path", str) == photos
    cut, empty, new = rows_of(Path("tufa.rejects.csv").read_text())
    assert (
        cut["path"] == "photos/a/cut.jpg" and "empty" in empty["error"] and "WebP" in new["error"]
    )


def sound(path, frames, channels=1, rate=16000):
    Path(path).parent.mkdir(exist_ok=True)
    with wave.open(path, "wb") as out:
        out.setparams((channels, 2, rate, 0, "NONE", ""))
        out.writeframes(rng.integers(-(2**15), 2**15, frames * channels, np.int16).tobytes())
    return path


@pytest.mark.parametrize("shape", [[-1, 50], [1, 50, 1], [-1], [50, 2]])
def test_sound_is_that_of_tensorflow(copy, shape):
    paths = [sound("clips/a.wav", 50), sound("clips/b.wav", 80, 2), sound("clips/c.wav", 20)]
    channels = 2 if shape[-1] == 2 else 1
    expected = [tf.audio.decode_wav(tf.io.read_file(path), channels, 50).audio for path in paths]
    actual = outputs(copy(shape), "--inputs=clips", "--size=50")["y:0"]
    np.testing.assert_array_equal(actual.reshape(3, 50, channels), expected)


def test_sound_is_not_changed_silently(copy):
    words = ["run", copy([-1, 50]), "--inputs", sound("a.wav", 50)]
    told = tufa(*words, sound("b.wav", 50, 2)).stderr
    assert "16000 Hz" in told and "b.wav: it has more channels" in told
    assert_fails(*words, sound("c.wav", 49), saying=["c.wav", "49 samples", "--size 50"])
    assert_fails(*words, sound("d.wav", 50, rate=8000), saying=["d.wav", "8000 Hz", "ffmpeg"])
    assert_fails(*words, "--rate=44100", saying=["a.wav", "16000 Hz"])


def test_string_input_gets_the_bytes(copy):
    contents = {"a.bin": b"\0\xff\x1f\x8b1", "b.csv": b"x\n1", "c.gz": b"\x1f\x8b1", "d": b""}
    for name, content in contents.items():
        write(f"any/{name}", content)
    assert outputs(copy([-1], "STRING"), "--inputs=any")["y:0"].tolist() == [*contents.values()]
    assert outputs(copy([], "STRING"), "--inputs=any/b.csv", "--as=files")["y:0"] == b"x\n1"


def example(**features):
    record = tf.train.Example()
    for name, values in features.items():
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(record.features.feature[name], kind).value.extend(values)
    return record.SerializeToString()


def records(path, serialized, compression=""):
    with tf.io.TFRecordWriter(path, compression) as writer:
        for record in serialized:
            writer.write(record)
    return path


EXAMPLES = [
    example(id=[b"a"], age=[-3], size=[1.5], pair=[1.0, 2.0], tags=[b"x"], ids=[1, 300]),
    example(id=[b"b"], age=[2**40], pair=[3.0, 4.0]),
]


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    """A model that shows what it parsed, and what it gives for EXAMPLES."""
    spec = {
        "age": tf.io.FixedLenFeature([], tf.int64),
        "size": tf.io.FixedLenFeature([1], tf.float32, [9.0]),
        "pair": tf.io.FixedLenFeature([2], tf.float32),
        "tags": tf.io.VarLenFeature(tf.string),
        "ids": tf.io.RaggedFeature(tf.int64),
    }

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def parse(examples):
        found = tf.io.parse_example(examples, spec)
        tags = tf.SparseTensor(found["tags"].indices, found["tags"].values, [len_of(examples), 1])
        padded = found["ids"].to_tensor(shape=[None, 2])
        return found | {"tags": tf.sparse.to_dense(tags, "none"), "ids": padded}

    def len_of(x):
        return tf.shape(x, tf.int64)[0]

    path = tmp_path_factory.mktemp("parser")
    tf.saved_model.save(tf.Module(), path, signatures=parse)
    return path, {key: value.numpy().tolist() for key, value in parse(EXAMPLES).items()}


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.tfrecord", "part-0.gz"])
def test_rows_become_examples(parser, name):
    model, expected = parser
    write(
        "t.csv",
        b'id,Age,size,pair_0,pair_1,tags,ids\na,-3,1.5,1,2,x,"[1,300]"\nb,%d,NA,3,4,,' % 2**40,
    )
    first = {"id": "a", "age": -3, "size": 1.5, "pair": [1, 2], "tags": ["x"], "ids": [1, 300]}
    write(
        "t.jsonl",
        json.dumps([first, {"id": "b", "age": 2**40, "pair": [3, 4]}])[1:-1]
        .replace("}, ", "}\n")
        .encode(),
    )
    records("t.tfrecord", EXAMPLES), records("part-0.gz", EXAMPLES, "GZIP")
    assert not tufa("run", model, "--inputs", name, "--keep=id", "--output=o.npz").stderr
    assert {key: a.tolist() for key, a in np.load("o.npz").items()} == expected | {
        "id": [b"a", b"b"]
    }


def test_features_that_a_table_lacks(parser):
    words = ["run", parser[0], "--inputs"]
    assert (
        "left out: ids, size, tags"
        in tufa(*words, write("t.csv", b"age,pair0,pair1\n1,2,3")).stderr
    )
    assert_fails(*words, write("t.csv", b"size\n1"), saying=['no column for "age", "pair"'])
    assert_fails(*words, write("t.csv", b"age,pair0,pair1\n,2,3"), saying=["line 2", "--fill age="])


def test_inspect_shows_features(parser):
    inputs = json.loads(tufa("inspect", parser[0], "--json").stdout)["signatures"]
    features = inputs["serving_default"]["inputs"]["examples"]["features"]
    assert features["pair"] == {"dtype": "float32", "shape": [2], "optional": False}
    assert features["tags"] == {"dtype": "string", "shape": [-1], "optional": True}
    assert "size  float32[1]  optional" in tufa("inspect", parser[0]).stdout


def test_features_feed_plain_inputs(copy):
    words = [copy([-1, 2]), "--inputs", records("t.tfrecord", EXAMPLES), "--map=x=pair"]
    assert tufa("run", *words, "--keep=id,ids").stdout.split()[1:] == [
        'a,"[1,300]",1,2',
        'b,"",3,4',
    ]
    damaged = bytearray(Path("t.tfrecord").read_bytes())
    damaged[-9] ^= 1
    write("t.tfrecord", bytes(damaged))
    assert_fails("run", *words, saying=["t.tfrecord: record 2", "checksum"])


def published(name):
    if not (CORPUS / name).exists():
        pytest.skip(f"there is no corpus at {CORPUS}")
    path = CORPUS / name / "model"
    return path, tf.saved_model.load(str(path))


def test_plain_csv_through_the_taxi_estimator():
    path, model = published("tfx_taxi_estimator")
    inputs = json.loads(tufa("inspect", path, "--json").stdout)["signatures"]["predict"]["inputs"]
    draw = {
        "string": lambda: str(rng.choice(["Cash", "Credit Card", "Taxi Affiliation Services"])),
        "int64": lambda: int(rng.integers(0, 12)),
        "float32": lambda: round(float(rng.uniform(0, 45)), 2),
    }
    features = inputs["examples"]["features"]
    rows = [
        {name: draw[f["dtype"]]() for name, f in features.items() if rng.random() < 0.9}
        for _ in range(1500)
    ]
    lines = [features, *([str(row.get(name, "")) for name in features] for row in rows)]
    Path("taxi.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    serialized = [
        example(**{key: [x.encode() if isinstance(x, str) else x] for key, x in row.items()})
        for row in rows
    ]
    expected = model.signatures["serving_default"](tf.constant(serialized))["scores"]
    assert not tufa("run", path, "--inputs=taxi.csv", "--output=o.npz").stderr
    np.testing.assert_allclose(np.load("o.npz")["scores"], expected, 5e-5, 2e-5)


def test_source_files_through_guesslang():
    path, model = published("guesslang")
    done = tufa("run", path, "--inputs", ROOT / "tools", ROOT / "src/wire", "--top=1")
    rows = rows_of(done.stdout)
    texts = [Path(row["path"]).read_bytes() for row in rows]
    expected = model.signatures["serving_default"](tf.constant(texts))
    best = np.argmax(expected["scores"], 1)
    assert column(rows, "label_1", str.encode) == list(expected["classes"][0].numpy()[best])
    np.testing.assert_allclose(column(rows, "score_1"), np.max(expected["scores"], 1), 5e-5, 3e-5)
    assert len(rows) > 16 and "one batch" not in done.stderr
