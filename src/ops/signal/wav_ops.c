#include "data/wav.h"
#include "ops/math/wide.h"
#include "ops/ops.h"

/* -1 takes what the file has. */
typedef struct {
    int64_t desired_channels, desired_samples;
} decode_wav_attrs;

static tensor_shape audio_shape(const decode_wav_attrs *attrs, int64_t frames, int64_t channels) {
    return SHAPE(attrs->desired_samples == -1 ? frames : attrs->desired_samples,
                 attrs->desired_channels == -1 ? channels : attrs->desired_channels);
}

static tufa_status *decode_wav_shape(const op_types *t) {
    const decode_wav_attrs *attrs = t->attrs;
    REQUIRE(attrs->desired_samples >= -1 && attrs->desired_channels >= -1,
            "desired_samples and desired_channels must be -1 or more");
    t->out[0].shape = audio_shape(attrs, DIM_UNKNOWN, DIM_UNKNOWN);
    return NULL;
}

static tufa_status *decode_wav_eval(op_call *call) {
    wav_audio audio;
    TRY(status_of_input(wav_parse(*(const str *)call->in[0].data, &audio)));
    tensor_shape shape = audio_shape(call->attrs, audio.frames, audio.channels);
    TRY(op_allocate(call, 0, &shape));
    TRY(op_allocate(call, 1, &SHAPE_SCALAR));
    wav_read(&audio, shape.dims[0], shape.dims[1], call->out[0].data);
    tensor_set_int(&call->out[1], 0, audio.rate);
    return NULL;
}

const op_def op_decode_wav = {
    .name = "DecodeWav",
    .inputs = OP_ARGS(ARG("contents", DTYPE(STRING), ARG_RANK(0))),
    .outputs =
        OP_ARGS(ARG("audio", DTYPE(F32), ARG_RANK(2)), ARG("sample_rate", DTYPE(I32), ARG_RANK(0))),
    .attrs = OP_ATTRS(decode_wav_attrs, OP_ATTR(decode_wav_attrs, desired_channels, -1),
                      OP_ATTR(decode_wav_attrs, desired_samples, -1)),
    .traits = OP_DYNAMIC | OP_ANY_RANK,
    .shape = decode_wav_shape,
    .eval = decode_wav_eval,
};

static tufa_status *encode_wav_eval(op_call *call) {
    const tensor *samples = &call->in[0];
    wav_audio audio = {.frames = samples->shape.dims[0],
                       .channels = samples->shape.dims[1],
                       .rate = tensor_int(&call->in[1], 0)};
    tensor file;
    TRY(op_scratch_tensor(call, TUFA_U8, &SHAPE(wav_file_size(&audio)), &file));
    *(str *)call->out[0].data = (str){file.data, (size_t)file.count};
    return wav_write(&audio, samples->data, file.data);
}

const op_def op_encode_wav = {
    .name = "EncodeWav",
    .inputs =
        OP_ARGS(ARG("audio", DTYPE(F32), ARG_RANK(2)), ARG("sample_rate", DTYPE(I32), ARG_RANK(0))),
    .outputs = OP_ARGS(ARG("contents", DTYPE(STRING), ARG_RANK(0))),
    .eval = encode_wav_eval,
};
