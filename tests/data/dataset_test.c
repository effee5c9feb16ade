/* Each kind of file, cut and damaged at every byte. Sound ones are checked in tests/cli. */
#include "data/rows/dataset.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/crc32c.h"
#include "check.h"
#include "data/example.h"
#include "data/image.h"
#include "data/wav.h"

enum { MOST_FIELDS = 8 };

static tufa_status *read_rows(dataset *d, int *rows) {
    mem_arena arena = {0};
    row_scratch scratch = {0};
    field_values values[MOST_FIELDS] = {0};
    assert_true(dataset_fields(d)->count <= MOST_FIELDS);
    tufa_status *error;
    for (dataset_row row; !(error = dataset_next(d, &arena, &row)) && row.path;) {
        tufa_status *bad = dataset_decode(d, &row, &scratch, values);
        *rows += !bad;
        tufa_status_free(bad);
    }
    for (int i = 0; i < MOST_FIELDS; i++) mem_free(values[i].data);
    row_scratch_free(&scratch);
    arena_free(&arena);
    return error;
}

typedef struct {
    const char *extension;
    field *inputs;
    size_t input_count;
    const char *keep;
} reader;

/* The rows that could be decoded. */
static int count_rows(const reader *r, const char *path, str bytes) {
    FILE *to = fopen(path, "wb");
    assert_non_null(to);
    assert_int_equal(fwrite(bytes.data, 1, bytes.size, to), bytes.size);
    fclose(to);
    const char *keep = r->keep;
    dataset_options options = {.keep = {&keep, keep != NULL, 1}, .keeps_json = true};
    dataset *d;
    int rows = 0;
    tufa_status *error =
        dataset_open(&(path_list){&path, 1, 1}, r->inputs, r->input_count, &options, &d);
    tufa_status_free(error ?: read_rows(d, &rows));
    dataset_close(d);
    return rows;
}

static void damage(const reader *r, str whole, int rows) {
    char path[64], *copy = malloc(whole.size);
    snprintf(path, sizeof path, "/tmp/tufa-%d%s", (int)getpid(), r->extension);
    assert_int_equal(count_rows(r, path, whole), rows);
    for (size_t at = 0; at < whole.size; at++) {
        assert_true(count_rows(r, path, str_slice(whole, 0, at)) <= rows);
        for (const char *byte = "\"[\xFF"; *byte; byte++) {
            ((char *)memcpy(copy, whole.data, whole.size))[at] = *byte;
            count_rows(r, path, (str){copy, whole.size});
        }
    }
    free(copy);
    unlink(path);
}

#define INPUT(title, type, ...) \
    { .name = title, .dtype = type, .declared = SHAPE(DIM_UNKNOWN, __VA_ARGS__) }

static void damage_table(const char *extension, str whole) {
    field inputs[] = {INPUT("x", TUFA_F32, 2), INPUT("s", TUFA_STRING, 1)};
    damage(&(reader){extension, inputs, 2, "s"}, whole, 2);
}

static const char table[] =
    "sep=;\r\nTitle\r\nx_0;X 1;s\r\n1,5;2.000;\"a\"\"\nb\"\r\n\r\n3;4;\xE9\r\n";

TEST(csv) { damage_table(".csv", str_of(table)); }

TEST(csv_by_position) {
    field input = INPUT("x", TUFA_I32, 2);
    damage(&(reader){".txt", &input, 1, NULL}, str_of("t\n,0,1\n0,1,2.0\n1,\"3\",4\n"), 2);
}

/* Any of these may be taken for a title, a header or data. None is lost for what stands above it.
 */
TEST(csv_under_every_ragged_top) {
    static const char *const lines[] = {
        ",,,,,a\n", "a,b,c,d,e,f\n", "4kg\n", "$1,$2,$3,$4,$5,$6\n", ",\n", "7\n"};
    static const char data[] = "9,5,7,1,0,2\n8,6,4,1,0,2\n3,5,2,1,0,2\n9,9,9,1,0,2\n";
    const size_t kinds = COUNT_OF(lines);
    field input = INPUT("x", TUFA_I32, 6);
    char path[64], file[128];
    snprintf(path, sizeof path, "/tmp/tufa-%d.csv", (int)getpid());
    for (size_t i = 0; i < kinds * kinds * kinds; i++) {
        snprintf(file, sizeof file, "%s%s%s%s", lines[i % kinds], lines[i / kinds % kinds],
                 lines[i / kinds / kinds], data);
        if (count_rows(&(reader){".csv", &input, 1, NULL}, path, str_of(file)) != 4)
            FAIL("%s", file);
    }
    unlink(path);
}

TEST(utf16) {
    char wide[2 * sizeof table] = "\xFF\xFE";
    for (size_t i = 0; i < strlen(table); i++) wide[2 + 2 * i] = table[i];
    damage_table(".csv", (str){wide, sizeof wide});
}

TEST(gzip) {
    Bytef packed[256];
    z_stream z = {.next_in = (Bytef *)table, .avail_in = strlen(table)};
    z.next_out = packed, z.avail_out = sizeof packed;
    assert_int_equal(deflateInit2(&z, 1, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
    assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
    deflateEnd(&z);
    damage_table(".csv.gz", (str){(char *)packed, z.total_out});
}

TEST(json) {
    damage_table(".jsonl", str_of("{\"x\":[1,2e0],\"s\":\"\\ud83d\\ude00\\n\"}\n"
                                  "{\"S\":[\"a\"],\"o\":{\"k\":null},\"x\":[[3],[4]]}"));
    damage_table(".json", str_of("{\"instances\": [{\"x\":[1,2],\"s\":1},\n{\"x\":[3,4]}]}"));
    damage_table(".json", str_of("{\"inputs\": {\"x\":[[1,2],[3,4]],\"s\":{\"0\":1,\"1\":2}}}"));
}

TEST(examples_from_csv) {
    field features[] = {
        {.role = FIELD_FEATURE, .name = "x", .dtype = TUFA_F32, .shape = SHAPE(2)},
        {.role = FIELD_FEATURE, .name = "s", .dtype = TUFA_STRING, .is_optional = true},
    };
    field input = INPUT("examples", TUFA_STRING, 1);
    input.features = features, input.feature_count = 2;
    damage(&(reader){".csv", &input, 1, "*"}, str_of(table), 2);
}

static void put_checked(text *out, const void *data, size_t size) {
    text_append(out, data, size);
    text_append(out, &(uint32_t){crc32c_mask(crc32c_extend(0, data, size))}, sizeof(uint32_t));
}

TEST(tfrecord) {
    mem_arena arena = {0};
    text features = {0}, whole = {0};
    str record;
    example_put(&features, str_of("x"), TUFA_I64, (int64_t[]){-1, 300}, 2);
    example_put(&features, str_of("s"), TUFA_STRING, &(str){"ab", 2}, 1);
    assert_ok(example_finish(&features, &arena, &record));
    for (int i = 0; i < 2; i++) {
        put_checked(&whole, &(uint64_t){record.size}, sizeof(uint64_t));
        put_checked(&whole, record.data, record.size);
    }
    damage_table(".tfrecord", text_str(&whole));
    text_free(&features), text_free(&whole), arena_free(&arena);
}

TEST(sound) {
    wav_audio audio = {.frames = 3, .channels = 2, .rate = 8000};
    uint8_t whole[64];
    assert_ok(wav_write(&audio, (float[6]){0.5f}, whole));
    field input = INPUT("x", TUFA_F32, DIM_UNKNOWN, DIM_UNKNOWN);
    damage(&(reader){".wav", &input, 1, NULL}, (str){(char *)whole, wav_file_size(&audio)}, 1);
}

TEST(picture) {
    tensor image = tensor_borrow(TUFA_U8, SHAPE(2, 2, 3), (uint8_t[12]){9});
    text whole = {0};
    assert_ok(image_encode_png(&image, 1, &whole));
    field input = INPUT("x", TUFA_F16, 3, DIM_UNKNOWN, DIM_UNKNOWN);
    damage(&(reader){".png", &input, 1, NULL}, text_str(&whole), 1);
    text_free(&whole);
}

TEST(exif) {
    static const char whole[] = "\xFF\xD8\xFF\xE0\0\2\xFF\xE1\0\x1E"
                                "Exif\0\0MM\0*\0\0\0\x08\0\1"
                                "\1\x12\0\3\0\0\0\1\0\6\0\0";
    assert_true(image_is_turned((str){whole, sizeof whole - 1}));
    for (size_t size = 1; size < sizeof whole; size++) {
        char *copy = memcpy(malloc(size), whole, size);
        assert_true(image_is_turned((str){copy, size}) == (size == sizeof whole - 1));
        for (size_t at = 0; at < size; copy[at] = whole[at], at++)
            copy[at] = '\xFF', image_is_turned((str){copy, size});
        free(copy);
    }
}

RUN_TESTS(cmocka_unit_test(csv), cmocka_unit_test(csv_by_position),
          cmocka_unit_test(csv_under_every_ragged_top), cmocka_unit_test(utf16),
          cmocka_unit_test(gzip), cmocka_unit_test(json), cmocka_unit_test(examples_from_csv),
          cmocka_unit_test(tfrecord), cmocka_unit_test(sound), cmocka_unit_test(picture),
          cmocka_unit_test(exif))
