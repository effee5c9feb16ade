/* .npy and .npz files: an array that is read comes back the same once it is written. */
#include "data/npy.h"

#include "base/file.h"
#include "data/arrays.h"
#include "data/npy_header.h"
#include "data/view.h"
#include "fuzz/fuzz.h"

enum { LENGTH_AT = 8, DICT_AT = 10 }; /* in version 1 */

/* Gives the header its true length, and the array as many bytes as that describes. */
static void mend(fuzz_input *input) {
    const char *end =
        input->size > DICT_AT ? memchr(input->data + DICT_AT, '\n', input->size - DICT_AT) : NULL;
    if (!end || !npy_recognise((str){input->data, input->size})) return;
    memcpy(input->data + LENGTH_AT, &(uint16_t){(uint16_t)(end + 1 - input->data - DICT_AT)}, 2);
    npy_header header;
    str body;
    if (!fuzz_accepts(npy_header_parse((str){input->data, input->size}, &header, &body))) return;
    const size_t start = input->size - body.size;
    const size_t size = (size_t)dim_mul(shape_count(&header.shape), (int64_t)header.item_size);
    if (size > input->capacity - start) return;
    if (size > body.size) memset(input->data + input->size, 0, size - body.size);
    input->size = start + size;
}

static void mutate(fuzz_input *input) {
    fuzz_mutate_bytes(input);
    if (fuzz_below(input, 8)) mend(input);
}

static void seed(fuzz_seeds *seeds) {
    static const char *const dtypes[] = {"<f4", ">c16", "|b1", "|S3", ">U2", "<U1", "=i2"};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        char bytes[256];
        int size =
            snprintf(bytes, sizeof bytes,
                     NPY_MAGIC "\1%c..{'descr': '%s', 'fortran_order': %s, 'shape': (2L, 3), }\n",
                     0, dtypes[i], i % 2 ? "True" : "False");
        fuzz_input input = {bytes, (size_t)size, sizeof bytes, 0};
        mend(&input);
        fuzz_seed(seeds, (str){bytes, input.size});
    }
    tufa_tensor arrays[] = {{"x", TUFA_F32, 1, (int64_t[]){2}, (float[]){1, 2}},
                            {"s", TUFA_STRING, 0, NULL, &(str){"ab", 2}}};
    const char *path = fuzz_write("seed.npz", str_of(""));
    fuzz_must(arrays_write(path, &(array_list){arrays, 2, 2}));
    fuzz_seed_files(seeds, path, NULL);
    fuzz_seed_files(seeds, FUZZ_CORPUS "/*/inputs.npz", NULL);
}

static void check_round_trip(const tufa_tensor *array, mem_arena *arena) {
    npy_image image;
    tufa_tensor again;
    text written = {0};
    fuzz_must(npy_encode(array, arena, &image));
    text_append(&written, image.header.data, image.header.size);
    text_append(&written, image.body.data, image.body.size);
    fuzz_must(npy_decode(text_str(&written), arena, &again));
    const tensor before = view_borrow(array), after = view_borrow(&again);
    FUZZ_ASSERT(tensor_identical(&before, &after));
    text_free(&written);
}

static void run(str input) {
    mem_arena arena = {0};
    array_list arrays = {0};
    tufa_tensor array;
    if (npy_recognise(input)) {
        if (fuzz_accepts(npy_decode(input, &arena, &array))) check_round_trip(&array, &arena);
    } else if (fuzz_accepts(arrays_read(fuzz_write("arrays", input), &arena, &arrays))) {
        LIST_EACH(member, &arrays) check_round_trip(member, &arena);
    }
    arena_free(&arena);
}

const fuzz_target fuzz_npy = {
    .name = "npy",
    .seed = seed,
    .run = run,
    .mutate = mutate,
    .words = "0, 1, () 1099511627776 2147483647 S0 U0 <f2 >u8 |O \xff\xff\xff\xff PK\6\7",
    .max_size = 1024,
    .trials = 8000,
};
