/* PNG, through libpng. */
#include <png.h>
#include <zlib.h>

#include "data/image_codec.h"

/* libpng reports an error by a jump, so all that must be freed afterwards lives here. */
typedef struct {
    png_structp png;
    png_infop info;
    tufa_status *error;
} png_job;

static void fail(png_structp png, png_const_charp message) {
    png_job *job = png_get_error_ptr(png);
    if (!job->error) job->error = status_invalid("%s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    str *rest = png_get_io_ptr(png);
    if (size > rest->size) png_error(png, "the file is cut short");
    mem_copy(to, rest->data, size);
    *rest = str_slice(*rest, size, rest->size);
}

static void write_bytes(png_structp png, png_bytep from, size_t size) {
    text_append(png_get_io_ptr(png), from, size);
}
static void flush_nothing(png_structp png) { (void)png; }

/* Sets up the conversion to the channels asked for, and gives their number. A made-up alpha is the
 * largest sample of the file's own depth. */
static int choose_channels(png_structp png, png_infop info, int channels) {
    int type = png_get_color_type(png, info), depth = png_get_bit_depth(png, info);
    bool palette = type == PNG_COLOR_TYPE_PALETTE, colored = type & PNG_COLOR_MASK_COLOR;
    bool alpha = type & PNG_COLOR_MASK_ALPHA, keyed = png_get_valid(png, info, PNG_INFO_tRNS);
    if (!channels) channels = palette ? 3 + keyed : png_get_channels(png, info);

    if (channels % 2 && (alpha || keyed)) png_set_strip_alpha(png);
    if (channels % 2 == 0 && !alpha && keyed) png_set_tRNS_to_alpha(png);
    if (channels % 2 == 0 && !alpha && !keyed)
        png_set_add_alpha(png, (1u << depth) - 1, PNG_FILLER_AFTER);

    png_set_packing(png);
    if (palette) png_set_palette_to_rgb(png);
    if (!colored && depth < 8) png_set_expand_gray_1_2_4_to_8(png);
    if (!colored && channels >= 3) png_set_gray_to_rgb(png);
    if (colored && channels < 3) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    return channels;
}

static tufa_status *read_image(png_structp png, png_infop info, const image_options *options,
                               tensor *out) {
    png_read_info(png, info);
    int64_t height = png_get_image_height(png, info), width = png_get_image_width(png, info);
    bool wide = png_get_bit_depth(png, info) == 16 && options->dtype != TUFA_U8;
    int channels = choose_channels(png, info, options->channels);
    TRY(image_alloc(options, wide ? TUFA_U16 : TUFA_U8, &SHAPE(height, width, channels), out));
    if (wide) png_set_swap(png);
    else png_set_strip_16(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    REQUIRE(png_get_rowbytes(png, info) * (size_t)height == tensor_bytes(out),
            "it cannot be read as %d channels", channels);
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < height; y++)
            png_read_row(png, tensor_at(out, y * width * channels), NULL);
    png_read_end(png, info);
    return NULL;
}

static tufa_status *guard_read(png_job *job, str *file, const image_options *options, tensor *out) {
    TRY_ALLOC(job->info = png_create_info_struct(job->png));
    if (setjmp(png_jmpbuf(job->png))) return job->error;
    png_set_read_fn(job->png, file, read_bytes);
    return read_image(job->png, job->info, options, out);
}

tufa_status *image_decode_png(str file, const image_options *options, tensor *out) {
    png_job job = {0};
    job.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &job, fail, ignore_warning);
    tufa_status *error = guard_read(&job, &file, options, out);
    png_destroy_read_struct(&job.png, &job.info, NULL);
    return error;
}

static void write_image(png_structp png, png_infop info, const tensor *image, int compression) {
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    const int64_t *dims = image->shape.dims;
    png_set_compression_level(png, compression);
    png_set_compression_mem_level(png, MAX_MEM_LEVEL);
    png_set_IHDR(png, info, dims[1], dims[0], 8 * (int)dtype_size(image->dtype), types[dims[2] - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (int64_t y = 0; y < dims[0]; y++)
        png_write_row(png, tensor_at(image, y * dims[1] * dims[2]));
    png_write_end(png, NULL);
}

static tufa_status *guard_write(png_job *job, const tensor *image, int compression, text *out) {
    TRY_ALLOC(job->info = png_create_info_struct(job->png));
    if (setjmp(png_jmpbuf(job->png))) return job->error;
    png_set_write_fn(job->png, out, write_bytes, flush_nothing);
    write_image(job->png, job->info, image, compression);
    return text_status(out);
}

tufa_status *image_encode_png(const tensor *image, int compression, text *out) {
    TRY(image_check_size(&image->shape));
    REQUIRE(shape_last(&image->shape) <= 4, "a PNG has 1 to 4 channels");
    png_job job = {0};
    job.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &job, fail, ignore_warning);
    tufa_status *error = guard_write(&job, image, compression, out);
    png_destroy_write_struct(&job.png, &job.info);
    return error;
}
