/* Image files to tensors and back, with the pixels that TensorFlow gives. */
#pragma once

#include "base/text.h"
#include "tensor/tensor.h"

typedef enum { IMAGE_UNKNOWN, IMAGE_JPEG, IMAGE_PNG, IMAGE_GIF, IMAGE_BMP } image_format;

/* By the first few bytes. */
image_format image_format_of(str file);
const char *image_format_name(image_format format);

/* Zero is the usual choice for everything but the dtype. */
typedef struct {
    mem_budget *budget;
    tufa_dtype dtype; /* uint8, uint16, or float32 in [0, 1] */
    int channels; /* 1, 3 or 4; 0 for those of the file */
    bool first_frame_only;
    struct {
        int ratio; /* shrinks by 2, 4 or 8 */
        bool plain_upscaling, accurate;
        bool recover; /* a file that ends early is no error */
        const int32_t *crop; /* top, left, height and width */
    } jpeg;
} image_options;

/* Gives [height, width, channels], with the frames before them for a GIF. The caller releases *out.
 */
tufa_status *image_decode(str file, const image_options *options, tensor *out);

/* The height, width and components, from the header alone. */
tufa_status *image_measure_jpeg(str file, tensor_shape *out);

/* Whether a JPEG's EXIF data says to turn or mirror it, which decoding does not do. */
bool image_is_turned(str file);

enum { IMAGE_PER_INCH, IMAGE_PER_CENTIMETER };

typedef struct {
    int64_t quality, x_density, y_density;
    int density_unit;
    bool progressive, optimize_size, chroma_downsampling;
    str xmp_metadata;
} image_jpeg_style;

/* Each appends the file for [height, width, channels] of uint8, or for PNG also of uint16.
 * `compression` is zlib's level. */
tufa_status *image_encode_jpeg(const tensor *image, const image_jpeg_style *style, text *out);
tufa_status *image_encode_png(const tensor *image, int compression, text *out);
