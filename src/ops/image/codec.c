/* Image files in strings. As in TensorFlow, each decoding op goes by the contents and reads most
 * formats, whatever its name. */
#include "data/image.h"
#include "ops/ops.h"

typedef struct {
    int64_t channels, ratio;
    tufa_dtype dtype;
    bool fancy_upscaling, try_recover_truncated, expand_animations;
    str dct_method;
} decode_attrs;

typedef struct {
    unsigned formats; /* a bit for each image_format that the op reads */
    int rank; /* of the result, or 0 for that of the format */
    bool tunes_jpeg;
} decode_row;

static str contents_of(const op_call *call) { return *(const str *)call->in[0].data; }

static tufa_status *decode_shape(const op_types *t) {
    const decode_attrs *attrs = t->attrs;
    const decode_row *row = t->def->row;
    int64_t channels = attrs->channels, ratio = attrs->ratio;
    REQUIRE(channels >= 0 && channels <= 4 && channels != 2,
            "channels is %" PRId64 ", but must be 0, 1, 3 or 4", channels);
    REQUIRE(!row->tunes_jpeg || ratio == 1 || ratio == 2 || ratio == 4 || ratio == 8,
            "ratio is %" PRId64 ", but must be 1, 2, 4 or 8", ratio);
    REQUIRE(!attrs->dct_method.size ||
                str_find_word("INTEGER_FAST INTEGER_ACCURATE", attrs->dct_method) >= 0,
            "dct_method must be INTEGER_FAST, INTEGER_ACCURATE or empty");
    if (t->in_count > 1) TRY(op_expect_shape(t, 1, &SHAPE(4)));
    if (row->rank == 4) t->out[0].shape = SHAPE(DIM_UNKNOWN, DIM_UNKNOWN, DIM_UNKNOWN, 3);
    else if (!attrs->expand_animations)
        t->out[0].shape = SHAPE(DIM_UNKNOWN, DIM_UNKNOWN, channels ? channels : DIM_UNKNOWN);
    return NULL;
}

static tufa_status *decode_eval(op_call *call) {
    const decode_attrs *attrs = call->attrs;
    const decode_row *row = call->op->def->row;
    image_format format = image_format_of(contents_of(call));
    REQUIRE(format == IMAGE_UNKNOWN || row->formats >> format & 1, "the op cannot read %s",
            image_format_name(format));
    image_options options = {
        .budget = call->env->budget,
        .dtype = call->out[0].dtype,
        .channels = row->rank == 4 ? 3 : (int)attrs->channels,
        .first_frame_only = !row->rank && !attrs->expand_animations,
        .jpeg = {.ratio = (int)attrs->ratio,
                 .plain_upscaling = row->tunes_jpeg && !attrs->fancy_upscaling,
                 .accurate = str_is(attrs->dct_method, "INTEGER_ACCURATE"),
                 .recover = attrs->try_recover_truncated,
                 .crop = call->in_count > 1 ? call->in[1].data : NULL},
    };
    TRY(image_decode(contents_of(call), &options, &call->out[0]));
    tensor_shape *shape = &call->out[0].shape;
    if (row->rank == 4 && shape->rank == 3) return shape_insert(shape, 0, 1);
    if (shape->rank == 4 && (row->rank == 3 || options.first_frame_only)) {
        REQUIRE(shape->dims[0] == 1,
                "the GIF has %" PRId64 " frames, which needs DecodeGif or DecodeImage",
                shape->dims[0]);
        shape_remove(shape, 0);
    }
    return NULL;
}

#define CONTENTS ARG("contents", DTYPE(STRING), ARG_RANK(0))
#define BYTES OP_ARGS(ARG("image", DTYPE(U8)))
#define TYPED(dtypes) OP_ARGS(ARG("image", dtypes, 0, ARG_DTYPE(decode_attrs, dtype)))
#define CHANNELS OP_ATTR(decode_attrs, channels, 0)
#define JPEG_ATTRS                                                    \
    OP_ATTRS(decode_attrs, CHANNELS, OP_ATTR(decode_attrs, ratio, 1), \
             OP_ATTR(decode_attrs, fancy_upscaling, true),            \
             OP_ATTR(decode_attrs, try_recover_truncated, false),     \
             OP_ATTR(decode_attrs, dct_method, OP_STRING("")))
#define DECODE(...)                                                              \
    .traits = OP_DYNAMIC | OP_ANY_RANK, .row = &(const decode_row){__VA_ARGS__}, \
    .shape = decode_shape, .eval = decode_eval

enum { ALL_BUT_BMP = 1 << IMAGE_JPEG | 1 << IMAGE_PNG | 1 << IMAGE_GIF };

const op_def op_decode_jpeg = {
    .name = "DecodeJpeg",
    .inputs = OP_ARGS(CONTENTS),
    .outputs = BYTES,
    .attrs = JPEG_ATTRS,
    DECODE(ALL_BUT_BMP, .rank = 3, .tunes_jpeg = true),
};

const op_def op_decode_and_crop_jpeg = {
    .name = "DecodeAndCropJpeg",
    .inputs = OP_ARGS(CONTENTS, ARG("crop_window", DTYPE(I32), ARG_RANK(1))),
    .outputs = BYTES,
    .attrs = JPEG_ATTRS,
    DECODE(1 << IMAGE_JPEG, .rank = 3, .tunes_jpeg = true),
};

const op_def op_decode_png = {
    .name = "DecodePng",
    .inputs = OP_ARGS(CONTENTS),
    .outputs = TYPED(DTYPE(U8) | DTYPE(U16)),
    .attrs = OP_ATTRS(decode_attrs, CHANNELS, OP_ATTR(decode_attrs, dtype, TUFA_U8)),
    DECODE(ALL_BUT_BMP, .rank = 3),
};

const op_def op_decode_gif = {
    .name = "DecodeGif",
    .inputs = OP_ARGS(CONTENTS),
    .outputs = BYTES,
    .attrs = {.size = sizeof(decode_attrs)},
    DECODE(ALL_BUT_BMP, .rank = 4),
};

const op_def op_decode_bmp = {
    .name = "DecodeBmp",
    .inputs = OP_ARGS(CONTENTS),
    .outputs = BYTES,
    .attrs = OP_ATTRS(decode_attrs, CHANNELS),
    DECODE(1 << IMAGE_BMP, .rank = 3),
};

const op_def op_decode_image = {
    .name = "DecodeImage",
    .inputs = OP_ARGS(CONTENTS),
    .outputs = TYPED(DTYPE(U8) | DTYPE(U16) | DTYPE(F32)),
    .attrs = OP_ATTRS(decode_attrs, CHANNELS, OP_ATTR(decode_attrs, dtype, TUFA_U8),
                      OP_ATTR(decode_attrs, expand_animations, true)),
    DECODE(.formats = ALL_BUT_BMP | 1 << IMAGE_BMP),
};

typedef struct {
    tufa_dtype output_type;
} measure_attrs;

static tufa_status *measure_shape(const op_types *t) {
    t->out[0].shape = SHAPE(3);
    return NULL;
}

static tufa_status *measure_eval(op_call *call) {
    tensor_shape shape;
    TRY(image_measure_jpeg(contents_of(call), &shape));
    tensor_store_ints(&call->out[0], 0, shape.rank, shape.dims);
    return NULL;
}

const op_def op_extract_jpeg_shape = {
    .name = "ExtractJpegShape",
    .inputs = OP_ARGS(CONTENTS),
    .outputs = OP_ARGS(ARG("image_shape", DTYPES_INDEX, 0, ARG_DTYPE(measure_attrs, output_type))),
    .attrs = OP_ATTRS(measure_attrs, OP_ATTR(measure_attrs, output_type, TUFA_I32)),
    .traits = OP_ANY_RANK,
    .shape = measure_shape,
    .eval = measure_eval,
};

/* Moves an encoded file into element `index` of the result, unless encoding it failed. */
static tufa_status *keep_file(op_call *call, int64_t index, tufa_status *error, text *file) {
    str kept = {error ? NULL : arena_copy(call->scratch, file->data, file->size), file->size};
    text_free(file);
    TRY(error);
    TRY_ALLOC(kept.data);
    ((str *)call->out[0].data)[index] = kept;
    return NULL;
}

typedef struct {
    int64_t compression;
} png_attrs;

static tufa_status *encode_png_shape(const op_types *t) {
    int64_t compression = ((const png_attrs *)t->attrs)->compression;
    REQUIRE(compression >= -1 && compression <= 9, "compression must be in [-1, 9]");
    return shape_from_dims(t->in[0].shape.dims, t->in[0].shape.rank - 3, &t->out[0].shape);
}

static tufa_status *encode_png_eval(op_call *call) {
    const tensor *images = &call->in[0];
    const int64_t *dims = images->shape.dims + images->shape.rank - 3;
    tensor image = tensor_borrow(images->dtype, SHAPE(dims[0], dims[1], dims[2]), NULL);
    int compression = (int)((const png_attrs *)call->attrs)->compression;
    for (int64_t i = 0; i < call->out[0].count; i++) {
        text file = {0};
        image.data = tensor_at(images, i * image.count);
        TRY(keep_file(call, i, image_encode_png(&image, compression, &file), &file));
    }
    return NULL;
}

const op_def op_encode_png = {
    .name = "EncodePng",
    .inputs = OP_ARGS(ARG("image", DTYPE(U8) | DTYPE(U16), ARG_MIN_RANK(3))),
    .outputs = OP_ARGS(ARG("contents", DTYPE(STRING))),
    .attrs = OP_ATTRS(png_attrs, OP_ATTR(png_attrs, compression, -1)),
    .traits = OP_SYMBOLIC,
    .shape = encode_png_shape,
    .eval = encode_png_eval,
};

typedef struct {
    image_jpeg_style style;
    str format;
} jpeg_attrs;

static tufa_status *encode_jpeg_shape(const op_types *t) {
    str format = ((const jpeg_attrs *)t->attrs)->format;
    int64_t channels = str_is(format, "rgb") ? 3 : str_is(format, "grayscale");
    REQUIRE(channels || !format.size, "format must be grayscale, rgb or empty");
    return op_expect_shape(t, 0,
                           &SHAPE(DIM_UNKNOWN, DIM_UNKNOWN, channels ? channels : DIM_UNKNOWN));
}

static tufa_status *encode_jpeg_eval(op_call *call) {
    text file = {0};
    return keep_file(call, 0, image_encode_jpeg(&call->in[0], call->attrs, &file), &file);
}

const op_def op_encode_jpeg = {
    .name = "EncodeJpeg",
    .inputs = OP_ARGS(ARG("image", DTYPE(U8), ARG_RANK(3))),
    .outputs = OP_ARGS(CONTENTS),
    .attrs = OP_ATTRS(
        jpeg_attrs, OP_ATTR(jpeg_attrs, format, OP_STRING("")),
        OP_ATTR(image_jpeg_style, quality, 95), OP_ATTR(image_jpeg_style, progressive, false),
        OP_ATTR(image_jpeg_style, optimize_size, false),
        OP_ATTR(image_jpeg_style, chroma_downsampling, true),
        OP_ENUM(image_jpeg_style, density_unit, "in cm", IMAGE_PER_INCH),
        OP_ATTR(image_jpeg_style, x_density, 300), OP_ATTR(image_jpeg_style, y_density, 300),
        OP_ATTR(image_jpeg_style, xmp_metadata, OP_STRING(""))),
    .traits = OP_SYMBOLIC,
    .shape = encode_jpeg_shape,
    .eval = encode_jpeg_eval,
};

static tufa_status *variable_quality_eval(op_call *call) {
    image_jpeg_style style = {.quality = tensor_int(&call->in[1], 0),
                              .chroma_downsampling = true,
                              .x_density = 300,
                              .y_density = 300};
    text file = {0};
    return keep_file(call, 0, image_encode_jpeg(&call->in[0], &style, &file), &file);
}

const op_def op_encode_jpeg_variable_quality = {
    .name = "EncodeJpegVariableQuality",
    .inputs =
        OP_ARGS(ARG("images", DTYPE(U8), ARG_RANK(3)), ARG("quality", DTYPE(I32), ARG_RANK(0))),
    .outputs = OP_ARGS(CONTENTS),
    .eval = variable_quality_eval,
};
