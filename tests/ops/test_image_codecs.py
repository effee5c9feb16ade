"""Decoding and encoding image files. Those that TensorFlow cannot write are put together here."""

import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_refused, random_array

each = pytest.mark.parametrize


def pixels(channels, dtype=np.uint8):
    return random_array([21, 35, channels], dtype, 0, np.iinfo(dtype).max + 1)


def jpeg(channels=3, **style):
    return tf.io.encode_jpeg(pixels(channels), **style).numpy()


def png(color_type, depth, transparent=False, size=(8, 3)):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    def noise(count):
        return random_array([count], np.uint8, 0, 256).tobytes()

    samples = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[color_type]
    chunks = [chunk(b"IHDR", struct.pack(">IIBBBBB", *size, depth, color_type, 0, 0, 0))]
    if color_type == 3:
        chunks.append(chunk(b"PLTE", noise(3 << depth)))
    if transparent:
        chunks.append(chunk(b"tRNS", b"\0\1" * samples))
    rows = b"".join(b"\0" + noise(samples * depth) for _ in range(3))
    chunks += [chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def gif(*frames):
    """A frame is (left, top, width, height). Its color 0 is transparent."""
    file = b"GIF89a" + struct.pack("<HHBBB", 6, 5, 0xF6, 0, 0)
    file += random_array([128 * 3], np.uint8, 0, 256).tobytes()
    for frame in frames:
        # With 128 colors, each code is one byte for as long as the dictionary stays small.
        codes = b"\x80" + random_array(frame[2:], np.uint8, 0, 4).tobytes() + b"\x81"
        file += b"\x21\xf9\4\1\0\0\0\0" + b"," + struct.pack("<HHHHB", *frame, 0)
        file += bytes([7, len(codes)]) + codes + b"\0"
    return file + b";"


def bmp(channels, height=3):
    rows = random_array([abs(height), (5 * channels + 3) // 4 * 4], np.uint8, 0, 256).tobytes()
    header = struct.pack("<IIIIiiHH", 54 + len(rows), 0, 54, 40, 5, height, 1, 8 * channels)
    return (b"BM" + header).ljust(54, b"\0") + rows


@each(
    "attrs",
    [{}, dict(channels=1), dict(channels=3), dict(ratio=4), dict(fancy_upscaling=False)]
    + [dict(dct_method="INTEGER_ACCURATE")],
)
def test_decode_jpeg(attrs):
    for file in jpeg(), jpeg(1), jpeg(progressive=True, chroma_downsampling=False):
        check("DecodeJpeg", contents=file, **attrs)


def test_parts_of_a_jpeg():
    file = jpeg()
    check("ExtractJpegShape", contents=file, output_type=tf.int64)
    for window in [0, 0, 21, 35], [3, 18, 9, 7], [17, 1, 4, 34]:
        check("DecodeAndCropJpeg", contents=file, crop_window=window)
    check_refused(
        "DecodeAndCropJpeg", contents=file, crop_window=[20, 0, 2, 2], match="crop window"
    )
    check_refused("DecodeJpeg", contents=file[:-2], match="Premature end")
    # The rows that are missing are undefined.
    check("DecodeJpeg", contents=file[:-200], try_recover_truncated=True, canonical=lambda x: x[:8])


@each(
    "kind",
    [(0, 1), (0, 8, True), (0, 16), (2, 8), (2, 16, True), (3, 4), (3, 8, True), (4, 8), (6, 16)],
)
def test_decode_png(kind):
    file = png(*kind)
    for channels in 0, 1, 3, 4:
        check("DecodePng", contents=file, channels=channels)
    check("DecodePng", contents=file, dtype=tf.uint16)


def test_decode_gif():
    still, moving = gif((0, 0, 6, 5)), gif((1, 1, 4, 3), (0, 0, 6, 5), (4, 2, 3, 2))
    for file in still, moving, jpeg():
        check("DecodeGif", contents=file)
        check("DecodeImage", contents=file, expand_animations=False)
    check("DecodeJpeg", contents=still)
    check_refused("DecodePng", contents=moving, match="3 frames")


@each("stored", [1, 3, 4])
def test_decode_bmp(stored):
    for channels, height in (0, 3), (3, -3), (4, 2):
        check("DecodeBmp", contents=bmp(stored, height), channels=channels)


@each("dtype", [tf.uint8, tf.uint16, tf.float32])
def test_decode_any_image(dtype):
    for file in jpeg(), png(2, 8), png(6, 16), gif((0, 0, 6, 5)), bmp(3):
        check("DecodeImage", contents=file, dtype=dtype, rtol=0, atol=0)


def test_decoding_refusals():
    for file in jpeg(), png(2, 8), gif((0, 0, 6, 5)), bmp(3):
        for size in 0, 9, len(file) // 2:
            check_refused("DecodeImage", contents=file[:size])
    check_refused("DecodePng", contents=png(2, 8, size=(900_000, 900_000)), match="over the limit")
    check_refused("DecodeJpeg", contents=bmp(3), match="BMP")
    check_refused("DecodeJpeg", contents=jpeg(), channels=4, match="4 channels")
    check_refused("DecodeJpeg", contents=jpeg(), ratio=3, match="ratio")
    check_refused("ExtractJpegShape", contents=png(2, 8), match="JPEG")


@each(
    "style",
    [{}, dict(quality=30, chroma_downsampling=False), dict(progressive=True, optimize_size=True)]
    + [dict(density_unit="cm", x_density=7, xmp_metadata="<x/>")],
)
def test_encode_jpeg(style):
    for channels in 1, 3:
        check("EncodeJpeg", image=pixels(channels), **style)


def test_encode_a_jpeg_of_variable_quality():
    large = random_array([80, 90, 3], np.uint8, 0, 256)
    check("EncodeJpegVariableQuality", images=large, quality=80)
    check_refused("EncodeJpegVariableQuality", images=large, quality=101, match="quality")
    check_refused("EncodeJpeg", image=large, format="grayscale", match="shape")


@each("dtype", [np.uint8, np.uint16])
def test_encode_png(dtype):
    for channels in 1, 2, 3, 4:
        check("EncodePng", image=pixels(channels, dtype))
    check("EncodePng", image=np.stack([pixels(3, dtype), pixels(3, dtype)]), compression=1)
    check_refused("EncodePng", image=pixels(5, dtype), match="channels")
