/* JPEG, through libjpeg-turbo. */
#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

#include "data/image_codec.h"

/* libjpeg reports an error by a jump, so all that must be freed afterwards lives here. */
typedef struct {
    union {
        struct jpeg_common_struct common;
        struct jpeg_decompress_struct reader;
        struct jpeg_compress_struct writer;
    };
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    tufa_status *error;

    str file;
    const image_options *options;
    struct jpeg_progress_mgr progress;
    tensor *image;

    const image_jpeg_style *style;
    struct jpeg_destination_mgr destination;
    JOCTET buffer[4096];
    text *out;
} jpeg_job;

static _Noreturn void leave(jpeg_job *job, tufa_status *error) {
    job->error = error;
    longjmp(job->escape, 1);
}

static void fail(j_common_ptr codec) {
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    leave(codec->client_data, codec->err->msg_code == JERR_OUT_OF_MEMORY
                                  ? status_no_memory()
                                  : status_invalid("%s", message));
}

/* Damage that libjpeg can step over is no error, unless the file ends early. */
static void warn(j_common_ptr codec, int level) {
    const image_options *options = ((jpeg_job *)codec->client_data)->options;
    if (level < 0 && codec->err->msg_code == JWRN_JPEG_EOF && !(options && options->jpeg.recover))
        fail(codec);
}

static void limit_scans(j_common_ptr codec) {
    jpeg_job *job = codec->client_data;
    if (job->reader.input_scan_number > LIMIT_JPEG_SCANS)
        leave(job, status_invalid("it has over %d scans", LIMIT_JPEG_SCANS));
}

static tufa_status *guard(jpeg_job *job, tufa_status *(*work)(jpeg_job *job)) {
    job->common.err = jpeg_std_error(&job->errors);
    job->common.client_data = job;
    job->errors.error_exit = fail;
    job->errors.emit_message = warn;
    if (!setjmp(job->escape)) job->error = work(job);
    jpeg_destroy(&job->common);
    return job->error;
}

static tufa_status *read_header(jpeg_job *job) {
    struct jpeg_decompress_struct *reader = &job->reader;
    jpeg_create_decompress(reader);
    jpeg_mem_src(reader, (const unsigned char *)job->file.data, job->file.size);
    jpeg_read_header(reader, TRUE);
    job->image->shape = SHAPE(reader->image_height, reader->image_width, reader->num_components);
    return NULL;
}

tufa_status *image_measure_jpeg(str file, tensor_shape *out) {
    tensor header = {0};
    TRY(guard(&(jpeg_job){.file = file, .image = &header}, read_header), "reading a JPEG header");
    *out = header.shape;
    return NULL;
}

/* Adobe's files hold the complement of each ink. */
static void inks_to_rgb(const JSAMPLE *cmyk, bool adobe, int64_t width, uint8_t *rgb) {
    int flip = adobe ? 0 : UINT8_MAX;
    for (int64_t x = 0; x < width; x++, cmyk += 4)
        for (int c = 0; c < 3; c++) *rgb++ = (cmyk[c] ^ flip) * (cmyk[3] ^ flip) / UINT8_MAX;
}

/* The decoder's rows end where the image's do, but may begin earlier, at the edge of a block. */
static void read_rows(jpeg_job *job) {
    struct jpeg_decompress_struct *reader = &job->reader;
    const int64_t *dims = job->image->shape.dims;
    JSAMPARRAY line = reader->mem->alloc_sarray(
        &job->common, JPOOL_IMAGE, reader->output_width * reader->output_components, 1);
    const JSAMPLE *from = line[0] + (reader->output_width - dims[1]) * reader->output_components;
    for (int64_t y = 0; y < dims[0]; y++) {
        uint8_t *to = tensor_at(job->image, y * dims[1] * dims[2]);
        jpeg_read_scanlines(reader, line, 1);
        if (reader->out_color_space == JCS_CMYK)
            inks_to_rgb(from, reader->saw_Adobe_marker, dims[1], to);
        else memcpy(to, from, (size_t)(dims[1] * dims[2]));
    }
}

static tufa_status *start_crop(struct jpeg_decompress_struct *reader, const int32_t *crop,
                               tensor_shape *shape) {
    for (int i = 0; i < 2; i++) {
        REQUIRE(crop[i] >= 0 && crop[i + 2] > 0 && crop[i + 2] <= shape->dims[i] - crop[i],
                "the crop window is not inside an image of shape %s", SHAPE_TEXT(shape));
    }
    JDIMENSION left = crop[1], width = crop[3];
    jpeg_crop_scanline(reader, &left, &width);
    jpeg_skip_scanlines(reader, crop[0]);
    shape->dims[0] = crop[2], shape->dims[1] = crop[3];
    return NULL;
}

static tufa_status *read_image(jpeg_job *job) {
    struct jpeg_decompress_struct *reader = &job->reader;
    const image_options *options = job->options;
    TRY(read_header(job));
    TRY(image_check_size(&job->image->shape));
    int channels = options->channels ? options->channels : (int)int_min(reader->num_components, 3);
    REQUIRE(channels == 1 || channels == 3, "it cannot be read as %d channels", channels);
    bool inks = reader->jpeg_color_space == JCS_CMYK || reader->jpeg_color_space == JCS_YCCK;
    reader->out_color_space = channels == 1 ? JCS_GRAYSCALE : inks ? JCS_CMYK : JCS_RGB;
    reader->do_fancy_upsampling = !options->jpeg.plain_upscaling;
    reader->dct_method = options->jpeg.accurate ? JDCT_ISLOW : JDCT_IFAST;
    reader->scale_denom = (unsigned)int_max(options->jpeg.ratio, 1);
    job->progress.progress_monitor = limit_scans;
    reader->progress = &job->progress;
    jpeg_start_decompress(reader);

    tensor_shape shape = SHAPE(reader->output_height, reader->output_width, channels);
    if (options->jpeg.crop) TRY(start_crop(reader, options->jpeg.crop, &shape));
    TRY(image_alloc(options, TUFA_U8, &shape, job->image));
    read_rows(job);
    if (reader->output_scanline == reader->output_height) jpeg_finish_decompress(reader);
    return NULL;
}

tufa_status *image_decode_jpeg(str file, const image_options *options, tensor *out) {
    return guard(&(jpeg_job){.file = file, .options = options, .image = out}, read_image);
}

static void reset_buffer(j_compress_ptr writer) {
    jpeg_job *job = writer->client_data;
    job->destination.next_output_byte = job->buffer;
    job->destination.free_in_buffer = sizeof job->buffer;
}

static void drain_buffer(j_compress_ptr writer) {
    jpeg_job *job = writer->client_data;
    text_append(job->out, job->buffer, sizeof job->buffer - job->destination.free_in_buffer);
    reset_buffer(writer);
}

static boolean drain_full_buffer(j_compress_ptr writer) {
    writer->dest->free_in_buffer = 0; /* libjpeg does not keep it up to date */
    drain_buffer(writer);
    return TRUE;
}

static void write_xmp(j_compress_ptr writer, str xmp) {
    static const char prefix[] = "http://ns.adobe.com/xap/1.0/";
    jpeg_write_m_header(writer, JPEG_APP0 + 1,
                        (unsigned)int_min((int64_t)(sizeof prefix + xmp.size), INT32_MAX));
    for (size_t i = 0; i < sizeof prefix; i++) jpeg_write_m_byte(writer, prefix[i]);
    for (size_t i = 0; i < xmp.size; i++) jpeg_write_m_byte(writer, xmp.data[i]);
}

static tufa_status *write_image(jpeg_job *job) {
    struct jpeg_compress_struct *writer = &job->writer;
    const image_jpeg_style *style = job->style;
    const int64_t *dims = job->image->shape.dims;
    jpeg_create_compress(writer);
    job->destination = (struct jpeg_destination_mgr){.init_destination = reset_buffer,
                                                     .empty_output_buffer = drain_full_buffer,
                                                     .term_destination = drain_buffer};
    writer->dest = &job->destination;
    writer->image_height = dims[0], writer->image_width = dims[1];
    writer->input_components = (int)dims[2];
    writer->in_color_space = dims[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(writer);
    jpeg_set_quality(writer, (int)style->quality, TRUE);
    writer->optimize_coding = style->optimize_size;
    writer->density_unit = style->density_unit == IMAGE_PER_INCH ? 1 : 2;
    writer->X_density = style->x_density, writer->Y_density = style->y_density;
    if (style->progressive) jpeg_simple_progression(writer);
    if (!style->chroma_downsampling)
        writer->comp_info[0].h_samp_factor = writer->comp_info[0].v_samp_factor = 1;

    jpeg_start_compress(writer, TRUE);
    if (style->xmp_metadata.size) write_xmp(writer, style->xmp_metadata);
    for (int64_t y = 0; y < dims[0]; y++)
        jpeg_write_scanlines(writer, &(JSAMPROW){tensor_at(job->image, y * dims[1] * dims[2])}, 1);
    jpeg_finish_compress(writer);
    return text_status(job->out);
}

tufa_status *image_encode_jpeg(const tensor *image, const image_jpeg_style *style, text *out) {
    tensor borrowed = *image;
    int64_t channels = shape_last(&image->shape);
    TRY(image_check_size(&image->shape));
    REQUIRE(channels == 1 || channels == 3, "a JPEG has 1 or 3 channels");
    REQUIRE(style->quality >= 0 && style->quality <= 100, "quality must be in [0, 100]");
    return guard(&(jpeg_job){.image = &borrowed, .style = style, .out = out}, write_image);
}
