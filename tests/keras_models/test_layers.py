"""Every built-in layer of Keras 3 and tf-keras, exported, run and converted, against TensorFlow.

Exporting is slow, so the layers that take the same inputs share a model, with an output each.
"""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow.lite.python.convert_phase import ConverterError

from oracle import TufaError, check_saved_model, convert, random_array

BOTH, KERAS_3, TF_KERAS = (keras, tf_keras), (keras,), (tf_keras,)


def layer(name, *args, only=BOTH, call=None, **keywords):
    """A case: `call` applies the layer to the inputs, and a callable argument is given the module
    of layers. Returns the name, the libraries that have it, and a function that builds it."""

    def build(layers, inputs):
        made = [arg(layers) if inspect.isfunction(arg) else arg for arg in args]
        instance = getattr(layers, name)(*made, **keywords)
        return call(instance, *inputs) if call else instance(inputs[0])

    return name, [library for library in only if hasattr(library.layers, name)], build


def each(names, *args, **keywords):
    return [layer(name, *args, **keywords) for name in names.split()]


def pair(instance, x, y):
    return instance([x, y])


def adapted(instance, x):
    instance.adapt(WORDS if x.dtype in ("string", tf.string) else random_array((20, 6)))
    return instance(x)


def spatial(rank):
    d = f"{rank}D"
    return [
        layer(f"Conv{d}", 4, 3, padding="same", activation="relu"),
        layer(f"Conv{d}", 4, 2, strides=2, use_bias=False),
        layer(f"Conv{d}", 3, 2, dilation_rate=2),
        layer(f"Conv{d}Transpose", 3, 3, strides=2, padding="same"),
        *each(f"DepthwiseConv{d}", 3, depth_multiplier=2),
        *each(f"SeparableConv{d}", 3, 2, strides=2),
        *each(f"LocallyConnected{d}", 2, 5),
        *each(f"MaxPooling{d} AveragePooling{d}", 3, 2, "same"),
        *each(f"MaxPooling{d} AveragePooling{d} UpSampling{d} ZeroPadding{d}", 2),
        *each(f"GlobalMaxPooling{d} GlobalAveragePooling{d}"),
        *each(f"AdaptiveAveragePooling{d} AdaptiveMaxPooling{d}", 4),
        layer(f"Cropping{d}", 1),
        layer(f"SpatialDropout{d}", 0.5),
        layer("BatchNormalization"),
        layer("GroupNormalization", 2),
        layer(f"ConvLSTM{d}", 2, 2, padding="same", call=as_frames),
    ]


def wrapped(instance, x):
    """Some layers' symbolic output is their input itself, which a functional model rejects."""
    return keras.layers.Lambda(instance, output_shape=x.shape[1:])(x)


def as_frames(instance, x):
    layers = (keras if isinstance(instance, keras.Layer) else tf_keras).layers
    return instance(layers.Reshape((2, *x.shape[1:-1], x.shape[-1] // 2))(x))


def masked(instance, x):
    layers = (keras if isinstance(instance, keras.Layer) else tf_keras).layers
    return instance(layers.Embedding(20, 4, mask_zero=True)(x))


WORDS = np.array([["The quick, brown fox"], ["jumps over the DOG!"], [""], ["the né dog"]], object)
ACTIVATIONS = """elu exponential gelu hard_sigmoid mish relu selu sigmoid softmax softplus softsign
    swish tanh""".split()
NEWER_ACTIVATIONS = """celu glu hard_shrink hard_silu hard_tanh leaky_relu log_sigmoid log_softmax
    relu6 soft_shrink sparse_plus sparse_sigmoid sparsemax squareplus tanh_shrink""".split()

VECTORS = [
    *(layer("Activation", name) for name in ACTIVATIONS),
    *(layer("Activation", name, only=KERAS_3) for name in NEWER_ACTIVATIONS),
    *each("ELU LeakyReLU PReLU ReLU Softmax ThresholdedReLU Identity ActivityRegularization"),
    *each("BatchNormalization LayerNormalization RMSNormalization UnitNormalization"),
    *each("Dropout AlphaDropout GaussianDropout GaussianNoise", 0.3),
    *each("Dense TernaryDense RepeatVector", 3),
    layer("ReLU", 0.8, 0.1, 0.2),
    layer("Rescaling", 2.0, 0.5),
    layer("Discretization", [-0.5, 0.0, 0.5]),
    layer("Normalization", call=adapted),
    layer("Lambda", lambda _: lambda x: x * x),
    layer("SpectralNormalization", lambda layers: layers.Dense(3)),
    layer("Pipeline", lambda layers: [layers.Rescaling(2.0), layers.ReLU()]),
]

PAIRS = [
    *each("Add Average Concatenate Maximum Minimum Multiply Subtract", call=pair),
    layer("Dot", 2, normalize=True, call=pair),
    *each("Attention AdditiveAttention", use_scale=True, call=pair),
    layer("Attention", score_mode="concat", call=pair),
    layer("MultiHeadAttention", 2, 3, call=lambda attend, x, y: attend(x, y)),
    layer("MultiHeadAttention", 2, 3, call=lambda attend, x, _: attend(x, x, use_causal_mask=True)),
    layer("GroupQueryAttention", 3, 4, 2, call=lambda attend, x, y: attend(x, y)),
    layer("EinsumDense", "abc,cde->abde", (5, 2, 3), bias_axes="de"),
    layer("TimeDistributed", lambda layers: layers.Dense(3)),
    *each("Flatten Masking"),
    layer("Permute", (2, 1)),
    layer("Reshape", (2, -1)),
    layer("Conv1D", 2, 3, padding="causal", dilation_rate=2),
    layer("Conv1D", 4, 2, groups=2, only=KERAS_3),  # tf-keras hands groups to XLA
]

RECURRENT = [
    *each("SimpleRNN GRU LSTM", 3, return_sequences=True, call=masked),
    layer("GRU", 3, reset_after=False, go_backwards=True, call=masked),
    layer("LSTM", 3, unroll=True, call=masked),
    layer("Bidirectional", lambda layers: layers.LSTM(2), call=masked),
    layer(
        "RNN",
        lambda m: m.StackedRNNCells([m.SimpleRNNCell(3), m.GRUCell(2), m.LSTMCell(2)]),
        call=masked,
    ),
    layer("GlobalAveragePooling1D", call=masked),
]

INTEGERS = [
    *each("Embedding ReversibleEmbedding", 20, 3),
    *(layer("CategoryEncoding", 20, mode) for mode in ("multi_hot", "count")),
    layer("IntegerLookup", vocabulary=[3, 5, 7], num_oov_indices=2),
    layer("IntegerLookup", vocabulary=[3, 5, 7], output_mode="multi_hot"),
    layer("Hashing", 7),
]

STRINGS = [
    layer("TextVectorization", output_sequence_length=5, call=adapted),
    layer("TextVectorization", output_mode="tf_idf", ngrams=2, call=adapted),
    layer("TextVectorization", split="character", call=adapted),
    layer("StringLookup", call=adapted),
    layer("StringLookup", vocabulary=["the né dog"], output_mode="one_hot"),
    layer("Hashing", 11),
    layer("Hashing", 11, salt=[1, 2]),
    layer("HashedCrossing", 13, call=lambda cross, x: cross((x, x))),
]

RESIZINGS = "bilinear nearest bicubic lanczos3 lanczos5".split()
IMAGES = [
    *(layer("Resizing", 5, 11, interpolation=method) for method in RESIZINGS),
    *(
        layer("Resizing", 5, 11, name, only=TF_KERAS)
        for name in ("area", "gaussian", "mitchellcubic")
    ),
    layer("Resizing", 4, 6, crop_to_aspect_ratio=True),
    layer("UpSampling2D", interpolation="bilinear"),
    layer("CenterCrop", 4, 6),
    layer("AutoContrast"),
    layer("Equalization", (0, 1), 4, call=wrapped),
    layer("ContrastLimitedAdaptiveHistogramEqualization", tile_grid_size=(2, 2), call=wrapped),
    layer("MaxNumBoundingBoxes", 2),
]

AUGMENTATIONS = [
    layer("RandomCrop", 4, 6),
    *each("CutMix MixUp Mosaic Solarization"),
    layer("RandomGrayscale", call=wrapped),
    *each("RandomColorJitter RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur"),
    *each("RandomInvert RandomPerspective RandomShear"),
    *each("RandomBrightness RandomColorDegeneration RandomContrast RandomHeight RandomHue", 0.2),
    *each("RandomRotation RandomSaturation RandomSharpness RandomWidth RandomZoom", 0.2),
    layer("RandomTranslation", 0.2, 0.2),
    layer("RandomPosterization", 4),
]

AUDIO = [
    layer("MelSpectrogram", 64, 32, num_mel_bins=8, power_to_db=False),
    layer("STFTSpectrogram", "psd", 32, 16, window=None, call=lambda stft, x: stft(x[..., None])),
]

# The cases, and a function that makes their inputs.
GROUPS = {
    "vectors": (VECTORS, lambda: [random_array((3, 6))]),
    "pairs": (PAIRS, lambda: [random_array((2, 5, 4)), random_array((2, 5, 4))]),
    "recurrent": (RECURRENT, lambda: [np.int32([[3, 1, 4, 0], [5, 0, 0, 0], [9, 2, 6, 5]])]),
    "integers": (INTEGERS, lambda: [random_array((3, 4), np.int64, 0, 20)]),
    "strings": (STRINGS, lambda: [WORDS]),
    "images": (IMAGES, lambda: [random_array((2, 8, 8, 3), np.float32, 0, 1)]),
    "augmentations": (AUGMENTATIONS, lambda: [random_array((2, 8, 8, 3), np.float32, 0, 1)]),
    "audio": (AUDIO, lambda: [random_array((2, 200))]),
    "1d": (spatial(1), lambda: [random_array((2, 7, 4))]),
    "2d": (spatial(2), lambda: [random_array((2, 6, 7, 4))]),
    "3d": (spatial(3), lambda: [random_array((2, 5, 6, 5, 4))]),
}

# Base classes, parts of the cases above, and wrappers of code that is not Keras's. AugMix and
# RandAugment only chain other cases, and take minutes to trace.
NOT_CASES = """AbstractRNNCell InputLayer Layer Wrapper GRUCell LSTMCell SimpleRNNCell
    StackedRNNCells DenseFeatures FlaxLayer JaxLayer TFSMLayer TorchModuleWrapper
    AugMix RandAugment""".split()


# The layers that `tufa convert` refuses, as TensorFlow's converter does: those that are exported
# with their seeded draws, and those that hash text. Models that take strings are not tried.
NO_BUILT_IN_FORM = {
    (keras, "augmentations"): """CutMix MixUp Mosaic RandomBrightness RandomColorDegeneration
        RandomContrast RandomCrop RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur
        RandomGrayscale RandomHue RandomInvert RandomPerspective RandomPosterization RandomRotation
        RandomSaturation RandomSharpness RandomShear RandomTranslation RandomZoom
        Solarization""".split(),
    (tf_keras, "augmentations"): """RandomBrightness RandomContrast RandomCrop RandomFlip
        RandomHeight RandomRotation RandomTranslation RandomWidth RandomZoom""".split(),
    (keras, "integers"): ["Hashing"],
    (tf_keras, "integers"): ["Hashing"],
}


def unconverted(path, inputs, expected):
    """The layers whose outputs are refused. LiteRT must give the others."""
    try:
        converted = convert(
            path, *(f"--feed={key}" for key in inputs), *(f"--fetch={key}" for key in expected)
        )
    except TufaError as refusal:
        assert "no built-in form" in str(refusal)
        if len(keys := sorted(expected)) == 1:
            return [keys[0].rsplit("_", 1)[0]]
        halves = keys[: len(keys) // 2], keys[len(keys) // 2 :]
        return [
            n for half in halves for n in unconverted(path, inputs, {k: expected[k] for k in half})
        ]
    converted.check([inputs], [expected])
    return []


def build_model(library, cases, arrays):
    library.utils.set_random_seed(0)
    inputs = [
        library.Input(x.shape[1:], dtype=tf.as_dtype(x.dtype).name, name=f"x{index}")
        for index, x in enumerate(arrays)
    ]
    outputs = {
        f"{name}_{index}": build(library.layers, inputs)
        for index, (name, libraries, build) in enumerate(cases)
        if library in libraries
    }
    model = library.Model(inputs, outputs)
    # Zero biases and unit scales would hide faults.
    for weight in model.weights:
        if "float" in str(getattr(weight, "dtype", "a table")) and None not in weight.shape:
            weight.assign(weight + random_array(tuple(weight.shape), np.float32, 0, 0.3))
    return model


@pytest.mark.parametrize(
    "library, group",
    [
        pytest.param(library, group, id=f"{library.__name__}-{group}")
        for library in BOTH
        for group, (cases, _) in GROUPS.items()
        if any(library in libraries for _, libraries, _ in cases)
    ],
)
def test_layers(library, group, tmp_path, monkeypatch):
    monkeypatch.setattr(tf.compat.v2, "keras", library)  # as TF_USE_LEGACY_KERAS would
    cases, make_inputs = GROUPS[group]
    arrays = make_inputs()
    build_model(library, cases, arrays).export(str(tmp_path))
    inputs = {f"x{index}": x for index, x in enumerate(arrays)}
    expected = check_saved_model(tmp_path, inputs)
    if group != "strings":
        assert unconverted(tmp_path, inputs, expected) == NO_BUILT_IN_FORM.get((library, group), [])


@pytest.mark.sweep
@pytest.mark.parametrize("library, group", NO_BUILT_IN_FORM)
def test_tensorflows_converter_refuses_them_too(library, group, tmp_path, monkeypatch):
    monkeypatch.setattr(tf.compat.v2, "keras", library)
    cases, make_inputs = GROUPS[group]
    for index, case in enumerate(cases):
        if case[0] in NO_BUILT_IN_FORM[library, group] and library in case[1]:
            build_model(library, [case], make_inputs()).export(path := f"{tmp_path}/{index}")
            with pytest.raises(ConverterError):
                tf.lite.TFLiteConverter.from_saved_model(path).convert()


@pytest.mark.parametrize("library", BOTH, ids=lambda library: library.__name__)
def test_every_layer_has_a_case(library):
    def classes(names):
        found = (getattr(library.layers, name, None) for name in names)
        return {c for c in found if inspect.isclass(c) and issubclass(c, library.layers.Layer)}

    covered = [name for cases, _ in GROUPS.values() for name, has, _ in cases if library in has]
    assert classes(dir(library.layers)) - classes(covered + NOT_CASES) == set()
