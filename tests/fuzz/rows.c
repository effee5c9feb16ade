#include "fuzz/rows.h"

#include "data/rows/dataset.h"
#include "fuzz/fuzz.h"

#define OPEN DIM_UNKNOWN
#define INPUT(title, type, ...) .name = title, .dtype = TUFA_##type, .declared = SHAPE(__VA_ARGS__)
#define FEATURE(title, type, ...) \
    .role = FIELD_FEATURE, .name = title, .dtype = TUFA_##type, .shape = SHAPE(__VA_ARGS__)

static void check_values(const field *f, const field_values *values) {
    const tensor_shape *shape = shape_is_static(&f->shape) ? &f->shape : &values->shape;
    const int64_t count = f->is_unfed ? 0 : f->feature_count ? 1 : shape_count(shape);
    FUZZ_ASSERT(values->size == (size_t)count * dtype_size(f->dtype));
    text all = {0}; /* so that the sanitizer sees each string */
    for (int64_t i = 0; f->dtype == TUFA_STRING && i < count; i++)
        text_append(&all, ((str *)values->data)[i].data, ((str *)values->data)[i].size);
    text_free(&all);
}

static void read_all(dataset *d) {
    const field_list *fields = dataset_fields(d);
    row_scratch scratch = {0};
    field_values *values = arena_alloc(&scratch.arena, fields->count, sizeof *values);
    FUZZ_ASSERT(values);
    for (dataset_row row; fuzz_accepts(dataset_next(d, &scratch.arena, &row)) && row.path;) {
        const bool is_read = fuzz_accepts(dataset_decode(d, &row, &scratch, values));
        for (size_t i = 0; i < fields->count; values[i++].size = 0)
            if (is_read) check_values(&fields->items[i], &values[i]);
    }
    for (size_t i = 0; i < fields->count; i++) mem_free(values[i].data);
    row_scratch_free(&scratch);
}

void rows_read(data_kind kind, str choices, str contents) {
    field features[] = {{FEATURE("x", F32, 2)},
                        {FEATURE("s", STRING, 1), .is_optional = true},
                        {FEATURE("n", I64, OPEN), .is_optional = true}};
    const field models[ROWS_MODELS][3] = {
        {{INPUT("x", F32, OPEN, 2)}, {INPUT("s", STRING, OPEN, 1)}},
        {{INPUT("x", I32, OPEN, 2)}},
        {{.name = "x", .dtype = TUFA_F32, .declared = SHAPE_UNKNOWN}},
        {{INPUT("s", STRING, OPEN)}},
        {{INPUT("examples", STRING, OPEN), .features = features, .feature_count = 3}},
        {{INPUT("x", F64, OPEN, OPEN, 2)}, {INPUT("s", STRING, OPEN, OPEN), .is_optional = true}},
        {{INPUT("x", F16, OPEN, 2), .fill = "7"}, {INPUT("n", U64, OPEN)}, {INPUT("b", BOOL, 1)}},
        {{INPUT("x", U8, 2)}},
    };
    const unsigned first = fuzz_take_byte(&choices), second = fuzz_take_byte(&choices);
    const field *inputs = models[first % ROWS_MODELS];
    const char *keep = second & 1 ? "*" : "s";
    const dataset_options options = {
        .kind = kind == KIND_CSV && first >= 0xF0 ? KIND_LINES : kind,
        .is_named = first & 8,
        .keep = {&keep, second >> 1 & 1, 1},
        .keeps_json = second & 4,
        .names_records = second & 8,
        .header = (second >> 4 & 3) % 3,
        .mark = second >> 6,
    };
    const char *path = fuzz_write(first & 16 ? "rows.jsonl" : "rows", contents);
    const size_t count = 1 + !!inputs[1].name + !!inputs[2].name;
    dataset *d;
    if (fuzz_accepts(dataset_open(&(path_list){&path, 1, 1}, inputs, count, &options, &d)))
        read_all(d);
    dataset_close(d);
}

/* ---- CSV and JSON, after two bytes of choices ---- */

static void seed_for_each_model(fuzz_seeds *seeds, const str *tables, size_t count) {
    for (size_t i = 0; i < count * ROWS_MODELS; i++) {
        text input = {0};
        text_append(&input, (char[]){(char)(i % ROWS_MODELS), (char)(i % 15)}, 2);
        text_append(&input, tables[i / ROWS_MODELS].data, tables[i / ROWS_MODELS].size);
        fuzz_seed(seeds, text_str(&input));
        text_free(&input);
    }
}

static void run_as(data_kind kind, str input) {
    if (input.size >= 2) rows_read(kind, input, str_slice(input, 2, input.size));
}

static void seed_csv(fuzz_seeds *seeds) {
    const str tables[] = {
        str_of("sep=;\r\nTitle\r\nx_0;X 1;s\r\n1,5;2.000;\"a\"\"\nb\"\r\n\r\n3;4;\xE9\r\n"),
        str_of("t\n,0,1\n0,1,2.0\n1,\"3\",4\n"),
        str_of("x\ts\tn\tb\n[1, 2]\t[\"a\"]\t1 000\tyes\nNA\t\t3\t0\n[[1,2],[3,4]]\tc\t1e3\tno"),
        str_of("1 2\r-3.5e1  inf\r"),
        FUZZ_BYTES("\xFF\xFEx\0,\0s\0\n\0\x31\0,\0\x3D\xD8\0\xDE\n\0"),
        FUZZ_BYTES("\x1F\x8B\x08\0\0\0\0\0\0\3\1\4\0\xFB\xFF"
                   "1,2\n\0\0\0\0\4\0\0\0"),
    };
    seed_for_each_model(seeds, tables, COUNT_OF(tables));
}

static void run_csv(str input) { run_as(KIND_CSV, input); }

#define NUMBERS "-0 1e400 .5 1e-46 nan -inf 18446744073709551616 2147483648 null true"

const fuzz_target fuzz_csv = {
    .name = "csv",
    .seed = seed_csv,
    .run = run_csv,
    .words =
        "\"\" \r\n | ; [ ] [] x[2] x_1 #N/A 1,234.5 1.234,5 \u2212 \u00A0 \xEF\xBB\xBF " NUMBERS,
    .max_size = 512,
    .trials = 4000,
};

static void seed_json(fuzz_seeds *seeds) {
    const str tables[] = {
        str_of("{\"x\":[1,2e0],\"s\":\"\\ud83d\\ude00\\n\",\"n\":1,\"b\":true}\n"
               "{\"S\":[\"a\"],\"o\":{\"k\":null},\"x\":[[3],[4]]}"),
        str_of("Title\n{\"instances\": [{\"x\":[1,2],\"s\":1},\n{\"x\":[3,NaN],},], \"z\":0}"),
        str_of("{\"inputs\": {\"x\":[[1,2],[3,4]],\"s\":{\"0\":1,\"1\":2}}}"),
        str_of("[[1,2],[[3,4],[5,6]],\"a\",[]]"),
    };
    seed_for_each_model(seeds, tables, COUNT_OF(tables));
}

static void run_json(str input) { run_as(KIND_JSON, input); }

const fuzz_target fuzz_json_rows = {
    .name = "json_rows",
    .seed = seed_json,
    .run = run_json,
    .words = "[] {} [[ ]] \"x\": \"s\": \"n\": \"x_0\": \"data\": \\u0000 \\udc00 \\\\ " NUMBERS,
    .max_size = 512,
    .trials = 4000,
};
