/* WAV files of 16-bit PCM, the only kind that TensorFlow reads or writes. Samples are floats in
 * [-1, 1), with the channels of a frame together. */
#pragma once

#include "base/str.h"

typedef struct {
    int64_t frames, channels, rate;
    str data; /* within the file */
} wav_audio;

tufa_status *wav_parse(str file, wav_audio *out);

/* Frames past the end are silent, and channels past the last repeat it. */
void wav_read(const wav_audio *audio, int64_t frames, int64_t channels, float *out);

/* `file` has room for wav_file_size bytes. Samples out of range are clipped. */
int64_t wav_file_size(const wav_audio *audio);
tufa_status *wav_write(const wav_audio *audio, const float *samples, uint8_t *file);
