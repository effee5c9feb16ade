#include "wire/bytes.h"

#include "base/text.h"

tufa_status *bytes_fail(const bytes_reader *r, const char *format, ...) {
    text message = {0};
    text_printf(&message, "byte %zu: ", r->pos);
    va_list args;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    return text_to_error(&message, TUFA_DATA_LOSS);
}

tufa_status *bytes_take(bytes_reader *r, uint64_t size, str *out) {
    if (size > bytes_left(r))
        return bytes_fail(r, "cut short or corrupt: %" PRIu64 " bytes are needed, but %zu are left",
                          size, bytes_left(r));
    *out = (str){(const char *)r->file + r->pos, size};
    r->pos += size;
    return NULL;
}

tufa_status *bytes_fixed(bytes_reader *r, size_t size, uint64_t *out) {
    str taken = {"", 0};
    TRY(bytes_take(r, size, &taken));
    *out = 0;
    for (size = taken.size; size--;) *out = *out << 8 | (uint8_t)taken.data[size];
    return NULL;
}

tufa_status *bytes_varint(bytes_reader *r, uint64_t *out) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (!bytes_left(r)) return bytes_fail(r, "cut short in the middle of a number");
        uint8_t byte = r->file[r->pos++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        *out = value;
        return NULL;
    }
    return bytes_fail(r, "a number is longer than 10 bytes");
}

tufa_status *bytes_nested(bytes_reader *r, bytes_reader *inner) {
    uint64_t size = 0;
    str taken = {"", 0};
    TRY(bytes_varint(r, &size));
    if (r->depth == LIMIT_NESTING) return bytes_fail(r, "nested deeper than %d", LIMIT_NESTING);
    TRY(bytes_take(r, size, &taken));
    *inner = (bytes_reader){r->file, r->pos - taken.size, r->pos, r->depth + 1};
    return NULL;
}

tufa_status *bytes_any_field(bytes_reader *r, bytes_field *out) {
    uint64_t tag = 0;
    TRY(bytes_varint(r, &tag));
    *out = (bytes_field){.number = (uint32_t)(tag >> 3), .type = tag & 7};
    if (out->number && tag <= UINT32_MAX) {
        switch (out->type) {
        case WIRE_VARINT: return bytes_varint(r, &out->scalar);
        case WIRE_FIXED64: return bytes_fixed(r, 8, &out->scalar);
        case WIRE_FIXED32: return bytes_fixed(r, 4, &out->scalar);
        case WIRE_NESTED: return bytes_nested(r, &out->nested);
        }
    }
    return bytes_fail(r, "%#" PRIx64 " is not a protobuf field's tag", tag);
}
