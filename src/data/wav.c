#include "data/wav.h"

#include <math.h>

#include "wire/bytes.h"

enum { TAG_SIZE = 4, SAMPLE_SIZE = 2, FORMAT_SIZE = 16, HEADER_SIZE = 44, FULL_SCALE = 1 << 15 };

/* The fields of the "fmt " chunk, in order. */
enum { ENCODING, CHANNELS, RATE, BYTE_RATE, FRAME_SIZE, SAMPLE_BITS, FORMAT_FIELDS };
static const size_t field_sizes[FORMAT_FIELDS] = {2, 2, 4, 4, 2, 2};

typedef struct {
    uint64_t fields[FORMAT_FIELDS];
} wav_format;

static wav_format pcm_format(uint64_t channels, uint64_t rate) {
    return (wav_format){{[ENCODING] = 1,
                         [CHANNELS] = channels,
                         [RATE] = rate,
                         [BYTE_RATE] = rate * channels * SAMPLE_SIZE,
                         [FRAME_SIZE] = channels * SAMPLE_SIZE,
                         [SAMPLE_BITS] = 8 * (uint64_t)SAMPLE_SIZE}};
}

static tufa_status *parse_format(str chunk, wav_audio *out) {
    bytes_reader r = bytes_over(chunk);
    uint64_t fields[FORMAT_FIELDS];
    for (int i = 0; i < FORMAT_FIELDS; i++)
        TRY(bytes_fixed(&r, field_sizes[i], &fields[i]), "its format");
    wav_format pcm = pcm_format(fields[CHANNELS], fields[RATE]);
    REQUIRE(
        fields[ENCODING] == pcm.fields[ENCODING] && fields[SAMPLE_BITS] == pcm.fields[SAMPLE_BITS],
        "it has %" PRIu64 "-bit samples in encoding %" PRIu64 ", but only 16-bit PCM is supported"
        "; convert it, as in: ffmpeg -i FILE sound.wav",
        fields[SAMPLE_BITS], fields[ENCODING]);
    REQUIRE(fields[CHANNELS] && !memcmp(fields, pcm.fields, sizeof fields),
            "its format does not add up for %" PRIu64 " channels at %" PRIu64 " Hz",
            fields[CHANNELS], fields[RATE]);
    out->channels = (int64_t)fields[CHANNELS], out->rate = (int64_t)fields[RATE];
    return NULL;
}

/* A chunk of odd size is followed by a zero, though some writers leave that out. */
static tufa_status *next_chunk(bytes_reader *r, str *tag, str *body) {
    uint64_t size;
    TRY(bytes_take(r, TAG_SIZE, tag));
    TRY(bytes_fixed(r, 4, &size));
    TRY(bytes_take(r, size, body));
    return size % 2 && str_starts_with(bytes_rest(r), (str){"", 1}) ? bytes_take(r, 1, &(str){0})
                                                                    : NULL;
}

static tufa_status *parse(str file, wav_audio *out) {
    bytes_reader r = bytes_over(file);
    str tag, body;
    TRY(bytes_take(&r, 12, &body));
    REQUIRE(str_starts_with(body, str_of("RIFF")) && str_ends_with(body, str_of("WAVE")),
            "it does not start with RIFF and WAVE");
    do {
        REQUIRE(bytes_left(&r), "it has no data chunk");
        TRY(next_chunk(&r, &tag, &body));
        if (str_is(tag, "fmt ")) TRY(parse_format(body, out));
    } while (!str_is(tag, "data"));
    REQUIRE(out->channels, "it has no format chunk before its data");
    out->data = body;
    out->frames = (int64_t)body.size / (out->channels * SAMPLE_SIZE);
    return NULL;
}

tufa_status *wav_parse(str file, wav_audio *out) {
    *out = (wav_audio){0};
    TRY(parse(file, out), "reading a WAV file");
    return NULL;
}

static float sample_at(const wav_audio *audio, int64_t frame, int64_t channel) {
    if (frame >= audio->frames) return 0;
    int64_t index = frame * audio->channels + int_min(channel, audio->channels - 1);
    const uint8_t *bytes = (const uint8_t *)audio->data.data + index * SAMPLE_SIZE;
    return (float)(int16_t)(bytes[0] | bytes[1] << 8) / FULL_SCALE;
}

void wav_read(const wav_audio *audio, int64_t frames, int64_t channels, float *out) {
    for (int64_t frame = 0; channels && frame < frames; frame++)
        for (int64_t channel = 0; channel < channels; channel++)
            *out++ = sample_at(audio, frame, channel);
}

int64_t wav_file_size(const wav_audio *audio) {
    return HEADER_SIZE + audio->frames * audio->channels * SAMPLE_SIZE;
}

static uint8_t *put_number(uint8_t *at, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) *at++ = (uint8_t)(value >> 8 * i);
    return at;
}

static uint8_t *put_chunk_head(uint8_t *at, const char *tag, int64_t size) {
    return put_number(mempcpy(at, tag, TAG_SIZE), (uint64_t)size, 4);
}

tufa_status *wav_write(const wav_audio *audio, const float *samples, uint8_t *file) {
    int64_t size = wav_file_size(audio);
    REQUIRE(audio->channels > 0 && audio->channels <= UINT16_MAX,
            "a WAV file cannot have %" PRId64 " channels", audio->channels);
    REQUIRE(audio->rate > 0 && audio->rate <= UINT32_MAX,
            "a WAV file cannot have a sample rate of %" PRId64, audio->rate);
    REQUIRE(size <= UINT32_MAX, "a WAV file cannot have %" PRId64 " bytes", size);
    wav_format format = pcm_format((uint64_t)audio->channels, (uint64_t)audio->rate);
    uint8_t *at = mempcpy(put_chunk_head(file, "RIFF", size - 8), "WAVE", TAG_SIZE);
    at = put_chunk_head(at, "fmt ", FORMAT_SIZE);
    for (int i = 0; i < FORMAT_FIELDS; i++) at = put_number(at, format.fields[i], field_sizes[i]);
    at = put_chunk_head(at, "data", size - HEADER_SIZE);
    for (int64_t i = 0; i < audio->frames * audio->channels; i++) {
        float level = fminf(fmaxf(roundf(samples[i] * FULL_SCALE), INT16_MIN), INT16_MAX);
        at = put_number(at, isnan(samples[i]) ? 0 : (uint16_t)(int16_t)level, SAMPLE_SIZE);
    }
    return NULL;
}
