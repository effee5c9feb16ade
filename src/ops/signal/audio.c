/* The features that speech models start from. */
#include "ops/signal/audio.h"

#include <math.h>

#include "ops/math/wide.h"
#include "ops/signal/fourier.h"

static tufa_status *spectrogram_shape(const op_types *t) {
    const audio_spectrogram_attrs *attrs = t->attrs;
    int64_t samples = t->in[0].shape.dims[0], window = attrs->window_size, frames = DIM_UNKNOWN;
    REQUIRE(window >= 2 && window <= INT32_MAX, "window_size is %" PRId64 ", out of range [2, %d]",
            window, INT32_MAX);
    REQUIRE(attrs->stride > 0, "stride is %" PRId64 ", but must be positive", attrs->stride);
    if (dim_is_known(samples))
        frames = samples < window ? 0 : 1 + (samples - window) / attrs->stride;
    t->out[0].shape = SHAPE(t->in[0].shape.dims[1], frames, power_of_two_from(window) / 2 + 1);
    return NULL;
}

static tufa_status *spectrogram_eval(op_call *call) {
    const audio_spectrogram_attrs *attrs = call->attrs;
    const float *samples = call->in[0].data;
    float *out = call->out[0].data;
    const int64_t *dims = call->out[0].shape.dims, channels = dims[0], window = attrs->window_size;
    double *hann;
    fourier_plan plan;
    TRY(fourier_plan_new(call, power_of_two_from(window), true, &plan));
    TRY(op_scratch(call, window, sizeof(double), &hann));
    for (int64_t i = 0; i < window; i++)
        hann[i] = 0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)window);
    for (int64_t channel = 0; channel < channels; channel++)
        for (int64_t frame = 0; frame < dims[1]; frame++) {
            const float *first = samples + frame * attrs->stride * channels + channel;
            for (int64_t i = 0; i < plan.length; i++)
                ((double *)plan.values)[i] = i < window ? first[i * channels] * hann[i] : 0;
            TRY(fourier_transform(&plan, false));
            for (int64_t i = 0; i < dims[2]; i++) {
                double re = creal(plan.values[i]), im = cimag(plan.values[i]),
                       power = re * re + im * im;
                *out++ = (float)(attrs->magnitude_squared ? power : sqrt(power));
            }
        }
    return NULL;
}

const op_def op_audio_spectrogram = {
    .name = "AudioSpectrogram",
    .inputs = OP_ARGS(ARG("input", DTYPE(F32), ARG_RANK(2))),
    .outputs = OP_ARGS(ARG("spectrogram", DTYPE(F32), ARG_RANK(3))),
    .attrs = OP_ATTRS(audio_spectrogram_attrs, OP_ATTR(audio_spectrogram_attrs, window_size),
                      OP_ATTR(audio_spectrogram_attrs, stride),
                      OP_ATTR(audio_spectrogram_attrs, magnitude_squared, false)),
    .traits = OP_SYMBOLIC,
    .shape = spectrogram_shape,
    .eval = spectrogram_eval,
};

static tufa_status *mfcc_shape(const op_types *t) {
    const mfcc_attrs *attrs = t->attrs;
    tensor_shape shape = t->in[0].shape;
    REQUIRE(attrs->dct_coefficient_count > 0 &&
                attrs->dct_coefficient_count <= attrs->filterbank_channel_count,
            "dct_coefficient_count must be from 1 to filterbank_channel_count");
    REQUIRE(attrs->filterbank_channel_count < INT32_MAX, "filterbank_channel_count is too large");
    REQUIRE(attrs->lower_frequency_limit >= 0 &&
                attrs->lower_frequency_limit < attrs->upper_frequency_limit,
            "the frequency limits must rise from zero or more");
    REQUIRE(!dim_is_known(shape.dims[2]) || shape.dims[2] >= 2,
            "spectrogram has shape %s, but needs two or more bins", SHAPE_TEXT(&shape));
    shape.dims[2] = attrs->dct_coefficient_count;
    t->out[0].shape = shape;
    return NULL;
}

/* Triangular filters whose peaks are evenly spaced on the mel scale. The two frequency limits count
 * as peaks too, of filters that are dropped, so each bin is shared between two neighbours. */
typedef struct {
    int64_t filters, first_bin, end_bin;
    double *places; /* of each bin, in units of the spacing */
    double *energies; /* filters + 2 of them */
} mel_bank;

static double mel_of(double hertz) { return 1127 * log1p(hertz / 700); }

static tufa_status *mel_bank_new(op_call *call, mel_bank *out) {
    const mfcc_attrs *attrs = call->attrs;
    int64_t bins = shape_last(&call->in[0].shape), rate = tensor_int(&call->in[1], 0);
    REQUIRE(rate > 0, "sample_rate is %" PRId64 ", but must be positive", rate);
    double bin_width = 0.5 * (double)rate / (double)(bins - 1),
           last = attrs->upper_frequency_limit / bin_width;
    REQUIRE(last < (double)bins,
            "upper_frequency_limit is more than half the sample rate of %" PRId64, rate);
    *out = (mel_bank){.filters = attrs->filterbank_channel_count,
                      .first_bin = (int64_t)(1.5 + attrs->lower_frequency_limit / bin_width),
                      .end_bin = (int64_t)last + 1};
    TRY(op_scratch(call, bins, sizeof(double), &out->places));
    TRY(op_scratch(call, out->filters + 2, sizeof(double), &out->energies));
    double low = mel_of(attrs->lower_frequency_limit);
    double spacing = (mel_of(attrs->upper_frequency_limit) - low) / (double)(out->filters + 1);
    REQUIRE(spacing > 1e-9, "the frequency limits are too close for %" PRId64 " filters",
            out->filters);
    for (int64_t i = out->first_bin; i < out->end_bin; i++)
        out->places[i] = (mel_of((double)i * bin_width) - low) / spacing;
    return NULL;
}

/* Gives the logarithm of what each filter lets through. */
static const double *mel_bank_apply(const mel_bank *bank, const float *powers) {
    double *energies = bank->energies;
    memset(energies, 0, (size_t)(bank->filters + 2) * sizeof *energies);
    for (int64_t i = bank->first_bin; i < bank->end_bin; i++) {
        int64_t below = int_clamp((int64_t)bank->places[i], 0, bank->filters);
        double magnitude = sqrt((double)powers[i]), share = bank->places[i] - (double)below;
        energies[below] += magnitude * (1 - share);
        energies[below + 1] += magnitude * share;
    }
    for (int64_t i = 1; i <= bank->filters; i++)
        energies[i] = log(energies[i] < 1e-12 ? 1e-12 : energies[i]);
    return energies + 1;
}

static tufa_status *dct_basis(op_call *call, int64_t rows, int64_t length, tensor *out) {
    TRY(op_scratch_tensor(call, TUFA_F64, &SHAPE(rows, length), out));
    double *basis = out->data, n = (double)length;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < length; j++)
            *basis++ = sqrt(2 / n) * cos(M_PI / n * (double)i * ((double)j + 0.5));
    return NULL;
}

static tufa_status *mfcc_eval(op_call *call) {
    const float *powers = call->in[0].data;
    float *out = call->out[0].data;
    int64_t bins = shape_last(&call->in[0].shape), coefficients = shape_last(&call->out[0].shape);
    mel_bank bank = {0};
    tensor dct;
    TRY(mel_bank_new(call, &bank));
    TRY(dct_basis(call, coefficients, bank.filters, &dct));
    for (int64_t first = 0; first < call->in[0].count; first += bins) {
        const double *logs = mel_bank_apply(&bank, powers + first), *basis = dct.data;
        for (int64_t i = 0; i < coefficients; i++) {
            double sum = 0;
            for (int64_t j = 0; j < bank.filters; j++) sum += *basis++ * logs[j];
            *out++ = (float)sum;
        }
        TRY(caps_check_time());
    }
    return NULL;
}

const op_def op_mfcc = {
    .name = "Mfcc",
    .inputs = OP_ARGS(ARG("spectrogram", DTYPE(F32), ARG_RANK(3)),
                      ARG("sample_rate", DTYPE(I32), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("output", DTYPE(F32), ARG_RANK(3))),
    .attrs = OP_ATTRS(mfcc_attrs, OP_ATTR(mfcc_attrs, upper_frequency_limit, 4000),
                      OP_ATTR(mfcc_attrs, lower_frequency_limit, 20),
                      OP_ATTR(mfcc_attrs, filterbank_channel_count, 40),
                      OP_ATTR(mfcc_attrs, dct_coefficient_count, 13)),
    .traits = OP_SYMBOLIC,
    .shape = mfcc_shape,
    .eval = mfcc_eval,
};
