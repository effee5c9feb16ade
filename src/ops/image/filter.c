#include "ops/image/filter.h"

#include <float.h>
#include <math.h>

static tufa_status *add_tap(filter *f, int64_t input, int64_t output, float weight) {
    filter_tap tap = {int_clamp(input, 0, f->axis.input - 1), output, weight};
    return LIST_PUSH(f->arena, &f->taps, tap);
}

/* Scales the taps from `first` on to a sum of one. False if their sum is too small for that. */
static bool normalize(filter *f, size_t first) {
    float sum = 0;
    for (size_t i = first; i < f->taps.count; i++) sum += f->taps.items[i].weight;
    if (fabsf(sum) < 1000 * FLT_MIN) return false;
    for (size_t i = first; i < f->taps.count; i++) f->taps.items[i].weight *= 1 / sum;
    return true;
}

/* Keys's cubic, with slope `a` at a distance of one. */
static float cubic(double a, double x) {
    return (float)(x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1
                          : ((x - 5) * x + 8) * x * a - 4 * a);
}

static float kernel_radius(filter_kind kind) {
    static const float radii[] = {1, 3, 5, 1.5f, 1, 1, 2, 2};
    return radii[kind];
}

static float kernel_at(filter_kind kind, float x) {
    float radius = kernel_radius(kind), angle = (float)M_PI * x;
    if (x >= radius) return 0;
    switch (kind) {
    case FILTER_GAUSSIAN: return expf(-2 * x * x);
    case FILTER_BOX: return x == 0.5f ? 0.5f : (float)(x < 0.5f);
    case FILTER_TRIANGLE: return 1 - x;
    case FILTER_KEYS_CUBIC: return cubic(-0.5, x);
    case FILTER_MITCHELL_CUBIC:
        return (float)(x < 1 ? ((21.0 * x - 36) * x * x + 16) / 18
                             : (((-7.0 * x + 36) * x - 60) * x + 32) / 18);
    default: return x <= 1e-3 ? 1 : radius * sinf(angle) * sinf(angle / radius) / (angle * angle);
    }
}

static tufa_status *add_kernel(filter *f, int64_t position) {
    float center = ((float)position + 0.5f) * f->axis.scale + f->shift,
          last = (float)(f->axis.input - 1);
    if (!(center >= 0 && center <= (float)f->axis.input)) return NULL;
    float width = f->antialias ? fmaxf(f->axis.scale, 1) : 1,
          reach = kernel_radius(f->kind) * width;
    int64_t begin = (int64_t)fminf(fmaxf(ceilf(center - reach - 0.5f), 0), last);
    int64_t end = (int64_t)fminf(fmaxf(floorf(center + reach - 0.5f), 0), last) + 1;
    size_t first = f->taps.count;
    for (int64_t i = begin; i < end; i++) {
        float distance = fabsf(((float)i + 0.5f - center) * (1 / width));
        TRY(add_tap(f, i, position, kernel_at(f->kind, distance)));
    }
    if (!normalize(f, first)) f->taps.count = first;
    return NULL;
}

/* With half-pixel centers, taps outside the image are dropped; without, they repeat its edge. */
static tufa_status *add_bicubic(filter *f, int64_t position) {
    enum { STEPS = 1024 }; /* TensorFlow looks its weights up in a table */
    bool centers = f->axis.attrs.half_pixel_centers;
    float source = resize_source(&f->axis, position), whole = floorf(source);
    double fraction = rintf((source - whole) * STEPS) / STEPS;
    size_t first = f->taps.count;
    for (int k = -1; k <= 2; k++) {
        int64_t input = (int64_t)whole + k;
        if (!centers || (input >= 0 && input < f->axis.input))
            TRY(add_tap(f, input, position, cubic(centers ? -0.5 : -0.75, fabs(k - fraction))));
    }
    if (centers) normalize(f, first);
    return NULL;
}

static tufa_status *add_area(filter *f, int64_t position) {
    float scale = f->axis.scale, begin = (float)position * scale,
          end = (float)(position + 1) * scale;

    for (int64_t i = (int64_t)begin; i < (int64_t)ceilf(end); i++) {
        float left = (float)i, right = (float)(i + 1);
        float covered =
            left < begin && right > end ? scale : fminf(right, end) - fmaxf(left, begin);
        TRY(add_tap(f, i, position, covered / scale));
    }
    return NULL;
}

static tufa_status *add_bilinear(filter *f, int64_t position) {
    bilinear_pair pair = bilinear_neighbours(resize_source(&f->axis, position), f->axis.input);
    TRY(add_tap(f, pair.lower, position, 1 - pair.share));
    return add_tap(f, pair.upper, position, pair.share);
}

tufa_status *filter_add_position(filter *f, int64_t position) {
    switch (f->kind) {
    case FILTER_NEAREST: return add_tap(f, resize_nearest(&f->axis, position), position, 1);
    case FILTER_BILINEAR: return add_bilinear(f, position);
    case FILTER_BICUBIC: return add_bicubic(f, position);
    case FILTER_AREA: return add_area(f, position);
    default: return add_kernel(f, position);
    }
}
