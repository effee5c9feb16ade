/* One conversion's quantizing, and its steps. Each candidate is made afresh from the float model.
 */
#pragma once

#include "export/conversion.h"
#include "export/quantize/draft.h"

/* What calibration saw of a value, or what a constant holds. */
typedef struct {
    quant_range range;
    double least_peak; /* of the rows that a softmax took */
    double *sums; /* of each channel over all rows, if it is a product's input; or NULL */
    int64_t channels, rows;
} quant_sighting;

typedef struct {
    size_t site;
    const char *op, *name;
    double error; /* relative RMS, of its results from exact operands */
} quant_loss;

/* The runs of one signature that candidates are judged on. */
typedef struct {
    export_runs runs;
    const char *origin; /* of their inputs, in words */
    tensor **expected; /* by run */
    bool *is_chance; /* by output */
} quant_exam;

typedef struct export_quantizer {
    conversion *conversion;
    const export_settings *settings;
    tufa_dtype dtype; /* of activations; float32 if only weights change */
    export_model *original;
    bool has_marks; /* from quantization-aware training */
    bool is_calibrated;

    quant_sighting *sightings; /* by value */
    quant_verdict *kept; /* by site: those that the user or the bound keeps in float */
    quant_exam *exams; /* by signature; NULL until they are needed */
    LIST(quant_loss) losses; /* the worst first */

    export_model result;
    text notes; /* on what stays float in it */
} quantizer;

/* Gives `work` a new draft over the empty model, whose arena the caller frees. */
typedef tufa_status *quant_work(quantizer *q, quant_draft *d);
tufa_status *quant_with_draft(quantizer *q, export_model *m, quant_work *work);

/* The same over a model that lasts only as long as the work. */
tufa_status *quant_with_scratch(quantizer *q, quant_work *work);

/* Checks the user's data, and cuts it into runs of a modest size. */
tufa_status *quant_accept_data(quantizer *q);

/* Sets the sightings. It uses the draft up. */
quant_work quant_calibrate;

/* Gives each site its verdict, and each value its format. */
quant_work quant_plan;

/* Steps of that. The second finds the ranges that the verdicts so far call for. */
void quant_protect_poles(const quantizer *q, quant_draft *d);
void quant_protect_verdicts(quant_draft *d);
void quant_find_ranges(const quantizer *q, quant_draft *d);
quant_work quant_find_formats;

/* Makes a planned draft the quantized model. */
quant_work quant_rewrite;

/* Quantizes a copy of a site's node, which then follows the original. *out is its first result. */
tufa_status *quant_shadow(quantizer *q, quant_draft *d, const quant_site *s, export_tensor **out);

/* In the modes that change only weights: whether a site has any to change, and the change. */
bool quant_has_weights(const quantizer *q, const quant_site *s);
tufa_status *quant_shrink_weights(const quantizer *q, quant_draft *d, const quant_site *s);

/* Sets the losses. It uses the draft up. */
quant_work quant_find_losses;

/* Keeps sites in float until the model is within --max-error. */
tufa_status *quant_meet_bound(quantizer *q);

/* Sets the notes for a planned draft; or with --integer-only, fails with them if there are any. */
quant_work quant_explain_floats;
