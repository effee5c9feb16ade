/* A SentencePiece model, through which its own bytes and a sentence then go there and back. */
#include "fuzz/fuzz.h"
#include "ops/text/pieces.h"
#include "wire/encode.h"

static void tokenize(const piece_model *m, str in) {
    mem_arena arena = {0};
    text normalized = {0}, joined = {0};
    token_list tokens = {0};
    fuzz_must(pieces_normalize(m, in, &normalized));
    fuzz_must(pieces_segment(m, text_str(&normalized), &arena, &tokens));
    str *names = arena_alloc(&arena, tokens.count, sizeof *names);
    size_t covered = 0;
    for (size_t i = 0; i < tokens.count; i++) {
        const token *t = &tokens.items[i];
        FUZZ_ASSERT(t->id >= 0 && t->id < m->count);
        names[i] = t->text;
        covered += t->text.size;
    }
    FUZZ_ASSERT(covered == normalized.size || m->trainer->byte_fallback);
    fuzz_accepts(pieces_join(m, names, (int64_t)tokens.count, &joined));
    text_free(&normalized), text_free(&joined);
    arena_free(&arena);
}

static void run(str input) {
    piece_model *m;
    if (!fuzz_accepts(pieces_load(input, &m))) return;
    tokenize(m, input);
    tokenize(m, str_of("  Aab abab <u>b \xc3\xa9\xff "));
    object_release(m);
}

static void put_piece(text *out, const char *name, char kind) {
    const size_t start = wire_begin(out, 1);
    wire_put_string(out, 1, str_of(name));
    text_printf(out, "\x15\1\1%c\xc0\x18%c", name[0], kind); /* a score, and the type */
    wire_end(out, start);
}

static void seed(fuzz_seeds *seeds) {
    /* The trie's size, a root, the unit for "A" and its value; and then what replaces it. */
    static const uint32_t rules[] = {12, ('A' ^ 1) << 10, 3 << 10 | 1 << 8 | 'A', 1u << 31, 'b'};
    for (int algorithm = PIECES_UNIGRAM; algorithm <= PIECES_BPE; algorithm++) {
        text model = {0};
        put_piece(&model, "<unk>", PIECE_UNKNOWN);
        put_piece(&model, "<s>", PIECE_CONTROL);
        put_piece(&model, "<u>", PIECE_OF_USER);
        const char *const normal[] = {"a", "b", "ab", "abab", PIECES_SPACE, "\u2581ab"};
        for (size_t i = 0; i < COUNT_OF(normal); i++) put_piece(&model, normal[i], PIECE_NORMAL);
        wire_put_string(&model, 2, (str){(char[]){'\x18', (char)algorithm}, 2});
        const size_t normalizer = wire_begin(&model, 3);
        wire_put_string(&model, 2, (str){(const char *)rules, sizeof rules});
        wire_end(&model, normalizer);
        piece_model *m;
        fuzz_must(pieces_load(text_str(&model), &m));
        object_release(m);
        fuzz_seed(seeds, text_str(&model));
        text_free(&model);
    }
}

const fuzz_target fuzz_sentencepiece = {
    .name = "sentencepiece",
    .seed = seed,
    .run = run,
    .mutate = fuzz_mutate_message,
    .words = "a b <0x41> \xe2\x96\x81 \x18\x05 \x18\x06 \xc0\x01\x01 \x98\x02\x01",
    .max_size = 512,
    .trials = 2000,
};
