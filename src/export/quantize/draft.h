/* A copy of the float model that is free to change, seen as the places where floats are used. Every
 * draft of one model numbers its values and its sites alike. */
#pragma once

#include "export/quantize/rules.h"

typedef struct quant_site quant_site;
typedef LIST(export_node *) quant_nodes;

/* A tensor, whose id is its place among the draft's values. */
typedef struct quant_value {
    export_tensor *tensor;
    quant_site *maker; /* NULL for a constant */
    LIST(quant_site *) readers;
    quant_site *variable; /* that a handle names, if that is known */

    /* The plan, in the integer modes. */
    quant_range range; /* that the format must cover */
    quant_range live; /* past this, every reader does the same */
    quant_format format; /* as an integer, whether or not it is made as one */
    bool is_fixed; /* the format does not follow from the range */
    bool is_delicate; /* rounding would lose values near zero that matter */
    bool is_signal; /* no layer of a network has touched it */
    bool feeds_log; /* it is a signal, and a logarithm is taken of what follows from it */
    bool is_weighed; /* it follows from a product, or from a mark */
    bool is_exact; /* a verdict or a count depends on it, and it is a bound or not weighed */
    double least_step; /* that its maker's kernel can scale to */

    export_tensors forms; /* the same numbers in other formats */
    quant_nodes followers; /* new nodes, to run once the value is there */
} quant_value;

/* Why a site stays float. */
typedef enum {
    QUANTIZED,
    FLOAT_FILTERED,
    FLOAT_FOR_BOUND,
    FLOAT_NO_FORM,
    FLOAT_VARYING_WEIGHTS,
    FLOAT_NO_RANGE,
    FLOAT_NOT_FINITE,
    FLOAT_ILL_SCALED,
    FLOAT_DELICATE,
    FLOAT_DECIDES,
    FLOAT_NO_GAIN,
    FLOAT_UNCONCERNED, /* and that is not worth a word */
} quant_verdict;

/* What is integer or float as a whole: a node, a port, one operand of a loop or a branch on its way
 * through their subgraphs, or a variable. Only float32 tensors are listed. */
struct quant_site {
    const quant_rule *rule;
    export_node *node; /* NULL for a port */
    LIST(export_tensor **) sources; /* the places where it names what it reads */
    LIST(quant_value *) results;
    quant_verdict verdict;
    size_t index;
};

typedef struct {
    export_model *model;
    mem_arena arena; /* of all but the model */
    LIST(quant_value) values;
    LIST(quant_site *) sites;
} quant_draft;

/* Both fill a draft that starts as `{&empty_model}`. The model borrows the constants and names of
 * the original, which must be numbered. */
tufa_status *draft_copy(const export_model *original, quant_draft *d);
tufa_status *draft_find_sites(quant_draft *d);

static inline quant_value *draft_value(const quant_draft *d, const export_tensor *t) {
    return &d->values.items[t->id];
}

static inline bool site_is_op(const quant_site *s) { return s->rule->kind < QUANT_CARRIES; }

/* Those that integers are for. */
static inline bool site_weighs(const quant_site *s) {
    return s->rule->kind == QUANT_WEIGHS || s->rule->kind == QUANT_MARKS ||
           (s->node && s->node->code == TFLITE_BATCH_MATMUL);
}

/* True if that changed its verdict. The first reason stands. */
static inline bool site_demote(quant_site *s, quant_verdict verdict) {
    bool changes = !s->verdict && verdict;
    if (changes) s->verdict = verdict;
    return changes;
}

/* A new tensor with the name and the shape of a value's, and that value's id. */
tufa_status *draft_new_form(quant_draft *d, const export_tensor *like, quant_format format,
                            export_tensor **out);

/* Adds a node to a value's followers. Either tensor may be NULL. */
tufa_status *draft_follow(quant_draft *d, quant_value *v, int code, export_tensor *operand,
                          export_tensor *result, export_node **out);

/* Puts the followers among the nodes, and takes out those that were given this code. */
enum { DRAFT_DROPPED = -1 };
tufa_status *draft_finish(quant_draft *d);
