/* Sound as tf.audio.decode_wav gives it. It is never resampled. */
#include "data/rows/media.h"
#include "data/wav.h"

/* A row is [frames], [frames, channels], or [1, frames]. */
static int frames_axis(const tensor_shape *row) { return row->rank == 2 && row->dims[0] == 1; }

static bool has_batch_axis(const tensor_shape *s) {
    bool ends_in_channels = s->rank == 2 && (s->dims[1] == 1 || s->dims[1] == 2);
    return s->rank != 1 && !ends_in_channels;
}

static tufa_status *refuse_length(const field *f, const char *what, int64_t frames) {
    int64_t wanted = f->shape.dims[frames_axis(&f->shape)];
    return status_invalid("%s %" PRId64 " samples, but input \"%s\" is %s; cut or pad with --size "
                          "%" PRId64,
                          what, frames, f->name, SHAPE_TEXT(&f->declared), wanted);
}

tufa_status *sound_plan(field *f, const media_options *options, media_plan *out, text *choice) {
    *out = (media_plan){.field = f, .options = *options};
    media_options *o = &out->options;
    REQUIRE(!o->height && !o->colours,
            "for sound, --size is a number of samples, with no --colors");
    field_set_batched(f, has_batch_axis(&f->declared));
    if (f->shape.rank == RANK_UNKNOWN) f->shape = SHAPE(DIM_UNKNOWN);
    int axis = frames_axis(&f->shape);
    int64_t channels = f->shape.rank == 2 && !axis ? f->shape.dims[1] : 1;
    REQUIRE((f->shape.rank == 1 || f->shape.rank == 2) && channels <= MEDIA_CHANNELS && channels,
            "input \"%s\" is %s, which is not the shape of sound", f->name,
            SHAPE_TEXT(&f->declared));
    REQUIRE(dtype_in(f->dtype, DTYPES_FLOAT) || o->scale.count,
            "input \"%s\" is %s, and samples lie between -1 and 1; for int16, use --scale 32768",
            f->name, dtype_name(f->dtype));
    out->channels = (int)int_max(channels, 0);
    if (o->width && !dim_compatible(f->shape.dims[axis], o->width))
        return refuse_length(f, "--size is", o->width);
    if (o->width) f->shape.dims[axis] = o->width;
    text_printf(choice, "sound is at %" PRId64 " Hz and not resampled, ", o->rate);
    if (o->width) text_printf(choice, "cut or padded to %" PRId64 " samples, ", o->width);
    return media_plan_range(out, -1, 1 - 0x1p-15f, choice);
}

tufa_status *sound_read(const media_plan *plan, str file, mem_arena *arena, field_values *out,
                        const char **warning) {
    const media_options *o = &plan->options;
    wav_audio audio;
    TRY(wav_parse(file, &audio));
    REQUIRE(audio.rate == o->rate,
            "it is at %" PRId64 " Hz, not %" PRId64 "; resample it, as in: ffmpeg -i FILE -ar "
            "%" PRId64 " sound.wav",
            audio.rate, o->rate, o->rate);
    out->shape = plan->field->shape;
    int axis = frames_axis(&out->shape);
    int64_t frames = o->width ?: audio.frames, channels = plan->channels ?: audio.channels;
    if (!dim_compatible(out->shape.dims[axis], frames))
        return refuse_length(plan->field, "it has", frames);
    out->shape.dims[axis] = frames;
    if (!plan->channels) out->shape.dims[1] = channels;
    if (audio.channels > channels)
        *warning =
            "it has more channels than the model takes; the first are used, as in TensorFlow";
    float *room;
    TRY(media_begin(plan, arena, out, &room));
    wav_read(&audio, frames, channels, room);
    for (int64_t i = 0; (o->mean.count || o->scale.count) && i < frames * channels; i++) {
        int64_t c = plan->channels ? i % channels : 0;
        room[i] = (room[i] - o->mean.values[c]) * o->scale.values[c];
    }
    return media_end(plan, room, out);
}
