/* What each of LiteRT's ops can do with integers, and what it then asks of their formats. */
#pragma once

#include "export/quantize/format.h"

typedef enum {
    QUANT_COMPUTES, /* each operand and result has a format of its own */
    QUANT_WEIGHS, /* and it has a constant filter, with a scale for each channel */
    QUANT_SQUASHES, /* its result has a format that LiteRT fixes */
    QUANT_MARKS, /* its result has a format that training fixed */
    QUANT_MOVES, /* all share one format, and it only picks elements, so clamping commutes */
    QUANT_AVERAGES, /* all share one format */
    QUANT_CARRIES, /* no op, but an operand of a loop or a branch, or a variable */
    QUANT_PORT, /* no op, but an input or an output of a signature */
} quant_kind;

/* What the kernel multiplies by, once the result's scale is divided out. */
typedef enum { GAIN_NONE, GAIN_LARGEST, GAIN_PRODUCT, GAIN_SQUARE } quant_gain;

enum {
    QUANT_INT8 = 1 << 0,
    QUANT_INT16 = 1 << 1,
    QUANT_COMPARES = 1 << 2, /* rounding would change its verdicts, so it prefers float */
    QUANT_HAS_POLE = 1 << 3, /* it magnifies errors near zero in its last operand */
    QUANT_KEEPS_SMALL = 1 << 4, /* small results come of small operands, if none is negative */
    QUANT_CLAMPS = 1 << 5, /* its operands matter only within the range of its result */
    QUANT_JUMPS = 1 << 6, /* the least error in an operand can move its result by a whole step */
};

enum { QUANT_FILTER = 1, QUANT_WHOLE = -1 };

/* A constant with fewer elements saves too little room to pay for an op of its own. */
enum { QUANT_FEWEST_WEIGHTS = 1024 };

typedef struct {
    quant_kind kind;
    unsigned traits;
    quant_gain gain;
    int input, bias, axis; /* if it weighs: two operands, and the filter's axis of channels */
    quant_range result; /* if it squashes: what int8 spans, from the first code to past the last */
    quant_range live8, live16; /* past these its result no longer changes; or zeros */
} quant_rule;

extern const quant_rule quant_rule_carrier, quant_rule_port;

/* An op with no integer form has neither QUANT_INT8 nor QUANT_INT16. */
const quant_rule *quant_rule_of(int code);

static inline bool quant_rule_takes(const quant_rule *rule, tufa_dtype dtype) {
    return rule->traits & (dtype == TUFA_I16 ? QUANT_INT16 : QUANT_INT8);
}

static inline bool quant_shares_format(const quant_rule *rule) {
    return rule->kind == QUANT_MOVES || rule->kind == QUANT_AVERAGES || rule->kind == QUANT_CARRIES;
}

quant_format quant_squashed_format(const quant_rule *rule, tufa_dtype dtype);
