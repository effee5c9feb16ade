/* A picture as tf.io.decode_image gives it, and resized as tf.image.resize does it. */
#include "data/bilinear.h"
#include "data/image.h"
#include "data/rows/media.h"

static bool could_be_channels(int64_t dim) { return dim == 1 || dim == 3 || dim == 4; }

static bool has_batch_axis(const tensor_shape *s) {
    if (s->rank == 2) return s->dims[0] <= 1;
    if (s->rank != 3) return true;
    bool is_open = !dim_is_known(s->dims[1]) && !dim_is_known(s->dims[2]) && s->dims[0] != 1;
    return !is_open && !could_be_channels(s->dims[2]) && s->dims[0] != 3;
}

/* The side of a square of so many pixels, or 0. */
static int64_t side_of(int64_t pixels) {
    int64_t side = pixels > 0 ? llround(sqrt((double)pixels)) : 0;
    return side * side == pixels ? side : 0;
}

/* A flat input has the channels that its length leaves, or those of a square. */
static int64_t channels_of(media_plan *plan) {
    const tensor_shape *row = &plan->field->shape;
    const media_options *o = &plan->options;
    if (row->rank == 2) return 1;
    if (row->rank == 3) {
        plan->is_planar = could_be_channels(row->dims[0]) && !could_be_channels(row->dims[2]);
        return row->dims[plan->is_planar ? 0 : 2];
    }
    if (!dim_is_known(row->dims[0])) return DIM_UNKNOWN;
    if (o->width) return row->dims[0] / o->width / o->height;
    if (o->colours) return DIM_UNKNOWN;
    return side_of(row->dims[0]) || row->dims[0] % 3 ? 1 : 3;
}

static bool fits(const media_plan *plan, int64_t height, int64_t width, tensor_shape *out) {
    const tensor_shape *row = &plan->field->shape;
    *out = row->rank == 1    ? SHAPE(height * width * plan->channels)
           : row->rank == 2  ? SHAPE(height, width)
           : plan->is_planar ? SHAPE(plan->channels, height, width)
                             : SHAPE(height, width, plan->channels);
    return shape_compatible(row, out);
}

static tufa_status *refuse_size(const media_plan *plan, const char *what, int64_t height,
                                int64_t width) {
    const tensor_shape *row = &plan->field->shape;
    int64_t side = row->rank == 1 ? side_of(row->dims[0] / plan->channels) : 0;
    const int64_t *size = row->rank == 1 ? (int64_t[]){side, side} : row->dims + plan->is_planar;
    text message = {0};
    text_printf(&message,
                "%s is %" PRId64 "x%" PRId64 ", but input \"%s\" is %s; resize with --size ", what,
                width, height, plan->field->name, SHAPE_TEXT(&plan->field->declared));
    if (size[0] <= 0 || size[1] <= 0) text_add(&message, "WIDTHxHEIGHT");
    else text_printf(&message, "%" PRId64 "x%" PRId64, size[1], size[0]);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

tufa_status *picture_plan(field *f, const media_options *options, media_plan *out, text *choice) {
    *out = (media_plan){.field = f, .options = *options};
    media_options *o = &out->options;
    o->height = o->height ?: o->width;
    field_set_batched(f, has_batch_axis(&f->declared));
    if (f->shape.rank == RANK_UNKNOWN) TRY(shape_of_rank(3, &f->shape));
    int64_t channels = f->shape.rank >= 1 && f->shape.rank <= 3 ? channels_of(out) : 0;
    if (!dim_is_known(channels)) channels = o->colours == COLOURS_GREY ? 1 : 3;
    REQUIRE(could_be_channels(channels), "input \"%s\" is %s, which is not the shape of a picture",
            f->name, SHAPE_TEXT(&f->declared));
    REQUIRE(!o->colours || (o->colours == COLOURS_GREY) == (channels == 1),
            "--colors does not suit input \"%s\", which has %d channel%s", f->name, (int)channels,
            channels > 1 ? "s" : "");
    out->channels = (int)channels;
    tensor_shape resized;
    if (o->width && !fits(out, o->height, o->width, &resized))
        return refuse_size(out, "--size", o->height, o->width);
    if (o->width) f->shape = resized;
    const char *colours = channels == 1 ? "gray" : o->colours == COLOURS_BGR ? "BGR" : "RGB";
    text_printf(choice, "pictures are %s%s, ", colours, channels == 4 ? "A" : "");
    if (!o->width) text_add(choice, "not resized, ");
    else
        text_printf(choice, "stretched to %" PRId64 "x%" PRId64 " (bilinear), ", o->width,
                    o->height);
    return media_plan_range(out, 0, UINT8_MAX, choice);
}

static void resize(const media_plan *plan, const tensor *image, const bilinear_pair *columns,
                   int64_t height, int64_t width, float *out) {
    const int64_t *dims = image->shape.dims + image->shape.rank - 3;
    int channels = plan->channels;
    int64_t step = plan->is_planar ? 1 : channels, row_size = dims[1] * channels;
    for (int64_t y = 0; y < height; y++) {
        bilinear_pair ys =
            bilinear_neighbours(bilinear_centre(y, (float)dims[0] / (float)height), dims[0]);
        for (int c = 0; c < channels; c++) {
            const uint8_t *plane = image->data;
            plane += plan->options.colours == COLOURS_BGR && c < 3 ? 2 - c : c;
            const uint8_t *top = plane + ys.lower * row_size, *bottom = plane + ys.upper * row_size;
            float mean = plan->options.mean.values[c], scale = plan->options.scale.values[c];
            float *to = out + y * width * step + c * (plan->is_planar ? height * width : 1);
            for (const bilinear_pair *x = columns; x < columns + width; x++, to += step) {
                float above = bilinear_lerp(top[x->lower], top[x->upper], x->share);
                float below = bilinear_lerp(bottom[x->lower], bottom[x->upper], x->share);
                *to = (bilinear_lerp(above, below, ys.share) - mean) * scale;
            }
        }
    }
}

static tufa_status *add_row(const media_plan *plan, const tensor *image, mem_arena *arena,
                            field_values *out) {
    const int64_t *dims = image->shape.dims + image->shape.rank - 3;
    int64_t height = plan->options.height ?: dims[0], width = plan->options.width ?: dims[1];
    REQUIRE(dims[2] == plan->channels, "it cannot be read as %d channels", plan->channels);
    if (!fits(plan, height, width, &out->shape))
        return refuse_size(plan, "the picture", height, width);
    bilinear_pair *columns;
    TRY_NEW(columns, arena, width);
    for (int64_t x = 0; x < width; x++) {
        columns[x] =
            bilinear_neighbours(bilinear_centre(x, (float)dims[1] / (float)width), dims[1]);
        columns[x].lower *= plan->channels, columns[x].upper *= plan->channels;
    }
    float *room;
    TRY(media_begin(plan, arena, out, &room));
    resize(plan, image, columns, height, width, room);
    return media_end(plan, room, out);
}

tufa_status *picture_read(const media_plan *plan, str file, mem_arena *arena, field_values *out,
                          const char **warning) {
    image_options options = {
        .dtype = TUFA_U8, .channels = plan->channels, .first_frame_only = true};
    tensor image = {0};
    TRY(image_decode(file, &options, &image));
    if (image_is_turned(file))
        *warning = "its EXIF data says to turn it, which is ignored, as TensorFlow ignores it";
    tufa_status *error = add_row(plan, &image, arena, out);
    tensor_release(&image);
    return error;
}
