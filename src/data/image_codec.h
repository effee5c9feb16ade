/* Between image.c and the decoder of each format. A decoder gives the samples as they are in the
 * file, uint8 or uint16, and may leave a tensor in *out even when it fails. */
#pragma once

#include "data/image.h"

tufa_status *image_decode_jpeg(str file, const image_options *options, tensor *out);
tufa_status *image_decode_png(str file, const image_options *options, tensor *out);
tufa_status *image_decode_gif(str file, const image_options *options, tensor *out);
tufa_status *image_decode_bmp(str file, const image_options *options, tensor *out);

/* Refuses an image that is empty or over LIMIT_IMAGE_SAMPLES. */
tufa_status *image_check_size(const tensor_shape *shape);
tufa_status *image_alloc(const image_options *options, tufa_dtype dtype, const tensor_shape *shape,
                         tensor *out);
