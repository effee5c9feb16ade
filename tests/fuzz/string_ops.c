/* The other ops that parse text. The first byte chooses one, and 0xFF ends its first string. */
#include "fuzz/fuzz.h"
#include "fuzz/program.h"

#define VOCABULARY(dtypes, columns)                                                      \
    "%t = HashTableV2 shared_name=\"t\", " dtypes "\nInitializeTableFromTextFileV2 %t, " \
    "%a, " columns

#define WORDPIECE(options)                                                              \
    VOCABULARY("key_dtype=string, value_dtype=i64", "key_index=-2, value_index=-1")     \
    "\n%0, %1, %2, %3 = WordpieceTokenizeWithOffsets %b, %t, suffix_indicator=\"##\", " \
    "max_bytes_per_word=40, unknown_token=\"?\", " options

static struct {
    enum { AS_STRING, AS_FILE } given;
    const char *seed;
    program program;
} cases[] = {
    {AS_STRING,
     "1.5,\"a\"\"b\",,7",
     {.ops = "%0, %1, %2, %3 = DecodeCSV %a, 0.0, \"\", 0, ...:i64[0], "
             "OUT_TYPE=[f32,string,i32,i64]"}},
    {AS_STRING,
     "a; 1e3;NA;\"",
     {.ops = "%0, %1 = DecodeCSV %a, 0.0:f64, \"\", OUT_TYPE=[f64,string], field_delim=\";\", "
             "use_quote_delim=false, na_value=\"NA\", select_cols=[1,2]"}},
    {AS_FILE,
     "a\r\nb\n",
     {.ops = VOCABULARY("key_dtype=string, value_dtype=i64", "key_index=-2, value_index=-1")}},
    {AS_FILE,
     "1\t\t2.5\n3\tc\t4",
     {.ops = VOCABULARY("key_dtype=i64, value_dtype=f32", "key_index=0, value_index=2")}},
    {AS_STRING,
     "(?i)(?P<n>[^\\d[:alpha:]-]\\pL){1,2}?\\Qa\\E\\b|\\x{41}\\012\xff<\\1\\\\>",
     {.ops = "%0 = RegexReplace \"An \\xc3\\xa9t\\xc3\\xa9, 12\", %a, %b"}},
    {AS_STRING, " -12 ", {.ops = "%0 = StringToNumber %a\n%1 = StringToNumber %a, out_type=i32"}},
    {AS_STRING, "aGk_-w==", {.ops = "%0 = DecodeBase64 %a"}},
    {AS_STRING,
     "\xfe\xfe\xd8\x3d\xde\1",
     {.ops = "%0 = UnicodeTranscode %a, input_encoding=\"UTF-16\", output_encoding=UTF-8"}},
    {AS_STRING,
     "a\xc3\xa9\xf0\x9f\x98\x80\xed\xa0",
     {.ops = "%0, %1 = UnicodeDecode %a, input_encoding=\"UTF-8\""}},
    {AS_STRING,
     "\x08\7\x12\4\x12\2\x08\2\x22\4\1\1ab",
     {.ops = "%0 = ParseTensor %a, out_type=string"}},
    {AS_STRING,
     "A\u0301\u0323 \ufb01\u1100\u1161\u11a8\u00ad\xe2\x82",
     {.ops = "%0 = CaseFoldUTF8 %a\n%1 = NormalizeUTF8 %a, normalization_form=\"NFC\"\n"
             "%2 = NormalizeUTF8 %a, normalization_form=\"NFKD\""}},
    {AS_STRING,
     "(\\s+|\\p{P})x?\xffIt's \u00e9t\u00e9,  no",
     {.ops = "%0, %1, %2, %3 = RegexSplitWithOffsets %b, %a, %a"}},
    {AS_FILE, "un\n##do\n##\u00e9\n\xffundo\u00e9s", {.ops = WORDPIECE("use_unknown_token=true")}},
    {AS_FILE,
     "un\n##do\n\xffun\xc3"
     "undo",
     {.ops = WORDPIECE(
          "use_unknown_token=false, split_unknown_characters=true, max_chars_per_token=3")}},
};

static tufa_status *parse(str input) {
    const size_t i = fuzz_take_byte(&input) % COUNT_OF(cases);
    str first = str_of("");
    str_next(&input, '\xff', &first);
    if (cases[i].given == AS_FILE) first = str_of(fuzz_write("vocabulary", first));
    return program_run(&cases[i].program, first, input);
}

static void run(str input) { fuzz_accepts(parse(input)); }

static void seed(fuzz_seeds *seeds) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text input = {0};
        text_printf(&input, "%c%s", (int)i, cases[i].seed);
        fuzz_must(parse(text_str(&input)));
        fuzz_seed(seeds, text_str(&input));
        text_free(&input);
    }
}

const fuzz_target fuzz_string_ops = {
    .name = "string_ops",
    .seed = seed,
    .run = run,
    .words = "\"\" \r\n \t nan 0x1p3 2147483648 \\p{Greek} \\S \\W [^ (?: (?s) {2,} \\z \\0 $",
    .max_size = 256,
    .trials = 4000,
};
