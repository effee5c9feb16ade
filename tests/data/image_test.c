/* Damaged image files. Their pixels are held against TensorFlow's in ops/test_image_codecs.py. */
#include "data/image.h"

#include "check.h"

#define LITERAL(bytes) ((str){bytes, sizeof(bytes) - 1})

static const uint8_t samples[2 * 2 * 3] = {0, 40, 80, 120, 160, 200, 240, 255, 1, 2, 3, 4};

/* Decodes a copy of exactly this size, so that a sanitizer sees any read past it. */
static bool decodes(str file, size_t damaged, uint8_t flip) {
    image_options options = {.dtype = TUFA_U8};
    assert_ok(mem_budget_new(1 << 20, &options.budget));
    uint8_t *copy = mem_alloc(file.size + !file.size);
    mem_copy(copy, file.data, file.size);
    if (flip) copy[damaged] ^= flip;
    tensor image = {0};
    tufa_status *error = image_decode((str){(const char *)copy, file.size}, &options, &image);
    assert_true(error ? !image.data : image.count > 0);
    tensor_release(&image);
    tufa_status_free(error);
    mem_free(copy);
    object_release(options.budget);
    return !error;
}

static void check_damage(str file) {
    assert_true(decodes(file, 0, 0));
    for (size_t i = 0; i < file.size; i++) {
        assert_false(decodes(str_slice(file, 0, i), 0, 0));
        decodes(file, i, 0x01);
        decodes(file, i, 0x80);
    }
}

TEST(jpeg_survives_damage) {
    tensor image = tensor_borrow(TUFA_U8, SHAPE(2, 2, 3), samples);
    for (int progressive = 0; progressive <= 1; progressive++) {
        text file = {0};
        image_jpeg_style style = {.quality = 90, .progressive = progressive};
        assert_ok(image_encode_jpeg(&image, &style, &file));
        check_damage(text_str(&file));
        text_free(&file);
    }
}

TEST(png_comes_back_and_survives_damage) {
    tensor image = tensor_borrow(TUFA_U8, SHAPE(2, 2, 3), samples), decoded;
    text file = {0};
    assert_ok(image_encode_png(&image, -1, &file));
    assert_ok(image_decode(text_str(&file), &(image_options){.dtype = TUFA_U8}, &decoded));
    assert_true(tensor_identical(&image, &decoded));
    check_damage(text_str(&file));
    tensor_release(&decoded);
    text_free(&file);
}

TEST(gif_survives_damage) {
    check_damage(LITERAL("GIF89a\1\0\1\0\x80\0\0" /* one pixel */
                         "\0\0\0\xff\xff\xff" /* two colors */
                         "!\xf9\4\1\0\0\0\0" /* of which the first is transparent */
                         ",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0" /* a frame */
                         ",\0\0\0\0\1\0\1\0\0\2\2\x4c\1\0;"));
}

TEST(bmp_survives_damage) {
    check_damage(LITERAL("BM\x24\0\0\0\0\0\0\0\x20\0\0\0" /* the pixels are at byte 32 */
                         "\x12\0\0\0\1\0\0\0\1\0\0\0\1\0\x18\0\0\0" /* 1 by 1, of 24 bits */
                         "\1\2\3\0"));
}

RUN_TESTS(cmocka_unit_test(jpeg_survives_damage),
          cmocka_unit_test(png_comes_back_and_survives_damage),
          cmocka_unit_test(gif_survives_damage), cmocka_unit_test(bmp_survives_damage))
