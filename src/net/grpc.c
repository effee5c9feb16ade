#include "net/grpc.h"

enum { MOST_ERROR_BYTES = 2048 }; /* escaped, it stays under clients' 8 KiB of metadata */

size_t net_grpc_read(net_grpc_reader *reader, net_request *r, str input) {
    size_t taken = 0;
    uint8_t *prefix = reader->prefix;
    while (reader->prefix_size < sizeof reader->prefix) {
        if (taken == input.size) return taken;
        prefix[reader->prefix_size++] = (uint8_t)input.data[taken++];
        if (reader->prefix_size < sizeof reader->prefix) continue;
        for (int i = 1; i <= 4; i++) reader->missing = reader->missing << 8 | prefix[i];
        r->is_compressed = prefix[0];
        if (prefix[0] > 1) net_request_refuse(r, NET_REFUSE_MALFORMED);
        net_request_expect(r, reader->missing);
    }
    size_t size = (size_t)int_min((int64_t)reader->missing, (int64_t)(input.size - taken));
    net_request_add_body(r, input.data + taken, size);
    reader->missing -= size;
    return taken + size;
}

void net_grpc_write(text *out, str message) {
    size_t size = message.size;
    uint8_t prefix[] = {0, size >> 24, size >> 16, size >> 8, size};
    if (size > UINT32_MAX) out->failed = true;
    text_append(out, prefix, sizeof prefix);
    text_append(out, message.data, size);
}

bool net_grpc_is_content_type(str type) {
    str base = str_of("application/grpc");
    if (!str_starts_with(type, base)) return false;
    return type.size == base.size || type.data[base.size] == '+' || type.data[base.size] == ';';
}

int64_t net_grpc_timeout(str value) {
    static const char units[] = "numSMH";
    static const int64_t lengths[] = {
        1, 1000, NET_MS, 1000 * NET_MS, 60000 * NET_MS, 3600000 * NET_MS};
    if (value.size < 2) return -1;
    const char *unit = memchr(units, value.data[value.size - 1], COUNT_OF(lengths));
    int64_t count;
    if (!unit || !str_to_int(str_slice(value, 0, value.size - 1), &count) || count < 0) return -1;
    int64_t length = lengths[unit - units];
    return int_min(count, INT64_MAX / 4 / length) * length;
}

void net_grpc_escape(text *out, str error) {
    size_t size = (size_t)int_min((int64_t)error.size, MOST_ERROR_BYTES);
    for (size_t i = 0; i < size; i++) {
        uint8_t c = (uint8_t)error.data[i];
        bool is_edge = i == 0 || i == size - 1; /* HTTP/2 allows no space there */
        if (c < ' ' || c > '~' || c == '%' || (c == ' ' && is_edge)) text_printf(out, "%%%02X", c);
        else text_append(out, &c, 1);
    }
}
