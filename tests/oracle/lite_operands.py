"""Random quantized operands for a LiteGraph."""

import itertools

import numpy as np

from .arrays import random_array
from .lite_graph import LiteGraph

I8, U8, I16, F32 = np.int8, np.uint8, np.int16, np.float32
SAME, VALID = 0, 1


def numbers(shape, dtype):
    info = np.iinfo(dtype)
    return random_array(shape, dtype, max(info.min, -info.max), info.max + 1)


def every_number(dtype):
    """Twice over, so that 8-bit functions go through their table."""
    return np.tile(np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype), 2)


def quant(dtype, span):
    """A scale that covers about `span`, and a zero point near the middle."""
    scale = span / 2 ** np.iinfo(dtype).bits * random_array((), F32, 0.5, 1.5)
    offset = int(random_array((), np.int32, -40, 40))
    return scale, {I8: offset, U8: 128 + offset, I16: 0}[dtype]


def quantized(g, shape, dtype, span=8):
    return g.input(numbers(shape, dtype), quant(dtype, span))


def window(padding, stride_h, stride_w, activation=0, dilation=None):
    options = {"padding": padding, "stride_h": stride_h, "stride_w": stride_w}
    dilations = {"dilation_h_factor": dilation, "dilation_w_factor": 1} if dilation else {}
    return options | dilations | {"fused_activation_function": activation}


class Products:
    """Operands for one mode: an integer dtype, or float32 for a hybrid op."""

    def __init__(self, dtype):
        self.g, self.dtype = LiteGraph(), dtype
        self.scale = None if dtype == F32 else quant(dtype, 4)
        self.unsigned_zeros = itertools.cycle([120, 128, 120])  # 128 lets bytes multiply in quads

    def input(self, shape):
        """A hybrid op's input has few values, so that none chances to lie so near a tie that
        LiteRT quantizes it the other way."""
        if self.dtype != F32:
            return self.g.input(numbers(shape, self.dtype), self.scale)
        values = F32(3 * np.sqrt([2, 3, 5, 6, 7, 10, 11, 13, 14, 15, 17, 19]) % 3 - 1)
        return self.g.input(values[random_array(shape, np.int32, 0, values.size)])

    def filter_and_bias(self, shape, axis, per_channel=True, bias_dtype=None):
        count = shape[axis] if per_channel and self.dtype != U8 else 1
        scales = random_array([count], F32, 0.002, 0.01)
        stored, zero_point = (U8, next(self.unsigned_zeros)) if self.dtype == U8 else (I8, 0)
        weights = self.g.const(numbers(shape, stored), (scales, zero_point, axis))
        if self.dtype == F32:
            return weights, self.g.const(random_array([shape[axis]]))
        bias_dtype = bias_dtype or (np.int64 if self.dtype == I16 else np.int32)
        bias = random_array([shape[axis]], bias_dtype, -5000, 5000)
        return weights, self.g.const(bias, (scales * self.scale[0], 0))

    def op(self, name, *operands, **options):
        scale = None if self.dtype == F32 else quant(self.dtype, 30)
        self.g.op(name, *operands, out=self.dtype, quant=scale, **options)
