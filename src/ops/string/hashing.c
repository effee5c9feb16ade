/* Hashing strings into buckets, and fingerprints of rows. */
#include <endian.h>

#include "base/hash.h"
#include "ops/ops.h"
#include "ops/string/strings.h"

typedef struct {
    int64_t num_buckets;
    attr_ints key;
} bucket_attrs;

typedef struct {
    uint64_t (*hash)(str s); /* NULL for the keyed one */
} bucket_row;

static tufa_status *bucket_shape(const op_types *t) {
    const bucket_attrs *attrs = t->attrs;
    const bucket_row *row = t->def->row;
    REQUIRE(attrs->num_buckets >= 1, "num_buckets must be at least 1");
    REQUIRE(row->hash || attrs->key.count == 2, "key must have 2 elements");
    return op_same_shape(t);
}

static tufa_status *bucket_eval(op_call *call) {
    const bucket_attrs *attrs = call->attrs;
    const bucket_row *row = call->op->def->row;
    const int64_t *key = attrs->key.items;
    const str *in = call->in[0].data;
    uint64_t *out = call->out[0].data;
    for (int64_t i = 0; i < call->in[0].count; i++) {
        uint64_t hash = row->hash ? row->hash(in[i]) : hash_sip(in[i], key[0], key[1]);
        out[i] = hash % (uint64_t)attrs->num_buckets;
    }
    return NULL;
}

#define HASH_BUCKET(op_name, function, ...)                                               \
    {                                                                                     \
        .name = op_name, STRING_MAP(DTYPE(I64)),                                          \
        .attrs = OP_ATTRS(bucket_attrs, OP_ATTR(bucket_attrs, num_buckets), __VA_ARGS__), \
        .row = &(const bucket_row){function}, .shape = bucket_shape, .eval = bucket_eval, \
    }

const op_def op_string_to_hash_bucket = HASH_BUCKET("StringToHashBucket", hash_murmur);
const op_def op_string_to_hash_bucket_fast =
    HASH_BUCKET("StringToHashBucketFast", hash_fingerprint);
const op_def op_string_to_hash_bucket_strong =
    HASH_BUCKET("StringToHashBucketStrong", NULL, OP_ATTR(bucket_attrs, key));

static tufa_status *fingerprint_shape(const op_types *t) {
    t->out[0].shape = SHAPE(t->in[0].shape.dims[0], sizeof(uint64_t));
    return NULL;
}

static tufa_status *fingerprint_eval(op_call *call) {
    str method = strings_of(&call->in[1])[0];
    if (!str_is(method, "farmhash64")) return string_fail(method, "is not the method farmhash64");
    tensor data = call->in[0];
    uint64_t *out = call->out[0].data;
    int64_t rows = data.shape.dims[0];
    if (data.dtype == TUFA_STRING) {
        /* A row of several strings is hashed through the fingerprints of each. */
        uint64_t *each = out;
        if (data.count != rows) TRY_NEW(each, call->scratch, data.count);
        for (int64_t i = 0; i < data.count; i++)
            each[i] = htole64(hash_fingerprint(strings_of(&data)[i]));
        if (each == out) return NULL;
        data = tensor_borrow(TUFA_U64, data.shape, each);
    }
    size_t size = tensor_bytes(&data) / (size_t)rows;
    for (int64_t i = 0; i < rows; i++)
        out[i] = htole64(hash_fingerprint((str){(const char *)data.data + i * size, size}));
    return NULL;
}

const op_def op_fingerprint = {
    .name = "Fingerprint",
    .inputs = OP_ARGS(ARG("data", DTYPES_PLAIN | DTYPE(STRING), ARG_MIN_RANK(1)),
                      ARG("method", DTYPE(STRING), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("fingerprint", DTYPE(U8), ARG_RANK(2))),
    .traits = OP_SYMBOLIC,
    .shape = fingerprint_shape,
    .eval = fingerprint_eval,
};
