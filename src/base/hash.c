#include "base/hash.h"

#include <endian.h>

#include "base/mem.h"

/* Up to eight bytes as a little-endian number. */
static uint64_t load(const char *bytes, size_t size) {
    uint64_t word = 0;
    mem_copy(&word, bytes, size);
    return le64toh(word);
}

static uint64_t word_at(const char *bytes) { return load(bytes, 8); }
static uint64_t rotate_right(uint64_t x, int by) { return x >> by | x << (64 - by); }
static uint64_t rotate_left(uint64_t x, int by) { return rotate_right(x, 64 - by); }
static uint64_t fold_down(uint64_t x) { return x ^ x >> 47; }

/* ---- FarmHash ---- */

static const uint64_t FARM_0 = 0xc3a5c85c97cb3127, FARM_1 = 0xb492b66fbe98f273,
                      FARM_2 = 0x9ae16a3b2f90404f;

typedef struct {
    uint64_t a, b;
} farm_pair;

static uint64_t farm_factor(size_t size) { return FARM_2 + 2 * size; }

static uint64_t farm_mix(farm_pair p, uint64_t factor) {
    uint64_t first = fold_down((p.a ^ p.b) * factor);
    return fold_down((p.b ^ first) * factor) * factor;
}

static uint64_t farm_up_to_16(const char *s, size_t size) {
    uint64_t factor = farm_factor(size);
    if (size >= 8) {
        uint64_t head = word_at(s) + FARM_2, tail = word_at(s + size - 8);
        return farm_mix((farm_pair){rotate_right(tail, 37) * factor + head,
                                    (rotate_right(head, 25) + tail) * factor},
                        factor);
    }
    if (size >= 4)
        return farm_mix((farm_pair){size + (load(s, 4) << 3), load(s + size - 4, 4)}, factor);
    if (size == 0) return FARM_2;
    uint64_t y = load(s, 1) + (load(s + size / 2, 1) << 8), z = size + (load(s + size - 1, 1) << 2);
    return fold_down(y * FARM_2 ^ z * FARM_0) * FARM_2;
}

/* Four words into two. */
static farm_pair farm_gather(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t offset) {
    return (farm_pair){rotate_right(a + b, 43) + rotate_right(c, 30) + d,
                       a + rotate_right(b + offset, 18) + c};
}

static uint64_t farm_up_to_64(const char *s, size_t size) {
    const char *end = s + size;
    uint64_t factor = farm_factor(size), head = word_at(s) * (size <= 32 ? FARM_1 : FARM_2);
    farm_pair outer = farm_gather(head, word_at(s + 8), word_at(end - 8) * factor,
                                  word_at(end - 16) * FARM_2, FARM_2);
    uint64_t hash = farm_mix(outer, factor);
    if (size <= 32) return hash;
    return farm_mix(farm_gather(word_at(s + 16) * factor, word_at(s + 24),
                                (outer.a + word_at(end - 32)) * factor,
                                (hash + word_at(end - 24)) * factor, head),
                    factor);
}

static farm_pair farm_absorb_32(const char *s, uint64_t a, uint64_t b) {
    uint64_t start = a + word_at(s), sum = start + word_at(s + 8) + word_at(s + 16);
    uint64_t last = word_at(s + 24);
    return (farm_pair){sum + last,
                       rotate_right(b + start + last, 21) + rotate_right(sum, 44) + start};
}

typedef struct {
    uint64_t x, y, z;
    farm_pair v, w;
} farm_state;

static void farm_absorb_64(farm_state *f, const char *s, uint64_t factor, uint64_t weight) {
    uint64_t x = rotate_right(f->x + f->y + f->v.a + word_at(s + 8), 37) * factor ^ f->w.b * weight;
    f->y = rotate_right(f->y + f->v.b + word_at(s + 48), 42) * factor + f->v.a * weight +
           word_at(s + 40);
    f->x = rotate_right(f->z + f->w.a, 33) * factor;
    f->z = x;
    f->v = farm_absorb_32(s, f->v.b * factor, x + f->w.a);
    f->w = farm_absorb_32(s + 32, f->x + f->w.b, f->y + word_at(s + 16));
}

static uint64_t farm_long(const char *s, size_t size) {
    const uint64_t seed = 81;
    farm_state f = {.x = seed * FARM_2 + word_at(s), .y = seed * FARM_1 + 113};
    f.z = fold_down(f.y * FARM_2 + 113) * FARM_2;
    for (size_t at = 0; size - at > 64; at += 64) farm_absorb_64(&f, s + at, FARM_1, 1);

    uint64_t factor = FARM_1 + ((f.z & 0xff) << 1);
    f.w.a += (size - 1) % 64;
    f.v.a += f.w.a;
    f.w.a += f.v.a;
    farm_absorb_64(&f, s + size - 64, factor, 9);
    farm_pair last = {farm_mix((farm_pair){f.v.a, f.w.a}, factor) + fold_down(f.y) * FARM_0 + f.z,
                      farm_mix((farm_pair){f.v.b, f.w.b}, factor) + f.x};
    return farm_mix(last, factor);
}

uint64_t hash_fingerprint(str s) {
    if (s.size <= 16) return farm_up_to_16(s.data, s.size);
    return s.size <= 64 ? farm_up_to_64(s.data, s.size) : farm_long(s.data, s.size);
}

/* ---- MurmurHash ---- */

static const uint64_t MURMUR = 0xc6a4a7935bd1e995;

static uint64_t murmur_absorb(uint64_t hash, uint64_t word) {
    return (hash ^ fold_down(word * MURMUR) * MURMUR) * MURMUR;
}

static uint64_t murmur_finish(uint64_t hash) { return fold_down(fold_down(hash) * MURMUR); }

uint64_t hash_fingerprint_pair(uint64_t first, uint64_t second) {
    return murmur_finish(murmur_absorb(first ^ MURMUR, second));
}

uint64_t hash_murmur(str s) {
    uint64_t hash = 0xdecafcaffe ^ s.size * MURMUR;
    size_t at = 0;
    for (; s.size - at >= 8; at += 8) hash = murmur_absorb(hash, word_at(s.data + at));
    if (at < s.size) hash = (hash ^ load(s.data + at, s.size - at)) * MURMUR;
    return murmur_finish(hash);
}

/* ---- SipHash ---- */

static void sip_rounds(uint64_t v[4], int rounds) {
    for (int i = 0; i < rounds; i++) {
        v[0] += v[1], v[1] = rotate_left(v[1], 13) ^ v[0], v[0] = rotate_left(v[0], 32);
        v[2] += v[3], v[3] = rotate_left(v[3], 16) ^ v[2];
        v[0] += v[3], v[3] = rotate_left(v[3], 21) ^ v[0];
        v[2] += v[1], v[1] = rotate_left(v[1], 17) ^ v[2], v[2] = rotate_left(v[2], 32);
    }
}

static void sip_absorb(uint64_t v[4], uint64_t word) {
    v[3] ^= word;
    sip_rounds(v, 2);
    v[0] ^= word;
}

uint64_t hash_sip(str s, uint64_t key0, uint64_t key1) {
    uint64_t v[4] = {key0 ^ 0x736f6d6570736575, key1 ^ 0x646f72616e646f6d,
                     key0 ^ 0x6c7967656e657261, key1 ^ 0x7465646279746573};
    size_t whole = s.size / 8 * 8;
    for (size_t at = 0; at < whole; at += 8) sip_absorb(v, word_at(s.data + at));
    str tail = str_slice(s, whole, s.size);
    sip_absorb(v, load(tail.data, tail.size) | (uint64_t)s.size << 56);
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}
