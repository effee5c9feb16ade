#include "ops/lite/curve.h"

#include <math.h>

static double rounded(const lite_curve_recipe *r, double x) { return r->in_float ? (float)x : x; }

static double sample(const lite_curve_recipe *r, double x, double gain) {
    return rounded(r, r->function(rounded(r, x), r->context) * gain);
}

static int16_t saturated(double x) { return (int16_t)fmin(fmax(x, INT16_MIN), INT16_MAX); }

void lite_curve_fit(const lite_curve_recipe *r, lite_curve *out) {
    double first = rounded(r, r->input_scale * (INT16_MIN - r->input_zero_point));
    double last = rounded(r, r->input_scale * (INT16_MAX - r->input_zero_point));
    double step = rounded(r, last - first) / CURVE_PIECES;
    double span = rounded(r, r->output_scale * INT16_MAX) - r->output_scale * INT16_MIN;
    double gain = rounded(r, (UINT16_MAX + 1) / rounded(r, span));
    for (int i = 0; i < CURVE_PIECES; i++) {
        /* Each point moves by half of what the straight piece misses at its middle. */
        double x = rounded(r, first + rounded(r, i * step)), start = round(sample(r, x, gain));
        double end = sample(r, first + rounded(r, (i + 1) * step), gain);
        double miss = round(rounded(r, start + end) / 2) - round(sample(r, x + step / 2, gain));
        out->points[i] = saturated(start - round(miss / 2));
    }
    out->points[CURVE_PIECES] = saturated(round(sample(r, last, gain)));
}
