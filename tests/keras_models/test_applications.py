"""One model of each keras.applications family, with seeded weights, against TensorFlow."""

import keras
import numpy as np
import pytest

from oracle import assert_same, check_saved_model, random_array

MODELS = """ConvNeXtTiny DenseNet121 EfficientNetB0 EfficientNetV2B0 InceptionResNetV2 InceptionV3
    MobileNet MobileNetV2 MobileNetV3Small NASNetMobile ResNet50 ResNet50V2 VGG16
    Xception""".split()
SIZE = 96


def fit_batch_norms(model, images):
    """With their initial statistics, the signal dies away and any answer near zero would pass."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
        if "layer_scale" in layer.name:
            layer.gamma.assign(np.full(layer.gamma.shape, 0.3))
    model(images, training=True)


@pytest.mark.sweep
@pytest.mark.parametrize("name", MODELS)
def test_application(name, tmp_path):
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(
        weights=None,
        input_tensor=keras.Input((SIZE, SIZE, 3), name="image"),
        input_shape=(SIZE, SIZE, 3),
        classifier_activation=None,
    )
    images = random_array((8, SIZE, SIZE, 3), np.float32, 0, 255)
    fit_batch_norms(model, images)
    model.export(str(tmp_path), verbose=False)
    logits = model(images[:3]).numpy()
    spread = np.abs(logits[0] - logits[1]).max()
    assert spread > 1e-3, "the logits hardly depend on the image"
    batches = [{"image": images[:1]}, {"image": images[:3]}]
    (expected,) = check_saved_model(tmp_path, batches, atol=1e-3 * spread).values()
    assert_same(expected, logits, atol=1e-3 * spread)
