#include "data/image_codec.h"

static const struct {
    const char *name, *magic;
    tufa_status *(*decode)(str file, const image_options *options, tensor *out);
} formats[] = {
    [IMAGE_UNKNOWN] = {"an unknown format", NULL, NULL},
    [IMAGE_JPEG] = {"JPEG", "\xff\xd8\xff", image_decode_jpeg},
    [IMAGE_PNG] = {"PNG", "\x89PNG\r\n\x1a\n", image_decode_png},
    [IMAGE_GIF] = {"GIF", "GIF8", image_decode_gif},
    [IMAGE_BMP] = {"BMP", "BM", image_decode_bmp},
};

image_format image_format_of(str file) {
    for (image_format format = IMAGE_JPEG; format < COUNT_OF(formats); format++)
        if (str_starts_with(file, str_of(formats[format].magic))) return format;
    return IMAGE_UNKNOWN;
}

const char *image_format_name(image_format format) { return formats[format].name; }

tufa_status *image_check_size(const tensor_shape *shape) {
    REQUIRE(shape_count(shape) > 0, "an image of shape %s is empty", SHAPE_TEXT(shape));
    REQUIRE(shape_count(shape) <= LIMIT_IMAGE_SAMPLES,
            "an image of shape %s is over the limit of %d samples", SHAPE_TEXT(shape),
            LIMIT_IMAGE_SAMPLES);
    return NULL;
}

tufa_status *image_alloc(const image_options *options, tufa_dtype dtype, const tensor_shape *shape,
                         tensor *out) {
    TRY(image_check_size(shape));
    return tensor_alloc(options->budget, dtype, shape, out);
}

/* TensorFlow stretches the bytes of a PNG over all 16 bits, and only shifts those of other files.
 */
static tufa_status *widen(image_format format, const tensor *samples, const image_options *options,
                          tensor *out) {
    TRY(tensor_alloc(options->budget, options->dtype, &samples->shape, out));
    bool stretch = format == IMAGE_PNG;
    float unit = (float)(1.0 / (stretch ? UINT16_MAX : UINT8_MAX << 8));
    for (int64_t i = 0; i < out->count; i++) {
        uint16_t wide = samples->dtype == TUFA_U16
                            ? ((const uint16_t *)samples->data)[i]
                            : ((const uint8_t *)samples->data)[i] * (256 + stretch);
        if (out->dtype == TUFA_U16) ((uint16_t *)out->data)[i] = wide;
        else ((float *)out->data)[i] = (float)wide * unit;
    }
    return NULL;
}

tufa_status *image_decode(str file, const image_options *options, tensor *out) {
    image_format format = image_format_of(file);
    REQUIRE(format != IMAGE_UNKNOWN, "the contents are not a JPEG, PNG, GIF or BMP file");
    tensor samples = {0};
    tufa_status *error = formats[format].decode(file, options, &samples);
    if (error) error = status_wrap(error, "decoding a %s file", formats[format].name);
    else if (samples.dtype == options->dtype) *out = tensor_move(&samples);
    else error = widen(format, &samples, options, out);
    tensor_release(&samples);
    return error;
}
