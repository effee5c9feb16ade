"""The ops of tf.image that work on pixels and boxes."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array

each = pytest.mark.parametrize
ALIGNMENTS = [{}, dict(align_corners=True), dict(half_pixel_centers=True)]
SIZES = [[13, 4], [1, 21], [6, 7], [3, 14]]


@each("alignment", ALIGNMENTS)
@each("op", ["ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"])
def test_resize_and_its_gradient(op, alignment):
    x = random_array([2, 6, 7, 3])
    original = dict(size=[6, 7]) if "Nearest" in op else dict(original_image=x)
    for size in SIZES:
        check(op, images=x, size=size, **alignment)
        check(f"{op}Grad", grads=random_array([2, *size, 3]), **original, **alignment)


@each("alignment", ALIGNMENTS)
def test_resize_rounds_coordinates_as_tensorflow_does(alignment):
    x = random_array([1, 333, 100, 1], np.uint8, 0, 256)
    for op in "ResizeBilinear", "ResizeNearestNeighbor":
        check(op, images=x, size=[111, 299], rtol=0, atol=0, **alignment)


@each("align_corners", [False, True])
def test_resize_area(align_corners):
    for size in SIZES:
        check(
            "ResizeArea", images=random_array([2, 6, 7, 3]), size=size, align_corners=align_corners
        )


@each("dtype", [tf.uint8, tf.int32, tf.int64, tf.float16, tf.float64])
def test_resize_dtypes(dtype):
    for op in "ResizeBilinear", "ResizeNearestNeighbor", "ResizeArea":
        check(op, images=random_array([1, 3, 4, 2], dtype), size=[5, 3])


def test_resize_corner_cases():
    x = random_array([1, 3, 4, 2])
    check("ResizeBilinear", images=x[:0], size=[2, 2])
    check("ResizeArea", images=x[:, :1], size=[2, 2], align_corners=True)
    check_refused("ResizeBilinear", images=x, size=[0, 2], match="not positive")
    check_refused("ResizeBicubic", images=x, size=[2, 2, 2], match="size has shape")
    check_refused("ResizeNearestNeighbor", images=x[:, :0], size=[2, 2], match="empty")
    both = dict(align_corners=True, half_pixel_centers=True)
    check_refused("ResizeBilinear", images=x, size=[2, 2], match="both", **both)


@each("antialias", [False, True])
@each("kernel", "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic".split())
def test_scale_and_translate(kernel, antialias):
    x = random_array([2, 9, 6, 2])
    attrs = dict(scale=[0.45, 2.0], translation=[0.0, 1.5], kernel_type=kernel, antialias=antialias)
    check("ScaleAndTranslate", images=x, size=[5, 12], **attrs)
    check("ScaleAndTranslateGrad", grads=random_array([2, 5, 12, 2]), original_image=x, **attrs)


def test_resize_by_a_computed_size():
    def halve(x):
        return tf.image.resize(x, tf.shape(x)[1:3] // 2, antialias=True)

    check_function(halve, random_array([1, 9, 8, 3]))


@each("method", ["bilinear", "nearest"])
def test_crop_and_resize(method):
    boxes = np.vstack([random_array([4, 4], low=-0.2, high=1.2), np.float32([0, 0, 1, 1])])
    given = dict(image=random_array([2, 7, 9, 3]), boxes=boxes, box_ind=[0, 1, 1, 0, 1])
    for size in [4, 5], [1, 13]:
        check("CropAndResize", crop_size=size, method=method, extrapolation_value=7.0, **given)


def test_crop_and_resize_corner_cases():
    given = dict(image=random_array([1, 4, 4, 2], np.uint8), crop_size=[2, 2])
    check("CropAndResize", boxes=[[0, 0, 0.5, 1]], box_ind=[0], **given)
    check("CropAndResize", boxes=random_array([0, 4]), box_ind=np.int32([]), **given)
    check_refused("CropAndResize", boxes=[[0, 0, 1, 1]], box_ind=[1], match="box_ind", **given)
    check_refused("CropAndResize", boxes=[[0, 0, np.nan, 1]], box_ind=[0], match="finite", **given)


@each("centered", [False, True])
@each("normalized", [False, True])
@each("op", ["ExtractGlimpse", "ExtractGlimpseV2"])
def test_glimpse(op, normalized, centered):
    offsets = random_array([6, 2]) * (1 if normalized else 8)
    attrs = dict(centered=centered, normalized=normalized, uniform_noise=False, noise="zero")
    check(op, input=random_array([6, 7, 9, 2]), size=[3, 4], offsets=offsets, **attrs)


@each("fill_mode", ["CONSTANT", "REFLECT", "WRAP", "NEAREST"])
@each("interpolation", ["NEAREST", "BILINEAR"])
def test_projective_transform(interpolation, fill_mode):
    transforms = np.float32(
        [[0.8, 0.6, -9, -1.6, 2.8, 2, 0, 0], [1, 0.1, 1, 0, 1, -2, 0.02, -0.25]]
    )
    attrs = dict(output_shape=[9, 12], interpolation=interpolation, fill_mode=fill_mode)
    floats, octets = random_array([2, 5, 6, 2]), random_array([2, 5, 6, 1], np.uint8, 0, 256)
    check("ImageProjectiveTransformV3", images=floats, transforms=transforms, fill_value=3, **attrs)
    check("ImageProjectiveTransformV2", images=octets, transforms=transforms[:1], **attrs)


def test_colors():
    x = random_array([2, 9, 10, 3], low=0)
    x[0, 0, :4] = [0, 0, 0], [0.5, 0.5, 0.5], [1, 1, 0], [1, 0, 1]
    for images in x, x.astype(np.float64), x[:0]:
        check("RGBToHSV", images=images)
        check("HSVToRGB", images=images)
    for amount in -0.3, 0.6, 1.7:
        check("AdjustHue", images=x, delta=amount)
        check("AdjustSaturation", images=x, scale=amount)
        check("AdjustContrastv2", images=x, contrast_factor=amount)
    check("AdjustHue", images=x - 0.5, delta=0.2)
    check("AdjustSaturation", images=x - 0.5, scale=0.7)
    check_refused("RGBToHSV", images=x[..., :2], match="3 channels")


def detections(count):
    """Boxes with corners in any order, some flat, and scores that tie."""
    return dict(
        boxes=random_array([count, 4], np.int32, 0, 8).astype(np.float32),
        scores=random_array([count], np.int32, -3, 12).astype(np.float32) / 10,
    )


@each("max_output_size", [0, 5, 100])
@each("count", [0, 60])
def test_non_max_suppression(count, max_output_size):
    given = dict(detections(count), max_output_size=max_output_size, iou_threshold=0.25)
    check("NonMaxSuppression", **given)
    check("NonMaxSuppressionV2", **given)
    given["score_threshold"] = 0.1
    check("NonMaxSuppressionV3", **given)
    for pad in False, True:
        check("NonMaxSuppressionV4", pad_to_max_output_size=pad, **given)
        check("NonMaxSuppressionV5", soft_nms_sigma=0.5 * pad, pad_to_max_output_size=pad, **given)


def test_non_max_suppression_with_overlaps():
    given = dict(overlaps=random_array([9, 9], low=0), scores=random_array([9]), max_output_size=6)
    check("NonMaxSuppressionWithOverlaps", overlap_threshold=0.7, score_threshold=-0.5, **given)


def test_non_max_suppression_refusals():
    given = dict(detections(4), max_output_size=2, iou_threshold=0.5)
    for wrong in dict(iou_threshold=1.5), dict(max_output_size=-1), dict(scores=[1.0]):
        check_refused("NonMaxSuppressionV2", match=next(iter(wrong)), **given | wrong)


@each("attrs", [{}, dict(pad_per_class=True, clip_boxes=False)])
@each("box_kinds", [1, 3])
def test_combined_non_max_suppression(box_kinds, attrs):
    boxes = random_array([2, 30, box_kinds, 4], low=-0.2, high=1.2)
    given = dict(boxes=boxes, scores=random_array([2, 30, 3]), iou_threshold=0.3, **attrs)
    for total, least in (7, 0.0), (40, 0.7):
        sizes = dict(max_output_size_per_class=4, max_total_size=total)
        check("CombinedNonMaxSuppression", score_threshold=least, **sizes, **given)


def test_combined_non_max_suppression_of_equal_scores():
    given = dict(boxes=random_array([1, 30, 1, 4], low=0), scores=random_array([1, 30, 2]).round(1))
    sizes = dict(max_output_size_per_class=8, max_total_size=10)
    check("CombinedNonMaxSuppression", iou_threshold=0.3, score_threshold=0.0, **sizes, **given)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_draw_bounding_boxes(channels):
    images = random_array((2, 19, 23, channels), np.float32)
    boxes = random_array((2, 30, 4), np.float32, -0.3, 1.3)
    check("DrawBoundingBoxes", images=images, boxes=boxes)
    for colors in [random_array((3, 4), np.float32), np.zeros((0, 4), np.float32)]:
        check("DrawBoundingBoxesV2", images=images, boxes=boxes, colors=colors)
    check_refused("DrawBoundingBoxes", images=images, boxes=boxes[:1])


@pytest.mark.parametrize("height, dtype", [(4, np.float32), (1, np.uint8)])
def test_crop_and_resize_gradient_of_boxes(height, dtype):
    boxes = random_array((3, 4), np.float32, -0.2, 1.2)
    boxes[0] = [0, 0, 1, 1]
    given = {"grads": random_array((3, height, 5, 2), np.float32), "boxes": boxes}
    given["image"] = random_array((2, 6, 7, 2), dtype, 0, 2)
    check("CropAndResizeGradBoxes", box_ind=[1, 0, 1], **given)
    check_refused("CropAndResizeGradBoxes", box_ind=[1, 0], **given)


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_crop_and_resize_gradient(method):
    check(
        "CropAndResizeGradImage",
        grads=random_array((3, 4, 5, 2), np.float32),
        boxes=random_array((3, 4), np.float32, -0.2, 1.2),
        box_ind=[1, 0, 1],
        image_size=[2, 6, 7, 2],
        T=np.float32,
        method=method,
    )


def test_first_adjust_contrast():
    images = random_array((2, 4, 5, 3), np.uint8, 0, 255)
    check("AdjustContrast", images=images, contrast_factor=1.5, min_value=20.0, max_value=200.0)
