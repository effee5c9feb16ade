/* Changes to an input that both drivers make alike. */
#include "fuzz/driver.h"
#include "wire/encode.h"

void fuzz_mutate(const fuzz_target *target, fuzz_input *input) {
    (target->mutate ? target->mutate : fuzz_mutate_bytes)(input);
}

size_t fuzz_below(fuzz_input *input, size_t bound) {
    input->random = input->random * 6364136223846793005u + 1442695040888963407u;
    return bound ? (size_t)(input->random >> 33) % bound : 0;
}

bool fuzz_replace(fuzz_input *input, size_t at, size_t size, str bytes) {
    if (input->size - size + bytes.size > input->capacity) return false;
    memmove(input->data + at + bytes.size, input->data + at + size, input->size - at - size);
    mem_copy(input->data + at, bytes.data, bytes.size);
    input->size = input->size - size + bytes.size;
    return true;
}

size_t fuzz_mutate_part(fuzz_input *input, size_t at, size_t size, fuzz_mutator *mutate) {
    const size_t room = input->capacity - input->size + size;
    fuzz_input part = {mem_alloc(room), size, room, input->random};
    FUZZ_ASSERT(part.data);
    mem_copy(part.data, input->data + at, size);
    mutate(&part);
    fuzz_replace(input, at, size, (str){part.data, part.size});
    input->random = part.random;
    mem_free(part.data);
    return part.size;
}

/* ---- Protobuf ---- */

typedef struct {
    bytes_field field;
    size_t start, end;
} placed_field;

/* False unless all of the input is fields. */
static bool choose_field(fuzz_input *input, placed_field *out) {
    bytes_reader r = bytes_over((str){input->data, input->size});
    for (size_t seen = 1; bytes_left(&r); seen++) {
        placed_field next = {.start = r.pos};
        if (!fuzz_accepts(bytes_next_field(&r, &next.field))) return false;
        next.end = r.pos;
        if (!fuzz_below(input, seen)) *out = next;
    }
    return input->size;
}

/* A small number, or one next to a power of two; of either sign. */
static uint64_t telling_number(fuzz_input *input) {
    uint64_t number = fuzz_below(input, 26);
    if (fuzz_below(input, 2)) number = (UINT64_C(1) << fuzz_below(input, 64)) + number % 3 - 1;
    return fuzz_below(input, 8) ? number : 0 - number;
}

void fuzz_mutate_message(fuzz_input *input) {
    placed_field chosen = {0};
    if (!fuzz_below(input, 24) || !choose_field(input, &chosen)) return fuzz_mutate_bytes(input);
    const bytes_field *f = &chosen.field;
    const size_t change = fuzz_below(input, 16);
    const uint32_t number = change == 2 ? 1 + (uint32_t)fuzz_below(input, 17) : f->number;
    text put = {0}; /* in place of the chosen range; nothing drops the field */
    if (change == 1) {
        text_append(&put, input->data + chosen.start, chosen.end - chosen.start);
        chosen.end = chosen.start;
    } else if (change && f->type == WIRE_NESTED) {
        chosen.end = f->nested.pos;
        wire_put_head(
            &put, number,
            fuzz_mutate_part(input, chosen.end, bytes_left(&f->nested), fuzz_mutate_message));
    } else if (change) {
        wire_put_varint(&put, (uint64_t)number << 3 | f->type);
        const uint64_t value = telling_number(input);
        if (f->type == WIRE_VARINT) wire_put_varint(&put, value);
        else text_append(&put, &value, f->type == WIRE_FIXED32 ? 4 : 8);
    }
    fuzz_replace(input, chosen.start, chosen.end - chosen.start, text_str(&put));
    text_free(&put);
}
