"""Fourier transforms, audio features and WAV files against TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf

from oracle import check, check_function, check_refused, random_array

DOUBLE = {"Tcomplex": tf.complex128}


@pytest.mark.parametrize("length", [1, 2, 3, 4, 6, 8, 12, 30, 31, 37, 45, 74, 98, 148, 400, 512])
def test_every_kind_of_length(length):
    x = random_array([2, length], "complex128")
    check("FFT", input=x)
    check("IFFT", input=x)
    check("RFFT", input=x.real, fft_length=[length], **DOUBLE)
    check("IRFFT", input=x, fft_length=[length], Treal=tf.float64)


@pytest.mark.parametrize("lengths", [[5], [4, 6], [3, 5], [2, 4, 5]])
def test_several_axes_and_cropping(lengths):
    suffix = "" if len(lengths) == 1 else f"{len(lengths)}D"
    x = random_array([2, 3, 4, 6], "complex64")
    check(f"FFT{suffix}", input=x)
    check(f"IFFT{suffix}", input=x)
    check(f"RFFT{suffix}", input=x.real, fft_length=lengths)
    check(f"IRFFT{suffix}", input=x, fft_length=lengths)


def test_transform_edges():
    check("FFT", input=random_array([0, 4], "complex64"))
    check("RFFT", input=random_array([0, 4]), fft_length=[4])
    check_refused("RFFT", input=random_array([3]), fft_length=[4], match="too short")
    check_refused("RFFT", input=random_array([3]), fft_length=[2, 2], match="fft_length")
    check_refused("FFT2D", input=random_array([3], "complex64"), match="rank 2")


@pytest.mark.parametrize("length", [15, 64, 400])
def test_silence_beside_sound_has_no_magnitude_or_phase(length):
    def polar(x):
        spectra = tf.signal.rfft(x)[0]
        return tf.math.log(tf.abs(spectra)), tf.math.angle(spectra)

    check_function(polar, random_array([2, length]) * np.float32([[0], [1e6]]))


def test_magnitudes_whose_squares_leave_the_range():
    x = np.array([3e200 + 4e200j, 3e-200 + 4e-200j, complex(np.inf, np.nan), 0, 3 + 4j])
    check_function(lambda x: tf.math.log(tf.abs(x)), x)


def test_tf_signal():
    def features(x):
        spectra = tf.signal.stft(x, 20, 8, 32)
        mel = tf.signal.linear_to_mel_weight_matrix(6, 17, 8000)
        logs = tf.math.log(tf.abs(spectra) @ mel + 1)
        mfccs = tf.signal.mfccs_from_log_mel_spectrograms(logs)
        return mfccs, tf.signal.inverse_stft(spectra, 20, 8, 32)

    check_function(features, random_array([2, 100]))


@pytest.mark.parametrize(("window", "stride"), [(16, 4), (30, 50), (2, 1), (200, 10)])
def test_audio_spectrogram(window, stride):
    x = random_array([100, 2])
    for squared in [False, True]:
        attrs = {"window_size": window, "stride": stride, "magnitude_squared": squared}
        check("AudioSpectrogram", input=x, **attrs)


def test_mfcc():
    x = random_array([2, 3, 257], low=0, high=50)
    x[0, 0] = 0
    check("Mfcc", spectrogram=x, sample_rate=16000)
    check("Mfcc", spectrogram=x[:, :, :33], sample_rate=8000)
    limits = {"lower_frequency_limit": 300, "upper_frequency_limit": 7600}
    counts = {"filterbank_channel_count": 10, "dct_coefficient_count": 10}
    check("Mfcc", spectrogram=x, sample_rate=22050, **limits, **counts)


def test_audio_refusals():
    x = random_array([1, 3, 9], low=0)
    check_refused("AudioSpectrogram", input=x[0], window_size=1, stride=1, match="window_size")
    check_refused("Mfcc", spectrogram=x, sample_rate=0, match="sample_rate")
    check_refused("Mfcc", spectrogram=x, sample_rate=8000, dct_coefficient_count=41, match="count")


def wav_file(frames=5, channels=2):
    return tf.audio.encode_wav(random_array([frames, channels]), 16000).numpy()


def test_encode_wav():
    check("EncodeWav", audio=random_array([50, 2], low=-1.5, high=1.5), sample_rate=44100)
    check("EncodeWav", audio=random_array([0, 1]), sample_rate=8000)
    check_refused("EncodeWav", audio=random_array([3, 1]), sample_rate=0, match="sample rate")


def test_decode_wav():
    file = wav_file()
    for channels, samples in [(-1, -1), (1, 3), (3, 8)]:
        check("DecodeWav", contents=file, desired_channels=channels, desired_samples=samples)
    check("DecodeWav", contents=file[:36] + b"LIST\4\0\0\0note" + file[36:])


def test_damaged_wav():
    file = wav_file(frames=2, channels=1)
    for end in range(len(file)):
        check_refused("DecodeWav", contents=file[:end], match="WAV")
    for at, message in [(0, "RIFF"), (20, "PCM"), (22, "add up"), (34, "16-bit")]:
        check_refused("DecodeWav", contents=file[:at] + b"\3" + file[at + 1 :], match=message)
