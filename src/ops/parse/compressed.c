/* Strings that zlib or gzip compressed. */
#define ZLIB_CONST
#include <zlib.h>

#include "ops/ops.h"
#include "ops/string/strings.h"

enum { COMPRESSION_NONE = -1, COMPRESSION_ZLIB, COMPRESSION_GZIP };

typedef struct {
    str compression_type;
} compressed_attrs;

static int compression_of(const compressed_attrs *attrs) {
    return str_find_word("ZLIB GZIP", attrs->compression_type);
}

static tufa_status *compressed_shape(const op_types *t) {
    const compressed_attrs *attrs = t->attrs;
    REQUIRE(!attrs->compression_type.size || compression_of(attrs) != COMPRESSION_NONE,
            "compression_type must be empty, ZLIB or GZIP");
    return op_same_shape(t);
}

/* zlib's memory is the call's scratch, so a stream needs no ending. */
static void *scratch_alloc(void *arena, unsigned count, unsigned size) {
    return arena_alloc(arena, count, size);
}

static void scratch_free(void *arena, void *block) { (void)arena, (void)block; }

static tufa_status *write_inflated(const op_call *call, const void *context, int64_t i, text *out) {
    z_stream *z = *(z_stream *const *)context;
    str in = strings_of(&call->in[0])[i];
    REQUIRE(in.size <= UINT32_MAX, "string %" PRId64 " is too long", i);
    z->next_in = (const Bytef *)in.data;
    z->avail_in = (uInt)in.size;
    /* One gzip member may follow another. */
    for (int result = Z_STREAM_END; z->avail_in || result != Z_STREAM_END;) {
        Bytef run[8192];
        if (result == Z_STREAM_END) inflateReset(z);
        z->next_out = run;
        z->avail_out = sizeof run;
        result = inflate(z, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR) return status_no_memory();
        REQUIRE(result == Z_OK || result == Z_STREAM_END,
                "string %" PRId64 " cannot be decompressed: %s", i,
                z->msg ? z->msg : "it is cut short");
        const size_t size = sizeof run - z->avail_out;
        REQUIRE(out->size + size <= LIMIT_INFLATED_STRING_BYTES,
                "string %" PRId64 " inflates to over the limit of %d bytes", i,
                LIMIT_INFLATED_STRING_BYTES);
        text_append(out, run, size);
        TRY(text_status(out));
        TRY(caps_check_time());
    }
    return NULL;
}

static tufa_status *compressed_eval(op_call *call) {
    enum { GZIP_WRAPPER = 16 };
    int compression = compression_of(call->attrs);
    if (compression == COMPRESSION_NONE) {
        mem_copy(call->out[0].data, call->in[0].data, tensor_bytes(&call->in[0]));
        return NULL;
    }
    z_stream *z =
        &(z_stream){.zalloc = scratch_alloc, .zfree = scratch_free, .opaque = call->scratch};
    if (inflateInit2(z, MAX_WBITS + (compression == COMPRESSION_GZIP ? GZIP_WRAPPER : 0)) != Z_OK)
        return status_no_memory();
    return string_fill(call, write_inflated, &z);
}

const op_def op_decode_compressed = {
    .name = "DecodeCompressed",
    STRING_MAP(DTYPE(STRING)),
    .attrs = OP_ATTRS(compressed_attrs, OP_ATTR(compressed_attrs, compression_type, OP_STRING(""))),
    .shape = compressed_shape,
    .eval = compressed_eval,
};
