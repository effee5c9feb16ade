/* WAV, BMP, EXIF and the drawing of a GIF's frames. JPEG and PNG are left to their libraries. */
#include "data/image.h"
#include "data/wav.h"
#include "fuzz/fuzz.h"

static void seed(fuzz_seeds *seeds) {
    const wav_audio audio = {.frames = 3, .channels = 2, .rate = 8000};
    uint8_t sound[64];
    fuzz_must(wav_write(&audio, (float[6]){0.5f}, sound));
    fuzz_seed(seeds, (str){(char *)sound, (size_t)wav_file_size(&audio)});
    fuzz_seed(seeds, FUZZ_BYTES("BM\x28\0\0\0\0\0\0\0\x20\0\0\0\x12\0\0\0"
                                "\1\0\0\0\2\0\0\0\1\0\x18\0\0\0\1\2\3\0\4\5\6\0"));
    fuzz_seed(seeds, FUZZ_BYTES("GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff!\xf9\4\1\0\0\0\0"
                                ",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0,\0\0\0\0\1\0\1\0\0\2\2\x4c\1\0;"));
    fuzz_seed(seeds, FUZZ_BYTES("\xFF\xD8\xFF\xE0\0\2\xFF\xE1\0\x1E"
                                "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"));
}

/* Its samples are written back as they were. */
static void read_sound(str input, mem_arena *arena) {
    wav_audio audio, again;
    if (!fuzz_accepts(wav_parse(input, &audio))) return;
    const size_t size = (size_t)wav_file_size(&audio);
    float *samples = arena_alloc(arena, (size_t)(audio.frames * audio.channels), sizeof *samples);
    uint8_t *file = arena_alloc(arena, size, 1);
    wav_read(&audio, audio.frames, audio.channels, samples);
    if (!fuzz_accepts(wav_write(&audio, samples, file))) return;
    fuzz_must(wav_parse((str){(char *)file, size}, &again));
    FUZZ_ASSERT(again.frames == audio.frames && str_starts_with(audio.data, again.data));
}

static void run(str input) {
    mem_arena arena = {0};
    const image_format format = image_format_of(input);
    image_is_turned(input);
    if (!format) read_sound(input, &arena);
    for (int channels = 0; channels <= 4 && format >= IMAGE_GIF; channels += 4) {
        const image_options options = {fuzz_budget(&arena), TUFA_U8, .channels = channels};
        tensor image = {0};
        fuzz_accepts(image_decode(input, &options, &image));
        tensor_release(&image);
    }
    arena_free(&arena);
}

const fuzz_target fuzz_media = {
    .name = "media", .seed = seed, .run = run, .max_size = 256, .trials = 8000};
