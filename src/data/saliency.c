#include "data/saliency.h"

#include <math.h>
#include <stdlib.h>

#include "base/arena.h"
#include "data/image.h"
#include "data/output.h"
#include "data/view.h"
#include "tensor/element.h"

enum { MOST_CHANNELS = 4, COMPRESSION = 6 };

/* A few pixels are far above the rest, and would leave them black. */
#define WHITE_QUANTILE 0.99

typedef struct {
    int64_t images, height, width, channels;
    bool channels_first;
} layout;

static tufa_status *layout_of(const tensor *t, layout *out) {
    const int64_t *d = t->shape.dims;
    const int rank = t->shape.rank;
    *out = (layout){0};
    if (rank == 2) *out = (layout){1, d[0], d[1], 1, false};
    else if (rank == 3 && d[2] <= MOST_CHANNELS) *out = (layout){1, d[0], d[1], d[2], false};
    else if (rank == 3) *out = (layout){d[0], d[1], d[2], 1, false};
    else if (rank == 4 && d[3] > MOST_CHANNELS && d[1] <= MOST_CHANNELS)
        *out = (layout){d[0], d[2], d[3], d[1], true};
    else if (rank == 4) *out = (layout){d[0], d[1], d[2], d[3], false};
    REQUIRE(t->count && out->images, "shape %s is not that of pictures", SHAPE_TEXT(&t->shape));
    return NULL;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* A pixel's strength is the largest magnitude among its channels. `room` is for two of each. */
static tufa_status *draw_image(const tensor *t, const layout *l, int64_t image, double *room,
                               uint8_t *to) {
    const int64_t pixels = l->height * l->width, first = image * pixels * l->channels;
    double *strengths = room, *sorted = room + pixels;
    for (int64_t p = 0; p < pixels; p++) {
        strengths[p] = 0;
        for (int64_t c = 0; c < l->channels; c++) {
            double d =
                tensor_real(t, first + (l->channels_first ? c * pixels + p : p * l->channels + c));
            REQUIRE(isfinite(d), "the gradient is not finite");
            strengths[p] = fmax(strengths[p], fabs(d));
        }
        sorted[p] = strengths[p];
    }
    qsort(sorted, (size_t)pixels, sizeof *sorted, ascending);
    double white = sorted[(int64_t)ceil(WHITE_QUANTILE * (double)(pixels - 1))];
    for (int64_t p = 0; p < pixels; p++)
        to[p] = strengths[p] > 0
                    ? (uint8_t)lrint(UINT8_MAX * strengths[p] / fmax(strengths[p], white))
                    : 0;
    return NULL;
}

static tufa_status *encode(const tufa_tensor *gradient, mem_arena *scratch, text *out) {
    tensor t;
    layout l;
    double *room;
    uint8_t *gray;
    TRY(view_as_tensor(gradient, &t));
    TRY(layout_of(&t, &l));
    TRY_NEW(room, scratch, 2 * l.height * l.width);
    TRY_NEW(gray, scratch, l.images * l.height * l.width);
    for (int64_t image = 0; image < l.images; image++)
        TRY(draw_image(&t, &l, image, room, gray + image * l.height * l.width));
    tensor picture = tensor_borrow(TUFA_U8, SHAPE(l.images * l.height, l.width, 1), gray);
    return image_encode_png(&picture, COMPRESSION, out);
}

static tufa_status *put(FILE *stream, const void *file) {
    const text *bytes = file;
    fwrite(text_cstr(bytes), 1, bytes->size, stream);
    return text_status(bytes);
}

tufa_status *saliency_write(const char *path, const tufa_tensor *gradient) {
    mem_arena scratch = {0};
    text file = {0};
    tufa_status *error = encode(gradient, &scratch, &file);
    if (error) error = status_wrap(error, "drawing \"%s\"", gradient->name);
    else error = output_replace(path, put, &file);
    text_free(&file);
    arena_free(&scratch);
    return error;
}
