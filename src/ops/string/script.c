/* The script that a character belongs to, from PCRE2's tables of Unicode properties. */
#include "ops/ops.h"
#include "ops/string/encoding.h"
#include "ops/string/regex.h"

enum { SCRIPT_INVALID = -1, SCRIPT_UNKNOWN = 103 };

/* ISO 15924 codes, at the numbers that ICU gives them. A dash is a script with no characters. */
static const char SCRIPTS[] =
    "Zyyy Zinh Arab Armn Beng Bopo Cher Copt Cyrl Dsrt Deva Ethi Geor Goth Grek Gujr Guru Hani "
    "Hang Hebr Hira Knda Kana Khmr Laoo Latn Mlym Mong Mymr Ogam Ital Orya Runr Sinh Syrc Taml "
    "Telu Thaa Thai Tibt Cans Yiii Tglg Hano Buhd Tagb Brai Cprt Limb Linb Osma Shaw Tale Ugar - "
    "Bugi Glag Khar Sylo Talu Tfng Xpeo Bali Batk - Brah Cham - - - - Egyp - - - Hmng Hung - Java "
    "Kali - - Lepc Lina Mand - Mero Nkoo Orkh Perm Phag Phnx Plrd - - - - - - Vaii - Xsux - - "
    "Cari - Lana Lyci Lydi Olck Rjng Saur Sgnw Sund - Mtei Armi Avst Cakm - Kthi Mani Phli Phlp - "
    "Prti Samr Tavt - - Bamu Lisu - Sarb Bass Dupl Elba Gran - - Mend Merc Narb Nbat Palm Sind "
    "Wara - - Mroo Nshu Shrd Sora Takr Tang - Hluw Khoj Tirh Aghb Mahj Ahom Hatr Modi Mult Pauc "
    "Sidd Adlm Bhks Marc Newa Osge - - - Gonm Soyo Zanb Dogr Gong Maka Medf Rohg Sogd Sogo Elym "
    "Hmnp Nand Wcho Chrs Diak Kits Yezi ";

/* A pattern with a group for each script, in order. */
static tufa_status *begin_search(const op_call *call, regex_search **out) {
    text pattern = {0};
    for (str rest = str_of(SCRIPTS), code; str_next(&rest, ' ', &code);) {
        if (str_is(code, "-")) text_add(&pattern, "(\\z.)");
        else text_printf(&pattern, "(\\p{%.*s})", STR_ARGS(code));
        if (rest.size) text_add(&pattern, "|");
    }
    tufa_status *error = text_status(&pattern);
    if (!error) error = regex_begin(call, text_str(&pattern), REGEX_CONSTANT, out);
    text_free(&pattern);
    return error;
}

static tufa_status *script_of(regex_search *search, int32_t c, text *room, int32_t *out) {
    *out = c < 0 || c > CHAR_LAST ? SCRIPT_INVALID : SCRIPT_UNKNOWN;
    if (*out == SCRIPT_INVALID || char_is_surrogate(c)) return NULL;
    room->size = 0;
    encoding_write(1, c, room);
    TRY(text_status(room));
    bool found;
    TRY(regex_find(search, text_str(room), 0, &found));
    if (found) *out = regex_last_group(search) - 1;
    return NULL;
}

static tufa_status *script_eval(op_call *call) {
    regex_search *search;
    TRY(begin_search(call, &search));
    const int32_t *in = call->in[0].data;
    int32_t *out = call->out[0].data;
    text room = {0};
    tufa_status *error = NULL;
    for (int64_t i = 0; i < call->in[0].count && !error; i++)
        error = script_of(search, in[i], &room, &out[i]);
    text_free(&room);
    return error;
}

const op_def op_unicode_script = {
    .name = "UnicodeScript",
    .inputs = OP_ARGS(ARG("input", DTYPE(I32))),
    .outputs = OP_ARGS(ARG("output", DTYPE(I32))),
    .traits = OP_ANY_RANK,
    .shape = op_same_shape,
    .eval = script_eval,
};
