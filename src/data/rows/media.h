/* Pictures and sound as a model's input, decoded as TensorFlow decodes them. */
#pragma once

#include "base/text.h"
#include "data/rows/field.h"

enum { MEDIA_CHANNELS = 4 };
typedef enum { COLOURS_AS_MODEL, COLOURS_RGB, COLOURS_BGR, COLOURS_GREY } media_colours;

/* One for all channels, or one for each. */
typedef struct {
    float values[MEDIA_CHANNELS];
    int count;
} media_numbers;

/* The user's choices; zeros change nothing. A sample becomes (sample - mean) * scale. */
typedef struct {
    int64_t width, height; /* to resize to. For sound, `width` is the frames to cut or pad to */
    media_numbers mean, scale;
    media_colours colours;
    int64_t rate; /* that every sound file must have */
} media_options;

/* How files are made to suit one input. */
typedef struct {
    const field *field;
    media_options options; /* with a mean and a scale for each channel */
    int channels; /* of sound, 0 for those of the file */
    bool is_planar; /* the channels come first */
} media_plan;

/* Each sets the shape of the field's rows, and describes what will be done. */
tufa_status *picture_plan(field *f, const media_options *options, media_plan *out, text *choice);
tufa_status *sound_plan(field *f, const media_options *options, media_plan *out, text *choice);

/* Each appends one row. *warning is set if the file has something that is not heeded. */
tufa_status *picture_read(const media_plan *plan, str file, mem_arena *arena, field_values *out,
                          const char **warning);
tufa_status *sound_read(const media_plan *plan, str file, mem_arena *arena, field_values *out,
                        const char **warning);

/* For those two. This checks that samples from `low` to `high` will suit the input. */
tufa_status *media_plan_range(media_plan *plan, float low, float high, text *choice);

/* Gives room for a row's floats; and then, with them set, makes them the field's dtype. */
tufa_status *media_begin(const media_plan *plan, mem_arena *arena, field_values *out, float **room);
tufa_status *media_end(const media_plan *plan, const float *room, field_values *out);
