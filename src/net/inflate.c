#include "net/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

enum { EITHER_FORMAT = MAX_WBITS + 32 };

static bool inflate_all(net_request *r, z_stream *z, str packed) {
    for (unsigned char piece[32 << 10];;) {
        z->next_in = (const Bytef *)packed.data;
        z->avail_in = (uInt)int_min((int64_t)packed.size, INT32_MAX);
        z->next_out = piece;
        z->avail_out = sizeof piece;
        int result = inflate(z, Z_NO_FLUSH);
        packed = str_slice(packed, (size_t)((const char *)z->next_in - packed.data), packed.size);
        if (result == Z_MEM_ERROR) return net_request_refuse(r, NET_REFUSE_MEMORY);
        if (result != Z_OK && result != Z_STREAM_END)
            return net_request_refuse(r, NET_REFUSE_BAD_COMPRESSION);
        size_t size = sizeof piece - z->avail_out;
        if ((int64_t)(r->body.size + size) > r->loop->shared->limits.inflated_bytes)
            return net_request_refuse(r, NET_REFUSE_INFLATED_SIZE);
        if (!net_request_add_body(r, piece, size)) return false;
        if (result != Z_STREAM_END) continue;
        if (!packed.size) return true;
        inflateReset(z); /* gzip files may be joined end to end */
    }
}

void net_inflate_body(net_request *r) {
    z_stream z = {0};
    if (inflateInit2(&z, EITHER_FORMAT) != Z_OK) {
        net_request_refuse(r, NET_REFUSE_MEMORY);
        return;
    }
    text packed = r->body;
    r->body = (text){0};
    inflate_all(r, &z, text_str(&packed));
    inflateEnd(&z);
    text_free(&packed);
}
