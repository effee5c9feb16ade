#include "wire/checkpoint_names.h"

bool checkpoint_parse_part(str spec, checkpoint_part *part) {
    str word, extent, start;
    *part = (checkpoint_part){0};
    while (str_next(&spec, ' ', &word) && spec.size)
        if (part->whole.rank == LIMIT_RANK ||
            !str_to_int(word, &part->whole.dims[part->whole.rank++]))
            return false;
    part->size = part->whole;
    for (int i = 0; i < part->whole.rank; i++) {
        if (!str_next(&word, ':', &extent)) return false;
        if (str_is(extent, "-")) continue;
        if (!str_next(&extent, ',', &start) || !str_to_int(start, &part->start[i]) ||
            !str_to_int(extent, &part->size.dims[i]))
            return false;
    }
    return !word.size;
}

/* As many leading one bits as there are bytes, flipped for a negative number; then the number. */
static void put_ordered_int(text *key, int64_t value) {
    int size = 1;
    while ((value < 0 ? ~value : value) >> (7 * size - 1)) size++;
    uint64_t word = (uint64_t)value ^ ((UINT64_C(1) << size) - 1) << 7 * size;
    while (size--) text_append(key, &(uint8_t){(uint8_t)(word >> 8 * size)}, 1);
}

void checkpoint_slice_key(text *key, str name, const Tf__Slice *slice) {
    text_append(key, "", 1);
    for (size_t i = 0; i < name.size; i++) {
        uint8_t escaped[] = {(uint8_t)name.data[i], (uint8_t)~name.data[i]};
        text_append(key, escaped, escaped[0] && escaped[1] ? 1 : 2);
    }
    uint8_t rank = (uint8_t)slice->n_extent;
    text_append(key, (uint8_t[]){0, 1, rank > 0, rank}, rank ? 4 : 3);
    for (int i = 0; i < rank; i++) {
        put_ordered_int(key, slice->extent[i]->start);
        put_ordered_int(key, slice->extent[i]->has_case ? slice->extent[i]->length : -1);
    }
}

bool checkpoint_part_fits(const checkpoint_part *box) {
    for (int i = 0; i < box->whole.rank; i++)
        if (box->start[i] < 0 || box->start[i] > box->whole.dims[i] || box->size.dims[i] < 0 ||
            box->size.dims[i] > box->whole.dims[i] - box->start[i])
            return false;
    return true;
}
