/* Uncompressed BMP, where TensorFlow takes the bytes of an 8-bit file as grays. */
#include <stdlib.h>

#include "data/image_codec.h"

enum { AT_PIXELS = 10, AT_WIDTH = 18, AT_HEIGHT = 22, AT_BITS = 28, HEADER_SIZE = 32 };

static int32_t field(str file, size_t at) {
    const uint8_t *b = (const uint8_t *)file.data + at;
    return (int32_t)(b[0] | b[1] << 8 | b[2] << 16 | (uint32_t)b[3] << 24);
}

tufa_status *image_decode_bmp(str file, const image_options *options, tensor *out) {
    REQUIRE(options->channels != 1, "channels must be 0, 3 or 4");
    REQUIRE(file.size >= HEADER_SIZE, "the header is cut short");
    int64_t start = field(file, AT_PIXELS), width = field(file, AT_WIDTH);
    int64_t signed_height = field(file, AT_HEIGHT), height = llabs(signed_height);
    int stored = (field(file, AT_BITS) & 0xffff) / 8,
        channels = options->channels ? options->channels : stored;
    REQUIRE(stored == 1 || stored == 3 || stored == 4, "pixels must have 8, 24 or 32 bits");
    tensor_shape shape = SHAPE(height, width, channels);
    TRY(image_check_size(&shape));
    int64_t row_size = int_round_up(width * stored, 4), size = start + height * row_size;
    REQUIRE(start >= 0 && size == (int64_t)file.size,
            "it has %zu bytes, but its header describes %" PRId64, file.size, size);
    TRY(image_alloc(options, TUFA_U8, &shape, out));

    uint8_t *to = out->data;
    for (int64_t y = 0; y < height; y++) { /* a negative height means that the top row is first */
        const uint8_t *from = (const uint8_t *)file.data + start +
                              (signed_height < 0 ? y : height - 1 - y) * row_size;
        for (int64_t x = 0; x < width; x++, from += stored, to += channels) {
            for (int c = 0; c < channels && c < 3; c++) to[c] = from[stored == 1 ? 0 : 2 - c];
            if (channels == 4) to[3] = stored == 4 ? from[3] : UINT8_MAX;
        }
    }
    return NULL;
}
