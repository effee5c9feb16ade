/* IR text: whatever parses and verifies prints as text that reads back to the same text. */
#include "fuzz/fuzz.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "ops/ops.h"

/* The input of each case in a pass's test. */
static void seed_cases(fuzz_seeds *seeds, const char *path, str contents) {
    (void)path;
    text source = {0};
    for (str line; str_next(&contents, '\n', &line);) {
        if (line.size < 2 || (line.data[0] != ' ' && line.data[0] != '-')) continue;
        line = str_slice(line, 1, line.size);
        text_printf(&source, "%.*s\n", STR_ARGS(line));
        if (!str_is(line, "}")) continue;
        fuzz_seed(seeds, text_str(&source));
        text_free(&source);
    }
    text_free(&source);
}

static void seed(fuzz_seeds *seeds) { fuzz_seed_files(seeds, "tests/passes/*.tir", seed_cases); }

static void run(str input) {
    ir_func *func, *again;
    if (!fuzz_accepts(ir_parse(input, op_find, &func))) return;
    text first = {0}, second = {0};
    tufa_status *unsound = ir_verify(func); /* text can spell IR that no builder would make */
    if (!unsound) {
        ir_print(func, IR_PRINT_TYPES, &first);
        fuzz_must(ir_parse(text_str(&first), op_find, &again));
        fuzz_must(ir_verify(again));
        ir_print(again, IR_PRINT_TYPES, &second);
        fuzz_assert_same(text_str(&second), text_str(&first));
        ir_func_free(again);
    }
    tufa_status_free(unsound);
    text_free(&first);
    text_free(&second);
    ir_func_free(func);
}

const fuzz_target fuzz_ir_text = {
    .name = "ir_text",
    .seed = seed,
    .run = run,
    .words =
        "func return -> ... ?0 [*] [] :f16 :bf16 :f64 :i8 :u8 :i64 :u64 :c64 bool string resource "
        "variant true nan inf \\x -1 2147483647 9223372036854775807 1e308",
    .max_size = 2048,
    .trials = 8000,
};
