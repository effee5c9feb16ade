/* What a servable holds, for the code that answers requests from it. */
#pragma once

#include <pthread.h>

#include "api/tooling.h"
#include "base/map.h"
#include "serve/predict/meters.h"
#include "serve/predict/servable.h"

#define SIGNATURE_DEFAULT "serving_default"

/* As a SignatureDef's method_name. */
#define METHOD_PREDICT "tensorflow/serving/predict"
#define METHOD_CLASSIFY "tensorflow/serving/classify"
#define METHOD_REGRESS "tensorflow/serving/regress"

typedef struct {
    const char *key; /* what requests call it */
    tooling_port own; /* and the model's view, whose key may differ in a .tflite file */
} port;

typedef struct {
    port *items;
    size_t count;
    map by_key;
} ports;

typedef struct {
    servable_signature facts;
    servable *servable;
    const char *own_name, *method;
    ports inputs, outputs;
    bool is_renamed; /* its ports are picked from those of the model's signature */

    /* The ways in which it is compiled; none if it cannot be. The first is as declared. The list
     * only grows, so it is read without the lock. */
    struct runner *runners;
    pthread_mutex_t lock;
} signature;

struct servable {
    mem_arena arena;
    tufa_model *model;
    servable_options options;
    LIST(signature) signatures;
    str signature_defs; /* an encoded SignatureDefMap */
    meters meters;
};

/* Fills in the signatures, but does not compile them. */
tufa_status *signatures_read(servable *s);

/* An empty name means the default. NULL if there is none. */
signature *signature_named(const servable *s, str name);

static inline str signature_name_or_default(str name) {
    return name.size ? name : str_of(SIGNATURE_DEFAULT);
}

/* -1 if there is none. */
static inline ptrdiff_t ports_find(const ports *p, str key) {
    const port *found = map_get(&p->by_key, key);
    return found ? found - p->items : -1;
}

/* Appends "a,b,c". */
void ports_list(const ports *p, text *out);
